//! What outlasts a run, and is shared by all the runs of one home. Nothing here knows how a run is driven.

mod background;
pub(crate) mod chatgpt;
mod connections;
mod key_command;
pub(crate) mod local;
pub(crate) mod messengers;
pub(crate) mod models;
mod queue;
pub(crate) mod traces;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use longhaul_core::ids::RunId;
use longhaul_store::Store;
use longhaul_tools::Jobs;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::background::BackgroundRuns;
use self::connections::Connections;
use self::models::Models;
use self::queue::QueuedMessages;
use crate::config::home::Home;

/// Clones share everything.
#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) models: Arc<Models>,
    pub(crate) connections: Arc<Connections>,
    pub(crate) background: BackgroundRuns,
    pub(crate) queued: Arc<QueuedMessages>,
    /// The tasks that drive runs.
    pub(crate) drives: TaskTracker,
    /// Cancelling this drops those tasks at once, as the death of the process would.
    pub(crate) shutdown: CancellationToken,
    /// The tasks that export traces.
    pub(crate) exports: TaskTracker,
    pub(crate) deliveries: Arc<DeliveryTasks>,
    /// Cancelled when a worker is about to stop, so that its runs are let go after their current step.
    pub(crate) draining: CancellationToken,
}

/// The tasks that send word to the user's channels.
#[derive(Default)]
pub(crate) struct DeliveryTasks {
    pub(crate) tasks: TaskTracker,
    /// Cancelled when the process is about to end, and leaves what keeps failing to a later one.
    pub(crate) closing: CancellationToken,
    /// Whether this process has looked for what others have left unsent.
    pub(crate) has_swept: AtomicBool,
}

impl Services {
    pub(crate) fn new(home: Home, store: Store) -> Self {
        Self {
            models: Arc::new(Models::new(&home.path)),
            home,
            store,
            connections: Arc::default(),
            background: BackgroundRuns::default(),
            queued: Arc::default(),
            drives: TaskTracker::new(),
            shutdown: CancellationToken::new(),
            exports: TaskTracker::new(),
            deliveries: Arc::default(),
            draining: CancellationToken::new(),
        }
    }

    /// A run's jobs without its settings: enough to stop its commands, but not to start any.
    pub(crate) fn jobs_of(&self, run: &RunId) -> Jobs {
        Jobs::new(self.jobs_folder(run), Vec::new(), Default::default())
    }

    pub(crate) fn jobs_folder(&self, run: &RunId) -> PathBuf {
        self.home.path.join("jobs").join(run.as_str())
    }
}
