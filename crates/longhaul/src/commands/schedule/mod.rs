//! `schedule`: adding, listing and changing the runs that start by the clock.

mod firing;

use std::process::ExitCode;

use anyhow::Result;
use longhaul_core::text;
use longhaul_engine::{Missed, Runtime, Schedule, When};
use serde_json::json;

use super::{offer_trust, text_or_stdin};
use crate::args::ScheduleAction;
use crate::context::CliContext;
use crate::view;

const TASK_CHARACTERS: usize = 50;

pub(super) async fn schedule(cli: &CliContext, action: Option<ScheduleAction>) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    match action.unwrap_or(ScheduleAction::List { all: false }) {
        ScheduleAction::List { all } => list(cli, &runtime, all).await,
        ScheduleAction::Run { once } => firing::fire(&runtime, cli.json, once).await,
        ScheduleAction::Add { task, at, every, cron, zone, missed, settings } => {
            offer_trust(cli).await?;
            let task = text_or_stdin(task)?;
            let when = When { at, every, cron, zone };
            let missed = if missed == "skip" { Missed::Skip } else { Missed::Once };
            let flags = settings.into_flags();
            let added = runtime.schedule(&cli.workspace, &task, &when, missed, &flags).await?;
            acknowledge_added(cli, &runtime, &added, &flags)
        }
        ScheduleAction::Remove { id } => {
            runtime.unschedule(id).await?;
            acknowledge_status(cli, id, "removed")
        }
        ScheduleAction::Pause { id } => {
            runtime.pause_schedule(id, true).await?;
            acknowledge_status(cli, id, "paused")
        }
        ScheduleAction::Resume { id } => {
            runtime.pause_schedule(id, false).await?;
            acknowledge_status(cli, id, "active")
        }
    }
}

fn acknowledge_added(cli: &CliContext, runtime: &Runtime, added: &Schedule, flags: &[String]) -> Result<ExitCode> {
    let settings = cli.config(flags)?.entries();
    if settings.iter().any(|(key, value, _)| key == "approve" && value == "ask") {
        view::remark(
            "Its runs wait for your approval of every change, and hold the schedule up meanwhile. \
             `--approve auto` lets them work alone.",
        );
    }

    let process =
        if runtime.store().is_clustered() { "a worker" } else { "`longhaul serve` or `longhaul schedule run`" };
    let next = next_time(added);
    let text = format!("Schedule {} fires {}, next at {next}, while {process} is running.", added.id, added.timing);
    cli.acknowledge(&text, &json!(added))
}

fn acknowledge_status(cli: &CliContext, id: u64, status: &str) -> Result<ExitCode> {
    cli.acknowledge(&format!("Schedule {id} is {status}."), &json!({"id": id, "status": status}))
}

fn next_time(schedule: &Schedule) -> String {
    match schedule.next {
        Some(next) => schedule.timing.local(next),
        None if schedule.paused => "paused".to_owned(),
        None => "never".to_owned(),
    }
}

async fn list(cli: &CliContext, runtime: &Runtime, all: bool) -> Result<ExitCode> {
    let schedules = runtime.schedules(cli.workspace_filter(all)).await?;
    if cli.json {
        view::print_json(&schedules)?;
        return Ok(ExitCode::SUCCESS);
    }
    if schedules.is_empty() {
        view::remark("There are no schedules here. `longhaul schedule add TASK --every 1h` makes one.");
        return Ok(ExitCode::SUCCESS);
    }

    let mut heading = vec!["ID", "WHEN", "NEXT", "LAST RUN", "TASK"];
    if all {
        heading.push("WORKSPACE");
    }
    let mut rows = Vec::new();
    for schedule in &schedules {
        let last_run = describe_last_run(runtime, schedule).await.unwrap_or_default();
        let task = text::brief(&schedule.task, TASK_CHARACTERS);
        let mut row = vec![schedule.id.to_string(), schedule.timing.to_string(), next_time(schedule), last_run, task];
        if all {
            row.push(schedule.workspace.display().to_string());
        }
        rows.push(row);
    }
    view::print_table(&heading, rows)?;

    for schedule in &schedules {
        if let Some(problem) = &schedule.problem {
            view::remark(&format!("Schedule {} could not start its run: {problem}", schedule.id));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn describe_last_run(runtime: &Runtime, schedule: &Schedule) -> Option<String> {
    let id = schedule.last_run.as_deref()?;
    let run = runtime.find(&schedule.workspace, Some(id)).await.ok()?;
    Some(format!("{} {}", run.id, run.status.name()))
}
