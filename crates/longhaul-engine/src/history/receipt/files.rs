//! What a run has done to each file, on balance.

use std::collections::BTreeMap;

use longhaul_core::event::{FileChange, Seq};
use longhaul_store::{Change, SnapshotId, Snapshots, StoreError, Version};
use longhaul_tools::Workspace;
use serde::{Deserialize, Serialize};

use super::calls::Call;
use super::lists;
use super::report::ChangedFile;
use crate::history::rewind::{LineCounts, count_lines};

const MAX_FILES: usize = 1_000;
/// Tests get more room, so that a flood of other files does not hide them.
const MAX_FILES_WITH_TESTS: usize = 2 * MAX_FILES;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Files {
    by_path: BTreeMap<String, File>,
    pub(super) has_overflowed: bool,
}

#[derive(Serialize, Deserialize)]
struct File {
    seq: Seq,
    existed: bool,
    exists: bool,
    during_job: bool,
    is_uncertain: bool,
    /// The lines of the spans before the last. `None` if they are unknown.
    earlier_lines: Option<LineCounts>,
    span: Option<Span>,
    /// Whether the journal tells of a change that no snapshot has seen.
    is_ahead: bool,
}

/// Changes of the run's between which nobody else has changed the file.
#[derive(Serialize, Deserialize)]
struct Span {
    from: Content,
    to: Content,
    is_counted: bool,
    lines: Option<LineCounts>,
}

/// A file as a snapshot has it.
#[derive(Serialize, Deserialize)]
struct Content {
    snapshot: SnapshotId,
    fingerprint: Option<String>,
}

/// `None` if there is no file.
pub(super) fn fingerprint(version: &Option<Version>) -> Option<String> {
    let file = version.as_ref().filter(|version| !version.is_folder())?;
    Some(format!("{:o} {}", file.permissions(), file.hash()))
}

impl Span {
    fn count(&mut self, snapshots: &Snapshots, workspace: &Workspace, path: &str) -> Result<(), StoreError> {
        if self.is_counted {
            return Ok(());
        }
        let before = snapshots.version(path, self.from.snapshot)?;
        let after = snapshots.version(path, self.to.snapshot)?;
        let is_kept = fingerprint(&before) == self.from.fingerprint && fingerprint(&after) == self.to.fingerprint;
        self.lines = if is_kept { count_lines(snapshots, workspace, path, &before, &after)? } else { None };
        self.is_counted = true;
        Ok(())
    }
}

impl Files {
    /// `None` if there is no room for another file.
    fn entry(&mut self, path: &str, existed: bool) -> Option<&mut File> {
        let count = self.by_path.len();
        let has_room = count < MAX_FILES || (count < MAX_FILES_WITH_TESTS && lists::is_test_file(path));
        if !has_room && !self.by_path.contains_key(path) {
            self.has_overflowed = true;
            return None;
        }
        let new = File {
            seq: 0,
            existed,
            exists: existed,
            during_job: true,
            is_uncertain: true,
            earlier_lines: Some(LineCounts::default()),
            span: None,
            is_ahead: false,
        };
        Some(self.by_path.entry(path.to_owned()).or_insert(new))
    }

    /// Takes in a `change` that a snapshot has found, and that `call` has made, or may have.
    pub(super) fn add_found(
        &mut self,
        snapshots: &Snapshots,
        workspace: &Workspace,
        change: &Change,
        call: &Call,
        is_uncertain: bool,
    ) -> Result<(), StoreError> {
        let mut from = Content { snapshot: change.snapshot - 1, fingerprint: fingerprint(&change.before) };
        let to = Content { snapshot: change.snapshot, fingerprint: fingerprint(&change.after) };
        let Some(file) = self.entry(&change.path, from.fingerprint.is_some()) else { return Ok(()) };

        match file.span.take() {
            Some(span) if span.to.fingerprint == from.fingerprint => from = span.from,
            Some(mut span) => {
                span.count(snapshots, workspace, &change.path)?;
                file.earlier_lines = LineCounts::sum(file.earlier_lines, span.lines);
            }
            None => {}
        }
        let is_as_it_was = from.fingerprint == to.fingerprint && file.earlier_lines == Some(LineCounts::default());
        file.seq = file.seq.max(call.seq);
        file.exists = to.fingerprint.is_some();
        file.during_job &= call.is_background;
        file.is_uncertain &= is_uncertain;
        file.is_ahead = false;
        file.span = Some(Span { from, to, is_counted: false, lines: None });

        if is_as_it_was {
            self.forget(&change.path);
        }
        Ok(())
    }

    /// Takes in a file tool's `change` that only the journal tells of. If it `was_saved`, a snapshot has the file as it
    /// was before, and a later one may yet give its lines.
    pub(super) fn add_reported(&mut self, change: &FileChange, seq: Seq, was_saved: bool) {
        let Some(file) = self.entry(&change.path, change.before.is_some()) else { return };
        file.seq = seq;
        file.exists = change.after.is_some();
        file.during_job = false;
        file.is_uncertain = false;
        file.is_ahead = true;
        if !was_saved {
            file.earlier_lines = None;
        }
    }

    pub(super) fn forget(&mut self, path: &str) {
        self.by_path.remove(path);
    }

    pub(super) fn has_uncounted(&self) -> bool {
        self.by_path.values().filter_map(|file| file.span.as_ref()).any(|span| !span.is_counted)
    }

    /// Compares only the files that have changed since this was last done.
    pub(super) fn count(&mut self, snapshots: &Snapshots, workspace: &Workspace) -> Result<(), StoreError> {
        for (path, file) in &mut self.by_path {
            if let Some(span) = &mut file.span {
                span.count(snapshots, workspace, path)?;
            }
        }
        Ok(())
    }

    pub(super) fn into_changed(self) -> Vec<ChangedFile> {
        let mut changed = Vec::new();
        for (path, file) in self.by_path {
            let change = match (file.existed, file.exists) {
                (false, false) => continue,
                (false, true) => "added",
                (true, false) => "deleted",
                (true, true) => "changed",
            };
            let last_lines = if file.is_ahead { None } else { file.span.and_then(|span| span.lines) };
            changed.push(ChangedFile {
                seq: file.seq,
                change,
                lines: LineCounts::sum(file.earlier_lines, last_lines),
                is_test: lists::is_test_file(&path),
                during_job: file.during_job,
                is_uncertain: file.is_uncertain,
                path,
            });
        }
        changed
    }
}
