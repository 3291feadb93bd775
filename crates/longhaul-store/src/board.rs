//! A workspace's task board. Every change is one transaction, and doing it twice is the same as doing it once.

use std::path::Path;

use longhaul_core::delegation::TaskStatus;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{signed, write};
use crate::{Result, Store};

const MOST_UNFINISHED: i64 = 10_000;
/// Adds the ids that a task still waits for.
const SELECT: &str = "SELECT *, (SELECT json_group_array(value) FROM json_each(task.after) CROSS JOIN tasks AS other
                          ON other.workspace = task.workspace AND other.id = value WHERE other.status IN ('open', 'claimed')
                      ) AS waits_for FROM tasks AS task WHERE status != 'removed' AND";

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

/// The inner error says why the board refuses.
type Change = Result<std::result::Result<Task, String>>;

pub struct Board {
    store: Store,
    workspace: String,
}

fn task(row: &Row) -> rusqlite::Result<Task> {
    let ids = |name: &str| row.get::<_, String>(name).map(|ids| serde_json::from_str(&ids).unwrap_or_default());
    Ok(Task {
        id: row.get::<_, i64>("id")?.unsigned_abs(),
        title: row.get("title")?,
        details: row.get("details")?,
        status: serde_json::from_value(row.get::<_, String>("status")?.into()).unwrap_or(TaskStatus::Open),
        after: ids("after")?,
        waits_for: ids("waits_for")?,
        worktree: row.get("worktree")?,
        run: row.get("run")?,
        holder: row.get("holder")?,
        result: row.get("result")?,
    })
}

fn first(connection: &Connection, condition: &str, values: impl Params) -> rusqlite::Result<Option<Task>> {
    connection.prepare_cached(&format!("{SELECT} {condition} ORDER BY id LIMIT 1"))?.query_row(values, task).optional()
}

fn by_id(connection: &Connection, workspace: &str, id: u64) -> rusqlite::Result<std::result::Result<Task, String>> {
    let found = first(connection, "workspace = ? AND id = ?", params![workspace, signed(id)])?;
    Ok(found.ok_or_else(|| format!("There is no task {id} on this workspace's board.")))
}

impl Store {
    pub fn board(&self, workspace: &Path) -> Board {
        Board { store: self.clone(), workspace: workspace.to_string_lossy().into_owned() }
    }

    /// Puts back on the board what `run` has claimed: all of it, or one agent's.
    pub async fn release_claims(&self, run: &str, agent: Option<String>) -> Result<Vec<Task>> {
        let values = (run.to_owned(), agent);
        let release = move |connection: &mut Connection| {
            let sql = "UPDATE tasks SET (status, run, holder) = ('open', NULL, NULL)
                       WHERE status = 'claimed' AND run = ?1 AND holder = coalesce(?2, holder) RETURNING *, '[]' AS waits_for";
            connection.prepare_cached(sql)?.query_map(values, task)?.collect()
        };
        self.journal.with_quickly(release).await
    }
}

impl Board {
    async fn change(
        &self,
        work: impl FnOnce(&Connection, &str) -> rusqlite::Result<std::result::Result<Task, String>> + Send + 'static,
    ) -> Change {
        let workspace = self.workspace.clone();
        self.store
            .journal
            .with(move |connection| write(connection, true, |transaction| work(transaction, &workspace)))
            .await
    }

    /// Oldest first.
    pub async fn tasks(&self, with_done: bool) -> Result<Vec<Task>> {
        let (sql, values) = (
            format!("{SELECT} workspace = ? AND (? OR status != 'done') ORDER BY id"),
            (self.workspace.clone(), with_done),
        );
        self.store.journal.with(move |connection| connection.prepare(&sql)?.query_map(values, task)?.collect()).await
    }

    pub async fn task(&self, id: u64) -> Change {
        let workspace = self.workspace.clone();
        self.store.journal.with(move |connection| by_id(connection, &workspace, id)).await
    }

    /// A task can wait only for earlier ones, so there can be no cycle.
    pub async fn add(&self, new: NewTask, origin: Option<String>) -> Change {
        self.change(move |connection, workspace| {
            if let Some(made) = first(connection, "origin = ?", [&origin])? {
                return Ok(Ok(made));
            } else if new.title.trim().is_empty() {
                return Ok(Err("A task needs a title.".to_owned()));
            }
            for id in &new.after {
                if let Err(missing) = by_id(connection, workspace, *id)? {
                    return Ok(Err(missing));
                }
            }
            let sql = "SELECT coalesce(max(id), 0) + 1, count(*) FILTER (WHERE status IN ('open', 'claimed')) FROM tasks WHERE workspace = ?";
            let (id, unfinished): (i64, i64) = connection.query_row(sql, [workspace], |row| row.try_into())?;
            if unfinished >= MOST_UNFINISHED {
                return Ok(Err(format!("The board holds at most {MOST_UNFINISHED} unfinished tasks.")));
            }
            let sql = "INSERT INTO tasks (workspace, id, title, details, after, worktree, origin) VALUES (?, ?, ?, ?, ?, ?, ?)";
            let after = serde_json::Value::from(new.after).to_string();
            connection.execute(sql, params![workspace, id, new.title, new.details, after, new.worktree, origin])?;
            by_id(connection, workspace, id.unsigned_abs())
        })
        .await
    }

    /// Claims task `id`, or else the oldest that is ready. Who holds a task already gets that one again.
    pub async fn claim(&self, id: Option<u64>, Holder { run, agent }: Holder) -> Change {
        self.change(move |connection, workspace| {
            if let Some(held) = first(connection, "status = 'claimed' AND run = ? AND holder = ?", [&run, &agent])? {
                let refusal = format!("You hold task {}. Complete or release it first.", held.id);
                return Ok(Some(held).filter(|held| id.is_none_or(|id| id == held.id)).ok_or(refusal));
            }
            let wanted = match id {
                Some(id) => by_id(connection, workspace, id)?,
                None => first(connection, "workspace = ? AND status = 'open' AND waits_for = '[]'", [workspace])?
                    .ok_or_else(|| "No task is ready.".to_owned()),
            };
            let wanted = match wanted {
                Ok(task) if task.standing() == "ready" => task,
                Ok(task) => {
                    return Ok(Err(format!("Task {} is {}, so it cannot be claimed.", task.id, task.standing())));
                }
                refusal => return Ok(refusal),
            };
            let sql = "UPDATE tasks SET (status, run, holder) = ('claimed', ?, ?) WHERE workspace = ? AND id = ?";
            connection.execute(sql, params![run, agent, workspace, signed(wanted.id)])?;
            by_id(connection, workspace, wanted.id)
        })
        .await
    }

    /// Marks a task done, or open again. An agent can do that to its own task alone, and the user to any.
    pub async fn settle(&self, id: u64, is_done: bool, result: String, holder: Option<Holder>) -> Change {
        self.change(move |connection, workspace| {
            let (run, agent) = holder.map(|holder| (holder.run, holder.agent)).unzip();
            let sql = "UPDATE tasks SET (status, result, run, holder) = (iif(?1, 'done', 'open'), ?2, iif(?1, ?3, NULL), iif(?1, ?4, NULL))
                       WHERE workspace = ?5 AND id = ?6 AND status != 'removed' AND (?3 IS NULL OR (run = ?3 AND holder = ?4))";
            let changed = connection.execute(sql, params![is_done, result, run, agent, workspace, signed(id)])?;
            let is_settled = |task: &Task| changed > 0 || (!is_done && task.status == TaskStatus::Open);
            let refusal = || format!("Task {id} is no longer yours.");
            Ok(by_id(connection, workspace, id)?.and_then(|task| Some(task).filter(is_settled).ok_or_else(refusal)))
        })
        .await
    }

    /// Tasks that waited for it no longer do.
    pub async fn settle_by_hand(&self, id: u64, is_done: bool) -> Change {
        let result = if is_done { "The user marked it as done." } else { "The user opened it again." };
        self.settle(id, is_done, result.to_owned(), None).await
    }

    pub async fn remove(&self, id: u64) -> Change {
        self.change(move |connection, workspace| {
            let task = by_id(connection, workspace, id)?;
            let sql = "UPDATE tasks SET (status, title, details, result) = ('removed', '', '', '') WHERE workspace = ? AND id = ?";
            connection.execute(sql, params![workspace, signed(id)]).map(|_| task)
        })
        .await
    }
}
