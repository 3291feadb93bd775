//! Routes that list, add, change, pause and remove schedules.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::admin::{self, ScheduleChange, ScheduleDefinition};
use longhaul_engine::{Missed, Schedule, When};
use schemars::JsonSchema;
use serde::Deserialize;

use super::run_options::RunOptions;
use super::{NumericIdPath, Routes};
use crate::advice::reword;
use crate::auth::Caller;
use crate::error::{DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let one = route!(
        get_with(get_schedule, "Get a schedule as it was given")
            .patch_with(change_schedule, "Change a schedule, pause it, or let it go on")
            .delete_with(delete_schedule, "Remove a schedule")
    );
    Routes::new()
        .api_route(
            "/api/schedules",
            route!(get_with(list_schedules, "List schedules").post_with(add_schedule, "Add a schedule")),
        )
        .api_route("/api/schedules/{id}", one)
}

async fn list_schedules(caller: Caller, Query(paging): Query<Paging>) -> JsonResult<Page<Schedule>> {
    let mut schedules = caller.runtime.schedules(None).await?;
    for schedule in &mut schedules {
        schedule.problem = schedule.problem.as_deref().map(reword);
    }
    paging.page_of(schedules)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewSchedule {
    task: String,
    workspace: Option<String>,
    /// Give one of `at`, `every` and `cron`.
    at: Option<String>,
    every: Option<String>,
    cron: Option<String>,
    /// Such as `Asia/Shanghai`. Defaults to the server's.
    zone: Option<String>,
    #[serde(default)]
    missed: Missed,
    #[serde(flatten)]
    options: RunOptions,
}

async fn add_schedule(caller: Caller, Json(new): Json<NewSchedule>) -> JsonResult<Schedule> {
    let NewSchedule { task, workspace, at, every, cron, zone, missed, options } = new;
    let workspace = caller.workspaces.find(workspace.as_deref())?;
    let flags = options.into_start_flags(&caller)?;
    let when = When { at, every, cron, zone };
    Ok(Json(caller.runtime.schedule(&workspace, &task, &when, missed, &flags).await?))
}

async fn get_schedule(
    caller: Caller,
    Path(NumericIdPath { id }): Path<NumericIdPath>,
) -> JsonResult<ScheduleDefinition> {
    Ok(Json(admin::schedule_definition(&caller.runtime, id).await?))
}

/// What is left out stays as it is. A setting with an empty value is taken off the schedule.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScheduleEdit {
    paused: Option<bool>,
    task: Option<String>,
    /// One of `at`, `every` and `cron` replaces the timing.
    at: Option<String>,
    every: Option<String>,
    cron: Option<String>,
    /// Goes with one of those three. Defaults to the schedule's.
    zone: Option<String>,
    missed: Option<Missed>,
    /// Of the version that was read. If it is given, no other version is changed.
    revision: Option<String>,
    #[serde(flatten)]
    options: RunOptions,
}

async fn change_schedule(
    caller: Caller,
    Path(NumericIdPath { id }): Path<NumericIdPath>,
    Json(edit): Json<ScheduleEdit>,
) -> JsonResult<Done> {
    let ScheduleEdit { paused, task, at, every, cron, zone, missed, revision, options } = edit;
    let has_timing = at.is_some() || every.is_some() || cron.is_some() || zone.is_some();
    let when = if has_timing { Some(When { at, every, cron, zone }) } else { None };
    let flags = with_server_flags(options.into_flags(&caller)?, &caller.flags);

    // A schedule can be paused even while its settings would not pass the check.
    if has_timing || task.is_some() || missed.is_some() || revision.is_some() || !flags.is_empty() {
        admin::edit_schedule(&caller.runtime, id, &ScheduleChange { task, when, missed, flags, revision }).await?;
    }
    if let Some(paused) = paused {
        caller.runtime.pause_schedule(id, paused).await?;
    }
    DONE
}

/// `flags`, in which a setting that is taken off goes back to the server's own flag, as it would in a new schedule.
fn with_server_flags(mut flags: Vec<String>, server_flags: &[String]) -> Vec<String> {
    for flag in &mut flags {
        if flag.ends_with('=')
            && let Some(own) = server_flags.iter().rfind(|own| own.starts_with(flag.as_str()))
        {
            flag.clone_from(own);
        }
    }
    flags
}

async fn delete_schedule(caller: Caller, Path(NumericIdPath { id }): Path<NumericIdPath>) -> JsonResult<Done> {
    caller.runtime.unschedule(id).await?;
    DONE
}
