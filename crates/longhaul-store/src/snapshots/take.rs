//! Taking a snapshot. Files are read outside any transaction, and one short transaction then records what was seen.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cap_std::fs::Dir;
use jiff::Timestamp;

use super::contents::{Contents, hash_of};
use super::retention::ERASURE;
use super::scan::{Cover, Entry};
use super::version::{FINE_TICK, REBUILT, Stat, UNCOVERED, is_missing};
use super::{Limits, Scope, SnapshotId, Snapshots, Version, names};
use crate::database::{Link, READ, SYNCED, Sql, UNSYNCED, params};
use crate::{Result, StoreError};

const ATTEMPTS: u32 = 5;
/// A fresh file of this size is worth a moment's wait, after which the next snapshot need not read it again.
const WORTH_SETTLING_BYTES: u64 = 1 << 20;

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

/// How far a snapshot has come with the files that it has to copy, for another thread to watch.
#[derive(Debug, Default)]
pub struct Progress {
    copied_files: AtomicU64,
    files: AtomicU64,
    copied_bytes: AtomicU64,
    bytes: AtomicU64,
    is_stopped: AtomicBool,
}

impl Progress {
    /// How many are done, and of how many.
    pub fn files(&self) -> (u64, u64) {
        (self.copied_files.load(Ordering::Relaxed), self.files.load(Ordering::Relaxed))
    }

    /// How many are done, and of how many.
    pub fn bytes(&self) -> (u64, u64) {
        (self.copied_bytes.load(Ordering::Relaxed), self.bytes.load(Ordering::Relaxed))
    }

    /// Makes the snapshot fail soon, unless it has nothing left to copy.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    fn begin(&self, entries: &[&Entry]) {
        self.copied_files.store(0, Ordering::Relaxed);
        self.copied_bytes.store(0, Ordering::Relaxed);
        self.files.store(entries.len() as u64, Ordering::Relaxed);
        self.bytes.store(entries.iter().map(|entry| entry.stat.size).sum(), Ordering::Relaxed);
    }

    pub(super) fn add_bytes(&self, bytes: u64) {
        self.copied_bytes.fetch_add(bytes, Ordering::Relaxed);
    }
}

/// A path that is not as it was last seen.
struct Update<'a> {
    path: &'a str,
    /// `None` if it is gone.
    found: Option<(Stat, Version)>,
    was_known: bool,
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
        Err(StoreError::Unusable { path: self.database.place(), problem })
    }

    /// What a snapshot of `scope` would leave uncovered. Nothing is read or stored.
    pub fn uncovered(&self, scope: &Scope, limits: &Limits) -> Result<Vec<PathBuf>> {
        let scan = self.scan(scope, limits, &self.last_seen(scope)?)?;
        Ok(scan.walked.iter().filter(|entry| is_uncovered(entry)).map(|entry| self.place(&entry.path)).collect())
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
        let base = self.database.with_here(READ, |link| self.latest(link))?;
        let known = self.last_seen(scope)?;
        let scan = self.scan(scope, limits, &known)?;
        let mut uncovered = Vec::new();
        for entry in scan.walked.iter().filter(|entry| is_uncovered(entry)) {
            uncovered.push(self.place(&entry.path));
            if *scope == Scope::Whole && entry.cover == Cover::TooLarge && entry.stat.is_folder() {
                self.too_large.insert(entry.path.clone());
            }
        }

        let mut updates = Vec::new();
        let mut to_copy = Vec::new();
        let mut seen: HashSet<&str> = scan.passed_over.iter().map(String::as_str).collect();
        for entry in scan.walked.iter().chain(&scan.looked_up) {
            seen.insert(&entry.path);
            let version = match entry.cover {
                _ if entry.stat.is_folder() => folder_version(entry),
                _ if entry.is_stored(&known) => continue,
                Cover::Covered => {
                    to_copy.push(entry);
                    continue;
                }
                _ => uncovered_version(entry.stat),
            };
            let last = known.get(&entry.path);
            if !last.is_some_and(|last| last.hash == version.hash && last.mode == version.mode) {
                let found = Some((entry.stat, version));
                updates.push(Update { path: &entry.path, found, was_known: last.is_some() });
            }
        }
        for path in known.keys().filter(|path| !seen.contains(path.as_str())) {
            updates.push(Update { path, found: None, was_known: true });
        }

        progress.begin(&to_copy);
        let root = super::handle(&self.root)?;
        let mut contents = Contents::new(self, progress);
        for entry in to_copy {
            let version = match copy(&root, entry, &mut contents)? {
                Ok(version) => Some(version),
                Err(error) if is_missing(&error) => None,
                Err(_) => {
                    uncovered.push(self.place(&entry.path));
                    Some(uncovered_version(entry.stat))
                }
            };
            let found = version.map(|version| (entry.stat, version));
            updates.push(Update { path: &entry.path, found, was_known: known.contains_key(&entry.path) });
            progress.copied_files.fetch_add(1, Ordering::Relaxed);
        }

        let access = if moment == Moment::BeforeChange { SYNCED } else { UNSYNCED };
        let id = self.database.with_here(access, |link| {
            link.take_turn(&self.folder)?;
            let erasure = "SELECT id FROM file_snapshots WHERE folder = ? AND id > ? AND scope = ? LIMIT 1";
            let was_erased = link.value::<SnapshotId>(erasure, params![self.folder, base, ERASURE])?.is_some();
            if was_erased || !contents.finish(link)? {
                return Ok(None);
            }
            let overtaken = self.changed_after(link, base)?;
            let id = self.add_snapshot(link, run, &scope.stored())?;
            for update in &updates {
                self.record(link, id, update, overtaken.contains(update.path))?;
            }
            Ok(Some(id))
        })?;
        Ok(id.map(|id| Taken { id, uncovered }))
    }

    pub(super) fn latest(&self, link: &Link) -> Sql<SnapshotId> {
        let sql = "SELECT id FROM file_snapshots WHERE folder = ? ORDER BY id DESC LIMIT 1";
        Ok(link.value(sql, params![self.folder])?.unwrap_or_default())
    }

    /// The latest snapshot is never dropped, so no id is given twice. The first comes from the clock, so that none is
    /// even if a damaged database has been moved away.
    pub(super) fn add_snapshot(&self, link: &Link, run: &str, scope: &str) -> Sql<SnapshotId> {
        let now = Timestamp::now().as_second();
        let id = match self.latest(link)? {
            0 => now * 1000 + 1,
            latest => latest + 1,
        };
        let sql = "INSERT INTO file_snapshots (folder, id, time, run, scope) VALUES (?, ?, ?, ?, ?)";
        link.execute(sql, params![self.folder, id, now, run, scope])?;
        Ok(id)
    }

    fn changed_after(&self, link: &Link, id: SnapshotId) -> Sql<HashSet<String>> {
        let sql = "SELECT path FROM file_versions WHERE folder = ?1 AND since > ?2
                   UNION ALL SELECT path FROM file_versions WHERE folder = ?1 AND until > ?2";
        Ok(HashSet::from_iter(link.all(sql, params![self.folder, id], |row| row.get::<String>(0))?))
    }

    /// `is_overtaken` if another snapshot has recorded a change of the path while this one was being taken.
    fn record(&self, link: &Link, id: SnapshotId, update: &Update, is_overtaken: bool) -> Sql<()> {
        let folder = &self.folder;
        let path = update.path;
        let stat = update.found.as_ref().map(|(stat, _)| *stat);
        if is_overtaken && Stat::at(&self.place(path)).ok() != Some(stat) {
            // The other one has seen it later.
            return Ok(());
        }
        if update.was_known || is_overtaken {
            // It may only have been touched.
            let restamp = "UPDATE file_versions SET stamp = ?
                           WHERE folder = ? AND path = ? AND until IS NULL AND hash = ? AND mode = ?";
            if let Some((_, version)) = &update.found
                && link.execute(restamp, params![version.stamp, folder, path, version.hash, version.mode])? > 0
            {
                return Ok(());
            }
            let close = "UPDATE file_versions SET until = ? WHERE folder = ? AND path = ? AND until IS NULL";
            link.execute(close, params![id, folder, path])?;
        }
        if let Some((_, Version { hash, mode, stamp, changed_ms })) = &update.found {
            let add = "INSERT INTO file_versions (folder, path, since, hash, mode, stamp, time)
                       VALUES (?, ?, ?, ?, ?, ?, ?)";
            link.execute(add, params![folder, path, id, hash, mode, stamp, changed_ms])?;
        }
        Ok(())
    }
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
    entry.stat.version(hash, String::new())
}

fn uncovered_version(stat: Stat) -> Version {
    stat.version(format!("{UNCOVERED}{}", stat.stamp()), stat.stamp())
}

/// The inner error is that of reading the file.
fn copy(root: &Dir, entry: &Entry, contents: &mut Contents) -> Result<io::Result<Version>> {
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
    let hash = if stat.is_link() {
        match root.read_link_contents(&path) {
            Ok(target) => {
                let target = names::encode(target.as_os_str());
                contents.add(target.as_bytes(), target.len() as u64)?
            }
            Err(error) => Err(error),
        }
    } else if stat.size == 0 {
        contents.add(io::empty(), 0)?
    } else {
        match root.open(&path) {
            Ok(file) => contents.add(file, stat.size)?,
            Err(error) => Err(error),
        }
    };
    Ok(hash.map(|hash| stat.version(hash, stamp)))
}
