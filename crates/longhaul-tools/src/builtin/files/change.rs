//! The plan that every tool which changes files returns, and the check of such a plan after a crash.

use std::io;

use cap_std::fs::Dir;
use longhaul_core::event::{Effect, FileChange, Recovery};

use super::lock::Lock;
use super::{disk, fingerprint};
use crate::outcome::blocking;
use crate::{Access, Failure, Outcome, Plan, Workspace};

/// A plan that runs `apply`, but only if the files are still as they were when it was made.
pub(super) fn plan(
    workspace: &Workspace,
    changes: Vec<FileChange>,
    preview: impl FnOnce() -> String + Send + 'static,
    summary: String,
    apply: impl FnOnce(&Dir) -> io::Result<()> + Send + 'static,
) -> Plan {
    let workspace = workspace.clone();
    let planned = changes.clone();
    let work = blocking(move || {
        let _lock = lock_if_unchanged(&workspace, &planned)?;
        apply(workspace.handle()).map_err(|error| Failure(format!("{}: {error}", planned[0].path)))?;
        Ok(Outcome::text(summary).with(effects(&planned)))
    });
    Plan { access: Access::Edit(Box::new(preview)), recovery: Recovery::Verify { changes }, work: Box::pin(work) }
}

/// Locks the folders of `changes`, making any that are missing. Fails if a file no longer has its hash from before.
fn lock_if_unchanged(workspace: &Workspace, changes: &[FileChange]) -> Result<Lock, Failure> {
    let mut targets = Vec::new();
    for change in changes {
        let target = workspace.entry(&change.path)?;
        if change.after.is_some() {
            disk::make_parent(workspace.handle(), &target.path).map_err(|error| target.failure(&error))?;
        }
        targets.push(target);
    }

    let lock = Lock::take(workspace, &targets)?;
    for (change, target) in changes.iter().zip(&targets) {
        if fingerprint::of_path(workspace, target)? != change.before {
            return Err(Failure(format!("Not done: {} changed just now. Look at it again.", change.path)));
        }
    }
    Ok(lock)
}

/// What the run's state is told about `changes` once they are made.
pub(super) fn effects(changes: &[FileChange]) -> Vec<Effect> {
    let empty = fingerprint::of_bytes(b"");
    let mut written = Vec::new();
    let mut removed = Vec::new();
    for FileChange { path, before, after } in changes {
        if after.is_none() {
            removed.push(Effect::Changed { path: path.clone(), hash: None, based_on: None });
            continue;
        }
        let is_moved = changes.iter().any(|source| source.after.is_none() && source.before == *after);
        let origin = if is_moved { after } else { before };
        let based_on = origin.clone().filter(|hash| *hash != empty);
        written.push(Effect::Changed { path: path.clone(), hash: after.clone(), based_on });
    }
    // What the agent knows of a moved file passes to its new path before the old one is forgotten.
    written.append(&mut removed);
    written
}

/// What became of changes that were started before a crash.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Done(Outcome),
    NotDone,
    Unknown,
}

/// Compares the files with their hashes from before and after `changes`.
pub fn verify(workspace: &Workspace, changes: &[FileChange]) -> Verdict {
    let mut hashes = Vec::new();
    for change in changes {
        let Ok(target) = workspace.entry(&change.path) else { return Verdict::Unknown };
        let Ok(hash) = fingerprint::of_path(workspace, &target) else { return Verdict::Unknown };
        hashes.push(hash);
    }

    if changes.iter().map(|change| &change.after).eq(&hashes) {
        let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        let summary = format!("Done; checked after a restart: {}.", paths.join(", "));
        Verdict::Done(Outcome::text(summary).with(effects(changes)))
    } else if changes.iter().map(|change| &change.before).eq(&hashes) {
        Verdict::NotDone
    } else {
        Verdict::Unknown
    }
}
