//! Hashes of what is at a path, by which a change is approved, and is recognised after a crash.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use longhaul_core::event::{Effect, FileChange, Recovery};

use super::disk;
use super::lock::Lock;
use crate::tool::blocking;
use crate::workspace::{MOST_FILE_BYTES, WorkspacePath};
use crate::{Access, Failure, Outcome, Plan, Workspace};

/// A folder with more in it than this is a job for a command.
const MOST_ENTRIES: usize = 100_000;
const HASH_DIGITS: usize = 24;

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned()
}

/// `None` if nothing is there. A folder is known by the names and sizes of what is in it.
pub(crate) fn of_place(workspace: &Workspace, place: &WorkspacePath) -> Result<Option<String>, Failure> {
    let handle = workspace.handle();
    let hash = || {
        let (metadata, mut hasher) = (handle.symlink_metadata(&place.path)?, blake3::Hasher::new());
        if metadata.is_file() {
            hasher.update_reader(handle.open(&place.path)?.take(MOST_FILE_BYTES))?;
            // A file too large to read or edit can only be moved, copied or deleted; its start and size will do.
            if metadata.len() > MOST_FILE_BYTES {
                hasher.update(&metadata.len().to_le_bytes());
            }
        } else if metadata.is_dir() {
            hasher.update(b"\0folder");
            for (path, metadata) in contents(handle, &place.path)? {
                let size = if metadata.is_file() { metadata.len() } else { 0 };
                hasher.update(path.as_os_str().as_encoded_bytes()).update(&size.to_le_bytes());
            }
        } else {
            hasher.update(b"\0special");
        }
        Ok::<_, io::Error>(hasher.finalize().to_hex()[..HASH_DIGITS].to_owned())
    };
    match hash() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(|error| place.failure(&error)),
    }
}

/// Everything below `folder`, relative to it, sorted so that a folder comes before what it holds.
pub(super) fn contents(handle: &Dir, folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = pending.pop() {
        for entry in handle.read_dir(folder.join(&inner))? {
            let entry = entry?;
            let (path, metadata) = (inner.join(entry.file_name()), entry.metadata()?);
            pending.extend(metadata.is_dir().then(|| path.clone()));
            found.push((path, metadata));
            if found.len() > MOST_ENTRIES {
                return Err(io::Error::other(format!("it holds over {MOST_ENTRIES} files; use shell")));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// What became of changes that were started before a crash.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Done(Outcome),
    NotDone,
    Unknown,
}

pub fn verify(workspace: &Workspace, changes: &[FileChange]) -> Verdict {
    let now = |change: &FileChange| workspace.entry(&change.path).and_then(|place| of_place(workspace, &place));
    let Ok(hashes) = changes.iter().map(now).collect::<Result<Vec<_>, _>>() else { return Verdict::Unknown };
    if changes.iter().map(|change| &change.after).eq(&hashes) {
        let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        Verdict::Done(
            Outcome::text(format!("Done; checked after a restart: {}.", paths.join(", "))).with(effects(changes)),
        )
    } else if changes.iter().map(|change| &change.before).eq(&hashes) {
        Verdict::NotDone
    } else {
        Verdict::Unknown
    }
}

pub(super) fn effects(changes: &[FileChange]) -> Vec<Effect> {
    let empty = of_bytes(b"");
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

/// The plan of every tool that changes files: `apply` runs only if they are still as they were when planned.
pub(super) fn change(
    workspace: &Workspace,
    changes: Vec<FileChange>,
    preview: impl FnOnce() -> String + Send + 'static,
    summary: String,
    apply: impl FnOnce(&Dir) -> io::Result<()> + Send + 'static,
) -> Plan {
    let (workspace, planned) = (workspace.clone(), changes.clone());
    let work = blocking(move || {
        let mut places = Vec::new();
        for change in &planned {
            let place = workspace.entry(&change.path)?;
            if change.after.is_some() {
                disk::make_parent(workspace.handle(), &place.path).map_err(|error| place.failure(&error))?;
            }
            places.push(place);
        }
        let _lock = Lock::take(&workspace, &places)?;
        for (change, place) in planned.iter().zip(&places) {
            if of_place(&workspace, place)? != change.before {
                return Err(Failure(format!("Not done: {} changed just now. Look at it again.", change.path)));
            }
        }
        apply(workspace.handle()).map_err(|error| Failure(format!("{}: {error}", planned[0].path)))?;
        Ok(Outcome::text(summary).with(effects(&planned)))
    });
    Plan { access: Access::Edit(Box::new(preview)), recovery: Recovery::Verify { changes }, work: Box::pin(work) }
}
