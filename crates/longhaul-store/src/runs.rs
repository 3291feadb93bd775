//! Listing, finding and deleting runs.

use std::path::PathBuf;

use jiff::Timestamp;
use longhaul_core::event::{Seq, Status};
use longhaul_core::usage::Usage;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{blocking, signed, write};
use crate::lock::{self, RunLock};
use crate::{Journal, Result, Store, StoreError};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunSummary {
    /// Its place among all runs, for [`Selection::before`].
    #[serde(skip)]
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

fn summary(row: &Row) -> rusqlite::Result<RunSummary> {
    let time = |name: &str| row.get(name).map(|time| Timestamp::from_millisecond(time).unwrap_or_default());
    let count = |name: &str| row.get(name).map(i64::unsigned_abs);
    Ok(RunSummary {
        number: row.get("number")?,
        id: row.get("id")?,
        workspace: row.get::<_, String>("workspace")?.into(),
        task: row.get("task")?,
        started: time("started")?,
        updated: time("updated")?,
        last_seq: count("last_seq")?,
        status: serde_json::from_value(row.get::<_, String>("status")?.into()).unwrap_or(Status::Interrupted),
        result: row.get("result")?,
        model: row.get("model")?,
        steps: count("steps")?,
        usage: serde_json::from_str(&row.get::<_, String>("usage")?).unwrap_or_default(),
        system: row.get("system")?,
        degraded: row.get("degraded")?,
        questions: count("questions")?,
    })
}

impl Store {
    pub async fn runs(&self, selection: Selection, most: u64) -> Result<Vec<RunSummary>> {
        let Selection { workspace, before, text, updated_since, with_questions } = selection;
        // Spelt out, so that the indexes are used.
        let place = if workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
        let asking = if with_questions { "AND questions > 0" } else { "" };
        let sql = format!(
            "SELECT * FROM runs WHERE {place} {asking} AND updated >= ?2
                AND number < ?3
                AND (?4 IS NULL OR instr(lower(task || ' ' || result), lower(?4)))
             ORDER BY number DESC LIMIT ?5"
        );
        let workspace = workspace.map(|path| path.to_string_lossy().into_owned());
        let since = updated_since.map_or(i64::MIN, |since| since.as_millisecond());
        self.summaries(sql, (workspace, since, before.unwrap_or(i64::MAX), text, signed(most))).await
    }

    /// The workspaces that have runs, the last used first.
    pub async fn workspaces(&self) -> Result<Vec<PathBuf>> {
        let sql = "SELECT workspace FROM runs GROUP BY workspace ORDER BY max(number) DESC";
        let path = |row: &Row| row.get::<_, String>(0).map(PathBuf::from);
        self.journal.with(move |connection| connection.prepare(sql)?.query_map([], path)?.collect()).await
    }

    /// The run whose id is `prefix`, or the only one that starts with it.
    pub async fn find(&self, prefix: &str) -> Result<RunSummary> {
        let sql = "SELECT * FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) AND ?1 != '' ORDER BY id LIMIT 2";
        let mut found = self.summaries(sql.to_owned(), (prefix.to_ascii_lowercase(),)).await?;
        match found.len() {
            0 => Err(StoreError::NoSuchRun(prefix.to_owned())),
            1 => Ok(found.remove(0)),
            _ => Err(StoreError::Ambiguous(prefix.to_owned())),
        }
    }

    async fn summaries(&self, sql: String, values: impl Params + Send + 'static) -> Result<Vec<RunSummary>> {
        let mut runs: Vec<RunSummary> = self
            .journal
            .with(move |connection| connection.prepare_cached(&sql)?.query_map(values, summary)?.collect())
            .await?;
        for run in runs.iter_mut().filter(|run| run.status == Status::Running && !RunLock::is_held(&self.home, &run.id))
        {
            // It may have ended since its row was read, and even have been taken up again since its lock was tried.
            let number = run.number;
            let again = move |connection: &mut Connection| {
                connection
                    .prepare_cached("SELECT * FROM runs WHERE number = ?")?
                    .query_row([number], summary)
                    .optional()
            };
            match self.journal.with(again).await? {
                Some(now) if now.last_seq != run.last_seq => *run = now,
                _ => run.status = Status::Interrupted,
            }
        }
        Ok(runs)
    }

    pub(crate) async fn number(&self, id: &str) -> Result<i64> {
        let key = id.to_owned();
        let number = self.journal.with(move |connection| {
            connection
                .prepare_cached("SELECT number FROM runs WHERE id = ?")?
                .query_row([key], |row| row.get(0))
                .optional()
        });
        number.await?.ok_or_else(|| StoreError::NoSuchRun(id.to_owned()))
    }
}

impl Journal {
    /// Removes the run, and overwrites the space that it took.
    pub async fn delete(self) -> Result<()> {
        let (store, number) = (self.store().clone(), self.number);
        store
            .journal
            .with(move |connection| {
                connection.pragma_update(None, "secure_delete", true)?;
                write(connection, true, |transaction| {
                    transaction.execute("DELETE FROM runs WHERE number = ?", [number])
                })?;
                connection.execute_batch("PRAGMA secure_delete = OFF; PRAGMA wal_checkpoint(TRUNCATE)")
            })
            .await?;
        let (id, lock) = (self.id().to_owned(), lock::path(&store.home, self.id()));
        drop(self);
        // An empty file that stays behind does no harm.
        let _ = std::fs::remove_file(lock);
        blocking(move || store.index.forget(&id)).await
    }
}
