//! The search index. In SQLite each workspace has a database for it, so that building it never holds up a step or
//! endangers the journal, and a deletion in one workspace costs the others nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use longhaul_core::event::{Record, Seq};
use longhaul_core::terms;
use parking_lot::Mutex;

use crate::database::{Database, Link, READ, Row, Sql, UNSYNCED, make_private_folder, params, signed, sqlite};
use crate::{CACHE, Result, StoreError, blobs, deletion, journal};

/// A new way of indexing gets a new name, and is built afresh. The old one has to be removed, with the words in it.
const FOLDER: &str = "search-2";
const FORMER_FILE: &str = "search-1.db";
const SCHEMA: &str = "
    CREATE TABLE passages (id INTEGER PRIMARY KEY, run TEXT NOT NULL, workspace TEXT NOT NULL, seq INTEGER, part INTEGER);
    CREATE INDEX passages_by_run ON passages (run);
    CREATE TABLE cursors (run TEXT PRIMARY KEY, seq INTEGER NOT NULL, part INTEGER NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'ascii');
";
/// The text indexed in one transaction. Other processes wait no longer than this takes.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_RECORDS: usize = 128;
/// PostgreSQL takes no word over 2 KB, so a longer one is found by its start.
const WORD_BYTES: usize = 1000;

pub(crate) struct Index {
    folder: PathBuf,
    /// In PostgreSQL, the index is in the journal's database.
    shared: Option<Arc<Database>>,
    /// The file that was last used. None is opened before it is needed: most commands never search.
    open: Mutex<Option<(PathBuf, Arc<Database>)>>,
    in_background: AtomicBool,
}

/// An indexed stretch of text: an event, or one part of its whole output.
pub(super) struct Passage {
    pub(super) run: String,
    pub(super) seq: Seq,
    pub(super) part: i64,
}

/// Which of a query's terms a passage must have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    All,
    /// A word that starts with each.
    AllStarts,
    Any,
}

/// The next passage of a run to index.
#[derive(Clone, Copy, PartialEq)]
struct Cursor {
    seq: Seq,
    part: i64,
}

const START: Cursor = Cursor { seq: 1, part: 0 };

impl Index {
    pub(crate) fn new(home: &Path, journal: &Arc<Database>) -> Self {
        Self {
            folder: home.join(CACHE).join(FOLDER),
            shared: journal.postgres().map(|_| Arc::clone(journal)),
            open: Mutex::new(None),
            in_background: AtomicBool::new(false),
        }
    }

    /// Removes the index of earlier releases.
    pub(crate) fn remove_former(home: &Path) {
        let _ = sqlite::remove_database(&home.join(FORMER_FILE));
    }

    /// Whether the caller may start to index in the background: one thread at a time is enough.
    pub(super) fn begin_background(&self) -> bool {
        !self.in_background.swap(true, Ordering::AcqRel)
    }

    pub(super) fn end_background(&self) {
        self.in_background.store(false, Ordering::Release);
    }

    fn file(&self, workspace: &str) -> PathBuf {
        let key = blake3::hash(workspace.as_bytes()).to_hex();
        self.folder.join(format!("{}.db", &key[..16]))
    }

    fn database(&self, workspace: &str) -> Result<Arc<Database>> {
        if let Some(shared) = &self.shared {
            return Ok(Arc::clone(shared));
        }
        let file = self.file(workspace);
        let mut open = self.open.lock();
        if let Some((path, database)) = &*open
            && *path == file
            && file.exists()
        {
            return Ok(Arc::clone(database));
        }
        *open = None;
        make_private_folder(&self.folder)?;
        let database = Arc::new(Database::open(&file, &[SCHEMA])?);
        *open = Some((file, Arc::clone(&database)));
        Ok(database)
    }

    fn with<T>(&self, workspace: &str, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let outcome = self.database(workspace).and_then(|database| work(&database));
        outcome.map_err(|error| match error {
            StoreError::Damaged { path, problem } if path.starts_with(&self.folder) => StoreError::Unusable {
                path,
                problem: format!("{problem}. It is only an index: delete it, and it is rebuilt."),
            },
            other => other,
        })
    }

    /// Indexes whatever `workspace`'s runs have gained since last time.
    pub(super) fn catch_up(&self, journal: &Database, workspace: &str) -> Result<()> {
        self.with(workspace, |index| Self::add_news(index, journal, workspace))
    }

    fn add_news(index: &Database, journal: &Database, workspace: &str) -> Result<()> {
        let behind =
            journal.postgres().map_or("", |_| "AND last_seq >= coalesce((SELECT seq FROM cursors WHERE run = id), 1)");
        let sql = format!("SELECT number, id, last_seq FROM runs WHERE workspace = ? {behind} ORDER BY 1");
        let row = |row: &Row| Ok((row.get(0)?, row.get::<String>(1)?, row.count(2)?));
        for (number, run, last_seq) in journal.with_here(READ, |link| link.all(&sql, params![workspace], row))? {
            loop {
                let from = index.with_here(READ, |link| cursor(link, &run))?;
                if from.seq > last_seq {
                    break;
                }
                let (texts, to) = journal.with_here(READ, |link| next_batch(link, number, from))?;
                if to == from {
                    break;
                }
                let insert = |link: &Link| {
                    // A deletion marks its run before it comes here, so it either finds this batch or prevents it.
                    if is_deleted(link, journal, &run)? {
                        return Ok(false);
                    }
                    link.take_turn(&format!("index {run}"))?;
                    // Another process may have indexed the same batch meanwhile.
                    if cursor(link, &run)? != from {
                        return Ok(true);
                    }
                    texts.iter().try_for_each(|(at, text)| add(link, &run, workspace, *at, text))?;
                    let sql = "INSERT INTO cursors VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET (seq, part) = (?2, ?3)";
                    link.execute(sql, params![run, signed(to.seq), to.part])?;
                    Ok(true)
                };
                let is_kept = index.with_here(UNSYNCED, insert)?;
                if !is_kept {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The passages that have `terms`: the best first if any will do, and else the latest. Terms hold only letters and
    /// digits, so nothing in them is syntax.
    pub(super) fn matches(&self, workspace: &str, terms: &[&str], need: Need, most: i64) -> Result<Vec<Passage>> {
        let find = |link: &Link| {
            let (from, [latest, best], [quote, start, all, any]) = match link.is_postgres() {
                true => (
                    "passages WHERE words @@ ?1::text::tsquery",
                    ["id DESC", "ts_rank(words, ?1::text::tsquery) DESC, id DESC"],
                    ["'", ":*", " & ", " | "],
                ),
                false => (
                    "terms CROSS JOIN passages ON id = terms.rowid WHERE terms MATCH ?1",
                    ["terms.rowid DESC", "rank"],
                    ["\"", "*", " AND ", " OR "],
                ),
            };
            let (order, joint) = if need == Need::Any { (best, any) } else { (latest, all) };
            let suffix = if need == Need::AllStarts { start } else { "" };
            let expression =
                Vec::from_iter(terms.iter().map(|term| format!("{quote}{}{quote}{suffix}", clipped(term)))).join(joint);
            let sql = format!("SELECT run, seq, part FROM {from} AND workspace = ?2 ORDER BY {order} LIMIT ?3");
            let passage = |row: &Row| Ok(Passage { run: row.get(0)?, seq: row.count(1)?, part: row.get(2)? });
            link.all(&sql, params![expression, workspace, most], passage)
        };
        self.with(workspace, |index| index.with_here(READ, find))
    }

    pub(crate) fn shed_log(&self) {
        if let Some((_, database)) = &*self.open.lock() {
            let _ = database.maintain(sqlite::shed_log);
        }
    }

    /// Leaves no word of `run`, which has been marked as deleted. In PostgreSQL, its passages go with its row.
    pub(crate) fn forget(&self, workspace: &str, run: &str) -> Result<()> {
        let file = self.file(workspace);
        if self.shared.is_some() || !file.exists() {
            return Ok(());
        }
        match self.database(workspace).and_then(|index| clear_if_indexed(&index, run)) {
            // Only as a last resort, since other processes may have the file open.
            Err(StoreError::Full(_) | StoreError::Damaged { .. }) => {
                *self.open.lock() = None;
                sqlite::remove_database(&file)
            }
            outcome => outcome,
        }
    }
}

/// FTS5 keeps a deleted row's words until it has written all others anew, which takes time and room. So the whole
/// index is emptied instead, and the next search builds it again.
fn clear_if_indexed(index: &Database, run: &str) -> Result<()> {
    let clear = |link: &Link| {
        let is_indexed = cursor(link, run)? != START;
        if is_indexed {
            link.script("INSERT INTO terms (terms) VALUES ('delete-all'); DELETE FROM passages; DELETE FROM cursors")?;
        }
        Ok(is_indexed)
    };
    // There is no need to overwrite pages that are about to be cut off.
    index.maintain(|connection| connection.execute_batch("PRAGMA secure_delete = FAST"))?;
    let cleared = index.with_here(UNSYNCED, clear);
    index.maintain(|connection| connection.execute_batch("PRAGMA secure_delete = ON"))?;
    if cleared? {
        index.maintain(|connection| connection.execute_batch("VACUUM"))?;
    }
    index.reclaim()
}

/// `index` is a connection to the index, which in PostgreSQL reaches the journal too.
fn is_deleted(index: &Link, journal: &Database, run: &str) -> Sql<bool> {
    let ids = [run.to_owned()];
    let deleted = match index {
        Link::Postgres(_) => deletion::deleted_among(index, &ids)?,
        Link::Sqlite(_) => journal.with_here(READ, |link| deletion::deleted_among(link, &ids))?,
    };
    Ok(!deleted.is_empty())
}

fn clipped(term: &str) -> &str {
    &term[..term.floor_char_boundary(WORD_BYTES)]
}

fn add(link: &Link, run: &str, workspace: &str, at: Cursor, text: &str) -> Sql<()> {
    let folded = terms::fold(text);
    let words = Vec::from_iter(terms::of_document(&folded).into_iter().map(clipped)).join(" ");
    if link.is_postgres() {
        let sql = "INSERT INTO passages (run, workspace, seq, part, words)
                   VALUES (?, ?, ?, ?, array_to_tsvector(string_to_array(?, ' ')))";
        return link.execute(sql, params![run, workspace, signed(at.seq), at.part, words]).map(drop);
    }
    link.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", params![run, workspace, signed(at.seq), at.part])?;
    link.execute("INSERT INTO terms (rowid, text) VALUES (last_insert_rowid(), ?)", params![words]).map(drop)
}

fn cursor(link: &Link, run: &str) -> Sql<Cursor> {
    let read = |row: &Row| Ok(Cursor { seq: row.count(0)?, part: row.get(1)? });
    Ok(link.row("SELECT seq, part FROM cursors WHERE run = ?", params![run], read)?.unwrap_or(START))
}

/// The passages from `from` on, as many as make a batch, and where the next batch starts.
fn next_batch(link: &Link, run: i64, from: Cursor) -> Sql<(Vec<(Cursor, String)>, Cursor)> {
    let (mut texts, mut bytes, mut at) = (Vec::new(), 0, from);
    for record in journal::read(link, run, from.seq - 1, BATCH_RECORDS)? {
        at.seq = record.seq;
        while let Some(part) = passage(link, run, &record, at.part)? {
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
pub(super) fn passage(link: &Link, run: i64, record: &Record, part: i64) -> Sql<Option<blobs::Part>> {
    let Some((_, text)) = record.event.recallable() else { return Ok(None) };
    match record.event.output().and_then(|output| output.full.as_ref()) {
        Some(blob) => blobs::part(link, run, blob, part),
        None => Ok((part == 0).then_some(blobs::Part { first_line: 1, text })),
    }
}
