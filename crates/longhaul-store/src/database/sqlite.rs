//! SQLite's files: opening, migrating and writing them.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{Access, Link, SYNCED, Sql};
use crate::{Result, StoreError};

const PATIENCE: Duration = Duration::from_secs(60);
/// More than the store has statements in regular use.
const CACHED_STATEMENTS: usize = 48;

pub(super) fn run<T>(connection: &mut Connection, access: Access, mut work: impl FnMut(&Link) -> Sql<T>) -> Sql<T> {
    let Access::Write { synced, .. } = access else { return work(&Link::Sqlite(connection)) };
    connection.execute_batch(if synced { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&Link::Sqlite(&transaction))?;
    transaction.commit()?;
    Ok(value)
}

/// The format's version is the number of `migrations` that have been applied. A released one is never edited.
pub(super) fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = |error: rusqlite::Error| StoreError::sqlite(path, &error);
    let version = |link: &Link| link.value::<u32>("PRAGMA user_version", &[]).map(Option::unwrap_or_default);
    let known = migrations.len() as u32;

    let mut connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(PATIENCE).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    let found = version(&Link::Sqlite(&connection)).map_err(|fault| fault.at(path))?;
    if found > known {
        return Err(StoreError::Newer { path: path.to_owned(), found, known });
    }
    use_write_ahead_log(&connection).map_err(failed)?;
    // On macOS, only `fullfsync` reaches the disk.
    let pragmas = "PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 4194304";
    connection.execute_batch(pragmas).map_err(failed)?;
    if found < known {
        let migrate = |link: &Link| {
            // Another process may have got here first.
            let applied = version(link)?;
            migrations.iter().skip(applied as usize).try_for_each(|sql| link.script(sql))?;
            link.script(&format!("PRAGMA user_version = {}", known.max(applied)))
        };
        run(&mut connection, SYNCED, migrate).map_err(|fault| fault.at(path))?;
    }
    Ok(connection)
}

/// Folds the write-ahead log into the database and empties it, unless another process is busy with it.
pub(crate) fn shed_log(connection: &Connection) -> rusqlite::Result<()> {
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
