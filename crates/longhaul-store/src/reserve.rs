//! Room that is held on the disk, so that a run can be deleted when the disk is full: SQLite writes in order to delete.
//!
//! It is a file of random bytes, which no file system can compress. Whoever changes its size holds its lock. Without it
//! all works as long as there is room, so nothing here fails.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::database::{Database, blocking, make_private_folder, sqlite};
use crate::{CACHE, Result, Store, StoreError};

pub(crate) const BYTES: u64 = 2 << 20;
/// Enough for the `-shm` file, without which a database cannot even be read.
const BYTES_TO_OPEN: u64 = 64 << 10;
/// With this much free, filling the reserve cannot take room that another write needs at that moment.
const AMPLE_FREE_BYTES: u64 = 256 << 20;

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

fn path(home: &Path) -> PathBuf {
    home.join(CACHE).join("reserve")
}

fn open_file(home: &Path) -> io::Result<File> {
    make_private_folder(&home.join(CACHE)).map_err(io::Error::other)?;
    File::options().create(true).write(true).truncate(false).open(path(home))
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

/// Fills the reserve if it is short. A launch waits for that only on a disk that is nearly full.
fn replenish(home: &Path) -> io::Result<()> {
    if path(home).metadata().is_ok_and(|reserve| reserve.len() >= BYTES) {
        return Ok(());
    }
    let file = open_file(home)?;
    let has_ample_room = fs4::available_space(home).is_ok_and(|free| free >= AMPLE_FREE_BYTES);
    if !has_ample_room {
        return fill_if_it_fits(file);
    }
    // If the process ends before this thread does, the next one adds the rest.
    std::thread::Builder::new().name("reserve".to_owned()).spawn(move || fill_if_it_fits(file))?;
    Ok(())
}

fn fill_if_it_fits(mut file: File) -> io::Result<()> {
    file.try_lock()?;
    let before = file.metadata()?.len();
    if fill(&mut file).is_err() {
        // The disk's last room is of more use to the runs.
        file.set_len(before)?;
    }
    Ok(())
}

fn fill(file: &mut File) -> io::Result<()> {
    let present = file.seek(SeekFrom::End(0))?;
    let mut bytes = vec![0; BYTES.saturating_sub(present) as usize];
    blake3::Hasher::new().update(&fastrand::u64(..).to_le_bytes()).finalize_xof().fill(&mut bytes);
    file.write_all(&bytes)
}
