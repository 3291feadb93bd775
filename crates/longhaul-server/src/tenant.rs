//! One user's side of the server: their runtime, their workspaces, and the runs that are driven for them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use longhaul_core::event::Status;
use longhaul_core::public::Kind;
use longhaul_engine::admin::{self, Config, Selection};
use longhaul_engine::{Continue, Drive, Result, RunSummary, Runtime};
use longhaul_store::{Accounts, OWNER};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::budget::MemberBudget;
use crate::error::{ApiError, ApiResult};
use crate::live::LiveReplies;
use crate::log;
use crate::metrics::Metrics;
use crate::sign_ins::SignIns;
use crate::workspaces::Workspaces;

const MAX_OWNER_LIVE_RUNS: usize = 10_000;
const MAX_MEMBER_LIVE_RUNS: usize = 20;
const MAX_OWNER_STREAMS: usize = 10_000;
const MAX_MEMBER_STREAMS: usize = 100;
/// The `Retry-After` for a user who has reached one of those limits.
pub(crate) const LIMIT_RETRY_SECONDS: u64 = 10;

pub(crate) struct Tenant {
    pub(crate) user: u64,
    pub(crate) runtime: Runtime,
    pub(crate) workspaces: Workspaces,
    /// The `KEY=VALUE` settings that every new run starts from.
    pub(crate) flags: Vec<String>,
    pub(crate) budget: Arc<MemberBudget>,
    /// Each open event stream holds one permit.
    pub(crate) streams: Arc<Semaphore>,
    /// Held while a file of the user's is read, changed and written back.
    pub(crate) editing: Mutex<()>,
    pub(crate) sign_ins: SignIns,
    accounts: Accounts,
    metrics: Arc<Metrics>,
    closing: CancellationToken,
    /// The runs that this process drives, by id.
    live: Mutex<HashMap<String, LiveRun>>,
    /// Held while `live` and a run's mark in the database are changed, so that both see changes in the same order.
    marking: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct LiveRun {
    replies: watch::Sender<LiveReplies>,
    /// There can be several, because a turn may begin before the task that follows the last one has seen it end.
    holders: usize,
}

impl Tenant {
    pub(crate) fn new(
        app: &App,
        user: u64,
        runtime: Runtime,
        workspaces: Workspaces,
        flags: Vec<String>,
        budget: Arc<MemberBudget>,
    ) -> Self {
        let max_streams = if user == OWNER { MAX_OWNER_STREAMS } else { MAX_MEMBER_STREAMS };
        Self {
            user,
            runtime,
            workspaces,
            flags,
            budget,
            streams: Arc::new(Semaphore::new(max_streams)),
            editing: Mutex::default(),
            sign_ins: SignIns::default(),
            accounts: app.accounts.clone(),
            metrics: Arc::clone(&app.metrics),
            closing: app.closing.clone(),
            live: Mutex::default(),
            marking: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.user == OWNER
    }

    /// The configuration in the named workspace, or else the user's own, which outlasts the default workspace.
    pub(crate) fn config(&self, workspace: Option<&str>) -> ApiResult<Config> {
        match workspace {
            None => Ok(self.runtime.config(&self.workspaces.for_settings(), &self.flags)?),
            Some(_) => self.workspace_config(workspace),
        }
    }

    /// The configuration in the named workspace, or in the default one, for work on its files.
    pub(crate) fn workspace_config(&self, workspace: Option<&str>) -> ApiResult<Config> {
        let folder = self.workspaces.find(workspace)?;
        Ok(self.runtime.config(&folder, &self.flags)?)
    }

    pub(crate) async fn find(&self, run: &str) -> Result<RunSummary> {
        self.runtime.find(Path::new(""), Some(run)).await
    }

    fn max_live_runs(&self) -> usize {
        if self.is_admin() { MAX_OWNER_LIVE_RUNS } else { MAX_MEMBER_LIVE_RUNS }
    }

    /// Whether the user may have one more live run.
    pub(crate) async fn has_room(&self) -> Result<bool> {
        if !self.runtime.store().is_clustered() {
            return Ok(self.live.lock().len() < self.max_live_runs());
        }
        // In a cluster, the owner's runs are limited only by the workers' slots.
        if self.is_admin() {
            return Ok(true);
        }
        let placed = self.runtime.store().count_cluster_runs().await?;
        Ok(placed < self.max_live_runs() as u64)
    }

    /// Refuses one more live run if the user is at the limit.
    pub(crate) async fn check_room(&self) -> ApiResult<()> {
        if self.has_room().await? {
            return Ok(());
        }
        let message = format!("You have {} runs at work. Wait for one to stop.", self.max_live_runs());
        Err(ApiError::rate_limited(message, LIMIT_RETRY_SECONDS))
    }

    /// The replies that are arriving in `run`, if this process drives it.
    pub(crate) fn live_replies(&self, run: &str) -> Option<watch::Receiver<LiveReplies>> {
        self.live.lock().get(run).map(|live_run| live_run.replies.subscribe())
    }

    /// Follows a run that has just been started.
    pub(crate) async fn adopt(self: &Arc<Self>, drive: Drive) {
        let replies = self.hold(drive.run()).await;
        tokio::spawn(Arc::clone(self).follow(drive, replies));
    }

    pub(crate) async fn start(
        self: &Arc<Self>,
        run: &str,
        workspace: &Path,
        task: &str,
        flags: &[String],
    ) -> Result<()> {
        let start =
            async { admin::start_with_id(&self.runtime, run.to_owned(), workspace, task, flags).await.map(Some) };
        self.launch(run, start).await
    }

    pub(crate) async fn resume(self: &Arc<Self>, run: &str, how: Continue) -> Result<()> {
        self.launch(run, self.runtime.resume(run, how)).await
    }

    /// Awaits `begin`, and follows the run if that yields a drive.
    ///
    /// The run is marked as driven first, so that it is resumed no matter when the server is killed.
    async fn launch(self: &Arc<Self>, run: &str, begin: impl Future<Output = Result<Option<Drive>>>) -> Result<()> {
        let replies = self.hold(run).await;
        match begin.await {
            Ok(Some(drive)) => {
                tokio::spawn(Arc::clone(self).follow(drive, replies));
                Ok(())
            }
            // Whoever already drives the run has been given the input.
            Ok(None) => {
                self.release(run, true).await;
                Ok(())
            }
            Err(error) => {
                self.release(run, true).await;
                Err(error)
            }
        }
    }

    /// Stops every run that has not finished, and its commands.
    pub(crate) async fn cancel_all(&self) -> Result<()> {
        let runs = admin::select_runs(&self.runtime, Selection::default(), u64::MAX).await?;
        let cancels = runs.iter().filter(|run| !run.status.is_final()).map(|run| self.runtime.cancel(&run.id));
        for result in futures_util::future::join_all(cancels).await {
            result?;
        }
        Ok(())
    }

    /// Passes a turn's events to the log, the metrics and the event streams, until it ends.
    async fn follow(self: Arc<Self>, mut drive: Drive, replies: watch::Sender<LiveReplies>) {
        let mut has_stopped = false;
        self.metrics.change_live_runs(1.0);
        while let Ok(Some(event)) = drive.next().await {
            // A turn that a failed write interrupted keeps its mark, so that it is resumed at the next start.
            has_stopped = matches!(&event.kind, Kind::RunFinished(ending) if ending.status != Status::Interrupted);
            if let Kind::Error { text } = &event.kind {
                log(&format!("Run {}: {text}", event.run));
            }
            self.metrics.record_event(&event);
            replies.send_modify(|replies| replies.apply(event));
        }
        self.metrics.change_live_runs(-1.0);

        let should_unmark = has_stopped && !self.closing.is_cancelled();
        self.release(drive.run(), should_unmark).await;
    }

    /// Notes that this process drives `run`, both in memory and in the database.
    async fn hold(&self, run: &str) -> watch::Sender<LiveReplies> {
        let _guard = self.marking.lock().await;
        self.mark(run, true).await;
        let mut live = self.live.lock();
        let live_run = live.entry(run.to_owned()).or_default();
        live_run.holders += 1;
        live_run.replies.clone()
    }

    /// Undoes one [`Self::hold`].
    async fn release(&self, run: &str, should_unmark: bool) {
        let _guard = self.marking.lock().await;
        let was_last = self.remove_holder(run);
        if was_last && should_unmark {
            self.mark(run, false).await;
        }
    }

    /// Returns whether that was the last holder.
    fn remove_holder(&self, run: &str) -> bool {
        let mut live = self.live.lock();
        let Some(live_run) = live.get_mut(run) else { return false };
        live_run.holders -= 1;
        if live_run.holders > 0 {
            return false;
        }
        live.remove(run);
        true
    }

    async fn mark(&self, run: &str, is_driven: bool) {
        if let Err(error) = self.accounts.mark_driven(self.user, run, is_driven).await {
            log(&format!("Run {run} may have to be resumed by hand after a restart: {error}"));
        }
    }
}
