//! Small helpers for the files and folders that the engine itself reads and writes.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use longhaul_core::text;

use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) fn existing_folder(path: &Path) -> Result<PathBuf> {
    let problem = |problem: &str| Error::Setup(format!("The workspace {} {problem}.", path.display()));
    let folder = dunce::canonicalize(path).map_err(|error| problem(&format!("cannot be opened: {error}")))?;
    if !folder.is_dir() {
        return Err(problem("is not a folder"));
    }
    if folder.to_str().is_none() { Err(problem("has a name that is not valid Unicode; rename it")) } else { Ok(folder) }
}

/// What a workspace's runs said can still be read after it has been moved away.
pub(crate) fn resolved(workspace: &Path) -> Result<PathBuf> {
    existing_folder(workspace)
        .or_else(|error| Some(workspace.to_owned()).filter(|path| path.is_absolute()).ok_or(error))
}

/// Names the files and folders that belong to one workspace.
pub(crate) fn workspace_key(workspace: &Path) -> String {
    blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let problem = |error: io::Error| Error::Setup(format!("Cannot read {}: {error}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(problem)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(problem(io::Error::other(format!("it is over {} MB", MAX_FILE_BYTES >> 20))));
    }
    Ok(text::decode(&bytes).0.into_owned())
}

/// `.env` is a common name for a Python environment's folder, too.
pub(crate) fn read_if_there(path: &Path) -> Result<String> {
    if path.is_file() { read_text(path) } else { Ok(String::new()) }
}

pub(crate) fn write_whole(file: &Path, content: &str) -> Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(content.as_bytes())?;
        staged.as_file().sync_all()?;
        staged.persist(file).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| Error::Setup(format!("Cannot write {}: {error}", file.display())))
}
