//! Snapshots of a workspace's files, which know nothing of git. In SQLite, each workspace has a database for them.
//!
//! Each version of a file is stored once, with the range of snapshots that it is in. So a snapshot costs a look at
//! every file's size and times, and a write for each that changed.

mod restore;
mod scan;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub use self::scan::Coverage;
use crate::database::{Database, Link, READ, Row, SYNCED, UNSYNCED, make_private_folder, params, signed};
use crate::{Result, Store, StoreError};

pub(crate) const FOLDER: &str = "snapshots";
pub(crate) const MIGRATIONS: &[&str] =
    &[include_str!("../../migrations/files/001_snapshots.sql"), include_str!("../../migrations/files/002_folders.sql")];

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

/// All methods block.
pub struct Snapshots {
    database: Arc<Database>,
    /// Tells the workspaces apart where they share tables.
    folder: String,
    root: PathBuf,
}

impl Store {
    /// Opens the snapshots of the workspace at `root`. `key` stands for it, and can be a file's name. It blocks.
    pub fn snapshots(&self, key: &str, root: &Path) -> Result<Snapshots> {
        if self.is_shared() {
            return Ok(Snapshots {
                database: Arc::clone(&self.journal),
                folder: key.to_owned(),
                root: root.to_owned(),
            });
        }
        make_private_folder(&self.home.join(FOLDER))?;
        let database = Database::open(&self.home.join(FOLDER).join(format!("{key}.db")), MIGRATIONS)?;
        Ok(Snapshots { database: Arc::new(database), folder: String::new(), root: root.to_owned() })
    }
}

impl Snapshots {
    /// Stores the workspace as it is now. Fails with the reason if it is too large to cover.
    pub fn take(&self, coverage: &Coverage) -> Result<std::result::Result<SnapshotId, String>> {
        let (found, folder, root) = (scan::scan(&self.root, coverage), &self.folder, &handle(&self.root)?);
        let Ok(found) = found else { return Ok(found.map(|_| 0)) };
        let store = |link: &Link| {
            link.take_turn(folder)?;
            // The latest is never dropped, so no id is given twice. The first comes from the clock, so that none is even
            // if a damaged database has been moved away.
            let next = "INSERT INTO file_snapshots (folder, id, time)
                        SELECT ?1, coalesce(max(id), CAST(?2 AS BIGINT) * 1000) + 1, ?2 FROM file_snapshots WHERE folder = ?1 RETURNING id";
            let id: SnapshotId = link.value(next, params![folder, Timestamp::now().as_second()])?.unwrap_or_default();
            let open = "SELECT path, stamp FROM file_versions WHERE folder = ? AND until IS NULL";
            let mut known: HashMap<String, String> =
                HashMap::from_iter(link.all(open, params![folder], |row| Ok((row.get(0)?, row.get(1)?)))?);
            let close = |path: &str| {
                let sql = "UPDATE file_versions SET until = ? WHERE folder = ? AND path = ? AND until IS NULL";
                link.execute(sql, params![id, folder, path]).map(drop)
            };
            for file in &found {
                let earlier = known.remove(&file.path);
                if earlier.as_ref() == Some(&file.stamp) {
                    continue;
                }
                let (content, stamp) =
                    (file.content(root, coverage), if file.is_settled { file.stamp.as_str() } else { "" });
                let hash = content.as_ref().map_or_else(
                    || format!("{UNCOVERED}{}", file.stamp),
                    |content| blake3::hash(content).to_hex().to_string(),
                );
                if earlier.is_some() {
                    // It may only have been touched.
                    let restamp = "UPDATE file_versions SET stamp = ?
                                   WHERE folder = ? AND path = ? AND until IS NULL AND hash = ? AND mode = ?";
                    if link.execute(restamp, params![stamp, folder, file.path, hash, file.mode])? > 0 {
                        continue;
                    }
                    close(&file.path)?;
                }
                let add = "INSERT INTO file_versions (folder, path, since, hash, mode, stamp, time) VALUES (?, ?, ?, ?, ?, ?, ?)";
                link.execute(add, params![folder, file.path, id, hash, file.mode, stamp, file.changed_ms])?;
                if let Some(content) = content {
                    let keep = "INSERT INTO file_contents (folder, hash, data) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
                    link.execute(keep, params![folder, hash, content])?;
                }
            }
            known.keys().try_for_each(|gone| close(gone)).map(|()| id)
        };
        // On the disk before the change that it is there to undo.
        self.database.with_here(SYNCED, store).map(Ok)
    }

    /// `None` if the snapshot has been dropped for its age.
    pub fn listing(&self, id: SnapshotId) -> Result<Option<Listing>> {
        self.database.with_here(READ, |link| {
            let values = params![self.folder, id];
            if link.value::<i64>("SELECT id FROM file_snapshots WHERE folder = ? AND id = ?", values)?.is_none() {
                return Ok(None);
            }
            let sql = "SELECT path, hash, mode FROM file_versions WHERE folder = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2)";
            let entry = |row: &Row| Ok((row.get(0)?, Version { hash: row.get(1)?, mode: row.get(2)? }));
            Ok(Some(Listing::from_iter(link.all(sql, values, entry)?)))
        })
    }

    /// The paths that changed after snapshot `from`, up to snapshot `to`, each with the time if that is known.
    pub fn changed(&self, from: SnapshotId, to: SnapshotId) -> Result<BTreeMap<String, Option<Timestamp>>> {
        let sql = "SELECT path, NULL, 0 FROM file_versions WHERE folder = ?1 AND until > ?2 AND until <= ?3
                   UNION ALL SELECT path, time, since FROM file_versions WHERE folder = ?1 AND since > ?2 AND since <= ?3
                   ORDER BY 3";
        let change =
            |row: &Row| Ok((row.get(0)?, row.get(1).ok().and_then(|time| Timestamp::from_millisecond(time).ok())));
        // The last for each path counts.
        Ok(self
            .database
            .with_here(READ, |link| link.all(sql, params![self.folder, from, to], change))?
            .into_iter()
            .collect())
    }

    /// The oldest snapshot that is still kept.
    pub fn oldest(&self) -> Result<SnapshotId> {
        let sql = "SELECT coalesce(min(id), 0) FROM file_snapshots WHERE folder = ?";
        Ok(self.database.with_here(READ, |link| link.value(sql, params![self.folder]))?.unwrap_or_default())
    }

    /// A file's bytes or a link's target; `None` if it is not covered.
    pub fn content(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT data FROM file_contents WHERE folder = ? AND hash = ?";
        self.database.with_here(READ, |link| link.value(sql, params![self.folder, version.hash]))
    }

    /// Drops the snapshots that are older than `age`, or not among the latest `most`.
    pub fn prune(&self, age: Duration, most: u64) -> Result<()> {
        let (cutoff, folder) = (Timestamp::now().as_second() - signed(age.as_secs()), &self.folder);
        self.database.with_here(UNSYNCED, |link| {
            link.take_turn(folder)?;
            let latest = "SELECT coalesce(max(id), 0) FROM file_snapshots WHERE folder = ?";
            let latest: SnapshotId = link.value(latest, params![folder])?.unwrap_or_default();
            let old = "DELETE FROM file_snapshots WHERE folder = ? AND id < ? AND (time < ? OR id <= ?)";
            let ended = "DELETE FROM file_versions WHERE folder = ?1 AND until <= (SELECT min(id) FROM file_snapshots WHERE folder = ?1)";
            let unused = "DELETE FROM file_contents WHERE folder = ?1 AND hash IN
                          (SELECT hash FROM file_contents WHERE folder = ?1 EXCEPT SELECT hash FROM file_versions WHERE folder = ?1)";
            if link.execute(old, params![folder, latest, cutoff, latest - signed(most)])? > 0 && link.execute(ended, params![folder])? > 0 {
                link.execute(unused, params![folder])?;
            }
            Ok(())
        })
    }
}

fn handle(folder: &Path) -> Result<cap_std::fs::Dir> {
    cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority())
        .map_err(|error| StoreError::io(folder, &error))
}
