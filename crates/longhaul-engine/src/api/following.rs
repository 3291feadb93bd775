//! Following a run that another process drives, as if this one did.

use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::event::{Event, InboxItem, Record, Seq, Status};
use longhaul_core::public::{self, Kind, publish};
use longhaul_store::{Delta, Interest, Listener, Signal, StoreError};
use tokio_util::sync::CancellationToken;

use crate::run::drive::Audience;
use crate::{Drive, Runtime};

const QUEUE_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Follower {
    pub(crate) runtime: Runtime,
    pub(crate) run: String,
    /// The last event that has been passed on.
    pub(crate) cursor: Seq,
    pub(crate) audience: Audience,
    pub(crate) cancel: CancellationToken,
    pub(crate) ends_with_turn: bool,
}

impl Runtime {
    /// The events of run `id` that come after `after`, of this turn and of later ones, whichever process drives it.
    /// With PostgreSQL, deltas are among them.
    pub fn watch(&self, id: &str, after: Seq) -> Drive {
        let (drive, audience, cancel) = Drive::new(&self.services.store, id, after);
        Follower { runtime: self.clone(), run: id.to_owned(), cursor: after, audience, cancel, ends_with_turn: false }
            .start(Interest::Deltas);
        drive
    }
}

impl Follower {
    /// Goes on for as long as anybody reads.
    pub(crate) fn start(self, interest: Interest) {
        let (listener, shutdown) =
            (self.runtime.services.store.listen(&self.run, interest), self.runtime.services.shutdown.clone());
        tokio::spawn(shutdown.run_until_cancelled_owned(self.follow(listener)));
    }

    async fn follow(mut self, mut listener: Listener) {
        let (mut signal, mut has_cancelled) = (Signal::Look, false);
        let (start, mut is_unremarked) = (self.cursor, self.ends_with_turn);
        let mut patience = std::pin::pin!(tokio::time::sleep(QUEUE_PATIENCE));
        loop {
            let is_over = match signal {
                Signal::Delta(Delta { agent, attempt, text, reasoning }) => {
                    let delta = Kind::Delta { attempt, text, reasoning };
                    self.audience.send(public::Event::unstored(&self.run, Timestamp::now(), Some(&agent), delta));
                    Ok(false)
                }
                // No further, since deltas that came before the next event may be on their way.
                Signal::Stored(last) => self.read_up_to(last).await,
                _ => self.look().await,
            };
            // Any other trouble may pass.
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
                () = self.audience.closed() => return,
                () = &mut patience, if is_unremarked && self.cursor == start => {
                    is_unremarked = false;
                    let event = Event::notice("It waits in the queue until a `longhaul worker` has room for it.");
                    let mut remark = publish(&self.run, Record { seq: 0, time: Timestamp::now(), agent: None, event });
                    remark.seq = None;
                    self.audience.send(remark);
                    Signal::Look
                }
                signal = listener.next() => signal,
            };
        }
    }

    /// Whether there is no more to follow.
    async fn look(&mut self) -> Result<bool, StoreError> {
        let run = self.runtime.services.store.find(&self.run).await?;
        let had_news = run.last_seq > self.cursor;
        Ok(self.read_up_to(run.last_seq).await? || (self.ends_with_turn && !had_news && run.status != Status::Running))
    }

    async fn read_up_to(&mut self, last: Seq) -> Result<bool, StoreError> {
        let store = self.runtime.services.store.clone();
        while self.cursor < last {
            let (page, before) = (store.read(&self.run, self.cursor).await?, self.cursor);
            for record in page.into_iter().filter(|record| record.seq <= last) {
                let is_ending = self.ends_with_turn && matches!(record.event, Event::TurnEnded(_));
                self.cursor = record.seq;
                self.audience.send(publish(&self.run, record));
                // What came too late for that turn begins another.
                let goes_on =
                    |(_, mail): &(i64, InboxItem)| matches!(mail, InboxItem::Said { .. } | InboxItem::Answered { .. });
                if is_ending && !store.inbox(&self.run).await?.iter().any(goes_on) {
                    return Ok(true);
                }
            }
            if self.cursor == before {
                break;
            }
        }
        Ok(false)
    }
}
