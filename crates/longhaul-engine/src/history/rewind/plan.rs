//! What a rewind does with each file. It takes the run's edits back one by one, the last first, and nobody else's.

use std::collections::{BTreeMap, BTreeSet};

use longhaul_core::event::Seq;
use longhaul_store::{Attributes, Replacement, SnapshotId, Snapshots, StoreError, Version};
use longhaul_tools::Workspace;
use similar::TextMerge;

use super::attributes::{attributes_differ, revert_attributes};
use super::rebuilt;
use super::repository::{self, GitFile, Repositories};
use crate::history::authorship::{Author, Edit, Edits};
use crate::history::files::is_protected;

/// Stands for the latest snapshot.
pub(super) const NOW: SnapshotId = SnapshotId::MAX;
/// Merging has no time limit, so it is not tried on a larger file.
const MAX_MERGED_BYTES: usize = 500_000;

#[derive(Default)]
pub(super) struct Plan {
    pub(super) replacements: BTreeMap<String, Replacement>,
    /// New names for what no snapshot could bring back: files that are in the way, and rebuilt folders.
    pub(super) moves: BTreeMap<String, String>,
    /// The paths with an edit that counts as the run's only by inference.
    pub(super) inferred: BTreeSet<String>,
    /// The paths of the versions that are put beside a file, by a replacement or a move.
    pub(super) copies: BTreeSet<String>,
    /// This list and the next two become those of [`Rewind`](super::Rewind).
    pub(super) overwritten: Vec<String>,
    pub(super) kept: Vec<String>,
    pub(super) not_restored: Vec<String>,
}

/// A version that has to be kept beside its file.
struct Displaced {
    /// The event that the copy is named after.
    seq: Seq,
    version: Version,
}

/// What is left of one path once the run's edits are taken back.
#[derive(Default)]
pub(super) struct Reverted {
    pub(super) wanted: Option<Version>,
    /// Someone else's version without the run's lines.
    text: Option<String>,
    /// What the run replaced, and cannot return to its place, since someone else's work is there.
    earlier: Vec<Displaced>,
    /// What makes way for an earlier version, though it may be someone else's.
    later: Vec<Displaced>,
    /// Whether an edit that may be the run's stays.
    is_held_back: bool,
}

impl Reverted {
    /// Whether the path is to hold exactly `version`.
    fn is(&self, version: &Option<Version>) -> bool {
        self.text.is_none() && self.wanted == *version
    }

    /// Leaves only the copies that hold something which the file itself will not.
    fn drop_needless_copies(&mut self) {
        if self.wanted.is_none() && !self.later.is_empty() {
            // Nothing needs its place after all.
            self.wanted = Some(self.later.remove(0).version);
            self.is_held_back = true;
        }
        let in_place = if self.text.is_none() { self.wanted.as_ref() } else { None };
        let needs_copy = |copy: &Displaced| !copy.version.is_folder() && Some(&copy.version) != in_place;
        self.earlier.retain(needs_copy);
        self.later.retain(needs_copy);
    }
}

pub(super) struct Planner<'a> {
    pub(super) snapshots: &'a Snapshots,
    workspace: &'a Workspace,
    edits: &'a Edits,
    pub(super) plan: Plan,
    /// Versions that are put beside a file, by their paths.
    copies: BTreeMap<String, Version>,
}

impl Plan {
    /// Others' changes are named only if found after `first_whole`. Earlier, a file may be seen for the first time.
    pub(super) fn make(
        snapshots: &Snapshots,
        workspace: &Workspace,
        edits: &Edits,
        first_whole: Option<SnapshotId>,
    ) -> Result<Self, StoreError> {
        let mut planner = Planner { snapshots, workspace, edits, plan: Self::default(), copies: BTreeMap::new() };
        let mut repositories = Repositories::new();
        for (path, history) in edits {
            if history.iter().any(|edit| edit.is_inferred) {
                planner.plan.inferred.insert(path.clone());
            }
            if let Some((folder, _)) = repository::split(path) {
                repositories.entry(folder).or_default().push(GitFile { path, history });
            } else if history.iter().any(Edit::may_be_by_run) {
                planner.restore(path, history)?;
            } else if let [edit] = history.as_slice()
                && first_whole.is_some_and(|first| edit.last_snapshot > first)
                && edit.before != edit.after
                && has_file(&edit.before, &edit.after)
            {
                planner.plan.kept.push(path.clone());
            }
        }
        for (folder, files) in repositories {
            repository::restore(&mut planner, folder, &files)?;
        }
        rebuilt::move_back(&mut planner.plan, edits);
        Ok(planner.finish())
    }
}

/// Whether it is there, and is something other than a folder.
pub(super) fn is_file(version: &Option<Version>) -> bool {
    version.as_ref().is_some_and(|version| !version.is_folder())
}

pub(super) fn has_file(one: &Option<Version>, other: &Option<Version>) -> bool {
    is_file(one) || is_file(other)
}

fn permissions(version: &Option<Version>) -> Option<u32> {
    version.as_ref().map(Version::permissions)
}

/// What is at the path now.
pub(super) fn present(history: &[Edit]) -> Option<Version> {
    history.last().and_then(|edit| edit.after.clone())
}

impl Planner<'_> {
    pub(super) fn restore(&mut self, path: &str, history: &[Edit]) -> Result<(), StoreError> {
        let Reverted { wanted, text, earlier, later, is_held_back } = self.revert(history)?;
        // Under another name, it might no longer be protected.
        let may_copy = !is_protected(self.workspace, path);

        let mut whereabouts = Vec::new();
        for Displaced { seq, version } in &earlier {
            let location = if may_copy && version.is_covered() {
                let copy = self.copy(&format!("{path}.before-event-{seq}"), version)?;
                format!("is in {copy}")
            } else {
                "stays in the snapshots".to_owned()
            };
            whereabouts.push(format!("What it held before event {seq} {location}"));
        }
        for Displaced { seq, version } in &later {
            if may_copy && version.is_covered() {
                self.copy(&format!("{path}.after-event-{seq}"), version)?;
            }
        }

        let mut present = present(history);
        let is_unsaved = present.as_ref().is_some_and(|present| !present.is_folder() && !present.is_covered());
        if may_copy
            && is_unsaved
            && wanted.as_ref().is_some_and(Version::is_covered)
            && let Some(last) = history.iter().rfind(|edit| edit.may_be_by_run())
        {
            let aside = format!("{path}.after-event-{}", last.seq);
            self.plan.copies.insert(aside.clone());
            self.plan.moves.insert(path.to_owned(), aside);
            present = None;
        }

        let mut replacement = Replacement { present, wanted, text, attributes: None };
        if !is_held_back {
            replacement.attributes = self.attributes_for(&replacement, history)?;
        }

        let is_changed = !replacement.changes_nothing();
        let stays = is_held_back && earlier.is_empty() && is_file(&replacement.wanted);
        if replacement.text.is_some() || !later.is_empty() || (stays && is_changed) {
            self.plan.overwritten.push(path.to_owned());
        } else if stays {
            self.plan.kept.push(path.to_owned());
        }
        if !whereabouts.is_empty() {
            self.name_held_back(path, is_changed, &whereabouts);
        }
        self.replace(path, replacement);
        Ok(())
    }

    /// Reports show such a file nowhere else, so its line has to say all that became of it.
    fn name_held_back(&mut self, path: &str, is_changed: bool, whereabouts: &[String]) {
        let outcome = if !is_changed {
            "it is left as it is"
        } else if self.plan.inferred.contains(path) {
            "it is restored only in part (if you saved it while a command ran, undo this)"
        } else {
            "it is restored only in part"
        };
        let whereabouts = whereabouts.join(". ");
        let line = format!("{path}: someone else has changed it, or may have, so {outcome}. {whereabouts}");
        self.plan.not_restored.push(line);
    }

    /// `None` if the attributes call for nothing beyond `replacement`.
    fn attributes_for(&self, replacement: &Replacement, history: &[Edit]) -> Result<Option<Attributes>, StoreError> {
        let Some(present) = &replacement.present else { return Ok(None) };
        if !history.iter().any(|edit| attributes_differ(&edit.before, &edit.after)) {
            return Ok(None);
        }
        let attributes = self.snapshots.attributes(present)?;
        let wanted = revert_attributes(self.snapshots, history, &attributes)?;
        Ok(if wanted == attributes && replacement.changes_nothing() { None } else { Some(wanted) })
    }

    pub(super) fn revert(&self, history: &[Edit]) -> Result<Reverted, StoreError> {
        let mut state = Reverted { wanted: present(history), ..Reverted::default() };
        for edit in history.iter().rev() {
            if edit.may_be_by_run() && edit.before != edit.after {
                self.take_back(edit, &mut state)?;
            }
        }
        state.drop_needless_copies();
        Ok(state)
    }

    fn take_back(&self, edit: &Edit, state: &mut Reverted) -> Result<(), StoreError> {
        let is_undone = state.is(&edit.before);
        let is_untouched_since = state.is(&edit.after);

        if is_undone || state.wanted.is_none() || (is_untouched_since && edit.author == Author::Run) {
            state.wanted = edit.before.clone();
        } else if is_untouched_since && edit.author == Author::ProbablyRun && edit.before.is_some() {
            if let Some(after) = &edit.after {
                state.later.push(Displaced { seq: edit.seq, version: after.clone() });
            }
            state.wanted = edit.before.clone();
        } else if let Some(text) = self.text_without(edit, state)? {
            state.text = Some(text);
            if permissions(&state.wanted) == permissions(&edit.after) {
                // Beside a merged text, only the permissions of this version are used.
                state.wanted = edit.before.clone();
            }
        } else {
            state.is_held_back = true;
            if let Some(before) = &edit.before {
                state.earlier.push(Displaced { seq: edit.seq, version: before.clone() });
            }
        }
        Ok(())
    }

    /// The text of `state` without the lines that `edit` changed, if nobody has touched those since.
    fn text_without(&self, edit: &Edit, state: &Reverted) -> Result<Option<String>, StoreError> {
        if edit.author != Author::Run {
            return Ok(None);
        }

        let current = match &state.text {
            Some(text) => Some(text.clone()),
            None => self.text_of(&state.wanted)?,
        };
        let Some(current) = current else { return Ok(None) };
        let Some(after) = self.text_of(&edit.after)? else { return Ok(None) };
        let Some(before) = self.text_of(&edit.before)? else { return Ok(None) };

        let merge = TextMerge::from_lines(after.as_str(), current.as_str(), before.as_str());
        Ok(if merge.is_conflicted() { None } else { Some(merge.to_string()) })
    }

    fn text_of(&self, version: &Option<Version>) -> Result<Option<String>, StoreError> {
        let Some(version) = version else { return Ok(None) };
        if version.is_link() {
            return Ok(None);
        }
        let Some(bytes) = self.snapshots.content(version)? else { return Ok(None) };
        if bytes.len() > MAX_MERGED_BYTES || bytes.contains(&0) {
            return Ok(None);
        }
        Ok(String::from_utf8(bytes).ok())
    }

    pub(super) fn replace(&mut self, path: &str, replacement: Replacement) {
        let Replacement { present, wanted, .. } = &replacement;
        // Snapshots do not keep the files of such a folder, so it is not removed either.
        let is_unlisted = present.as_ref().is_some_and(|present| present.is_folder() && !present.is_covered());
        if replacement.changes_nothing() || (is_unlisted && wanted.is_none()) {
            return;
        }
        self.plan.replacements.insert(path.to_owned(), replacement);
    }

    /// Puts a copy of `version` at `name`, with a number added if that is taken. Returns the copy's path.
    fn copy(&mut self, name: &str, version: &Version) -> Result<String, StoreError> {
        let mut path = name.to_owned();
        let mut number = 1;
        while self.holds_other_version(&path, version)? {
            number += 1;
            path = format!("{name}-{number}");
        }
        self.copies.insert(path.clone(), version.clone());
        Ok(path)
    }

    fn holds_other_version(&self, path: &str, version: &Version) -> Result<bool, StoreError> {
        if let Some(planned) = self.copies.get(path) {
            return Ok(planned != version);
        }
        let existing = self.snapshots.version(path, NOW)?;
        Ok(existing.is_some_and(|existing| existing != *version))
    }

    fn finish(mut self) -> Plan {
        for (path, version) in std::mem::take(&mut self.copies) {
            // An earlier rewind may have made the same copy, which then stays.
            self.plan.replacements.remove(&path);
            if self.edits.get(&path).and_then(|history| present(history)).is_none() {
                self.replace(&path, Replacement::new(None, Some(version)));
            }
            self.plan.copies.insert(path);
        }
        self.plan
    }
}
