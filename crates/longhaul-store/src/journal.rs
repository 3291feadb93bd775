//! Appending to a run, and reading it back.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use longhaul_core::delegation::split_label;
use longhaul_core::event::{Event, InboxItem, Record, Seq, Status};
use longhaul_core::state::{AgentState, Crew, FOLD_VERSION, RunState};
use longhaul_core::text;
use serde::Serialize;

use crate::database::{Link, ONCE, READ, Row, SYNCED, Sql, UNSYNCED, params, signed};
use crate::lease::Lease;
use crate::lock::{self, RunLock};
use crate::signals::{self, Signal};
use crate::{Result, Store, StoreError, Subject, deletion, runs};

/// Records read at a time, so that memory does not depend on a run's length.
const PAGE: usize = 256;
const SUMMARY_CHARACTERS: usize = 300;

/// Updates a run's row, and `more` of its columns.
macro_rules! summarize {
    ($more:literal) => {
        concat!(
            "UPDATE runs SET (updated, last_seq, status, result, model, steps, usage, system, degraded, questions)
             = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, degraded OR ?10, ?11)",
            $more,
            " WHERE number = ?1"
        )
    };
}

/// The right to append to a run. It lasts until it is dropped or its process ends.
pub struct Journal {
    store: Store,
    id: String,
    pub(crate) number: i64,
    /// The first in SQLite, the second in PostgreSQL.
    _lock: Option<RunLock>,
    pub(crate) lease: Option<Arc<Lease>>,
}

/// Who drives a run after a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// This process, on its own account.
    Here,
    /// A worker is to, and will be told.
    Queued,
    /// This process, as a worker. If it is lost, another takes over.
    Worker,
    /// A worker again, once a timer has fired.
    Parked,
}

impl Placement {
    fn name(self) -> &'static str {
        match self {
            Self::Here => "here",
            Self::Queued => "queued",
            Self::Worker => "worker",
            Self::Parked => "parked",
        }
    }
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
    pub place: Placement,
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
    pub async fn create(
        &self,
        id: &str,
        task: &str,
        records: &[Record],
        state: &RunState,
        place: Placement,
    ) -> Result<Journal> {
        let busy = || StoreError::Busy(id.to_owned());
        // First, so that a database that cannot be used says why.
        match self.number(id).await {
            Err(StoreError::NoSuchRun(_)) => {}
            found => return Err(found.map(|_| busy())?),
        }
        let mut journal = self.unclaimed(id, 0).await?;
        let append = journal.appender(&Commit { records, state, synced: true, snapshot: false, taken: None, place });
        let (workspace, started) = (state.workspace.to_string_lossy().into_owned(), state.time.as_millisecond());
        let (id, task, lease) = (id.to_owned(), text::brief(task, SUMMARY_CHARACTERS), journal.lease.clone());
        let insert = move |link: &Link| {
            let sql = "INSERT INTO runs (id, workspace, task, started, updated, last_seq, status, result, model, steps, usage)
                       VALUES (?, ?, ?, ?, 0, 0, '', '', '', 0, '') ON CONFLICT DO NOTHING RETURNING number";
            match (link.value(sql, params![id, workspace, task, started])?, &lease) {
                (Some(number), _) => {
                    lease.as_ref().map(|lease| lease.take(link)).transpose()?;
                    append(link, number).map(|()| Some(number))
                }
                // Two processes that fire a schedule both try to store its run; and this may be a second attempt.
                (None, Some(lease)) => {
                    link.value("SELECT number FROM runs WHERE id = ? AND token = ?", params![id, lease.token])
                }
                (None, None) => Ok(None),
            }
        };
        journal.number = self.journal.with(SYNCED, insert).await?.ok_or_else(busy)?;
        Ok(journal)
    }

    /// Takes the right to append to run `id`, or fails with [`StoreError::Busy`].
    pub async fn claim(&self, id: &str) -> Result<Journal> {
        let journal = self.unclaimed(id, self.number(id).await?).await?;
        let Some(lease) = &journal.lease else { return Ok(journal) };
        // Whoever had it last may be letting go in the background.
        for _ in 0..lock::ATTEMPTS / 4 {
            let lease = Arc::clone(lease);
            if self.journal.with(SYNCED, move |link| lease.take(link)).await? {
                return Ok(journal);
            }
            tokio::time::sleep(lock::PAUSE * 4).await;
        }
        Err(StoreError::Busy(id.to_owned()))
    }

    /// With SQLite's lock, or with a lease that has yet to be taken.
    async fn unclaimed(&self, id: &str, number: i64) -> Result<Journal> {
        let lease = Lease::prepare(&self.journal, id).await?;
        let _lock = if lease.is_none() { Some(RunLock::acquire(&self.home, id).await?) } else { None };
        Ok(Journal { store: self.clone(), id: id.to_owned(), number, _lock, lease })
    }

    /// The run's state, folded from its last snapshot on.
    pub async fn load(&self, id: &str) -> Result<Loaded> {
        let number = self.number(id).await?;
        let sql = "SELECT state FROM snapshots WHERE run = ? AND version = ?";
        let snapshot = move |link: &Link| link.row(sql, params![number, FOLD_VERSION], |row| Ok(row.json(0)));
        let mut state: Option<RunState> = self.journal.with(READ, snapshot).await?.flatten();
        let mut damaged = Vec::new();
        loop {
            let after = state.as_ref().map_or(0, |state| state.seq);
            let records = self.journal.with(READ, move |link| read(link, number, after, PAGE)).await?;
            let mut rest = records.iter();
            let Some(mut folded) = state.or_else(|| RunState::start(rest.next()?)) else {
                if self.is_half_deleted(id).await? {
                    return Err(StoreError::HalfDeleted(id.to_owned()));
                }
                return Err(StoreError::Damaged {
                    path: self.journal.place(),
                    problem: format!("run {id} has lost its first record; `show` and `search` still read the others"),
                });
            };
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
        let id = id.to_owned();
        let read = move |link: &Link| match runs::number(link, &id)? {
            Some(number) => read(link, number, after, PAGE),
            None => Err(StoreError::NoSuchRun(id.clone()).into()),
        };
        self.journal.with(READ, read).await
    }

    pub async fn record(&self, id: &str, seq: Seq) -> Result<Option<Record>> {
        let number = self.number(id).await?;
        let found = self.journal.with(READ, move |link| read(link, number, seq.saturating_sub(1), 1)).await?;
        Ok(found.into_iter().find(|record| record.seq == seq))
    }

    /// The name of the agent with this key, and the fold of its own events, which the run's state no longer holds.
    pub async fn agent(&self, id: &str, key: &str) -> Result<Option<(String, AgentState)>> {
        let (number, ending) = (self.number(id).await?, format!("@{key}"));
        let fold = move |link: &Link| {
            let sql = "SELECT seq, agent, body FROM events
                       WHERE run = ?1 AND substr(agent, length(agent) + 1 - length(CAST(?2 AS TEXT))) = ?2 ORDER BY seq";
            let stretches = not_rewound(link, number, Seq::MAX)?;
            let mut found = None;
            link.each(sql, params![number, ending], |row| {
                let seq = row.count(0)?;
                if !stretches.iter().any(|stretch| stretch.contains(&seq)) {
                    return Ok(());
                }
                let name = split_label(row.cell(1)?.as_str()?).0;
                let (_, state) = found.get_or_insert_with(|| (name.to_owned(), AgentState::default()));
                state.apply(seq, &row.json(2).unwrap_or(Event::Unreadable));
                Ok(())
            })?;
            Ok(found)
        };
        self.journal.with(READ, fold).await
    }

    /// Leaves `mail` in the run's inbox, on the disk itself, for whoever drives the run.
    pub async fn post(&self, id: &str, mail: &InboxItem) -> Result<()> {
        let (run, store, mail) = (self.find(id).await?, self.clone(), json(mail));
        let insert = move |link: &Link| {
            // Items are taken up to a number, so none may appear after one with a higher number has.
            link.take_turn(&run.id)?;
            link.execute("INSERT INTO inbox (run, body) VALUES (?, ?)", params![run.number, mail])?;
            store.journal.postgres().map_or(Ok(()), |schema| signals::announce_mail(link, &schema.topic(&run.id)))?;
            // A worker looks at the inbox after it has let go, which the row's lock makes wait for this commit.
            let sql = "SELECT place != 'here' AND NOT (place = 'worker' AND is_present(holder))
                       FROM runs WHERE number = ? FOR SHARE";
            match store.is_clustered() && link.value(sql, params![run.number])? == Some(true) {
                true => store.enlist(link, Subject::Run(run.id.clone()), &run.workspace),
                false => Ok(()),
            }
        };
        self.journal.with(ONCE, insert).await
    }

    /// What is waiting in the run's inbox, oldest first, each with its number.
    pub async fn inbox(&self, id: &str) -> Result<Vec<(i64, InboxItem)>> {
        let id = id.to_owned();
        let sql = "SELECT inbox.number, body FROM inbox JOIN runs ON run = runs.number WHERE id = ? ORDER BY 1";
        let read = move |link: &Link| link.all(sql, params![id], |row| Ok(Some(row.get(0)?).zip(row.json(1))));
        Ok(self.journal.with_quickly(READ, read).await?.into_iter().flatten().collect())
    }

    /// The agents as they were just before event `end`: the fold of the events that no rewind had undone by then.
    pub async fn crew_before(&self, id: &str, end: Seq) -> Result<Crew> {
        let number = self.number(id).await?;
        let fold = move |link: &Link| {
            let mut crew = Crew::default();
            for stretch in not_rewound(link, number, end)? {
                for after in (stretch.start - 1..stretch.end).step_by(PAGE) {
                    let page = read(link, number, after, PAGE)?;
                    page.iter().filter(|record| record.seq < stretch.end).for_each(|record| crew.apply(record));
                }
            }
            Ok(crew)
        };
        self.journal.with(READ, fold).await
    }
}

/// The stretches of a run's events before `end` that no rewind had undone by then, oldest first.
fn not_rewound(link: &Link, number: i64, mut end: Seq) -> Sql<Vec<Range<Seq>>> {
    let sql = r#"SELECT seq, body FROM events WHERE run = ? AND body LIKE '{"type":"rewound"%' ORDER BY seq DESC"#;
    let mut stretches = Vec::new();
    for rewind in link.all(sql, params![number], |row| Ok((row.count(0)?, row.json(1))))? {
        if let (seq, Some(Event::Rewound { to, .. })) = rewind
            && seq < end
        {
            stretches.push(seq..end);
            end = to;
        }
    }
    stretches.push(1..end);
    stretches.reverse();
    Ok(stretches)
}

impl Journal {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Fails with [`StoreError::Superseded`] if the run has been claimed since, which takes a shared store.
    pub async fn append(&self, commit: Commit<'_>) -> Result<()> {
        let (append, number, database) = (self.appender(&commit), self.number, &self.store.journal);
        let work = move |link: &Link| append(link, number);
        if commit.synced {
            database.with(SYNCED, work).await?
        } else {
            database.with_quickly(UNSYNCED, work).await?
        }
        if let Some(schema) = database.postgres() {
            schema.server.presence().announce(schema.topic(&self.id), Signal::Stored(commit.state.seq));
        }
        Ok(())
    }

    /// Fails as an append would if the run has been claimed since.
    pub async fn confirm(&self) -> Result<()> {
        let Some(lease) = self.lease.clone() else { return Ok(()) };
        self.store.journal.with(READ, move |link| lease.check(link).map(drop)).await
    }

    /// As dropping it does, but the run is free for certain when this returns.
    pub async fn release(self) {
        if let Some(lease) = &self.lease {
            lease.release().await;
        }
    }

    /// Who drove the run last.
    pub async fn place(&self) -> Result<Placement> {
        let number = self.number;
        let read = move |link: &Link| match link.is_postgres() {
            true => link.value::<String>("SELECT place FROM runs WHERE number = ?", params![number]),
            false => Ok(None),
        };
        let name = self.store.journal.with_quickly(READ, read).await?.unwrap_or_default();
        Ok([Placement::Queued, Placement::Worker, Placement::Parked]
            .into_iter()
            .find(|place| place.name() == name)
            .unwrap_or(Placement::Here))
    }

    /// Serialises `commit` now, to be written from another thread.
    fn appender(&self, commit: &Commit<'_>) -> impl Fn(&Link, i64) -> Sql<()> + Send + use<> {
        let row = |record: &Record| {
            (signed(record.seq), record.time.as_millisecond(), record.agent.clone(), json(&record.event))
        };
        let rows: Vec<_> = commit.records.iter().map(row).collect();
        let Commit { state, taken, place, .. } = *commit;
        let briefed_on = || Vec::from_iter(state.earlier_runs.iter().map(|run| run.id.clone()));
        let snapshot = commit.snapshot.then(|| (json(state), briefed_on()));
        let (updated, last, steps) = (state.time.as_millisecond(), state.seq, signed(state.crew.steps));
        let (status, result) = (json(&state.turn.status), text::brief(&state.turn.result, SUMMARY_CHARACTERS));
        let (model, usage) = (state.setup.model.clone(), json(&state.usage));
        let (system, degraded) = (state.setup.system.name.clone(), state.turn.degraded);
        let (questions, lease) = (signed(state.crew.questions().len() as u64), self.lease.clone());
        let hand_over = (place == Placement::Queued && state.turn.status == Status::Running)
            .then(|| (self.store.clone(), Subject::Run(self.id.clone()), state.workspace.clone()));
        move |link, run| {
            // The first attempt was committed, and only word of that was lost.
            if lease.as_ref().map(|lease| lease.check(link)).transpose()? == Some(last) && !rows.is_empty() {
                return Ok(());
            }
            for (seq, time, agent, body) in &rows {
                link.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", params![run, seq, time, agent, body])?;
            }
            let (status, last, place) = (status.trim_matches('"'), signed(last), place.name());
            let summary =
                params![run, updated, last, status, result, model, steps, usage, system, degraded, questions, place];
            let (sql, count) =
                if link.is_postgres() { (summarize!(", place = ?12"), 12) } else { (summarize!(""), 11) };
            link.execute(sql, &summary[..count])?;
            if let Some((state, briefed_on)) = &snapshot {
                let sql = "INSERT INTO snapshots VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET (version, state) = (?2, ?3)";
                link.execute(sql, params![run, FOLD_VERSION, state])?;
                // The state in memory may still tell of a run that has just been deleted.
                deletion::remove_briefings(link, run, &deletion::deleted_among(link, briefed_on)?)?;
            }
            if let Some(taken) = taken {
                link.execute("DELETE FROM inbox WHERE run = ? AND number <= ?", params![run, taken])?;
            }
            hand_over.as_ref().map_or(Ok(()), |(store, run, workspace)| store.enlist(link, run.clone(), workspace))
        }
    }
}

pub(crate) fn read(link: &Link, run: i64, after: Seq, most: usize) -> Sql<Vec<Record>> {
    let sql = "SELECT seq, time, agent, body FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
    let record = |row: &Row| {
        Ok(Record {
            seq: row.count(0)?,
            time: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
            agent: row.get(2).unwrap_or_default(),
            // One damaged record must not take the rest of its run with it.
            event: row.json(3).unwrap_or(Event::Unreadable),
        })
    };
    link.all(sql, params![run, signed(after), signed(most as u64)], record)
}
