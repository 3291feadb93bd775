//! Reading what snapshots have seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::version::{COLUMNS, REBUILT, UNCOVERED};
use super::{Scope, SnapshotId, Snapshots, Version, names};
use crate::Result;
use crate::database::{Connection, READ, Row, SqlResult, params};

/// Files by their paths. A folder comes before what it holds.
pub type Listing = BTreeMap<String, Version>;

/// A path that a snapshot found changed since it was last seen. The two versions are equal for a file that only got
/// other attributes, and for a folder that only began or ceased to be listed.
#[derive(Debug, Clone)]
pub struct Change {
    pub snapshot: SnapshotId,
    pub path: String,
    /// `None` also if no earlier snapshot has looked there.
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// The folders whose files were not listed, for being rebuilt or too large, and in which snapshots.
#[derive(Debug, Default)]
pub struct UnlistedFolders(HashMap<String, Vec<Range<SnapshotId>>>);

impl UnlistedFolders {
    /// Whether `path` may have been there without snapshot `id` seeing it.
    pub fn may_hide(&self, path: &str, id: SnapshotId) -> bool {
        let mut ranges = names::ancestors(path).filter_map(|folder| self.0.get(folder)).flatten();
        ranges.any(|range| range.contains(&id))
    }
}

/// A version, with the snapshot at which it began or ended.
struct Boundary {
    snapshot: SnapshotId,
    path: String,
    version: Version,
}

fn read_boundary(row: &Row) -> SqlResult<Boundary> {
    Ok(Boundary { snapshot: row.get(0)?, path: row.get("path")?, version: Version::from_row(row)? })
}

fn read_entry(row: &Row) -> SqlResult<(String, Version)> {
    Ok((row.get("path")?, Version::from_row(row)?))
}

/// The snapshots that a version is in.
pub(super) fn lifetime(row: &Row) -> SqlResult<Range<SnapshotId>> {
    let since = row.get("since")?;
    let until: Option<SnapshotId> = row.get("until")?;
    Ok(since..until.unwrap_or(SnapshotId::MAX))
}

impl Snapshots {
    /// The snapshots that are still kept, with what each has looked at.
    pub fn scopes(&self) -> Result<BTreeMap<SnapshotId, Scope>> {
        let sql = "SELECT id, scope FROM file_snapshots WHERE folder = ?";
        let read =
            |row: &Row| -> SqlResult<(SnapshotId, Scope)> { Ok((row.get(0)?, Scope::parse(&row.get::<String>(1)?))) };
        let rows = self.database.run_blocking(READ, |connection| connection.all(sql, params![self.key], read))?;
        Ok(rows.into_iter().collect())
    }

    /// Every path as it had last been seen at snapshot `id`.
    pub fn listing(&self, id: SnapshotId) -> Result<Listing> {
        let sql = format!(
            "SELECT path, {COLUMNS} FROM file_versions
             WHERE folder = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2)"
        );
        let rows =
            self.database.run_blocking(READ, |connection| connection.all(&sql, params![self.key, id], read_entry))?;
        Ok(rows.into_iter().collect())
    }

    /// What snapshot `id` has looked at, if it is still kept.
    pub fn scope(&self, id: SnapshotId) -> Result<Option<Scope>> {
        let sql = "SELECT scope FROM file_snapshots WHERE folder = ? AND id = ?";
        let stored: Option<String> =
            self.database.run_blocking(READ, |connection| connection.value(sql, params![self.key, id]))?;
        Ok(stored.as_deref().map(Scope::parse))
    }

    /// `path` as it had last been seen at snapshot `id`.
    pub fn version(&self, path: &str, id: SnapshotId) -> Result<Option<Version>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM file_versions
             WHERE folder = ?1 AND path = ?2 AND since <= ?3 AND (until IS NULL OR until > ?3)"
        );
        self.database
            .run_blocking(READ, |connection| connection.row(&sql, params![self.key, path, id], Version::from_row))
    }

    /// What was found after snapshot `from`, up to snapshot `to`, in that order.
    pub fn changes(&self, from: SnapshotId, to: SnapshotId) -> Result<Vec<Change>> {
        let mut found: BTreeMap<(SnapshotId, String), Change> = BTreeMap::new();
        for Boundary { snapshot, path, version } in self.boundaries("until", from, to)? {
            let change = Change { snapshot, path: path.clone(), before: Some(version), after: None };
            found.insert((snapshot, path), change);
        }
        for Boundary { snapshot, path, version } in self.boundaries("since", from, to)? {
            let new_path = Change { snapshot, path: path.clone(), before: None, after: None };
            found.entry((snapshot, path)).or_insert(new_path).after = Some(version);
        }
        Ok(found.into_values().collect())
    }

    /// The versions whose `column`, which is `since` or `until`, lies after `from` and up to `to`.
    fn boundaries(&self, column: &str, from: SnapshotId, to: SnapshotId) -> Result<Vec<Boundary>> {
        let sql = format!(
            "SELECT {column}, path, {COLUMNS} FROM file_versions WHERE folder = ? AND {column} > ? AND {column} <= ?"
        );
        self.database.run_blocking(READ, |connection| connection.all(&sql, params![self.key, from, to], read_boundary))
    }

    pub fn unlisted_folders(&self) -> Result<UnlistedFolders> {
        let sql = "SELECT path, since, until FROM file_versions WHERE folder = ? AND (hash = ? OR hash = ?)";
        let read = |row: &Row| -> SqlResult<(String, Range<SnapshotId>)> { Ok((row.get("path")?, lifetime(row)?)) };
        let rows = self
            .database
            .run_blocking(READ, |connection| connection.all(sql, params![self.key, REBUILT, UNCOVERED], read))?;
        let mut folders = UnlistedFolders::default();
        for (path, range) in rows {
            folders.0.entry(path).or_default().push(range);
        }
        Ok(folders)
    }

    /// What is in `scope`, as it was last seen. For a few paths it reads only a few rows.
    pub(super) fn last_seen(&self, scope: &Scope) -> Result<Listing> {
        let rows = self.database.run_blocking(READ, |connection| self.current_versions(connection, scope))?;
        Ok(rows.into_iter().collect())
    }

    fn current_versions(&self, connection: &Connection, scope: &Scope) -> SqlResult<Vec<(String, Version)>> {
        let current = format!("SELECT path, {COLUMNS} FROM file_versions WHERE folder = ? AND until IS NULL");
        let Scope::Paths(paths) = scope else { return connection.all(&current, params![self.key], read_entry) };
        let at = format!("{current} AND path = ?");
        let between = format!("{current} AND path > ? AND path < ?");

        let mut rows = Vec::new();
        let ancestors: BTreeSet<&str> = paths.iter().flat_map(|path| names::ancestors(path)).collect();
        for ancestor in ancestors {
            rows.extend(connection.all(&at, params![self.key, ancestor], read_entry)?);
        }
        for path in paths {
            rows.extend(connection.all(&at, params![self.key, path], read_entry)?);
            // All that is in a folder sorts between these two, since `0` is the character after `/`.
            let start = format!("{path}/");
            let end = format!("{path}0");
            rows.extend(connection.all(&between, params![self.key, start, end], read_entry)?);
        }
        Ok(rows)
    }
}
