//! `demo`: a built-in system on a sample folder.

use std::process::ExitCode;

use anyhow::{Context, Result};
use longhaul_engine::admin::{self, Demo};

use super::{offer_trust, turn};
use crate::context::CliContext;
use crate::view;

pub(super) async fn demo(
    mut cli: CliContext,
    name: &str,
    folder_is_given: bool,
    flags: Vec<String>,
) -> Result<ExitCode> {
    Demo::check(name)?;
    if cli.workspace.is_dir() {
        offer_trust(&cli).await?;
        if cli.config(&flags)?.awaits_answer() {
            view::remark("This folder's own settings and .env count only after `longhaul trust`.");
        }
    }

    let origin = cli.workspace.clone();
    if !folder_is_given {
        let scratch = tempfile::Builder::new().prefix("longhaul-demo-").tempdir();
        cli.workspace = scratch.context("Cannot make a scratch folder")?.keep();
    }
    let folder = cli.workspace.display().to_string();
    let runtime = cli.runtime()?;
    std::fs::create_dir_all(&cli.workspace).with_context(|| format!("Cannot make {folder}"))?;

    let demo = admin::prepare_demo(&runtime, name, &cli.workspace, &origin, &flags)?;
    view::remark(&format!("The demo runs the system {name} in {folder}. Its task: {}", demo.task));
    view::remark(&demo.remark);
    let code = turn::start(&cli, demo.task, &demo.flags).await?;

    let run = cli.find_run(&runtime, None).await?;
    let artifacts = runtime.artifacts(&run.id).await?;
    let mut hints = String::new();
    if !artifacts.is_empty() {
        hints += &format!("\nSee what it stored:        longhaul artifacts -C \"{folder}\"");
    }
    hints += &format!("\nSee each step:             longhaul show -C \"{folder}\"");
    hints += &format!("\nChange a file, run again:  longhaul demo {name} -C \"{folder}\"");
    view::remark(&hints);
    Ok(code)
}
