//! What can go wrong in the store, in words that tell the user what to do.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    #[error("Cannot write to {0}: the disk is full or refuses the write. Nothing is lost: make room, then resume.")]
    Full(PathBuf),
    #[error("{path} is damaged ({problem}). It has been left as it is; restore it from a backup, or move it away.")]
    Damaged { path: PathBuf, problem: String },
    #[error(
        "{path} was written by a newer Longhaul (format {found}; this one knows up to {known}). Upgrade to open it."
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("Run {0} is being driven by another process.")]
    Busy(String),
    #[error("Another process has taken run {0} over, so this one has stopped driving it.")]
    Superseded(String),
    #[error("Cannot reach {place}: {problem}. Check the server, and `store.url`.")]
    Unreachable { place: String, problem: String },
    #[error("There is no run `{0}`. `longhaul runs --all` lists them.")]
    NoSuchRun(String),
    #[error("Run {0} is half deleted. `longhaul delete {0}` finishes that.")]
    HalfDeleted(String),
    #[error("Run {0} is a fork that is half copied. If it stays so, delete it and fork again.")]
    HalfCopied(String),
    #[error("Several runs start with `{0}`. Give more of the id.")]
    Ambiguous(String),
    #[error("Cannot use {path}: {problem}")]
    Unusable { path: PathBuf, problem: String },
}

impl StoreError {
    pub(crate) fn sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        use rusqlite::ffi::{SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE};

        let path = path.to_owned();
        let problem = error.to_string();
        match error.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
            Some((ErrorCode::DiskFull, _) | (_, SQLITE_IOERR_WRITE | SQLITE_IOERR_SHMSIZE)) => Self::Full(path),
            Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => Self::Damaged { path, problem },
            _ => Self::Unusable { path, problem },
        }
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full(path.to_owned()),
            _ => Self::Unusable { path: path.to_owned(), problem: error.to_string() },
        }
    }
}
