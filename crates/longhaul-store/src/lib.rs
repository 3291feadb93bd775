//! Where runs are kept: the journal, the inbox, blobs, search, task boards and schedules, in SQLite under one home folder.
//!
//! | Path | Holds |
//! |---|---|
//! | `journal.db` | everything that matters |
//! | `server.db` | the accounts of `longhaul serve` |
//! | `search-1.db` | an index that is rebuilt from the journal if it is deleted |
//! | `locks/RUN` | the lock of the process that drives a run |

mod accounts;
mod blobs;
mod board;
mod database;
mod error;
mod journal;
mod lock;
mod runs;
mod schedules;
mod search;
mod snapshots;
mod views;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::accounts::{Account, Accounts, Allowance, Credential, CredentialKind, OWNER, Spent};
pub use self::board::{Board, Holder, NewTask, Task};
use self::database::Database;
pub use self::error::StoreError;
pub use self::journal::{Commit, Journal, Loaded};
pub use self::runs::{RunSummary, Selection};
pub use self::schedules::Scheduled;
pub use self::search::Hit;
pub use self::snapshots::{Coverage, Listing, SnapshotId, Snapshots, Version};

pub type Result<T> = std::result::Result<T, StoreError>;

/// A handle on a home's runs. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    home: PathBuf,
    journal: Arc<Database>,
    index: Arc<search::Index>,
}

impl Store {
    /// Opens the store in `home`, making or migrating it as needed. One from a newer version is refused.
    pub fn open(home: &Path) -> Result<Self> {
        database::make_private_folder(home)?;
        let journal = Arc::new(Database::open_journal(&home.join("journal.db"))?);
        Ok(Self { home: home.to_owned(), index: Arc::new(search::Index::new(home)), journal })
    }

    /// Gives back the disk space that is only needed while writing. Skipping it loses nothing.
    pub async fn tidy(&self) {
        let _ = self.journal.with(database::shed_log).await;
        let index = Arc::clone(&self.index);
        database::blocking(move || index.shed_log()).await;
    }

    /// Reads the whole journal for damage, and makes sure that it can be written.
    pub async fn check(&self) -> Result<()> {
        let verdict = self.journal.with(|connection| {
            database::write(connection, false, |_| Ok(()))?;
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))
        });
        match verdict.await? {
            verdict if verdict == "ok" => Ok(()),
            problem => Err(StoreError::Damaged { path: self.journal.path.clone(), problem }),
        }
    }
}
