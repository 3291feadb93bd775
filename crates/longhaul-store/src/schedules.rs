//! Stored schedules. What they mean is the engine's business.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Row, Transaction, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::{signed, write};
use crate::journal::json;
use crate::{Result, Store};

/// A schedule as it was read. It can be replaced only if nobody has changed it since.
#[derive(Debug, Clone)]
pub struct Scheduled<T> {
    pub id: u64,
    pub workspace: PathBuf,
    pub body: T,
    revision: i64,
}

fn scheduled<T: DeserializeOwned>(row: &Row) -> rusqlite::Result<Scheduled<T>> {
    let unreadable = |error| rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, Box::new(error));
    Ok(Scheduled {
        id: row.get::<_, i64>("id")?.unsigned_abs(),
        workspace: row.get::<_, String>("workspace")?.into(),
        body: serde_json::from_str(&row.get::<_, String>("body")?).map_err(unreadable)?,
        revision: row.get("revision")?,
    })
}

impl Store {
    /// Returns its id. A second schedule of the same `origin` is the first again.
    pub async fn add_schedule(&self, workspace: &Path, origin: Option<String>, body: &impl Serialize) -> Result<u64> {
        let (workspace, body) = (workspace.to_string_lossy().into_owned(), json(body));
        let add = move |transaction: &Transaction| {
            let made = transaction.query_row("SELECT id FROM schedules WHERE origin = ?", [&origin], |row| row.get(0));
            let sql = "INSERT INTO schedules (workspace, origin, body) VALUES (?, ?, ?) RETURNING id";
            made.optional()?
                .map_or_else(|| transaction.query_row(sql, params![workspace, origin, body], |row| row.get(0)), Ok)
        };
        self.journal.with(|connection| write(connection, true, add).map(i64::unsigned_abs)).await
    }

    /// Those of `workspace`, or of all, oldest first.
    pub async fn schedules<T: DeserializeOwned + Send + 'static>(
        &self,
        workspace: Option<&Path>,
    ) -> Result<Vec<Scheduled<T>>> {
        let workspace = workspace.map(|path| path.to_string_lossy().into_owned());
        let sql = "SELECT * FROM schedules WHERE workspace = coalesce(?, workspace) ORDER BY id";
        self.journal
            .with(move |connection| connection.prepare_cached(sql)?.query_map([workspace], scheduled)?.collect())
            .await
    }

    /// Stores `schedule`'s body. False if another process has changed or removed it since it was read.
    pub async fn replace_schedule<T: Serialize>(&self, schedule: &mut Scheduled<T>) -> Result<bool> {
        let values = (json(&schedule.body), signed(schedule.id), schedule.revision);
        let sql = "UPDATE schedules SET (body, revision) = (?, revision + 1) WHERE id = ? AND revision = ?";
        let replace =
            move |connection: &mut Connection| write(connection, true, |transaction| transaction.execute(sql, values));
        let replaced = self.journal.with(replace).await? > 0;
        schedule.revision += i64::from(replaced);
        Ok(replaced)
    }

    pub async fn remove_schedule(&self, id: u64) -> Result<()> {
        let remove =
            move |transaction: &Transaction| transaction.execute("DELETE FROM schedules WHERE id = ?", [signed(id)]);
        self.journal.with(move |connection| write(connection, true, remove).map(drop)).await
    }
}
