//! The lease that gives a run a single writer when the store is PostgreSQL.
//!
//! Every write checks its fencing token. It is held for as long as its process is present.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::database::{Connection, Database, SYNCED, SqlResult};
use crate::{Result, StoreError, postgres};

const RETRY_DELAY: Duration = Duration::from_secs(5);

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
        if !server.presence().wait_until_connected().await {
            let problem = "it takes no connection for LISTEN".to_owned();
            return Err(StoreError::Unreachable { place: server.address.to_string(), problem });
        }
        let lease = Self {
            database: Arc::clone(database),
            run: run.to_owned(),
            token: fastrand::i64(..),
            holder: server.presence().id,
            may_be_held: AtomicBool::new(false),
        };
        Ok(Some(Arc::new(lease)))
    }

    /// False if a live process has the run.
    pub(crate) fn take(&self, connection: &Connection) -> SqlResult<bool> {
        let sql = "UPDATE runs SET (token, holder) = (?1, ?2) WHERE id = ?3 AND (token = ?1 OR NOT is_present(holder))";
        let is_taken = connection.execute(sql, &[&self.token, &self.holder, &self.run])? > 0;
        self.may_be_held.fetch_or(is_taken, Ordering::AcqRel);
        Ok(is_taken)
    }

    /// Fails if another process has claimed the run since. Otherwise none can until this transaction ends.
    /// Returns the last event's `seq`.
    pub(crate) fn check(&self, connection: &Connection) -> SqlResult<u64> {
        let sql = "SELECT last_seq FROM runs WHERE id = ? AND token = ? FOR NO KEY UPDATE";
        let last = connection.row(sql, &[&self.run, &self.token], |row| row.unsigned(0))?;
        last.ok_or_else(|| StoreError::Superseded(self.run.clone()).into())
    }

    pub(crate) async fn release(&self) {
        if clear_holder(&self.database, self.run.clone(), self.token).await.is_ok() {
            self.may_be_held.store(false, Ordering::Release);
        }
    }
}

async fn clear_holder(database: &Arc<Database>, run: String, token: i64) -> Result<()> {
    let sql = "UPDATE runs SET holder = NULL WHERE id = ? AND token = ?";
    database.run(SYNCED, move |connection| connection.execute(sql, &[&run, &token])).await?;
    Ok(())
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !*self.may_be_held.get_mut() {
            return;
        }
        let database = Arc::clone(&self.database);
        let run = std::mem::take(&mut self.run);
        let token = self.token;
        // It tries for as long as an outage lasts, since nobody can claim the run while this process seems to hold it.
        postgres::in_background(async move {
            while let Err(StoreError::Unreachable { .. } | StoreError::Full(_)) =
                clear_holder(&database, run.clone(), token).await
            {
                tokio::time::sleep(RETRY_DELAY).await;
            }
        });
    }
}
