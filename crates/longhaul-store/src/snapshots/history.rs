//! Reading what snapshots have seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::version::{COLUMNS, REBUILT, UNCOVERED};
use super::{Scope, SnapshotId, Snapshots, Version, names};
use crate::Result;
use crate::database::{READ, Row, Sql, params};

/// Files by their paths. A folder comes before what it holds.
pub type Listing = BTreeMap<String, Version>;

/// A path that a snapshot found otherwise than it was last seen. For a folder that only began or ceased to be listed,
/// the two versions are equal.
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
    pub fn hide(&self, path: &str, id: SnapshotId) -> bool {
        let mut ranges = names::ancestors(path).filter_map(|folder| self.0.get(folder)).flatten();
        ranges.any(|range| range.contains(&id))
    }
}

fn listed(row: &Row) -> Sql<(String, Version)> {
    Ok((row.get("path")?, Version::from_row(row)?))
}

/// The snapshots that a version is in.
pub(super) fn lifetime(row: &Row) -> Sql<Range<SnapshotId>> {
    let since = row.get("since")?;
    let until: Option<SnapshotId> = row.get("until")?;
    Ok(since..until.unwrap_or(SnapshotId::MAX))
}

impl Snapshots {
    /// The snapshots that are still kept, with what each has looked at.
    pub fn scopes(&self) -> Result<BTreeMap<SnapshotId, Scope>> {
        let sql = "SELECT id, scope FROM file_snapshots WHERE folder = ?";
        let read = |row: &Row| -> Sql<(SnapshotId, Scope)> { Ok((row.get(0)?, Scope::parse(&row.get::<String>(1)?))) };
        Ok(BTreeMap::from_iter(self.database.with_here(READ, |link| link.all(sql, params![self.folder], read))?))
    }

    /// Every path as it had last been seen at snapshot `id`.
    pub fn listing(&self, id: SnapshotId) -> Result<Listing> {
        let sql = format!(
            "SELECT path, {COLUMNS} FROM file_versions
             WHERE folder = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2)"
        );
        Ok(Listing::from_iter(self.database.with_here(READ, |link| link.all(&sql, params![self.folder, id], listed))?))
    }

    /// What snapshot `id` has looked at, if it is still kept.
    pub fn scope(&self, id: SnapshotId) -> Result<Option<Scope>> {
        let sql = "SELECT scope FROM file_snapshots WHERE folder = ? AND id = ?";
        let stored: Option<String> = self.database.with_here(READ, |link| link.value(sql, params![self.folder, id]))?;
        Ok(stored.as_deref().map(Scope::parse))
    }

    /// `path` as it had last been seen at snapshot `id`.
    pub fn version(&self, path: &str, id: SnapshotId) -> Result<Option<Version>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM file_versions
             WHERE folder = ?1 AND path = ?2 AND since <= ?3 AND (until IS NULL OR until > ?3)"
        );
        self.database.with_here(READ, |link| link.row(&sql, params![self.folder, path, id], Version::from_row))
    }

    /// What was found after snapshot `from`, up to snapshot `to`, in that order.
    pub fn changes(&self, from: SnapshotId, to: SnapshotId) -> Result<Vec<Change>> {
        let versions = |end: &str| -> Result<Vec<(SnapshotId, (String, Version))>> {
            let sql = format!(
                "SELECT {end}, path, {COLUMNS} FROM file_versions WHERE folder = ? AND {end} > ? AND {end} <= ?"
            );
            self.database.with_here(READ, |link| {
                link.all(&sql, params![self.folder, from, to], |row| Ok((row.get(0)?, listed(row)?)))
            })
        };
        let mut found = BTreeMap::<(SnapshotId, String), (Option<Version>, Option<Version>)>::new();
        for (snapshot, (path, version)) in versions("until")? {
            found.entry((snapshot, path)).or_default().0 = Some(version);
        }
        for (snapshot, (path, version)) in versions("since")? {
            found.entry((snapshot, path)).or_default().1 = Some(version);
        }
        Ok(found
            .into_iter()
            .map(|((snapshot, path), (before, after))| Change { snapshot, path, before, after })
            .collect())
    }

    pub fn unlisted_folders(&self) -> Result<UnlistedFolders> {
        let sql = "SELECT path, since, until FROM file_versions WHERE folder = ? AND (hash = ? OR hash = ?)";
        let read = |row: &Row| -> Sql<(String, Range<SnapshotId>)> { Ok((row.get("path")?, lifetime(row)?)) };
        let rows =
            self.database.with_here(READ, |link| link.all(sql, params![self.folder, REBUILT, UNCOVERED], read))?;
        let mut folders = UnlistedFolders::default();
        for (path, range) in rows {
            folders.0.entry(path).or_default().push(range);
        }
        Ok(folders)
    }

    /// What is in `scope`, as it was last seen. For a few paths it reads only a few rows.
    pub(super) fn last_seen(&self, scope: &Scope) -> Result<Listing> {
        let open = format!("SELECT path, {COLUMNS} FROM file_versions WHERE folder = ? AND until IS NULL");
        let rows = self.database.with_here(READ, |link| {
            let Scope::Paths(paths) = scope else { return link.all(&open, params![self.folder], listed) };
            let at = format!("{open} AND path = ?");
            let between = format!("{open} AND path > ? AND path < ?");
            let mut rows = Vec::new();
            for folder in BTreeSet::from_iter(paths.iter().flat_map(|path| names::ancestors(path))) {
                rows.extend(link.all(&at, params![self.folder, folder], listed)?);
            }
            for path in paths {
                rows.extend(link.all(&at, params![self.folder, path], listed)?);
                // `0` is the character after `/`.
                rows.extend(link.all(
                    &between,
                    params![self.folder, format!("{path}/"), format!("{path}0")],
                    listed,
                )?);
            }
            Ok(rows)
        })?;
        Ok(Listing::from_iter(rows))
    }
}
