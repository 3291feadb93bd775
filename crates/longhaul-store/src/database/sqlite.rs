//! SQLite's files: opening, migrating and writing them.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{ErrorCode, TransactionBehavior};

use super::{Access, Connection, SYNCED, SqlError, SqlResult};
use crate::{Result, StoreError};

/// How long to wait for another process that has the file locked.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_millis(5);
/// More than the store has statements in regular use.
const CACHED_STATEMENTS: usize = 48;
/// A quarter of SQLite's own default: the system caches the file too, and a step touches only a few pages.
const CACHE_KILOBYTES: u32 = 512;
/// The setting outside synced transactions: the log is synced only at checkpoints.
const SYNC_NORMAL: &str = "PRAGMA synchronous = NORMAL";
/// Lets a file shrink without being written anew. It takes effect in a new file, or with a `VACUUM`.
const SHRINKABLE: &str = "PRAGMA auto_vacuum = INCREMENTAL";

pub(super) fn run<T>(
    connection: &mut rusqlite::Connection,
    access: Access,
    work: impl FnMut(&Connection) -> SqlResult<T>,
) -> SqlResult<T> {
    let outcome = transact(connection, access, work);
    if let Err(SqlError::Sqlite(error)) = &outcome {
        protect_if_damaged(connection, error);
    }
    outcome
}

/// Closing a connection would otherwise copy the write-ahead log into the damaged file.
fn protect_if_damaged(connection: &rusqlite::Connection, error: &rusqlite::Error) {
    if matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) {
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }
}

fn transact<T>(
    connection: &mut rusqlite::Connection,
    access: Access,
    mut work: impl FnMut(&Connection) -> SqlResult<T>,
) -> SqlResult<T> {
    let Access::Write { synced, .. } = access else { return work(&Connection::Sqlite(connection)) };
    if !synced {
        return write(connection, work);
    }
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let outcome = write(connection, work);
    // If this fails, later writes are only slower.
    let _ = connection.execute_batch(SYNC_NORMAL);
    outcome
}

fn write<T>(connection: &mut rusqlite::Connection, mut work: impl FnMut(&Connection) -> SqlResult<T>) -> SqlResult<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&Connection::Sqlite(&transaction))?;
    transaction.commit()?;
    Ok(value)
}

/// The format's version is the number of `migrations` that have been applied. A released one is never edited.
pub(super) fn open(path: &Path, migrations: &[&str]) -> Result<rusqlite::Connection> {
    let failed = |error: rusqlite::Error| StoreError::sqlite(path, &error);

    // SQLite would take it for a new database, and delete the log.
    let has_log = file_size(&path.with_extension("db-wal")).is_some_and(|size| size > 0);
    if has_log && file_size(path) == Some(0) {
        return Err(StoreError::Damaged { path: path.to_owned(), problem: "it is empty, but has a log".to_owned() });
    }

    let mut connection = rusqlite::Connection::open(path).map_err(failed)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);

    let known = migrations.len() as u32;
    let found = run(&mut connection, Access::Read, format_version).map_err(|error| error.into_store_error(path))?;
    if found > known {
        return Err(StoreError::Newer { path: path.to_owned(), found, known });
    }

    let is_new = found == 0;
    if let Err(error) = use_write_ahead_log(&connection, is_new) {
        protect_if_damaged(&connection, &error);
        return Err(failed(error));
    }
    configure(&connection).map_err(failed)?;

    if found < known {
        run(&mut connection, SYNCED, |transaction| migrate(transaction, migrations))
            .map_err(|error| error.into_store_error(path))?;
        // The disk may be full by the first deletion, so this is done now. If it fails, that deletion tries again.
        if let Err(error) = make_erasable(&connection) {
            protect_if_damaged(&connection, &error);
        }
    }
    Ok(connection)
}

fn file_size(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.len())
}

fn configure(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    // Always, and not only during a deletion: rows that are changed or moved would leave copies behind.
    connection.execute_batch("PRAGMA secure_delete = ON")?;
    // On macOS, only `fullfsync` reaches the disk.
    let pragmas = "PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 4194304";
    connection.execute_batch(&format!("{pragmas}; PRAGMA cache_size = -{CACHE_KILOBYTES}; {SYNC_NORMAL}"))
}

fn format_version(connection: &Connection) -> SqlResult<u32> {
    let version: Option<u32> = connection.value("PRAGMA user_version", &[])?;
    Ok(version.unwrap_or_default())
}

fn migrate(transaction: &Connection, migrations: &[&str]) -> SqlResult<()> {
    // Another process may have got here first.
    let applied = format_version(transaction)?;
    for sql in migrations.iter().skip(applied as usize) {
        transaction.script(sql)?;
    }
    let known = migrations.len() as u32;
    transaction.script(&format!("PRAGMA user_version = {}", known.max(applied)))
}

/// Writes a file of an earlier release anew, once. Such a file cannot shrink, and has old text between its rows.
pub(super) fn make_erasable(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    let is_shrinkable: bool = connection.query_row("PRAGMA auto_vacuum", [], |row| row.get(0))?;
    if is_shrinkable {
        return Ok(());
    }
    let outcome = connection.execute_batch(&format!("{SHRINKABLE}; VACUUM"));
    // The log has grown to the size of the database, or until the disk was full.
    let _ = truncate_wal(connection);
    outcome
}

/// Whether any other connection has the file open, even an idle one.
pub(crate) fn is_open_elsewhere(path: &Path) -> bool {
    try_exclusive_lock(path).is_err_and(|error| is_busy(&error))
}

fn try_exclusive_lock(path: &Path) -> rusqlite::Result<()> {
    let connection = rusqlite::Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Copies the write-ahead log into the database and empties it, unless another process is busy with it.
pub(crate) fn truncate_wal(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    let outcome = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    connection.busy_timeout(BUSY_TIMEOUT)?;
    outcome
}

/// SQLite does not wait for the lock that this switch needs, and several processes may open a new home at once.
fn use_write_ahead_log(connection: &rusqlite::Connection, is_new: bool) -> rusqlite::Result<()> {
    // The switch writes a new file's first page, which settles whether it can shrink.
    let mut switch = "PRAGMA journal_mode = WAL".to_owned();
    if is_new {
        switch = format!("{SHRINKABLE}; {switch}");
    }
    let start = Instant::now();
    loop {
        match connection.execute_batch(&switch) {
            Err(error) if is_busy(&error) && start.elapsed() < BUSY_TIMEOUT => {
                std::thread::sleep(RETRY_DELAY);
            }
            outcome => return outcome,
        }
    }
}

/// The log goes first, so that none is ever left without its database.
pub(crate) fn remove_database(file: &Path) -> Result<()> {
    for extension in ["db-wal", "db-shm", "db"] {
        let part = file.with_extension(extension);
        if let Err(error) = std::fs::remove_file(&part)
            && error.kind() != std::io::ErrorKind::NotFound
        {
            return Err(StoreError::io(&part, &error));
        }
    }
    Ok(())
}
