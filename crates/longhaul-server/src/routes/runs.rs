//! Starting, listing, steering and stopping runs.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::event::{Seq, Status};
use longhaul_engine::{Continue, Demo, Error, Input, RunSummary, Selection, StoreError, new_run_id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choices::Choices;
use super::files::existing;
use super::{Id, Place, Routes};
use crate::auth::Caller;
use crate::error::{DONE, Done, Outcome, Problem, Reply};
use crate::idempotency::{IdempotencyKey, IfUnfinished};
use crate::paging::{Page, Paging};
use crate::tenant::Tenant;

const MOST_ATTACHMENTS: usize = 100;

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
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// Only runs whose task or result has this text in its first 300 characters.
    q: Option<String>,
}

async fn list_runs(
    caller: Caller,
    Query(place): Query<Place>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Reply<Page<RunSummary>> {
    let workspace = place.workspace.map(|given| caller.workspaces.locate(&given)).transpose()?;
    let (limit, selection) = (
        paging.limit()?,
        Selection { workspace, before: paging.position()?.map(i64::from), text: filter.q, ..Selection::default() },
    );
    let mut items = caller.runtime.select(selection, limit as u64 + 1).await?;
    let next = (items.len() > limit).then(|| items[limit - 1].number.to_string());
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
    choices: Choices,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Started {
    pub(super) run_id: String,
}

fn with_attachments(tenant: &Tenant, workspace: &std::path::Path, text: String, paths: &[String]) -> Outcome<String> {
    if paths.is_empty() {
        return Ok(text);
    } else if paths.len() > MOST_ATTACHMENTS {
        return Err(Problem::bad_request(format!(
            "A message has at most {MOST_ATTACHMENTS} attachments. Name their folder instead."
        )));
    }
    let workspace = tenant.runtime.config(workspace, &[])?.open_workspace()?;
    paths.iter().try_for_each(|path| existing(&workspace, path))?;
    Ok(format!("{}\n\nAttached:\n- {}", text.trim_end(), paths.join("\n- ")).trim_start().to_owned())
}

async fn start_run(caller: Caller, key: IdempotencyKey, Json(new): Json<NewRun>) -> Reply<Started> {
    let request = key.request(caller.user, &new)?;
    let run_id = request.run_id();
    request.once(IfUnfinished::Repeat, start_if_missing(&caller, &run_id, new)).await?;
    Ok(Json(Started { run_id }))
}

async fn start_if_missing(caller: &Caller, run: &str, new: NewRun) -> Outcome<()> {
    match caller.find(run).await {
        Ok(_) => return Ok(()),
        Err(Error::Store(StoreError::NoSuchRun(_))) => {}
        Err(error) => return Err(error.into()),
    }
    caller.admit(None).await?;
    let workspace = caller.workspaces.find(new.workspace.as_deref())?;
    let task = with_attachments(caller, &workspace, new.task, &new.attachments)?;
    let flags = new.choices.into_first_flags(caller)?;
    match caller.start(run, &workspace, &task, &flags).await {
        // A repeat of this request has stored it in the meantime.
        Err(Error::Store(StoreError::Busy(_))) => Ok(()),
        started => Ok(started?),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewDemo {
    scenario: String,
}

async fn start_demo(caller: Caller, Json(NewDemo { scenario }): Json<NewDemo>) -> Reply<Started> {
    caller.admit(None).await?;
    Demo::check(&scenario)?;
    let folder = caller.workspaces.for_demo(&scenario)?;
    // The server's choice of model holds for a demo, but not what it has chosen to run.
    let own = Vec::from_iter(caller.flags.iter().filter(|flag| flag.starts_with("model")).cloned());
    let demo = caller.runtime.prepare_demo(&scenario, &folder, &caller.workspaces.default(), &own)?;
    let run_id = new_run_id();
    caller.start(&run_id, &folder, demo.task, &demo.flags).await?;
    Ok(Json(Started { run_id }))
}

async fn get_run(caller: Caller, Path(Id { id }): Path<Id>) -> Reply<RunSummary> {
    Ok(Json(caller.find(&id).await?))
}

async fn delete_run(caller: Caller, Path(Id { id }): Path<Id>) -> Reply<Done> {
    let run = caller.find(&id).await?;
    if run.status == Status::Running {
        caller.runtime.cancel(&run.id).await?;
    }
    caller.runtime.delete(&run.id).await?;
    DONE
}

pub(super) async fn carry_on(caller: &Caller, run: &RunSummary, how: Continue) -> Reply<Done> {
    caller.admit(Some(run)).await?;
    caller.resume(&run.id, how).await?;
    DONE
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
    choices: Choices,
}

async fn send_message(
    caller: Caller,
    Path(Id { id }): Path<Id>,
    key: IdempotencyKey,
    Json(new): Json<NewMessage>,
) -> Reply<Done> {
    let request = key.request(caller.user, &new)?;
    request.once(IfUnfinished::Refuse, deliver(&caller, &id, new)).await?;
    DONE
}

async fn deliver(caller: &Caller, id: &str, new: NewMessage) -> Outcome<()> {
    let run = caller.find(id).await?;
    let flags = new.choices.into_flags(caller)?;
    let text = with_attachments(caller, &run.workspace, new.text, &new.attachments)?;
    let mut how = Continue::new(Input::Message(text)).with_flags(flags).dropping_last(new.drop_last);
    how.seen = new.seen;
    carry_on(caller, &run, how).await.map(drop)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resumption {
    /// First take this many of the latest steps or messages out of the prompt.
    #[serde(default)]
    drop_last: usize,
    #[serde(flatten)]
    choices: Choices,
}

async fn resume_run(caller: Caller, Path(Id { id }): Path<Id>, body: Option<Json<Resumption>>) -> Reply<Done> {
    let (run, mut how) = (caller.find(&id).await?, Continue::default());
    if let Some(Json(Resumption { drop_last, choices })) = body {
        (how.drop_last, how.flags) = (drop_last, choices.into_flags(&caller)?);
    }
    if run.status.is_final() {
        return Err(Problem::conflict("The turn is over. Send a message to start the next."));
    }
    carry_on(&caller, &run, how).await
}

#[derive(Serialize, JsonSchema)]
struct Cancellation {
    /// False if the turn was over.
    cancelled: bool,
}

async fn cancel_run(caller: Caller, Path(Id { id }): Path<Id>) -> Reply<Cancellation> {
    Ok(Json(Cancellation { cancelled: caller.runtime.cancel(&caller.find(&id).await?.id).await? }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reload {
    #[serde(flatten)]
    choices: Choices,
}

async fn reload_run(caller: Caller, Path(Id { id }): Path<Id>, body: Option<Json<Reload>>) -> Reply<Done> {
    let flags = body.map(|Json(reload)| reload.choices.into_flags(&caller)).transpose()?.unwrap_or_default();
    caller.runtime.reload(&caller.find(&id).await?.id, &flags).await?;
    DONE
}
