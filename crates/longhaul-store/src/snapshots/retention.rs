//! Dropping snapshots: for their age, or with their run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::history::lifetime;
use super::{Scope, SnapshotId, Snapshots, names};
use crate::database::{Connection, Row, SYNCED, SqlResult, UNSYNCED, params, signed, sqlite};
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
    pub shared_with: BTreeMap<SnapshotId, String>,
    /// Whether the workspace has no other run.
    pub is_last: bool,
}

impl Erasure {
    /// Whether snapshot `id`, which is stored as belonging to `stored_run`, is this run's.
    fn owns(&self, id: SnapshotId, stored_run: &str) -> bool {
        if stored_run == self.run {
            return true;
        }
        stored_run.is_empty() && (self.is_last || self.named.contains(&id))
    }
}

struct SnapshotRow {
    id: SnapshotId,
    run: String,
    scope: String,
}

fn read_snapshot(row: &Row) -> SqlResult<SnapshotRow> {
    Ok(SnapshotRow { id: row.get(0)?, run: row.get(1)?, scope: row.get(2)? })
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
        snapshots.database.run_blocking(SYNCED, |connection| snapshots.erase(connection, erasure))?;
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
        let key = &self.key;
        self.database.run_blocking(UNSYNCED, |connection| {
            connection.advisory_lock(key)?;
            let latest = self.latest(connection)?;
            let old = "DELETE FROM file_snapshots WHERE folder = ? AND id < ? AND (time < ? OR id <= ?)";
            if connection.execute(old, params![key, latest, cutoff, latest - signed(most)])? == 0 {
                return Ok(());
            }
            let ended = "DELETE FROM file_versions
                         WHERE folder = ?1 AND until <= (SELECT min(id) FROM file_snapshots WHERE folder = ?1)";
            if connection.execute(ended, params![key])? == 0 {
                return Ok(());
            }
            self.drop_unused_parts(connection)?;
            for table in CONTENT_TABLES {
                let sql = format!("DELETE FROM {table} WHERE folder = ?1 AND hash IN ({})", unused_hashes(table));
                connection.execute(&sql, params![key])?;
            }
            Ok(())
        })
    }

    fn erase(&self, connection: &Connection, erasure: &Erasure) -> SqlResult<()> {
        let key = &self.key;
        connection.advisory_lock(key)?;
        let sql = "SELECT id, run, scope FROM file_snapshots WHERE folder = ?";
        let snapshots = connection.all(sql, params![key], read_snapshot)?;
        self.add_snapshot(connection, "", ERASURE)?;

        let mut kept = ScopeIndex::default();
        for SnapshotRow { id, run, scope } in snapshots {
            let is_own = erasure.owns(id, &run);
            let new_owner = erasure.shared_with.get(&id);
            if scope == ERASURE || (is_own && new_owner.is_none()) {
                connection.execute("DELETE FROM file_snapshots WHERE folder = ? AND id = ?", params![key, id])?;
                continue;
            }
            if is_own {
                let hand_over = "UPDATE file_snapshots SET run = ? WHERE folder = ? AND id = ?";
                connection.execute(hand_over, params![new_owner, key, id])?;
            }
            kept.add(id, &Scope::parse(&scope));
        }

        self.drop_unseen_versions(connection, &kept)?;
        self.drop_unused_parts(connection)
    }

    /// Drops the versions that none of the `kept` snapshots has looked at.
    fn drop_unseen_versions(&self, connection: &Connection, kept: &ScopeIndex) -> SqlResult<()> {
        let key = &self.key;
        let mut unseen = Vec::new();
        let sql = "SELECT path, since, until FROM file_versions WHERE folder = ?";
        connection.for_each_row(sql, params![key], |row| {
            let path: String = row.get("path")?;
            let lifetime = lifetime(row)?;
            if !kept.has_seen(&path, &lifetime) {
                unseen.push((path, lifetime.start));
            }
            Ok(())
        })?;
        for (path, since) in unseen {
            let sql = "DELETE FROM file_versions WHERE folder = ? AND path = ? AND since = ?";
            connection.execute(sql, params![key, path, since])?;
        }
        Ok(())
    }

    fn drop_unused_parts(&self, connection: &Connection) -> SqlResult<()> {
        let sql = "DELETE FROM file_parts WHERE folder = ?1 AND content IN (
                       SELECT content FROM file_parts WHERE folder = ?1
                       EXCEPT SELECT hash FROM file_versions WHERE folder = ?1)";
        connection.execute(sql, params![self.key])?;
        Ok(())
    }

    /// Contents may be gigabytes, which a full disk has no room to delete at once.
    fn drop_unused_in_portions(&self, table: &str) -> Result<()> {
        let find = format!("SELECT hash FROM {table} WHERE folder = ? AND hash = ?");
        let delete = format!("DELETE FROM {table} WHERE folder = ? AND hash = ?");
        let mut unused: Vec<String> = Vec::new();
        let mut listed_at = None;
        self.database.delete_in_portions(|connection, most| {
            connection.advisory_lock(&self.key)?;
            // A newer snapshot may use some of them again.
            let latest = Some(self.latest(connection)?);
            if listed_at != latest {
                unused = connection.all(&unused_hashes(table), params![self.key], |row| row.get(0))?;
                listed_at = latest;
            }
            // A hash leaves the list only once it is seen to be gone, since the last portion may have been rolled back.
            while let Some(hash) = unused.last()
                && connection.value::<String>(&find, params![self.key, hash])?.is_none()
            {
                unused.pop();
            }
            let mut deleted = 0;
            for hash in unused.iter().rev().take(most as usize) {
                deleted += connection.execute(&delete, params![self.key, hash])?;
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
         EXCEPT SELECT attributes FROM file_versions WHERE folder = ?1 AND attributes != ''
         EXCEPT SELECT chunk FROM file_parts WHERE folder = ?1"
    )
}

/// Which of some snapshots have looked at which paths.
#[derive(Default)]
struct ScopeIndex {
    whole: BTreeSet<SnapshotId>,
    /// By a path in their scope.
    named: HashMap<String, BTreeSet<SnapshotId>>,
    /// By a folder on the way to such a path.
    ancestors: HashMap<String, BTreeSet<SnapshotId>>,
}

impl ScopeIndex {
    fn add(&mut self, id: SnapshotId, scope: &Scope) {
        let Scope::Paths(paths) = scope else {
            self.whole.insert(id);
            return;
        };
        for path in paths {
            self.named.entry(path.clone()).or_default().insert(id);
            for folder in names::ancestors(path) {
                self.ancestors.entry(folder.to_owned()).or_default().insert(id);
            }
        }
    }

    fn has_seen(&self, path: &str, during: &Range<SnapshotId>) -> bool {
        let named = names::ancestors(path).chain([path]).filter_map(|path| self.named.get(path));
        let mut candidates = named.chain(self.ancestors.get(path)).chain([&self.whole]);
        candidates.any(|ids| ids.range(during.clone()).next().is_some())
    }
}
