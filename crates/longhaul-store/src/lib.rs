//! Where runs are kept: the journal, the inbox, blobs, search, task boards and schedules.
//!
//! They are in PostgreSQL if an address is given, and otherwise in SQLite under one home folder:
//!
//! | Path | Holds |
//! |---|---|
//! | `journal.db` | everything that matters |
//! | `server.db` | the accounts of `longhaul serve` |
//! | `cache/search-2/` | each workspace's index, which is rebuilt from the journal if it is deleted |
//! | `cache/reserve` | room for deleting a run on a full disk |
//! | `snapshots/` | earlier versions of each workspace's files |
//! | `locks/RUN` | the lock of the process that drives a run |
//! | `locks/machine` | on a network file system, the machine that has the home |

mod accounts;
mod backup;
mod blobs;
mod board;
mod database;
mod deletion;
mod error;
mod import;
mod inbox;
mod journal;
mod lease;
mod lock;
mod machine;
mod outbox;
mod postgres;
mod reserve;
mod runs;
mod schedules;
mod search;
mod signals;
mod snapshots;
mod tallies;
mod views;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longhaul_core::settings::{self, Cluster};

pub use self::accounts::{Account, Accounts, Allowance, Credential, CredentialKind, OWNER, RequestClaim, Spent};
pub use self::backup::{Backup, back_up};
pub use self::board::{Board, Holder, NewTask, Task};
use self::database::{Connection, Database, READ, SYNCED, SqlResult, UNSYNCED, sqlite};
pub use self::database::{blocking, make_private_folder};
pub use self::error::StoreError;
pub use self::journal::{Commit, Journal, Loaded, Placement};
use self::machine::MachineLock;
pub use self::outbox::{Dispatch, Subject, WorkItem};
pub use self::reserve::ReleasedReserve;
pub use self::runs::{RunSummary, Selection};
pub use self::schedules::Scheduled;
pub use self::search::Hit;
pub use self::signals::{Delta, Interest, Listener, Signal};
pub use self::snapshots::{
    Attributes, Change, Erasure, Limits, Listing, Moment, Progress, Replacement, Scope, SnapshotId, Snapshots, Taken,
    UnlistedFolders, Version,
};

pub type Result<T> = std::result::Result<T, StoreError>;

const CACHE: &str = "cache";
const JOURNAL: &str = "journal.db";
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_journal.sql"),
    include_str!("../migrations/002_board_and_schedules.sql"),
    include_str!("../migrations/003_views.sql"),
    include_str!("../migrations/004_assessments.sql"),
    include_str!("../migrations/005_deleted_runs.sql"),
];

/// A handle on a home's runs. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    home: PathBuf,
    database: Arc<Database>,
    index: Arc<search::Index>,
    inbox_cache: Arc<inbox::InboxCache>,
    /// Whose home it is, if not the admin's.
    member: Option<u64>,
    cluster: Option<Arc<Cluster>>,
    /// It comes last, so that it is released after the databases are closed.
    _machine_lock: Option<Arc<MachineLock>>,
}

impl Store {
    /// Opens the SQLite store in `home`, making or migrating it as needed. One from a newer version is refused.
    pub fn open(home: &Path) -> Result<Self> {
        database::make_private_folder(home)?;
        let lock = MachineLock::acquire(home)?;
        Self::open_locked(home, Some(Arc::new(lock)))
    }

    fn open_locked(home: &Path, lock: Option<Arc<MachineLock>>) -> Result<Self> {
        let database = reserve::open_journal(home, || Database::open(&home.join(JOURNAL), MIGRATIONS))?;
        Ok(Self { _machine_lock: lock, ..Self::new(home, database) })
    }

    /// Opens the store that the settings name. PostgreSQL is first reached, and migrated, when it is first used.
    pub fn choose(home: &Path, store: &settings::Store, cluster: &Cluster) -> Result<Self> {
        let Some(url) = &store.url else { return Self::open(home) };
        database::make_private_folder(home)?;
        let server = postgres::Server::new(url.expose(), store.connections.get() as usize)?;

        let mut opened = Self::new(home, Database::Postgres(server.schema(None)));
        if cluster.temporal.is_some() {
            opened.cluster = Some(Arc::new(cluster.clone()));
        }
        Ok(opened)
    }

    /// The store of a server's member, whose own folder is `home`. It is a file or a schema of its own.
    pub fn for_member(&self, member: u64, home: &Path) -> Result<Self> {
        database::make_private_folder(home)?;
        let own = match self.database.postgres() {
            Some(schema) => Self::new(home, Database::Postgres(schema.server.schema(Some(member)))),
            // A member's folder lies in this home, whose lock covers it.
            None => Self::open_locked(home, self._machine_lock.clone())?,
        };
        Ok(Self { member: Some(member), cluster: self.cluster.clone(), ..own })
    }

    fn new(home: &Path, database: Database) -> Self {
        let database = Arc::new(database);
        Self {
            home: home.to_owned(),
            index: Arc::new(search::Index::new(home, &database)),
            database,
            inbox_cache: Arc::default(),
            member: None,
            cluster: None,
            _machine_lock: None,
        }
    }

    /// The SQLite store that [`Self::import`] has left behind in the home, if this is the one that took its place.
    pub fn left_behind(&self) -> Result<Option<Self>> {
        if !self.is_shared() || !self.home.join(JOURNAL).is_file() {
            return Ok(None);
        }
        Self::open(&self.home).map(Some)
    }

    /// Whether other machines may use it too.
    pub fn is_shared(&self) -> bool {
        self.database.postgres().is_some()
    }

    /// The journal's file, or its address without the password.
    pub fn location(&self) -> String {
        self.database.location().display().to_string()
    }

    /// Removes all that PostgreSQL holds for a member. In SQLite, that goes with the member's folder.
    pub async fn remove_member(&self, member: u64) -> Result<()> {
        let Some(schema) = self.database.postgres() else { return Ok(()) };
        let sql = format!("DROP SCHEMA IF EXISTS {} CASCADE", schema.server.schema(Some(member)).name);
        self.database.run(SYNCED, move |connection| connection.script(&sql)).await
    }

    /// Sends the last signals, and frees the disk space that is only needed while writing. Skipping it loses nothing.
    pub async fn tidy(&self) {
        if let Some(schema) = self.database.postgres() {
            schema.server.flush_signals().await;
            return;
        }
        let store = self.clone();
        blocking(move || {
            let _ = store.database.maintain(sqlite::truncate_wal);
            store.index.truncate_wal();
        })
        .await;
    }

    /// Makes sure that the journal can be written, and reads all of an SQLite one for damage.
    pub async fn check(&self) -> Result<()> {
        // An empty write transaction fails if SQLite's file cannot be written.
        self.database.run(UNSYNCED, |_| Ok(())).await?;
        match self.database.run(READ, find_damage).await? {
            None => Ok(()),
            Some(problem) => Err(StoreError::Damaged { path: self.database.location(), problem }),
        }
    }
}

/// The first problem that SQLite finds in its file. In PostgreSQL, it only tries the right to write.
fn find_damage(connection: &Connection) -> SqlResult<Option<String>> {
    if connection.is_postgres() {
        connection.execute("DELETE FROM inbox WHERE false", &[])?;
        return Ok(None);
    }
    let verdict: Option<String> = connection.value("PRAGMA quick_check(1)", &[])?;
    Ok(verdict.filter(|verdict| verdict != "ok"))
}
