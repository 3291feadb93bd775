//! Tells a file that the run made from one that snapshots merely see for the first time.

use std::collections::HashSet;

use longhaul_store::{Change, Scope, SnapshotId, UnlistedFolders, Version};

use super::timeline::{Activity, Interval, Scopes};
use super::{Author, CLOCK_TICK_MS, Evidence};

pub(super) struct Origins<'a> {
    scopes: &'a Scopes,
    unlisted: &'a UnlistedFolders,
    first_started_ms: i64,
    /// The hashes of the saved files that were changed or went away.
    saved_hashes: HashSet<&'a str>,
    /// The times at which those files were made.
    saved_births: HashSet<i64>,
    /// The snapshots that found an ignore file changed.
    ignore_file_changes: HashSet<SnapshotId>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(evidence: &Evidence<'a>) -> Self {
        let mut origins = Self {
            scopes: evidence.scopes,
            unlisted: evidence.unlisted,
            first_started_ms: evidence.own.first().map_or(0, |first| first.started.as_millisecond()),
            saved_hashes: HashSet::new(),
            saved_births: HashSet::new(),
            ignore_file_changes: HashSet::new(),
        };
        for change in evidence.changes {
            if let Some(before) = &change.before
                && before.is_covered()
            {
                origins.saved_hashes.insert(before.hash());
                origins.saved_births.extend(before.born_ms());
            }
            if matches!(change.path.rsplit('/').next(), Some(".gitignore" | ".ignore")) {
                origins.ignore_file_changes.insert(change.snapshot);
            }
        }
        origins
    }

    /// How sure it can at most be that a rewind of `interval` should take `change` back.
    pub(super) fn upper_bound(&self, interval: &Interval, change: &Change) -> Author {
        let Some(after) = &change.after else { return Author::Run };
        if change.before.is_some() {
            return Author::Run;
        }

        let is_file_tool = matches!(interval.activity, Activity::FileTool { .. });
        if !is_file_tool && self.unlisted.may_hide(&change.path, interval.from) {
            return Author::Others;
        }
        if self.skipped_ignored_files(interval.from) {
            if !self.skipped_ignored_files(change.snapshot) {
                return Author::Others;
            }
            if !is_file_tool && self.ignore_file_changes.contains(&change.snapshot) {
                return Author::ProbablyOthers;
            }
        }
        if !after.is_folder() && self.is_moved_in(after) { Author::ProbablyOthers } else { Author::Run }
    }

    fn skipped_ignored_files(&self, snapshot: SnapshotId) -> bool {
        self.scopes.get(&snapshot) == Some(&Scope::Unignored)
    }

    /// A file that is older than the run's work, and came from where no snapshot looks, may be the only copy.
    fn is_moved_in(&self, file: &Version) -> bool {
        let Some(born) = file.born_ms() else { return false };
        let is_older = born + CLOCK_TICK_MS < self.first_started_ms;
        is_older && !self.saved_births.contains(&born) && !self.saved_hashes.contains(file.hash())
    }
}
