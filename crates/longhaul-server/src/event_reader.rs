//! Reads a run's events for one stream: the stored ones, and the deltas of replies that are still arriving.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use longhaul_core::event::{Seq, Status};
use longhaul_core::public::Event;
use longhaul_engine::RunSummary;
use tokio::sync::{OwnedSemaphorePermit, watch};

use crate::app::App;
use crate::auth::Caller;
use crate::error::{ApiError, ApiResult};
use crate::live::{LiveReplies, SentDeltas};
use crate::tenant::LIMIT_RETRY_SECONDS;

/// How soon what another process has stored in SQLite is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How soon a stream ends when its credential has been revoked.
const AUTHENTICATION_INTERVAL: Duration = Duration::from_secs(2);

/// Stored events are only ever read from the journal, by `cursor`, so none can be missed or sent twice.
pub(crate) struct EventReader {
    app: Arc<App>,
    caller: Caller,
    run: String,
    /// Whether to end once the run is not running, instead of waiting for its next turn.
    until_stopped: bool,
    /// The last stored event that has been read.
    cursor: Seq,
    /// Set where the store is shared, and so relays the replies of whichever process drives the run.
    relayed: Option<watch::Receiver<LiveReplies>>,
    sent: SentDeltas,
    /// The events that have been read and not yet returned.
    queue: VecDeque<Event>,
    authenticated_at: Instant,
    /// Counts against the user's limit of open streams.
    _permit: OwnedSemaphorePermit,
}

impl EventReader {
    /// A reader of the events after `cursor`.
    pub(crate) fn open(
        app: Arc<App>,
        caller: Caller,
        run: RunSummary,
        cursor: Seq,
        until_stopped: bool,
    ) -> ApiResult<Self> {
        let Ok(permit) = Arc::clone(&caller.streams).try_acquire_owned() else {
            let message = "You have too many event streams open. Close some.".to_owned();
            return Err(ApiError::rate_limited(message, LIMIT_RETRY_SECONDS));
        };
        let relayed = if caller.runtime.store().is_shared() {
            Some(LiveReplies::relayed(&caller.runtime, &run.id, run.last_seq))
        } else {
            None
        };
        Ok(Self {
            app,
            caller,
            run: run.id,
            until_stopped,
            cursor,
            relayed,
            sent: SentDeltas::default(),
            queue: VecDeque::new(),
            authenticated_at: Instant::now(),
            _permit: permit,
        })
    }

    /// Waits for the next event. `None` ends the stream, also after an error: a client that reconnects is told why.
    pub(crate) async fn next(&mut self) -> Option<Event> {
        while self.queue.is_empty() {
            if !self.is_still_authenticated().await {
                return None;
            }

            // Both of these come before the read. Otherwise an event that is stored just after it could be slept
            // through, or be left unsent when the stream ends.
            let live = self.subscribe();
            let is_last_read = self.until_stopped && self.caller.find(&self.run).await.ok()?.status != Status::Running;

            let stored = self.caller.runtime.events(&self.run, self.cursor).await.ok()?;
            if let Some(seq) = stored.last().and_then(|event| event.seq) {
                self.cursor = seq;
            }
            self.queue.extend(stored);
            if let Some(live) = &live {
                let deltas = live.borrow().unsent_deltas(self.cursor, &mut self.sent);
                self.queue.extend(deltas);
            }

            if self.queue.is_empty() {
                if is_last_read {
                    return None;
                }
                wait_for_change(live).await;
            }
        }
        self.queue.pop_front()
    }

    async fn is_still_authenticated(&mut self) -> bool {
        if self.authenticated_at.elapsed() <= AUTHENTICATION_INTERVAL {
            return true;
        }
        let account = self.app.authenticate(&self.caller.credential).await;
        self.authenticated_at = Instant::now();
        matches!(account, Ok(Some(_)))
    }

    /// A receiver that reports the run's changes from now on, if this process can hear of them.
    fn subscribe(&mut self) -> Option<watch::Receiver<LiveReplies>> {
        let has_relay_ended = self.relayed.as_ref().is_some_and(|relayed| relayed.has_changed().is_err());
        if has_relay_ended {
            self.relayed = None;
        }

        let mut live = match &self.relayed {
            Some(relayed) => relayed.clone(),
            None => self.caller.live_replies(&self.run)?,
        };
        live.mark_unchanged();
        Some(live)
    }
}

async fn wait_for_change(live: Option<watch::Receiver<LiveReplies>>) {
    match live {
        Some(mut live) => {
            let _ = tokio::time::timeout(AUTHENTICATION_INTERVAL, live.changed()).await;
        }
        None => tokio::time::sleep(POLL_INTERVAL).await,
    }
}
