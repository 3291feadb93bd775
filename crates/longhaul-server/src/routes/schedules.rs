//! Schedules.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::{Missed, Schedule, When};
use schemars::JsonSchema;
use serde::Deserialize;

use super::choices::Choices;
use super::{Number, Routes};
use crate::auth::Caller;
use crate::error::{DONE, Done, Reply};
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

async fn list_schedules(caller: Caller, Query(paging): Query<Paging>) -> Reply<Page<Schedule>> {
    paging.of(caller.runtime.schedules(None).await?)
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
    choices: Choices,
}

async fn add_schedule(caller: Caller, Json(new): Json<NewSchedule>) -> Reply<Schedule> {
    let NewSchedule { task, workspace, at, every, cron, zone, missed, choices } = new;
    let (workspace, flags) = (caller.workspaces.find(workspace.as_deref())?, choices.into_first_flags(&caller)?);
    Ok(Json(caller.runtime.schedule(&workspace, &task, &When { at, every, cron, zone }, missed, &flags).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pausing {
    paused: bool,
}

async fn pause_schedule(
    caller: Caller,
    Path(Number { id }): Path<Number>,
    Json(Pausing { paused }): Json<Pausing>,
) -> Reply<Done> {
    caller.runtime.pause_schedule(id, paused).await?;
    DONE
}

async fn delete_schedule(caller: Caller, Path(Number { id }): Path<Number>) -> Reply<Done> {
    caller.runtime.unschedule(id).await?;
    DONE
}
