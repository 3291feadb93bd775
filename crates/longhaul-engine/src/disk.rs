//! Small helpers for the files and folders that the engine itself reads and writes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use longhaul_core::text;
use tempfile::NamedTempFile;

use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 16 << 20;
const WORKSPACE_KEY_DIGITS: usize = 16;
const REVISION_DIGITS: usize = 16;

/// The canonical path of a workspace, which must exist.
pub(crate) fn existing_folder(path: &Path) -> Result<PathBuf> {
    let problem = |problem: &str| Error::Setup(format!("The workspace {} {problem}.", path.display()));
    let folder = longhaul_tools::real_path(path).map_err(|error| problem(&format!("cannot be opened: {error}")))?;
    if !folder.is_dir() {
        return Err(problem("is not a folder"));
    }
    if folder.to_str().is_none() {
        return Err(problem("has a name that is not valid Unicode; rename it"));
    }
    Ok(folder)
}

/// Like [`existing_folder`], but an absolute path need not exist. So a workspace's runs can still be read after it has
/// been moved away.
pub(crate) fn resolve_workspace(workspace: &Path) -> Result<PathBuf> {
    match existing_folder(workspace) {
        Err(_) if workspace.is_absolute() => Ok(workspace.to_owned()),
        outcome => outcome,
    }
}

/// Names the files and folders that belong to one workspace.
pub(crate) fn workspace_key(workspace: &Path) -> String {
    let hash = blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex();
    hash[..WORKSPACE_KEY_DIGITS].to_owned()
}

/// Tells one version of a text from another, so that an edit replaces only the version that was read.
pub(crate) fn revision_of(source: &str) -> String {
    blake3::hash(source.as_bytes()).to_hex()[..REVISION_DIGITS].to_owned()
}

/// The text of a file, in whatever encoding it is.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bounded(path).map_err(|error| Error::Setup(format!("Cannot read {}: {error}", path.display())))?;
    let (text, _) = text::decode(&bytes);
    Ok(text.into_owned())
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is over {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Empty if `path` is missing or is no file: `.env` is also a common name for a Python environment's folder.
pub(crate) fn read_if_there(path: &Path) -> Result<String> {
    if path.is_file() { read_text(path) } else { Ok(String::new()) }
}

/// Replaces `file` in one step, so that a crash or a full disk leaves the old one whole.
pub(crate) fn write_atomically(file: &Path, content: &str) -> Result<()> {
    stage_and_rename(file, content).map_err(|error| Error::Setup(format!("Cannot write {}: {error}", file.display())))
}

fn stage_and_rename(file: &Path, content: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut staged = NamedTempFile::new_in(folder)?;
    staged.write_all(content.as_bytes())?;
    staged.as_file().sync_all()?;
    staged.persist(file).map_err(|error| error.error)?;
    Ok(())
}

/// The paths in `folder`. There are none if it cannot be read.
pub(crate) fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}
