//! Rewinding a `.git` folder, whose files make sense only together.

use std::collections::{BTreeMap, HashSet};

use longhaul_store::{Replacement, SnapshotId, StoreError, Version};

use super::plan::{Planner, has_file, present};
use super::refs::{PACKED, Refs};
use crate::history::authorship::{Author, Edit};

/// Git rewrites it even when it only reads, as an editor's `git status` does all day.
pub(super) const INDEX: &str = "index";
/// What can be put back into a repository that has moved on, without a claim that some merge is under way.
const LASTING: [&str; 4] = ["logs", "config", "hooks", "info"];
/// What a submodule's or a worktree's own folder holds. The name of that folder may have slashes in it.
const OWN_FILES: [&str; 4] = ["HEAD", INDEX, PACKED, "config"];
const OWN_FOLDERS: [&str; 7] = ["refs", "reftable", "logs", "objects", "lfs", "hooks", "info"];
/// All of a SHA-1 id, and enough of a longer one.
const ID_BYTES: usize = 20;

/// A path, and what was done to it.
type File<'a> = (&'a str, &'a [Edit]);
/// By their `.git` folders.
pub(super) type Repositories<'a> = BTreeMap<&'a str, Vec<File<'a>>>;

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

fn inner(path: &str) -> &str {
    split(path).map_or("", |(_, inner)| inner)
}

/// The path from the folder of the repository, submodule or worktree that it belongs to.
fn name(path: &str) -> &str {
    let inner = inner(path);
    let Some(mut rest) = inner.strip_prefix("modules/").or(inner.strip_prefix("worktrees/")) else { return inner };
    while let Some((_, below)) = rest.split_once('/') {
        if OWN_FILES.contains(&below) || OWN_FOLDERS.contains(&first_part(below)) {
            return below;
        }
        rest = below;
    }
    inner
}

fn first_part(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

/// Only the first part counts, since a branch can be called anything.
fn lies_in(path: &str, names: &[&str]) -> bool {
    names.contains(&first_part(name(path)))
}

fn is_index(path: &str) -> bool {
    name(path) == INDEX
}

/// Extensions such as LFS have an `objects` folder of their own.
fn is_object(path: &str) -> bool {
    !lies_in(path, &["refs", "logs"]) && name(path).split('/').any(|part| part == "objects")
}

/// Whether it says which commits there are, and which is checked out. A fetch is nobody's work.
fn is_position(path: &str) -> bool {
    lies_in(path, &["HEAD", "refs", PACKED, "reftable"]) && !name(path).starts_with("refs/remotes/")
}

/// The id of an object that has a file of its own.
fn object_id(path: &str) -> Option<[u8; ID_BYTES]> {
    let digits = name(path).strip_prefix("objects/")?.replace('/', "");
    let mut id = [0; ID_BYTES];
    for (index, byte) in id.iter_mut().enumerate() {
        *byte = u8::from_str_radix(digits.get(2 * index..2 * index + 2)?, 16).ok()?;
    }
    Some(id)
}

/// Whether `edits` have staged new content. That writes an object, and puts its id into the index.
fn has_staged(planner: &Planner, edits: &[(&str, &Edit)]) -> Result<bool, StoreError> {
    let new_objects: HashSet<[u8; ID_BYTES]> = edits.iter().filter_map(|(path, _)| object_id(path)).collect();
    if new_objects.is_empty() {
        return Ok(false);
    }
    for (_, edit) in edits.iter().filter(|(path, _)| is_index(path)) {
        let Some(index) = &edit.after else { continue };
        let Some(bytes) = planner.snapshots.content(index)? else { return Ok(true) };
        if bytes.windows(ID_BYTES).any(|id| new_objects.contains(id)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `files` are in order, so the folder itself is first if it has changed.
pub(super) fn restore(planner: &mut Planner, folder: &str, files: &[File]) -> Result<(), StoreError> {
    let all_edits = || files.iter().flat_map(|(path, history)| history.iter().map(move |edit| (*path, edit)));
    let by_run = || all_edits().filter(|(_, edit)| edit.may_be_by_run());
    // What others did before the run's first real change is the state to go back to.
    let real_changes = by_run().filter(|(path, edit)| !is_index(path) && edit.before != edit.after);
    let first = real_changes.map(|(_, edit)| edit.snapshot).min().unwrap_or(SnapshotId::MAX);
    let by_others = || {
        all_edits().filter(move |(_, edit)| {
            edit.author <= Author::ProbablyOthers && edit.snapshot >= first && has_file(&edit.after, &None)
        })
    };
    let run_has_moved = by_run().any(|(path, edit)| is_position(path) && edit.before != edit.after);
    // What is staged is a change to the commit that is checked out, so that commit has to stay.
    let others_have_moved = by_others().any(|(path, _)| is_position(path))
        || (run_has_moved && has_staged(planner, &Vec::from_iter(by_others()))?);
    let is_made_by_run = files.first().is_some_and(|(path, history)| {
        *path == folder && history[0].author == Author::Run && history[0].before.is_none()
    });

    if is_made_by_run && by_others().all(|(path, _)| inner(path) == INDEX) {
        for (path, history) in files {
            put(planner, path, history, None);
        }
    } else if is_made_by_run || others_have_moved {
        if run_has_moved {
            let reason = "someone else has worked in this repository since, or may have, so its branches stay";
            planner.plan.not_restored.push(format!("{folder}: {reason}. No commit is lost"));
        }
        bring_back_what_is_lost(planner, files)?;
    } else {
        for (path, history) in files {
            let Some(first_by_run) = history.iter().find(|edit| edit.may_be_by_run()) else { continue };
            if is_object(path) {
                bring_back_object(planner, path, history)?;
            } else if path.ends_with(".lock") && first_by_run.before.is_some() {
                // It would keep git from working.
            } else if !is_index(path) {
                planner.restore(path, history)?;
            } else if run_has_moved
                && let Some(edit) = history.iter().find(|edit| edit.may_be_by_run() && edit.snapshot >= first)
            {
                put(planner, path, history, edit.before.clone());
            } else {
                let wanted = planner.revert(history)?.wanted;
                put(planner, path, history, wanted);
            }
        }
    }
    Ok(())
}

fn put(planner: &mut Planner, path: &str, history: &[Edit], wanted: Option<Version>) {
    planner.replace(path, Replacement { present: present(history), wanted, text: None });
}

/// An object is never removed: anybody's later commit may need it.
fn bring_back_object(planner: &mut Planner, path: &str, history: &[Edit]) -> Result<(), StoreError> {
    let wanted = planner.revert(history)?.wanted;
    if wanted.is_some() {
        put(planner, path, history, wanted);
    }
    Ok(())
}

/// Only adds to the repository.
fn bring_back_what_is_lost(planner: &mut Planner, files: &[File]) -> Result<(), StoreError> {
    let mut by_folder = Repositories::new();
    for &(path, history) in files {
        if is_object(path) {
            bring_back_object(planner, path, history)?;
        } else if !path.ends_with(".lock") {
            bring_back_lasting(planner, path, history);
            let name = name(path);
            by_folder.entry(&path[..path.len() - name.len()]).or_default().push((name, history));
        }
    }
    let mut has_new_refs = false;
    for (folder, files) in by_folder {
        has_new_refs |= Refs::new(planner, folder).bring_back(&files)?;
    }
    if has_new_refs {
        // While nothing named their commits, anybody's `git gc` may have removed those.
        for &(path, history) in files {
            if is_object(path) && !path.ends_with(".lock") && present(history).is_none() {
                put(planner, path, history, history.iter().rev().find_map(|edit| edit.before.clone()));
            }
        }
    }
    Ok(())
}

fn bring_back_lasting(planner: &mut Planner, path: &str, history: &[Edit]) {
    if let Some(last) = history.last()
        && last.may_be_by_run()
        && last.after.is_none()
        && lies_in(path, &LASTING)
    {
        put(planner, path, history, last.before.clone());
    }
}
