//! Routes that list, add, pause and remove schedules.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::{Missed, Schedule, When};
use schemars::JsonSchema;
use serde::Deserialize;

use super::run_options::RunOptions;
use super::{NumericIdPath, Routes};
use crate::auth::Caller;
use crate::error::{DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let one = route!(
        patch_with(pause_schedule, "Pause a schedule, or let it go on")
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
    paging.page_of(caller.runtime.schedules(None).await?)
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pausing {
    paused: bool,
}

async fn pause_schedule(
    caller: Caller,
    Path(NumericIdPath { id }): Path<NumericIdPath>,
    Json(Pausing { paused }): Json<Pausing>,
) -> JsonResult<Done> {
    caller.runtime.pause_schedule(id, paused).await?;
    DONE
}

async fn delete_schedule(caller: Caller, Path(NumericIdPath { id }): Path<NumericIdPath>) -> JsonResult<Done> {
    caller.runtime.unschedule(id).await?;
    DONE
}
