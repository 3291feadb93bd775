//! Waking other processes. A signal can be lost, so it only ever says when to read the store, or carries a delta.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use longhaul_core::event::Seq;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::Receiver;

use crate::Store;
use crate::database::{Link, READ, Sql};
use crate::postgres::{self, Schema};

/// How often to look unasked: at SQLite, which has no signals, and at PostgreSQL in case one was lost.
const POLL: Duration = Duration::from_millis(200);
const FALLBACK: Duration = Duration::from_secs(15);
/// Escaped, this still fits one notification.
const DELTA_BYTES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    /// Anything may have changed.
    Look,
    /// This process was cut off for a while, so it may have missed signals and lost its runs.
    Reconnected,
    InboxItem,
    /// A while has passed, and the inbox is empty.
    NoMail,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    InboxItem,
    Events,
    /// Events too. A run sends its deltas only while somebody listens for them.
    Deltas,
}

impl Interest {
    pub(crate) fn covers(self, signal: &Signal) -> bool {
        match signal {
            Signal::Look | Signal::NoMail | Signal::Reconnected | Signal::Watched => false,
            Signal::InboxItem => self == Self::InboxItem,
            Signal::Stored(_) => self != Self::InboxItem,
            Signal::Delta(_) => self == Self::Deltas,
        }
    }
}

pub struct Listener(pub(crate) Source);

pub(crate) enum Source {
    Signals(Receiver<Signal>),
    Clock,
    Inbox(Store, String),
}

/// The runs that had mail at that instant. One look at SQLite serves all that a process drives.
pub(crate) type Addressees = tokio::sync::Mutex<Option<(Instant, HashSet<String>)>>;

impl Listener {
    /// Never waits for more than 15 seconds.
    pub async fn next(&mut self) -> Signal {
        if let Source::Signals(signals) = &mut self.0 {
            return tokio::time::timeout(FALLBACK, signals.recv()).await.ok().flatten().unwrap_or(Signal::Look);
        }
        tokio::time::sleep(POLL).await;
        match &self.0 {
            Source::Inbox(store, run) if matches!(store.has_mail(run).await, Ok(false)) => Signal::NoMail,
            _ => Signal::Look,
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
    pub(crate) fn topic(&self, run: &str) -> String {
        format!("{}{run}", &self.name[postgres::ROOT.len()..])
    }
}

/// Sent with the transaction's commit, and so even by a process that ends right after it.
pub(crate) fn announce_mail(link: &Link, topic: &str) -> Sql<()> {
    link.execute("SELECT pg_notify(?, ?)", &[&postgres::CHANNEL, &postgres::payload(topic, &Signal::InboxItem)])
        .map(drop)
}

impl Store {
    pub fn listen(&self, run: &str, interest: Interest) -> Listener {
        Listener(match self.journal.postgres() {
            Some(schema) => Source::Signals(schema.server.presence().listen(schema.topic(run), interest)),
            None if interest == Interest::InboxItem => Source::Inbox(self.clone(), run.to_owned()),
            None => Source::Clock,
        })
    }

    async fn has_mail(&self, run: &str) -> crate::Result<bool> {
        let mut known = self.addressees.lock().await;
        if known.as_ref().is_none_or(|(looked, _)| looked.elapsed() > POLL / 4) {
            let sql = "SELECT id FROM runs WHERE number IN (SELECT run FROM inbox)";
            let runs = self.journal.with_quickly(READ, move |link| link.all(sql, &[], |row| row.get(0))).await?;
            *known = Some((Instant::now(), HashSet::from_iter(runs)));
        }
        Ok(known.as_ref().is_some_and(|(_, runs)| runs.contains(run)))
    }

    /// Passes a delta on to the other processes, if any is watching the run.
    pub fn relay(&self, run: &str, agent: &str, attempt: &str, mut text: &str, reasoning: bool) {
        let Some(schema) = self.journal.postgres() else { return };
        let (presence, topic) = (schema.server.presence(), schema.topic(run));
        while !text.is_empty() && presence.is_watched(&topic) {
            let (piece, rest) = text.split_at(text.floor_char_boundary(DELTA_BYTES));
            let delta =
                Delta { agent: agent.to_owned(), attempt: attempt.to_owned(), text: piece.to_owned(), reasoning };
            presence.announce(topic.clone(), Signal::Delta(delta));
            text = rest;
        }
    }
}
