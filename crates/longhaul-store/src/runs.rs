//! Listing and finding runs.

use std::path::PathBuf;

use jiff::Timestamp;
use longhaul_core::event::{Seq, Status};
use longhaul_core::ids::RunId;
use longhaul_core::usage::Usage;
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{Connection, READ, Row, SqlResult, params, signed};
use crate::lock::RunLock;
use crate::{Result, Store, StoreError};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunSummary {
    /// Its place among all runs, for [`Selection::before`].
    #[serde(skip)]
    #[doc(hidden)]
    pub number: i64,
    pub id: String,
    pub workspace: PathBuf,
    /// The start of the first message.
    pub task: String,
    #[schemars(with = "String")]
    pub started: Timestamp,
    #[schemars(with = "String")]
    pub updated: Timestamp,
    pub last_seq: Seq,
    pub status: Status,
    /// The start of the last turn's result.
    pub result: String,
    pub model: String,
    pub steps: u64,
    /// Of all turns.
    pub usage: Usage,
    pub system: String,
    /// Whether a fallback model has stood in, in any turn.
    pub degraded: bool,
    /// How many are open.
    pub questions: u64,
}

/// Which runs to list. They come newest first.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub workspace: Option<PathBuf>,
    /// Only those that are older than the run with this number.
    pub before: Option<i64>,
    /// Only those whose task or result has this text.
    pub text: Option<String>,
    pub updated_since: Option<Timestamp>,
    pub with_questions: bool,
}

fn read_summary(row: &Row) -> SqlResult<RunSummary> {
    let time = |name: &str| row.get(name).map(|time| Timestamp::from_millisecond(time).unwrap_or_default());
    Ok(RunSummary {
        number: row.get("number")?,
        id: row.get("id")?,
        workspace: row.get::<String>("workspace")?.into(),
        task: row.get("task")?,
        started: time("started")?,
        updated: time("updated")?,
        last_seq: row.unsigned("last_seq")?,
        status: serde_json::from_value(row.get::<String>("status")?.into()).unwrap_or(Status::Interrupted),
        result: row.get("result")?,
        model: row.get("model")?,
        steps: row.unsigned("steps")?,
        usage: row.json("usage").unwrap_or_default(),
        system: row.get("system")?,
        degraded: row.get("degraded")?,
        questions: row.unsigned("questions")?,
    })
}

impl Store {
    pub async fn runs(&self, selection: Selection, most: u64) -> Result<Vec<RunSummary>> {
        let Selection { workspace, before, text, updated_since, with_questions } = selection;
        // The conditions are written into the statement, since a parameter would keep the indexes from being used.
        let in_workspace = if workspace.is_some() { "workspace = ?1" } else { "CAST(?1 AS TEXT) IS NULL" };
        let asking = if with_questions { "AND questions > 0" } else { "" };
        let sql = format!(
            "SELECT * FROM runs WHERE {in_workspace} {asking} AND updated >= ?2 AND number < ?3
                AND instr(lower(task || ' ' || result), lower(?4)) > 0
             ORDER BY number DESC LIMIT ?5"
        );

        let workspace = workspace.map(|path| path.to_string_lossy().into_owned());
        let since = updated_since.map_or(i64::MIN, |since| since.as_millisecond());
        let before = before.unwrap_or(i64::MAX);
        let text = text.unwrap_or_default();
        self.summaries(move |connection| {
            connection.all(&sql, params![workspace, since, before, text, signed(most)], read_summary)
        })
        .await
    }

    /// How many runs a cluster is at work on, or has yet to take up.
    pub async fn count_cluster_runs(&self) -> Result<u64> {
        let sql = "SELECT count(*) FROM runs WHERE status = 'running' AND place != 'here'";
        let count = self.database.run(READ, move |connection| connection.row(sql, &[], |row| row.unsigned(0))).await?;
        Ok(count.unwrap_or_default())
    }

    /// The workspaces that have runs, the last used first.
    pub async fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let sql = "SELECT workspace FROM runs GROUP BY workspace ORDER BY max(number) DESC";
        self.database
            .run(READ, move |connection| connection.all(sql, &[], |row| row.get::<String>(0).map(PathBuf::from)))
            .await
    }

    /// The run whose id is `prefix`, or the only one that starts with it.
    pub async fn find(&self, prefix: &str) -> Result<RunSummary> {
        let sql = "SELECT * FROM runs WHERE id >= ?1 AND id < ?2 AND ?1 != '' ORDER BY id LIMIT 2";
        let first = prefix.to_ascii_lowercase();
        let last = format!("{first}{}", char::MAX);
        let mut found =
            self.summaries(move |connection| connection.all(sql, params![first, last], read_summary)).await?;
        match found.len() {
            0 => Err(StoreError::NoSuchRun(prefix.to_owned())),
            1 => Ok(found.remove(0)),
            _ => Err(StoreError::Ambiguous(prefix.to_owned())),
        }
    }

    /// The runs that `select` finds. One that is stored as running, but that nobody drives, is given as interrupted.
    async fn summaries(
        &self,
        select: impl Fn(&Connection) -> SqlResult<Vec<RunSummary>> + Send + 'static,
    ) -> Result<Vec<RunSummary>> {
        let store = self.clone();
        let read = move |connection: &Connection| {
            let mut runs = select(connection)?;
            for run in runs.iter_mut().filter(|run| run.status == Status::Running) {
                if store.is_driven(connection, run)? {
                    continue;
                }
                // It may have ended since its row was read, and even have been taken up again since its lock was tried.
                match connection.row("SELECT * FROM runs WHERE number = ?", params![run.number], read_summary)? {
                    Some(now) if now.last_seq != run.last_seq => *run = now,
                    _ => run.status = Status::Interrupted,
                }
            }
            Ok(runs)
        };
        self.database.run(READ, read).await
    }

    /// Whether a process drives the run, or a cluster will see to it that one does.
    fn is_driven(&self, connection: &Connection, run: &RunSummary) -> SqlResult<bool> {
        if !connection.is_postgres() {
            return Ok(RunLock::is_held(&self.home, &run.id));
        }
        let sql = "SELECT (? AND place != 'here') OR is_present(holder) FROM runs WHERE number = ?";
        let is_driven: Option<bool> = connection.value(sql, params![self.is_clustered(), run.number])?;
        Ok(is_driven.unwrap_or(false))
    }

    /// The number by which other tables refer to run `id`.
    pub(crate) async fn run_number(&self, id: &RunId) -> Result<i64> {
        let key = id.clone();
        let number = self.database.run(READ, move |connection| find_number(connection, &key)).await?;
        number.ok_or_else(|| StoreError::NoSuchRun(id.to_string()))
    }
}

pub(crate) fn find_number(connection: &Connection, id: &RunId) -> SqlResult<Option<i64>> {
    connection.value("SELECT number FROM runs WHERE id = ?", params![id])
}
