//! Copying a home while its runs go on.

use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use serde::Serialize;

use crate::database::make_private_folder;
use crate::{JOURNAL, Result, StoreError, accounts, snapshots};

/// What is rebuilt, or means nothing without the processes that made it.
const LEFT_OUT: [&str; 4] = ["cache", "jobs", "locks", "search-1.db"];

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Backup {
    pub files: u64,
    pub bytes: u64,
}

/// The members that have a folder in `home`, each with their own home.
pub(crate) fn members(home: &Path) -> Vec<(u64, PathBuf)> {
    let Ok(folders) = std::fs::read_dir(home.join("users")) else { return Vec::new() };
    let mut members = Vec::new();
    for folder in folders.flatten() {
        if let Ok(id) = folder.file_name().to_string_lossy().parse::<u64>() {
            members.push((id, folder.path().join("home")));
        }
    }
    members
}

/// Makes `target`, a new folder that can be used as a home. It has that name only once it is whole. It blocks.
pub fn back_up(home: &Path, target: &Path) -> Result<Backup> {
    let home = home.canonicalize().map_err(|error| StoreError::io(home, &error))?;
    let target = std::path::absolute(target).map_err(|error| StoreError::io(target, &error))?;
    let partial = target.with_added_extension("partial");
    for path in [&target, &partial] {
        if path.symlink_metadata().is_ok() {
            return Err(refusal(path, "it exists already. Remove it, or name a new folder."));
        }
    }
    let nearest_existing = target.ancestors().find_map(|above| above.canonicalize().ok());
    if nearest_existing.is_some_and(|above| above.starts_with(&home)) {
        return Err(refusal(&target, "it lies in the home itself. Name a folder outside it."));
    }

    let outcome = copy_and_rename(&home, &partial, &target);
    if outcome.is_err() {
        let _ = std::fs::remove_dir_all(&partial);
    }
    outcome
}

fn refusal(path: &Path, problem: &str) -> StoreError {
    StoreError::Unusable { path: path.to_owned(), problem: problem.to_owned() }
}

fn copy_and_rename(home: &Path, partial: &Path, target: &Path) -> Result<Backup> {
    let mut homes = vec![home.to_owned()];
    homes.extend(members(home).into_iter().map(|(_, member_home)| member_home));

    let mut backup = Backup::default();
    copy_folder(home, partial, &homes, &mut backup)?;
    std::fs::rename(partial, target).map_err(|error| StoreError::io(target, &error))?;
    Ok(backup)
}

/// What a folder is for, which decides how its files are copied.
#[derive(Clone, Copy)]
enum FolderKind {
    /// The admin's home, or a member's.
    Home,
    /// The folder around a member's home.
    Member,
    Snapshots,
    Other,
}

impl FolderKind {
    fn of(folder: &Path, homes: &[PathBuf]) -> Self {
        if homes.iter().any(|home| home == folder) {
            Self::Home
        } else if homes.iter().any(|home| home.parent() == Some(folder)) {
            Self::Member
        } else if homes.iter().any(|home| home.join(snapshots::FOLDER) == folder) {
            Self::Snapshots
        } else {
            Self::Other
        }
    }

    fn leaves_out(self, name: &str) -> bool {
        let is_log = name.ends_with(".db-wal") || name.ends_with(".db-shm");
        match self {
            Self::Home => is_log || LEFT_OUT.contains(&name),
            Self::Member => name == "cache",
            Self::Snapshots => is_log,
            Self::Other => false,
        }
    }

    fn has_database(self, name: &str) -> bool {
        match self {
            Self::Home => name == JOURNAL || name == accounts::FILE,
            Self::Snapshots => name.ends_with(".db"),
            Self::Member | Self::Other => false,
        }
    }
}

fn copy_folder(from: &Path, to: &Path, homes: &[PathBuf], backup: &mut Backup) -> Result<()> {
    make_private_folder(to)?;
    let folder_kind = FolderKind::of(from, homes);
    let mut entries = match list_folder(from) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(StoreError::io(from, &error)),
    };
    // The journal goes first, so that the copy has every snapshot that it names.
    entries.sort_by_key(|entry| entry.file_name() != JOURNAL);

    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Ok(file_type) = entry.file_type() else { continue };
        if folder_kind.leaves_out(&name) {
            continue;
        }
        let source = entry.path();
        let copy = to.join(entry.file_name());
        if file_type.is_dir() {
            copy_folder(&source, &copy, homes, backup)?;
            continue;
        }

        if folder_kind.has_database(&name) {
            copy_database(&source, &copy)?;
        } else if file_type.is_file() || file_type.is_symlink() {
            let copied =
                if file_type.is_file() { std::fs::copy(&source, &copy).map(drop) } else { copy_link(&source, &copy) };
            match copied {
                Ok(()) => {}
                // A run has removed it since the folder was listed.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(StoreError::io(&copy, &error)),
            }
        }
        if let Ok(written) = copy.symlink_metadata() {
            backup.files += 1;
            backup.bytes += written.len();
        }
    }
    Ok(())
}

fn list_folder(folder: &Path) -> io::Result<Vec<DirEntry>> {
    std::fs::read_dir(folder)?.collect()
}

/// Copies a database as it is at one instant, without holding up its writers.
fn copy_database(source: &Path, copy: &Path) -> Result<()> {
    let database = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_WRITE);
    let copied = database.and_then(|database| database.execute("VACUUM INTO ?", [copy.to_string_lossy()]));
    copied.map_err(|error| match StoreError::sqlite(source, &error) {
        StoreError::Full(_) => StoreError::Full(copy.to_owned()),
        other => other,
    })?;
    sync_file(copy).map_err(|error| StoreError::io(copy, &error))
}

fn sync_file(path: &Path) -> io::Result<()> {
    std::fs::File::options().write(true).open(path)?.sync_all()
}

#[cfg(unix)]
fn copy_link(source: &Path, copy: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(std::fs::read_link(source)?, copy)
}

#[cfg(windows)]
fn copy_link(source: &Path, copy: &Path) -> io::Result<()> {
    let target = std::fs::read_link(source)?;
    if source.is_dir() {
        std::os::windows::fs::symlink_dir(target, copy)
    } else {
        std::os::windows::fs::symlink_file(target, copy)
    }
}
