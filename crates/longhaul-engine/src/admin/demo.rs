//! The demos: each built-in system on a sample folder.

use std::path::Path;

use include_dir::{Dir, DirEntry};
use longhaul_core::settings::ModelSettings;
use longhaul_tools::{Failure, Workspace};
use serde_json::json;

use crate::config::demos::{DEMOS, SCRIPT_PREFIX, file_text};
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

/// What a demo's run may use. It is little enough to cost cents.
struct Limits {
    requests: u32,
    thousands_of_tokens: u32,
    checkpoint_every: u32,
}

/// One agent checkpoints early enough for a short run to show it.
const ONE_AGENT: Limits = Limits { requests: 25, thousands_of_tokens: 200, checkpoint_every: 3 };
const SEVERAL_AGENTS: Limits = Limits { requests: 100, thousands_of_tokens: 800, checkpoint_every: 30 };

impl Demo {
    /// Refuses a name that is no demo's.
    pub fn check(name: &str) -> Result<()> {
        let names: Vec<&str> = DEMOS.dirs().filter_map(|demo| demo.path().to_str()).collect();
        if !names.contains(&name) {
            return Err(Error::Input(format!("There is no demo {name}. The demos are: {}.", names.join(", "))));
        }
        Ok(())
    }
}

/// The settings under which the script in `file` plays every model's part.
pub fn script_flags(file: &str) -> Vec<String> {
    let mut flags = ["tiers=", "roles=", "fallback=", "subagent_model="].map(String::from).to_vec();
    flags.push(format!("model.id=script:{file}"));
    flags
}

/// The flag that gives `folder` the acting model of `origin`. `None` if `folder` has that model anyway.
pub fn inherited_model_flag(
    runtime: &Runtime,
    origin: &Path,
    folder: &Path,
    flags: &[String],
) -> Result<Option<String>> {
    let model = runtime.config(origin, flags)?.acting_model()?;
    if runtime.config(folder, flags)?.acting_model().is_ok_and(|there| there == model) {
        return Ok(None);
    }
    let settings = ModelSettings { id: Some(model.name), ..model.settings };
    Ok(Some(format!("model={}", json!(settings))))
}

/// Copies a demo's files into `folder`. It will use the model that is set up in `origin`, or else a script.
pub fn prepare_demo(runtime: &Runtime, name: &str, folder: &Path, origin: &Path, own_flags: &[String]) -> Result<Demo> {
    Demo::check(name)?;
    let workspace = runtime.config(folder, own_flags)?.open_workspace()?;
    if let Some(samples) = DEMOS.get_dir(format!("{name}/files")) {
        copy_samples(samples, &workspace, "")
            .map_err(|failure| Error::Setup(format!("Cannot copy the sample files: {failure}")))?;
    }

    let Limits { requests, thousands_of_tokens, checkpoint_every } =
        if name == "cowork" { ONE_AGENT } else { SEVERAL_AGENTS };
    let mut flags = vec![
        format!("system={name}"),
        "approve=auto".to_owned(),
        "budget.time=15m".to_owned(),
        format!("budget.requests={requests}"),
        format!("budget.tokens={thousands_of_tokens}k"),
        format!("context.checkpoint_every={checkpoint_every}"),
    ];

    let config = runtime.config(origin, own_flags)?;
    // A member may inherit the name of a model that they have no key for.
    let has_model = config.names_a_model() && (config.membership.is_none() || config.acting_model().is_ok());
    let remark = if has_model {
        let model = config.acting_model()?.name;
        flags.extend(inherited_model_flag(runtime, origin, folder, own_flags)?);
        format!(
            "It uses your model, {model}, with a budget of {requests} requests and {thousands_of_tokens},000 tokens."
        )
    } else {
        flags.extend(script_flags(&format!("{SCRIPT_PREFIX}{name}")));
        "No model is set up, so a script plays the model's part. The tools, the journal and the figures are real."
            .to_owned()
    };
    flags.extend_from_slice(own_flags);

    let task = file_text(name, "task.md").unwrap_or_default().trim();
    Ok(Demo { task, flags, remark })
}

/// Copies what is in `samples` to the workspace, under `prefix`.
fn copy_samples(samples: &Dir<'_>, workspace: &Workspace, prefix: &str) -> Result<(), Failure> {
    for sample in samples.entries() {
        let name = sample.path().file_name().unwrap_or_default().to_string_lossy();
        let path = format!("{prefix}{name}");
        // A file or a folder that is there already is the user's, and is left alone.
        if workspace.has(&path)? {
            continue;
        }
        match sample {
            DirEntry::Dir(inner) => copy_samples(inner, workspace, &format!("{path}/"))?,
            DirEntry::File(file) => {
                workspace.receive(&path, file.contents(), true)?;
            }
        }
    }
    Ok(())
}
