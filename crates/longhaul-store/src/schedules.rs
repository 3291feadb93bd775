//! Stored schedules. What they mean is the engine's business.

use std::path::{Path, PathBuf};

use rusqlite::types::FromSqlError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::{Link, ONCE, READ, Row, SYNCED, Sql, params, signed};
use crate::journal::json;
use crate::{Result, Store, Subject};

/// A schedule as it was read. It can be replaced only if nobody has changed it since.
#[derive(Debug, Clone)]
pub struct Scheduled<T> {
    pub id: u64,
    pub workspace: PathBuf,
    pub body: T,
    revision: i64,
}

fn scheduled<T: DeserializeOwned>(row: &Row) -> Sql<Scheduled<T>> {
    Ok(Scheduled {
        id: row.count("id")?,
        workspace: row.get::<String>("workspace")?.into(),
        body: serde_json::from_str(&row.get::<String>("body")?).map_err(FromSqlError::other)?,
        revision: row.get("revision")?,
    })
}

/// In a cluster, each change also has a worker look at the schedule.
impl Store {
    /// Returns its id. A second schedule of the same `origin` is the first again.
    pub async fn add_schedule(&self, workspace: &Path, origin: Option<String>, body: &impl Serialize) -> Result<u64> {
        let (store, workspace, body) = (self.clone(), workspace.to_string_lossy().into_owned(), json(body));
        let add = move |link: &Link| {
            link.take_turn("schedules")?;
            if let Some(made) =
                link.row("SELECT id FROM schedules WHERE origin = ?", params![origin], |row| row.count(0))?
            {
                return Ok(made);
            }
            let sql = "INSERT INTO schedules (workspace, origin, body) VALUES (?, ?, ?) RETURNING id";
            let id = link.row(sql, params![workspace, origin, body], |row| row.count(0))?.unwrap_or_default();
            store.enlist(link, Subject::Schedule(id), workspace.as_ref()).map(|()| id)
        };
        self.journal.with(ONCE, add).await
    }

    /// Those of `workspace`, or of all, oldest first.
    pub async fn schedules<T: DeserializeOwned + Send + 'static>(
        &self,
        workspace: Option<&Path>,
    ) -> Result<Vec<Scheduled<T>>> {
        let workspace = workspace.map(|path| path.to_string_lossy().into_owned());
        let sql = "SELECT * FROM schedules WHERE workspace = coalesce(?, workspace) ORDER BY id";
        self.journal.with(READ, move |link| link.all(sql, params![workspace], scheduled)).await
    }

    pub async fn schedule<T: DeserializeOwned + Send + 'static>(&self, id: u64) -> Result<Option<Scheduled<T>>> {
        let sql = "SELECT * FROM schedules WHERE id = ?";
        self.journal.with(READ, move |link| link.row(sql, params![signed(id)], scheduled)).await
    }

    /// Stores `schedule`'s body. False if another process has changed or removed it since it was read.
    pub async fn replace_schedule<T: Serialize>(&self, schedule: &mut Scheduled<T>) -> Result<bool> {
        let (id, revision, body) = (schedule.id, schedule.revision, json(&schedule.body));
        let (store, workspace) = (self.clone(), schedule.workspace.clone());
        let replace = move |link: &Link| {
            let sql = "UPDATE schedules SET (body, revision) = (?, revision + 1) WHERE id = ? AND revision = ?";
            match link.execute(sql, params![body, signed(id), revision])? {
                0 => Ok(false),
                _ => store.enlist(link, Subject::Schedule(id), &workspace).map(|()| true),
            }
        };
        let replaced = self.journal.with(ONCE, replace).await?;
        schedule.revision += i64::from(replaced);
        Ok(replaced)
    }

    /// The ids of the workspace's runs that are running, interrupted or waiting, and so may be in a schedule's way.
    pub async fn runs_in_mid_turn(&self, workspace: &Path) -> Result<Vec<String>> {
        let workspace = workspace.to_string_lossy().into_owned();
        let sql = "SELECT id FROM runs WHERE workspace = ? AND status IN ('running', 'waiting')";
        self.journal.with(READ, move |link| link.all(sql, params![workspace], |row| row.get(0))).await
    }

    pub async fn remove_schedule(&self, id: u64) -> Result<()> {
        let store = self.clone();
        let remove = move |link: &Link| {
            let workspace =
                link.value::<String>("DELETE FROM schedules WHERE id = ? RETURNING workspace", params![signed(id)])?;
            workspace.map_or(Ok(()), |workspace| store.enlist(link, Subject::Schedule(id), workspace.as_ref()))
        };
        self.journal.with(SYNCED, remove).await
    }
}
