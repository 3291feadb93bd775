//! Drives a turn: gives a driver to each agent that has something to do, and ends the turn when none has.
//!
//! An agent that waits, for a child or for a person, has no driver and takes up none of the run's `concurrency`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use longhaul_core::event::{About, Consent, Event, InboxItem, Question, Status};
use longhaul_core::ids::ROOT;
use longhaul_core::public::{self, Kind};
use longhaul_core::settings::Source;
use longhaul_core::state::{AgentState, AgentTree};
use longhaul_core::text;
use longhaul_store::{Interest, Placement, Signal, StoreError};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use super::shared::{RunGuard, SharedRun};
use super::{CANCELLED, Driver};
use crate::run::context::RunContext;
use crate::run::control::RunControl;
use crate::run::recorder::Recorder;
use crate::services::Services;
use crate::services::traces::Exporter;

/// How a process has let go of a run. If the turn is not over, it says how soon a worker should take it up again.
type Parting = Result<Option<Duration>, StoreError>;

/// The task gives `None` if the runtime was halted.
pub(crate) fn drive_here(
    services: Services,
    control: Arc<dyn RunControl>,
    run_context: RunContext,
    recorder: Recorder,
    cancel: CancellationToken,
) -> JoinHandle<Option<Parting>> {
    let stopped = CancellationToken::new();
    if let Some(exporter) = Exporter::new(&run_context.config) {
        services.exports.spawn(exporter.follow(
            services.store.clone(),
            recorder.journal.id().to_owned(),
            stopped.clone(),
        ));
    }
    let (on_stop, (drives, shutdown)) = (stopped.drop_guard(), (services.drives.clone(), services.shutdown.clone()));
    // Here and below, boxes keep what is seldom needed out of the memory that every live run holds.
    drives.spawn(shutdown.run_until_cancelled_owned(Box::pin(async move {
        let _on_stop = on_stop;
        let mut shared = SharedRun::new(services, control, Arc::new(run_context), recorder, cancel);
        loop {
            let lock = Arc::new(Mutex::new(shared));
            let mut guard = RunGuard::take(Arc::clone(&lock)).await;
            let again = drive(&mut guard).await.inspect_err(|error| guard.break_off(error))?;
            drop(guard);
            let ended = Arc::into_inner(lock).expect("every driver has ended").into_inner();
            match Box::pin(ended.take_up_again()).await {
                Some(next) => shared = next,
                None => return Ok(again),
            }
        }
    })))
}

async fn drive(shared: &mut RunGuard) -> Parting {
    let (mut drivers, wake, store) = (JoinSet::new(), Arc::clone(&shared.wake), shared.services.store.clone());
    let mut listener = store.listen(shared.run(), Interest::Inbox);
    if store.is_shared() {
        shared.jobs.withdraw_unstarted();
    }
    Box::pin(shared.introduce()).await?;
    let mut signal = Some(Signal::Look);
    loop {
        shared.broken.take().map_or(Ok(()), Err)?;
        if signal == Some(Signal::Reconnected) {
            shared.recorder.journal.confirm().await?;
        }
        if signal != Some(Signal::InboxEmpty) {
            shared.take_inbox(Vec::new(), None).await?;
        }
        shared.naps.retain(|_, until| *until > Instant::now());
        for key in shared.ready() {
            let stop = shared.cancel.child_token();
            shared.active.insert(key.clone(), stop.clone());
            drivers.spawn(Driver::drive(shared.shared(), key, stop));
        }
        if drivers.is_empty() {
            return match shared.recess() {
                None => Box::pin(shared.end()).await.map(|()| None),
                Some(Duration::ZERO) => Ok(Some(Duration::ZERO)),
                nap => shared.recorder.park().await.map(|()| nap),
            };
        }
        let something = async {
            tokio::select! {
                Some(ended) = drivers.join_next() => {
                    ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                    None
                }
                () = wake.notified() => None,
                signal = listener.next() => Some(signal),
            }
        };
        signal = shared.unlocked(something).await;
    }
}

/// Whether what is in a stopped run's inbox sets it to work again.
pub(crate) fn calls_for_work(inbox: &[(i64, InboxItem)], tree: &AgentTree) -> bool {
    inbox.iter().any(|(_, mail)| match mail {
        InboxItem::Said { .. } => true,
        InboxItem::Answered { to, .. } => tree.questions().iter().any(|open| open.seq == *to),
        InboxItem::Cancel | InboxItem::Reload { .. } => false,
    })
}

impl SharedRun {
    async fn introduce(&mut self) -> Result<(), StoreError> {
        let run_context = Arc::clone(&self.run_context);
        for model in run_context.acting_models().filter(|model| matches!(model.source, Source::Script(_))) {
            self.tell_once(format!("{} is a script, not a model: its replies were written beforehand.", model.name))
                .await?;
        }
        let is_new = self.state().resumed_at == 0 && self.state().turn.number == 1;
        for warning in run_context.setup.system.foreign.iter().filter(|_| is_new).flat_map(|foreign| &foreign.warnings)
        {
            self.tell_once(warning.clone()).await?;
        }
        if let untrusted @ [_, ..] = run_context.config.untrusted() {
            let keys = Vec::from_iter(untrusted.iter().filter_map(|request| request.split(" = ").next())).join(", ");
            self.tell_once(format!(
                "This folder is not trusted, so its own {keys} had no effect. See `longhaul trust`."
            ))
            .await?;
        }
        for (folder, reason) in run_context
            .skills
            .skipped
            .iter()
            .filter(|_| run_context.setup.system.agents.values().any(|agent| !agent.skills.is_empty()))
        {
            self.tell_once(format!("The skill in {} is skipped: {reason}.", folder.display())).await?;
        }
        if !run_context.withheld_flags.is_empty() {
            let text = "A flag that holds a key is not stored. Give it again when you continue this run.";
            self.tell_once_about(Some(About::KeyNotStored), text.to_owned()).await?;
        }
        Ok(())
    }

    fn wants_driver(&self, key: &str) -> bool {
        let wants = |agent: &AgentState| {
            (key == ROOT || agent.is_at_work()) && self.asleep.get(key).is_none_or(|seen| agent.woken_at > *seen)
        };
        !self.active.contains_key(key)
            && !self.naps.contains_key(key)
            && self.state().tree.agent(key).is_some_and(wants)
    }

    /// A topology's root asks no model, and so does not count.
    fn takes_place(&self, key: &str) -> bool {
        key != ROOT || self.state().setup.topology().is_none()
    }

    fn free_places(&self) -> usize {
        (self.state().setup.settings.concurrency.get() as usize)
            .saturating_sub(self.active.keys().filter(|key| self.takes_place(key)).count())
    }

    /// Whether an agent above `key` has news to act on, and no place to do so.
    pub(super) fn holds_up_ancestor(&self, key: &str) -> bool {
        let mut above = self.state().tree.lineage(key).map(|delegate| delegate.assignment.parent.as_str());
        above.any(|parent| self.wants_driver(parent) && self.takes_place(parent)) && self.free_places() == 0
    }

    /// The agents that get a driver now. The higher go first: they free what their children held, and may stop them.
    fn ready(&self) -> Vec<String> {
        if self.ending.is_some() || self.cancel.is_cancelled() || self.services.draining.is_cancelled() {
            return Vec::new();
        }
        let (tree, mut free) = (&self.state().tree, self.free_places());
        let mut waking = Vec::from_iter(tree.agents().map(|(key, _)| key).filter(|key| self.wants_driver(key)));
        waking.sort_by_key(|key| tree.lineage(key).count());
        let fits = |key: &&str| !self.takes_place(key) || free.checked_sub(1).map(|rest| free = rest).is_some();
        waking.into_iter().filter(fits).map(str::to_owned).collect()
    }

    /// With no driver at work: for how long a worker lets go of a turn that is not over.
    fn recess(&self) -> Option<Duration> {
        let nap = self.naps.values().min().map(|until| until.saturating_duration_since(Instant::now()));
        let recess = if self.services.draining.is_cancelled() { Some(Duration::ZERO) } else { nap };
        recess.filter(|_| self.ending.is_none() && !self.cancel.is_cancelled())
    }

    async fn end(&mut self) -> Result<(), StoreError> {
        let (status, result) = match self.ending.take() {
            Some(ending) if ending.0.is_final() || !self.cancel.is_cancelled() => ending,
            _ if self.cancel.is_cancelled() => (Status::Cancelled, CANCELLED.to_owned()),
            _ => self.standstill(),
        };
        let jobs = self.jobs.ids();
        // A run that has merely stopped keeps its commands, and collects them when it is resumed.
        if status.is_final() || status == Status::Cancelled {
            self.recorder.journal.confirm().await?;
            self.jobs.stop_each(&jobs).await;
        }
        let mut ending = self.state().turn.ending(status, self.run_context.config.secrets.mask(result));
        ending.elapsed_ms = self.recorder.elapsed().as_millis() as u64;
        ending.provider_failed = self.provider_failed && status == Status::Paused;
        if self.state().touched_files {
            let has_jobs = self.state().tree.agents().any(|(_, agent)| !agent.jobs.is_empty());
            ending.snapshot = self.files.take_at_stop(self.recorder.journal.id(), has_jobs).await?;
        }
        if matches!(status, Status::Paused | Status::BudgetExhausted) {
            let input = json!({"run": self.run(), "status": status, "text": ending.result, "question": null});
            if let Err(text) = self.run_context.notify(input).await {
                self.recorder.record(ROOT, Event::notice(text)).await?;
            }
        }
        let finished = status.is_final().then(|| Event::AgentFinished {
            status,
            result: String::new(),
            files: Vec::new(),
            passed: None,
        });
        self.arrange(
            finished.into_iter().chain([Event::TurnEnded(ending)]).map(|event| (ROOT.to_owned(), event)).collect(),
        )
        .await?;
        self.sweep_jobs(&jobs);
        Ok(())
    }

    /// Why no agent can go on.
    fn standstill(&self) -> (Status, String) {
        let (tree, questions) = (&self.state().tree, self.state().tree.questions());
        let Some(first) = questions.first() else {
            return (
                Status::Paused,
                "The agents are waiting for each other. Tell them what to do with `longhaul send`.".to_owned(),
            );
        };
        let mut text = how_to_answer(first.question);
        if questions.len() > 1 {
            let (Question::Approval { preview: about, .. }
            | Question::Ask { text: about }
            | Question::Gate { text: about }) = first.question;
            text += &format!(
                "\n{} questions are open, and `longhaul questions` lists them. An answer goes to the oldest, from {}: {}",
                questions.len(),
                tree.name(first.key),
                text::brief(about, 100)
            );
        }
        (Status::Waiting, text)
    }

    /// Lets go of the run, and takes it again if something came too late for the turn that just ended.
    async fn take_up_again(self) -> Option<Self> {
        let Self {
            services,
            control,
            run_context,
            recorder: Recorder { journal, state, audience, terms, placement, .. },
            cancel,
            told,
            ..
        } = self;
        let (store, run) = (services.store.clone(), journal.id().to_owned());
        journal.release().await;
        // A worker looks at the inbox itself.
        if placement == Placement::Worker
            || cancel.is_cancelled()
            || !calls_for_work(&store.inbox(&run).await.ok()?, &state.tree)
        {
            return None;
        }
        // If this fails, the message is safe in the inbox, and most likely its sender has the run.
        let journal = store.claim(&run).await.ok()?;
        if store.load(&run).await.ok()?.state.seq != state.seq {
            return None;
        }
        let name = state.setup.lead().to_owned();
        let opening = if state.turn.status.is_final() {
            Event::AgentStarted { name, assignment: None, files: None }
        } else {
            Event::Resumed
        };
        let mut shared = Self {
            told,
            ..Self::new(
                services,
                control,
                run_context,
                Recorder::new(journal, state, audience, terms, placement),
                cancel,
            )
        };
        shared.take_inbox(vec![(ROOT.to_owned(), opening)], None).await.ok()?;
        Some(shared)
    }

    fn break_off(&self, error: &StoreError) {
        if matches!(error, StoreError::Superseded(_)) {
            super::orphans::end_orphans(&self.services, self.run(), self.state());
        }
        let ending = self.state().turn.ending(Status::Interrupted, error.to_string());
        for kind in [Kind::Error { text: error.to_string() }, Kind::RunFinished(ending)] {
            self.recorder.audience.send(public::Event::unstored(self.run(), Timestamp::now(), None, kind));
        }
    }
}

pub(super) fn how_to_answer(question: &Question) -> String {
    let choices = match question {
        Question::Ask { .. } => return "The agent has a question. Reply with: longhaul answer TEXT".to_owned(),
        Question::Approval { tool, need, .. } => Consent::choices(tool == "shell", *need),
        Question::Gate { .. } => Consent::AT_A_GATE,
    };
    format!("This needs approval. Reply with `longhaul answer` and: {choices}.")
}
