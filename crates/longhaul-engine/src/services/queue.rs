//! Messages that wait in this process for their run's next step, so that the user can still take them back.

use std::collections::HashMap;

use longhaul_core::event::InboxItem;
use longhaul_core::ids::RunId;
use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct QueuedMessages {
    messages: Mutex<HashMap<RunId, Vec<InboxItem>>>,
    arrivals: watch::Sender<()>,
}

impl QueuedMessages {
    pub(crate) fn push(&self, run: &RunId, message: InboxItem) {
        self.messages.lock().entry(run.clone()).or_default().push(message);
        self.arrivals.send_replace(());
    }

    pub(crate) fn count(&self, run: &RunId) -> usize {
        self.messages.lock().get(run).map_or(0, Vec::len)
    }

    /// The driver and the user both take them this way, so each message goes to exactly one of the two.
    pub(crate) fn take(&self, run: &RunId) -> Vec<InboxItem> {
        self.messages.lock().remove(run).unwrap_or_default()
    }

    /// Undoes a [`take`](Self::take) of messages that could not be stored, so that the user gets them back.
    pub(crate) fn put_back(&self, run: &RunId, mut taken: Vec<InboxItem>) {
        let mut messages = self.messages.lock();
        let waiting = messages.entry(run.clone()).or_default();
        taken.append(waiting);
        *waiting = taken;
    }

    /// Changes whenever a message is queued for any run.
    pub(crate) fn arrivals(&self) -> watch::Receiver<()> {
        self.arrivals.subscribe()
    }
}
