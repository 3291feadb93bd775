//! `schedule run`: the loop that starts the schedules' runs, and logs what becomes of them.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use longhaul_core::event::Status;
use longhaul_core::public::Kind;
use longhaul_core::text;
use longhaul_engine::{Drive, Firing, RunSummary, Runtime};
use serde_json::json;
use tokio::task::JoinSet;

use crate::exit;
use crate::view::{self, humanize};

const TICK: Duration = Duration::from_millis(500);
const RESULT_CHARACTERS: usize = 200;

/// Ctrl+C needs no handling here: the next start resumes whatever this was driving.
pub(super) async fn fire(runtime: &Runtime, json: bool, once: bool) -> Result<ExitCode> {
    if runtime.store().is_clustered() {
        bail!("In a cluster, `longhaul worker` fires the schedules.");
    }
    if !once {
        view::remark("Firing the schedules of all workspaces. Ctrl+C stops that; runs carry on at the next start.");
    }

    let mut runs = JoinSet::new();
    let mut all_started = true;
    // A run that holds its schedule up is logged once, and again only after it has moved on.
    let mut logged_holds = BTreeSet::new();
    loop {
        for (id, firing) in runtime.fire_schedules().await? {
            match firing {
                Firing::Started(drive) => {
                    runs.spawn(follow(id, "started", drive, json));
                }
                Firing::Resumed(drive) => {
                    runs.spawn(follow(id, "resumed", drive, json));
                }
                Firing::Skipped(time) => {
                    log(id, &format!("skipped {}, which was missed", humanize::local_time(time)), json);
                }
                Firing::Held(run) => {
                    let is_new = logged_holds.insert((run.id.clone(), run.last_seq));
                    if is_new {
                        log(id, &describe_hold(&run), json);
                    }
                }
                Firing::Failed(problem) => {
                    all_started = false;
                    log(id, &format!("could not start its run, and will try again: {problem}"), json);
                }
                _ => {}
            }
        }
        if once {
            break;
        }
        // Frees the tasks of the runs that have ended.
        while runs.try_join_next().is_some() {}
        tokio::time::sleep(TICK).await;
    }

    let outcomes = runs.join_all().await;
    let all_completed = outcomes.into_iter().all(|completed| completed);
    runtime.close().await;
    Ok(exit::success_if(all_started && all_completed))
}

fn describe_hold(run: &RunSummary) -> String {
    let reason = match run.status {
        Status::Paused => "has reached its spending limit: longhaul resume",
        _ => "waits for you: longhaul questions",
    };
    format!("is held up by run {0}, which {reason} {0}", run.id)
}

/// Follows a run to its end, and returns whether it completed.
async fn follow(schedule: u64, verb: &str, mut drive: Drive, json: bool) -> bool {
    log(schedule, &format!("{verb} run {}", drive.run()), json);
    let mut completed = false;
    while let Ok(Some(event)) = drive.next().await {
        if json {
            let _ = view::print_json(&event);
        } else if let Kind::RunFinished(ending) = &event.kind {
            let result = text::brief(&ending.result, RESULT_CHARACTERS);
            log(schedule, &format!("run {}: {}: {result}", event.run, humanize::ending(ending)), json);
        }
        completed = matches!(&event.kind, Kind::RunFinished(ending) if ending.status == Status::Completed);
    }
    completed
}

/// The schedules go on firing even if standard output has been closed.
fn log(schedule: u64, text: &str, json: bool) {
    let now = Timestamp::now();
    if json {
        let notice = json!({"type": "notice", "run": null, "time": now, "schedule": schedule, "text": text});
        let _ = view::print_json(&notice);
    } else {
        let line = format!("{}  schedule {schedule} {text}", humanize::local_time(now));
        let _ = view::print_line(&view::sanitize(&line));
    }
}
