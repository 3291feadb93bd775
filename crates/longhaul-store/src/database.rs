//! Connections and migrations.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::{Result, StoreError};

/// The format's version is the number of these that have been applied. A released one is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_journal.sql"),
    include_str!("../migrations/002_board_and_schedules.sql"),
    include_str!("../migrations/003_views.sql"),
];
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Database {
    pub(crate) path: PathBuf,
    connection: Mutex<Connection>,
}

impl Database {
    pub(crate) fn open_journal(path: &Path) -> Result<Self> {
        Self::open(path, MIGRATIONS)
    }

    pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Self> {
        Ok(Self { connection: Mutex::new(open(path, migrations)?), path: path.to_owned() })
    }

    /// Runs `work` where it may block.
    pub(crate) async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = Arc::clone(self);
        blocking(move || database.with_here(work)).await
    }

    /// Runs `work` on this thread if the connection is free. For the few microseconds of work on every step's path,
    /// changing threads would cost more than the work.
    pub(crate) async fn with_quickly<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Ok(mut connection) = self.connection.try_lock() {
            return work(&mut connection).map_err(|error| StoreError::sqlite(&self.path, &error));
        }
        self.with(work).await
    }

    pub(crate) fn with_here<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| StoreError::sqlite(&self.path, &error))
    }
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Runs `work` in one transaction. It survives the process in any case, and a loss of power too if `synced`.
pub(crate) fn write<T>(
    connection: &mut Connection,
    synced: bool,
    work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    connection.execute_batch(if synced { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = |error: rusqlite::Error| StoreError::sqlite(path, &error);
    let version =
        |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let known = migrations.len() as u32;

    let mut connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(PATIENCE).map_err(failed)?;
    let found = version(&connection).map_err(failed)?;
    if found > known {
        return Err(StoreError::Newer { path: path.to_owned(), found, known });
    }
    use_write_ahead_log(&connection).map_err(failed)?;
    // On macOS, only `fullfsync` reaches the disk.
    let pragmas = "PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 4194304";
    connection.execute_batch(pragmas).map_err(failed)?;
    if found < known {
        let migrate = |transaction: &Transaction| {
            // Another process may have got here first.
            let applied = version(transaction)?;
            migrations.iter().skip(applied as usize).try_for_each(|sql| transaction.execute_batch(sql))?;
            transaction.pragma_update(None, "user_version", known.max(applied))
        };
        write(&mut connection, true, migrate).map_err(failed)?;
    }
    Ok(connection)
}

/// Folds the write-ahead log into the database and empties it, unless another process is busy with it.
pub(crate) fn shed_log(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    let outcome = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    connection.busy_timeout(PATIENCE).and(outcome)
}

/// SQLite does not wait for the lock that this switch needs, and several processes may open a new home at once.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let start = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

/// Journals hold whatever the agent read, so other users are kept out. On Windows the profile's own rights do that.
pub(crate) fn make_private_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| StoreError::io(path, &error))
}

/// SQLite's integers are signed; no count or position here comes near the difference.
pub(crate) fn signed(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
