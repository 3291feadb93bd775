//! `runs`, `show`, `search` and `delete`: the runs that are stored.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use console::style;
use longhaul_core::event::Consent;
use longhaul_core::text;
use longhaul_engine::{Error, Hit, RunSummary, Runtime, StoreError, admin};
use serde_json::json;

use crate::context::CliContext;
use crate::view::{self, humanize, sanitize};

const TASK_COLUMNS: usize = 50;

pub(super) async fn runs(cli: &CliContext, all: bool, limit: u64) -> Result<ExitCode> {
    let runs = cli.runtime()?.runs(cli.workspace_filter(all), limit).await?;
    if cli.json {
        view::print_json(&runs)?;
    } else if !runs.is_empty() {
        let mut heading = vec!["RUN", "STATUS", "LAST ACTIVE", "STEPS", "COST", "MODEL", "TASK"];
        if all {
            heading.push("WORKSPACE");
        }
        view::print_table(&heading, runs.iter().map(|run| run_row(run, all)).collect())?;
    } else if all {
        view::remark("There are no runs yet.");
    } else {
        view::remark("This workspace has no runs yet. --all lists those of others.");
    }
    Ok(ExitCode::SUCCESS)
}

fn run_row(run: &RunSummary, with_workspace: bool) -> Vec<String> {
    let task = console::truncate_str(&sanitize(&run.task), TASK_COLUMNS, "…").into_owned();
    let mut row = vec![
        run.id.clone(),
        run.status.name().to_owned(),
        humanize::local_time(run.updated),
        run.steps.to_string(),
        humanize::cost(run.usage.cost),
        humanize::model(&run.model),
        task,
    ];
    if with_workspace {
        row.push(run.workspace.display().to_string());
    }
    row
}

pub(super) async fn show(cli: &CliContext, run: Option<String>, event: Option<u64>) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let run = cli.find_run(&runtime, run.as_deref()).await?;
    match event {
        Some(seq) => show_event(cli, &runtime, &run.id, seq).await?,
        None => show_transcript(cli, &runtime, &run).await?,
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn show_context(cli: &CliContext, run: Option<String>, agent: Option<&str>) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let run = cli.find_run(&runtime, run.as_deref()).await?;
    let report = admin::context(&runtime, &run.id, agent, &[]).await?;
    if cli.json {
        view::print_json(&report)?;
    } else {
        view::print_line(&view::describe_context(&report))?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn show_event(cli: &CliContext, runtime: &Runtime, run: &str, seq: u64) -> Result<()> {
    let text = runtime.text(run, seq).await?.with_context(|| format!("Run {run} has no text at event {seq}."))?;
    if cli.json { view::print_json(&json!({"run": run, "seq": seq, "text": text})) } else { view::print_text(&text) }
}

async fn show_transcript(cli: &CliContext, runtime: &Runtime, run: &RunSummary) -> Result<()> {
    let mut after = 0;
    loop {
        let page = runtime.events(&run.id, after).await?;
        let Some(last) = page.last() else { break };
        after = last.seq.unwrap_or(u64::MAX);
        for event in &page {
            if cli.json {
                view::print_json(event)?;
            } else if let Some(entry) = view::transcript_entry(event) {
                view::print_line(&entry)?;
            }
        }
    }

    if !cli.json {
        let summary =
            format!("{} · {} · {}", run.status.name(), text::count(run.steps, "step"), humanize::usage(&run.usage));
        view::print_line(&format!("\n{} {summary}", style("In all:").bold()))?;
    }
    Ok(())
}

pub(super) async fn search(cli: &CliContext, query: &str, limit: u64) -> Result<ExitCode> {
    let hits = cli.runtime()?.search(&cli.workspace, query, limit).await?;
    if cli.json {
        view::print_json(&hits)?;
        return Ok(ExitCode::SUCCESS);
    }

    match hits.first() {
        None => view::remark("Nothing found in this workspace's runs."),
        Some(hit) if !hit.complete => view::remark("Nothing has all of those words. These have some:"),
        Some(_) => {}
    }
    for hit in &hits {
        view::print_line(&describe_hit(hit))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe_hit(hit: &Hit) -> String {
    let time = humanize::local_time(hit.time);
    let heading = format!("run {}, event {}: {}, {time}", hit.run, hit.seq, sanitize(&hit.source));
    let mut text = format!("{}\n", style(heading).bold());
    for (line, number) in hit.lines.iter().zip(hit.line..) {
        text += &format!("{:>7}  {}\n", style(number).dim(), sanitize(line));
    }
    text
}

pub(super) async fn delete(cli: &CliContext, named: Option<String>, yes: bool) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let run = cli.find_run(&runtime, named.as_deref()).await?;
    let which = format!("run {} (\"{}\")", run.id, sanitize(&text::brief(&run.task, TASK_COLUMNS)));

    let needs_confirmation = named.is_none() && !yes;
    if needs_confirmation && !confirm(&format!("Delete {which} for good? yes or no:")).await {
        bail!("Nothing was deleted. To delete {which}, name it or pass --yes.");
    }

    match runtime.delete(&run.id).await {
        Err(Error::Store(StoreError::Full(path))) => bail!(
            "The disk is too full to finish erasing the run from {}. Make some room, then run `longhaul delete {}` again.",
            path.display(),
            run.id
        ),
        outcome => outcome?,
    }
    cli.acknowledge(&format!("Deleted {which}."), &json!({"deleted": run.id}))
}

/// False if there is nobody to ask.
async fn confirm(prompt: &str) -> bool {
    if !view::can_ask() {
        return false;
    }
    let answer = view::read_line(prompt).await;
    answer.and_then(|answer| Consent::parse(&answer)) == Some(Consent::Yes)
}
