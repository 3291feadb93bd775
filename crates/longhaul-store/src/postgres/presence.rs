//! The one connection by which a process shows that it is alive, and exchanges signals with the others.
//!
//! It holds an advisory lock on the process's id. PostgreSQL ends that with the connection: at once if the process
//! dies, and after [`SILENCE`] if it freezes or is cut off. The runs that it held are then free to be claimed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_postgres::{AsyncMessage, Client};

use super::{Address, PATIENCE, REACTOR, RETRY};
use crate::signals::{Interest, Signal};

pub(crate) const CHANNEL: &str = "longhaul";
pub(super) const SILENCE: Duration = Duration::from_secs(10);
const PULSE: Duration = Duration::from_secs(2);
/// Signals are sent at most this often, because every commit that notifies takes a lock on the whole server.
const BATCH: Duration = Duration::from_millis(25);
/// PostgreSQL's limit is 8,000.
const PAYLOAD_BYTES: usize = 7900;
/// Past this, signals are dropped. Whoever misses one looks at the store before long anyway.
const BACKLOG: usize = 16_384;

pub(crate) struct Presence {
    pub(crate) id: i64,
    is_shown: watch::Receiver<bool>,
    outgoing: mpsc::Sender<Outgoing>,
    audience: Arc<Mutex<Audience>>,
}

enum Outgoing {
    Signal(String, Signal),
    Flush(oneshot::Sender<()>),
}

/// By topic: who listens here, and when anybody anywhere last asked for deltas.
#[derive(Default)]
struct Audience {
    listeners: HashMap<String, Vec<(Interest, mpsc::Sender<Signal>)>>,
    watched: HashMap<String, Instant>,
}

/// What is notified for a single signal.
pub(crate) fn payload(topic: &str, signal: &Signal) -> String {
    serde_json::json!([0, [[topic, signal]]]).to_string()
}

impl Presence {
    pub(super) fn start(address: Arc<Address>) -> Self {
        let (id, audience) = (fastrand::i64(1..), Arc::<Mutex<Audience>>::default());
        let ((shown, is_shown), (outgoing, mut queue)) = (watch::channel(false), mpsc::channel(BACKLOG));
        let hearers = Arc::clone(&audience);
        REACTOR.spawn(async move {
            while !queue.is_closed() {
                // The pool's connections meet the same trouble, and report it.
                let _ = attend(&address, id, &shown, &mut queue, &hearers).await;
                shown.send_replace(false);
                tokio::time::sleep(RETRY).await;
            }
        });
        Self { id, is_shown, outgoing, audience }
    }

    /// Waits until the others can see that this process is alive. False if that takes too long.
    pub(crate) async fn is_shown(&self) -> bool {
        let mut is_shown = self.is_shown.clone();
        tokio::time::timeout(PATIENCE, is_shown.wait_for(|is_shown| *is_shown)).await.is_ok()
    }

    pub(crate) fn announce(&self, topic: String, signal: Signal) {
        let _ = self.outgoing.try_send(Outgoing::Signal(topic, signal));
    }

    pub(crate) fn is_watched(&self, topic: &str) -> bool {
        self.audience.lock().watched.contains_key(topic)
    }

    pub(crate) fn listen(&self, topic: String, interest: Interest) -> mpsc::Receiver<Signal> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        self.audience.lock().listeners.entry(topic.clone()).or_default().push((interest, sender));
        if interest == Interest::Deltas {
            self.announce(topic, Signal::Watched);
        }
        receiver
    }

    pub(super) async fn flush(&self) {
        let (sent, wait) = oneshot::channel();
        if self.outgoing.try_send(Outgoing::Flush(sent)).is_ok() {
            let _ = tokio::time::timeout(PULSE, wait).await;
        }
    }
}

impl Audience {
    fn hear(&mut self, payload: &str) {
        let (_, signals): (u64, Vec<(String, Signal)>) = serde_json::from_str(payload).unwrap_or_default();
        for (topic, signal) in signals {
            let listeners = self.listeners.get(&topic).into_iter().flatten();
            for (_, listener) in listeners.filter(|(interest, _)| interest.covers(&signal)) {
                let _ = listener.try_send(signal.clone());
            }
            if signal == Signal::Watched {
                self.watched.insert(topic, Instant::now());
            }
        }
    }

    /// Forgets those that have gone, and asks again for the deltas that are still wanted.
    fn renew(&mut self) -> Vec<Outgoing> {
        self.watched.retain(|_, asked| asked.elapsed() < SILENCE);
        self.listeners.values_mut().for_each(|listeners| listeners.retain(|(_, listener)| !listener.is_closed()));
        self.listeners.retain(|_, listeners| !listeners.is_empty());
        let wanted =
            self.listeners.iter().filter(|(_, all)| all.iter().any(|(interest, _)| *interest == Interest::Deltas));
        wanted.map(|(topic, _)| Outgoing::Signal(topic.clone(), Signal::Watched)).collect()
    }
}

/// Lasts as long as one connection does.
async fn attend(
    address: &Address,
    id: i64,
    shown: &watch::Sender<bool>,
    queue: &mut mpsc::Receiver<Outgoing>,
    audience: &Mutex<Audience>,
) -> Result<(), tokio_postgres::Error> {
    let (client, mut connection) = address.config.connect(address.tls.clone()).await?;
    let hear = async {
        let mut messages = futures_util::stream::poll_fn(|context| connection.poll_message(context));
        while let Some(message) = messages.next().await {
            if let AsyncMessage::Notification(notification) = message? {
                audience.lock().hear(notification.payload());
            }
        }
        Ok(())
    };
    let speak = async {
        let silence = SILENCE.as_millis();
        // A server that cannot send its notifications does not count as idle.
        let greeting = format!(
            "SET idle_session_timeout = {silence}; SET tcp_user_timeout = {silence};
             SET synchronous_commit = off; LISTEN {CHANNEL}; SELECT pg_advisory_lock({id})"
        );
        client.batch_execute(&greeting).await?;
        shown.send_replace(true);
        for (_, listener) in audience.lock().listeners.values().flatten() {
            let _ = listener.try_send(Signal::Reconnected);
        }
        speak(&client, queue, audience).await
    };
    tokio::select! { ended = hear => ended, ended = speak => ended }
}

async fn speak(
    client: &Client,
    queue: &mut mpsc::Receiver<Outgoing>,
    audience: &Mutex<Audience>,
) -> Result<(), tokio_postgres::Error> {
    let notify =
        client.prepare(&format!("SELECT pg_notify('{CHANNEL}', each) FROM unnest($1::text[]) AS each")).await?;
    let mut pulse = tokio::time::interval(PULSE);
    pulse.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let mut batch = Vec::new();
        tokio::select! {
            _ = pulse.tick() => batch = audience.lock().renew(),
            count = queue.recv_many(&mut batch, BACKLOG) => if count == 0 { return Ok(()) },
        }
        let (mut lists, mut flushes) = (Vec::<String>::new(), Vec::new());
        for outgoing in batch {
            match outgoing {
                Outgoing::Flush(sent) => flushes.push(sent),
                Outgoing::Signal(topic, signal) => {
                    let item = serde_json::json!([topic, signal]).to_string();
                    match lists.last_mut().filter(|list| list.len() + item.len() < PAYLOAD_BYTES) {
                        Some(list) => list.extend([",", &item]),
                        None => lists.extend((item.len() < PAYLOAD_BYTES).then_some(item)),
                    }
                }
            }
        }
        // Numbered, since PostgreSQL folds equal payloads into one. With none to send, this is the sign of life.
        let payloads = Vec::from_iter(lists.iter().enumerate().map(|(number, list)| format!("[{number},[{list}]]")));
        client.execute(&notify, &[&payloads]).await?;
        flushes.into_iter().for_each(|sent| _ = sent.send(()));
        tokio::time::sleep(BATCH).await;
    }
}
