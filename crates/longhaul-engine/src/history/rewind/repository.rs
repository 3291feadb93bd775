//! Rewinding a `.git` folder, whose files make sense only together.

use std::collections::{BTreeMap, HashSet};

use longhaul_store::{Replacement, SnapshotId, StoreError, Version};

use super::plan::{Planner, is_file, present};
use super::refs::{PACKED, Refs};
use crate::history::authorship::{Author, Edit};

/// Git rewrites it even when it only reads, as an editor's `git status` does all day.
pub(super) const INDEX: &str = "index";
/// What can be put back into a repository that has moved on. Other files could claim that a merge is under way.
const ALWAYS_RESTORABLE: [&str; 4] = ["logs", "config", "hooks", "info"];
/// What a submodule's or a worktree's own folder holds. The name of that folder may have slashes in it.
const OWN_FILES: [&str; 4] = ["HEAD", INDEX, PACKED, "config"];
const OWN_FOLDERS: [&str; 7] = ["refs", "reftable", "logs", "objects", "lfs", "hooks", "info"];
/// All of a SHA-1 id, and enough of a longer one.
const ID_BYTES: usize = 20;

/// A path in a `.git` folder, and what was done to it.
#[derive(Clone, Copy)]
pub(super) struct GitFile<'a> {
    /// From the workspace.
    pub(super) path: &'a str,
    pub(super) history: &'a [Edit],
}

/// By their folders.
pub(super) type Repositories<'a> = BTreeMap<&'a str, Vec<GitFile<'a>>>;

/// The `.git` folder that `path` is or lies in, and the path from there.
pub(super) fn split(path: &str) -> Option<(&str, &str)> {
    let mut end = 0;
    for name in path.split('/') {
        end += name.len();
        if name == ".git" {
            return Some((&path[..end], path[end..].trim_start_matches('/')));
        }
        end += 1;
    }
    None
}

fn first_part(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

impl<'a> GitFile<'a> {
    /// The path from the `.git` folder.
    fn inner_path(self) -> &'a str {
        split(self.path).map_or("", |(_, inner)| inner)
    }

    /// The path from the folder of the repository, submodule or worktree that it belongs to.
    pub(super) fn name(self) -> &'a str {
        let inner = self.inner_path();
        let Some(mut rest) = inner.strip_prefix("modules/").or(inner.strip_prefix("worktrees/")) else { return inner };
        while let Some((_, below)) = rest.split_once('/') {
            if OWN_FILES.contains(&below) || OWN_FOLDERS.contains(&first_part(below)) {
                return below;
            }
            rest = below;
        }
        inner
    }

    /// The folder that its name starts from, with a `/` at the end.
    fn folder(self) -> &'a str {
        &self.path[..self.path.len() - self.name().len()]
    }

    /// Only the first part counts, since a branch can be called anything.
    fn lies_in(self, names: &[&str]) -> bool {
        names.contains(&first_part(self.name()))
    }

    fn is_index(self) -> bool {
        self.name() == INDEX
    }

    fn is_lock(self) -> bool {
        self.path.ends_with(".lock")
    }

    /// Extensions such as LFS have an `objects` folder of their own.
    fn is_object(self) -> bool {
        !self.lies_in(&["refs", "logs"]) && self.name().split('/').any(|part| part == "objects")
    }

    /// Whether it says which commits there are, and which is checked out. What a fetch moves is nobody's work.
    fn holds_local_refs(self) -> bool {
        self.lies_in(&["HEAD", "refs", PACKED, "reftable"]) && !self.name().starts_with("refs/remotes/")
    }

    /// The id of an object that has a file of its own.
    fn object_id(self) -> Option<[u8; ID_BYTES]> {
        let digits = self.name().strip_prefix("objects/")?.replace('/', "");
        let mut id = [0; ID_BYTES];
        for (index, byte) in id.iter_mut().enumerate() {
            let pair = digits.get(2 * index..2 * index + 2)?;
            *byte = u8::from_str_radix(pair, 16).ok()?;
        }
        Some(id)
    }

    /// The edits that may be the run's, and that left it different.
    fn changes_by_run(self) -> impl Iterator<Item = &'a Edit> {
        self.history.iter().filter(|edit| edit.may_be_by_run() && edit.before != edit.after)
    }
}

/// `files` are in order, so the folder itself is first if it has changed.
pub(super) fn restore(planner: &mut Planner, folder: &str, files: &[GitFile]) -> Result<(), StoreError> {
    // What others did before the run's first real change is the state to go back to.
    let first_change = first_change_by_run(files);
    let by_others = writes_by_others(files, first_change);

    let run_moved_refs = files.iter().any(|file| file.holds_local_refs() && file.changes_by_run().next().is_some());
    let others_moved_refs = by_others.iter().any(|(file, _)| file.holds_local_refs());
    // What is staged is a change to the commit that is checked out, so that commit has to stay.
    let has_moved_on = others_moved_refs || (run_moved_refs && has_staged(planner, &by_others)?);
    let is_made_by_run = is_made_by_run(folder, files);

    if is_made_by_run && by_others.iter().all(|(file, _)| file.inner_path() == INDEX) {
        for &file in files {
            put(planner, file, None);
        }
    } else if is_made_by_run || has_moved_on {
        if run_moved_refs {
            let reason = "someone else has worked in this repository since, or may have, so its branches stay";
            planner.plan.not_restored.push(format!("{folder}: {reason}. No commit is lost"));
        }
        bring_back_what_is_lost(planner, files)?;
    } else {
        let refs_go_back_to = if run_moved_refs { Some(first_change) } else { None };
        for &file in files {
            restore_file(planner, file, refs_go_back_to)?;
        }
    }
    Ok(())
}

/// The snapshot that found it, or the highest id if there is none. The index does not count.
fn first_change_by_run(files: &[GitFile]) -> SnapshotId {
    let changes = files.iter().filter(|file| !file.is_index()).flat_map(|file| file.changes_by_run());
    changes.map(|edit| edit.last_snapshot).min().unwrap_or(SnapshotId::MAX)
}

/// The files that others have written, or probably have, from snapshot `since` on.
fn writes_by_others<'a>(files: &[GitFile<'a>], since: SnapshotId) -> Vec<(GitFile<'a>, &'a Edit)> {
    let mut writes = Vec::new();
    for &file in files {
        for edit in file.history {
            if edit.author <= Author::ProbablyOthers && edit.last_snapshot >= since && is_file(&edit.after) {
                writes.push((file, edit));
            }
        }
    }
    writes
}

fn is_made_by_run(folder: &str, files: &[GitFile]) -> bool {
    let Some(first) = files.first() else { return false };
    let first_edit = &first.history[0];
    first.path == folder && first_edit.author == Author::Run && first_edit.before.is_none()
}

/// Whether `writes` have staged new content. That writes an object, and puts its id into the index.
fn has_staged(planner: &Planner, writes: &[(GitFile, &Edit)]) -> Result<bool, StoreError> {
    let new_objects: HashSet<[u8; ID_BYTES]> = writes.iter().filter_map(|(file, _)| file.object_id()).collect();
    if new_objects.is_empty() {
        return Ok(false);
    }
    for (_, edit) in writes.iter().filter(|(file, _)| file.is_index()) {
        let Some(index) = &edit.after else { continue };
        let Some(bytes) = planner.snapshots.content(index)? else { return Ok(true) };
        if bytes.windows(ID_BYTES).any(|id| new_objects.contains(id)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For a repository in which nobody else has worked. Where its refs go back to before some snapshot, so does its index.
fn restore_file(planner: &mut Planner, file: GitFile, refs_go_back_to: Option<SnapshotId>) -> Result<(), StoreError> {
    let Some(first_by_run) = file.history.iter().find(|edit| edit.may_be_by_run()) else { return Ok(()) };
    if file.is_object() {
        return bring_back_object(planner, file);
    }
    if file.is_lock() && first_by_run.before.is_some() {
        // An old lock file would keep git from working.
        return Ok(());
    }
    if !file.is_index() {
        return planner.restore(file.path, file.history);
    }

    let wanted = if let Some(snapshot) = refs_go_back_to
        && let Some(edit) = file.history.iter().find(|edit| edit.may_be_by_run() && edit.last_snapshot >= snapshot)
    {
        edit.before.clone()
    } else {
        planner.revert(file.history)?.wanted
    };
    put(planner, file, wanted);
    Ok(())
}

fn put(planner: &mut Planner, file: GitFile, wanted: Option<Version>) {
    planner.replace(file.path, Replacement::new(present(file.history), wanted));
}

/// An object is never removed: anybody's later commit may need it.
fn bring_back_object(planner: &mut Planner, file: GitFile) -> Result<(), StoreError> {
    let wanted = planner.revert(file.history)?.wanted;
    if wanted.is_some() {
        put(planner, file, wanted);
    }
    Ok(())
}

/// Only adds to the repository.
fn bring_back_what_is_lost(planner: &mut Planner, files: &[GitFile]) -> Result<(), StoreError> {
    let mut by_folder = Repositories::new();
    for &file in files {
        if file.is_object() {
            bring_back_object(planner, file)?;
        } else if !file.is_lock() {
            bring_back_if_deleted(planner, file);
            by_folder.entry(file.folder()).or_default().push(file);
        }
    }

    let mut has_new_refs = false;
    for (folder, files) in by_folder {
        has_new_refs |= Refs::new(planner, folder).bring_back(&files)?;
    }
    if !has_new_refs {
        return Ok(());
    }

    // While nothing named their commits, anybody's `git gc` may have removed those.
    for &file in files {
        if file.is_object() && !file.is_lock() && present(file.history).is_none() {
            let last_version = file.history.iter().rev().find_map(|edit| edit.before.clone());
            put(planner, file, last_version);
        }
    }
    Ok(())
}

fn bring_back_if_deleted(planner: &mut Planner, file: GitFile) {
    if let Some(last) = file.history.last()
        && last.may_be_by_run()
        && last.after.is_none()
        && file.lies_in(&ALWAYS_RESTORABLE)
    {
        put(planner, file, last.before.clone());
    }
}
