//! Dropping snapshots: for their age, or with their run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::history::lifetime;
use super::{Scope, SnapshotId, Snapshots, names};
use crate::database::{Link, SYNCED, Sql, UNSYNCED, params, signed, sqlite};
use crate::{Result, Store};

/// The scope of the empty snapshot that an erasure leaves. It keeps the erased ids from being given again, and tells a
/// snapshot that is under way that what it has looked up may be gone.
pub(super) const ERASURE: &str = "erasure";

const CONTENT_TABLES: [&str; 2] = ["file_chunks", "file_contents"];

/// A run whose snapshots are to go.
#[derive(Debug, Default)]
pub struct Erasure {
    pub run: String,
    /// The snapshots that its journal names. Those from before format 3 do not say whose they are.
    pub named: BTreeSet<SnapshotId>,
    /// The snapshots that the run shares with its forks, or with the run that it is a fork of, each with such a run.
    pub heirs: BTreeMap<SnapshotId, String>,
    /// Whether the workspace has no other run.
    pub is_last: bool,
}

impl Store {
    /// Drops all that only one run needs of a workspace's snapshots, and gives the room back. It blocks.
    pub fn erase_snapshots(&self, key: &str, root: &Path, erasure: &Erasure) -> Result<()> {
        if !self.is_shared() {
            let file = self.snapshots_file(key);
            if !file.exists() {
                return Ok(());
            }
            // This needs no room on the disk, and works on a damaged file.
            if erasure.is_last && !sqlite::is_open_elsewhere(&file) {
                return sqlite::remove_database(&file);
            }
        }
        let snapshots = self.snapshots(key, root)?;
        snapshots.database.with_here(SYNCED, |link| snapshots.erase(link, erasure))?;
        for table in CONTENT_TABLES {
            snapshots.drop_unused_in_portions(table)?;
        }
        snapshots.database.reclaim()
    }
}

impl Snapshots {
    /// Drops the snapshots that are older than `age`, or not among the latest `most`.
    pub fn prune(&mut self, age: Duration, most: u64) -> Result<()> {
        // A folder that was too large may have shrunk.
        self.too_large.clear();
        let cutoff = Timestamp::now().as_second() - signed(age.as_secs());
        let folder = &self.folder;
        self.database.with_here(UNSYNCED, |link| {
            link.take_turn(folder)?;
            let latest = self.latest(link)?;
            let old = "DELETE FROM file_snapshots WHERE folder = ? AND id < ? AND (time < ? OR id <= ?)";
            if link.execute(old, params![folder, latest, cutoff, latest - signed(most)])? == 0 {
                return Ok(());
            }
            let ended = "DELETE FROM file_versions
                         WHERE folder = ?1 AND until <= (SELECT min(id) FROM file_snapshots WHERE folder = ?1)";
            if link.execute(ended, params![folder])? == 0 {
                return Ok(());
            }
            self.drop_unused_parts(link)?;
            for table in CONTENT_TABLES {
                let sql = format!("DELETE FROM {table} WHERE folder = ?1 AND hash IN ({})", unused_hashes(table));
                link.execute(&sql, params![folder])?;
            }
            Ok(())
        })
    }

    fn erase(&self, link: &Link, erasure: &Erasure) -> Sql<()> {
        let folder = &self.folder;
        link.take_turn(folder)?;
        let sql = "SELECT id, run, scope FROM file_snapshots WHERE folder = ?";
        let snapshots: Vec<(SnapshotId, String, String)> =
            link.all(sql, params![folder], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        self.add_snapshot(link, "", ERASURE)?;

        let mut kept = Sights::default();
        for (id, run, scope) in snapshots {
            let is_own = run == erasure.run || (run.is_empty() && (erasure.is_last || erasure.named.contains(&id)));
            let heir = erasure.heirs.get(&id);
            if scope == ERASURE || (is_own && heir.is_none()) {
                link.execute("DELETE FROM file_snapshots WHERE folder = ? AND id = ?", params![folder, id])?;
                continue;
            }
            if is_own {
                let hand_over = "UPDATE file_snapshots SET run = ? WHERE folder = ? AND id = ?";
                link.execute(hand_over, params![heir, folder, id])?;
            }
            kept.add(id, &Scope::parse(&scope));
        }

        let mut unseen = Vec::new();
        link.each("SELECT path, since, until FROM file_versions WHERE folder = ?", params![folder], |row| {
            let path: String = row.get("path")?;
            let lifetime = lifetime(row)?;
            if !kept.include(&path, &lifetime) {
                unseen.push((path, lifetime.start));
            }
            Ok(())
        })?;
        for (path, since) in unseen {
            let sql = "DELETE FROM file_versions WHERE folder = ? AND path = ? AND since = ?";
            link.execute(sql, params![folder, path, since])?;
        }
        self.drop_unused_parts(link)
    }

    fn drop_unused_parts(&self, link: &Link) -> Sql<()> {
        let sql = "DELETE FROM file_parts WHERE folder = ?1 AND content IN (
                       SELECT content FROM file_parts WHERE folder = ?1
                       EXCEPT SELECT hash FROM file_versions WHERE folder = ?1)";
        link.execute(sql, params![self.folder]).map(drop)
    }

    /// Contents may be gigabytes, which a full disk has no room to delete at once.
    fn drop_unused_in_portions(&self, table: &str) -> Result<()> {
        let find = format!("SELECT hash FROM {table} WHERE folder = ? AND hash = ?");
        let delete = format!("DELETE FROM {table} WHERE folder = ? AND hash = ?");
        let mut unused: Vec<String> = Vec::new();
        let mut listed_at = None;
        self.database.delete_in_portions(|link, most| {
            link.take_turn(&self.folder)?;
            // A newer snapshot may use some of them again.
            let latest = Some(self.latest(link)?);
            if listed_at != latest {
                unused = link.all(&unused_hashes(table), params![self.folder], |row| row.get(0))?;
                listed_at = latest;
            }
            // Struck off only now, since the last portion may have been rolled back.
            while let Some(hash) = unused.last()
                && link.value::<String>(&find, params![self.folder, hash])?.is_none()
            {
                unused.pop();
            }
            let mut deleted = 0;
            for hash in unused.iter().rev().take(most as usize) {
                deleted += link.execute(&delete, params![self.folder, hash])?;
            }
            Ok(deleted)
        })
    }
}

/// A query for what no version needs of `table`.
fn unused_hashes(table: &str) -> String {
    format!(
        "SELECT hash FROM {table} WHERE folder = ?1
         EXCEPT SELECT hash FROM file_versions WHERE folder = ?1
         EXCEPT SELECT chunk FROM file_parts WHERE folder = ?1"
    )
}

/// Which of some snapshots have looked at which paths.
#[derive(Default)]
struct Sights {
    whole: BTreeSet<SnapshotId>,
    /// By a path that they named.
    named: HashMap<String, BTreeSet<SnapshotId>>,
    /// By a folder on the way to one.
    passed: HashMap<String, BTreeSet<SnapshotId>>,
}

impl Sights {
    fn add(&mut self, id: SnapshotId, scope: &Scope) {
        let Scope::Paths(paths) = scope else {
            self.whole.insert(id);
            return;
        };
        for path in paths {
            self.named.entry(path.clone()).or_default().insert(id);
            for folder in names::ancestors(path) {
                self.passed.entry(folder.to_owned()).or_default().insert(id);
            }
        }
    }

    fn include(&self, path: &str, during: &Range<SnapshotId>) -> bool {
        let named = names::ancestors(path).chain([path]).filter_map(|path| self.named.get(path));
        let mut lookers = named.chain(self.passed.get(path)).chain([&self.whole]);
        lookers.any(|ids| ids.range(during.clone()).next().is_some())
    }
}
