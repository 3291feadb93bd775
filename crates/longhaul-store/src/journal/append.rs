//! Appending records to a run, with all that changes in the same transaction.

use std::path::PathBuf;
use std::sync::Arc;

use longhaul_core::event::{Record, Seq, Status};
use longhaul_core::ids::RunId;
use longhaul_core::state::{FOLD_VERSION, RunState};
use longhaul_core::text;

use super::{Journal, Placement, SUMMARY_CHARACTERS};
use crate::database::{Connection, SYNCED, SqlResult, UNSYNCED, Values, params, signed, to_json};
use crate::lease::Lease;
use crate::signals::Signal;
use crate::{Result, Store, Subject, deletion};

/// The statement that updates a run's row, and `more` of its columns.
macro_rules! update_summary {
    ($more:literal) => {
        concat!(
            "UPDATE runs SET (updated, last_seq, status, result, model, steps, usage, system, degraded, questions)
             = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, degraded OR ?10, ?11)",
            $more,
            " WHERE number = ?1"
        )
    };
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
    pub placement: Placement,
}

impl Journal {
    /// Fails with [`crate::StoreError::Superseded`] if the run has been claimed since, which takes a shared store.
    pub async fn append(&self, commit: Commit<'_>) -> Result<()> {
        let database = &self.store.database;
        let number = self.number;
        let prepared = PreparedCommit::new(self, &commit);
        let write = move |connection: &Connection| prepared.write(connection, number);
        if commit.synced {
            database.run(SYNCED, write).await?;
        } else {
            database.run_inline(UNSYNCED, write).await?;
        }

        if let Some(schema) = database.postgres() {
            schema.server.presence().announce(schema.topic(&self.id), Signal::Stored(commit.state.seq));
        }
        Ok(())
    }
}

/// A commit that has been serialised, so that another thread can write it.
pub(super) struct PreparedCommit {
    events: Vec<EventRow>,
    summary: SummaryRow,
    saved_state: Option<SavedState>,
    taken: Option<i64>,
    lease: Option<Arc<Lease>>,
    handover: Option<Handover>,
}

/// What it takes to pass a run on to a worker.
struct Handover {
    store: Store,
    run: RunId,
    workspace: PathBuf,
}

impl PreparedCommit {
    pub(super) fn new(journal: &Journal, commit: &Commit<'_>) -> Self {
        let state = commit.state;
        let saved_state = if commit.snapshot { Some(SavedState::new(state)) } else { None };
        let needs_worker = commit.placement == Placement::Queued && state.turn.status == Status::Running;
        let handover = if needs_worker {
            Some(Handover { store: journal.store.clone(), run: journal.id.clone(), workspace: state.workspace.clone() })
        } else {
            None
        };
        Self {
            events: commit.records.iter().map(EventRow::new).collect(),
            summary: SummaryRow::new(state, commit.placement),
            saved_state,
            taken: commit.taken,
            lease: journal.lease.clone(),
            handover,
        }
    }

    /// Writes it to the run with the number `run`.
    pub(super) fn write(&self, connection: &Connection, run: i64) -> SqlResult<()> {
        if let Some(lease) = &self.lease {
            let stored_seq = lease.check(connection)?;
            // An earlier attempt was committed, and its connection broke before it could say so.
            if stored_seq == self.summary.last_seq && !self.events.is_empty() {
                return Ok(());
            }
        }

        for EventRow { seq, time, agent, body } in &self.events {
            connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", params![run, seq, time, agent, body])?;
        }
        self.summary.write(connection, run)?;
        if let Some(saved_state) = &self.saved_state {
            saved_state.write(connection, run)?;
        }
        if let Some(taken) = self.taken {
            connection.execute("DELETE FROM inbox WHERE run = ? AND number <= ?", params![run, taken])?;
        }
        if let Some(handover) = &self.handover {
            handover.store.enqueue(connection, Subject::Run(handover.run.clone()), &handover.workspace)?;
        }
        Ok(())
    }
}

struct EventRow {
    seq: i64,
    time: i64,
    agent: Option<String>,
    body: String,
}

impl EventRow {
    fn new(record: &Record) -> Self {
        Self {
            seq: signed(record.seq),
            time: record.time.as_millisecond(),
            agent: record.agent.clone(),
            body: to_json(&record.event),
        }
    }
}

/// The columns of `runs` that every append updates, for listings.
struct SummaryRow {
    updated: i64,
    last_seq: Seq,
    status: String,
    result: String,
    model: String,
    steps: u64,
    usage: String,
    system: String,
    degraded: bool,
    questions: u64,
    placement: Placement,
}

impl SummaryRow {
    fn new(state: &RunState, placement: Placement) -> Self {
        Self {
            updated: state.time.as_millisecond(),
            last_seq: state.seq,
            status: to_json(&state.turn.status).trim_matches('"').to_owned(),
            result: text::brief(&state.turn.result, SUMMARY_CHARACTERS),
            model: state.setup.model.clone(),
            steps: state.tree.steps,
            usage: to_json(&state.usage),
            system: state.setup.system.name.clone(),
            degraded: state.turn.degraded,
            questions: state.tree.questions().len() as u64,
            placement,
        }
    }

    fn write(&self, connection: &Connection, run: i64) -> SqlResult<()> {
        let values: Values = params![
            run,
            self.updated,
            signed(self.last_seq),
            self.status,
            self.result,
            self.model,
            signed(self.steps),
            self.usage,
            self.system,
            self.degraded,
            signed(self.questions),
            self.placement.name(),
        ];
        if connection.is_postgres() {
            connection.execute(update_summary!(", place = ?12"), values)?;
        } else {
            // SQLite has no column for the placement.
            connection.execute(update_summary!(""), &values[..values.len() - 1])?;
        }
        Ok(())
    }
}

/// The state that the next load starts from.
struct SavedState {
    json: String,
    /// The ids of the runs that the state has a briefing of.
    earlier_runs: Vec<String>,
}

impl SavedState {
    fn new(state: &RunState) -> Self {
        Self { json: to_json(state), earlier_runs: state.earlier_runs.iter().map(|run| run.id.clone()).collect() }
    }

    fn write(&self, connection: &Connection, run: i64) -> SqlResult<()> {
        let sql =
            "INSERT INTO snapshots VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET (version, state) = (?2, ?3)";
        connection.execute(sql, params![run, FOLD_VERSION, self.json])?;
        // The state in memory may still tell of a run that has just been deleted.
        let deleted = deletion::deleted_among(connection, &self.earlier_runs)?;
        deletion::remove_briefings(connection, run, &deleted)
    }
}
