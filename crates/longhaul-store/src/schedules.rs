//! Stored schedules. What they mean is the engine's business.

use std::path::{Path, PathBuf};

use longhaul_core::ids::RunId;
use rusqlite::types::FromSqlError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::{Connection, ONCE, READ, Row, SYNCED, SqlResult, params, signed, to_json};
use crate::{Result, Store, Subject};

/// A schedule as it was read. It can be replaced only if nobody has changed it since.
#[derive(Debug, Clone)]
pub struct Scheduled<T> {
    pub id: u64,
    pub workspace: PathBuf,
    pub body: T,
    revision: i64,
}

fn read_schedule<T: DeserializeOwned>(row: &Row) -> SqlResult<Scheduled<T>> {
    Ok(Scheduled {
        id: row.unsigned("id")?,
        workspace: row.get::<String>("workspace")?.into(),
        body: serde_json::from_str(&row.get::<String>("body")?).map_err(FromSqlError::other)?,
        revision: row.get("revision")?,
    })
}

/// In a cluster, each change also has a worker look at the schedule.
impl Store {
    /// Returns its id. If a schedule of the same `origin` exists, it adds none, and returns the id of that one.
    pub async fn add_schedule(&self, workspace: &Path, origin: Option<String>, body: &impl Serialize) -> Result<u64> {
        let store = self.clone();
        let workspace = workspace.to_string_lossy().into_owned();
        let body = to_json(body);
        let add = move |connection: &Connection| {
            connection.advisory_lock("schedules")?;
            let sql = "SELECT id FROM schedules WHERE origin = ?";
            if let Some(existing) = connection.row(sql, params![origin], |row| row.unsigned(0))? {
                return Ok(existing);
            }

            let sql = "INSERT INTO schedules (workspace, origin, body) VALUES (?, ?, ?) RETURNING id";
            let id = connection.row(sql, params![workspace, origin, body], |row| row.unsigned(0))?.unwrap_or_default();
            store.enqueue(connection, Subject::Schedule(id), Path::new(&workspace))?;
            Ok(id)
        };
        self.database.run(ONCE, add).await
    }

    /// Those of `workspace`, or of all, oldest first.
    pub async fn schedules<T: DeserializeOwned + Send + 'static>(
        &self,
        workspace: Option<&Path>,
    ) -> Result<Vec<Scheduled<T>>> {
        let workspace = workspace.map(|path| path.to_string_lossy().into_owned());
        let sql = "SELECT * FROM schedules WHERE workspace = coalesce(?, workspace) ORDER BY id";
        self.database.run(READ, move |connection| connection.all(sql, params![workspace], read_schedule)).await
    }

    pub async fn schedule<T: DeserializeOwned + Send + 'static>(&self, id: u64) -> Result<Option<Scheduled<T>>> {
        let sql = "SELECT * FROM schedules WHERE id = ?";
        self.database.run(READ, move |connection| connection.row(sql, params![signed(id)], read_schedule)).await
    }

    /// Stores `schedule`'s body. False if another process has changed or removed it since it was read.
    pub async fn replace_schedule<T: Serialize>(&self, schedule: &mut Scheduled<T>) -> Result<bool> {
        let store = self.clone();
        let id = schedule.id;
        let revision = schedule.revision;
        let body = to_json(&schedule.body);
        let workspace = schedule.workspace.clone();
        let replace = move |connection: &Connection| {
            let sql = "UPDATE schedules SET (body, revision) = (?, revision + 1) WHERE id = ? AND revision = ?";
            let changed = connection.execute(sql, params![body, signed(id), revision])?;
            if changed == 0 {
                return Ok(false);
            }
            store.enqueue(connection, Subject::Schedule(id), &workspace)?;
            Ok(true)
        };

        let is_replaced = self.database.run(ONCE, replace).await?;
        if is_replaced {
            schedule.revision += 1;
        }
        Ok(is_replaced)
    }

    /// The ids of the workspace's runs that are running, interrupted or waiting, and so may be in a schedule's way.
    pub async fn runs_in_mid_turn(&self, workspace: &Path) -> Result<Vec<RunId>> {
        let workspace = workspace.to_string_lossy().into_owned();
        let sql = "SELECT id FROM runs WHERE workspace = ? AND status IN ('running', 'waiting')";
        let ids: Vec<String> = self
            .database
            .run(READ, move |connection| connection.all(sql, params![workspace], |row| row.get(0)))
            .await?;
        Ok(ids.into_iter().map(RunId::new).collect())
    }

    pub async fn remove_schedule(&self, id: u64) -> Result<()> {
        let store = self.clone();
        let remove = move |connection: &Connection| {
            let sql = "DELETE FROM schedules WHERE id = ? RETURNING workspace";
            if let Some(workspace) = connection.value::<String>(sql, params![signed(id)])? {
                store.enqueue(connection, Subject::Schedule(id), Path::new(&workspace))?;
            }
            Ok(())
        };
        self.database.run(SYNCED, remove).await
    }
}
