//! Runs that another process drives: `--detach`, `watch`, `questions`, `cancel` and `reload`.

use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use longhaul_core::event::Status;
use longhaul_core::public::Kind;
use serde_json::{Value, json};

use super::{Place, shown, turn};
use crate::view::{self, Progress};

/// Set for the process that `--detach` starts.
pub(super) const DETACHED: &str = "LONGHAUL_DETACHED";
const POLL: Duration = Duration::from_millis(100);
/// How many events back `watch` starts.
const RECENT_EVENTS: u64 = 30;

/// Runs this same command line in a process of its own, and returns once that has stored what it was given.
pub(super) fn detach(place: &Place) -> Result<ExitCode> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(DETACHED, "1").stdout(Stdio::piped()).stderr(Stdio::null());
    #[cfg(windows)]
    {
        const NEW_GROUP_AND_HIDDEN_CONSOLE: u32 = 0x0000_0200 | 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, NEW_GROUP_AND_HIDDEN_CONSOLE);
    }
    let output = command.spawn().context("Cannot start the detached process")?.stdout.context("it has no output")?;
    let first = BufReader::new(output).lines().next().context("The detached process ended without a word.")??;
    let event: Value = serde_json::from_str(&first)?;
    let Some(run) = event["run"].as_str() else { bail!("{}", event["text"].as_str().unwrap_or_default()) };
    view::remark(&format!(
        "It goes on without this terminal. `longhaul watch {run}` follows it, and `longhaul cancel {run}` stops it."
    ));
    view::print_line(if place.json { &first } else { run })?;
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn watch(place: &Place, run: Option<String>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let mut run = runtime.find(&place.workspace, run.as_deref()).await?;
    let mut after = if place.json { 0 } else { run.last_seq.saturating_sub(RECENT_EVENTS) };
    let recent = runtime.events(&run.id, after).await?;
    let recent_steps = recent
        .iter()
        .filter(|event| event.seq <= Some(run.last_seq) && matches!(event.kind, Kind::Message { model: Some(_), .. }))
        .count();
    let (mut progress, mut ending) = (Progress::new(place.json, run.steps.saturating_sub(recent_steps as u64)), None);
    loop {
        // The status is read first, so that no event is missed between the last look and the end.
        run = runtime.find(&place.workspace, Some(&run.id)).await?;
        let events = runtime.events(&run.id, after).await?;
        for event in &events {
            progress.show(event)?;
            after = event.seq.unwrap_or(after);
            ending = if let Kind::RunFinished(ended) = &event.kind { Some(ended.clone()) } else { None };
        }
        match (events.is_empty(), run.status) {
            (false, _) => {}
            (true, Status::Running) => tokio::time::sleep(POLL).await,
            (true, _) => break,
        }
    }
    progress.pause();
    let ending = ending.with_context(|| format!("Run {} was interrupted. `longhaul resume` continues it.", run.id))?;
    progress.conclude(&run.id, &ending)?;
    shown::note(place, &runtime, &run.id).await;
    Ok(turn::exit_code(ending.status))
}

pub(super) async fn questions(place: &Place, run: Option<String>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, run.as_deref()).await?.id;
    shown::note(place, &runtime, &run).await;
    let questions = runtime.questions(&run).await?;
    if place.json {
        view::print_json(&questions)?;
    } else if questions.is_empty() {
        view::remark(&format!("Run {run} has no open question."));
    } else {
        questions.iter().filter_map(view::transcript_entry).try_for_each(|entry| view::print_line(&entry))?;
        view::remark("`longhaul answer TEXT` answers the first, and `--to NUMBER` another.");
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn cancel(place: &Place, run: Option<String>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, run.as_deref()).await?.id;
    let cancelled = runtime.cancel(&run).await?;
    let text = if cancelled {
        format!("Cancelled run {run}. `longhaul resume` carries on.")
    } else {
        format!("Run {run} had already finished.")
    };
    place.acknowledge(&text, &json!({"run": run, "cancelled": cancelled}))
}

pub(super) async fn reload(place: &Place, run: Option<String>, flags: &[String]) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let run = runtime.find(&place.workspace, run.as_deref()).await?.id;
    runtime.reload(&run, flags).await?;
    place.acknowledge(&format!("Run {run} reads its settings afresh before its next step."), &json!({"run": run}))
}
