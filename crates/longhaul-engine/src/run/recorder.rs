//! The one way that a run's state changes: an event is folded in, stored, and announced.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{Timestamp, ZonedDateTime};
use longhaul_core::event::{About, Addressed, Event, Record, Seq, Status};
use longhaul_core::ids::{AgentKey, ROOT, label};
use longhaul_core::public::publish;
use longhaul_core::state::RunState;
use longhaul_core::text::count;
use longhaul_store::{Commit, Journal, Placement, StoreError};

use crate::config::home::MemberPolicy;
use crate::run::drive::EventSender;

/// The state is stored at least this often, so that a resume reads little even where no agent writes a checkpoint.
const MAX_RECORDS_PER_SAVED_STATE: Seq = 512;
/// A clock that gains more than this on the time that the process has run has jumped.
const MAX_DRIFT: Duration = Duration::from_secs(60);

pub(crate) struct Recorder {
    pub(crate) journal: Journal,
    /// After a failed append this is ahead of the journal, and the run must stop.
    pub(crate) state: RunState,
    pub(crate) event_sender: EventSender,
    /// For a server's member: what every request is charged to.
    pub(crate) member_policy: Option<Arc<dyn MemberPolicy>>,
    pub(crate) placement: Placement,
    /// The two clocks, as they stood when they were last compared.
    clocks: Clocks,
    /// When the next `seq` was reserved, if it has been.
    reserved_at: Option<Timestamp>,
}

/// The wall clock and the monotonic clock, read together. Only the first runs on while the machine sleeps.
struct Clocks {
    wall: Timestamp,
    monotonic: Instant,
}

impl Clocks {
    fn now() -> Self {
        Self { wall: Timestamp::now(), monotonic: Instant::now() }
    }

    /// How far the wall clock has jumped ahead since this reading, if it has.
    fn jump(&self) -> Option<Duration> {
        let by_wall_clock = Duration::try_from(Timestamp::now().duration_since(self.wall)).ok()?;
        let gained = by_wall_clock.checked_sub(self.monotonic.elapsed())?;
        if gained > MAX_DRIFT { Some(gained) } else { None }
    }
}

/// The date and time here, as a model is told them with a message.
pub(crate) fn local_time() -> String {
    ZonedDateTime::now().strftime("%a %F %R %:z").to_string()
}

/// `event` as a record of this moment. `agent` is a label, which an event about the whole run does not get.
pub(crate) fn new_record(seq: Seq, agent: &str, event: Event) -> Record {
    let concerns_run =
        matches!(event, Event::RunStarted { .. } | Event::Reconfigured { .. } | Event::Resumed | Event::TurnEnded(_));
    let agent = if concerns_run { None } else { Some(agent.to_owned()) };
    Record { seq, time: now(), agent, event }
}

/// To the millisecond, as it is stored, so that a state is the same whether it was live or loaded.
fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}

impl Recorder {
    pub(crate) fn new(
        journal: Journal,
        state: RunState,
        event_sender: EventSender,
        member_policy: Option<Arc<dyn MemberPolicy>>,
        placement: Placement,
    ) -> Self {
        Self { journal, state, event_sender, member_policy, placement, clocks: Clocks::now(), reserved_at: None }
    }

    /// For changes to a run that nobody is following.
    pub(crate) fn without_readers(journal: Journal, state: RunState) -> Self {
        Self::new(journal, state, EventSender::nobody(), None, Placement::Here)
    }

    /// How long the turn has been driven, up to this instant.
    pub(crate) fn elapsed(&self) -> Duration {
        let since_record = Duration::try_from(Timestamp::now().duration_since(self.state.time)).unwrap_or_default();
        let slept = self.clocks.jump().unwrap_or_default();
        Duration::from_millis(self.state.turn.elapsed_ms) + since_record.saturating_sub(slept)
    }

    /// Notes that the turn goes on while no worker has it.
    pub(crate) async fn park(&self) -> Result<(), StoreError> {
        let commit = Commit {
            records: &[],
            state: &self.state,
            synced: false,
            snapshot: false,
            taken: None,
            placement: Placement::Parked,
        };
        self.journal.append(commit).await
    }

    /// Keeps a run that has been deleted out of this one's prompt.
    pub(crate) async fn forget_deleted_runs(&mut self) -> Result<(), StoreError> {
        self.journal.drop_deleted(&mut self.state.earlier_runs).await
    }

    /// How the journal names agent `key`.
    pub(crate) fn label(&self, key: &AgentKey) -> String {
        let name = self.state.agent(key).map_or("", |agent| agent.name);
        label(name, key)
    }

    pub(crate) async fn record(&mut self, key: &AgentKey, event: Event) -> Result<(), StoreError> {
        self.record_all(vec![(key.clone(), event)], None).await
    }

    /// The `seq` that the next event is certain to get, for one whose text names its own place in the journal.
    pub(crate) async fn reserve_seq(&mut self) -> Result<Seq, StoreError> {
        self.record_clock_jump().await?;
        self.reserved_at = Some(now());
        Ok(self.state.seq + 1)
    }

    /// Records `events` in one transaction, which also empties the inbox up to item number `taken`.
    pub(crate) async fn record_all(&mut self, events: Vec<Addressed>, taken: Option<i64>) -> Result<(), StoreError> {
        if events.is_empty() && taken.is_none() {
            return Ok(());
        }
        // A reserved record has the time of its reservation, so that any jump since then falls after it.
        let time = match self.reserved_at.take() {
            Some(time) => time,
            None => {
                self.record_clock_jump().await?;
                now()
            }
        };
        self.commit(events, time, taken).await
    }

    async fn record_clock_jump(&mut self) -> Result<(), StoreError> {
        let jump = self.clocks.jump();
        self.clocks = Clocks::now();
        if let Some(jump) = jump
            && self.state.turn.status == Status::Running
        {
            let minutes = count(jump.as_secs() / 60, "minute");
            let text = format!("The machine slept, or its clock jumped, for {minutes}. That time is not counted.");
            let notice = Event::Notice { text, about: Some(About::ClockJumped) };
            Box::pin(self.commit(vec![(ROOT.clone(), notice)], now(), None)).await?;
        }
        Ok(())
    }

    /// Folds `events` into the state, stores them, and only then sends them to the run's readers.
    async fn commit(&mut self, events: Vec<Addressed>, time: Timestamp, taken: Option<i64>) -> Result<(), StoreError> {
        let mut records = Vec::with_capacity(events.len());
        for (key, event) in events {
            let agent = match &event {
                // The state does not know this agent's name yet.
                Event::AgentStarted { name, .. } => label(name, &key),
                _ => self.label(&key),
            };
            let record = Record { time, ..new_record(self.state.seq + 1, &agent, event) };
            self.state.apply(&record);
            records.push(record);
        }

        let synced = records.iter().any(|record| record.event.must_reach_disk());
        let snapshot =
            records.iter().any(|record| record.seq % MAX_RECORDS_PER_SAVED_STATE == 0 || record.event.saves_state());
        let commit =
            Commit { records: &records, state: &self.state, synced, snapshot, taken, placement: self.placement };
        self.journal.append(commit).await?;

        for record in records {
            if let Some(member_policy) = &self.member_policy
                && let Some(spend) = record.event.spend()
            {
                member_policy.charge(spend.usage);
            }
            self.event_sender.send(publish(self.journal.id(), record));
        }
        Ok(())
    }
}
