//! A run's journal: creating a run, and claiming the right to append to it.

mod append;
mod read;

use std::sync::Arc;
use std::time::Duration;

use longhaul_core::event::Record;
use longhaul_core::ids::RunId;
use longhaul_core::state::RunState;
use longhaul_core::text;

pub use self::append::Commit;
use self::append::PreparedCommit;
pub use self::read::Loaded;
pub(crate) use self::read::read_records;
use crate::database::{Connection, READ, SYNCED, params};
use crate::lease::Lease;
use crate::lock::RunLock;
use crate::{Result, Store, StoreError};

/// How much of a run's task and result the listings keep.
const SUMMARY_CHARACTERS: usize = 300;
/// The last holder of a lease may still be releasing it in the background, so a claim is tried more than once.
const CLAIM_ATTEMPTS: u32 = 5;
const CLAIM_RETRY_DELAY: Duration = Duration::from_millis(40);

/// The right to append to a run. It lasts until it is dropped or its process ends.
pub struct Journal {
    store: Store,
    id: RunId,
    pub(crate) number: i64,
    /// Keeps other writers out in SQLite.
    _lock: Option<RunLock>,
    /// Keeps other writers out in PostgreSQL.
    pub(crate) lease: Option<Arc<Lease>>,
}

/// Who drives a run after a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// This process, on its own account.
    Here,
    /// A worker, which is told through the outbox.
    Queued,
    /// This process, as a worker. If it is lost, another takes over.
    Worker,
    /// A worker again, once a timer has fired.
    Parked,
}

impl Placement {
    fn name(self) -> &'static str {
        match self {
            Self::Here => "here",
            Self::Queued => "queued",
            Self::Worker => "worker",
            Self::Parked => "parked",
        }
    }

    fn from_name(name: &str) -> Self {
        match name {
            "queued" => Self::Queued,
            "worker" => Self::Worker,
            "parked" => Self::Parked,
            _ => Self::Here,
        }
    }
}

impl Store {
    /// Stores a new run with its first records, on the disk itself.
    pub async fn create(
        &self,
        id: &RunId,
        task: &str,
        records: &[Record],
        state: &RunState,
        placement: Placement,
    ) -> Result<Journal> {
        // This comes before the lock, so that a database that cannot be used says why.
        match self.run_number(id).await {
            Err(StoreError::NoSuchRun(_)) => {}
            Err(error) => return Err(error),
            Ok(_) => return Err(StoreError::Busy(id.to_string())),
        }

        // It gets its number from the new row.
        let mut journal = self.prepare_journal(id, 0).await?;
        let commit = Commit { records, state, synced: true, snapshot: false, taken: None, placement };
        let prepared = PreparedCommit::new(&journal, &commit);
        let run_id = id.clone();
        let workspace = state.workspace.to_string_lossy().into_owned();
        let task = text::brief(task, SUMMARY_CHARACTERS);
        let started = state.time.as_millisecond();
        let lease = journal.lease.clone();

        let insert = move |connection: &Connection| {
            let sql = "INSERT INTO runs (id, workspace, task, started, updated, last_seq, status, result, model, steps, usage)
                       VALUES (?, ?, ?, ?, 0, 0, '', '', '', 0, '') ON CONFLICT DO NOTHING RETURNING number";
            let inserted: Option<i64> = connection.value(sql, params![run_id, workspace, task, started])?;
            if let Some(number) = inserted {
                if let Some(lease) = &lease {
                    lease.take(connection)?;
                }
                prepared.write(connection, number)?;
                return Ok(Some(number));
            }
            // The row is either that of another process that has fired the same schedule, or our own, from an attempt
            // whose connection broke. The token tells which.
            let Some(lease) = &lease else { return Ok(None) };
            connection.value("SELECT number FROM runs WHERE id = ? AND token = ?", params![run_id, lease.token])
        };
        let number = self.database.run(SYNCED, insert).await?;
        journal.number = number.ok_or_else(|| StoreError::Busy(id.to_string()))?;
        Ok(journal)
    }

    /// Takes the right to append to run `id`, or fails with [`StoreError::Busy`].
    pub async fn claim(&self, id: &RunId) -> Result<Journal> {
        let number = self.run_number(id).await?;
        let journal = self.prepare_journal(id, number).await?;
        let Some(lease) = &journal.lease else { return Ok(journal) };
        for _ in 0..CLAIM_ATTEMPTS {
            let lease = Arc::clone(lease);
            if self.database.run(SYNCED, move |connection| lease.take(connection)).await? {
                return Ok(journal);
            }
            tokio::time::sleep(CLAIM_RETRY_DELAY).await;
        }
        Err(StoreError::Busy(id.to_string()))
    }

    /// A journal with SQLite's lock, or with a lease that has yet to be taken.
    async fn prepare_journal(&self, id: &RunId, number: i64) -> Result<Journal> {
        let lease = Lease::prepare(&self.database, id).await?;
        let lock = if lease.is_none() { Some(RunLock::acquire(&self.home, id).await?) } else { None };
        Ok(Journal { store: self.clone(), id: id.clone(), number, _lock: lock, lease })
    }
}

impl Journal {
    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Fails as an append would if the run has been claimed since.
    pub async fn confirm(&self) -> Result<()> {
        let Some(lease) = self.lease.clone() else { return Ok(()) };
        self.store.database.run(READ, move |connection| lease.check(connection)).await?;
        Ok(())
    }

    /// As dropping it does, but the run is free for certain when this returns.
    pub async fn release(self) {
        if let Some(lease) = &self.lease {
            lease.release().await;
        }
    }

    /// Who drove the run last.
    pub async fn placement(&self) -> Result<Placement> {
        if !self.store.is_shared() {
            return Ok(Placement::Here);
        }
        let number = self.number;
        let sql = "SELECT place FROM runs WHERE number = ?";
        let name: Option<String> =
            self.store.database.run(READ, move |connection| connection.value(sql, params![number])).await?;
        Ok(Placement::from_name(&name.unwrap_or_default()))
    }
}
