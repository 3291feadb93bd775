//! A workspace's task board. Every change is one transaction, and doing it twice is the same as doing it once.

use std::path::Path;

use longhaul_core::delegation::TaskStatus;
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{Link, ONCE, READ, Row, Sql, UNSYNCED, Values, params, signed};
use crate::{Result, Store};

const MOST_UNFINISHED: i64 = 10_000;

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

fn task(row: &Row) -> Sql<Task> {
    let ids = |name: &str| row.get::<String>(name).map(|ids| serde_json::from_str(&ids).unwrap_or_default());
    Ok(Task {
        id: row.count("id")?,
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

/// Adds the ids that each task still waits for.
fn select(link: &Link, condition: &str, values: Values) -> Sql<Vec<Task>> {
    let (list, earlier) = match link.is_postgres() {
        true => ("coalesce(json_agg(other.id)::text, '[]')", "json_array_elements_text(task.after::json)"),
        false => ("json_group_array(other.id)", "json_each(task.after)"),
    };
    let sql = format!(
        "SELECT * FROM (
             SELECT *, (SELECT {list} FROM {earlier} AS earlier CROSS JOIN tasks AS other WHERE other.workspace = task.workspace
                        AND other.id = CAST(earlier.value AS BIGINT) AND other.status IN ('open', 'claimed')) AS waits_for
             FROM tasks AS task
         ) AS task WHERE status != 'removed' AND {condition}"
    );
    link.all(&sql, values, task)
}

fn first(link: &Link, condition: &str, values: Values) -> Sql<Option<Task>> {
    Ok(select(link, &format!("{condition} ORDER BY id LIMIT 1"), values)?.pop())
}

fn by_id(link: &Link, workspace: &str, id: u64) -> Sql<std::result::Result<Task, String>> {
    let found = first(link, "workspace = ? AND id = ?", params![workspace, signed(id)])?;
    Ok(found.ok_or_else(|| format!("There is no task {id} on this workspace's board.")))
}

impl Store {
    pub fn board(&self, workspace: &Path) -> Board {
        Board { store: self.clone(), workspace: workspace.to_string_lossy().into_owned() }
    }

    /// Puts back on the board what `run` has claimed: all of it, or one agent's.
    pub async fn release_claims(&self, run: &str, agent: Option<String>) -> Result<Vec<Task>> {
        let run = run.to_owned();
        let release = move |link: &Link| {
            let sql = "UPDATE tasks SET (status, run, holder) = ('open', NULL, NULL)
                       WHERE status = 'claimed' AND run = ?1 AND holder = coalesce(?2, holder) RETURNING *, '[]' AS waits_for";
            link.all(sql, params![run, agent], task)
        };
        self.journal.with_quickly(UNSYNCED, release).await
    }
}

impl Board {
    async fn change(
        &self,
        work: impl Fn(&Link, &str) -> Sql<std::result::Result<Task, String>> + Send + 'static,
    ) -> Change {
        let workspace = self.workspace.clone();
        self.store
            .journal
            .with(ONCE, move |link| link.take_turn(&workspace).and_then(|()| work(link, &workspace)))
            .await
    }

    /// Oldest first.
    pub async fn tasks(&self, with_done: bool) -> Result<Vec<Task>> {
        let (condition, workspace) = ("workspace = ? AND (? OR status != 'done') ORDER BY id", self.workspace.clone());
        self.store.journal.with(READ, move |link| select(link, condition, params![workspace, with_done])).await
    }

    pub async fn task(&self, id: u64) -> Change {
        let workspace = self.workspace.clone();
        self.store.journal.with(READ, move |link| by_id(link, &workspace, id)).await
    }

    /// A task can wait only for earlier ones, so there can be no cycle.
    pub async fn add(&self, new: NewTask) -> Change {
        self.add_once(new, None).await
    }

    /// A second task of the same `origin` is the first again.
    #[doc(hidden)]
    pub async fn add_once(&self, new: NewTask, origin: Option<String>) -> Change {
        self.change(move |link, workspace| {
            if let Some(made) = first(link, "origin = ?", params![origin])? {
                return Ok(Ok(made));
            } else if new.title.trim().is_empty() {
                return Ok(Err("A task needs a title.".to_owned()));
            }
            for id in &new.after {
                if let Err(missing) = by_id(link, workspace, *id)? {
                    return Ok(Err(missing));
                }
            }
            let sql = "SELECT coalesce(max(id), 0) + 1, count(*) FILTER (WHERE status IN ('open', 'claimed')) FROM tasks WHERE workspace = ?";
            let (id, unfinished): (i64, i64) = link.row(sql, params![workspace], |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or_default();
            if unfinished >= MOST_UNFINISHED {
                return Ok(Err(format!("The board holds at most {MOST_UNFINISHED} unfinished tasks.")));
            }
            let sql = "INSERT INTO tasks (workspace, id, title, details, after, worktree, origin) VALUES (?, ?, ?, ?, ?, ?, ?)";
            let after = serde_json::Value::from(&new.after[..]).to_string();
            link.execute(sql, params![workspace, id, new.title, new.details, after, new.worktree, origin])?;
            by_id(link, workspace, id.unsigned_abs())
        })
        .await
    }

    /// Claims task `id`, or else the oldest that is ready. Who holds a task already gets that one again.
    #[doc(hidden)]
    pub async fn claim(&self, id: Option<u64>, Holder { run, agent }: Holder) -> Change {
        self.change(move |link, workspace| {
            if let Some(held) = first(link, "status = 'claimed' AND run = ? AND holder = ?", params![run, agent])? {
                let refusal = format!("You hold task {}. Complete or release it first.", held.id);
                return Ok(Some(held).filter(|held| id.is_none_or(|id| id == held.id)).ok_or(refusal));
            }
            let wanted = match id {
                Some(id) => by_id(link, workspace, id)?,
                None => first(link, "workspace = ? AND status = 'open' AND waits_for = '[]'", params![workspace])?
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
            link.execute(sql, params![run, agent, workspace, signed(wanted.id)])?;
            by_id(link, workspace, wanted.id)
        })
        .await
    }

    /// Marks a task done, or open again. An agent can do that to its own task alone, and the user to any.
    #[doc(hidden)]
    pub async fn settle(&self, id: u64, is_done: bool, result: String, holder: Option<Holder>) -> Change {
        self.change(move |link, workspace| {
            let (run, agent) = holder.as_ref().map(|holder| (&holder.run, &holder.agent)).unzip();
            let (status, (done_in, done_by)) = if is_done { ("done", (run, agent)) } else { ("open", (None, None)) };
            let sql = "UPDATE tasks SET (status, result, run, holder) = (?1, ?2, ?3, ?4)
                       WHERE workspace = ?5 AND id = ?6 AND status != 'removed' AND (CAST(?7 AS TEXT) IS NULL OR (run = ?7 AND holder = ?8))";
            let changed = link.execute(sql, params![status, result, done_in, done_by, workspace, signed(id), run, agent])?;
            let is_settled = |task: &Task| changed > 0 || (!is_done && task.status == TaskStatus::Open);
            let refusal = || format!("Task {id} is no longer yours.");
            Ok(by_id(link, workspace, id)?.and_then(|task| Some(task).filter(is_settled).ok_or_else(refusal)))
        })
        .await
    }

    pub async fn settle_by_hand(&self, id: u64, is_done: bool) -> Change {
        let result = if is_done { "The user marked it as done." } else { "The user opened it again." };
        self.settle(id, is_done, result.to_owned(), None).await
    }

    /// Tasks that waited for it no longer do.
    pub async fn remove(&self, id: u64) -> Change {
        self.change(move |link, workspace| {
            let task = by_id(link, workspace, id)?;
            let sql = "UPDATE tasks SET (status, title, details, result) = ('removed', '', '', '') WHERE workspace = ? AND id = ?";
            link.execute(sql, params![workspace, signed(id)]).map(|_| task)
        })
        .await
    }
}
