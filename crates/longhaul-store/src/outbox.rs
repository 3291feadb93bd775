//! The outbox: work items on their way to a cluster's workers.
//!
//! A database and Temporal cannot commit together. So a work item is stored in the transaction that calls for it, and
//! any worker then passes it on. Passing one on twice does no harm.

use std::fmt;
use std::path::Path;

use longhaul_core::ids::RunId;
use longhaul_core::settings::Cluster;
use serde::{Deserialize, Serialize};

use crate::database::{Connection, Row, SqlResult, UNSYNCED, to_json};
use crate::signals::{self, Interest, Listener, Source};
use crate::{Result, Store};

const TOPIC: &str = "outbox";

/// Temporal's histories hold this, so it is a storage format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkItem {
    /// `None` for the home itself.
    pub member: Option<u64>,
    pub subject: Subject,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Run(RunId),
    Schedule(u64),
}

/// A work item in the outbox.
#[derive(Debug)]
pub struct Dispatch {
    pub item: WorkItem,
    pub queue: String,
    number: i64,
}

/// Its workflow's id.
impl fmt::Display for WorkItem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(member) = self.member {
            write!(formatter, "user-{member}-")?;
        }
        match &self.subject {
            Subject::Run(id) => write!(formatter, "run-{id}"),
            Subject::Schedule(id) => write!(formatter, "schedule-{id}"),
        }
    }
}

impl Store {
    /// Whether workers drive the runs.
    pub fn is_clustered(&self) -> bool {
        self.cluster.is_some()
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_deref()
    }

    /// Puts a work item in the outbox. It does nothing outside a cluster.
    pub(crate) fn enqueue(&self, connection: &Connection, subject: Subject, workspace: &Path) -> SqlResult<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        let item = to_json(&WorkItem { member: self.member, subject });
        connection.execute(
            "INSERT INTO longhaul.outbox (queue, errand) VALUES (?, ?)",
            &[&cluster.queue_for(workspace), &item],
        )?;
        signals::announce_item(connection, TOPIC)
    }

    /// Puts every schedule, and every run that is in the cluster's care, in the outbox again. That starts the schedules
    /// which were made before there was a cluster, and makes up for a Temporal that has lost its data.
    pub async fn enqueue_all(&self) -> Result<()> {
        let store = self.clone();
        let enqueue = move |connection: &Connection| {
            let sql = "SELECT id, workspace FROM runs WHERE status = 'running' AND place != 'here' AND NOT is_present(holder)";
            let runs: Vec<(String, String)> = connection.all(sql, &[], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let sql = "SELECT id, workspace FROM schedules";
            let schedules: Vec<(u64, String)> = connection.all(sql, &[], |row| Ok((row.unsigned(0)?, row.get(1)?)))?;

            for (id, workspace) in runs {
                store.enqueue(connection, Subject::Run(RunId::new(id)), Path::new(&workspace))?;
            }
            for (id, workspace) in schedules {
                store.enqueue(connection, Subject::Schedule(id), Path::new(&workspace))?;
            }
            Ok(())
        };
        self.database.run(UNSYNCED, enqueue).await
    }

    pub fn listen_to_outbox(&self) -> Listener {
        let Some(schema) = self.database.postgres() else { return Listener(Source::Clock) };
        let signals = schema.server.presence().listen(TOPIC.to_owned(), Interest::Inbox);
        Listener(Source::Signals(signals))
    }

    /// The oldest work items, of all homes, that no worker has tried to pass on in the last few seconds.
    pub async fn undispatched(&self, most: u32) -> Result<Vec<Dispatch>> {
        let sql = "UPDATE longhaul.outbox SET tried = now() WHERE number IN (
                       SELECT number FROM longhaul.outbox WHERE tried < now() - interval '4 seconds'
                       ORDER BY number LIMIT ? FOR UPDATE SKIP LOCKED
                   ) RETURNING number, queue, errand";
        let rows = self.database.run(UNSYNCED, move |connection| connection.all(sql, &[&most], read_dispatch)).await?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// Removes a work item that has been passed on.
    pub async fn dispatched(&self, dispatch: &Dispatch) -> Result<()> {
        let number = dispatch.number;
        let sql = "DELETE FROM longhaul.outbox WHERE number = ?";
        self.database.run(UNSYNCED, move |connection| connection.execute(sql, &[&number])).await?;
        Ok(())
    }
}

/// `None` if the work item is damaged.
fn read_dispatch(row: &Row) -> SqlResult<Option<Dispatch>> {
    let number = row.get(0)?;
    let queue = row.get(1)?;
    Ok(row.json(2).map(|item| Dispatch { item, queue, number }))
}
