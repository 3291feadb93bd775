//! The demos: each built-in system on a sample folder.

use std::path::Path;

use include_dir::{Dir, DirEntry};
use longhaul_core::settings::ModelSettings;
use longhaul_tools::{Failure, Workspace};
use serde_json::json;

use crate::config::demos::{DEMOS, SCRIPT_PREFIX, text};
use crate::{Error, Result, Runtime};

/// What to start a demo's run with.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Demo {
    pub task: &'static str,
    pub flags: Vec<String>,
    /// Which model it uses, for people.
    pub remark: String,
}

impl Demo {
    fn names() -> impl Iterator<Item = &'static str> {
        DEMOS.dirs().filter_map(|demo| demo.path().to_str())
    }

    /// Refuses a name that is no demo's.
    pub fn check(name: &str) -> Result<()> {
        let missing =
            || format!("There is no demo {name}. The demos are: {}.", Vec::from_iter(Self::names()).join(", "));
        Self::names().any(|known| known == name).then_some(()).ok_or_else(|| Error::Input(missing()))
    }
}

/// The settings under which the script in `file` plays every model's part.
pub fn script_flags(file: &str) -> Vec<String> {
    ["tiers=", "roles=", "fallback=", "subagent_model="]
        .map(String::from)
        .into_iter()
        .chain([format!("model.id=script:{file}")])
        .collect()
}

/// The flag that gives `folder` the default model of `origin`, if only that one's own settings name it.
pub fn carried_model(runtime: &Runtime, origin: &Path, folder: &Path, flags: &[String]) -> Result<Option<String>> {
    let model = runtime.config(origin, flags)?.acting_model()?;
    let is_there = runtime.config(folder, flags)?.acting_model().is_ok_and(|there| there == model);
    Ok((!is_there).then(|| format!("model={}", json!(ModelSettings { id: Some(model.name), ..model.settings }))))
}

/// Copies a demo's files into `folder`. It will use the model that is set up in `origin`, or else a script.
pub fn prepare_demo(runtime: &Runtime, name: &str, folder: &Path, origin: &Path, own_flags: &[String]) -> Result<Demo> {
    Demo::check(name)?;
    let here = runtime.config(folder, own_flags)?;
    let samples = DEMOS.get_dir(format!("{name}/files")).into_iter().flat_map(Dir::entries);
    lay_out(samples, &here.open_workspace()?, "")
        .map_err(|failure| Error::Setup(format!("Cannot copy the sample files: {failure}")))?;

    // One agent checkpoints early enough for a short run to show it. Either budget is little enough to cost cents.
    let (requests, tokens, cadence) = if name == "cowork" { (25, 200, 3) } else { (100, 800, 30) };
    let mut flags = vec![
        format!("system={name}"),
        "approve=auto".to_owned(),
        "budget.time=15m".to_owned(),
        format!("budget.requests={requests}"),
        format!("budget.tokens={tokens}k"),
        format!("context.checkpoint_every={cadence}"),
    ];
    let config = runtime.config(origin, own_flags)?;
    // A member may inherit the name of a model that they have no key for.
    let remark = if config.names_a_model() && (config.tenancy.is_none() || config.acting_model().is_ok()) {
        let model = config.acting_model()?;
        let remark = format!(
            "It uses your model, {}, with a budget of {requests} requests and {tokens},000 tokens.",
            model.name
        );
        flags.extend(carried_model(runtime, origin, folder, own_flags)?);
        remark
    } else {
        flags.extend(script_flags(&format!("{SCRIPT_PREFIX}{name}")));
        "No model is set up, so a script plays the model's part. The tools, the journal and the figures are real."
            .to_owned()
    };
    flags.extend_from_slice(own_flags);
    Ok(Demo { task: text(name, "task.md").unwrap_or_default().trim(), flags, remark })
}

/// A file or a folder that is there already is the user's, and is left alone.
fn lay_out<'a>(
    samples: impl Iterator<Item = &'a DirEntry<'a>>,
    workspace: &Workspace,
    folder: &str,
) -> std::result::Result<(), Failure> {
    for sample in samples {
        let path = format!("{folder}{}", sample.path().file_name().unwrap_or_default().to_string_lossy());
        match sample {
            _ if workspace.has(&path)? => {}
            DirEntry::Dir(inner) => lay_out(inner.entries().iter(), workspace, &format!("{path}/"))?,
            DirEntry::File(file) => drop(workspace.receive(&path, file.contents(), true)?),
        }
    }
    Ok(())
}
