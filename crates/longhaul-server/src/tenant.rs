//! One user's side of the server: their runtime, their workspaces, and the runs that are driven for them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use longhaul_core::event::Status;
use longhaul_core::public::Kind;
use longhaul_engine::{Config, Continue, Drive, Result, RunSummary, Runtime, Selection};
use longhaul_store::{Accounts, OWNER};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::app::{App, log};
use crate::error::{Outcome, Problem};
use crate::live::Progress;
use crate::metrics::Metrics;
use crate::standing::Standing;
use crate::workspaces::Workspaces;

/// Runs at work and open event streams: the owner's limit, then a member's.
const MOST_LIVE: [usize; 2] = [10_000, 20];
const MOST_STREAMS: [usize; 2] = [10_000, 100];

pub(crate) struct Tenant {
    pub(crate) user: u64,
    pub(crate) runtime: Runtime,
    pub(crate) workspaces: Workspaces,
    /// What every new run starts from.
    pub(crate) flags: Vec<String>,
    pub(crate) standing: Arc<Standing>,
    pub(crate) streams: Arc<Semaphore>,
    /// Held while a file of the user's is read, changed and written back.
    pub(crate) editing: Mutex<()>,
    accounts: Accounts,
    metrics: Arc<Metrics>,
    closing: CancellationToken,
    /// By run, with how many hold it: one drive may begin before the follower of the last has seen that end.
    live: Mutex<HashMap<String, (watch::Sender<Progress>, usize)>>,
    /// Keeps the stored marks in the order of the changes to `live`.
    marking: tokio::sync::Mutex<()>,
}

impl Tenant {
    pub(crate) fn new(
        app: &App,
        user: u64,
        runtime: Runtime,
        workspaces: Workspaces,
        flags: Vec<String>,
        standing: Arc<Standing>,
    ) -> Self {
        let (accounts, metrics, closing) = (app.accounts.clone(), Arc::clone(&app.metrics), app.closing.clone());
        let (streams, (editing, live, marking)) =
            (Arc::new(Semaphore::new(MOST_STREAMS[usize::from(user != OWNER)])), Default::default());
        Self { user, runtime, workspaces, flags, standing, streams, editing, accounts, metrics, closing, live, marking }
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.user == OWNER
    }

    pub(crate) fn config(&self, workspace: Option<&str>) -> Outcome<Config> {
        Ok(self.runtime.config(&self.workspaces.find(workspace)?, &self.flags)?)
    }

    pub(crate) async fn find(&self, run: &str) -> Result<RunSummary> {
        self.runtime.find(Path::new(""), Some(run)).await
    }

    fn most_live(&self) -> usize {
        MOST_LIVE[usize::from(!self.is_admin())]
    }

    /// In a cluster, the owner's runs are limited only by the workers' slots.
    pub(crate) async fn has_room(&self) -> Result<bool> {
        if self.runtime.store().is_clustered() {
            return Ok(self.is_admin() || self.runtime.store().count_placed().await? < self.most_live() as u64);
        }
        Ok(self.live.lock().len() < self.most_live())
    }

    /// Refuses to set another run to work past the limit.
    pub(crate) async fn admit(&self, run: Option<&RunSummary>) -> Outcome<()> {
        if run.is_some_and(|run| run.status == Status::Running) || self.has_room().await? {
            return Ok(());
        }
        Err(Problem::rate_limited(format!("You have {} runs at work. Wait for one to stop.", self.most_live()), 10))
    }

    /// What happens in `run` from now on, if this process drives it.
    pub(crate) fn progress(&self, run: &str) -> Option<watch::Receiver<Progress>> {
        self.live.lock().get(run).map(|(progress, _)| progress.subscribe())
    }

    /// Follows a run that has just been started.
    pub(crate) async fn adopt(self: &Arc<Self>, drive: Drive) {
        let progress = self.hold(drive.run()).await;
        tokio::spawn(Arc::clone(self).follow(drive, progress));
    }

    pub(crate) async fn start(
        self: &Arc<Self>,
        run: &str,
        workspace: &Path,
        task: &str,
        flags: &[String],
    ) -> Result<()> {
        let start = async { self.runtime.start_with_id(run.to_owned(), workspace, task, flags).await.map(Some) };
        self.set_going(run, start).await
    }

    pub(crate) async fn resume(self: &Arc<Self>, run: &str, how: Continue) -> Result<()> {
        self.set_going(run, self.runtime.resume(run, how)).await
    }

    /// The run is marked first, so that it is resumed whenever the server is killed.
    async fn set_going(self: &Arc<Self>, run: &str, begin: impl Future<Output = Result<Option<Drive>>>) -> Result<()> {
        let progress = self.hold(run).await;
        match begin.await {
            Ok(Some(drive)) => drop(tokio::spawn(Arc::clone(self).follow(drive, progress))),
            left_or_failed => {
                self.release(run, true).await;
                left_or_failed?;
            }
        }
        Ok(())
    }

    /// Stops every run that has not finished, and its commands.
    pub(crate) async fn cancel_all(&self) -> Result<()> {
        let runs = self.runtime.select(Selection::default(), u64::MAX).await?;
        let cancels = runs.iter().filter(|run| !run.status.is_final()).map(|run| self.runtime.cancel(&run.id));
        futures_util::future::join_all(cancels).await.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    async fn follow(self: Arc<Self>, mut drive: Drive, progress: watch::Sender<Progress>) {
        let mut has_stopped = false;
        self.metrics.live_runs(1.0);
        while let Ok(Some(event)) = drive.next().await {
            // A turn that the disk cut short is taken up at the next start.
            has_stopped = matches!(&event.kind, Kind::RunFinished(ending) if ending.status != Status::Interrupted);
            if let Kind::Error { text } = &event.kind {
                log(&format!("Run {}: {text}", event.run));
            }
            self.metrics.observe(&event);
            progress.send_modify(|progress| progress.absorb(event));
        }
        self.metrics.live_runs(-1.0);
        self.release(drive.run(), has_stopped && !self.closing.is_cancelled()).await;
    }

    async fn hold(&self, run: &str) -> watch::Sender<Progress> {
        let _turn = self.marking.lock().await;
        self.mark(run, true).await;
        let mut live = self.live.lock();
        let (progress, holders) = live.entry(run.to_owned()).or_default();
        *holders += 1;
        progress.clone()
    }

    async fn release(&self, run: &str, unmarks: bool) {
        let _turn = self.marking.lock().await;
        let is_last = {
            let mut live = self.live.lock();
            live.entry(run.to_owned()).and_modify(|(_, holders)| *holders -= 1);
            live.get(run).is_some_and(|(_, holders)| *holders == 0) && live.remove(run).is_some()
        };
        if is_last && unmarks {
            self.mark(run, false).await;
        }
    }

    async fn mark(&self, run: &str, is_driven: bool) {
        if let Err(error) = self.accounts.mark_driven(self.user, run, is_driven).await {
            log(&format!("Run {run} may have to be resumed by hand after a restart: {error}"));
        }
    }
}
