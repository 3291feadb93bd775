//! `runs`, `show`, `search` and `delete`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use console::style;
use longhaul_core::event::Consent;
use longhaul_core::text;
use longhaul_engine::{Error, RunSummary, StoreError};
use serde_json::json;

use super::Place;
use crate::view::{self, figures, safe};

const TASK_COLUMNS: usize = 50;

pub(super) async fn runs(place: &Place, all: bool, limit: u64) -> Result<ExitCode> {
    let runs = place.runtime()?.runs((!all).then_some(&place.workspace), limit).await?;
    let row = |run: &RunSummary| {
        let task = console::truncate_str(&safe(&run.task), TASK_COLUMNS, "…").into_owned();
        let cells =
            [run.id.clone(), run.status.name().to_owned(), figures::local_time(run.updated), run.steps.to_string()];
        let more = [figures::cost(run.usage.cost), figures::model(&run.model), task];
        cells.into_iter().chain(more).chain(all.then(|| run.workspace.display().to_string())).collect()
    };
    if place.json {
        view::print_json(&runs)?;
    } else if runs.is_empty() {
        view::remark(if all {
            "There are no runs yet."
        } else {
            "This workspace has no runs yet. --all lists those of others."
        });
    } else {
        let heading = ["RUN", "STATUS", "LAST ACTIVE", "STEPS", "COST", "MODEL", "TASK", "WORKSPACE"];
        view::print_table(&heading[..heading.len() - usize::from(!all)], runs.iter().map(row).collect())?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn show(place: &Place, run: Option<String>, event: Option<u64>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, run.as_deref()).await?;
    if let Some(seq) = event {
        let text =
            runtime.text(&run.id, seq).await?.with_context(|| format!("Run {} has no text at event {seq}.", run.id))?;
        if place.json {
            view::print_json(&json!({"run": run.id, "seq": seq, "text": text}))?
        } else {
            view::print_text(&text)?
        }
        return Ok(ExitCode::SUCCESS);
    }
    let mut after = 0;
    while let page @ [.., last] = runtime.events(&run.id, after).await?.as_slice() {
        after = last.seq.unwrap_or(u64::MAX);
        for event in page {
            if place.json {
                view::print_json(event)?;
            } else if let Some(entry) = view::transcript_entry(event) {
                view::print_line(&entry)?;
            }
        }
    }
    if !place.json {
        let summary =
            format!("{} · {} · {}", run.status.name(), text::count(run.steps, "step"), figures::usage(&run.usage));
        view::print_line(&format!("\n{} {summary}", style("In all:").bold()))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn search(place: &Place, query: &str, limit: u64) -> Result<ExitCode> {
    let hits = place.runtime()?.search(&place.workspace, query, limit).await?;
    if place.json {
        view::print_json(&hits)?;
        return Ok(ExitCode::SUCCESS);
    }
    match hits.first() {
        None => view::remark("Nothing found in this workspace's runs."),
        Some(hit) if !hit.complete => view::remark("Nothing has all of those words. These have some:"),
        Some(_) => {}
    }
    for hit in hits {
        let heading =
            format!("run {}, event {}: {}, {}", hit.run, hit.seq, safe(&hit.source), figures::local_time(hit.time));
        let lines: String = hit
            .lines
            .iter()
            .zip(hit.line..)
            .map(|(line, number)| format!("{:>7}  {}\n", style(number).dim(), safe(line)))
            .collect();
        view::print_line(&format!("{}\n{lines}", style(heading).bold()))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn delete(place: &Place, named: Option<String>, yes: bool) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, named.as_deref()).await?;
    let which = format!("run {} (\"{}\")", run.id, safe(&text::brief(&run.task, TASK_COLUMNS)));
    if named.is_none() && !yes {
        let answer =
            if view::can_ask() { view::read_line(&format!("Delete {which} for good? yes or no:")).await } else { None };
        if answer.and_then(|answer| Consent::parse(&answer)) != Some(Consent::Yes) {
            bail!("Nothing was deleted. To delete {which}, name it or pass --yes.");
        }
    }
    match runtime.delete(&run.id).await {
        Err(Error::Store(StoreError::Full(path))) => bail!(
            "The disk is too full to finish erasing the run from {}. Make some room, then run `longhaul delete {}` again.",
            path.display(),
            run.id
        ),
        outcome => outcome?,
    }
    place.acknowledge(&format!("Deleted {which}."), &json!({"deleted": run.id}))
}
