//! Following a run while this process drives it.

use std::collections::VecDeque;

use longhaul_core::event::{Ending, Seq};
use longhaul_core::public::{Event, Kind, publish};
use longhaul_store::Store;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self, Receiver, Sender};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result};

/// A reader that falls further behind than this loses deltas, and catches up from the journal.
const BACKLOG: usize = 256;

/// A run's events, from where this process took it up until it stops. The last is `run_finished`.
///
/// The run does not wait for its reader, and goes on if this is dropped.
pub struct Drive {
    run: String,
    store: Store,
    live: Receiver<Box<Event>>,
    /// The last stored event that was handed out or queued.
    cursor: Seq,
    queued: VecDeque<Event>,
    /// A live event that must wait for those before it to be read from the journal.
    held: Option<Event>,
    /// Whether the journal may hold events after `cursor` that will not come live.
    behind: bool,
    cancel: CancellationToken,
}

/// Those who follow a run. Events are boxed, since the channel's places are all made at its start.
#[derive(Clone)]
pub(crate) struct Audience(Sender<Box<Event>>);

impl Audience {
    pub(crate) fn nobody() -> Self {
        Self(Sender::new(1))
    }

    /// A run goes on whether or not anybody listens.
    pub(crate) fn send(&self, event: Event) {
        let _ = self.0.send(Box::new(event));
    }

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
    pub(crate) fn new(store: &Store, run: &str, after: Seq) -> (Self, Audience, CancellationToken) {
        let ((audience, live), cancel) = (broadcast::channel(BACKLOG), CancellationToken::new());
        let (run, store, queued) = (run.to_owned(), store.clone(), VecDeque::new());
        (
            Self { run, store, live, cursor: after, queued, held: None, behind: false, cancel: cancel.clone() },
            Audience(audience),
            cancel,
        )
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    pub fn canceller(&self) -> Canceller {
        Canceller(self.cancel.clone())
    }

    /// Reads on to the end, and returns how the turn ended or stopped.
    pub async fn finish(mut self) -> Result<Ending> {
        let mut ending = None;
        while let Some(event) = self.next().await? {
            ending = if let Kind::RunFinished(ending) = event.kind { Some(ending) } else { None };
        }
        ending.ok_or_else(|| Error::Interrupted(self.run.clone()))
    }

    /// The next event, or `None` once the run has stopped.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            if let Some(event) = self.queued.pop_front() {
                return Ok(Some(event));
            }
            if self.behind {
                // Not past the held event: later ones come live, in order with their deltas.
                let limit = self.held.as_ref().and_then(|held| held.seq).unwrap_or(Seq::MAX);
                let mut records = self.store.read(&self.run, self.cursor).await?;
                records.retain(|record| record.seq < limit);
                self.behind = !records.is_empty();
                self.cursor = records.last().map_or(self.cursor, |record| record.seq);
                self.queued.extend(records.into_iter().map(|record| publish(&self.run, record)));
                continue;
            }
            let (event, caught_up) = match self.held.take() {
                Some(event) => (event, true),
                None => match self.live.recv().await.map(|event| *event) {
                    Ok(event) => (event, false),
                    Err(RecvError::Closed) => return Ok(None),
                    Err(RecvError::Lagged(_)) => continue,
                },
            };
            match event.seq {
                Some(seq) if seq > self.cursor + 1 && !caught_up => (self.held, self.behind) = (Some(event), true),
                seq => {
                    self.cursor = seq.unwrap_or(self.cursor);
                    return Ok(Some(event));
                }
            }
        }
    }
}
