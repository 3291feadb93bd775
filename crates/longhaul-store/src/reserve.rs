//! Room that is held on the disk, so that a run can be deleted when the disk is full: SQLite writes in order to delete.
//!
//! It is a file of random bytes, which no file system can compress. Whoever changes its size holds its lock. Without it
//! all works as long as there is room, so nothing here fails.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crate::database::{Database, blocking, make_private_folder, sqlite};
use crate::{CACHE, Result, Store, StoreError};

pub(crate) const BYTES: u64 = 2 << 20;
/// Enough for the `-shm` file, without which a database cannot even be read.
const BYTES_TO_OPEN: u64 = 64 << 10;

/// The reserve's room is free for as long as this lasts.
pub struct ReleasedReserve(Option<File>);

impl Drop for ReleasedReserve {
    fn drop(&mut self) {
        if let Some(file) = &mut self.0 {
            let _ = fill(file);
        }
    }
}

impl Store {
    /// Makes room for a deletion. It waits for any other deletion in this home.
    pub async fn release_reserve(&self) -> ReleasedReserve {
        if self.is_shared() {
            return ReleasedReserve(None);
        }
        let store = self.clone();
        blocking(move || {
            // Checkpoint first, so that the reserve's room is not spent on the write-ahead log.
            let _ = store.database.maintain(sqlite::truncate_wal);
            ReleasedReserve(release(&store.home).ok())
        })
        .await
    }
}

/// Opens a home's journal, on a full disk too, and makes the reserve if it is missing.
pub(crate) fn open_journal(home: &Path, open: impl Fn() -> Result<Database>) -> Result<Database> {
    let journal = match open() {
        Err(StoreError::Full(_)) if shrink_by(home, BYTES_TO_OPEN).is_ok() => open()?,
        opened => opened?,
    };
    let _ = replenish(home);
    Ok(journal)
}

fn open_file(home: &Path) -> io::Result<File> {
    let folder = home.join(CACHE);
    make_private_folder(&folder).map_err(io::Error::other)?;
    File::options().create(true).write(true).truncate(false).open(folder.join("reserve"))
}

fn release(home: &Path) -> io::Result<File> {
    let file = open_file(home)?;
    file.lock()?;
    file.set_len(0)?;
    Ok(file)
}

fn shrink_by(home: &Path, bytes: u64) -> io::Result<()> {
    let file = open_file(home)?;
    file.try_lock()?;
    let size = file.metadata()?.len();
    file.set_len(size.saturating_sub(bytes))
}

fn replenish(home: &Path) -> io::Result<()> {
    let mut file = open_file(home)?;
    if file.metadata()?.len() >= BYTES {
        return Ok(());
    }
    file.try_lock()?;
    let before = file.metadata()?.len();
    // If it does not fit, the disk's last room is left to the runs.
    fill(&mut file).or_else(|_| file.set_len(before))
}

fn fill(file: &mut File) -> io::Result<()> {
    let present = file.seek(SeekFrom::End(0))?;
    let mut bytes = vec![0; BYTES.saturating_sub(present) as usize];
    fastrand::Rng::new().fill(&mut bytes);
    file.write_all(&bytes)
}
