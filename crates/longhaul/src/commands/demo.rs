//! `demo`: a built-in system on a sample folder.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, include_dir};
use longhaul_core::settings::ModelSettings;
use longhaul_engine::Config;
use serde_json::json;

use super::{Place, turn};
use crate::view;

/// For each system, a `task.md`, the `files` to do it on, and a `script.yaml` for when there is no model.
static DEMOS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/demo");
const SCRIPT_PATH: &str = ".longhaul/demo-script.yaml";

pub(super) async fn demo(
    mut place: Place,
    name: &str,
    folder_is_given: bool,
    own_flags: Vec<String>,
) -> Result<ExitCode> {
    let text = |file: &str| DEMOS.get_file(format!("{name}/{file}"))?.contents_utf8();
    let (task, script) = text("task.md").zip(text("script.yaml")).with_context(|| {
        let names = Vec::from_iter(DEMOS.dirs().map(|demo| demo.path().display().to_string()));
        format!("There is no demo {name}. The demos are: {}.", names.join(", "))
    })?;
    let origin = place.workspace.clone();
    if !folder_is_given {
        place.workspace =
            tempfile::Builder::new().prefix("longhaul-demo-").tempdir().context("Cannot make a scratch folder")?.keep();
    }
    let folder = place.workspace.display().to_string();
    let samples = DEMOS.get_dir(format!("{name}/files")).into_iter().flat_map(Dir::entries);
    lay_out(samples, &place.workspace).with_context(|| format!("Cannot copy the sample files to {folder}"))?;
    view::remark(&format!("The demo runs the system {name} in {folder}. Its task: {}", task.trim()));

    // One agent checkpoints early enough for a short run to show it. Either budget is little enough to cost cents.
    let (requests, tokens, cadence) = if name == "cowork" { (25, 200, 3) } else { (100, 800, 30) };
    let limits = [
        format!("budget.requests={requests}"),
        format!("budget.tokens={tokens}k"),
        format!("context.checkpoint_every={cadence}"),
    ];
    let mut flags =
        [[format!("system={name}"), "approve=auto".to_owned(), "budget.time=15m".to_owned()], limits].concat();
    let load = |folder: &Path| Config::load(&place.home, folder, std::slice::from_ref(&own_flags));
    let config = load(&origin)?;
    if config.names_a_model() {
        let model = config.acting_model()?;
        // A model that only the current folder's settings name has to be carried over to the scratch folder.
        if load(&place.workspace)?.acting_model().ok().as_ref() != Some(&model) {
            flags.push(format!("model={}", json!(ModelSettings { id: Some(model.name.clone()), ..model.settings })));
        }
        view::remark(&format!(
            "It uses your model, {}, with a budget of {requests} requests and {tokens},000 tokens.",
            model.name
        ));
    } else {
        let file = place.workspace.join(SCRIPT_PATH);
        let written =
            std::fs::create_dir_all(place.workspace.join(".longhaul")).and_then(|()| std::fs::write(&file, script));
        written.with_context(|| format!("Cannot write {}", file.display()))?;
        flags.extend([format!("model.id=script:{SCRIPT_PATH}"), "tiers=".to_owned()]);
        view::remark(
            "No model is set up, so a script plays the model's part. The tools, the journal and the figures are real.",
        );
    }
    flags.extend(own_flags);
    let code = turn::start(&place, task.trim(), &flags).await?;
    let runtime = place.runtime()?;
    let has_artifacts = !runtime.artifacts(&runtime.find(&place.workspace, None).await?.id).await?.is_empty();
    let artifacts = if has_artifacts {
        format!("See what it stored:        longhaul artifacts -C \"{folder}\"\n")
    } else {
        String::new()
    };
    view::remark(&format!(
        "\n{artifacts}See each step:             longhaul show -C \"{folder}\"\nChange a file, run again:  longhaul demo {name} -C \"{folder}\""
    ));
    Ok(code)
}

/// A file or a folder that is there already is the user's, and is left alone.
fn lay_out<'a>(samples: impl Iterator<Item = &'a DirEntry<'a>>, folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for sample in samples {
        let path = folder.join(sample.path().file_name().unwrap_or_default());
        match sample {
            _ if path.exists() => {}
            DirEntry::Dir(inner) => lay_out(inner.entries().iter(), &path)?,
            DirEntry::File(file) => std::fs::write(path, file.contents())?,
        }
    }
    Ok(())
}
