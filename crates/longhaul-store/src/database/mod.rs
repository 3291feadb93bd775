//! One way to run SQL, on SQLite or on PostgreSQL. Statements are written once, in what the two have in common.

mod bind;
mod link;
mod reclaim;
pub(crate) mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{Semaphore, SemaphorePermit};

pub(crate) use self::bind::{Bind, Values, params};
pub(crate) use self::link::{Fault, Link, Row, Sql};
use crate::postgres::Schema;
use crate::{Result, StoreError};

pub(crate) enum Database {
    Sqlite { path: PathBuf, connection: Mutex<Connection>, turns: Semaphore },
    Postgres(Schema),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// One transaction. It survives the process in any case, and a loss of power too if `synced`, as all do in
    /// PostgreSQL. If the connection breaks during its commit, only a `repeatable` one is made again.
    Write {
        synced: bool,
        repeatable: bool,
    },
}

pub(crate) const READ: Access = Access::Read;
pub(crate) const ONCE: Access = Access::Write { synced: true, repeatable: false };
pub(crate) const SYNCED: Access = Access::Write { synced: true, repeatable: true };
pub(crate) const UNSYNCED: Access = Access::Write { synced: false, repeatable: true };

impl Database {
    pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Self> {
        let connection = Mutex::new(sqlite::open(path, migrations)?);
        Ok(Self::Sqlite { path: path.to_owned(), connection, turns: Semaphore::new(1) })
    }

    pub(crate) fn postgres(&self) -> Option<&Schema> {
        if let Self::Postgres(schema) = self { Some(schema) } else { None }
    }

    /// What messages call it.
    pub(crate) fn place(&self) -> PathBuf {
        match self {
            Self::Sqlite { path, .. } => path.clone(),
            Self::Postgres(schema) => schema.server.address.to_string().into(),
        }
    }

    /// Waiting for this takes no thread, as waiting for a connection would.
    async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let turns = match self {
            Self::Sqlite { turns, .. } => turns,
            Self::Postgres(schema) => &schema.server.turns,
        };
        turns.acquire().await.ok()
    }

    /// Runs `work` where it may block. It is run again if a connection breaks before it has had an effect.
    pub(crate) async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        work: impl FnMut(&Link) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let (database, _turn) = (Arc::clone(self), self.turn().await);
        blocking(move || database.with_here(access, work)).await
    }

    /// Runs `work` on this thread if SQLite's connection is free. For the few microseconds of work on every step's
    /// path, changing threads would cost more than the work.
    pub(crate) async fn with_quickly<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        work: impl FnMut(&Link) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let (database, _turn) = (Arc::clone(self), self.turn().await);
        if let Self::Sqlite { path, connection, .. } = &**self
            && let Some(mut connection) = connection.try_lock()
        {
            return sqlite::run(&mut connection, access, work).map_err(|fault| fault.at(path));
        }
        blocking(move || database.with_here(access, work)).await
    }

    pub(crate) fn with_here<T>(&self, access: Access, work: impl FnMut(&Link) -> Sql<T>) -> Result<T> {
        match self {
            Self::Sqlite { path, connection, .. } => {
                sqlite::run(&mut connection.lock(), access, work).map_err(|fault| fault.at(path))
            }
            Self::Postgres(schema) => schema.run(access, work),
        }
    }

    /// Does what only SQLite needs, outside any transaction. It blocks.
    pub(crate) fn maintain(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<()> {
        let Self::Sqlite { path, connection, .. } = self else { return Ok(()) };
        work(&connection.lock()).map_err(|error| StoreError::sqlite(path, &error))
    }
}

/// Runs `work` where it may block. A panic there is a panic here.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Journals hold whatever the agent read, so other users are kept out. On Windows the profile's own rights do that.
pub fn make_private_folder(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| StoreError::io(path, &error))
}

/// The databases' integers are signed; no count or position here comes near the difference.
pub(crate) fn signed(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
