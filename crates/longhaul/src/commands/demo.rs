//! `demo`: a built-in system on a sample folder.

use std::process::ExitCode;

use anyhow::{Context, Result};
use longhaul_engine::Demo;

use super::{Place, turn};
use crate::view;

pub(super) async fn demo(mut place: Place, name: &str, folder_is_given: bool, flags: Vec<String>) -> Result<ExitCode> {
    Demo::check(name)?;
    if place.workspace.is_dir() {
        super::offer_trust(&place).await?;
        if place.config(&flags)?.awaits_answer() {
            view::remark("This folder's own settings and .env count only after `longhaul trust`.");
        }
    }
    let origin = place.workspace.clone();
    if !folder_is_given {
        place.workspace =
            tempfile::Builder::new().prefix("longhaul-demo-").tempdir().context("Cannot make a scratch folder")?.keep();
    }
    let (folder, runtime) = (place.workspace.display().to_string(), place.runtime()?);
    std::fs::create_dir_all(&place.workspace).with_context(|| format!("Cannot make {folder}"))?;
    let demo = runtime.prepare_demo(name, &place.workspace, &origin, &flags)?;
    view::remark(&format!("The demo runs the system {name} in {folder}. Its task: {}", demo.task));
    view::remark(&demo.remark);
    let code = turn::start(&place, demo.task, &demo.flags).await?;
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
