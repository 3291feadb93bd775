//! Schedules, as agents make them.

use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::Recovery;
use longhaul_core::text;
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::agents::TASK_TOKENS;
use super::{CallContext, PlannedCall, ToolEntry, given, worded};
use crate::schedule::{self, Missed, Schedule, Timing, When};

const MIN_GAP: Duration = Duration::from_secs(60);

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("create_schedule", create),
        ToolEntry::new("list_schedules", list),
        ToolEntry::new("delete_schedule", delete),
    ]
}

fn refusal(error: crate::Error) -> Failure {
    Failure(error.to_string())
}

/// Start a new run later or repeatedly, with this run's system and settings. Give one of `at`, `every` and `cron`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CreateSchedule {
    /// All that the new run needs to know.
    task: String,
    /// Once, like 2030-01-31 09:00.
    at: Option<String>,
    /// Like 30m or 2h.
    every: Option<String>,
    /// Five fields, like 0 9 * * MON-FRI.
    cron: Option<String>,
    /// Like Asia/Shanghai. Defaults to the user's.
    zone: Option<String>,
}

fn create(
    CreateSchedule { task, at, every, cron, zone }: CreateSchedule,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let when = When { at: given(at), every: given(every), cron: given(cron), zone: given(zone) };
    let (timing, task) =
        (Timing::parse(&when).map_err(refusal)?, call.run_context.config.mask(worded("task", task, TASK_TOKENS)?));
    if timing.fires_within(MIN_GAP) {
        return Err(Failure("A schedule of yours fires at most once a minute.".to_owned()));
    }
    let preview = format!("Start a run {timing}, with this run's settings and a budget of its own:\n{task}");
    let (services, run_context, run) = (call.services.clone(), call.run_context.clone(), call.run.to_owned());
    let origin = format!("{run}:{}", call.key);
    Ok(PlannedCall::new(Access::Commitment(preview), Recovery::Collect, async move {
        let workspace = run_context.workspace.root();
        // Or a run that is left alone could multiply without end.
        if schedule::schedules(&services, Some(workspace))
            .await
            .map_err(refusal)?
            .iter()
            .any(|other| other.last_run.as_ref() == Some(&run))
        {
            return Err(Failure("Not done: a run that a schedule started cannot make schedules.".to_owned()));
        }
        let made = schedule::add_schedule(
            &services,
            workspace,
            task,
            timing,
            Missed::Once,
            run_context.setup.flags.clone(),
            Some(origin),
        )
        .await;
        let text = format!(
            "{}\nIt fires only while `longhaul serve` or `longhaul schedule run` is running; tell the user so.",
            line(&made.map_err(refusal)?)
        );
        Ok(Outcome::text(text).into())
    }))
}

fn line(schedule: &Schedule) -> String {
    let next = |next: Timestamp| format!("next at {}", schedule.timing.local(next));
    let next = schedule.next.map_or_else(|| "not to fire again".to_owned(), next);
    format!("Schedule {}, {}, {next}: {}", schedule.id, schedule.timing, text::brief(&schedule.task, 200))
}

/// List this workspace's schedules.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListSchedules {}

fn list(_: ListSchedules, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (services, run_context) = (call.services.clone(), call.run_context.clone());
    Ok(PlannedCall::read(async move {
        let lines = Vec::from_iter(
            schedule::schedules(&services, Some(run_context.workspace.root())).await.map_err(refusal)?.iter().map(line),
        );
        Ok(Outcome::text(if lines.is_empty() { "There are no schedules.".to_owned() } else { lines.join("\n") }))
    }))
}

/// Delete one of this workspace's schedules.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeleteSchedule {
    id: u64,
}

fn delete(DeleteSchedule { id }: DeleteSchedule, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (services, run_context) = (call.services.clone(), call.run_context.clone());
    let preview = format!("Delete schedule {id}. `longhaul schedule` shows what it is.");
    Ok(PlannedCall::new(Access::Commitment(preview), Recovery::Collect, async move {
        let own = schedule::schedules(&services, Some(run_context.workspace.root())).await.map_err(refusal)?;
        if own.iter().any(|schedule| schedule.id == id) {
            schedule::unschedule(&services, id).await.map_err(refusal)?;
        }
        Ok(Outcome::text(format!("This workspace has no schedule {id} now.")).into())
    }))
}
