//! Writing the files that other tools generate, such as documents and downloads.

use std::io::Read;

use cap_std::fs::Dir;
use longhaul_core::event::{Effect, FileChange};

use super::lock::Lock;
use super::{change, disk, fingerprint, refuse_unread};
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Outcome, Plan, Workspace};

/// Plans writing `bytes`, which are not text, to `path`. `contents` tells a person what is in them.
pub(crate) fn plan_binary_write(
    context: &Context<'_>,
    path: &str,
    bytes: Vec<u8>,
    contents: String,
    summary: String,
) -> Result<Plan, Failure> {
    let target = context.workspace.target(path)?;
    // This is hashed before the check of what the agent has read, so that a change in between stops the write.
    let before = fingerprint::of_path(context.workspace, &target)?;
    if let Some(refusal) = refuse_unread(context, &target)? {
        return Ok(refusal);
    }
    if context.workspace.handle().metadata(&target.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(Failure(format!("Not done: {} is read-only.", target.name)));
    }

    let verb = if before.is_some() { "Replace all of" } else { "Create" };
    let preview = format!("{verb} {}, with:\n{contents}", target.name);
    let changes = vec![FileChange { path: target.name.clone(), before, after: Some(fingerprint::of_bytes(&bytes)) }];
    let apply = move |handle: &Dir| disk::replace(handle, &target.path, &bytes);
    Ok(change::plan(context.workspace, changes, || preview, summary, apply))
}

/// Writes what was not known when the call was planned, wholly or not at all.
pub fn save(workspace: &Workspace, path: &str, mut bytes: &[u8], summary: String) -> Result<Outcome, Failure> {
    let target = workspace.target(path)?;
    let _lock = Lock::for_writing(workspace, &target)?;
    store(workspace, target, &mut bytes, summary)
}

/// Like [`save`], but fails if the file exists. It may have been made since the call was planned.
pub(crate) fn save_new(
    workspace: &Workspace,
    path: &str,
    source: &mut impl Read,
    summary: String,
) -> Result<Outcome, Failure> {
    let target = workspace.target(path)?;
    let _lock = Lock::for_writing(workspace, &target)?;
    if workspace.handle().exists(&target.path) {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name, or delete it.")));
    }
    store(workspace, target, source, summary)
}

fn store(
    workspace: &Workspace,
    target: WorkspacePath,
    source: &mut impl Read,
    summary: String,
) -> Result<Outcome, Failure> {
    disk::replace_from(workspace.handle(), &target.path, source).map_err(|error| target.failure(&error))?;
    let hash = fingerprint::of_path(workspace, &target)?;
    Ok(Outcome::text(summary).with([Effect::Changed { path: target.name, hash, based_on: None }]))
}
