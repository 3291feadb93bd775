//! Keeps other runs, in this process or another, from changing a file between its check and its change.
//!
//! The lock is on the file's folder. It therefore outlasts the rename that replaces the file, leaves nothing in the
//! workspace, ends with its process, and holds between runs that have different homes or nested workspaces.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io;
use std::time::{Duration, Instant};

use super::disk;
use crate::workspace::WorkspacePath;
use crate::{Failure, Workspace};

const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Held until it is dropped.
pub(super) struct Lock {
    _files: Vec<File>,
}

impl Lock {
    /// Makes the file's folder if need be.
    pub(super) fn for_writing(workspace: &Workspace, target: &WorkspacePath) -> Result<Self, Failure> {
        disk::make_parent(workspace.handle(), &target.path).map_err(|error| target.failure(&error))?;
        Self::take(workspace, std::slice::from_ref(target))
    }

    /// The folders of `targets` should exist.
    pub(super) fn take(workspace: &Workspace, targets: &[WorkspacePath]) -> Result<Self, Failure> {
        // Every run takes them in the same order, so no two wait for each other.
        let folders: BTreeSet<_> = targets.iter().map(|target| disk::folder_of(&target.path)).collect();
        let locked: io::Result<Vec<File>> =
            folders.into_iter().map(|folder| wait_for(workspace.handle().open(folder)?.into_std())).collect();
        let locked = match locked {
            // Windows and some network drives cannot lock a folder.
            Err(error) if error.kind() != io::ErrorKind::TimedOut => lock_in_home(workspace).map(|file| vec![file]),
            outcome => outcome,
        };
        match locked {
            Ok(files) => Ok(Self { _files: files }),
            Err(error) => Err(Failure(format!("Not done: {} could not be locked: {error}.", targets[0].name))),
        }
    }
}

fn lock_in_home(workspace: &Workspace) -> io::Result<File> {
    let folder = workspace.home().join("locks");
    std::fs::create_dir_all(&folder)?;
    wait_for(File::options().write(true).create(true).truncate(false).open(folder.join("file-tools"))?)
}

/// Any program may hold such a lock, and for any time, so the wait is limited.
fn wait_for(file: File) -> io::Result<File> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    "another program holds its folder; try again later",
                ));
            }
        }
    }
}
