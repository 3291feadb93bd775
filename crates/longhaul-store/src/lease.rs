//! One writer a run, in PostgreSQL: a fencing token that every write checks, held for as long as its process is present.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::database::{Database, Link, SYNCED, Sql};
use crate::{Result, StoreError, postgres};

const RETRY: Duration = Duration::from_secs(5);

/// It is made before the claim, so that even a claim whose outcome is unknown is given back.
pub(crate) struct Lease {
    database: Arc<Database>,
    run: String,
    /// Random, so that a claim can be repeated after a broken connection.
    pub(crate) token: i64,
    holder: i64,
    may_be_held: AtomicBool,
}

impl Lease {
    /// `None` for SQLite.
    pub(crate) async fn prepare(database: &Arc<Database>, run: &str) -> Result<Option<Arc<Self>>> {
        let Some(server) = database.postgres().map(|schema| &schema.server) else { return Ok(None) };
        if !server.presence().is_shown().await {
            let problem = "it takes no connection for LISTEN".to_owned();
            return Err(StoreError::Unreachable { place: server.address.to_string(), problem });
        }
        let (token, holder, may_be_held) = (fastrand::i64(..), server.presence().id, AtomicBool::new(false));
        Ok(Some(Arc::new(Self { database: Arc::clone(database), run: run.to_owned(), token, holder, may_be_held })))
    }

    /// False if a live process has the run.
    pub(crate) fn take(&self, link: &Link) -> Sql<bool> {
        let sql = "UPDATE runs SET (token, holder) = (?1, ?2) WHERE id = ?3 AND (token = ?1 OR NOT is_present(holder))";
        let is_taken = link.execute(sql, &[&self.token, &self.holder, &self.run])? > 0;
        self.may_be_held.fetch_or(is_taken, Ordering::AcqRel);
        Ok(is_taken)
    }

    /// Fails if another process has claimed the run since. Otherwise none can until this transaction ends.
    /// Returns the last event's `seq`.
    pub(crate) fn check(&self, link: &Link) -> Sql<u64> {
        let sql = "SELECT last_seq FROM runs WHERE id = ? AND token = ? FOR NO KEY UPDATE";
        let last = link.row(sql, &[&self.run, &self.token], |row| row.count(0))?;
        last.ok_or_else(|| StoreError::Superseded(self.run.clone()).into())
    }

    pub(crate) async fn release(&self) {
        if give_back(&self.database, self.run.clone(), self.token).await.is_ok() {
            self.may_be_held.store(false, Ordering::Release);
        }
    }
}

async fn give_back(database: &Arc<Database>, run: String, token: i64) -> Result<()> {
    let sql = "UPDATE runs SET holder = NULL WHERE id = ? AND token = ?";
    database.with(SYNCED, move |link| link.execute(sql, &[&run, &token]).map(drop)).await
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (database, run, token) = (Arc::clone(&self.database), std::mem::take(&mut self.run), self.token);
        if *self.may_be_held.get_mut() {
            // However long an outage lasts: until this is done, nobody can have the run while this process lives.
            postgres::in_background(async move {
                while let Err(StoreError::Unreachable { .. } | StoreError::Full(_)) =
                    give_back(&database, run.clone(), token).await
                {
                    tokio::time::sleep(RETRY).await;
                }
            });
        }
    }
}
