//! Routes that start, list, steer and stop runs.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::attachments::{self, MAX_ATTACHMENTS};
use longhaul_core::event::{Seq, Status};
use longhaul_engine::admin::{self, Demo, Selection, new_run_id};
use longhaul_engine::{Continue, Error, Input, RunSummary, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::check_exists;
use super::run_options::{OptionsInForce, RunOptions};
use super::{IdPath, Routes, WorkspaceQuery};
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult, DONE, Done, JsonResult};
use crate::idempotency::{IdempotencyKey, IfUnfinished};
use crate::paging::{Page, Paging};
use crate::tenant::Tenant;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/api/runs",
            route!(get_with(list_runs, "List runs, newest first").post_with(start_run, "Start a run")),
        )
        .api_route("/api/demos", route!(post_with(start_demo, "Run a built-in system on sample files")))
        .api_route(
            "/api/runs/{id}",
            route!(get_with(get_run, "Get a run").delete_with(delete_run, "Stop a run, and delete its journal")),
        )
        .api_route("/api/runs/{id}/send", route!(post_with(send_message, "Steer a live run, or start its next turn")))
        .api_route("/api/runs/{id}/resume", route!(post_with(resume_run, "Continue where it stopped")))
        .api_route("/api/runs/{id}/cancel", route!(post_with(cancel_run, "Stop the turn and its commands")))
        .api_route("/api/runs/{id}/reload", route!(post_with(reload_run, "Have a live run read its settings afresh")))
        .api_route(
            "/api/runs/{id}/options",
            route!(
                get_with(get_options, "Get the options that a run goes on with")
                    .patch_with(change_options, "Change them, without setting the run to work")
            ),
        )
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Filter")]
struct RunFilter {
    /// Only runs whose task or result has this text in its first 300 characters.
    q: Option<String>,
}

async fn list_runs(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(filter): Query<RunFilter>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<RunSummary>> {
    let workspace = query.workspace.map(|given| caller.workspaces.locate(&given)).transpose()?;
    let limit = paging.limit()?;
    let before = paging.position()?.map(i64::from);
    let selection = Selection { workspace, before, text: filter.q, ..Selection::default() };

    // One run more than the page holds tells whether there is a next page.
    let mut items = admin::select_runs(&caller.runtime, selection, limit as u64 + 1).await?;
    let next = if items.len() > limit { Some(items[limit - 1].number.to_string()) } else { None };
    items.truncate(limit);
    Ok(Json(Page { items, next }))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewRun {
    task: String,
    /// A folder's path, or for a member its name.
    workspace: Option<String>,
    /// Paths in the workspace, which the agent is pointed to.
    #[serde(default)]
    attachments: Vec<String>,
    #[serde(flatten)]
    options: RunOptions,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Started {
    pub(super) run_id: String,
}

/// Adds a list of the attached `paths` to `text`, after checking that they exist.
fn with_attachments(tenant: &Tenant, workspace: &std::path::Path, text: String, paths: &[String]) -> ApiResult<String> {
    if paths.is_empty() {
        return Ok(text);
    }
    if paths.len() > MAX_ATTACHMENTS {
        return Err(ApiError::bad_request(format!(
            "A message has at most {MAX_ATTACHMENTS} attachments. Name their folder instead."
        )));
    }

    let workspace = tenant.runtime.config(workspace, &[])?.open_workspace()?;
    for path in paths {
        check_exists(&workspace, path)?;
    }
    Ok(attachments::append(&text, paths))
}

async fn start_run(caller: Caller, key: IdempotencyKey, Json(new): Json<NewRun>) -> JsonResult<Started> {
    let request = key.request(caller.user, &new)?;
    let run_id = request.run_id();
    request.once(IfUnfinished::Repeat, start_if_missing(&caller, &run_id, new)).await?;
    Ok(Json(Started { run_id }))
}

async fn start_if_missing(caller: &Caller, run: &str, new: NewRun) -> ApiResult<()> {
    match caller.find(run).await {
        Ok(_) => return Ok(()),
        Err(Error::Store(StoreError::NoSuchRun(_))) => {}
        Err(error) => return Err(error.into()),
    }

    caller.check_room().await?;
    let workspace = caller.workspaces.find(new.workspace.as_deref())?;
    let task = with_attachments(caller, &workspace, new.task, &new.attachments)?;
    let flags = new.options.into_start_flags(caller)?;
    match caller.start(run, &workspace, &task, &flags).await {
        // A repeat of this request has stored it in the meantime.
        Err(Error::Store(StoreError::Busy(_))) => Ok(()),
        result => result.map_err(ApiError::from),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewDemo {
    scenario: String,
}

async fn start_demo(caller: Caller, Json(NewDemo { scenario }): Json<NewDemo>) -> JsonResult<Started> {
    caller.check_room().await?;
    Demo::check(&scenario)?;
    let folder = caller.workspaces.for_demo(&scenario)?;
    // The server's choice of model holds for a demo, but not its other flags, such as the system to run.
    let model_flags: Vec<String> = caller.flags.iter().filter(|flag| flag.starts_with("model")).cloned().collect();
    let demo =
        admin::prepare_demo(&caller.runtime, &scenario, &folder, &caller.workspaces.for_settings(), &model_flags)?;

    let run_id = String::from(new_run_id());
    caller.start(&run_id, &folder, demo.task, &demo.flags).await?;
    Ok(Json(Started { run_id }))
}

async fn get_run(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<RunSummary> {
    Ok(Json(caller.find(&id).await?))
}

async fn delete_run(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<Done> {
    let run = caller.find(&id).await?;
    if run.status == Status::Running {
        caller.runtime.cancel(&run.id).await?;
    }
    caller.runtime.delete(&run.id).await?;
    DONE
}

/// Passes `how` to a live run, or resumes one that has stopped.
pub(super) async fn continue_run(caller: &Caller, run: &RunSummary, how: Continue) -> ApiResult<()> {
    if run.status != Status::Running {
        caller.check_room().await?;
    }
    caller.resume(&run.id, how).await?;
    Ok(())
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewMessage {
    text: String,
    /// The `seq` of the latest event that the sender has seen. The message is no answer to a question after that.
    // A repeat of the message may have seen more, and is still a repeat.
    #[serde(skip_serializing)]
    seen: Option<Seq>,
    #[serde(default)]
    attachments: Vec<String>,
    /// First take this many of the latest steps or messages out of the prompt.
    #[serde(default)]
    drop_last: usize,
    #[serde(flatten)]
    options: RunOptions,
}

async fn send_message(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    key: IdempotencyKey,
    Json(new): Json<NewMessage>,
) -> JsonResult<Done> {
    let request = key.request(caller.user, &new)?;
    request.once(IfUnfinished::Refuse, deliver(&caller, &id, new)).await?;
    DONE
}

async fn deliver(caller: &Caller, id: &str, new: NewMessage) -> ApiResult<()> {
    let run = caller.find(id).await?;
    let flags = new.options.into_flags(caller)?;
    let text = with_attachments(caller, &run.workspace, new.text, &new.attachments)?;
    let mut how = Continue::new(Input::Message(text)).with_flags(flags).dropping_last(new.drop_last);
    how.seen = new.seen;
    continue_run(caller, &run, how).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resumption {
    /// First take this many of the latest steps or messages out of the prompt.
    #[serde(default)]
    drop_last: usize,
    /// Read the system afresh. Otherwise the run keeps the one that it has.
    #[serde(default)]
    reload_system: bool,
    #[serde(flatten)]
    options: RunOptions,
}

async fn resume_run(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    body: Option<Json<Resumption>>,
) -> JsonResult<Done> {
    let run = caller.find(&id).await?;
    let mut how = Continue::default();
    if let Some(Json(Resumption { drop_last, reload_system, options })) = body {
        how.reload_system = reload_system;
        how.drop_last = drop_last;
        how.flags = options.into_flags(&caller)?;
    }
    if run.status.is_final() {
        return Err(ApiError::conflict("The turn is over. Send a message to start the next."));
    }
    continue_run(&caller, &run, how).await?;
    DONE
}

#[derive(Serialize, JsonSchema)]
struct Cancellation {
    /// False if the turn was over.
    cancelled: bool,
}

async fn cancel_run(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<Cancellation> {
    let run = caller.find(&id).await?;
    let cancelled = caller.runtime.cancel(&run.id).await?;
    Ok(Json(Cancellation { cancelled }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reload {
    #[serde(flatten)]
    options: RunOptions,
}

async fn reload_run(caller: Caller, Path(IdPath { id }): Path<IdPath>, body: Option<Json<Reload>>) -> JsonResult<Done> {
    let flags = match body {
        Some(Json(reload)) => reload.options.into_flags(&caller)?,
        None => Vec::new(),
    };
    let run = caller.find(&id).await?;
    caller.runtime.reload(&run.id, &flags).await?;
    DONE
}

async fn get_options(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<OptionsInForce> {
    let run = caller.find(&id).await?;
    let settings = admin::run_settings(&caller.runtime, &run.id).await?;
    Ok(Json(OptionsInForce::from(settings)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OptionsChange {
    #[serde(flatten)]
    options: RunOptions,
}

async fn change_options(
    caller: Caller,
    Path(IdPath { id }): Path<IdPath>,
    Json(change): Json<OptionsChange>,
) -> JsonResult<Done> {
    let run = caller.find(&id).await?;
    let flags = change.options.into_flags(&caller)?;
    admin::set_run_flags(&caller.runtime, &run.id, flags).await?;
    DONE
}
