//! Homes and runs for the tests, on either database.

use longhaul_core::event::{EarlierRun, Event, Record, Setup};
use longhaul_core::ids::RunId;
use longhaul_core::state::RunState;
use longhaul_core::system::System;
use longhaul_store::{Commit, Journal, Placement, Store, StoreError};
use tempfile::TempDir;

/// A home, on either database.
pub(crate) struct Home {
    pub(crate) folder: TempDir,
    #[cfg(all(unix, feature = "system-tests"))]
    pub(crate) postgres: Option<longhaul_testkit::Postgres>,
}

impl Home {
    pub(crate) fn sqlite() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            #[cfg(all(unix, feature = "system-tests"))]
            postgres: None,
        }
    }

    #[cfg(all(unix, feature = "system-tests"))]
    pub(crate) fn postgres() -> Self {
        Self { postgres: Some(longhaul_testkit::Postgres::new()), ..Self::sqlite() }
    }

    /// As another process would: it shares no connection with an earlier one.
    pub(crate) fn open(&self) -> Store {
        #[cfg(all(unix, feature = "system-tests"))]
        if let Some(postgres) = &self.postgres {
            return self.open_at(&postgres.url()).unwrap();
        }
        Store::open(self.folder.path()).unwrap()
    }

    pub(crate) fn open_at(&self, url: &str) -> Result<Store, StoreError> {
        let settings = serde_json::from_value(serde_json::json!({"url": url})).unwrap();
        Store::choose(self.folder.path(), &settings, &Default::default())
    }

    /// Goes behind the store's back.
    pub(crate) fn tamper(&self, sql: &str) {
        #[cfg(all(unix, feature = "system-tests"))]
        if let Some(postgres) = &self.postgres {
            postgres.query(&format!("SET search_path = longhaul; {sql}"));
            return;
        }
        rusqlite::Connection::open(self.folder.path().join("journal.db")).unwrap().execute_batch(sql).unwrap();
    }
}

pub(crate) struct Run {
    pub(crate) journal: Journal,
    pub(crate) state: RunState,
}

fn record(seq: u64, event: Event) -> Record {
    Record { seq, time: jiff::Timestamp::UNIX_EPOCH, agent: None, event }
}

pub(crate) fn said(text: &str) -> Event {
    Event::Said { text: text.to_owned(), sent: "now".to_owned() }
}

impl Run {
    pub(crate) async fn start(store: &Store, id: &str, workspace: &str) -> Self {
        Self::start_after(store, id, workspace, Vec::new()).await
    }

    pub(crate) async fn start_after(store: &Store, id: &str, workspace: &str, earlier_runs: Vec<EarlierRun>) -> Self {
        let setup = Box::new(Setup {
            sandbox: Default::default(),
            extensions: Vec::new(),
            has_workspace_hooks: false,
            addresses: Default::default(),
            key_flags: Vec::new(),
            settings: Default::default(),
            flags: vec![],
            system: System::cowork(),
            instructions: String::new(),
            platform: String::new(),
            model: "m".into(),
            output_schema: None,
            skills: Default::default(),
        });
        let first = record(
            1,
            Event::RunStarted {
                workspace: workspace.into(),
                task: "t".into(),
                setup,
                earlier_runs,
                copied_before: None,
            },
        );
        let state = RunState::start(&first).unwrap();
        let journal = store.create(&RunId::new(id), "t", &[first], &state, Placement::Here).await.unwrap();
        Self { journal, state }
    }

    pub(crate) async fn commit(&mut self, event: Event, snapshot: bool, taken: Option<i64>) -> Result<(), StoreError> {
        let records = [record(self.state.seq + 1, event)];
        self.state.apply(&records[0]);
        let commit = Commit {
            records: &records,
            state: &self.state,
            synced: false,
            snapshot,
            taken,
            placement: Placement::Here,
        };
        self.journal.append(commit).await
    }

    pub(crate) async fn say(&mut self, text: &str) {
        self.commit(said(text), false, None).await.unwrap();
    }
}

pub(crate) async fn found(store: &Store, query: &str) -> Vec<String> {
    store.search("w".as_ref(), query, 10).await.unwrap().into_iter().map(|hit| hit.lines.join("|")).collect()
}
