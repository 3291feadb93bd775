//! Changing a schedule in place, so that it keeps its id, its last run and all that the change does not name.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::{Missed, StoredSchedule, Timing, When, check_room, first_time, load_schedule, storable_flags};
use crate::disk::revision_of;
use crate::run::context::RunContext;
use crate::services::Services;
use crate::{Error, Result};

/// A schedule in the terms in which it is added.
#[derive(Serialize, JsonSchema)]
pub struct ScheduleDefinition {
    task: String,
    workspace: PathBuf,
    at: Option<String>,
    every: Option<String>,
    cron: Option<String>,
    zone: Option<String>,
    missed: Missed,
    /// The `KEY=VALUE` settings of its runs. Of two for one key, the later counts.
    flags: Vec<String>,
    /// It changes with any of these, and not when the schedule fires or is paused.
    revision: String,
}

/// What is `None` stays as it is.
pub struct ScheduleChange {
    pub task: Option<String>,
    pub when: Option<When>,
    pub missed: Option<Missed>,
    /// Each `KEY=VALUE` replaces the schedule's own for that key. An empty value only takes that away.
    pub flags: Vec<String>,
    /// If it is given, no other version of the schedule is changed.
    pub revision: Option<String>,
}

fn revision(schedule: &StoredSchedule) -> String {
    revision_of(&json!([schedule.task, schedule.timing, schedule.missed, schedule.flags]).to_string())
}

pub(crate) async fn schedule_definition(services: &Services, id: u64) -> Result<ScheduleDefinition> {
    let schedule = load_schedule(services, id).await?;
    let When { at, every, cron, zone } = schedule.body.timing.as_written();
    Ok(ScheduleDefinition {
        revision: revision(&schedule.body),
        task: schedule.body.task,
        workspace: schedule.workspace,
        at,
        every,
        cron,
        zone,
        missed: schedule.body.missed,
        flags: schedule.body.flags.concat(),
    })
}

pub(crate) async fn edit_schedule(services: &Services, id: u64, change: &ScheduleChange) -> Result<()> {
    // The change is made again if the schedule has fired in the meantime.
    loop {
        let mut schedule = load_schedule(services, id).await?;
        if change.revision.as_ref().is_some_and(|read| *read != revision(&schedule.body)) {
            let problem = "This schedule has been changed since you opened it. Open it again.";
            return Err(Error::Conflict(problem.to_owned()));
        }

        let body = &mut schedule.body;
        if let Some(timing) = new_timing(change, &body.timing)? {
            if body.next.is_none() && !body.paused {
                check_room(services, &schedule.workspace).await?;
            }
            body.created = Timestamp::now();
            body.next = Some(first_time(&timing, body.created)?);
            body.timing = timing;
        }

        let kept_flags = without_keys_of(&body.flags, &change.flags);
        let new_flags: Vec<String> = change.flags.iter().filter(|flag| has_value(flag)).cloned().collect();
        let run_context = RunContext::new(&services.home, &schedule.workspace, kept_flags, &new_flags, None, None)?;
        body.flags = storable_flags(&run_context)?;
        if let Some(task) = &change.task {
            body.task = run_context.checked_text(task)?;
        }
        body.missed = change.missed.unwrap_or(body.missed);
        // Its settings have just passed the check, so it need not wait to be tried again.
        body.problem = None;

        if services.store.replace_schedule(&mut schedule).await? {
            return Ok(());
        }
    }
}

/// `None` if `change` leaves the times as they are. The zone stays, unless another is given.
fn new_timing(change: &ScheduleChange, old: &Timing) -> Result<Option<Timing>> {
    let Some(mut when) = change.when.clone() else { return Ok(None) };
    when.zone = when.zone.or(old.as_written().zone);
    let timing = Timing::parse(&when)?;
    Ok(if timing == *old { None } else { Some(timing) })
}

/// `layers`, without any flag for a key that one of `flags` has.
fn without_keys_of(layers: &[Vec<String>], flags: &[String]) -> Vec<Vec<String>> {
    let keys: Vec<_> = flags.iter().map(|flag| flag.split('=').next()).collect();
    let mut layers = layers.to_vec();
    for layer in &mut layers {
        layer.retain(|flag| !keys.contains(&flag.split('=').next()));
    }
    layers.retain(|layer| !layer.is_empty());
    layers
}

fn has_value(flag: &str) -> bool {
    flag.split_once('=').is_some_and(|(_, value)| !value.is_empty())
}
