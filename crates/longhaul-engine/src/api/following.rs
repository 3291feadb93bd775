//! Following a run that another process drives, as if this one did.

use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::{Event, InboxItem, Record, Seq, Status};
use longhaul_core::ids::RunId;
use longhaul_core::public::{self, Kind, publish};
use longhaul_store::{Delta, Interest, Listener, Signal, StoreError};
use tokio_util::sync::CancellationToken;

use crate::run::drive::EventSender;
use crate::{Drive, Runtime};

/// How long a queued run may go without an event before its reader is told that it waits for a worker.
const QUEUE_NOTICE_AFTER: Duration = Duration::from_secs(5);

/// Feeds a [`Drive`] from the journal and the store's signals.
pub(super) struct Follower {
    pub(super) runtime: Runtime,
    pub(super) run: RunId,
    /// The last event that has been passed on.
    pub(super) cursor: Seq,
    pub(super) event_sender: EventSender,
    pub(super) cancel: CancellationToken,
    /// Whether it stops at the end of the turn, or goes on to later ones.
    pub(super) ends_with_turn: bool,
}

impl Runtime {
    /// The events of run `id` that come after `after`, of this turn and of later ones, whichever process drives it.
    /// With PostgreSQL, deltas are among them.
    pub fn watch(&self, id: &str, after: Seq) -> Drive {
        let run = RunId::new(id);
        let (drive, event_sender, cancel) = Drive::new(&self.services.store, &run, after);
        let follower =
            Follower { runtime: self.clone(), run, cursor: after, event_sender, cancel, ends_with_turn: false };
        follower.start(Interest::Deltas);
        drive
    }
}

impl Follower {
    /// Follows the run in a task of its own, for as long as anybody reads.
    pub(super) fn start(self, interest: Interest) {
        let listener = self.runtime.services.store.listen(&self.run, interest);
        let shutdown = self.runtime.services.shutdown.clone();
        tokio::spawn(shutdown.run_until_cancelled_owned(self.follow(listener)));
    }

    async fn follow(mut self, mut listener: Listener) {
        let first_cursor = self.cursor;
        let mut signal = Signal::Look;
        let mut has_cancelled = false;
        let mut may_send_queue_notice = self.ends_with_turn;
        let mut queue_timer = std::pin::pin!(tokio::time::sleep(QUEUE_NOTICE_AFTER));
        loop {
            let is_over = self.handle(signal).await;
            // Any other error may be temporary, so the next signal tries again.
            if matches!(is_over, Ok(true) | Err(StoreError::NoSuchRun(_))) {
                return;
            }

            signal = tokio::select! {
                biased;
                () = self.cancel.cancelled(), if !has_cancelled => {
                    has_cancelled = true;
                    let _ = self.runtime.cancel(&self.run).await;
                    Signal::Look
                }
                () = self.event_sender.closed() => return,
                () = &mut queue_timer, if may_send_queue_notice && self.cursor == first_cursor => {
                    may_send_queue_notice = false;
                    self.send_queue_notice();
                    Signal::Look
                }
                signal = listener.next() => signal,
            };
        }
    }

    /// Passes on what `signal` announces. Like the methods below, it returns whether there is no more to follow.
    async fn handle(&mut self, signal: Signal) -> Result<bool, StoreError> {
        match signal {
            Signal::Delta(Delta { agent, attempt, text, reasoning }) => {
                let delta = Kind::Delta { attempt, text, reasoning };
                self.event_sender.send(public::Event::unstored(&self.run, Timestamp::now(), Some(&agent), delta));
                Ok(false)
            }
            // It reads no further, since deltas that came before the next event may be on their way.
            Signal::Stored(last) => self.read_up_to(last).await,
            _ => self.catch_up().await,
        }
    }

    async fn catch_up(&mut self) -> Result<bool, StoreError> {
        let run = self.runtime.services.store.find(&self.run).await?;
        let had_news = run.last_seq > self.cursor;
        if self.read_up_to(run.last_seq).await? {
            return Ok(true);
        }
        Ok(self.ends_with_turn && !had_news && run.status != Status::Running)
    }

    async fn read_up_to(&mut self, last: Seq) -> Result<bool, StoreError> {
        while self.cursor < last {
            let mut page = self.runtime.services.store.read(&self.run, self.cursor).await?;
            page.retain(|record| record.seq <= last);
            if page.is_empty() {
                break;
            }
            for record in page {
                let ends_turn = matches!(record.event, Event::TurnEnded(_));
                self.cursor = record.seq;
                self.event_sender.send(publish(&self.run, record));
                if ends_turn && self.ends_with_turn && !self.has_pending_input().await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A message or an answer that came too late for one turn begins another.
    async fn has_pending_input(&self) -> Result<bool, StoreError> {
        let inbox = self.runtime.services.store.inbox(&self.run).await?;
        Ok(inbox.iter().any(|(_, item)| matches!(item, InboxItem::Said { .. } | InboxItem::Answered { .. })))
    }

    fn send_queue_notice(&self) {
        let event = Event::notice("It waits in the queue until a `longhaul worker` has room for it.");
        let mut notice = publish(&self.run, Record { seq: 0, time: Timestamp::now(), agent: None, event });
        notice.seq = None;
        self.event_sender.send(notice);
    }
}
