//! Copying a home while its runs go on.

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
    let folders = std::fs::read_dir(home.join("users")).into_iter().flatten().flatten();
    folders
        .filter_map(|folder| Some((folder.file_name().to_str()?.parse().ok()?, folder.path().join("home"))))
        .collect()
}

/// Makes `target`, a new folder that can be used as a home. It has that name only once it is whole. It blocks.
pub fn back_up(home: &Path, target: &Path) -> Result<Backup> {
    let refuse =
        |path: &Path, problem: &str| Err(StoreError::Unusable { path: path.to_owned(), problem: problem.to_owned() });
    let home = home.canonicalize().map_err(|error| StoreError::io(home, &error))?;
    let target = &std::path::absolute(target).map_err(|error| StoreError::io(target, &error))?;
    let partial = target.with_added_extension("partial");
    if let Some(taken) = [target, &partial].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return refuse(taken, "it exists already. Remove it, or name a new folder.");
    } else if target
        .ancestors()
        .find_map(|above| above.canonicalize().ok())
        .is_some_and(|above| above.starts_with(&home))
    {
        return refuse(target, "it lies in the home itself. Name a folder outside it.");
    }
    let (homes, mut backup) =
        (Vec::from_iter(members(&home).into_iter().map(|(_, home)| home).chain([home.clone()])), Backup::default());
    let copied = copy_folder(&home, &partial, &homes, &mut backup)
        .and_then(|()| std::fs::rename(&partial, target).map_err(|error| StoreError::io(target, &error)));
    copied.map(|()| backup).inspect_err(|_| drop(std::fs::remove_dir_all(&partial)))
}

fn copy_folder(from: &Path, to: &Path, homes: &[PathBuf], backup: &mut Backup) -> Result<()> {
    make_private_folder(to)?;
    let is_home = homes.iter().any(|home| home == from);
    let is_member = homes.iter().any(|home| home.parent() == Some(from)) && from.starts_with(&homes[homes.len() - 1]);
    let has_snapshots = homes.iter().any(|home| home.join(snapshots::FOLDER) == from);
    let mut entries = match std::fs::read_dir(from).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(|error| StoreError::io(from, &error))?,
    };
    // The journal first, so that the copy has every snapshot that it names.
    entries.sort_by_key(|entry| entry.file_name() != JOURNAL);
    for entry in entries {
        let (source, copy, name) =
            (entry.path(), to.join(entry.file_name()), entry.file_name().to_string_lossy().into_owned());
        let is_log = (is_home || has_snapshots) && [".db-wal", ".db-shm"].iter().any(|end| name.ends_with(end));
        let is_database =
            (is_home && [JOURNAL, accounts::FILE].contains(&&*name)) || (has_snapshots && name.ends_with(".db"));
        let Ok(kind) = entry.file_type() else { continue };
        if is_log || (is_home && LEFT_OUT.contains(&&*name)) || (is_member && name == "cache") {
            continue;
        } else if kind.is_dir() {
            copy_folder(&source, &copy, homes, backup)?;
            continue;
        } else if is_database {
            copy_database(&source, &copy)?;
        } else if kind.is_file() || kind.is_symlink() {
            match if kind.is_file() { std::fs::copy(&source, &copy).map(drop) } else { copy_link(&source, &copy) } {
                // A run has removed it since the folder was listed.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                copied => copied.map_err(|error| StoreError::io(&copy, &error))?,
            }
        }
        if let Ok(written) = copy.symlink_metadata() {
            (backup.files, backup.bytes) = (backup.files + 1, backup.bytes + written.len());
        }
    }
    Ok(())
}

/// As it is at one instant. Writers are not held up.
fn copy_database(source: &Path, copy: &Path) -> Result<()> {
    let database = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_WRITE);
    let copied = database.and_then(|database| database.execute("VACUUM INTO ?", [copy.to_string_lossy()]));
    copied.map_err(|error| match StoreError::sqlite(source, &error) {
        StoreError::Full(_) => StoreError::Full(copy.to_owned()),
        other => other,
    })?;
    std::fs::File::options()
        .write(true)
        .open(copy)
        .and_then(|file| file.sync_all())
        .map_err(|error| StoreError::io(copy, &error))
}

fn copy_link(source: &Path, copy: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(std::fs::read_link(source)?, copy);
    #[cfg(windows)]
    return match source.is_dir() {
        true => std::os::windows::fs::symlink_dir(std::fs::read_link(source)?, copy),
        false => std::os::windows::fs::symlink_file(std::fs::read_link(source)?, copy),
    };
}
