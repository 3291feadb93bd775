//! The search index: a database of its own, so that building it never holds up a step or endangers the journal.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use longhaul_core::event::{Record, Seq};
use rusqlite::{Connection, OptionalExtension, Transaction};

use crate::database::{self, Database, signed, write};
use crate::{Result, StoreError, blobs, journal};
use longhaul_core::terms;

/// A new way of indexing gets a new file name, and is built afresh.
const FILE: &str = "search-1.db";
const SCHEMA: &str = "
    CREATE TABLE passages (id INTEGER PRIMARY KEY, run TEXT NOT NULL, workspace TEXT NOT NULL, seq INTEGER, part INTEGER);
    CREATE INDEX passages_by_run ON passages (run);
    CREATE TABLE cursors (run TEXT PRIMARY KEY, seq INTEGER NOT NULL, part INTEGER NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'ascii');
";
/// The text indexed in one transaction. Other processes wait no longer than this takes.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_RECORDS: usize = 128;

pub(crate) struct Index {
    path: PathBuf,
    /// Opened when first needed: most commands never search.
    connection: Mutex<Option<Connection>>,
    in_background: AtomicBool,
}

/// An indexed stretch of text: an event, or one part of its whole output.
pub(super) struct Passage {
    pub(super) run: String,
    pub(super) seq: Seq,
    pub(super) part: i64,
}

/// The next passage of a run to index.
#[derive(Clone, Copy, PartialEq)]
struct Cursor {
    seq: Seq,
    part: i64,
}

const START: Cursor = Cursor { seq: 1, part: 0 };

impl Index {
    pub(crate) fn new(home: &Path) -> Self {
        Self { path: home.join(FILE), connection: Mutex::new(None), in_background: AtomicBool::new(false) }
    }

    /// Whether the caller may start to index in the background: one thread at a time is enough.
    pub(super) fn begin_background(&self) -> bool {
        !self.in_background.swap(true, Ordering::AcqRel)
    }

    pub(super) fn end_background(&self) {
        self.in_background.store(false, Ordering::Release);
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match slot.take().map_or_else(|| database::open(&self.path, &[SCHEMA]), Ok) {
            Ok(connection) => work(slot.insert(connection)).map_err(|error| StoreError::sqlite(&self.path, &error)),
            Err(error) => Err(error),
        };
        outcome.map_err(|error| match error {
            StoreError::Damaged { path, problem } => StoreError::Unusable {
                path,
                problem: format!("{problem}. It is only an index: delete it, and it is rebuilt."),
            },
            other => other,
        })
    }

    /// Indexes whatever `workspace`'s runs have gained since last time.
    pub(super) fn catch_up(&self, journal: &Database, workspace: &str) -> Result<()> {
        let runs: Vec<(i64, String, i64)> = journal.with_here(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT number, id, last_seq FROM runs WHERE workspace = ? ORDER BY 1")?;
            statement.query_map([workspace], |row| row.try_into())?.collect()
        })?;
        for (number, run, last_seq) in runs {
            loop {
                let from = self.with(|connection| cursor(connection, &run))?;
                if signed(from.seq) > last_seq {
                    break;
                }
                let (texts, to) = journal.with_here(|connection| next_batch(connection, number, from))?;
                if to == from {
                    break;
                }
                let insert = |transaction: &Transaction| {
                    // Another process may have indexed the same batch meanwhile.
                    if cursor(transaction, &run)? != from {
                        return Ok(());
                    }
                    for (at, text) in &texts {
                        let sql = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)";
                        let id = transaction.prepare_cached(sql)?.insert((&run, workspace, signed(at.seq), at.part))?;
                        let words = terms::of_document(&terms::fold(text)).join(" ");
                        transaction
                            .prepare_cached("INSERT INTO terms (rowid, text) VALUES (?, ?)")?
                            .execute((id, words))?;
                    }
                    transaction
                        .execute("REPLACE INTO cursors VALUES (?, ?, ?)", (&run, signed(to.seq), to.part))
                        .map(drop)
                };
                self.with(|connection| write(connection, false, insert))?;
            }
        }
        Ok(())
    }

    /// The passages that match an FTS5 `expression`: the latest first, or the best first if `ranked`.
    pub(super) fn matches(&self, workspace: &str, expression: &str, ranked: bool, most: i64) -> Result<Vec<Passage>> {
        let sql = format!(
            "SELECT run, seq, part FROM terms CROSS JOIN passages ON id = terms.rowid
             WHERE terms MATCH ? AND workspace = ? ORDER BY {} LIMIT ?",
            if ranked { "rank" } else { "terms.rowid DESC" }
        );
        let passage = |row: &rusqlite::Row| {
            Ok(Passage { run: row.get(0)?, seq: row.get::<_, i64>(1)?.unsigned_abs(), part: row.get(2)? })
        };
        self.with(|connection| {
            connection.prepare_cached(&sql)?.query_map((expression, workspace, most), passage)?.collect()
        })
    }

    pub(crate) fn shed_log(&self) {
        if let Some(connection) = &mut *self.connection.lock().unwrap_or_else(PoisonError::into_inner) {
            let _ = database::shed_log(connection);
        }
    }

    pub(crate) fn forget(&self, run: &str) -> Result<()> {
        self.with(|connection| {
            connection.pragma_update(None, "secure_delete", true)?;
            write(connection, false, |transaction| {
                transaction
                    .execute("DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE run = ?)", [run])?;
                transaction.execute("DELETE FROM cursors WHERE run = ?", [run])?;
                if transaction.execute("DELETE FROM passages WHERE run = ?", [run])? > 0 {
                    // Until the index is merged, deleted words stay in the file.
                    transaction.execute("INSERT INTO terms (terms) VALUES ('optimize')", [])?;
                }
                Ok(())
            })?;
            connection.execute_batch("PRAGMA secure_delete = OFF; PRAGMA wal_checkpoint(TRUNCATE)")
        })
    }
}

fn cursor(connection: &Connection, run: &str) -> rusqlite::Result<Cursor> {
    let read = |row: &rusqlite::Row| Ok(Cursor { seq: row.get::<_, i64>(0)?.unsigned_abs(), part: row.get(1)? });
    let stored = connection.prepare_cached("SELECT seq, part FROM cursors WHERE run = ?")?.query_row([run], read);
    Ok(stored.optional()?.unwrap_or(START))
}

/// The passages from `from` on, as many as make a batch, and where the next batch starts.
fn next_batch(connection: &Connection, run: i64, from: Cursor) -> rusqlite::Result<(Vec<(Cursor, String)>, Cursor)> {
    let (mut texts, mut bytes, mut at) = (Vec::new(), 0, from);
    for record in journal::read(connection, run, from.seq - 1, BATCH_RECORDS)? {
        at.seq = record.seq;
        while let Some(part) = passage(connection, run, &record, at.part)? {
            bytes += part.text.len();
            texts.push((at, part.text));
            at.part += 1;
            if bytes > BATCH_BYTES {
                return Ok((texts, at));
            }
        }
        at = Cursor { seq: record.seq + 1, part: 0 };
    }
    Ok((texts, at))
}

/// The text of one of a record's passages.
pub(super) fn passage(
    connection: &Connection,
    run: i64,
    record: &Record,
    part: i64,
) -> rusqlite::Result<Option<blobs::Part>> {
    let Some((_, text)) = record.event.recallable() else { return Ok(None) };
    match record.event.output().and_then(|output| output.full.as_ref()) {
        Some(blob) => blobs::part(connection, run, blob, part),
        None => Ok((part == 0).then_some(blobs::Part { first_line: 1, text })),
    }
}
