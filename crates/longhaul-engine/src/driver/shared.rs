//! What all of a run's agents share, and the baton that lets one at a time touch it.
//!
//! An agent holds the baton whenever it is not waiting for a model, a command or a hook. So waits overlap, while
//! deciding, recording and changing a file never do: the state cannot move between a look and the record that follows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use longhaul_core::assessment::Style;
use longhaul_core::decide;
use longhaul_core::event::{About, Addressed, Event, Seq, Status};
use longhaul_core::ids::{CHECK, ROOT};
use longhaul_core::settings::{Address, Profile};
use longhaul_core::state::RunState;
use longhaul_store::StoreError;
use longhaul_tools::{Jobs, Worktree};
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use crate::history::files::FileHistory;
use crate::run::context::RunContext;
use crate::run::control::RunControl;
use crate::run::recorder::Recorder;
use crate::services::Services;
use crate::tools::task_event;

pub(super) struct SharedRun {
    pub(super) services: Services,
    pub(super) control: Arc<dyn RunControl>,
    pub(super) run_context: Arc<RunContext>,
    pub(super) recorder: Recorder,
    pub(super) cancel: CancellationToken,
    pub(super) jobs: Jobs,
    pub(super) files: FileHistory,
    /// When the settings were last read.
    pub(super) loaded: Instant,
    /// The models that have been given up on, by name, each with whether waiting could have helped.
    pub(super) failed: BTreeMap<String, bool>,
    /// The models that had failed, and get one attempt to come back.
    pub(super) on_trial: BTreeSet<String>,
    /// How often each model's server has been asked about it.
    pub(super) inspections: BTreeMap<String, u32>,
    /// Where each model was served when it was found to run on this machine, or not to.
    pub(super) located: BTreeMap<String, Address>,
    /// The MCP servers that did not answer, and when.
    pub(super) unreachable: BTreeMap<String, Instant>,
    /// Notices that have been given, and need not be again.
    pub(super) told: BTreeSet<String>,
    /// The agents that have a driver, each with the token that stops it.
    pub(super) active: BTreeMap<String, CancellationToken>,
    /// The agents that could not go on, each with the last stir that it had seen then.
    pub(super) asleep: BTreeMap<String, Seq>,
    /// On a worker, the agents that wait out an outage, each with when it tries again.
    pub(super) naps: BTreeMap<String, Instant>,
    /// Requests that have been sent, and are not yet in the turn's usage.
    pub(super) in_flight: u64,
    /// How the turn is to end, once its drivers have come to rest.
    pub(super) ending: Option<(Status, String)>,
    /// Whether that is for want of a model.
    pub(super) provider_failed: bool,
    /// The journal cannot be written, so nothing more may happen.
    pub(super) broken: Option<StoreError>,
    /// Tells the dispatcher that another agent may have work.
    pub(super) wake: Arc<Notify>,
}

pub(super) struct RunGuard {
    shared: Arc<Mutex<SharedRun>>,
    held: Option<OwnedMutexGuard<SharedRun>>,
}

impl RunGuard {
    pub(super) async fn take(shared: Arc<Mutex<SharedRun>>) -> Self {
        Self { held: Some(Arc::clone(&shared).lock_owned().await), shared }
    }

    pub(super) fn shared(&self) -> Arc<Mutex<SharedRun>> {
        Arc::clone(&self.shared)
    }

    /// Lets the others go on while `work` is waited for.
    pub(super) async fn unlocked<T>(&mut self, work: impl Future<Output = T>) -> T {
        self.held = None;
        let done = work.await;
        self.held = Some(self.shared().lock_owned().await);
        done
    }
}

impl Deref for RunGuard {
    type Target = SharedRun;

    fn deref(&self) -> &SharedRun {
        self.held.as_ref().expect("`pass` takes the baton back before it returns")
    }
}

impl DerefMut for RunGuard {
    fn deref_mut(&mut self) -> &mut SharedRun {
        self.held.as_mut().expect("`pass` takes the baton back before it returns")
    }
}

impl SharedRun {
    pub(super) fn new(
        services: Services,
        control: Arc<dyn RunControl>,
        run_context: Arc<RunContext>,
        recorder: Recorder,
        cancel: CancellationToken,
    ) -> Self {
        Self {
            jobs: run_context.config.jobs(services.jobs_folder(recorder.journal.id())),
            files: FileHistory::new(&services.store, &run_context.config, &run_context.workspace),
            services,
            control,
            run_context,
            recorder,
            cancel,
            loaded: Instant::now(),
            failed: BTreeMap::new(),
            on_trial: BTreeSet::new(),
            inspections: BTreeMap::new(),
            located: BTreeMap::new(),
            unreachable: BTreeMap::new(),
            told: BTreeSet::new(),
            active: BTreeMap::new(),
            asleep: BTreeMap::new(),
            naps: BTreeMap::new(),
            in_flight: 0,
            ending: None,
            provider_failed: false,
            broken: None,
            wake: Arc::default(),
        }
    }

    pub(super) fn state(&self) -> &RunState {
        &self.recorder.state
    }

    pub(super) fn run(&self) -> &str {
        self.recorder.journal.id()
    }

    /// The first of `models` that has not been given up on.
    pub(super) fn first_usable<'a>(&self, models: impl IntoIterator<Item = &'a Profile>) -> Option<&'a Profile> {
        models.into_iter().find(|model| !self.failed.contains_key(&model.name))
    }

    /// How the one of `actors` that acts now is spoken to.
    pub(super) fn style(&self, actors: &[Profile]) -> Style {
        let model = self.first_usable(actors).unwrap_or(&actors[0]);
        self.state().assessment(&model.name).style(model)
    }

    pub(super) async fn tell_once(&mut self, text: String) -> Result<(), StoreError> {
        self.tell_once_about(None, text).await
    }

    pub(super) async fn tell_once_about(&mut self, about: Option<About>, text: String) -> Result<(), StoreError> {
        if self.told.insert(text.clone()) {
            self.recorder.record(ROOT, Event::Notice { text, about }).await
        } else {
            Ok(())
        }
    }

    /// Records `events` together. An agent that they end is stopped first, with all below it.
    pub(super) async fn arrange(&mut self, events: Vec<Addressed>) -> Result<(), StoreError> {
        let mut all = Vec::new();
        let mut overview = None;
        for (key, mut event) in events {
            if let Event::AgentStarted { assignment: Some(_), files, .. } = &mut event {
                *files = Some(overview.get_or_insert_with(|| self.run_context.overview()).clone());
            }
            if matches!(event, Event::AgentFinished { .. } | Event::Dismissed | Event::Concluded { .. }) {
                all.extend(self.stop_below(&key, &all).await?);
            }
            if matches!(event, Event::AgentFinished { .. } | Event::Dismissed) {
                let only_rests =
                    event != Event::Dismissed && self.state().agent(&key).is_some_and(|agent| agent.is_member());
                all.extend(self.stop(&key, !only_rests).await?);
            }
            all.push((key, event));
        }
        self.wake.notify_one();
        self.recorder.record_all(all, None).await
    }

    /// Stops the agents below `key`, and returns the events that say so, unless `earlier` has them.
    pub(super) async fn stop_below(&mut self, key: &str, earlier: &[Addressed]) -> Result<Vec<Addressed>, StoreError> {
        let mut events = Vec::new();
        for below in self.state().tree.below(key) {
            events.extend(self.stop(&below, true).await?);
            let is_recorded =
                earlier.iter().any(|(key, event)| *key == below && matches!(event, Event::AgentFinished { .. }));
            if let Some(agent) = self.state().agent(&below).filter(|agent| agent.state.is_at_work() && !is_recorded) {
                let result = decide::partial_work(agent, "It was stopped along with the agent above it.");
                let files = agent.state.changed.iter().cloned().collect();
                events.push((below, Event::AgentFinished { status: Status::Cancelled, result, files, passed: None }));
            }
        }
        Ok(events)
    }

    /// Ends agent `key`'s driver and commands. Returns the news of a task that it has to give back.
    pub(super) async fn stop(&mut self, key: &str, gives_back: bool) -> Result<Vec<Addressed>, StoreError> {
        self.active.get(key).into_iter().for_each(CancellationToken::cancel);
        self.asleep.remove(key);
        self.recorder.journal.confirm().await?;
        self.stop_commands(key).await;
        if !gives_back {
            return Ok(Vec::new());
        }
        self.services.connections.close_browser(self.run(), key);
        // The root may have had other names in this turn, and is the last to end.
        let holder = (key != ROOT).then(|| self.recorder.label(key));
        let released = self.services.store.release_claims(self.run(), holder).await?;
        let unmerged = released.iter().filter(|task| task.worktree).map(|task| {
            Event::notice(format!(
                "Task {} was not completed, so its work is not merged. It is in {}.",
                task.id,
                Worktree::folder(task.id)
            ))
        });
        Ok(released.iter().map(task_event).chain(unmerged).map(|event| (ROOT.to_owned(), event)).collect())
    }

    pub(super) async fn stop_commands(&self, key: &str) {
        for job in Vec::from_iter(self.state().tree.agent(key).into_iter().flat_map(|agent| agent.commands())) {
            self.jobs.stop(&job).await;
        }
    }

    /// Clears away the files of commands whose results are in the journal. Only right after a synced record, and of
    /// the jobs that were `listed` before it: by now another process may have the run, and have started more.
    pub(super) fn sweep_jobs(&self, listed: &[String]) {
        let tree = &self.state().tree;
        let needed = BTreeSet::from_iter(tree.agents().flat_map(|(_, agent)| agent.commands()));
        let is_needed = |id: &str| needed.contains(id) || (tree.root.has_concluded() && id.ends_with(CHECK));
        self.jobs.sweep(|id| is_needed(id) || !listed.iter().any(|job| job == id));
    }
}
