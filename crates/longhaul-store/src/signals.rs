//! Waking other processes. A signal can be lost, so it only ever says when to read the store, or carries a delta.

use std::time::Duration;

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::Receiver;

use crate::Store;
use crate::database::{Connection, SqlResult};
use crate::postgres::{self, Schema};

/// How often a listener reads SQLite, which has no signals.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How often a listener reads PostgreSQL unasked, in case a signal was lost.
const FALLBACK_INTERVAL: Duration = Duration::from_secs(15);
/// Escaped, this still fits one notification.
const DELTA_BYTES: usize = 1000;

/// Processes of different releases exchange these, so the serialised names stay as they are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    /// Anything may have changed.
    Look,
    /// This process was cut off for a while, so it may have missed signals and lost its runs.
    Reconnected,
    /// Something was posted to the inbox or the outbox.
    #[serde(rename = "Mail")]
    InboxItem,
    /// A while has passed, and the inbox is empty.
    #[serde(rename = "NoMail")]
    InboxEmpty,
    /// The events up to this one can be read.
    Stored(Seq),
    Delta(Delta),
    /// Somebody wants the deltas.
    Watched,
}

/// A piece of a reply that is still arriving.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub agent: String,
    pub attempt: String,
    pub text: String,
    pub reasoning: bool,
}

/// Which signals a listener wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Inbox,
    Events,
    /// Events too. A run sends its deltas only while somebody listens for them.
    Deltas,
}

impl Interest {
    pub(crate) fn covers(self, signal: &Signal) -> bool {
        match signal {
            Signal::Look | Signal::InboxEmpty | Signal::Reconnected | Signal::Watched => false,
            Signal::InboxItem => self == Self::Inbox,
            Signal::Stored(_) => self != Self::Inbox,
            Signal::Delta(_) => self == Self::Deltas,
        }
    }
}

pub struct Listener(pub(crate) Source);

pub(crate) enum Source {
    /// PostgreSQL's notifications.
    Signals(Receiver<Signal>),
    /// A timer alone.
    Clock,
    /// A timer, after which the inbox of this run is read.
    Inbox(Store, RunId),
}

impl Listener {
    /// Never waits for more than 15 seconds.
    pub async fn next(&mut self) -> Signal {
        if let Source::Signals(signals) = &mut self.0 {
            return match tokio::time::timeout(FALLBACK_INTERVAL, signals.recv()).await {
                Ok(Some(signal)) => signal,
                Ok(None) | Err(_) => Signal::Look,
            };
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        let Source::Inbox(store, run) = &self.0 else { return Signal::Look };
        match store.has_inbox_items(run).await {
            Ok(false) => Signal::InboxEmpty,
            Ok(true) | Err(_) => Signal::Look,
        }
    }

    /// For a reader that is about to look at everything anyway.
    pub fn skip_backlog(&mut self) {
        if let Source::Signals(signals) = &mut self.0 {
            while signals.try_recv().is_ok() {}
        }
    }
}

impl Schema {
    /// The name under which a run's signals are sent. A member's starts with the end of their schema's name.
    pub(crate) fn topic(&self, run: &str) -> String {
        format!("{}{run}", &self.name[postgres::ROOT.len()..])
    }
}

/// The signal is sent with the transaction's commit, and so even by a process that ends right after it.
pub(crate) fn announce_item(connection: &Connection, topic: &str) -> SqlResult<()> {
    let payload = postgres::payload(topic, &Signal::InboxItem);
    connection.execute("SELECT pg_notify(?, ?)", &[&postgres::CHANNEL, &payload])?;
    Ok(())
}

impl Store {
    pub fn listen(&self, run: &RunId, interest: Interest) -> Listener {
        let source = match self.database.postgres() {
            Some(schema) => Source::Signals(schema.server.presence().listen(schema.topic(run), interest)),
            None if interest == Interest::Inbox => Source::Inbox(self.clone(), run.clone()),
            None => Source::Clock,
        };
        Listener(source)
    }

    /// Passes a delta on to the other processes, if any is watching the run.
    pub fn relay(&self, run: &RunId, agent: &str, attempt: &str, mut text: &str, reasoning: bool) {
        let Some(schema) = self.database.postgres() else { return };
        let presence = schema.server.presence();
        let topic = schema.topic(run);
        while !text.is_empty() && presence.is_watched(&topic) {
            let (piece, rest) = text.split_at(text.floor_char_boundary(DELTA_BYTES));
            let delta =
                Delta { agent: agent.to_owned(), attempt: attempt.to_owned(), text: piece.to_owned(), reasoning };
            presence.announce(topic.clone(), Signal::Delta(delta));
            text = rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inbox_item_is_announced_as_earlier_releases_expect() {
        assert_eq!(postgres::payload("r1", &Signal::InboxItem), r#"[0,[["r1","Mail"]]]"#);
    }
}
