//! A run's inbox, in which other processes leave messages, answers and cancellations for the one that drives it.

use std::collections::HashSet;
use std::time::Instant;

use longhaul_core::event::InboxItem;
use longhaul_core::ids::RunId;

use crate::database::{Connection, ONCE, READ, Row, SqlResult, params, to_json};
use crate::signals::{self, POLL_INTERVAL};
use crate::{Result, RunSummary, Store, Subject};

/// Lets one query to SQLite serve all the runs that a process drives.
pub(crate) type InboxCache = tokio::sync::Mutex<Option<RunsWithItems>>;

pub(crate) struct RunsWithItems {
    read_at: Instant,
    ids: HashSet<RunId>,
}

impl Store {
    /// Leaves `item` in the run's inbox, on the disk itself, for whoever drives the run.
    pub async fn post(&self, id: &RunId, item: &InboxItem) -> Result<()> {
        let run = self.find(id).await?;
        let store = self.clone();
        let body = to_json(item);
        self.database.run(ONCE, move |connection| store.insert_inbox_item(connection, &run, &body)).await
    }

    fn insert_inbox_item(&self, connection: &Connection, run: &RunSummary, body: &str) -> SqlResult<()> {
        // Items are taken up to a number, so none may appear after one with a higher number has.
        connection.advisory_lock(&run.id)?;
        connection.execute("INSERT INTO inbox (run, body) VALUES (?, ?)", params![run.number, body])?;
        if let Some(schema) = self.database.postgres() {
            signals::announce_item(connection, &schema.topic(&run.id))?;
        }
        if !self.is_clustered() {
            return Ok(());
        }

        // A worker reads the inbox once more after it has released the run. The row's lock makes that release wait for
        // this commit, so either the worker sees the item, or this query sees that the run has no worker.
        let sql = "SELECT place != 'here' AND NOT (place = 'worker' AND is_present(holder))
                   FROM runs WHERE number = ? FOR SHARE";
        let needs_worker: Option<bool> = connection.value(sql, params![run.number])?;
        if needs_worker == Some(true) {
            self.enqueue(connection, Subject::Run(RunId::new(&run.id)), &run.workspace)?;
        }
        Ok(())
    }

    /// What is waiting in the run's inbox, oldest first, each with its number.
    pub async fn inbox(&self, id: &RunId) -> Result<Vec<(i64, InboxItem)>> {
        let id = id.clone();
        let sql = "SELECT inbox.number, body FROM inbox JOIN runs ON run = runs.number WHERE id = ? ORDER BY 1";
        let rows =
            self.database.run_inline(READ, move |connection| connection.all(sql, params![id], read_item)).await?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// The answer may be a fraction of the polling interval old.
    pub(crate) async fn has_inbox_items(&self, run: &RunId) -> Result<bool> {
        let mut cache = self.inbox_cache.lock().await;
        if let Some(runs) = cache.as_ref()
            && runs.read_at.elapsed() <= POLL_INTERVAL / 4
        {
            return Ok(runs.ids.contains(run));
        }

        let sql = "SELECT id FROM runs WHERE number IN (SELECT run FROM inbox)";
        let ids: Vec<String> =
            self.database.run_inline(READ, move |connection| connection.all(sql, &[], |row| row.get(0))).await?;
        let runs =
            cache.insert(RunsWithItems { read_at: Instant::now(), ids: ids.into_iter().map(RunId::new).collect() });
        Ok(runs.ids.contains(run))
    }
}

/// `None` if the item is damaged.
fn read_item(row: &Row) -> SqlResult<Option<(i64, InboxItem)>> {
    let number = row.get(0)?;
    Ok(row.json(1).map(|item| (number, item)))
}
