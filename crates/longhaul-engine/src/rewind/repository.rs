//! Rewinding a `.git` folder, whose files make sense only together.

use std::collections::BTreeMap;

use longhaul_store::{Replacement, SnapshotId, StoreError, Version};

use super::plan::{Planner, has_file, present};
use crate::authorship::{Author, Edit};

/// Git rewrites it even when it only reads, as an editor's `git status` does all day.
pub(super) const INDEX: &str = "index";
/// What can be put back into a repository that has moved on, without a claim that some merge is under way.
const LASTING: [&str; 6] = ["refs", "logs", "packed-refs", "config", "hooks", "info"];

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

fn has_part(path: &str, names: &[&str]) -> bool {
    inner(path).split('/').any(|name| names.contains(&name))
}

fn is_object(path: &str) -> bool {
    has_part(path, &["objects"]) && !has_part(path, &["refs"])
}

/// Whether it says which commits there are, and which is checked out. A fetch is nobody's work.
fn is_position(path: &str) -> bool {
    has_part(path, &["HEAD", "refs", "packed-refs", "reftable"]) && !has_part(path, &["logs", "remotes"])
}

/// `files` are in order, so the folder itself is first if it has changed.
pub(super) fn restore(planner: &mut Planner, folder: &str, files: &[File]) -> Result<(), StoreError> {
    let all_edits = || files.iter().flat_map(|(path, history)| history.iter().map(move |edit| (*path, edit)));
    let by_run = || all_edits().filter(|(_, edit)| edit.may_be_by_run());
    // What others did before the run's first real change is the state to go back to.
    let real_changes = by_run().filter(|(path, edit)| !has_part(path, &[INDEX]) && edit.before != edit.after);
    let first = real_changes.map(|(_, edit)| edit.snapshot).min().unwrap_or(SnapshotId::MAX);
    let by_others = || {
        all_edits().filter(move |(_, edit)| {
            edit.author <= Author::ProbablyOthers && edit.snapshot >= first && has_file(&edit.after, &None)
        })
    };
    let run_has_moved = by_run().any(|(path, edit)| is_position(path) && edit.before != edit.after);
    let others_have_moved = by_others().any(|(path, _)| is_position(path));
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
        for (path, history) in files {
            bring_back_what_is_lost(planner, path, history)?;
        }
    } else {
        for (path, history) in files {
            let Some(first_by_run) = history.iter().find(|edit| edit.may_be_by_run()) else { continue };
            if is_object(path) {
                bring_back_object(planner, path, history)?;
            } else if path.ends_with(".lock") && first_by_run.before.is_some() {
                // It would keep git from working.
            } else if !has_part(path, &[INDEX]) {
                planner.restore(path, history)?;
            } else if run_has_moved {
                put(planner, path, history, first_by_run.before.clone());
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
fn bring_back_what_is_lost(planner: &mut Planner, path: &str, history: &[Edit]) -> Result<(), StoreError> {
    if is_object(path) {
        return bring_back_object(planner, path, history);
    }
    if path.ends_with(".lock") {
        return Ok(());
    }
    let mut now = present(history);
    if let Some(last) = history.last()
        && last.may_be_by_run()
        && now.is_none()
        && has_part(path, &LASTING)
    {
        now = last.before.clone();
        put(planner, path, history, now.clone());
    }
    if !inner(path).starts_with("refs/heads/") && inner(path) != "refs/stash" {
        return Ok(());
    }
    for edit in history.iter().filter(|edit| edit.author == Author::Run && edit.before != now) {
        if let Some(earlier) = &edit.before
            && !earlier.is_folder()
        {
            // A name of their own keeps the earlier commits in reach.
            planner.copy(format!("{path}.before-event-{}", edit.seq), earlier);
        }
    }
    Ok(())
}
