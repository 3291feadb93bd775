//! One home's schema in PostgreSQL: migrating it, and running transactions in it, again if a connection breaks.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use deadpool::managed::PoolError;

use super::{REACTOR, RETRY_DELAY, Server, explain, is_transient};
use crate::database::{Access, Connection, SqlError, SqlResult};
use crate::{Result, StoreError};

/// The schema of the home itself. A member's has `_user_ID` added.
pub(crate) const ROOT: &str = "longhaul";

/// A group of tables. Its version is the number of its migrations that have been applied, and a released migration is
/// never edited.
struct Part {
    name: &'static str,
    migrations: &'static [&'static str],
}

const HOME: Part = Part {
    name: "home",
    migrations: &[
        include_str!("../../migrations/postgres/home/001.sql"),
        include_str!("../../migrations/postgres/home/002.sql"),
        include_str!("../../migrations/postgres/home/003.sql"),
    ],
};
const SERVER: Part = Part {
    name: "server",
    migrations: &[
        include_str!("../../migrations/postgres/server/001.sql"),
        include_str!("../../migrations/postgres/server/002.sql"),
    ],
};

pub(crate) struct Schema {
    pub(crate) server: Arc<Server>,
    pub(crate) name: String,
    is_migrated: AtomicBool,
}

impl Schema {
    pub(super) fn new(server: Arc<Server>, member: Option<u64>) -> Self {
        let name = match member {
            Some(id) => format!("{ROOT}_user_{id}"),
            None => ROOT.to_owned(),
        };
        Self { server, name, is_migrated: AtomicBool::new(false) }
    }

    /// Runs `work` in a transaction. It blocks.
    pub(crate) fn run<T>(&self, access: Access, mut work: impl FnMut(&Connection) -> SqlResult<T>) -> Result<T> {
        let mut value = None;
        self.run_with_retries(access, &mut |connection| {
            value = Some(work(connection)?);
            Ok(())
        })?;
        Ok(value.expect("the work has succeeded"))
    }

    fn run_with_retries(&self, access: Access, work: &mut dyn FnMut(&Connection) -> SqlResult<()>) -> Result<()> {
        let location = self.server.address.to_string();
        let is_repeatable = !matches!(access, Access::Write { repeatable: false, .. });
        loop {
            // If the connection breaks during the commit, nobody can tell whether it took effect.
            let mut has_reached_commit = false;
            let outcome = self.attempt(&mut |connection| {
                work(connection)?;
                has_reached_commit = true;
                Ok(())
            });
            match outcome {
                Err(SqlError::Postgres(error)) if is_transient(&error) => {
                    let may_repeat = is_repeatable || !has_reached_commit;
                    if !may_repeat || !self.server.is_worth_waiting_for() {
                        return Err(StoreError::Unreachable { place: location, problem: explain(&error) });
                    }
                    std::thread::sleep(RETRY_DELAY);
                }
                outcome => {
                    self.server.note_reachable();
                    return outcome.map_err(|error| error.into_store_error(Path::new(&location)));
                }
            }
        }
    }

    fn attempt(&self, work: &mut dyn FnMut(&Connection) -> SqlResult<()>) -> SqlResult<()> {
        let session = match REACTOR.block_on(self.server.pool.get()) {
            Ok(session) => session,
            Err(PoolError::Backend(error)) => return Err(SqlError::Postgres(error)),
            Err(other) => {
                let place = self.server.address.to_string();
                return Err(StoreError::Unreachable { place, problem: other.to_string() }.into());
            }
        };
        self.server.refuse_shared_sessions(&session)?;
        if !self.is_migrated.load(Ordering::Acquire) {
            session.transaction(&self.name, |connection| self.migrate(connection))?;
            self.is_migrated.store(true, Ordering::Release);
        }
        session.transaction(&self.name, work)
    }

    fn migrate(&self, connection: &Connection) -> SqlResult<()> {
        let sql = "SELECT current_setting('server_version_num')::bigint >= 140000 AND getdatabaseencoding() = 'UTF8'";
        let is_supported: Option<bool> = connection.value(sql, &[])?;
        if is_supported != Some(true) {
            let problem = "Longhaul needs PostgreSQL 14 or later, and a database whose encoding is UTF8.";
            return Err(self.server.unusable(problem).into());
        }

        connection.execute("SELECT pg_advisory_xact_lock(0, hashtext(?))", &[&self.name])?;
        // It is looked up first, since even `IF NOT EXISTS` needs the right to create.
        let sql = "SELECT 1::bigint FROM pg_namespace WHERE nspname::text = ?";
        if connection.value::<i64>(sql, &[&self.name])?.is_none() {
            connection.script(&format!("CREATE SCHEMA {}", self.name))?;
        }
        connection.script("CREATE TABLE IF NOT EXISTS formats (part text PRIMARY KEY, version bigint NOT NULL)")?;

        self.migrate_part(connection, &HOME)?;
        if self.name == ROOT {
            self.migrate_part(connection, &SERVER)?;
        }
        Ok(())
    }

    fn migrate_part(&self, connection: &Connection, part: &Part) -> SqlResult<()> {
        let found: u32 = connection.value("SELECT version FROM formats WHERE part = ?", &[&part.name])?.unwrap_or(0);
        let known = part.migrations.len() as u32;
        if found > known {
            return Err(StoreError::Newer { path: self.server.address.to_string().into(), found, known }.into());
        }
        if found == known {
            return Ok(());
        }

        for sql in &part.migrations[found as usize..] {
            connection.script(sql)?;
        }
        let sql = "INSERT INTO formats VALUES (?1, ?2) ON CONFLICT (part) DO UPDATE SET version = ?2";
        connection.execute(sql, &[&part.name, &known])?;
        Ok(())
    }
}
