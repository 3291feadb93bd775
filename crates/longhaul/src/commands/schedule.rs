//! `schedule`: runs that start by the clock, and the loop that starts them.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use longhaul_core::event::Status;
use longhaul_core::public::Kind;
use longhaul_core::text;
use longhaul_engine::{Drive, Firing, Missed, Runtime, Schedule, When};
use serde_json::json;
use tokio::task::JoinSet;

use super::Place;
use crate::args::ScheduleAction;
use crate::view::{self, figures};

const TICK: Duration = Duration::from_millis(500);
const TASK_CHARACTERS: usize = 50;
const RESULT_CHARACTERS: usize = 200;

pub(super) async fn schedule(place: &Place, action: Option<ScheduleAction>) -> Result<ExitCode> {
    let runtime = place.runtime()?;
    let (id, outcome) = match action.unwrap_or(ScheduleAction::List { all: false }) {
        ScheduleAction::List { all } => return list(place, &runtime, all).await,
        ScheduleAction::Run { once } => return fire(&runtime, place.json, once).await,
        ScheduleAction::Add { task, at, every, cron, zone, missed, settings } => {
            super::offer_trust(place).await?;
            let (task, when) = (super::or_standard_input(task)?, When { at, every, cron, zone });
            let missed = if missed == "skip" { Missed::Skip } else { Missed::Once };
            let flags = settings.into_flags();
            let made = runtime.schedule(&place.workspace, &task, &when, missed, &flags).await?;
            if place.config(&flags)?.entries().iter().any(|(key, value, _)| key == "approve" && value == "ask") {
                view::remark(
                    "Its runs wait for your approval of every change, and hold the schedule up meanwhile. `--approve auto` lets them work alone.",
                );
            }
            let text = format!(
                "Schedule {} fires {}, next at {}, while {} is running.",
                made.id,
                made.timing,
                next(&made),
                if runtime.store().is_clustered() { "a worker" } else { "`longhaul serve` or `longhaul schedule run`" }
            );
            return place.acknowledge(&text, &json!(made));
        }
        ScheduleAction::Remove { id } => runtime.unschedule(id).await.map(|()| (id, "removed"))?,
        ScheduleAction::Pause { id } => runtime.pause_schedule(id, true).await.map(|()| (id, "paused"))?,
        ScheduleAction::Resume { id } => runtime.pause_schedule(id, false).await.map(|()| (id, "active"))?,
    };
    place.acknowledge(&format!("Schedule {id} is {outcome}."), &json!({"id": id, "status": outcome}))
}

fn next(schedule: &Schedule) -> String {
    let never = || if schedule.paused { "paused" } else { "never" }.to_owned();
    schedule.next.map_or_else(never, |next| schedule.timing.local(next))
}

async fn list(place: &Place, runtime: &Runtime, all: bool) -> Result<ExitCode> {
    let schedules = runtime.schedules((!all).then_some(&place.workspace)).await?;
    if place.json {
        return view::print_json(&schedules).map(|()| ExitCode::SUCCESS);
    } else if schedules.is_empty() {
        view::remark("There are no schedules here. `longhaul schedule add TASK --every 1h` makes one.");
        return Ok(ExitCode::SUCCESS);
    }
    let mut rows = Vec::new();
    for schedule in &schedules {
        let last = match &schedule.last_run {
            Some(run) => runtime
                .find(&schedule.workspace, Some(run))
                .await
                .map(|run| format!("{} {}", run.id, run.status.name()))
                .unwrap_or_default(),
            None => String::new(),
        };
        let cells = [
            schedule.id.to_string(),
            schedule.timing.to_string(),
            next(schedule),
            last,
            text::brief(&schedule.task, TASK_CHARACTERS),
        ];
        rows.push(cells.into_iter().chain(all.then(|| schedule.workspace.display().to_string())).collect());
    }
    let heading = ["ID", "WHEN", "NEXT", "LAST RUN", "TASK", "WORKSPACE"];
    view::print_table(&heading[..heading.len() - usize::from(!all)], rows)?;
    for (id, problem) in schedules.iter().filter_map(|schedule| Some((schedule.id, schedule.problem.as_ref()?))) {
        view::remark(&format!("Schedule {id} could not start its run: {problem}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Ctrl+C simply ends this: the next start resumes whatever it was driving.
async fn fire(runtime: &Runtime, json: bool, once: bool) -> Result<ExitCode> {
    if runtime.store().is_clustered() {
        anyhow::bail!("In a cluster, `longhaul worker` fires the schedules.");
    } else if !once {
        view::remark("Firing the schedules of all workspaces. Ctrl+C stops that; runs carry on at the next start.");
    }
    let (mut runs, mut went_well) = (JoinSet::new(), true);
    let mut held = std::collections::BTreeSet::new();
    loop {
        for (id, firing) in runtime.fire_schedules().await? {
            match firing {
                Firing::Started(drive) => drop(runs.spawn(follow(id, "started", drive, json))),
                Firing::Resumed(drive) => drop(runs.spawn(follow(id, "resumed", drive, json))),
                Firing::Skipped(time) => {
                    log(id, &format!("skipped {}, which was missed", figures::local_time(time)), json)
                }
                Firing::Held(run) if held.insert((run.id.clone(), run.last_seq)) => {
                    let reason = match run.status {
                        Status::Paused => "has reached its spending limit: longhaul resume",
                        _ => "waits for you: longhaul questions",
                    };
                    log(id, &format!("is held up by run {0}, which {reason} {0}", run.id), json);
                }
                Firing::Failed(problem) => {
                    went_well = false;
                    log(id, &format!("could not start its run, and will try again: {problem}"), json);
                }
                _ => {}
            }
        }
        if once {
            went_well &= runs.join_all().await.into_iter().all(|completed| completed);
            runtime.close().await;
            return Ok(if went_well { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        while runs.try_join_next().is_some() {}
        tokio::time::sleep(TICK).await;
    }
}

/// Whether the run completed.
async fn follow(schedule: u64, how: &str, mut drive: Drive, json: bool) -> bool {
    log(schedule, &format!("{how} run {}", drive.run()), json);
    let mut completed = false;
    while let Ok(Some(event)) = drive.next().await {
        if json {
            let _ = view::print_json(&event);
        } else if let Kind::RunFinished(ending) = &event.kind {
            log(
                schedule,
                &format!(
                    "run {}: {}: {}",
                    event.run,
                    figures::ending(ending),
                    text::brief(&ending.result, RESULT_CHARACTERS)
                ),
                json,
            );
        }
        completed = matches!(&event.kind, Kind::RunFinished(ending) if ending.status == Status::Completed);
    }
    completed
}

fn log(schedule: u64, text: &str, json: bool) {
    let now = Timestamp::now();
    let _ = if json {
        view::print_json(&json!({"type": "notice", "run": null, "time": now, "schedule": schedule, "text": text}))
    } else {
        view::print_line(&view::safe(&format!("{}  schedule {schedule} {text}", figures::local_time(now))))
    };
}
