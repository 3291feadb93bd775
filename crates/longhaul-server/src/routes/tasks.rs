//! Routes for a workspace's task board.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::admin::Worktree;
use longhaul_engine::{Board, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NumericIdPath, Routes, WorkspaceQuery};
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult, JsonResult};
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

fn board(caller: &Caller, query: &WorkspaceQuery) -> ApiResult<Board> {
    let workspace = caller.workspaces.find(query.workspace.as_deref())?;
    Ok(caller.runtime.board(&workspace)?)
}

async fn list_tasks(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<Task>> {
    paging.page_of(board(&caller, &query)?.tasks(true).await?)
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

async fn add_task(caller: Caller, Query(query): Query<WorkspaceQuery>, Json(new): Json<NewTask>) -> JsonResult<Task> {
    let NewTask { title, details, after, worktree } = new;
    let config = caller.workspace_config(query.workspace.as_deref())?;
    if worktree {
        Worktree::check(&config.open_workspace()?)?;
    }
    let new = longhaul_engine::NewTask { title: config.mask(title), details: config.mask(details), after, worktree };
    let added = board(&caller, &query)?.add(new).await?;
    added.map(Json).map_err(ApiError::bad_request)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settlement {
    done: bool,
}

async fn settle_task(
    caller: Caller,
    Path(NumericIdPath { id }): Path<NumericIdPath>,
    Query(query): Query<WorkspaceQuery>,
    Json(Settlement { done }): Json<Settlement>,
) -> JsonResult<Task> {
    let changed = board(&caller, &query)?.settle_by_hand(id, done).await?;
    changed.map(Json).map_err(ApiError::not_found)
}

async fn remove_task(
    caller: Caller,
    Path(NumericIdPath { id }): Path<NumericIdPath>,
    Query(query): Query<WorkspaceQuery>,
) -> JsonResult<Task> {
    let removed = board(&caller, &query)?.remove(id).await?;
    removed.map(Json).map_err(ApiError::not_found)
}
