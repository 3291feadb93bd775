//! Starting, continuing and stopping runs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use jiff::tz::TimeZone;
use longhaul_core::delegation::{ROOT, label};
use longhaul_core::event::{Answer, EarlierRun, Event, InboxItem, Seq, Status};
use longhaul_core::public::publish;
use longhaul_core::state::RunState;
use longhaul_core::text;
use longhaul_store::{Backup, Interest, Journal, Loaded, Placement, RunSummary, Store, StoreError};
use longhaul_tools::Jobs;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::{Config, existing_folder};
use crate::driver::drive_here;
use crate::following::Follower;
use crate::hooks::{between_turns, releasing_hooks};
use crate::input::{delivered, pending_reload, unanswered};
use crate::member::Home;
use crate::models::Models;
use crate::recorder::{Recorder, local_time, stamp};
use crate::services::Services;
use crate::session::Session;
use crate::tools::task_event;
use crate::traces::Exporter;
use crate::working::commands;
use crate::{Drive, Error, Input, Result, deployment};

/// How many times a cancellation looks whether the driver has let go; each look takes a fifth of a second.
const CANCEL_LOOKS: u32 = 150;
const EXPORT_PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);
const RUN_ID_DIGITS: usize = 12;
const BRIEFING_CHARACTERS: usize = 160;

/// The runs in one home. Clones share everything.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) models: Arc<Models>,
    pub(crate) services: Arc<Services>,
    /// The tasks that drive runs, and the token that drops them where they stand.
    pub(crate) drives: TaskTracker,
    pub(crate) shutdown: CancellationToken,
    /// The tasks that export traces.
    pub(crate) exports: TaskTracker,
    /// Set when a worker is about to stop.
    pub(crate) draining: CancellationToken,
    /// What a [`Drive`] gives of a run that a worker drives.
    pub(crate) following: Interest,
}

/// How to continue a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Continue {
    pub input: Input,
    /// `KEY=VALUE` settings, which stay with the run.
    pub flags: Vec<String>,
    /// Take this many of the latest steps and messages out of the prompt first.
    pub drop_last: usize,
    /// Read the system's file afresh. Otherwise a run keeps the system that it has, unless `flags` name one.
    pub reload_system: bool,
    /// The latest event that a message's sender has seen. The message is no answer to a question after that.
    pub seen: Option<Seq>,
    /// Go on even without the hooks that a program or the workspace's settings gave the run. Otherwise that is an error.
    pub drop_hooks: bool,
}

impl Continue {
    pub fn new(input: Input) -> Self {
        Self { input, ..Self::default() }
    }

    pub fn with_flags(self, flags: Vec<String>) -> Self {
        Self { flags, ..self }
    }

    pub fn dropping_last(self, drop_last: usize) -> Self {
        Self { drop_last, ..self }
    }

    pub fn dropping_hooks(self, drop_hooks: bool) -> Self {
        Self { drop_hooks, ..self }
    }
}

impl Runtime {
    /// Opens the runs of `home`, such as [`crate::default_home`]. It is made if it is missing. They are in SQLite there,
    /// unless its settings or the environment give a `store.url`.
    pub fn open(home: &Path) -> Result<Self> {
        Self::open_with(home, &[])
    }

    /// The same, with those of the `KEY=VALUE` flags on top that begin with `store` or `cluster`.
    pub fn open_with(home: &Path, flags: &[String]) -> Result<Self> {
        // Opening the store is mostly waiting for the disk. These take as long, and a run needs them next.
        let _ = std::thread::Builder::new().spawn(|| (LazyLock::force(&crate::config::BUILT_IN), TimeZone::system()));
        let (store, keys) = deployment::open_store(home, flags)?;
        Ok(Self::on(Home { store_keys: keys.into(), ..Home::own(home) }, store))
    }

    pub(crate) fn on(home: Home, store: Store) -> Self {
        let (services, drives, exports, shutdown, draining) = Default::default();
        let (models, following) = (Arc::new(Models::new(&home.path)), Interest::Deltas);
        Self { home, store, models, services, drives, exports, shutdown, draining, following }
    }

    /// For the server and the worker. It is no part of the API.
    #[doc(hidden)]
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Leaves the deltas out of the drives of runs that workers drive, so that only watched runs send theirs.
    #[doc(hidden)]
    pub fn without_relayed_deltas(self) -> Self {
        Self { following: Interest::Events, ..self }
    }

    /// Copies the home to `folder`, which must be new. Runs may go on meanwhile.
    pub async fn back_up(&self, folder: &Path) -> Result<Backup> {
        let (home, folder) = (self.home.path.clone(), folder.to_owned());
        Ok(longhaul_store::blocking(move || longhaul_store::back_up(&home, &folder)).await?)
    }

    /// Stops any local model servers, MCP servers and browsers, sends the last traces, and tidies the store.
    pub async fn close(&self) {
        self.exports.close();
        let _ = tokio::time::timeout(EXPORT_PATIENCE, self.exports.wait()).await;
        self.store.tidy().await;
        if self.home.tenancy.is_none() {
            self.models.close().await;
        }
        self.services.close().await;
    }

    /// Lets go of every run that this drives, for good. They are then `interrupted`, and their commands go on.
    pub async fn halt(&self) {
        self.shutdown.cancel();
        self.drives.close();
        self.drives.wait().await;
    }

    /// The settings of a workspace, with these `KEY=VALUE` flags on top.
    #[doc(hidden)]
    pub fn config(&self, workspace: &Path, flags: &[String]) -> Result<Config> {
        self.home.config(workspace, &[flags.to_vec()])
    }

    /// Stores a new run, and begins to drive it. `flags` are `KEY=VALUE` settings.
    pub async fn start(&self, workspace: &Path, task: &str, flags: &[String]) -> Result<Drive> {
        self.start_with_id(new_run_id(), workspace, task, flags).await
    }

    /// The same, under an id from [`new_run_id`] that was needed beforehand.
    #[doc(hidden)]
    pub async fn start_with_id(&self, id: String, workspace: &Path, task: &str, flags: &[String]) -> Result<Drive> {
        if id.len() != RUN_ID_DIGITS || !id.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
            return Err(Error::Input(format!("`{id}` is not a run's id.")));
        }
        self.start_as(id, Session::prepare(&self.home, workspace, flags)?, task).await
    }

    /// Starts the run's next turn. A live run is steered instead, and there is then no new drive.
    pub async fn send(&self, id: &str, text: &str) -> Result<Option<Drive>> {
        self.resume(id, Continue { input: Input::Message(text.to_owned()), ..Continue::default() }).await
    }

    /// Answers the oldest open question. There is no new drive if the run is still at work.
    pub async fn answer(&self, id: &str, text: &str) -> Result<Option<Drive>> {
        self.resume(id, Continue { input: Input::Answer { text: text.to_owned(), to: None }, ..Continue::default() })
            .await
    }

    pub(crate) async fn start_as(&self, id: String, session: Session, task: &str) -> Result<Drive> {
        let (workspace, task) = (session.workspace.root().to_owned(), session.message(&id, task).await?);
        let earlier = self.runs(Some(&workspace), session.setup.settings.context.recent_runs.into()).await?;
        let (setup, name) = (Box::new(session.setup.clone()), session.setup.lead().to_owned());
        let brief = text::brief(&task, BRIEFING_CHARACTERS);
        let events = [
            Event::RunStarted { workspace, task: brief, setup, earlier_runs: earlier.iter().map(briefing).collect() },
            Event::AgentStarted { name: name.clone(), assignment: None, files: Some(session.overview()) },
            Event::Said { text: task.clone(), sent: local_time() },
        ];
        let records: Vec<_> = (1..).zip(events).map(|(seq, event)| stamp(seq, &name, event)).collect();
        let mut state = RunState::start(&records[0]).expect("the first record starts the run");
        records[1..].iter().for_each(|record| state.apply(record));

        let place = self.place_for(&id, &session);
        let journal = self.store.create(&id, &task, &records, &state, place).await?;
        let (drive, audience, cancel) = Drive::new(&self.store, &id, 0);
        records.into_iter().for_each(|record| audience.send(publish(&id, record)));
        self.dispatch(session, Recorder::new(journal, state, audience, self.home.terms(), place), cancel).await;
        Ok(drive)
    }

    /// A worker has neither this program's own tools and hooks, nor a key that was given as a flag. Nor does it know
    /// that an agent has set a run going.
    fn place_for(&self, id: &str, session: &Session) -> Placement {
        let can_move =
            session.withheld_flags.is_empty() && session.setup.extensions.is_empty() && !self.is_in_background(id);
        if self.store.is_clustered() && can_move { Placement::Queued } else { Placement::Here }
    }

    async fn dispatch(&self, session: Session, recorder: Recorder, cancel: CancellationToken) {
        if recorder.place == Placement::Here {
            return drop(drive_here(self.clone(), session, recorder, cancel));
        }
        let Recorder { journal, state, audience, .. } = recorder;
        let run = journal.id().to_owned();
        Follower { runtime: self.clone(), run, cursor: state.seq, audience, cancel, ends_with_turn: true }
            .start(self.following);
        journal.release().await;
    }

    /// Drives run `id` on from where it stopped. On a finished run with no input, the drive only repeats its result.
    ///
    /// Returns `None` if another process drives the run and has been left the message or the answer.
    pub async fn resume(&self, id: &str, how: Continue) -> Result<Option<Drive>> {
        // It holds several states and sessions, which would weigh on every caller's stack.
        Box::pin(self.take_up(id, how)).await
    }

    async fn take_up(&self, id: &str, how: Continue) -> Result<Option<Drive>> {
        let Continue { mut input, mut flags, drop_last, reload_system, seen, drop_hooks } = how;
        let journal = match (self.store.claim(id).await, &input) {
            (Err(StoreError::Busy(_)), Input::Message(_) | Input::Answer { .. }) if drop_last == 0 => {
                let Some(journal) = self.leave(id, std::mem::take(&mut input), &mut flags).await? else {
                    return Ok(None);
                };
                journal
            }
            (claimed, _) => claimed?,
        };
        let Loaded { state, damaged } = self.store.load(id).await?;
        let inbox = self.store.inbox(id).await?;
        let is_over = state.turn.status.is_final();
        let messages = Vec::from_iter(inbox.iter().filter_map(|(_, mail)| delivered(mail.clone(), &state.crew)));
        if is_over && messages.is_empty() && matches!(input, Input::Nothing) {
            if drop_last > 0 {
                return Err(Error::Input(
                    "The turn is over, so --drop-last goes with `send` and a message.".to_owned(),
                ));
            }
            Exporter::flush(&self.home, &self.store, id, &state).await;
            let (drive, audience, _) = Drive::new(&self.store, id, state.seq - 1);
            let last = self.store.read(id, state.seq - 1).await?;
            last.into_iter().for_each(|record| audience.send(publish(id, record)));
            return Ok(Some(drive));
        }

        let (pending_flags, is_system_pending) = pending_reload(&inbox);
        let mut flags = [pending_flags, flags].concat();
        let reload_system = reload_system || is_system_pending;
        let earlier = if drop_hooks {
            releasing_hooks(&state.setup)
        } else if state.turn.status.is_final() {
            between_turns(&state.setup)
        } else {
            state.setup.clone()
        };
        let prepare = |flags: &[String]| Session::resume(&self.home, &state.workspace, &earlier, reload_system, flags);
        let mut session = prepare(&flags)?;
        // A message is no answer to a question that is being withdrawn, or whose agent the user has turned from.
        let turns_away =
            matches!(input, Input::Message(_)) && (drop_last > 0 || session.setup.lead() != state.setup.lead());
        let mut questions = if turns_away { Vec::new() } else { unanswered(&state.crew, &inbox) };
        if let (Input::Message(_), Some(seen)) = (&input, seen) {
            questions.retain(|open| open.seq <= seen);
        }
        let given = self.mail(id, &questions, &session, input, &mut flags).await?;
        if matches!(given, Some(InboxItem::Answered { answer: Answer::Yes, .. })) {
            // The answer may have allowed something for good.
            session = prepare(&flags)?;
        }
        let mut events = opening(&state, &session, &damaged, !is_over);
        if let Some(from) = state.crew.root.window.start_of_last(drop_last) {
            events.push(Event::Withdrawn { from });
            // Nothing would ever collect a command whose call or whose agent is gone.
            let mut after = state.crew.clone();
            after.apply(&stamp(state.seq, "", Event::Withdrawn { from }));
            for job in commands(&state.crew).difference(&commands(&after)) {
                self.jobs_of(id).stop(job).await;
            }
            for (key, gone) in state.crew.delegates.iter().filter(|(key, _)| after.agent(key).is_none()) {
                events
                    .extend(self.store.release_claims(id, Some(label(&gone.name, key))).await?.iter().map(task_event));
            }
        }
        let taken = inbox.last().map(|(number, _)| *number);
        let mut events = Vec::from_iter(events.into_iter().map(|event| (ROOT.to_owned(), event)));
        events.extend(messages.into_iter().chain(given.and_then(|mail| delivered(mail, &state.crew))));
        let name = session.setup.lead().to_owned();
        events.extend(is_over.then(|| (ROOT.to_owned(), Event::AgentStarted { name, assignment: None, files: None })));

        let (drive, audience, cancel) = Drive::new(&self.store, id, state.seq);
        let mut recorder = Recorder::new(journal, state, audience, self.home.terms(), self.place_for(id, &session));
        recorder.record_all(events, taken).await?;
        self.dispatch(session, recorder, cancel).await;
        Ok(Some(drive))
    }

    /// Posts to a busy run's inbox. Its driver looks there once more after it has let go of the run, so either that
    /// look or the second claim here finds the message.
    async fn leave(&self, id: &str, input: Input, flags: &mut Vec<String>) -> Result<Option<Journal>> {
        self.post(id, input, flags).await?;
        let journal = match self.store.claim(id).await {
            Err(StoreError::Busy(_)) => return Ok(None),
            claimed => claimed?,
        };
        // Its driver may have taken the mail, and finished with it, in the meantime.
        Ok((!self.store.inbox(id).await?.is_empty()).then_some(journal))
    }

    async fn post(&self, id: &str, input: Input, flags: &mut Vec<String>) -> Result<()> {
        // The inbox first: mail that is taken between the two looks is then in the state.
        let (inbox, RunState { workspace, setup, crew, .. }) =
            (self.store.inbox(id).await?, self.store.load(id).await?.state);
        let session = Session::for_input(&self.home, workspace, setup, flags)?;
        // The user may not have seen a question of a run that is still at work, so a message is no answer to it.
        let questions = if matches!(input, Input::Message(_)) { Vec::new() } else { unanswered(&crew, &inbox) };
        let mail = self.mail(id, &questions, &session, input, flags).await?;
        // The live process has its own keys already.
        let flags = Vec::from_iter(flags.iter().filter(|flag| !session.config.may_hold_key(flag)).cloned());
        let reload = (!flags.is_empty()).then_some(InboxItem::Reload { flags, with_system: false });
        for mail in reload.into_iter().chain(mail) {
            self.store.post(id, &mail).await?;
        }
        Ok(())
    }

    /// Has the process that drives run `id` read its settings, instructions and system afresh before its next step.
    pub async fn reload(&self, id: &str, flags: &[String]) -> Result<()> {
        let run = self.store.find(id).await?;
        if run.status != Status::Running {
            return Err(Error::Conflict(format!(
                "Run {id} is not live. It reads its settings afresh whenever it is continued, and its system with --system."
            )));
        }
        let config = self.config(&run.workspace, flags)?;
        if flags.iter().any(|flag| config.may_hold_key(flag)) {
            return Err(Error::Input(
                "A key cannot be passed to a live run. Put it in a settings file, then reload.".to_owned(),
            ));
        }
        Ok(self.store.post(id, &InboxItem::Reload { flags: flags.to_vec(), with_system: true }).await?)
    }

    /// Cancels the run's turn, whichever process drives it, and ends its commands. False if the turn was over.
    pub async fn cancel(&self, id: &str) -> Result<bool> {
        let mut claimed = self.store.claim(id).await;
        if matches!(claimed, Err(StoreError::Busy(_))) {
            self.store.post(id, &InboxItem::Cancel).await?;
            for _ in 0..CANCEL_LOOKS {
                claimed = self.store.claim(id).await;
                if !matches!(claimed, Err(StoreError::Busy(_))) {
                    break;
                }
            }
        }
        let mut recorder = Recorder::unheard(claimed?, self.store.load(id).await?.state);
        let status = recorder.state.turn.status;
        if !status.is_final() && status != Status::Cancelled {
            self.jobs_of(id).stop_all().await;
            let ending = recorder.state.turn.ending(Status::Cancelled, crate::driver::CANCELLED.to_owned());
            recorder
                .record_all(
                    [Event::Resumed, Event::TurnEnded(ending)].map(|event| (ROOT.to_owned(), event)).into(),
                    None,
                )
                .await?;
            Exporter::flush(&self.home, &self.store, id, &recorder.state).await;
        }
        recorder.journal.release().await;
        Ok(!status.is_final())
    }

    /// Leaves an answer for whoever drives run `id`, now or next.
    #[doc(hidden)]
    pub async fn post_answer(&self, id: &str, answer: Input) -> Result<()> {
        self.post(id, answer, &mut Vec::new()).await
    }

    /// Enough to stop a run's commands, and not to start any.
    pub(crate) fn jobs_of(&self, run: &str) -> Jobs {
        Jobs::new(self.jobs_folder(run), Vec::new(), Default::default())
    }

    pub(crate) fn jobs_folder(&self, run: &str) -> PathBuf {
        self.home.path.join("jobs").join(run)
    }
}

/// The events with which a process takes a run up.
pub(crate) fn opening(state: &RunState, session: &Session, damaged: &[Seq], is_resumed: bool) -> Vec<Event> {
    let mut events = Vec::from_iter(is_resumed.then_some(Event::Resumed));
    events.extend(damaged.iter().map(|seq| Event::notice(format!("Event {seq} is damaged, and was passed over."))));
    let changed = session.changes_from(&state.setup);
    if !changed.is_empty() {
        events.push(Event::Reconfigured { setup: Box::new(session.setup.clone()), changed });
    }
    events
}

/// What a workspace's runs said can still be read after it has been moved away.
pub(crate) fn resolved(workspace: &Path) -> Result<PathBuf> {
    existing_folder(workspace)
        .or_else(|error| Some(workspace.to_owned()).filter(|path| path.is_absolute()).ok_or(error))
}

/// See [`Runtime::start_with_id`].
pub fn new_run_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..RUN_ID_DIGITS].to_owned()
}

fn briefing(run: &RunSummary) -> EarlierRun {
    EarlierRun {
        id: run.id.clone(),
        date: jiff::tz::TimeZone::system().to_datetime(run.started).strftime("%F").to_string(),
        task: text::brief(&run.task, BRIEFING_CHARACTERS),
        status: run.status.name().to_owned(),
        result: text::brief(&run.result, BRIEFING_CHARACTERS),
    }
}
