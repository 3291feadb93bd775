//! One way to run SQL, on SQLite or on PostgreSQL. Statements are written once, in what the two have in common.

mod bind;
mod connection;
mod reclaim;
pub(crate) mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Semaphore, SemaphorePermit};

pub(crate) use self::bind::{Bind, Values, params};
pub(crate) use self::connection::{Connection, Row, SqlError, SqlResult};
use crate::postgres::Schema;
use crate::{Result, StoreError};

pub(crate) enum Database {
    Sqlite { path: PathBuf, connection: Mutex<rusqlite::Connection>, permits: Semaphore },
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
/// A synced write that is not safe to make twice.
pub(crate) const ONCE: Access = Access::Write { synced: true, repeatable: false };
/// A write that survives a loss of power, and is safe to make twice.
pub(crate) const SYNCED: Access = Access::Write { synced: true, repeatable: true };
/// A write that survives the end of the process, and is safe to make twice.
pub(crate) const UNSYNCED: Access = Access::Write { synced: false, repeatable: true };

impl Database {
    pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Self> {
        let connection = Mutex::new(sqlite::open(path, migrations)?);
        Ok(Self::Sqlite { path: path.to_owned(), connection, permits: Semaphore::new(1) })
    }

    pub(crate) fn postgres(&self) -> Option<&Schema> {
        match self {
            Self::Postgres(schema) => Some(schema),
            Self::Sqlite { .. } => None,
        }
    }

    /// The file, or the address without its password, for messages.
    pub(crate) fn location(&self) -> PathBuf {
        match self {
            Self::Sqlite { path, .. } => path.clone(),
            Self::Postgres(schema) => schema.server.address.to_string().into(),
        }
    }

    /// There is one permit for each connection. Tasks wait here, since waiting for a connection would block a thread.
    async fn permit(&self) -> Option<SemaphorePermit<'_>> {
        let permits = match self {
            Self::Sqlite { permits, .. } => permits,
            Self::Postgres(schema) => &schema.server.permits,
        };
        permits.acquire().await.ok()
    }

    /// Runs `work` where it may block. It is run again if a connection breaks before it has had an effect.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        work: impl FnMut(&Connection) -> SqlResult<T> + Send + 'static,
    ) -> Result<T> {
        let _permit = self.permit().await;
        let database = Arc::clone(self);
        blocking(move || database.run_blocking(access, work)).await
    }

    /// Runs `work` on this thread if SQLite's connection is free. For the few microseconds of work on every step's
    /// path, changing threads would cost more than the work.
    pub(crate) async fn run_inline<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        work: impl FnMut(&Connection) -> SqlResult<T> + Send + 'static,
    ) -> Result<T> {
        let _permit = self.permit().await;
        if let Self::Sqlite { path, connection, .. } = &**self
            && let Some(mut connection) = connection.try_lock()
        {
            return sqlite::run(&mut connection, access, work).map_err(|error| error.into_store_error(path));
        }
        let database = Arc::clone(self);
        blocking(move || database.run_blocking(access, work)).await
    }

    /// Runs `work` on this thread, and blocks it until a connection is free.
    pub(crate) fn run_blocking<T>(&self, access: Access, work: impl FnMut(&Connection) -> SqlResult<T>) -> Result<T> {
        match self {
            Self::Sqlite { path, connection, .. } => {
                sqlite::run(&mut connection.lock(), access, work).map_err(|error| error.into_store_error(path))
            }
            Self::Postgres(schema) => schema.run(access, work),
        }
    }

    /// Does what only SQLite needs, outside any transaction. It blocks.
    pub(crate) fn maintain(&self, work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<()>) -> Result<()> {
        let Self::Sqlite { path, connection, .. } = self else { return Ok(()) };
        work(&connection.lock()).map_err(|error| StoreError::sqlite(path, &error))
    }
}

/// Runs `work` where it may block. A panic there is a panic here.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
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

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("events and states have string keys and text paths")
}
