//! `diff`, `rewind` and `fork`.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::Place;
use crate::view;

pub(super) async fn diff(place: &Place, run: Option<String>, from: u64) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let diffs = runtime.diff(&runtime.find(&place.workspace, run.as_deref()).await?.id, from).await?;
    let patches: String = diffs.iter().map(|diff| diff.patch.as_str()).collect();
    if place.json {
        view::print_json(&diffs)?;
    } else if diffs.is_empty() {
        view::remark("The run has changed no files.");
    } else if std::io::stdout().is_terminal() {
        view::print_line(&view::coloured_diff(&console::Style::new(), &patches))?;
    } else {
        view::print_text(&patches)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn rewind(place: &Place, run: Option<String>, to: Option<u64>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, run.as_deref()).await?.id;
    let to =
        to.or(runtime.last_turn(&run).await?).context("There is no turn left to undo. Name an event with --to.")?;
    let rewind = runtime.rewind(&run, to).await?;
    if place.json {
        view::print_json(&rewind)?
    } else {
        view::print_line(&view::safe(&view::describe_rewind(&run, to, &rewind)))?
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn fork(place: &Place, run: Option<String>, at: Option<u64>, into: Option<&Path>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let fork = runtime.fork(&runtime.find(&place.workspace, run.as_deref()).await?.id, at, into).await?;
    let files = into.map_or("It shares the workspace's files, as they are now.".to_owned(), |folder| {
        format!(
            "It works in {}, on a copy without .git, .env, hidden files and folders that tools rebuild.",
            folder.display()
        )
    });
    view::remark(&format!("{files} `longhaul send {fork} TEXT` takes it its own way."));
    if place.json {
        view::print_json(&json!({"run": fork}))?
    } else {
        view::print_line(&fork)?
    }
    Ok(ExitCode::SUCCESS)
}
