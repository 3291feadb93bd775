//! Following a run while this process drives it.

use std::collections::VecDeque;

use longhaul_core::event::{Ending, Seq};
use longhaul_core::ids::RunId;
use longhaul_core::public::{Event, Kind, publish};
use longhaul_store::Store;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self, Receiver, Sender};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result};

/// A reader that falls further behind than this loses deltas, and catches up from the journal.
const MAX_BACKLOG: usize = 256;

/// A run's events, from where this process took it up until it stops. The last is `run_finished`.
///
/// The run does not wait for its reader, and goes on if this is dropped.
pub struct Drive {
    run: RunId,
    store: Store,
    live: Receiver<Box<Event>>,
    /// The last stored event that was handed out or queued.
    cursor: Seq,
    queued: VecDeque<Event>,
    /// A live event that must wait for those before it to be read from the journal.
    held: Option<Event>,
    /// Whether the journal may hold events after `cursor` that will not come live.
    is_behind: bool,
    cancel: CancellationToken,
}

/// Sends a run's events to its readers. They are boxed, since the channel allocates all of its slots at the start.
#[derive(Clone)]
pub(crate) struct EventSender(Sender<Box<Event>>);

impl EventSender {
    pub(crate) fn nobody() -> Self {
        Self(Sender::new(1))
    }

    /// A run goes on whether or not anybody listens.
    pub(crate) fn send(&self, event: Event) {
        let _ = self.0.send(Box::new(event));
    }

    /// Resolves when the last reader has gone.
    pub(crate) async fn closed(&self) {
        self.0.closed().await;
    }
}

/// Cancels a turn: its commands are ended, and it can be resumed.
#[derive(Clone)]
pub struct Canceller(CancellationToken);

impl Canceller {
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

impl Drive {
    /// A reader of the events that follow `after`, the sender that feeds it, and the token that it cancels.
    pub(crate) fn new(store: &Store, run: &RunId, after: Seq) -> (Self, EventSender, CancellationToken) {
        let (sender, live) = broadcast::channel(MAX_BACKLOG);
        let cancel = CancellationToken::new();
        let drive = Self {
            run: run.clone(),
            store: store.clone(),
            live,
            cursor: after,
            queued: VecDeque::new(),
            held: None,
            is_behind: false,
            cancel: cancel.clone(),
        };
        (drive, EventSender(sender), cancel)
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        self.run.as_str()
    }

    pub fn canceller(&self) -> Canceller {
        Canceller(self.cancel.clone())
    }

    /// Reads on to the end, and returns how the turn ended or stopped.
    pub async fn finish(mut self) -> Result<Ending> {
        let mut ending = None;
        while let Some(event) = self.next().await? {
            ending = match event.kind {
                Kind::RunFinished(ending) => Some(ending),
                _ => None,
            };
        }
        ending.ok_or_else(|| Error::Interrupted(self.run.to_string()))
    }

    /// The next event, or `None` once the run has stopped.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            if let Some(event) = self.queued.pop_front() {
                return Ok(Some(event));
            }
            if self.is_behind {
                self.queue_from_journal().await?;
                continue;
            }
            if let Some(event) = self.held.take() {
                return Ok(Some(self.hand_out(event)));
            }

            let event = match self.live.recv().await {
                Ok(event) => *event,
                Err(RecvError::Closed) => return Ok(None),
                Err(RecvError::Lagged(_)) => continue,
            };
            let follows_gap = event.seq.is_some_and(|seq| seq > self.cursor + 1);
            if !follows_gap {
                return Ok(Some(self.hand_out(event)));
            }
            self.held = Some(event);
            self.is_behind = true;
        }
    }

    /// Queues the next stored events that this reader has missed.
    async fn queue_from_journal(&mut self) -> Result<()> {
        // Not past the held event: later ones come live, in order with their deltas.
        let limit = self.held.as_ref().and_then(|held| held.seq).unwrap_or(Seq::MAX);
        let mut records = self.store.read(&self.run, self.cursor).await?;
        records.retain(|record| record.seq < limit);

        self.is_behind = !records.is_empty();
        for record in records {
            self.cursor = record.seq;
            self.queued.push_back(publish(&self.run, record));
        }
        Ok(())
    }

    fn hand_out(&mut self, event: Event) -> Event {
        if let Some(seq) = event.seq {
            self.cursor = seq;
        }
        event
    }
}
