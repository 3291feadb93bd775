//! Deleting so that nothing stays in SQLite's files, and the disk gets its room back.
//!
//! Every connection overwrites what it frees, so rows go from the database's pages as they are deleted. What remains
//! is to cut the free pages off the file, and to empty the log. Any change needs room in the log first, so the work is
//! done in portions, which shrink until they fit.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{Connection, Database, READ, SqlResult, UNSYNCED, sqlite};
use crate::{Result, StoreError, reserve};

/// In rows or pages. Other writers wait no longer than one portion takes.
const LARGEST_PORTION: u32 = 1024;
/// SQLite searches the whole list of free pages for each one that it cuts off, so the list is kept short.
const MAX_FREE_PAGES: u64 = 16_384;
const RETRY_DELAY: Duration = Duration::from_millis(20);
/// Writes as little as can be. Freed pages are not overwritten through the log: they go when the file is cut.
const LOW_SPACE_PRAGMAS: &str = "PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_spill = OFF";
const USUAL_PRAGMAS: &str = "PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 1000; PRAGMA cache_spill = ON";

impl Database {
    /// Calls `delete` in one transaction after another, until it finds nothing more. It is told how many rows to delete
    /// at most, and returns how many it did. [`Self::reclaim`] is to follow. It blocks.
    pub(crate) fn delete_in_portions(&self, mut delete: impl FnMut(&Connection, u32) -> SqlResult<u64>) -> Result<()> {
        let mut size = LARGEST_PORTION;
        while self.portion(&mut size, &mut delete)? > 0 {
            if self.postgres().is_none() && self.run_blocking(READ, free_pages)? > MAX_FREE_PAGES {
                self.shrink()?;
            }
        }
        Ok(())
    }

    /// Makes a small change that is part of a deletion, and so has to work on a full disk. It blocks.
    pub(crate) fn write_in_little_room(&self, mut change: impl FnMut(&Connection) -> SqlResult<()>) -> Result<()> {
        self.delete_in_portions(|connection, _| {
            change(connection)?;
            Ok(0)
        })
    }

    /// Leaves nothing of deleted rows in the files, and gives their room back. It blocks.
    ///
    /// On a full disk it needs a little room, such as [`crate::Store::release_reserve`] makes. PostgreSQL is left to
    /// its own vacuum.
    pub(crate) fn reclaim(&self) -> Result<()> {
        let Self::Sqlite { path, connection, .. } = self else { return Ok(()) };
        self.maintain(sqlite::make_erasable)?;
        self.shrink()?;

        let start = Instant::now();
        loop {
            let outcome = connection.lock().query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
            let is_busy: bool = outcome.map_err(|error| StoreError::sqlite(path, &error))?;
            if !is_busy {
                return Ok(());
            }
            if start.elapsed() > sqlite::BUSY_TIMEOUT {
                let problem = "another program keeps reading it, so what was deleted is still in its log. Close that \
                               program, then delete again.";
                return Err(StoreError::Unusable { path: path.clone(), problem: problem.to_owned() });
            }
            std::thread::sleep(RETRY_DELAY);
        }
    }

    /// Moves the last pages into the free ones. The file ends there after the next checkpoint.
    fn shrink(&self) -> Result<()> {
        let mut size = LARGEST_PORTION;
        while self.portion(&mut size, &mut cut_off_free_pages)? > 0 {}
        Ok(())
    }

    /// Does one transaction of `work`, as large as there is room for, and leaves in `size` what to try next.
    fn portion(&self, size: &mut u32, work: &mut dyn FnMut(&Connection, u32) -> SqlResult<u64>) -> Result<u64> {
        let Self::Sqlite { path, connection, .. } = self else {
            return self.run_blocking(UNSYNCED, |connection| work(connection, *size));
        };
        let failed = |error: rusqlite::Error| StoreError::sqlite(path, &error);
        let mut connection = connection.lock();

        // A checkpoint makes the file grow by the pages that only the log has. It comes first if the reserve has room
        // for that. Otherwise it would use up the room for nothing, so it waits until those pages have been deleted.
        let growth = pending_growth(&connection, path).map_err(failed)?;
        let is_checkpoint_deferred = growth > reserve::BYTES / 2;
        if growth > 0 && !is_checkpoint_deferred {
            let _ = sqlite::truncate_wal(&connection);
        }

        loop {
            let is_low_on_space = is_checkpoint_deferred || *size == 1;
            if is_low_on_space {
                connection.execute_batch(LOW_SPACE_PRAGMAS).map_err(failed)?;
            }
            let outcome = sqlite::run(&mut connection, UNSYNCED, |transaction| {
                let count = work(transaction, *size)?;
                if is_checkpoint_deferred {
                    // Pages that are cut off by the transaction that has changed them never reach the log.
                    transaction.for_each_row("PRAGMA incremental_vacuum", &[], |_| Ok(()))?;
                }
                Ok(count)
            });
            if is_low_on_space {
                connection.execute_batch(USUAL_PRAGMAS).map_err(failed)?;
            }

            match outcome.map_err(|error| error.into_store_error(path)) {
                Ok(count) => {
                    *size = (*size * 2).min(LARGEST_PORTION);
                    return Ok(count);
                }
                Err(StoreError::Full(_)) if *size > 1 => {
                    *size = (*size / 4).max(1);
                    // This waits for readers, who would otherwise keep the log from being used again.
                    let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// Returns how many it has cut off.
fn cut_off_free_pages(connection: &Connection, pages: u32) -> SqlResult<u64> {
    let before = free_pages(connection)?;
    // It yields a row for each page, and goes only as far as it is read.
    connection.for_each_row(&format!("PRAGMA incremental_vacuum({pages})"), &[], |_| Ok(()))?;
    let after = free_pages(connection)?;
    Ok(before.saturating_sub(after))
}

fn free_pages(connection: &Connection) -> SqlResult<u64> {
    let count = connection.row("PRAGMA freelist_count", &[], |row| row.unsigned(0))?;
    Ok(count.unwrap_or_default())
}

/// By how many bytes the file grows at the next checkpoint.
fn pending_growth(connection: &rusqlite::Connection, path: &Path) -> rusqlite::Result<u64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let needed: i64 = connection.query_row(sql, [], |row| row.get(0))?;
    let present = path.metadata().map_or(u64::MAX, |file| file.len());
    Ok(needed.unsigned_abs().saturating_sub(present))
}
