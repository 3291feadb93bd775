//! Routes for statistics: of one run, of all runs, and of the server itself.

use axum::Json;
use axum::extract::{Path, Query};
use jiff::tz::TimeZone;
use longhaul_core::event::{Seq, TaskStatus, Todo};
use longhaul_core::views::{Figures, Grouping, Point, Worker};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DocumentedAs, IdPath, Routes, State};
use crate::auth::{Admin, Caller};
use crate::error::{ApiError, JsonResult};
use crate::markdown;

use longhaul_engine::admin;

const DEFAULT_DAYS: u32 = 30;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/api/runs/{id}/outline",
            route!(get_with(get_outline, "Get a run's agents, tasks, and prompt size by step")),
        )
        .api_route("/api/stats", route!(get_with(get_stats, "Get cost, tokens and success, grouped")))
        .api_route("/api/health", route!(get_with(get_health, "See that the server answers")))
        .api_route("/metrics", route!(get_with(get_metrics, "Get the counters for Prometheus")))
}

#[derive(Serialize, JsonSchema)]
struct Outline {
    /// At most 300.
    agents: Vec<Worker>,
    omitted_agents: u64,
    tasks: Vec<PlannedTask>,
    /// At most 600.
    points: Vec<Point>,
    /// The steps after which the latest checkpoints were written.
    checkpoints: Vec<u64>,
    /// The latest rewinds: the `seq` of each, and that of the first event that it undid.
    rewinds: Vec<(Seq, Seq)>,
    checkpoint: Option<Checkpoint>,
    /// The top agent's. Each of `agents` has its own.
    todos: Vec<Todo>,
    /// Whether a script has played a model's part.
    scripted: bool,
    degraded: bool,
}

#[derive(Serialize, JsonSchema)]
struct PlannedTask {
    id: String,
    status: TaskStatus,
    task: String,
    owner: String,
    after: Vec<String>,
    /// Whether it is on the workspace's task board.
    board: bool,
}

#[derive(Serialize, JsonSchema)]
struct Checkpoint {
    seq: Seq,
    /// Whose it is: the top agent's if that has one, and else the latest of any agent.
    instance: String,
    text: String,
    html: String,
}

async fn get_outline(caller: Caller, Path(IdPath { id }): Path<IdPath>) -> JsonResult<Outline> {
    let run = caller.find(&id).await?;
    let outline = admin::outline(&caller.runtime, &run.id).await?;

    let tasks = outline.tasks.into_iter().map(|(task, status, board)| PlannedTask {
        id: task.id,
        status,
        task: task.task,
        owner: task.agent,
        after: task.after,
        board,
    });
    let checkpoint = outline.checkpoint.map(|(seq, author, text)| Checkpoint {
        seq,
        instance: author.into(),
        html: markdown::render_without_images(&text),
        text,
    });
    let todos = outline.agents.get("").map(|root| root.todos.clone()).unwrap_or_default();
    Ok(Json(Outline {
        agents: outline.agents.into_values().collect(),
        omitted_agents: outline.omitted_agents,
        tasks: tasks.collect(),
        points: outline.points,
        checkpoints: outline.checkpoints,
        rewinds: outline.rewinds,
        checkpoint,
        todos,
        scripted: outline.scripted,
        degraded: outline.degraded,
    }))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Period")]
struct StatsQuery {
    by: Option<Grouping>,
    /// Today included. Defaults to 30.
    days: Option<u32>,
    /// Whose days they are, such as `Asia/Shanghai`. Defaults to the server's.
    zone: Option<String>,
    /// Only this one. Defaults to all.
    workspace: Option<String>,
}

async fn get_stats(caller: Caller, Query(query): Query<StatsQuery>) -> JsonResult<Figures> {
    let zone = match &query.zone {
        Some(name) => TimeZone::get(name)
            .map_err(|_| ApiError::bad_request("`zone` is the name of a time zone, such as Asia/Shanghai."))?,
        None => TimeZone::system(),
    };
    let workspace = query.workspace.map(|given| caller.workspaces.locate(&given)).transpose()?;
    let grouping = query.by.unwrap_or_default();
    let days = query.days.unwrap_or(DEFAULT_DAYS);
    Ok(Json(admin::figures(&caller.runtime, workspace.as_deref(), grouping, days, &zone).await?))
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

async fn get_health() -> Json<Health> {
    Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

async fn get_metrics(app: State, _: Admin) -> DocumentedAs<String> {
    DocumentedAs::new(([("content-type", "text/plain; version=0.0.4; charset=utf-8")], app.metrics.render()))
}
