//! The lock that gives a run a single writer when the store is SQLite.
//!
//! It is an operating-system lock, so it ends with its process. The content of the file means nothing.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::database::make_private_folder;
use crate::{Result, StoreError};

/// A listing holds the lock for an instant to see whether it is free, so one refusal proves nothing.
const ATTEMPTS: u32 = 20;
const RETRY_DELAY: Duration = Duration::from_millis(10);

pub(crate) struct RunLock {
    _file: File,
}

pub(crate) fn path(home: &Path, run: &str) -> PathBuf {
    home.join("locks").join(run)
}

impl RunLock {
    pub(crate) async fn acquire(home: &Path, run: &str) -> Result<Self> {
        let path = path(home, run);
        make_private_folder(&home.join("locks"))?;
        let file = File::options().create(true).write(true).truncate(false).open(&path);
        let file = file.map_err(|error| StoreError::io(&path, &error))?;
        for _ in 0..ATTEMPTS {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY_DELAY).await,
                Err(TryLockError::Error(error)) => return Err(StoreError::io(&path, &error)),
            }
        }
        Err(StoreError::Busy(run.to_owned()))
    }

    pub(crate) fn is_held(home: &Path, run: &str) -> bool {
        let Ok(file) = File::open(path(home, run)) else { return false };
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }
}
