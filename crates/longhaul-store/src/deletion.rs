//! Deleting a run, and what other runs were told of it.
//!
//! The run's row is marked first and removed last. So a deletion that is cut short leaves the run in the listings, and
//! deleting it again finishes the work.

use longhaul_core::event::EarlierRun;
use longhaul_core::ids::RunId;
use serde_json::Value;

use crate::database::{Bind, Connection, READ, SYNCED, SqlResult, blocking, params, to_json};
use crate::{Journal, Result, Store, lock, tallies};

/// The status in a marked row. Listings show such a run as interrupted.
const DELETING: &str = "deleting";
/// Stands in the listings for a marked run's task.
const HALF_DELETED: &str = "(half deleted; delete it again)";

/// Each deletes up to `?2` rows of run `?1`. The latest go first, since theirs are the pages at the file's end.
const PORTIONS: [&str; 4] = [
    "DELETE FROM blobs WHERE (run, id, part) IN
         (SELECT run, id, part FROM blobs WHERE run = ?1 ORDER BY id DESC, part DESC LIMIT ?2)",
    "DELETE FROM events WHERE (run, seq) IN (SELECT run, seq FROM events WHERE run = ?1 ORDER BY seq DESC LIMIT ?2)",
    "DELETE FROM inbox WHERE number IN (SELECT number FROM inbox WHERE run = ?1 LIMIT ?2)",
    "DELETE FROM views WHERE (run, name) IN (SELECT run, name FROM views WHERE run = ?1 LIMIT ?2)",
];

/// Where a run keeps what it was told of earlier ones: how to read that JSON, and how to replace it.
const BRIEFINGS: [(&str, &str); 2] = [
    ("SELECT body FROM events WHERE run = ?1 AND seq = 1", "UPDATE events SET body = ?2 WHERE run = ?1 AND seq = 1"),
    ("SELECT state FROM snapshots WHERE run = ?1", "UPDATE snapshots SET state = ?2 WHERE run = ?1"),
];

impl Journal {
    /// Removes the run from the journal, the search index and other runs' briefings. SQLite's files then hold nothing
    /// of it but its counts, and have shrunk. For a disk that may be full, call [`Store::release_reserve`] first.
    pub async fn delete(self) -> Result<()> {
        let tally = self.store().tally_to_keep(self.id()).await?;
        blocking(move || {
            let lock_file = lock::path(&self.store().home, self.id());
            self.store().delete(self.number, self.id(), &to_json(&tally))?;
            drop(self);
            // An empty file that stays behind does no harm.
            let _ = std::fs::remove_file(lock_file);
            Ok(())
        })
        .await
    }

    /// Whether an earlier deletion was cut short.
    pub async fn is_half_deleted(&self) -> Result<bool> {
        self.store().is_half_deleted(self.id()).await
    }

    /// Takes the runs that have been deleted out of `briefings`, which a live run holds in memory.
    pub async fn drop_deleted(&self, briefings: &mut Vec<EarlierRun>) -> Result<()> {
        let ids: Vec<String> = briefings.iter().map(|run| run.id.clone()).collect();
        if ids.is_empty() {
            return Ok(());
        }

        let database = &self.store().database;
        let gone = database.run_inline(READ, move |connection| deleted_among(connection, &ids)).await?;
        if gone.is_empty() {
            return Ok(());
        }
        briefings.retain(|run| !gone.contains(&run.id));
        // The deletion has missed this run's rows if they were stored at the same instant.
        let number = self.number;
        database.run(SYNCED, move |connection| remove_briefings(connection, number, &gone)).await
    }
}

impl Store {
    pub(crate) async fn is_half_deleted(&self, id: &RunId) -> Result<bool> {
        let id = id.clone();
        let read = move |connection: &Connection| {
            connection.value::<String>("SELECT status FROM runs WHERE id = ?", params![id])
        };
        let status = self.database.run(READ, read).await?;
        Ok(status.as_deref() == Some(DELETING))
    }

    fn delete(&self, number: i64, id: &RunId, tally: &str) -> Result<()> {
        let database = &self.database;
        database.write_in_little_room(|connection| {
            tallies::keep(connection, number, tally)?;
            mark_as_deleting(connection, number)
        })?;

        let sql = "SELECT workspace FROM runs WHERE number = ?";
        let workspace: Option<String> =
            database.run_blocking(READ, |connection| connection.value(sql, params![number]))?;
        if let Some(workspace) = workspace {
            self.index.forget(&workspace, id)?;
        }
        for sql in PORTIONS {
            database.delete_in_portions(|connection, most| connection.execute(sql, params![number, most]))?;
        }

        // Runs of all workspaces are searched, since a fork takes its briefings to another folder.
        let sql = "SELECT number FROM runs CROSS JOIN events
                   WHERE number > ? AND run = number AND seq = 1 AND instr(body, ?) > 0";
        let briefed: Vec<i64> =
            database.run_blocking(READ, |connection| connection.all(sql, params![number, id], |row| row.get(0)))?;
        for other in briefed {
            database.write_in_little_room(|connection| remove_briefings(connection, other, &[id.to_string()]))?;
        }
        database.reclaim()?;

        let sql = "DELETE FROM runs WHERE number = ?";
        database.write_in_little_room(|connection| connection.execute(sql, params![number]).map(drop))?;
        // The row has taken along any view or inbox item that was stored meanwhile.
        database.reclaim()
    }
}

/// From here on the run cannot be loaded, and its row holds none of its words.
fn mark_as_deleting(connection: &Connection, number: i64) -> SqlResult<()> {
    let sql = "UPDATE runs SET status = ?, task = ?, result = '', questions = 0 WHERE number = ?";
    connection.execute(sql, params![DELETING, HALF_DELETED, number])?;
    connection.execute("DELETE FROM snapshots WHERE run = ?", params![number])?;
    connection.execute("DELETE FROM events WHERE run = ? AND seq = 1", params![number])?;
    Ok(())
}

/// Those of the runs `ids` that are gone, or marked.
pub(crate) fn deleted_among(connection: &Connection, ids: &[String]) -> SqlResult<Vec<String>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let placeholders = vec!["?"; ids.len()].join(", ");
    let sql = format!("SELECT id FROM runs WHERE status != '{DELETING}' AND id IN ({placeholders})");
    let values: Vec<&dyn Bind> = ids.iter().map(|id| id as &dyn Bind).collect();
    let kept: Vec<String> = connection.all(&sql, &values, |row| row.get(0))?;
    Ok(ids.iter().filter(|id| !kept.contains(id)).cloned().collect())
}

/// Takes what run `number` was told of the runs `gone` out of its first event and its saved state.
pub(crate) fn remove_briefings(connection: &Connection, number: i64, gone: &[String]) -> SqlResult<()> {
    if gone.is_empty() {
        return Ok(());
    }
    if connection.is_postgres() {
        // Waits for an append that may be saving the state.
        connection.execute("SELECT 1 FROM runs WHERE number = ? FOR NO KEY UPDATE", params![number])?;
    }
    for (read, replace) in BRIEFINGS {
        // As plain JSON, so that all else stays as whichever version wrote it.
        let stored = connection.row(read, params![number], |row| Ok(row.json::<Value>(0)))?;
        let Some(mut stored) = stored.flatten() else { continue };
        let Some(briefings) = stored.get_mut("earlier_runs").and_then(Value::as_array_mut) else { continue };

        let before = briefings.len();
        briefings.retain(|run| !gone.iter().any(|id| run["id"] == id.as_str()));
        if briefings.len() < before {
            connection.execute(replace, params![number, stored.to_string()])?;
        }
    }
    Ok(())
}
