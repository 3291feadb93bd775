//! Bringing the search index up to date with the journal, one batch of passages at a time.

use longhaul_core::event::{Record, Seq};
use longhaul_core::text::terms;

use crate::database::{Connection, Database, READ, Row, SqlResult, UNSYNCED, params, signed};
use crate::{Result, blobs, deletion, journal};

/// The text indexed in one transaction. Other processes wait no longer than this takes.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_RECORDS: usize = 128;
/// PostgreSQL takes no word over 2 KB, so a longer one is found by its start.
const WORD_BYTES: usize = 1000;

/// The position of a passage in its run. The index stores that of the next one to add.
#[derive(Clone, Copy, PartialEq)]
struct Cursor {
    seq: Seq,
    part: i64,
}

const START: Cursor = Cursor { seq: 1, part: 0 };

struct Run {
    number: i64,
    id: String,
    last_seq: Seq,
}

/// The passages from `start` up to, but not including, `end`.
struct Batch {
    start: Cursor,
    end: Cursor,
    texts: Vec<(Cursor, String)>,
}

/// Indexes whatever `workspace`'s runs have gained since last time.
pub(super) fn catch_up(index: &Database, journal: &Database, workspace: &str) -> Result<()> {
    // PostgreSQL has the cursors beside the runs, so it can leave out the runs that are up to date.
    let behind = match journal.postgres() {
        Some(_) => "AND last_seq >= coalesce((SELECT seq FROM cursors WHERE run = id), 1)",
        None => "",
    };
    let sql = format!("SELECT number, id, last_seq FROM runs WHERE workspace = ? {behind} ORDER BY 1");
    let runs = journal.run_blocking(READ, |connection| connection.all(&sql, params![workspace], read_run))?;
    for run in runs {
        catch_up_with_run(index, journal, workspace, &run)?;
    }
    Ok(())
}

fn read_run(row: &Row) -> SqlResult<Run> {
    Ok(Run { number: row.get(0)?, id: row.get(1)?, last_seq: row.unsigned(2)? })
}

fn catch_up_with_run(index: &Database, journal: &Database, workspace: &str, run: &Run) -> Result<()> {
    loop {
        let start = index.run_blocking(READ, |connection| read_cursor(connection, &run.id))?;
        if start.seq > run.last_seq {
            return Ok(());
        }
        let batch = journal.run_blocking(READ, |connection| read_batch(connection, run.number, start))?;
        if batch.end == start {
            return Ok(());
        }

        let run_exists = index.run_blocking(UNSYNCED, |connection| {
            // A deletion marks its run before it clears the index, so it either finds this batch or prevents it.
            if is_deleted(connection, journal, &run.id)? {
                return Ok(false);
            }
            add_batch(connection, &run.id, workspace, &batch)?;
            Ok(true)
        })?;
        if !run_exists {
            return Ok(());
        }
    }
}

/// `index` is a connection to the index, which in PostgreSQL reaches the journal too.
fn is_deleted(index: &Connection, journal: &Database, run: &str) -> SqlResult<bool> {
    let ids = [run.to_owned()];
    let deleted = match index {
        Connection::Postgres(_) => deletion::deleted_among(index, &ids)?,
        Connection::Sqlite(_) => journal.run_blocking(READ, |connection| deletion::deleted_among(connection, &ids))?,
    };
    Ok(!deleted.is_empty())
}

/// Whether the index has anything of `run`.
pub(super) fn is_indexed(connection: &Connection, run: &str) -> SqlResult<bool> {
    Ok(read_cursor(connection, run)? != START)
}

fn read_cursor(connection: &Connection, run: &str) -> SqlResult<Cursor> {
    let sql = "SELECT seq, part FROM cursors WHERE run = ?";
    let cursor = connection.row(sql, params![run], |row| Ok(Cursor { seq: row.unsigned(0)?, part: row.get(1)? }))?;
    Ok(cursor.unwrap_or(START))
}

/// The passages from `start` on, as many as make a batch.
fn read_batch(connection: &Connection, run: i64, start: Cursor) -> SqlResult<Batch> {
    let mut batch = Batch { start, end: start, texts: Vec::new() };
    let mut bytes = 0;
    for record in journal::read_records(connection, run, start.seq - 1, BATCH_RECORDS)? {
        batch.end.seq = record.seq;
        while let Some(part) = passage_text(connection, run, &record, batch.end.part)? {
            bytes += part.text.len();
            batch.texts.push((batch.end, part.text));
            batch.end.part += 1;
            if bytes > BATCH_BYTES {
                return Ok(batch);
            }
        }
        batch.end = Cursor { seq: record.seq + 1, part: 0 };
    }
    Ok(batch)
}

/// The text of one of a record's passages.
pub(super) fn passage_text(
    connection: &Connection,
    run: i64,
    record: &Record,
    part: i64,
) -> SqlResult<Option<blobs::Part>> {
    let Some((_, text)) = record.event.recallable() else { return Ok(None) };
    match record.event.output().and_then(|output| output.full.as_ref()) {
        Some(blob) => blobs::read_part(connection, run, blob, part),
        None if part == 0 => Ok(Some(blobs::Part { first_line: 1, text })),
        None => Ok(None),
    }
}

fn add_batch(connection: &Connection, run: &str, workspace: &str, batch: &Batch) -> SqlResult<()> {
    connection.advisory_lock(&format!("index {run}"))?;
    // Another process may have indexed the same batch meanwhile.
    if read_cursor(connection, run)? != batch.start {
        return Ok(());
    }
    for (at, text) in &batch.texts {
        add_passage(connection, run, workspace, *at, text)?;
    }
    let sql = "INSERT INTO cursors VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET (seq, part) = (?2, ?3)";
    connection.execute(sql, params![run, signed(batch.end.seq), batch.end.part])?;
    Ok(())
}

fn add_passage(connection: &Connection, run: &str, workspace: &str, at: Cursor, text: &str) -> SqlResult<()> {
    let folded = terms::fold(text);
    let words: Vec<&str> = terms::of_document(&folded).into_iter().map(clip_word).collect();
    let words = words.join(" ");
    if connection.is_postgres() {
        let sql = "INSERT INTO passages (run, workspace, seq, part, words)
                   VALUES (?, ?, ?, ?, array_to_tsvector(string_to_array(?, ' ')))";
        connection.execute(sql, params![run, workspace, signed(at.seq), at.part, words])?;
    } else {
        let sql = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)";
        connection.execute(sql, params![run, workspace, signed(at.seq), at.part])?;
        connection.execute("INSERT INTO terms (rowid, text) VALUES (last_insert_rowid(), ?)", params![words])?;
    }
    Ok(())
}

pub(super) fn clip_word(word: &str) -> &str {
    &word[..word.floor_char_boundary(WORD_BYTES)]
}
