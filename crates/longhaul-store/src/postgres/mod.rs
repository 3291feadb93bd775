//! PostgreSQL: a pool of connections, with a schema for each home.

mod address;
mod pooler;
mod presence;
mod session;
mod values;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use deadpool::managed::{Pool, PoolError};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio_postgres::error::SqlState;

pub(crate) use self::address::Address;
pub(crate) use self::presence::{CHANNEL, Presence, payload};
pub(crate) use self::session::Session;
pub(crate) use self::values::{Cell, text};
use crate::database::{Access, Fault, Link, Sql};
use crate::{Result, StoreError};

/// The schema of the home itself. A member's has `_user_ID` added.
pub(crate) const ROOT: &str = "longhaul";
/// Each part's version is the number of its files that have been applied. A released one is never edited.
const HOME: (&str, &[&str]) = (
    "home",
    &[include_str!("../../migrations/postgres/home/001.sql"), include_str!("../../migrations/postgres/home/002.sql")],
);
const SERVER: (&str, &[&str]) = (
    "server",
    &[
        include_str!("../../migrations/postgres/server/001.sql"),
        include_str!("../../migrations/postgres/server/002.sql"),
    ],
);
/// How long work waits for a server that has gone away, as in a restart or a failover.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(200);

/// Drives the connections. It is apart from the program's own runtime, so that a busy process still shows its presence.
static REACTOR: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("postgres").enable_all().build().expect("a thread can be started")
});

pub(crate) struct Server {
    pub(crate) address: Arc<Address>,
    /// As many as there are connections.
    pub(crate) turns: Semaphore,
    pool: Pool<session::Connector>,
    /// `None` until it has answered once: a wrong address is not waited for.
    reach: Mutex<Option<Reach>>,
    presence: OnceLock<Presence>,
    /// Whether connections have been found to keep their sessions.
    keeps_sessions: Mutex<bool>,
}

#[derive(Clone, Copy)]
enum Reach {
    Up,
    DownSince(Instant),
}

pub(crate) struct Schema {
    pub(crate) server: Arc<Server>,
    pub(crate) name: String,
    is_migrated: AtomicBool,
}

impl Server {
    /// Nothing is sent before the first work.
    pub(crate) fn new(url: &str, connections: usize) -> Result<Arc<Self>> {
        let address = Arc::new(Address::parse(url)?);
        let pool = Pool::builder(session::Connector(Arc::clone(&address))).max_size(connections).build();
        let (pool, (reach, presence)) = (pool.expect("a pool without timeouts needs no runtime"), Default::default());
        Ok(Arc::new(Self {
            address,
            turns: Semaphore::new(connections),
            pool,
            reach,
            presence,
            keeps_sessions: Mutex::new(false),
        }))
    }

    pub(crate) fn schema(self: &Arc<Self>, member: Option<u64>) -> Schema {
        let name = member.map_or(ROOT.to_owned(), |id| format!("{ROOT}_user_{id}"));
        Schema { server: Arc::clone(self), name, is_migrated: AtomicBool::new(false) }
    }

    pub(crate) fn presence(&self) -> &Presence {
        self.presence.get_or_init(|| Presence::start(Arc::clone(&self.address)))
    }

    pub(crate) async fn flush_signals(&self) {
        if let Some(presence) = self.presence.get() {
            presence.flush().await;
        }
    }

    /// Comes before a process's first work.
    fn refuse_shared_sessions(&self, session: &Session) -> Sql<()> {
        let mut keeps_sessions = self.keeps_sessions.lock();
        if !*keeps_sessions {
            *keeps_sessions = REACTOR.block_on(pooler::keeps_sessions(&self.address, &session.client))?;
        }
        if *keeps_sessions {
            return Ok(());
        }
        Err(StoreError::Unusable { path: self.address.to_string().into(), problem: pooler::REFUSAL.to_owned() }.into())
    }

    fn is_worth_waiting_for(&self) -> bool {
        let mut reach = self.reach.lock();
        if let Some(Reach::Up) = *reach {
            *reach = Some(Reach::DownSince(Instant::now()));
        }
        matches!(*reach, Some(Reach::DownSince(since)) if since.elapsed() < PATIENCE)
    }
}

impl Schema {
    /// Blocks.
    pub(crate) fn run<T>(&self, access: Access, mut work: impl FnMut(&Link) -> Sql<T>) -> Result<T> {
        let mut value = None;
        self.insist(access, &mut |link| work(link).map(|made| value = Some(made)))?;
        Ok(value.expect("the work has succeeded"))
    }

    fn insist(&self, access: Access, work: &mut dyn FnMut(&Link) -> Sql<()>) -> Result<()> {
        let place = self.server.address.to_string();
        loop {
            let mut is_in_doubt = false;
            match self.attempt(access, work, &mut is_in_doubt) {
                Err(Fault::Postgres(error)) if is_passing(&error) => {
                    if is_in_doubt || !self.server.is_worth_waiting_for() {
                        return Err(StoreError::Unreachable { place, problem: explain(&error) });
                    }
                    std::thread::sleep(RETRY);
                }
                outcome => {
                    *self.server.reach.lock() = Some(Reach::Up);
                    return outcome.map_err(|fault| fault.at(place.as_ref()));
                }
            }
        }
    }

    fn attempt(&self, access: Access, work: &mut dyn FnMut(&Link) -> Sql<()>, is_in_doubt: &mut bool) -> Sql<()> {
        let session = REACTOR.block_on(self.server.pool.get()).map_err(|error| match error {
            PoolError::Backend(error) => Fault::Postgres(error),
            other => Fault::Store(StoreError::Unreachable {
                place: self.server.address.to_string(),
                problem: other.to_string(),
            }),
        })?;
        self.server.refuse_shared_sessions(&session)?;
        if !self.is_migrated.load(Ordering::Acquire) {
            session.transaction(&self.name, |link| self.migrate(link))?;
            self.is_migrated.store(true, Ordering::Release);
        }
        let is_repeatable = !matches!(access, Access::Write { repeatable: false, .. });
        session.transaction(&self.name, |link| work(link).map(|()| *is_in_doubt = !is_repeatable))
    }

    fn migrate(&self, link: &Link) -> Sql<()> {
        let unusable = |problem: &str| StoreError::Unusable {
            path: self.server.address.to_string().into(),
            problem: problem.to_owned(),
        };
        let sql = "SELECT current_setting('server_version_num')::bigint >= 140000 AND getdatabaseencoding() = 'UTF8'";
        if link.value(sql, &[])? != Some(true) {
            return Err(
                unusable("Longhaul needs PostgreSQL 14 or later, and a database whose encoding is UTF8.").into()
            );
        }
        link.execute("SELECT pg_advisory_xact_lock(0, hashtext(?))", &[&self.name])?;
        // Asked first, since even `IF NOT EXISTS` needs the right to create.
        if link.value::<i64>("SELECT 1::bigint FROM pg_namespace WHERE nspname::text = ?", &[&self.name])?.is_none() {
            link.script(&format!("CREATE SCHEMA {}", self.name))?;
        }
        link.script("CREATE TABLE IF NOT EXISTS formats (part text PRIMARY KEY, version bigint NOT NULL)")?;
        for (part, files) in [HOME].into_iter().chain((self.name == ROOT).then_some(SERVER)) {
            let found = link.value("SELECT version FROM formats WHERE part = ?", &[&part])?.unwrap_or(0);
            let known = files.len() as u32;
            if found > known {
                return Err(StoreError::Newer { path: self.server.address.to_string().into(), found, known }.into());
            } else if found < known {
                files[found as usize..].iter().try_for_each(|sql| link.script(sql))?;
                let note = "INSERT INTO formats VALUES (?1, ?2) ON CONFLICT (part) DO UPDATE SET version = ?2";
                link.execute(note, &[&part, &known])?;
            }
        }
        Ok(())
    }
}

/// Whether the same work may succeed on another connection, or a little later.
fn is_passing(error: &tokio_postgres::Error) -> bool {
    let Some(state) = error.code() else {
        return error.is_closed() || std::error::Error::source(error).is_some_and(|cause| cause.is::<std::io::Error>());
    };
    // A broken connection, a server that is stopping or starting, and a deadlock.
    ["08", "57P", "40"].iter().any(|class| state.code().starts_with(class))
        || [SqlState::TOO_MANY_CONNECTIONS, SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT].contains(state)
}

pub(crate) fn is_full(error: &tokio_postgres::Error) -> bool {
    error.code() == Some(&SqlState::DISK_FULL)
}

/// Without a server's details, which quote the rows concerned.
pub(crate) fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(answer), _) => answer.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Does `work` in the background, whatever thread this is.
pub(crate) fn in_background(work: impl Future<Output = ()> + Send + 'static) {
    REACTOR.spawn(work);
}
