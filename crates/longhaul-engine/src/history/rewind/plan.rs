//! What a rewind does with each file. It takes the run's edits back one by one, the last first, and nobody else's.

use std::collections::BTreeMap;

use longhaul_core::event::Seq;
use longhaul_store::{Replacement, SnapshotId, Snapshots, StoreError, Version};
use longhaul_tools::Workspace;
use similar::TextMerge;

use super::repository::{self, Repositories};
use crate::history::authorship::{Author, Edit, Edits};
use crate::history::files::is_protected;

/// Merging has no time limit, so it is not tried on a larger file.
const MOST_MERGED_BYTES: usize = 500_000;

#[derive(Default)]
pub(super) struct Plan {
    pub(super) replacements: BTreeMap<String, Replacement>,
    /// New names for files that are in the way, and that no snapshot could bring back.
    pub(super) moves: BTreeMap<String, String>,
    pub(super) overwritten: Vec<String>,
    pub(super) kept: Vec<String>,
    pub(super) not_restored: Vec<String>,
}

/// What is left of one path once the run's edits are taken back.
#[derive(Default)]
pub(super) struct Reverted {
    pub(super) wanted: Option<Version>,
    /// Someone else's version without the run's lines.
    text: Option<String>,
    /// What the run replaced, and cannot return to its place, since someone else's work is there.
    earlier: Vec<(Seq, Version)>,
    /// What makes way for an earlier version, though it may be someone else's.
    later: Vec<(Seq, Version)>,
    /// Whether an edit that may be the run's stays.
    is_held_back: bool,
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
            if let Some((folder, _)) = repository::split(path) {
                repositories.entry(folder).or_default().push((path.as_str(), history.as_slice()));
            } else if history.iter().any(Edit::may_be_by_run) {
                planner.restore(path, history)?;
            } else if let [edit] = history.as_slice()
                && first_whole.is_some_and(|first| edit.snapshot > first)
                && edit.before != edit.after
                && has_file(&edit.before, &edit.after)
            {
                planner.plan.kept.push(path.clone());
            }
        }
        for (folder, files) in repositories {
            repository::restore(&mut planner, folder, &files)?;
        }
        Ok(planner.finish())
    }
}

/// Whether either is something other than a folder.
pub(super) fn has_file(one: &Option<Version>, other: &Option<Version>) -> bool {
    one.iter().chain(other).any(|version| !version.is_folder())
}

pub(super) fn present(history: &[Edit]) -> Option<Version> {
    history.last().and_then(|edit| edit.after.clone())
}

impl Planner<'_> {
    pub(super) fn restore(&mut self, path: &str, history: &[Edit]) -> Result<(), StoreError> {
        let Reverted { wanted, text, earlier, later, is_held_back } = self.revert(history)?;
        // Under another name, it might no longer be protected.
        let may_copy = !is_protected(self.workspace, path);
        for (seq, version) in &earlier {
            let place = if may_copy && version.is_covered() {
                format!("is in {}", self.copy(format!("{path}.before-event-{seq}"), version))
            } else {
                "stays in the snapshots".to_owned()
            };
            let reason = "someone else has changed it, or may have, so it is left as it is";
            self.plan.not_restored.push(format!("{path}: {reason}. What it held before event {seq} {place}"));
        }
        let mut present = present(history);
        if may_copy {
            for (seq, version) in later.iter().filter(|(_, version)| version.is_covered()) {
                self.copy(format!("{path}.after-event-{seq}"), version);
            }
            let is_unsaved = present.as_ref().is_some_and(|present| !present.is_folder() && !present.is_covered());
            if is_unsaved
                && wanted.as_ref().is_some_and(Version::is_covered)
                && let Some(last) = history.iter().rfind(|edit| edit.may_be_by_run())
            {
                self.plan.moves.insert(path.to_owned(), format!("{path}.after-event-{}", last.seq));
                present = None;
            }
        }
        if is_held_back && earlier.is_empty() && has_file(&wanted, &None) {
            self.plan.kept.push(path.to_owned());
        }
        if text.is_some() || !later.is_empty() {
            self.plan.overwritten.push(path.to_owned());
        }
        self.replace(path, Replacement { present, wanted, text });
        Ok(())
    }

    pub(super) fn revert(&self, history: &[Edit]) -> Result<Reverted, StoreError> {
        let mut state = Reverted { wanted: present(history), ..Reverted::default() };
        for edit in history.iter().rev().filter(|edit| edit.may_be_by_run() && edit.before != edit.after) {
            let is_undone = state.text.is_none() && state.wanted == edit.before;
            let is_as_left = state.text.is_none() && state.wanted == edit.after;
            if is_undone || state.wanted.is_none() || (is_as_left && edit.author == Author::Run) {
                state.wanted = edit.before.clone();
            } else if is_as_left && edit.author == Author::ProbablyRun && edit.before.is_some() {
                state.later.extend(edit.after.clone().map(|after| (edit.seq, after)));
                state.wanted = edit.before.clone();
            } else if let Some(text) = self.without(edit, &state)? {
                state.text = Some(text);
                if state.wanted.as_ref().map(Version::permissions) == edit.after.as_ref().map(Version::permissions) {
                    // Only its permissions are used.
                    state.wanted = edit.before.clone();
                }
            } else {
                state.is_held_back = true;
                state.earlier.extend(edit.before.clone().map(|before| (edit.seq, before)));
            }
        }
        if state.wanted.is_none() && !state.later.is_empty() {
            // Nothing needs its place after all.
            state.wanted = Some(state.later.remove(0).1);
            state.is_held_back = true;
        }
        let in_place = if state.text.is_none() { state.wanted.clone() } else { None };
        let needs_copy = |(_, version): &(Seq, Version)| !version.is_folder() && Some(version) != in_place.as_ref();
        state.earlier.retain(needs_copy);
        state.later.retain(needs_copy);
        Ok(state)
    }

    /// The text of `state` without the lines that `edit` changed, if nobody has touched those since.
    fn without(&self, edit: &Edit, state: &Reverted) -> Result<Option<String>, StoreError> {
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
        let Some(version) = version.as_ref().filter(|version| !version.is_link()) else { return Ok(None) };
        let Some(bytes) = self.snapshots.content(version)? else { return Ok(None) };
        if bytes.len() > MOST_MERGED_BYTES || bytes.contains(&0) {
            return Ok(None);
        }
        Ok(String::from_utf8(bytes).ok())
    }

    pub(super) fn replace(&mut self, path: &str, replacement: Replacement) {
        let Replacement { present, wanted, text } = &replacement;
        // Its files are not kept, so they are not removed either.
        let is_unlisted = present.as_ref().is_some_and(|present| present.is_folder() && !present.is_covered());
        if (text.is_none() && present == wanted) || (is_unlisted && wanted.is_none()) {
            return;
        }
        self.plan.replacements.insert(path.to_owned(), replacement);
    }

    /// Puts `version` at `path` as well, and returns the path.
    fn copy(&mut self, path: String, version: &Version) -> String {
        self.copies.insert(path.clone(), version.clone());
        path
    }

    fn finish(mut self) -> Plan {
        for (path, version) in std::mem::take(&mut self.copies) {
            // An earlier rewind may have made the same copy, which then stays, with what was done to it since.
            self.plan.replacements.remove(&path);
            if self.edits.get(&path).and_then(|history| present(history)).is_none() {
                self.replace(&path, Replacement { present: None, wanted: Some(version), text: None });
            }
        }
        self.plan
    }
}
