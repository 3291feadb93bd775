//! SQLite's files: opening, migrating and writing them.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{Access, Fault, Link, SYNCED, Sql};
use crate::{Result, StoreError};

pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// More than the store has statements in regular use.
const CACHED_STATEMENTS: usize = 48;
/// A quarter of SQLite's own default: the system caches the file too, and a step touches only a few pages.
const CACHE_KILOBYTES: u32 = 512;
/// How a connection is between its synced transactions.
const SYNC_SELDOM: &str = "PRAGMA synchronous = NORMAL";
/// Lets a file shrink without being written anew. It takes effect in a new file, or with a `VACUUM`.
const SHRINKABLE: &str = "PRAGMA auto_vacuum = INCREMENTAL";

pub(super) fn run<T>(connection: &mut Connection, access: Access, work: impl FnMut(&Link) -> Sql<T>) -> Sql<T> {
    transact(connection, access, work).inspect_err(|fault| {
        if let Fault::Sqlite(error) = fault {
            spare_if_damaged(connection, error);
        }
    })
}

/// Closing a connection would otherwise fold the log into the damaged file.
fn spare_if_damaged(connection: &Connection, error: &rusqlite::Error) {
    if matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) {
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }
}

fn transact<T>(connection: &mut Connection, access: Access, mut work: impl FnMut(&Link) -> Sql<T>) -> Sql<T> {
    let Access::Write { synced, .. } = access else { return work(&Link::Sqlite(connection)) };
    if !synced {
        return write(connection, work);
    }
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let outcome = write(connection, work);
    // If this fails, later writes are only slower.
    let _ = connection.execute_batch(SYNC_SELDOM);
    outcome
}

fn write<T>(connection: &mut Connection, mut work: impl FnMut(&Link) -> Sql<T>) -> Sql<T> {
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

    // SQLite would take it for a new database, and delete the log.
    let size = |path: &Path| path.metadata().map(|file| file.len()).ok();
    if size(&path.with_extension("db-wal")) > Some(0) && size(path) == Some(0) {
        return Err(StoreError::Damaged { path: path.to_owned(), problem: "it is empty, but has a log".to_owned() });
    }
    let mut connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(PATIENCE).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    let found = run(&mut connection, Access::Read, version).map_err(|fault| fault.at(path))?;
    if found > known {
        return Err(StoreError::Newer { path: path.to_owned(), found, known });
    }
    let is_new = found == 0;
    use_write_ahead_log(&connection, is_new)
        .inspect_err(|error| spare_if_damaged(&connection, error))
        .map_err(failed)?;
    // Always, and not only during a deletion: rows that are changed or moved would leave copies behind.
    connection.execute_batch("PRAGMA secure_delete = ON").map_err(failed)?;
    // On macOS, only `fullfsync` reaches the disk.
    let pragmas = "PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 4194304";
    connection
        .execute_batch(&format!("{pragmas}; PRAGMA cache_size = -{CACHE_KILOBYTES}; {SYNC_SELDOM}"))
        .map_err(failed)?;
    if found < known {
        let migrate = |link: &Link| {
            // Another process may have got here first.
            let applied = version(link)?;
            migrations.iter().skip(applied as usize).try_for_each(|sql| link.script(sql))?;
            link.script(&format!("PRAGMA user_version = {}", known.max(applied)))
        };
        run(&mut connection, SYNCED, migrate).map_err(|fault| fault.at(path))?;
        // Now, since the disk may be full by the first deletion. That tries again if there is no room for it yet.
        let _ = make_erasable(&connection).inspect_err(|error| spare_if_damaged(&connection, error));
    }
    Ok(connection)
}

/// Writes a file of an earlier release anew, once. Such a file cannot shrink, and has old text between its rows.
pub(super) fn make_erasable(connection: &Connection) -> rusqlite::Result<()> {
    let is_shrinkable: bool = connection.query_row("PRAGMA auto_vacuum", [], |row| row.get(0))?;
    if is_shrinkable {
        return Ok(());
    }
    let outcome = connection.execute_batch(&format!("{SHRINKABLE}; VACUUM"));
    // The log has grown to the size of the database, or until the disk was full.
    let _ = shed_log(connection);
    outcome
}

/// Even a connection that is idle keeps others from having the file to themselves.
pub(crate) fn is_open_elsewhere(path: &Path) -> bool {
    let seize = |connection: Connection| {
        connection.busy_timeout(Duration::ZERO)?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    };
    let seized = Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(seize);
    seized.is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

/// Folds the write-ahead log into the database and empties it, unless another process is busy with it.
pub(crate) fn shed_log(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    let outcome = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    connection.busy_timeout(PATIENCE).and(outcome)
}

/// SQLite does not wait for the lock that this switch needs, and several processes may open a new home at once.
fn use_write_ahead_log(connection: &Connection, is_new: bool) -> rusqlite::Result<()> {
    // The switch writes a new file's first page, which settles whether it can shrink.
    let mut switch = "PRAGMA journal_mode = WAL".to_owned();
    if is_new {
        switch = format!("{SHRINKABLE}; {switch}");
    }
    let start = Instant::now();
    loop {
        match connection.execute_batch(&switch) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

/// The log goes first, so that none is ever left without its database.
pub(crate) fn remove_database(file: &Path) -> Result<()> {
    for part in ["db-wal", "db-shm", "db"].map(|extension| file.with_extension(extension)) {
        match std::fs::remove_file(&part) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(StoreError::io(&part, &error)),
            _ => {}
        }
    }
    Ok(())
}
