//! The search index. In SQLite each workspace has a database for it, so that building it never holds up a step or
//! endangers the journal, and a deletion in one workspace costs the others nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use longhaul_core::event::Seq;
use parking_lot::Mutex;

use super::indexing::{clip_word, is_indexed};
use crate::database::{Connection, Database, READ, Row, SqlResult, UNSYNCED, make_private_folder, params, sqlite};
use crate::{CACHE, Result, StoreError};

/// A new way of indexing gets a new name, and is built afresh. The old one has to be removed, with the words in it.
const FOLDER: &str = "search-2";
const FORMER_FILE: &str = "search-1.db";
const SCHEMA: &str = "
    CREATE TABLE passages (id INTEGER PRIMARY KEY, run TEXT NOT NULL, workspace TEXT NOT NULL, seq INTEGER, part INTEGER);
    CREATE INDEX passages_by_run ON passages (run);
    CREATE TABLE cursors (run TEXT PRIMARY KEY, seq INTEGER NOT NULL, part INTEGER NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'ascii');
";

pub(crate) struct Index {
    folder: PathBuf,
    /// The index of earlier releases.
    former_file: PathBuf,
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
pub(super) enum MatchMode {
    All,
    /// A word that starts with each.
    AllPrefixes,
    Any,
}

/// How the passages of different runs are mixed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// With no regard to their runs.
    Overall,
    /// Each run's first comes before any run's second.
    RunByRun,
}

impl Index {
    pub(crate) fn new(home: &Path, journal: &Arc<Database>) -> Self {
        let shared = if journal.postgres().is_some() { Some(Arc::clone(journal)) } else { None };
        Self {
            folder: home.join(CACHE).join(FOLDER),
            former_file: home.join(FORMER_FILE),
            shared,
            open: Mutex::new(None),
            in_background: AtomicBool::new(false),
        }
    }

    /// It is called when the new index is opened, and when a run is deleted, whose words the former one may hold.
    fn remove_former(&self) {
        let _ = sqlite::remove_database(&self.former_file);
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
        self.remove_former();
        make_private_folder(&self.folder)?;
        let database = Arc::new(Database::open(&file, &[SCHEMA])?);
        *open = Some((file, Arc::clone(&database)));
        Ok(database)
    }

    /// Runs `work` on a workspace's index. If that is damaged, the error says that it can be deleted.
    pub(super) fn with_database<T>(&self, workspace: &str, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let outcome = self.database(workspace).and_then(|database| work(&database));
        outcome.map_err(|error| match error {
            StoreError::Damaged { path, problem } if path.starts_with(&self.folder) => StoreError::Unusable {
                path,
                problem: format!("{problem}. It is only an index: delete it, and it is rebuilt."),
            },
            other => other,
        })
    }

    /// The passages that have `terms`: the best first if any will do, and else the latest. Terms hold only letters and
    /// digits, so nothing in them is syntax.
    pub(super) fn matches(
        &self,
        workspace: &str,
        terms: &[&str],
        mode: MatchMode,
        order: Order,
        most: i64,
    ) -> Result<Vec<Passage>> {
        let find = |connection: &Connection| {
            let dialect = if connection.is_postgres() { &POSTGRES } else { &SQLITE };
            let expression = dialect.expression(terms, mode);
            let from = dialect.from;
            let ranking = if mode == MatchMode::Any { dialect.best_first } else { dialect.latest_first };
            let sorting = match order {
                Order::Overall => ranking.to_owned(),
                Order::RunByRun => format!("row_number() OVER (PARTITION BY run ORDER BY {ranking}), {ranking}"),
            };
            let sql = format!("SELECT run, seq, part FROM {from} AND workspace = ?2 ORDER BY {sorting} LIMIT ?3");
            connection.all(&sql, params![expression, workspace, most], read_passage)
        };
        self.with_database(workspace, |index| index.run_blocking(READ, find))
    }

    pub(crate) fn truncate_wal(&self) {
        if let Some((_, database)) = &*self.open.lock() {
            let _ = database.maintain(sqlite::truncate_wal);
        }
    }

    /// Leaves no word of `run`, which has been marked as deleted. In PostgreSQL, its passages go with its row.
    pub(crate) fn forget(&self, workspace: &str, run: &str) -> Result<()> {
        self.remove_former();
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

/// How a database spells a full-text query.
struct Dialect {
    from: &'static str,
    latest_first: &'static str,
    best_first: &'static str,
    quote: &'static str,
    /// Follows a term to match every word that starts with it.
    wildcard: &'static str,
    and: &'static str,
    or: &'static str,
}

const POSTGRES: Dialect = Dialect {
    from: "passages WHERE words @@ ?1::text::tsquery",
    latest_first: "id DESC",
    best_first: "ts_rank(words, ?1::text::tsquery) DESC, id DESC",
    quote: "'",
    wildcard: ":*",
    and: " & ",
    or: " | ",
};

const SQLITE: Dialect = Dialect {
    from: "terms CROSS JOIN passages ON id = terms.rowid WHERE terms MATCH ?1",
    latest_first: "terms.rowid DESC",
    best_first: "rank",
    quote: "\"",
    wildcard: "*",
    and: " AND ",
    or: " OR ",
};

impl Dialect {
    fn expression(&self, terms: &[&str], mode: MatchMode) -> String {
        let quote = self.quote;
        let suffix = if mode == MatchMode::AllPrefixes { self.wildcard } else { "" };
        let operator = if mode == MatchMode::Any { self.or } else { self.and };
        let quoted: Vec<String> =
            terms.iter().map(|term| format!("{quote}{}{quote}{suffix}", clip_word(term))).collect();
        quoted.join(operator)
    }
}

fn read_passage(row: &Row) -> SqlResult<Passage> {
    Ok(Passage { run: row.get(0)?, seq: row.unsigned(1)?, part: row.get(2)? })
}

/// FTS5 keeps a deleted row's words until it has written all others anew, which takes time and room. So the whole
/// index is emptied instead, and the next search builds it again.
fn clear_if_indexed(index: &Database, run: &str) -> Result<()> {
    let clear = |connection: &Connection| {
        let has_run = is_indexed(connection, run)?;
        if has_run {
            connection
                .script("INSERT INTO terms (terms) VALUES ('delete-all'); DELETE FROM passages; DELETE FROM cursors")?;
        }
        Ok(has_run)
    };
    // There is no need to overwrite pages that are about to be cut off.
    index.maintain(|connection| connection.execute_batch("PRAGMA secure_delete = FAST"))?;
    let cleared = index.run_blocking(UNSYNCED, clear);
    index.maintain(|connection| connection.execute_batch("PRAGMA secure_delete = ON"))?;
    if cleared? {
        index.maintain(|connection| connection.execute_batch("VACUUM"))?;
    }
    index.reclaim()
}
