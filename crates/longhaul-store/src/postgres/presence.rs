//! The one connection by which a process shows that it is alive, and exchanges signals with the others.
//!
//! It holds an advisory lock on the process's id. PostgreSQL ends that with the connection: at once if the process
//! dies, and after [`IDLE_TIMEOUT`] if it freezes or is cut off. The runs that it held are then free to be claimed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_postgres::{AsyncMessage, Client};

use super::{Address, OUTAGE_TIMEOUT, REACTOR, RETRY_DELAY};
use crate::signals::{Interest, Signal};

pub(crate) const CHANNEL: &str = "longhaul";
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// Signals are sent at most this often, because every commit that notifies takes a lock on the whole server.
const BATCH_INTERVAL: Duration = Duration::from_millis(25);
/// PostgreSQL's limit is 8,000.
const PAYLOAD_BYTES: usize = 7900;
/// Past this, signals are dropped. Whoever misses one looks at the store before long anyway.
const BACKLOG: usize = 16_384;

pub(crate) struct Presence {
    pub(crate) id: i64,
    is_connected: watch::Receiver<bool>,
    outgoing: mpsc::Sender<Outgoing>,
    subscriptions: Arc<Mutex<Subscriptions>>,
}

enum Outgoing {
    Signal(String, Signal),
    Flush(oneshot::Sender<()>),
}

#[derive(Default)]
struct Subscriptions {
    /// This process's listeners, by topic.
    listeners: HashMap<String, Vec<(Interest, mpsc::Sender<Signal>)>>,
    /// When any process last asked for the deltas of a topic.
    watched: HashMap<String, Instant>,
}

/// The payload of a notification that holds a single signal.
pub(crate) fn payload(topic: &str, signal: &Signal) -> String {
    serde_json::json!([0, [[topic, signal]]]).to_string()
}

impl Presence {
    pub(super) fn start(address: Arc<Address>) -> Self {
        let id = fastrand::i64(1..);
        let (connected, is_connected) = watch::channel(false);
        let (outgoing, mut queue) = mpsc::channel(BACKLOG);
        let subscriptions = Arc::new(Mutex::new(Subscriptions::default()));

        let shared = Arc::clone(&subscriptions);
        REACTOR.spawn(async move {
            while !queue.is_closed() {
                // The pool's connections meet the same trouble, and report it.
                let _ = run_connection(&address, id, &connected, &mut queue, &shared).await;
                connected.send_replace(false);
                tokio::time::sleep(RETRY_DELAY).await;
            }
        });
        Self { id, is_connected, outgoing, subscriptions }
    }

    /// Waits until the others can see that this process is alive. False if that takes too long.
    pub(crate) async fn wait_until_connected(&self) -> bool {
        let mut is_connected = self.is_connected.clone();
        tokio::time::timeout(OUTAGE_TIMEOUT, is_connected.wait_for(|is_connected| *is_connected)).await.is_ok()
    }

    pub(crate) fn announce(&self, topic: String, signal: Signal) {
        let _ = self.outgoing.try_send(Outgoing::Signal(topic, signal));
    }

    pub(crate) fn is_watched(&self, topic: &str) -> bool {
        self.subscriptions.lock().watched.contains_key(topic)
    }

    pub(crate) fn listen(&self, topic: String, interest: Interest) -> mpsc::Receiver<Signal> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        self.subscriptions.lock().listeners.entry(topic.clone()).or_default().push((interest, sender));
        if interest == Interest::Deltas {
            self.announce(topic, Signal::Watched);
        }
        receiver
    }

    pub(super) async fn flush(&self) {
        let (sent, wait) = oneshot::channel();
        if self.outgoing.try_send(Outgoing::Flush(sent)).is_ok() {
            let _ = tokio::time::timeout(HEARTBEAT_INTERVAL, wait).await;
        }
    }
}

impl Subscriptions {
    /// Passes the signals of one notification to the listeners that want them.
    fn deliver(&mut self, payload: &str) {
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
        self.watched.retain(|_, asked| asked.elapsed() < IDLE_TIMEOUT);
        for listeners in self.listeners.values_mut() {
            listeners.retain(|(_, listener)| !listener.is_closed());
        }
        self.listeners.retain(|_, listeners| !listeners.is_empty());

        let mut requests = Vec::new();
        for (topic, listeners) in &self.listeners {
            if listeners.iter().any(|(interest, _)| *interest == Interest::Deltas) {
                requests.push(Outgoing::Signal(topic.clone(), Signal::Watched));
            }
        }
        requests
    }
}

/// Connects, takes the lock, and then sends and receives signals until the connection ends.
async fn run_connection(
    address: &Address,
    id: i64,
    connected: &watch::Sender<bool>,
    queue: &mut mpsc::Receiver<Outgoing>,
    subscriptions: &Mutex<Subscriptions>,
) -> Result<(), tokio_postgres::Error> {
    let (client, mut connection) = address.config.connect(address.tls.clone()).await?;
    let receive = async {
        let mut messages = futures_util::stream::poll_fn(|context| connection.poll_message(context));
        while let Some(message) = messages.next().await {
            if let AsyncMessage::Notification(notification) = message? {
                subscriptions.lock().deliver(notification.payload());
            }
        }
        Ok(())
    };
    let send = async {
        let timeout = IDLE_TIMEOUT.as_millis();
        // A server that cannot send its notifications does not count as idle.
        let setup = format!(
            "SET idle_session_timeout = {timeout}; SET tcp_user_timeout = {timeout};
             SET synchronous_commit = off; LISTEN {CHANNEL}; SELECT pg_advisory_lock({id})"
        );
        client.batch_execute(&setup).await?;
        connected.send_replace(true);
        for (_, listener) in subscriptions.lock().listeners.values().flatten() {
            let _ = listener.try_send(Signal::Reconnected);
        }
        send_signals(&client, queue, subscriptions).await
    };
    tokio::select! { ended = receive => ended, ended = send => ended }
}

async fn send_signals(
    client: &Client,
    queue: &mut mpsc::Receiver<Outgoing>,
    subscriptions: &Mutex<Subscriptions>,
) -> Result<(), tokio_postgres::Error> {
    let notify =
        client.prepare(&format!("SELECT pg_notify('{CHANNEL}', each) FROM unnest($1::text[]) AS each")).await?;
    let mut heartbeat = tokio::time::interval(HEARTBEAT_INTERVAL);
    heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let mut batch = Vec::new();
        tokio::select! {
            _ = heartbeat.tick() => batch = subscriptions.lock().renew(),
            count = queue.recv_many(&mut batch, BACKLOG) => if count == 0 { return Ok(()) },
        }

        let mut signals = Vec::new();
        let mut flushes = Vec::new();
        for outgoing in batch {
            match outgoing {
                Outgoing::Signal(topic, signal) => signals.push(serde_json::json!([topic, signal]).to_string()),
                Outgoing::Flush(sent) => flushes.push(sent),
            }
        }

        // With no payload to send, the statement still shows that this process is alive.
        let payloads = pack_payloads(signals);
        client.execute(&notify, &[&payloads]).await?;
        for sent in flushes {
            let _ = sent.send(());
        }
        tokio::time::sleep(BATCH_INTERVAL).await;
    }
}

/// Packs serialised signals into as few payloads as keep their order. One that is too large for a payload is dropped.
fn pack_payloads(signals: Vec<String>) -> Vec<String> {
    let mut lists: Vec<String> = Vec::new();
    for signal in signals {
        if let Some(list) = lists.last_mut()
            && list.len() + signal.len() < PAYLOAD_BYTES
        {
            list.push(',');
            list.push_str(&signal);
        } else if signal.len() < PAYLOAD_BYTES {
            lists.push(signal);
        }
    }
    // They are numbered, since PostgreSQL delivers equal payloads of one transaction only once.
    lists.iter().enumerate().map(|(number, list)| format!("[{number},[{list}]]")).collect()
}
