//! A run's past: what it changed and stored, going back to it, and searching it.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::event::Seq;
use longhaul_core::public::Event;
use longhaul_engine::{Error, FileDiff, Hit, Rewind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::presenting::{Content, Disposition, Download, Preview};
use super::runs::Started;
use super::{Id, Place, Routes};
use crate::app::blocking;
use crate::auth::Caller;
use crate::error::{Outcome, Problem, Reply};
use crate::paging::{Page, Paging};

const MOST_HITS: usize = 500;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/api/runs/{id}/diff", route!(get_with(list_changes, "List what a run changed in its workspace")))
        .api_route("/api/runs/{id}/rewind", route!(post_with(rewind_run, "Take files and conversation back")))
        .api_route("/api/runs/{id}/fork", route!(post_with(fork_run, "Branch a run into a new one")))
        .api_route(
            "/api/runs/{id}/artifacts",
            route!(get_with(list_artifacts, "List the latest version of each artifact")),
        )
        .api_route("/api/artifacts/{id}", route!(get_with(get_artifact, "Preview an artifact")))
        .api_route("/api/artifacts/{id}/download", route!(get_with(download_artifact, "Download an artifact")))
        .api_route("/api/search", route!(get_with(search, "Search all that a workspace's runs said, read and did")))
}

#[derive(Deserialize, JsonSchema)]
struct Since {
    /// Only from this event on.
    from: Option<Seq>,
}

async fn list_changes(
    caller: Caller,
    Path(Id { id }): Path<Id>,
    Query(since): Query<Since>,
    Query(paging): Query<Paging>,
) -> Reply<Page<FileDiff>> {
    paging.of(caller.runtime.diff(&caller.find(&id).await?.id, since.from.unwrap_or(1).max(1)).await?)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RewindTarget {
    /// To just before this event. Defaults to the start of the last turn.
    to: Option<Seq>,
}

async fn rewind_run(caller: Caller, Path(Id { id }): Path<Id>, body: Option<Json<RewindTarget>>) -> Reply<Rewind> {
    let run = caller.find(&id).await?.id;
    let to = body.unwrap_or_default().to.or(caller.runtime.last_turn(&run).await?);
    Ok(Json(
        caller.runtime.rewind(&run, to.ok_or_else(|| Problem::conflict("There is no turn left to rewind."))?).await?,
    ))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Branch {
    /// From just before this event. Defaults to the end.
    at: Option<Seq>,
    /// A new workspace, which gets a copy of the files as they were then.
    into: Option<String>,
}

async fn fork_run(caller: Caller, Path(Id { id }): Path<Id>, body: Option<Json<Branch>>) -> Reply<Started> {
    let (run, Json(Branch { at, into })) = (caller.find(&id).await?.id, body.unwrap_or_default());
    let into = into.map(|given| caller.workspaces.with_room_for(&given)).transpose()?;
    Ok(Json(Started { run_id: caller.runtime.fork(&run, at, into.as_deref()).await? }))
}

async fn list_artifacts(caller: Caller, Path(Id { id }): Path<Id>, Query(paging): Query<Paging>) -> Reply<Page<Event>> {
    paging.of(caller.runtime.artifacts(&caller.find(&id).await?.id).await?)
}

async fn artifact(caller: &Caller, id: &str) -> Outcome<Content> {
    match caller.runtime.artifact(id).await {
        Ok((name, bytes)) => {
            Ok(Content { name, bytes: bytes.len() as u64, source: Box::new(std::io::Cursor::new(bytes)) })
        }
        Err(Error::NotFound(_)) => Err(Problem::not_found(format!("There is no artifact {id}."))),
        Err(error) => Err(error.into()),
    }
}

async fn get_artifact(caller: Caller, Path(Id { id }): Path<Id>) -> Reply<Preview> {
    let content = artifact(&caller, &id).await?;
    blocking(move || content.preview(&|_| None)).await.map(Json)
}

async fn download_artifact(
    caller: Caller,
    Path(Id { id }): Path<Id>,
    Query(how): Query<Disposition>,
) -> Outcome<Download> {
    Ok(artifact(&caller, &id).await?.download(&how))
}

#[derive(Deserialize, JsonSchema)]
struct Words {
    q: String,
}

async fn search(
    caller: Caller,
    Query(place): Query<Place>,
    Query(words): Query<Words>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Hit>> {
    let most = (paging.position()?.unwrap_or_default() as usize + paging.limit()? + 1).min(MOST_HITS);
    let workspace =
        place.workspace.map_or_else(|| Ok(caller.workspaces.default()), |given| caller.workspaces.locate(&given))?;
    paging.of(caller.runtime.search(&workspace, &words.q, most as u64).await?)
}
