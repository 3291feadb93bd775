//! Snapshots of a workspace's files. In SQLite, each workspace has a database for them.
//!
//! Each version of a file is stored once, with the range of snapshots that it is in. A snapshot looks at the size and
//! times of each file in its [`Scope`], and reads those that changed. Any other path stays as it was last seen.

mod attributes;
mod budget;
mod contents;
mod history;
mod names;
mod progress;
mod rebuilt;
mod restore;
mod retention;
mod scan;
mod scope;
mod take;
mod version;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;

pub use self::attributes::Attributes;
pub use self::budget::Limits;
pub use self::history::{Change, Listing, UnlistedFolders};
pub use self::progress::Progress;
pub use self::restore::Replacement;
pub use self::retention::Erasure;
pub use self::scope::Scope;
pub use self::take::{Moment, Taken};
pub use self::version::Version;
use crate::database::{Database, make_private_folder};
use crate::{Result, Store, StoreError};

pub(crate) const FOLDER: &str = "snapshots";
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/files/001_snapshots.sql"),
    include_str!("../../migrations/files/002_folders.sql"),
    include_str!("../../migrations/files/003_chunks.sql"),
];

pub type SnapshotId = i64;

/// All methods block. Paths are from the workspace, with `/`.
pub struct Snapshots {
    database: Arc<Database>,
    /// The value of the column `folder`, which tells workspaces apart in PostgreSQL. In SQLite it is empty.
    key: String,
    root: PathBuf,
    /// Longhaul's home, which may lie in the workspace and is never covered.
    home: PathBuf,
    /// The folders that were found too large. They are not walked again.
    too_large: HashSet<String>,
}

impl Store {
    /// Opens the snapshots of the workspace at `root`. `key` stands for it, and can be a file's name. It blocks.
    pub fn snapshots(&self, key: &str, root: &Path) -> Result<Snapshots> {
        let database = if self.is_shared() {
            Arc::clone(&self.database)
        } else {
            make_private_folder(&self.home.join(FOLDER))?;
            Arc::new(Database::open(&self.snapshots_file(key), MIGRATIONS)?)
        };
        let key = if self.is_shared() { key.to_owned() } else { String::new() };
        let home = dunce::canonicalize(&self.home).map_err(|error| StoreError::io(&self.home, &error))?;
        Ok(Snapshots { database, key, root: root.to_owned(), home, too_large: HashSet::new() })
    }

    fn snapshots_file(&self, key: &str) -> PathBuf {
        self.home.join(FOLDER).join(format!("{key}.db"))
    }
}

/// Files are read and written through a handle, since a running command may put a link on the way to one.
fn open_folder(folder: &Path) -> Result<Dir> {
    Dir::open_ambient_dir(folder, cap_std::ambient_authority()).map_err(|error| StoreError::io(folder, &error))
}
