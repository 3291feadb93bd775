//! Writing the files that other tools make.

use std::io::{self, Read};

use cap_std::fs::OpenOptions;
use longhaul_core::event::{Effect, FileChange};

use super::{disk, fingerprint};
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
    let before = fingerprint::of_place(context.workspace, &place)?;
    if before.is_some() && context.seen.get(&place.name).is_some_and(|seen| Some(seen) != before.as_ref()) {
        return Err(Failure(format!(
            "Not done: {} has changed since you last read it. Read it again first.",
            place.name
        )));
    } else if context.workspace.handle().metadata(&place.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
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
    save_from(workspace, path, &mut bytes, summary)
}

pub(crate) fn save_from(
    workspace: &Workspace,
    path: &str,
    source: &mut impl Read,
    summary: String,
) -> Result<Outcome, Failure> {
    let (place, handle) = (workspace.target(path)?, workspace.handle());
    let fill = |staged: &std::path::Path| {
        let mut file = handle.open_with(staged, OpenOptions::new().write(true).create_new(true))?;
        io::copy(source, &mut file).and_then(|_| file.sync_all())
    };
    disk::stage(handle, &place.path, fill).map_err(|error| place.failure(&error))?;
    Ok(Outcome::text(summary).with([Effect::Changed { path: place.name, hash: None }]))
}
