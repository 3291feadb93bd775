//! Writing the files that other tools make.

use std::io::{self, Read};

use cap_std::fs::OpenOptions;
use longhaul_core::event::{Effect, FileChange};

use super::lock::Lock;
use super::{disk, fingerprint, refuse_unread};
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Outcome, Plan, Workspace};

/// The plan of giving `path` these bytes, which are not text. `contents` tells a person what is in them.
pub(crate) fn produce(
    context: &Context<'_>,
    path: &str,
    bytes: Vec<u8>,
    contents: String,
    summary: String,
) -> Result<Plan, Failure> {
    let place = context.workspace.target(path)?;
    // Before the check of what the agent knows, so that a change in between stops the write.
    let before = fingerprint::of_place(context.workspace, &place)?;
    if let Some(refusal) = refuse_unread(context, &place)? {
        return Ok(refusal);
    }
    if context.workspace.handle().metadata(&place.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(Failure(format!("Not done: {} is read-only.", place.name)));
    }
    let preview =
        format!("{} {}, with:\n{contents}", if before.is_some() { "Replace all of" } else { "Create" }, place.name);
    let changes = vec![FileChange { path: place.name.clone(), before, after: Some(fingerprint::of_bytes(&bytes)) }];
    Ok(fingerprint::change(
        context.workspace,
        changes,
        || preview,
        summary,
        move |handle| disk::replace(handle, &place.path, &bytes),
    ))
}

/// Writes what was not known when the call was planned, wholly or not at all.
pub fn save(workspace: &Workspace, path: &str, mut bytes: &[u8], summary: String) -> Result<Outcome, Failure> {
    let place = workspace.target(path)?;
    let _lock = Lock::for_writing(workspace, &place)?;
    store(workspace, place, &mut bytes, summary)
}

/// The same for a file that must be new. One of its name may have been made since the call was planned.
pub(crate) fn create(
    workspace: &Workspace,
    path: &str,
    source: &mut impl Read,
    summary: String,
) -> Result<Outcome, Failure> {
    let place = workspace.target(path)?;
    let _lock = Lock::for_writing(workspace, &place)?;
    if workspace.handle().exists(&place.path) {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name, or delete it.")));
    }
    store(workspace, place, source, summary)
}

fn store(
    workspace: &Workspace,
    place: WorkspacePath,
    source: &mut impl Read,
    summary: String,
) -> Result<Outcome, Failure> {
    let handle = workspace.handle();
    let fill = |staged: &std::path::Path| {
        let mut file = handle.open_with(staged, OpenOptions::new().write(true).create_new(true))?;
        io::copy(source, &mut file).and_then(|_| file.sync_all())
    };
    disk::stage(handle, &place.path, fill).map_err(|error| place.failure(&error))?;
    let hash = fingerprint::of_place(workspace, &place)?;
    Ok(Outcome::text(summary).with([Effect::Changed { path: place.name, hash, based_on: None }]))
}
