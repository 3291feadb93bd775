//! Snapshots of a workspace's files, in a database of their own that knows nothing of git.
//!
//! Each version of a file is stored once, with the range of snapshots that it is in. So a snapshot costs a look at
//! every file's size and times, and a write for each that changed.

mod restore;
mod scan;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction};

pub use self::scan::Coverage;
use crate::database::{self, make_private_folder, write};
use crate::{Result, StoreError};

const SCHEMA: &str = "
    CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL) STRICT;
    CREATE TABLE contents (hash TEXT PRIMARY KEY, data BLOB NOT NULL) STRICT;
    -- In the snapshots from `since` up to but not including `until`.
    CREATE TABLE versions (path TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER, hash TEXT NOT NULL, mode INTEGER NOT NULL,
                           stamp TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (path, since)) STRICT, WITHOUT ROWID;
    CREATE INDEX versions_by_end ON versions (until) WHERE until IS NOT NULL;
    CREATE INDEX versions_by_start ON versions (since);
";

const UNCOVERED: char = '!';

pub type SnapshotId = i64;

/// One path in a snapshot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version {
    /// For a file that is there but is not covered, [`UNCOVERED`] and its stamp: enough to tell that it changed.
    hash: String,
    /// As in `stat`: the kind of file, and its permissions.
    mode: u32,
}

/// A snapshot's files, by their paths from the workspace, with `/`.
pub type Listing = BTreeMap<String, Version>;

pub struct Snapshots {
    connection: Connection,
    path: PathBuf,
    root: PathBuf,
}

impl Snapshots {
    /// Opens the snapshots of the workspace at `root`, which are kept in `file`. All methods block.
    pub fn open(file: &Path, root: &Path) -> Result<Self> {
        file.parent().map_or(Ok(()), make_private_folder)?;
        Ok(Self { connection: database::open(file, &[SCHEMA])?, path: file.to_owned(), root: root.to_owned() })
    }

    fn failed(&self) -> impl Fn(rusqlite::Error) -> StoreError + use<> {
        let path = self.path.clone();
        move |error| StoreError::sqlite(&path, &error)
    }

    /// Stores the workspace as it is now. Fails with the reason if it is too large to cover.
    pub fn take(&mut self, coverage: &Coverage) -> Result<std::result::Result<SnapshotId, String>> {
        let (found, failed, root) = (scan::scan(&self.root, coverage), self.failed(), &handle(&self.root)?);
        let Ok(found) = found else { return Ok(found.map(|_| 0)) };
        let store = |transaction: &Transaction| {
            transaction.execute("INSERT INTO snapshots VALUES (NULL, ?)", [Timestamp::now().as_second()])?;
            let id = transaction.last_insert_rowid();
            let mut open = transaction.prepare("SELECT path, stamp FROM versions WHERE until IS NULL")?;
            let mut known: HashMap<String, String> =
                open.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
            let close = |path: &str| {
                transaction
                    .prepare_cached("UPDATE versions SET until = ? WHERE path = ? AND until IS NULL")?
                    .execute((id, path))
            };
            for file in found {
                if known.remove(&file.path).is_some_and(|stamp| stamp == file.stamp) {
                    continue;
                }
                let (content, stamp) =
                    (file.content(root, coverage), if file.is_settled { file.stamp.as_str() } else { "" });
                let version = Version {
                    hash: content.as_ref().map_or_else(
                        || format!("{UNCOVERED}{}", file.stamp),
                        |content| blake3::hash(content).to_hex().to_string(),
                    ),
                    mode: file.mode,
                };
                // It may only have been touched.
                let restamp =
                    "UPDATE versions SET stamp = ? WHERE path = ? AND until IS NULL AND hash = ? AND mode = ?";
                if transaction.prepare_cached(restamp)?.execute((stamp, &file.path, &version.hash, version.mode))? > 0 {
                    continue;
                }
                close(&file.path)?;
                let row = (&file.path, id, &version.hash, version.mode, stamp, file.changed_ms);
                transaction.prepare_cached("INSERT INTO versions VALUES (?, ?, NULL, ?, ?, ?, ?)")?.execute(row)?;
                if let Some(content) = content {
                    transaction
                        .prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?)")?
                        .execute((&version.hash, content))?;
                }
            }
            known.keys().try_for_each(|gone| close(gone).map(drop)).map(|()| id)
        };
        // On the disk before the change that it is there to undo.
        write(&mut self.connection, true, store).map(Ok).map_err(failed)
    }

    /// `None` if the snapshot has been dropped for its age.
    pub fn listing(&self, id: SnapshotId) -> Result<Option<Listing>> {
        let read = || {
            if !self.connection.prepare("SELECT 1 FROM snapshots WHERE id = ?")?.exists([id])? {
                return Ok(None);
            }
            let mut statement = self
                .connection
                .prepare("SELECT path, hash, mode FROM versions WHERE since <= ?1 AND (until IS NULL OR until > ?1)")?;
            statement
                .query_map([id], |row| Ok((row.get(0)?, Version { hash: row.get(1)?, mode: row.get(2)? })))?
                .collect::<rusqlite::Result<_>>()
                .map(Some)
        };
        read().map_err(self.failed())
    }

    /// The paths that changed after snapshot `from`, up to snapshot `to`, each with the time if that is known.
    pub fn changed(&self, from: SnapshotId, to: SnapshotId) -> Result<BTreeMap<String, Option<Timestamp>>> {
        let sql = "SELECT path, '', 0 FROM versions WHERE until > ?1 AND until <= ?2
                   UNION ALL SELECT path, time, since FROM versions WHERE since > ?1 AND since <= ?2 ORDER BY 3";
        let change = |row: &rusqlite::Row| {
            Ok((row.get(0)?, row.get(1).ok().and_then(|time| Timestamp::from_millisecond(time).ok())))
        };
        let read =
            || self.connection.prepare_cached(sql)?.query_map([from, to], change)?.collect::<rusqlite::Result<_>>();
        read().map_err(self.failed())
    }

    /// The oldest snapshot that is still kept.
    pub fn oldest(&self) -> Result<SnapshotId> {
        self.connection
            .query_row("SELECT coalesce(min(id), 0) FROM snapshots", [], |row| row.get(0))
            .map_err(self.failed())
    }

    /// A file's bytes or a link's target; `None` if it is not covered.
    pub fn content(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let content =
            self.connection.query_row("SELECT data FROM contents WHERE hash = ?", [&version.hash], |row| row.get(0));
        content.optional().map_err(self.failed())
    }

    /// Drops the snapshots that are older than `age`, or not among the latest `most`.
    pub fn prune(&mut self, age: Duration, most: u64) -> Result<()> {
        let (cutoff, failed) = (Timestamp::now().as_second() - database::signed(age.as_secs()), self.failed());
        let prune = |transaction: &Transaction| {
            let old = "DELETE FROM snapshots WHERE id < (SELECT max(id) FROM snapshots) AND (time < ? OR id <= (SELECT max(id) FROM snapshots) - ?)";
            let ended = "DELETE FROM versions WHERE until <= (SELECT min(id) FROM snapshots)";
            if transaction.execute(old, (cutoff, database::signed(most)))? > 0 && transaction.execute(ended, [])? > 0 {
                transaction.execute("DELETE FROM contents WHERE hash NOT IN (SELECT hash FROM versions)", [])?;
            }
            Ok(())
        };
        write(&mut self.connection, false, prune).map_err(failed)
    }
}

fn handle(folder: &Path) -> Result<cap_std::fs::Dir> {
    cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority())
        .map_err(|error| StoreError::io(folder, &error))
}
