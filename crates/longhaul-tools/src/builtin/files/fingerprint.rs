//! Hashes of what is at a path. They tie an approval to one exact change, and identify that change after a crash.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};

use crate::workspace::{MAX_FILE_BYTES, WorkspacePath};
use crate::{Failure, Workspace};

/// A folder with more in it than this is a job for a command.
const MAX_ENTRIES: usize = 100_000;
const HASH_DIGITS: usize = 24;

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned()
}

/// `None` if nothing is there. A folder's hash covers the names and sizes of what is in it.
pub(crate) fn of_path(workspace: &Workspace, target: &WorkspacePath) -> Result<Option<String>, Failure> {
    match hash_entry(workspace.handle(), &target.path) {
        Ok(hash) => Ok(Some(hash)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(target.failure(&error)),
    }
}

fn hash_entry(handle: &Dir, path: &Path) -> io::Result<String> {
    let metadata = handle.symlink_metadata(path)?;
    let mut hasher = blake3::Hasher::new();
    if metadata.is_file() {
        hasher.update_reader(handle.open(path)?.take(MAX_FILE_BYTES))?;
        // A file too large to read or edit can only be moved, copied or deleted; its start and size will do.
        if metadata.len() > MAX_FILE_BYTES {
            hasher.update(&metadata.len().to_le_bytes());
        }
    } else if metadata.is_dir() {
        hasher.update(b"\0folder");
        for (inner, metadata) in contents(handle, path)? {
            let size = if metadata.is_file() { metadata.len() } else { 0 };
            hasher.update(inner.as_os_str().as_encoded_bytes());
            hasher.update(&size.to_le_bytes());
        }
    } else {
        hasher.update(b"\0special");
    }
    Ok(hasher.finalize().to_hex()[..HASH_DIGITS].to_owned())
}

/// Everything below `folder`, relative to it, sorted so that a folder comes before what it holds.
pub(super) fn contents(handle: &Dir, folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(inner) = pending.pop() {
        for entry in handle.read_dir(folder.join(&inner))? {
            let entry = entry?;
            let path = inner.join(entry.file_name());
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                pending.push(path.clone());
            }
            found.push((path, metadata));
            if found.len() > MAX_ENTRIES {
                return Err(io::Error::other(format!("it holds over {MAX_ENTRIES} files; use shell")));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}
