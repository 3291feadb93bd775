//! What a cluster's workers are to attend to.
//!
//! A database and Temporal cannot commit together. So an errand is stored in the transaction that calls for it, and any
//! worker then passes it on. Passing one on twice does no harm.

use std::fmt;
use std::path::Path;

use longhaul_core::settings::Cluster;
use serde::{Deserialize, Serialize};

use crate::database::{Link, Sql, UNSYNCED};
use crate::journal::json;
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
    Run(String),
    Schedule(u64),
}

/// An errand in the outbox.
#[derive(Debug)]
pub struct Dispatch {
    pub errand: WorkItem,
    pub queue: String,
    number: i64,
}

/// Its workflow's id.
impl fmt::Display for WorkItem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.member.map_or(Ok(()), |member| write!(formatter, "user-{member}-"))?;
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

    /// Does nothing outside a cluster.
    pub(crate) fn enlist(&self, link: &Link, subject: Subject, workspace: &Path) -> Sql<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        let errand = json(&WorkItem { member: self.member, subject });
        link.execute(
            "INSERT INTO longhaul.outbox (queue, errand) VALUES (?, ?)",
            &[&cluster.queue_for(workspace), &errand],
        )?;
        signals::announce_mail(link, TOPIC)
    }

    /// Puts every schedule, and every run that is in the cluster's care, in the outbox again. That starts the schedules
    /// which were made before there was a cluster, and makes up for a Temporal that has lost its data.
    pub async fn enlist_all(&self) -> Result<()> {
        let store = self.clone();
        let enlist = move |link: &Link| {
            let runs = "SELECT id, workspace FROM runs WHERE status = 'running' AND place != 'here' AND NOT is_present(holder)";
            let mut all = link.all(runs, &[], |row| Ok((Subject::Run(row.get(0)?), row.get::<String>(1)?)))?;
            all.extend(link.all("SELECT id, workspace FROM schedules", &[], |row| {
                Ok((Subject::Schedule(row.count(0)?), row.get(1)?))
            })?);
            all.into_iter().try_for_each(|(subject, workspace)| store.enlist(link, subject, workspace.as_ref()))
        };
        self.journal.with(UNSYNCED, enlist).await
    }

    pub fn listen_to_outbox(&self) -> Listener {
        let signals = self
            .journal
            .postgres()
            .map(|schema| schema.server.presence().listen(TOPIC.to_owned(), Interest::InboxItem));
        Listener(signals.map_or(Source::Clock, Source::Signals))
    }

    /// The oldest errands, of all homes, that no worker has tried to pass on in the last few seconds.
    pub async fn undispatched(&self, most: u32) -> Result<Vec<Dispatch>> {
        let sql = "UPDATE longhaul.outbox SET tried = now() WHERE number IN (
                       SELECT number FROM longhaul.outbox WHERE tried < now() - interval '4 seconds'
                       ORDER BY number LIMIT ? FOR UPDATE SKIP LOCKED
                   ) RETURNING number, queue, errand";
        let take = move |link: &Link| {
            link.all(sql, &[&most], |row| {
                let (number, queue) = (row.get(0)?, row.get(1)?);
                Ok(row.json(2).map(|errand| Dispatch { errand, queue, number }))
            })
        };
        Ok(self.journal.with(UNSYNCED, take).await?.into_iter().flatten().collect())
    }

    pub async fn dispatched(&self, &Dispatch { number, .. }: &Dispatch) -> Result<()> {
        let remove = move |link: &Link| link.execute("DELETE FROM longhaul.outbox WHERE number = ?", &[&number]);
        self.journal.with(UNSYNCED, remove).await.map(drop)
    }
}
