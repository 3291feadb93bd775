//! A workspace's task board.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::{Board, Task, Worktree};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Number, Place, Routes};
use crate::auth::Caller;
use crate::error::{Outcome, Problem, Reply};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let one = route!(
        patch_with(settle_task, "Mark a task as done, or open it again").delete_with(remove_task, "Remove a task")
    );
    Routes::new()
        .api_route(
            "/api/tasks",
            route!(get_with(list_tasks, "List a workspace's task board").post_with(add_task, "Add a task")),
        )
        .api_route("/api/tasks/{id}", one)
}

fn board(caller: &Caller, place: &Place) -> Outcome<Board> {
    Ok(caller.runtime.board(&caller.workspaces.find(place.workspace.as_deref())?)?)
}

async fn list_tasks(caller: Caller, Query(place): Query<Place>, Query(paging): Query<Paging>) -> Reply<Page<Task>> {
    paging.of(board(&caller, &place)?.tasks(true).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTask {
    title: String,
    #[serde(default)]
    details: String,
    /// The tasks that must be done first.
    #[serde(default)]
    after: Vec<u64>,
    /// Have it done in a git worktree of its own.
    #[serde(default)]
    worktree: bool,
}

async fn add_task(caller: Caller, Query(place): Query<Place>, Json(new): Json<NewTask>) -> Reply<Task> {
    let (NewTask { title, details, after, worktree }, config) = (new, caller.config(place.workspace.as_deref())?);
    if worktree {
        Worktree::check(&config.open_workspace()?)?;
    }
    let new = longhaul_engine::NewTask { title: config.mask(title), details: config.mask(details), after, worktree };
    board(&caller, &place)?.add(new).await?.map(Json).map_err(Problem::bad_request)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settlement {
    done: bool,
}

async fn settle_task(
    caller: Caller,
    Path(Number { id }): Path<Number>,
    Query(place): Query<Place>,
    Json(Settlement { done }): Json<Settlement>,
) -> Reply<Task> {
    board(&caller, &place)?.settle_by_hand(id, done).await?.map(Json).map_err(Problem::not_found)
}

async fn remove_task(caller: Caller, Path(Number { id }): Path<Number>, Query(place): Query<Place>) -> Reply<Task> {
    board(&caller, &place)?.remove(id).await?.map(Json).map_err(Problem::not_found)
}
