//! Routes for a run's past: what it changed and stored, going back to it, and searching it.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::event::Seq;
use longhaul_core::public::Event;
use longhaul_engine::admin::{self, Workspace};
use longhaul_engine::{Error, FileDiff, Hit, Receipt, Rewind};
use longhaul_store::blocking;
use schemars::JsonSchema;
use serde::Deserialize;

use super::content::{Content, Disposition, Download, Preview};
use super::runs::Started;
use super::{IdPath, Routes, WorkspaceQuery};
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult, JsonResult};
use crate::paging::{Page, Paging};

const MAX_HITS: usize = 500;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/runs/{id}/receipt", route!(get_with(get_receipt, "Get an account of what a run has done")))
        .api_route("/api/runs/{id}/diff", route!(get_with(list_changes, "List what a run changed in its workspace")))
        .api_route("/api/runs/{id}/rewind", route!(post_with(rewind_run, "Take files and conversation back")))
        .api_route("/api/runs/{id}/fork", route!(post_with(fork_run, "Branch a run into a new one")))
        .api_route(
            "/api/runs/{id}/artifacts",
            route!(get_with(list_artifacts, "List the latest version of each artifact")),
        )
        .api_route("/api/artifacts/{id}", route!(get_with(get_artifact, "Preview an artifact")))
        .api_route("/api/artifacts/{id}/download", route!(get_with(download_artifact, "Download an artifact")))
        .api_route("/api/search", route!(get_with(search, "Search all that runs said, read and did")))
}

async fn get_receipt(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<Receipt> {
    let run = caller.find(&id).await?;
    Ok(Json(caller.runtime.receipt(&run.id).await?))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Since")]
struct DiffQuery {
    /// Only from this event on.
    from: Option<Seq>,
}

async fn list_changes(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    Query(query): Query<DiffQuery>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<FileDiff>> {
    let run = caller.find(&id).await?;
    let from = query.from.unwrap_or(1).max(1);
    paging.page_of(caller.runtime.diff(&run.id, from).await?)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RewindTarget {
    /// To just before this event. Defaults to the start of the last turn.
    to: Option<Seq>,
}

async fn rewind_run(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    body: Option<Json<RewindTarget>>,
) -> JsonResult<Rewind> {
    let run = caller.find(&id).await?.id;
    let last_turn = caller.runtime.last_turn(&run).await?;
    let Some(to) = body.unwrap_or_default().to.or(last_turn) else {
        return Err(ApiError::conflict("There is no turn left to rewind."));
    };
    Ok(Json(caller.runtime.rewind(&run, to).await?))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Branch {
    /// From just before this event. Defaults to the end.
    at: Option<Seq>,
    /// A new workspace, which gets a copy of the files as they were then.
    into: Option<String>,
}

async fn fork_run(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    body: Option<Json<Branch>>,
) -> JsonResult<Started> {
    let run = caller.find(&id).await?.id;
    let Json(Branch { at, into }) = body.unwrap_or_default();
    let into = into.map(|given| caller.workspaces.locate_new(&given)).transpose()?;
    let run_id = caller.runtime.fork(&run, at, into.as_deref()).await?;
    Ok(Json(Started { run_id }))
}

async fn list_artifacts(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<Event>> {
    let run = caller.find(&id).await?;
    paging.page_of(caller.runtime.artifacts(&run.id).await?)
}

async fn open_artifact(caller: &Caller, id: &str) -> ApiResult<Content> {
    match caller.runtime.artifact(id).await {
        Ok((name, bytes)) => {
            Ok(Content { name, bytes: bytes.len() as u64, source: Box::new(std::io::Cursor::new(bytes)) })
        }
        Err(Error::NotFound(_)) => Err(ApiError::not_found(format!("There is no artifact {id}."))),
        Err(error) => Err(error.into()),
    }
}

async fn get_artifact(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<Preview> {
    let content = open_artifact(&caller, &id).await?;
    if content.is_office_file() {
        // The run's own workspace may be gone. Any other gives the parser the user's cache and keys to mask.
        let workspace = blocking(move || open_default_workspace(&caller)).await?;
        return content.preview_office_file(&workspace).await.map(Json);
    }
    blocking(move || content.preview(&|_| None)).await.map(Json)
}

fn open_default_workspace(caller: &Caller) -> ApiResult<Workspace> {
    Ok(caller.config(None)?.open_workspace()?)
}

async fn download_artifact(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    Query(disposition): Query<Disposition>,
) -> ApiResult<Download> {
    let content = open_artifact(&caller, &id).await?;
    Ok(content.download(&disposition))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Words")]
struct SearchQuery {
    q: String,
    /// Search all your workspaces, instead of one.
    #[serde(default)]
    all: bool,
}

async fn search(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(SearchQuery { q, all }): Query<SearchQuery>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<Hit>> {
    // One hit more than the page holds tells whether there is a next page.
    let wanted = paging.offset()? + paging.limit()? + 1;
    let most = wanted.min(MAX_HITS);
    let hits = match (&query.workspace, all) {
        (Some(_), true) => return Err(ApiError::bad_request("Give `workspace` or `all`, and not both.")),
        (None, true) => admin::search_all(&caller.runtime, &q, most).await?,
        (Some(given), false) => caller.runtime.search(&caller.workspaces.locate(given)?, &q, most as u64).await?,
        (None, false) => caller.runtime.search(&caller.workspaces.default(), &q, most as u64).await?,
    };
    paging.page_of(hits)
}
