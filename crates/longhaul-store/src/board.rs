//! A workspace's task board. Every change is one transaction, and doing it twice is the same as doing it once.

use std::path::Path;

use longhaul_core::event::TaskStatus;
use longhaul_core::ids::RunId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{Connection, ONCE, READ, Row, SqlResult, UNSYNCED, Values, params, signed, to_json};
use crate::{Result, Store};

const MAX_UNFINISHED: i64 = 10_000;

#[derive(Debug, Clone, Default)]
pub struct NewTask {
    pub title: String,
    pub details: String,
    pub after: Vec<u64>,
    /// Whether it is done in a git worktree of its own.
    pub worktree: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Task {
    pub id: u64,
    pub title: String,
    pub details: String,
    pub status: TaskStatus,
    pub after: Vec<u64>,
    /// Those of `after` that are not done.
    pub waits_for: Vec<u64>,
    pub worktree: bool,
    /// The run and the agent that have claimed or done it.
    pub run: Option<String>,
    pub holder: Option<String>,
    pub result: String,
}

impl Task {
    /// `ready` or `blocked` for an open task, and else its status.
    pub fn standing(&self) -> &'static str {
        match self.status {
            TaskStatus::Open if self.waits_for.is_empty() => "ready",
            TaskStatus::Open => "blocked",
            status => status.name(),
        }
    }
}

/// An agent, by its run and its label.
#[derive(Debug, Clone)]
pub struct Holder {
    pub run: String,
    pub agent: String,
}

/// A task, or the reason why the board refuses.
type TaskOrRefusal = std::result::Result<Task, String>;

pub struct Board {
    store: Store,
    workspace: String,
}

fn read_task(row: &Row) -> SqlResult<Task> {
    let ids = |name: &str| row.get::<String>(name).map(|ids| serde_json::from_str(&ids).unwrap_or_default());
    Ok(Task {
        id: row.unsigned("id")?,
        title: row.get("title")?,
        details: row.get("details")?,
        status: serde_json::from_value(row.get::<String>("status")?.into()).unwrap_or(TaskStatus::Open),
        after: ids("after")?,
        waits_for: ids("waits_for")?,
        worktree: row.get("worktree")?,
        run: row.get("run")?,
        holder: row.get("holder")?,
        result: row.get("result")?,
    })
}

/// The tasks that meet `condition`, each with the ids that it still waits for.
fn select(connection: &Connection, condition: &str, values: Values) -> SqlResult<Vec<Task>> {
    let list = if connection.is_postgres() {
        "coalesce(json_agg(other.id)::text, '[]')"
    } else {
        "json_group_array(other.id)"
    };
    let earlier =
        if connection.is_postgres() { "json_array_elements_text(task.after::json)" } else { "json_each(task.after)" };
    let sql = format!(
        "SELECT * FROM (
             SELECT *, (SELECT {list} FROM {earlier} AS earlier CROSS JOIN tasks AS other WHERE other.workspace = task.workspace
                        AND other.id = CAST(earlier.value AS BIGINT) AND other.status IN ('open', 'claimed')) AS waits_for
             FROM tasks AS task
         ) AS task WHERE status != 'removed' AND {condition}"
    );
    connection.all(&sql, values, read_task)
}

fn first(connection: &Connection, condition: &str, values: Values) -> SqlResult<Option<Task>> {
    let mut found = select(connection, &format!("{condition} ORDER BY id LIMIT 1"), values)?;
    Ok(found.pop())
}

fn by_id(connection: &Connection, workspace: &str, id: u64) -> SqlResult<TaskOrRefusal> {
    let found = first(connection, "workspace = ? AND id = ?", params![workspace, signed(id)])?;
    Ok(found.ok_or_else(|| format!("There is no task {id} on this workspace's board.")))
}

impl Store {
    pub fn board(&self, workspace: &Path) -> Board {
        Board { store: self.clone(), workspace: workspace.to_string_lossy().into_owned() }
    }

    /// Puts back on the board what `run` has claimed: all of it, or one agent's.
    pub async fn release_claims(&self, run: &RunId, agent: Option<String>) -> Result<Vec<Task>> {
        let run = run.clone();
        let release = move |connection: &Connection| {
            let sql = "UPDATE tasks SET (status, run, holder) = ('open', NULL, NULL)
                       WHERE status = 'claimed' AND run = ?1 AND holder = coalesce(?2, holder) RETURNING *, '[]' AS waits_for";
            connection.all(sql, params![run, agent], read_task)
        };
        self.database.run_inline(UNSYNCED, release).await
    }
}

impl Board {
    async fn change(
        &self,
        work: impl Fn(&Connection, &str) -> SqlResult<TaskOrRefusal> + Send + 'static,
    ) -> Result<TaskOrRefusal> {
        let workspace = self.workspace.clone();
        let locked_work = move |connection: &Connection| {
            connection.advisory_lock(&workspace)?;
            work(connection, &workspace)
        };
        self.store.database.run(ONCE, locked_work).await
    }

    /// Oldest first.
    pub async fn tasks(&self, with_done: bool) -> Result<Vec<Task>> {
        let condition = "workspace = ? AND (? OR status != 'done') ORDER BY id";
        let workspace = self.workspace.clone();
        self.store
            .database
            .run(READ, move |connection| select(connection, condition, params![workspace, with_done]))
            .await
    }

    pub async fn task(&self, id: u64) -> Result<TaskOrRefusal> {
        let workspace = self.workspace.clone();
        self.store.database.run(READ, move |connection| by_id(connection, &workspace, id)).await
    }

    /// A task can wait only for earlier ones, so there can be no cycle.
    pub async fn add(&self, new: NewTask) -> Result<TaskOrRefusal> {
        self.add_once(new, None).await
    }

    /// If a task of the same `origin` exists, it adds none, and returns that one.
    #[doc(hidden)]
    pub async fn add_once(&self, new: NewTask, origin: Option<String>) -> Result<TaskOrRefusal> {
        self.change(move |connection, workspace| add_task(connection, workspace, &new, origin.as_deref())).await
    }

    /// Claims task `id`, or else the oldest that is ready. An agent that holds a task already gets that one again.
    #[doc(hidden)]
    pub async fn claim(&self, id: Option<u64>, holder: Holder) -> Result<TaskOrRefusal> {
        self.change(move |connection, workspace| claim_task(connection, workspace, id, &holder)).await
    }

    /// Marks a task done, or open again. An agent can do that to its own task alone, and the user to any.
    #[doc(hidden)]
    pub async fn settle(
        &self,
        id: u64,
        is_done: bool,
        result: String,
        holder: Option<Holder>,
    ) -> Result<TaskOrRefusal> {
        self.change(move |connection, workspace| {
            settle_task(connection, workspace, id, is_done, &result, holder.as_ref())
        })
        .await
    }

    pub async fn settle_by_hand(&self, id: u64, is_done: bool) -> Result<TaskOrRefusal> {
        let result = if is_done { "The user marked it as done." } else { "The user opened it again." };
        self.settle(id, is_done, result.to_owned(), None).await
    }

    /// Changes a task's status for a rewind of `holder`'s run, unless the user or another run has changed it since.
    #[doc(hidden)]
    pub async fn restore(&self, id: u64, from: TaskStatus, to: TaskStatus, holder: Holder) -> Result<()> {
        let restore = move |connection: &Connection, workspace: &str| {
            let new_holder = if to == TaskStatus::Open { None } else { Some(&holder) };
            let run = new_holder.map(|holder| &holder.run);
            let agent = new_holder.map(|holder| &holder.agent);
            let sql = "UPDATE tasks SET (status, run, holder) = (?1, ?2, ?3)
                       WHERE workspace = ?4 AND id = ?5 AND status = ?6 AND (status = 'open' OR run = ?7)";
            connection.execute(sql, params![to.name(), run, agent, workspace, signed(id), from.name(), holder.run])?;
            by_id(connection, workspace, id)
        };
        // A task that has been removed stays so.
        let _task = self.change(restore).await?;
        Ok(())
    }

    /// Tasks that waited for it no longer do.
    pub async fn remove(&self, id: u64) -> Result<TaskOrRefusal> {
        self.change(move |connection, workspace| {
            let task = by_id(connection, workspace, id)?;
            let sql = "UPDATE tasks SET (status, title, details, result) = ('removed', '', '', '') WHERE workspace = ? AND id = ?";
            connection.execute(sql, params![workspace, signed(id)])?;
Ok(task)
        })
        .await
    }
}

fn add_task(connection: &Connection, workspace: &str, new: &NewTask, origin: Option<&str>) -> SqlResult<TaskOrRefusal> {
    if let Some(existing) = first(connection, "origin = ?", params![origin])? {
        return Ok(Ok(existing));
    }
    if new.title.trim().is_empty() {
        return Ok(Err("A task needs a title.".to_owned()));
    }
    for id in &new.after {
        if let Err(missing) = by_id(connection, workspace, *id)? {
            return Ok(Err(missing));
        }
    }

    let sql = "SELECT coalesce(max(id), 0) + 1, count(*) FILTER (WHERE status IN ('open', 'claimed')) FROM tasks WHERE workspace = ?";
    let counts: Option<(i64, i64)> = connection.row(sql, params![workspace], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let (id, unfinished) = counts.unwrap_or_default();
    if unfinished >= MAX_UNFINISHED {
        return Ok(Err(format!("The board holds at most {MAX_UNFINISHED} unfinished tasks.")));
    }

    let sql = "INSERT INTO tasks (workspace, id, title, details, after, worktree, origin) VALUES (?, ?, ?, ?, ?, ?, ?)";
    let after = to_json(&new.after);
    connection.execute(sql, params![workspace, id, new.title, new.details, after, new.worktree, origin])?;
    by_id(connection, workspace, id.unsigned_abs())
}

fn claim_task(connection: &Connection, workspace: &str, id: Option<u64>, holder: &Holder) -> SqlResult<TaskOrRefusal> {
    let Holder { run, agent } = holder;
    if let Some(held) = first(connection, "status = 'claimed' AND run = ? AND holder = ?", params![run, agent])? {
        if id.is_some_and(|id| id != held.id) {
            return Ok(Err(format!("You hold task {}. Complete or release it first.", held.id)));
        }
        return Ok(Ok(held));
    }

    let found = match id {
        Some(id) => by_id(connection, workspace, id)?,
        None => oldest_ready(connection, workspace)?,
    };
    let task = match found {
        Ok(task) => task,
        Err(refusal) => return Ok(Err(refusal)),
    };
    if task.standing() != "ready" {
        return Ok(Err(format!("Task {} is {}, so it cannot be claimed.", task.id, task.standing())));
    }

    let sql = "UPDATE tasks SET (status, run, holder) = ('claimed', ?, ?) WHERE workspace = ? AND id = ?";
    connection.execute(sql, params![run, agent, workspace, signed(task.id)])?;
    by_id(connection, workspace, task.id)
}

fn oldest_ready(connection: &Connection, workspace: &str) -> SqlResult<TaskOrRefusal> {
    let found = first(connection, "workspace = ? AND status = 'open' AND waits_for = '[]'", params![workspace])?;
    Ok(found.ok_or_else(|| "No task is ready.".to_owned()))
}

/// `holder` is `None` for the user.
fn settle_task(
    connection: &Connection,
    workspace: &str,
    id: u64,
    is_done: bool,
    result: &str,
    holder: Option<&Holder>,
) -> SqlResult<TaskOrRefusal> {
    let run = holder.map(|holder| &holder.run);
    let agent = holder.map(|holder| &holder.agent);
    let status = if is_done { "done" } else { "open" };
    // A task that is open again has no holder.
    let done_in = if is_done { run } else { None };
    let done_by = if is_done { agent } else { None };
    let sql = "UPDATE tasks SET (status, result, run, holder) = (?1, ?2, ?3, ?4)
               WHERE workspace = ?5 AND id = ?6 AND status != 'removed' AND (CAST(?7 AS TEXT) IS NULL OR (run = ?7 AND holder = ?8))";
    let changed =
        connection.execute(sql, params![status, result, done_in, done_by, workspace, signed(id), run, agent])?;

    let task = match by_id(connection, workspace, id)? {
        Ok(task) => task,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let was_released_before = !is_done && task.status == TaskStatus::Open;
    if changed == 0 && !was_released_before {
        return Ok(Err(format!("Task {id} is no longer yours.")));
    }
    Ok(Ok(task))
}
