//! Appending to a run, and reading it back.

use jiff::Timestamp;
use longhaul_core::delegation::split_label;
use longhaul_core::event::{Event, Mail, Record, Seq};
use longhaul_core::state::{AgentState, Crew, FOLD_VERSION, RunState};
use longhaul_core::text;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, params};
use serde::Serialize;

use crate::database::{signed, write};
use crate::lock::RunLock;
use crate::{Result, Store, StoreError};

/// Records read at a time, so that memory does not depend on a run's length.
const PAGE: usize = 256;
const SUMMARY_CHARACTERS: usize = 300;

/// The right to append to a run. It lasts until it is dropped or its process ends.
pub struct Journal {
    store: Store,
    id: String,
    pub(crate) number: i64,
    _lock: RunLock,
}

/// Records to append, all or none.
pub struct Commit<'a> {
    pub records: &'a [Record],
    /// The state after them.
    pub state: &'a RunState,
    /// Wait until they are on the disk itself.
    pub synced: bool,
    /// Store the state too, for the next load to start from.
    pub snapshot: bool,
    /// Remove the inbox's items up to this one, which the records carry.
    pub taken: Option<i64>,
}

pub struct Loaded {
    pub state: RunState,
    /// The records since the last snapshot that could not be read.
    pub damaged: Vec<Seq>,
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("events and states have string keys and text paths")
}

impl Store {
    /// Stores a new run with its first records, on the disk itself.
    pub async fn create(&self, id: &str, task: &str, records: &[Record], state: &RunState) -> Result<Journal> {
        let lock = RunLock::acquire(&self.home, id).await?;
        // Two processes that fire a schedule both try to store its run.
        if self.number(id).await.is_ok() {
            return Err(StoreError::Busy(id.to_owned()));
        }
        let append = appender(&Commit { records, state, synced: true, snapshot: false, taken: None });
        let (workspace, started) = (state.workspace.to_string_lossy().into_owned(), state.time.as_millisecond());
        let row = (id.to_owned(), workspace, text::brief(task, SUMMARY_CHARACTERS), started);
        let insert = move |transaction: &Transaction| {
            transaction
                .execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, 0, 0, '', '', '', 0, '', '', 0, 0)", row)?;
            let number = transaction.last_insert_rowid();
            append(transaction, number).map(|()| number)
        };
        let number = self.journal.with(move |connection| write(connection, true, insert)).await?;
        Ok(Journal { store: self.clone(), id: id.to_owned(), number, _lock: lock })
    }

    /// Takes the right to append to run `id`, or fails with [`StoreError::Busy`].
    pub async fn claim(&self, id: &str) -> Result<Journal> {
        let number = self.number(id).await?;
        Ok(Journal { store: self.clone(), id: id.to_owned(), number, _lock: RunLock::acquire(&self.home, id).await? })
    }

    /// The run's state, folded from its last snapshot on.
    pub async fn load(&self, id: &str) -> Result<Loaded> {
        let number = self.number(id).await?;
        let snapshot = self.journal.with(move |connection| {
            let sql = "SELECT CAST(state AS BLOB) FROM snapshots WHERE run = ? AND version = ?";
            connection.query_row(sql, params![number, FOLD_VERSION], |row| row.get::<_, Vec<u8>>(0)).optional()
        });
        let mut state: Option<RunState> = snapshot.await?.and_then(|state| serde_json::from_slice(&state).ok());
        let mut damaged = Vec::new();
        loop {
            let after = state.as_ref().map_or(0, |state| state.seq);
            let records = self.journal.with(move |connection| read(connection, number, after, PAGE)).await?;
            let mut rest = records.iter();
            let mut folded = state.or_else(|| RunState::start(rest.next()?)).ok_or_else(|| StoreError::Damaged {
                path: self.journal.path.clone(),
                problem: format!("run {id} has lost its first record; `show` and `search` still read the others"),
            })?;
            for record in rest {
                if let Event::Rewound { to, .. } = record.event {
                    folded.crew = self.crew_before(id, to).await?;
                }
                folded.apply(record);
            }
            damaged.extend(records.iter().filter(|record| record.event == Event::Unreadable).map(|record| record.seq));
            if records.len() < PAGE {
                return Ok(Loaded { state: folded, damaged });
            }
            state = Some(folded);
        }
    }

    /// The next few records after `after`. None are left when it is empty.
    pub async fn read(&self, id: &str, after: Seq) -> Result<Vec<Record>> {
        let number = self.number(id).await?;
        self.journal.with(move |connection| read(connection, number, after, PAGE)).await
    }

    pub async fn record(&self, id: &str, seq: Seq) -> Result<Option<Record>> {
        let number = self.number(id).await?;
        let found = self.journal.with(move |connection| read(connection, number, seq.saturating_sub(1), 1)).await?;
        Ok(found.into_iter().find(|record| record.seq == seq))
    }

    /// The name of the agent with this key, and the fold of its own events, which the run's state no longer holds.
    pub async fn agent(&self, id: &str, key: &str) -> Result<Option<(String, AgentState)>> {
        let values = (self.number(id).await?, format!("@{key}"));
        let fold = move |connection: &mut Connection| {
            let sql =
                "SELECT seq, agent, body FROM events WHERE run = ?1 AND substr(agent, -length(?2)) = ?2 ORDER BY seq";
            let mut statement = connection.prepare(sql)?;
            let (mut rows, mut found) = (statement.query(values)?, None);
            while let Some(row) = rows.next()? {
                let name = split_label(row.get_ref(1)?.as_str()?).0;
                let (_, state) = found.get_or_insert_with(|| (name.to_owned(), AgentState::default()));
                state.apply(row.get::<_, i64>(0)?.unsigned_abs(), &body(row, 2).unwrap_or(Event::Unreadable));
            }
            Ok(found)
        };
        self.journal.with(fold).await
    }

    /// Leaves `mail` in the run's inbox, on the disk itself, for whoever drives the run.
    pub async fn post(&self, id: &str, mail: &Mail) -> Result<()> {
        let row = (self.number(id).await?, json(mail));
        let insert = |transaction: &Transaction| transaction.execute("INSERT INTO inbox VALUES (NULL, ?, ?)", row);
        self.journal.with(|connection| write(connection, true, insert).map(drop)).await
    }

    /// What is waiting in the run's inbox, oldest first, each with its number.
    pub async fn inbox(&self, id: &str) -> Result<Vec<(i64, Mail)>> {
        let id = id.to_owned();
        let sql = "SELECT inbox.number, body FROM inbox JOIN runs ON run = runs.number WHERE id = ? ORDER BY 1";
        let read = move |connection: &mut Connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let items = statement.query_map([id], |row| Ok(Some(row.get(0)?).zip(body(row, 1))))?;
            items.filter_map(rusqlite::Result::transpose).collect()
        };
        self.journal.with_quickly(read).await
    }

    /// The agents as they were just before event `end`: the fold of the events that no rewind had undone by then.
    pub async fn crew_before(&self, id: &str, mut end: Seq) -> Result<Crew> {
        let number = self.number(id).await?;
        let fold = move |connection: &mut Connection| {
            let sql =
                r#"SELECT seq, body FROM events WHERE run = ? AND body LIKE '{"type":"rewound"%' ORDER BY seq DESC"#;
            let mut stretches = Vec::new();
            for rewind in connection
                .prepare(sql)?
                .query_map([number], |row| Ok((row.get::<_, i64>(0)?.unsigned_abs(), body(row, 1))))?
            {
                if let (seq, Some(Event::Rewound { to, .. })) = rewind?
                    && seq < end
                {
                    stretches.push(seq..std::mem::replace(&mut end, to));
                }
            }
            let mut crew = Crew::default();
            for stretch in stretches.into_iter().chain(std::iter::once(1..end)).rev() {
                for after in (stretch.start - 1..stretch.end).step_by(PAGE) {
                    let page = read(connection, number, after, PAGE)?;
                    page.iter().filter(|record| record.seq < stretch.end).for_each(|record| crew.apply(record));
                }
            }
            Ok(crew)
        };
        self.journal.with(fold).await
    }
}

impl Journal {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub async fn append(&self, commit: Commit<'_>) -> Result<()> {
        let (append, number, synced) = (appender(&commit), self.number, commit.synced);
        let work =
            move |connection: &mut Connection| write(connection, synced, |transaction| append(transaction, number));
        if synced { self.store.journal.with(work).await } else { self.store.journal.with_quickly(work).await }
    }
}

/// Serialises `commit` now, to be written from another thread.
fn appender(commit: &Commit<'_>) -> impl FnOnce(&Transaction, i64) -> rusqlite::Result<()> + Send + use<> {
    let row =
        |record: &Record| (signed(record.seq), record.time.as_millisecond(), record.agent.clone(), json(&record.event));
    let rows: Vec<_> = commit.records.iter().map(row).collect();
    let (state, taken) = (commit.state, commit.taken);
    let snapshot = commit.snapshot.then(|| json(state));
    let (updated, seq, steps) = (state.time.as_millisecond(), signed(state.seq), signed(state.crew.steps));
    let (status, result) = (json(&state.turn.status), text::brief(&state.turn.result, SUMMARY_CHARACTERS));
    let (model, usage) = (state.setup.model.clone(), json(&state.usage));
    let (system, degraded) = (state.setup.system.name.clone(), state.turn.degraded);
    let questions = signed(state.crew.questions().len() as u64);
    move |transaction, run| {
        for (seq, time, agent, body) in rows {
            transaction
                .prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?)")?
                .execute((run, seq, time, agent, body))?;
        }
        let summary =
            "UPDATE runs SET (updated, last_seq, status, result, model, steps, usage, system, degraded, questions)
                       = (?, ?, ? ->> '$', ?, ?, ?, ?, ?, degraded OR ?, ?) WHERE number = ?";
        transaction
            .prepare_cached(summary)?
            .execute((updated, seq, status, result, model, steps, usage, system, degraded, questions, run))?;
        if let Some(state) = snapshot {
            transaction.prepare_cached("REPLACE INTO snapshots VALUES (?, ?, ?)")?.execute((
                run,
                FOLD_VERSION,
                state,
            ))?;
        }
        if let Some(taken) = taken {
            transaction.execute("DELETE FROM inbox WHERE run = ? AND number <= ?", (run, taken))?;
        }
        Ok(())
    }
}

pub(crate) fn read(connection: &Connection, run: i64, after: Seq, most: usize) -> rusqlite::Result<Vec<Record>> {
    let sql = "SELECT seq, time, agent, body FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
    let record = |row: &Row| {
        Ok(Record {
            seq: row.get::<_, i64>(0)?.unsigned_abs(),
            time: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
            agent: row.get(2).unwrap_or_default(),
            // One damaged record must not take the rest of its run with it.
            event: body(row, 3).unwrap_or(Event::Unreadable),
        })
    };
    connection.prepare_cached(sql)?.query_map((run, signed(after), signed(most as u64)), record)?.collect()
}

fn body<T: serde::de::DeserializeOwned>(row: &Row, column: usize) -> Option<T> {
    serde_json::from_slice(row.get_ref(column).ok()?.as_bytes().ok()?).ok()
}
