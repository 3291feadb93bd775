//! Taking a snapshot. Files are read outside any transaction, and one short transaction then records what was seen.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use cap_std::fs::Dir;
use jiff::Timestamp;

use super::contents::{ContentWriter, hash_of};
use super::retention::ERASURE;
use super::scan::{Cover, Entry, Scan};
use super::version::{FINE_TICK, REBUILT, Stat, UNCOVERED, is_missing};
use super::{Limits, Listing, Progress, Scope, SnapshotId, Snapshots, Version, names};
use crate::database::{Connection, READ, SYNCED, SqlResult, UNSYNCED, params};
use crate::{Result, StoreError};

const ATTEMPTS: u32 = 5;
/// A fresh file of this size is worth a moment's wait, after which the next snapshot need not read it again.
const WORTH_SETTLING_BYTES: u64 = 1 << 20;

/// When a snapshot is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// The snapshot is there to undo what follows, so it must survive a loss of power.
    BeforeChange,
    /// It only tells who changed what.
    AfterChange,
}

#[derive(Debug)]
pub struct Taken {
    pub id: SnapshotId,
    /// The outermost files and folders in its scope that it could not bring back, as absolute paths. Rebuilt folders
    /// are not among them.
    pub uncovered: Vec<PathBuf>,
}

/// A path that is not as it was last seen.
struct Update<'a> {
    path: &'a str,
    /// `None` if it is gone.
    found: Option<(Stat, Version)>,
    was_known: bool,
}

/// How a scan differs from what was last seen.
struct Differences<'a> {
    /// Those that can be recorded without reading a file.
    updates: Vec<Update<'a>>,
    /// The files that have to be read.
    to_copy: Vec<&'a Entry>,
}

impl Snapshots {
    /// Stores what is in `scope` now, on behalf of `run`.
    pub fn take(
        &mut self,
        run: &str,
        scope: &Scope,
        moment: Moment,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Taken> {
        for _ in 0..ATTEMPTS {
            if let Some(taken) = self.try_to_take(run, scope, moment, limits, progress)? {
                return Ok(taken);
            }
        }
        let problem = "snapshots kept being dropped while a new one was taken. Try again.".to_owned();
        Err(StoreError::Unusable { path: self.database.location(), problem })
    }

    /// What a snapshot of `scope` would leave uncovered. Nothing is read or stored.
    pub fn uncovered(&self, scope: &Scope, limits: &Limits) -> Result<Vec<PathBuf>> {
        let known = self.last_seen(scope)?;
        let scan = self.scan(scope, limits, &known)?;
        Ok(scan.walked.iter().filter(|entry| is_uncovered(entry)).map(|entry| self.full_path(&entry.path)).collect())
    }

    /// `None` if something that it relied on was dropped in the meantime.
    fn try_to_take(
        &mut self,
        run: &str,
        scope: &Scope,
        moment: Moment,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Option<Taken>> {
        let base = self.database.run_blocking(READ, |connection| self.latest(connection))?;
        let known = self.last_seen(scope)?;
        let scan = self.scan(scope, limits, &known)?;
        let mut uncovered = Vec::new();
        for entry in scan.walked.iter().filter(|entry| is_uncovered(entry)) {
            uncovered.push(self.full_path(&entry.path));
            if *scope == Scope::Whole && entry.cover == Cover::TooLarge && entry.stat.is_folder() {
                self.too_large.insert(entry.path.clone());
            }
        }

        let Differences { mut updates, to_copy } = compare(&scan, &known);
        progress.begin(to_copy.len() as u64, to_copy.iter().map(|entry| entry.stat.size).sum());
        let root = super::open_folder(&self.root)?;
        let mut contents = ContentWriter::new(self, progress);
        for entry in to_copy {
            let version = match store_content(&root, entry, &mut contents)? {
                Ok(version) => Some(version),
                Err(error) if is_missing(&error) => None,
                Err(_) => {
                    uncovered.push(self.full_path(&entry.path));
                    Some(uncovered_version(entry.stat))
                }
            };
            let found = version.map(|version| (entry.stat, version));
            updates.push(Update { path: &entry.path, found, was_known: known.contains_key(&entry.path) });
            progress.add_file();
        }

        let access = if moment == Moment::BeforeChange { SYNCED } else { UNSYNCED };
        let id = self.database.run_blocking(access, |connection| {
            connection.advisory_lock(&self.key)?;
            if self.has_erasure_after(connection, base)? {
                return Ok(None);
            }
            let has_all_chunks = contents.finish(connection)?;
            if !has_all_chunks {
                return Ok(None);
            }

            let overtaken = self.changed_after(connection, base)?;
            let id = self.add_snapshot(connection, run, &scope.stored())?;
            for update in &updates {
                self.record(connection, id, update, overtaken.contains(update.path))?;
            }
            Ok(Some(id))
        })?;
        Ok(id.map(|id| Taken { id, uncovered }))
    }

    pub(super) fn latest(&self, connection: &Connection) -> SqlResult<SnapshotId> {
        let sql = "SELECT id FROM file_snapshots WHERE folder = ? ORDER BY id DESC LIMIT 1";
        let id: Option<SnapshotId> = connection.value(sql, params![self.key])?;
        Ok(id.unwrap_or_default())
    }

    /// The latest snapshot is never dropped, so no id is given twice. The first comes from the clock, so that none is
    /// even if a damaged database has been moved away.
    pub(super) fn add_snapshot(&self, connection: &Connection, run: &str, scope: &str) -> SqlResult<SnapshotId> {
        let now = Timestamp::now().as_second();
        let id = match self.latest(connection)? {
            0 => now * 1000 + 1,
            latest => latest + 1,
        };
        let sql = "INSERT INTO file_snapshots (folder, id, time, run, scope) VALUES (?, ?, ?, ?, ?)";
        connection.execute(sql, params![self.key, id, now, run, scope])?;
        Ok(id)
    }

    fn has_erasure_after(&self, connection: &Connection, id: SnapshotId) -> SqlResult<bool> {
        let sql = "SELECT id FROM file_snapshots WHERE folder = ? AND id > ? AND scope = ? LIMIT 1";
        let erasure: Option<SnapshotId> = connection.value(sql, params![self.key, id, ERASURE])?;
        Ok(erasure.is_some())
    }

    /// The paths that a snapshot later than `id` has found changed.
    fn changed_after(&self, connection: &Connection, id: SnapshotId) -> SqlResult<HashSet<String>> {
        let sql = "SELECT path FROM file_versions WHERE folder = ?1 AND since > ?2
                   UNION ALL SELECT path FROM file_versions WHERE folder = ?1 AND until > ?2";
        let paths: Vec<String> = connection.all(sql, params![self.key, id], |row| row.get(0))?;
        Ok(paths.into_iter().collect())
    }

    /// `is_overtaken` if another snapshot has recorded a change of the path while this one was being taken.
    fn record(&self, connection: &Connection, id: SnapshotId, update: &Update, is_overtaken: bool) -> SqlResult<()> {
        let key = &self.key;
        let path = update.path;
        let stat = update.found.as_ref().map(|(stat, _)| *stat);
        if is_overtaken && Stat::at(&self.full_path(path)).ok() != Some(stat) {
            // The file has changed since this snapshot saw it, so what the other one has recorded is newer.
            return Ok(());
        }

        if update.was_known || is_overtaken {
            if let Some((_, version)) = &update.found
                && self.refresh(connection, path, version)?
            {
                return Ok(());
            }
            let close = "UPDATE file_versions SET until = ? WHERE folder = ? AND path = ? AND until IS NULL";
            connection.execute(close, params![id, key, path])?;
        }

        if let Some((_, Version { hash, mode, stamp, changed_ms, attributes })) = &update.found {
            let add = "INSERT INTO file_versions (folder, path, since, hash, mode, stamp, time, attributes)
                       VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
            connection.execute(add, params![key, path, id, hash, mode, stamp, changed_ms, attributes])?;
        }
        Ok(())
    }

    /// A file that was only touched keeps its version. False if `found` differs in more.
    fn refresh(&self, connection: &Connection, path: &str, found: &Version) -> SqlResult<bool> {
        let sql = "UPDATE file_versions SET stamp = ?
                   WHERE folder = ? AND path = ? AND until IS NULL AND hash = ? AND mode = ? AND attributes = ?";
        let Version { hash, mode, stamp, attributes, .. } = found;
        let changed = connection.execute(sql, params![stamp, self.key, path, hash, mode, attributes])?;
        Ok(changed > 0)
    }
}

fn compare<'a>(scan: &'a Scan, known: &'a Listing) -> Differences<'a> {
    let mut updates = Vec::new();
    let mut to_copy = Vec::new();
    let mut seen: HashSet<&str> = scan.skipped.iter().map(String::as_str).collect();
    for entry in scan.walked.iter().chain(&scan.looked_up) {
        seen.insert(&entry.path);
        let version = if entry.stat.is_folder() {
            folder_version(entry)
        } else if entry.is_stored(known) {
            continue;
        } else if entry.cover == Cover::Covered {
            to_copy.push(entry);
            continue;
        } else {
            uncovered_version(entry.stat)
        };

        let last = known.get(&entry.path);
        let is_unchanged = last.is_some_and(|last| last.hash == version.hash && last.mode == version.mode);
        if !is_unchanged {
            let found = Some((entry.stat, version));
            updates.push(Update { path: &entry.path, found, was_known: last.is_some() });
        }
    }
    for path in known.keys().filter(|path| !seen.contains(path.as_str())) {
        updates.push(Update { path, found: None, was_known: true });
    }
    Differences { updates, to_copy }
}

fn is_uncovered(entry: &Entry) -> bool {
    matches!(entry.cover, Cover::TooLarge | Cover::Unreadable)
}

fn folder_version(entry: &Entry) -> Version {
    let hash = match entry.cover {
        Cover::Covered => hash_of(&[]),
        Cover::Rebuilt => REBUILT.to_owned(),
        Cover::TooLarge | Cover::Unreadable | Cover::Omitted => UNCOVERED.to_owned(),
    };
    // By its time of birth, a rebuilt folder is known again after a move.
    let stamp = if entry.cover == Cover::Rebuilt { entry.stat.stamp() } else { String::new() };
    entry.stat.version(hash, stamp)
}

fn uncovered_version(stat: Stat) -> Version {
    stat.version(format!("{UNCOVERED}{}", stat.stamp()), stat.stamp())
}

/// Stores a file's content and attributes, or a link's target. The inner error is that of reading the file.
fn store_content(root: &Dir, entry: &Entry, contents: &mut ContentWriter) -> Result<io::Result<Version>> {
    let stat = entry.stat;
    if stat.size >= WORTH_SETTLING_BYTES {
        std::thread::sleep(stat.unsettled_for().min(FINE_TICK));
    }
    let mut stamp = stat.stamp();
    if !stat.unsettled_for().is_zero() {
        // No file has this stamp, so the next snapshot reads it again.
        stamp.push_str(" fresh");
    }

    let path = names::decode(&entry.path);
    let mut attributes = String::new();
    let hash = if stat.is_link() {
        match root.read_link_contents(&path) {
            Ok(target) => {
                let target = names::encode(target.as_os_str());
                contents.add(target.as_bytes(), target.len() as u64)?
            }
            Err(error) => Err(error),
        }
    } else {
        match root.open(&path) {
            Ok(file) => {
                attributes = contents.add_attributes(&file)?;
                contents.add(file, stat.size)?
            }
            // An empty file is covered even if it may not be read.
            Err(_) if stat.size == 0 => contents.add(io::empty(), 0)?,
            Err(error) => Err(error),
        }
    };
    Ok(hash.map(|hash| Version { attributes, ..stat.version(hash, stamp) }))
}
