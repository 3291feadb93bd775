//! Schedules.

use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::{Missed, When};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choices::Choices;
use super::{Number, Routes};
use crate::auth::Caller;
use crate::error::{DONE, Done, Outcome, Problem, Reply};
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

#[derive(Serialize, JsonSchema)]
struct Schedule {
    id: u64,
    workspace: PathBuf,
    task: String,
    /// In words.
    when: String,
    missed: Missed,
    next: Option<String>,
    paused: bool,
    last_run: Option<String>,
    /// Why its run could not be started.
    problem: Option<String>,
}

impl From<longhaul_engine::Schedule> for Schedule {
    fn from(schedule: longhaul_engine::Schedule) -> Self {
        Self {
            id: schedule.id,
            task: schedule.task().to_owned(),
            when: schedule.timing().to_string(),
            missed: schedule.missed(),
            next: schedule.next().map(|next| next.to_string()),
            paused: schedule.is_paused(),
            last_run: schedule.last_run().cloned(),
            problem: schedule.problem().map(str::to_owned),
            workspace: schedule.workspace,
        }
    }
}

async fn list_schedules(caller: Caller, Query(paging): Query<Paging>) -> Reply<Page<Schedule>> {
    paging.of(caller.runtime.schedules(None).await?.into_iter().map(Schedule::from))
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
    Ok(Json(caller.runtime.schedule(&workspace, &task, &When { at, every, cron, zone }, missed, &flags).await?.into()))
}

async fn known(caller: &Caller, id: u64) -> Outcome<u64> {
    let exists = caller.runtime.schedules(None).await?.iter().any(|schedule| schedule.id == id);
    exists.then_some(id).ok_or_else(|| Problem::not_found(format!("There is no schedule {id}.")))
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
    caller.runtime.pause_schedule(known(&caller, id).await?, paused).await?;
    DONE
}

async fn delete_schedule(caller: Caller, Path(Number { id }): Path<Number>) -> Reply<Done> {
    caller.runtime.unschedule(known(&caller, id).await?).await?;
    DONE
}
