//! Continuing a run, with or without a message or an answer.

use longhaul_core::event::{Answer, Event, InboxItem, Seq};
use longhaul_core::ids::{ROOT, label};
use longhaul_core::public::publish;
use longhaul_core::state::RunState;
use longhaul_store::{Journal, Loaded, StoreError};

use crate::run::context::RunContext;
use crate::run::hooks::{between_turns, releasing_hooks};
use crate::run::input::{delivered, inbox_item, pending_reload, unanswered};
use crate::run::recorder::{Recorder, stamp};
use crate::services::traces::Exporter;
use crate::tools::task_event;
use crate::{Drive, Error, Input, Result, Runtime};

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
    /// Starts the run's next turn. A live run is steered instead, and there is then no new drive.
    pub async fn send(&self, id: &str, text: &str) -> Result<Option<Drive>> {
        self.resume(id, Continue { input: Input::Message(text.to_owned()), ..Continue::default() }).await
    }

    /// Answers the oldest open question. There is no new drive if the run is still at work.
    pub async fn answer(&self, id: &str, text: &str) -> Result<Option<Drive>> {
        self.resume(id, Continue { input: Input::Answer { text: text.to_owned(), to: None }, ..Continue::default() })
            .await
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
        let journal = match (self.services.store.claim(id).await, &input) {
            (Err(StoreError::Busy(_)), Input::Message(_) | Input::Answer { .. }) if drop_last == 0 => {
                let Some(journal) = self.leave(id, std::mem::take(&mut input), &mut flags).await? else {
                    return Ok(None);
                };
                journal
            }
            (claimed, _) => claimed?,
        };
        let Loaded { state, damaged } = self.services.store.load(id).await?;
        let inbox = self.services.store.inbox(id).await?;
        let is_over = state.turn.status.is_final();
        let messages = Vec::from_iter(inbox.iter().filter_map(|(_, mail)| delivered(mail.clone(), &state.tree)));
        if is_over && messages.is_empty() && matches!(input, Input::Nothing) {
            if drop_last > 0 {
                return Err(Error::Input(
                    "The turn is over, so --drop-last goes with `send` and a message.".to_owned(),
                ));
            }
            Exporter::flush(&self.services.home, &self.services.store, id, &state).await;
            let (drive, audience, _) = Drive::new(&self.services.store, id, state.seq - 1);
            let last = self.services.store.read(id, state.seq - 1).await?;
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
        let prepare = |flags: &[String]| {
            RunContext::resume(&self.services.home, &state.workspace, &earlier, reload_system, flags)
        };
        let mut run_context = prepare(&flags)?;
        // A message is no answer to a question that is being withdrawn, or whose agent the user has turned from.
        let turns_away =
            matches!(input, Input::Message(_)) && (drop_last > 0 || run_context.setup.lead() != state.setup.lead());
        let mut questions = if turns_away { Vec::new() } else { unanswered(&state.tree, &inbox) };
        if let (Input::Message(_), Some(seen)) = (&input, seen) {
            questions.retain(|open| open.seq <= seen);
        }
        let given = inbox_item(&self.services, id, &questions, &run_context, input, &mut flags).await?;
        if matches!(given, Some(InboxItem::Answered { answer: Answer::Yes, .. })) {
            // The answer may have allowed something for good.
            run_context = prepare(&flags)?;
        }
        let mut events = opening(&state, &run_context, &damaged, !is_over);
        if let Some(from) = state.tree.root.window.start_of_last(drop_last) {
            events.push(Event::Withdrawn { from });
            // Nothing would ever collect a command whose call or whose agent is gone.
            let mut after = state.tree.clone();
            after.apply(&stamp(state.seq, "", Event::Withdrawn { from }));
            for job in state.tree.commands().difference(&after.commands()) {
                self.services.jobs_of(id).stop(job).await;
            }
            for (key, gone) in state.tree.delegates.iter().filter(|(key, _)| after.agent(key).is_none()) {
                events.extend(
                    self.services.store.release_claims(id, Some(label(&gone.name, key))).await?.iter().map(task_event),
                );
            }
        }
        let taken = inbox.last().map(|(number, _)| *number);
        let mut events = Vec::from_iter(events.into_iter().map(|event| (ROOT.to_owned(), event)));
        events.extend(messages.into_iter().chain(given.and_then(|mail| delivered(mail, &state.tree))));
        let name = run_context.setup.lead().to_owned();
        events.extend(is_over.then(|| (ROOT.to_owned(), Event::AgentStarted { name, assignment: None, files: None })));

        let (drive, audience, cancel) = Drive::new(&self.services.store, id, state.seq);
        let mut recorder =
            Recorder::new(journal, state, audience, self.services.home.terms(), self.placement_for(id, &run_context));
        recorder.record_all(events, taken).await?;
        self.dispatch(run_context, recorder, cancel).await;
        Ok(Some(drive))
    }

    /// Posts to a busy run's inbox. Its driver looks there once more after it has let go of the run, so either that
    /// look or the second claim here finds the message.
    async fn leave(&self, id: &str, input: Input, flags: &mut Vec<String>) -> Result<Option<Journal>> {
        self.post(id, input, flags).await?;
        let journal = match self.services.store.claim(id).await {
            Err(StoreError::Busy(_)) => return Ok(None),
            claimed => claimed?,
        };
        // Its driver may have taken the mail, and finished with it, in the meantime.
        Ok((!self.services.store.inbox(id).await?.is_empty()).then_some(journal))
    }

    pub(crate) async fn post(&self, id: &str, input: Input, flags: &mut Vec<String>) -> Result<()> {
        // The inbox first: mail that is taken between the two looks is then in the state.
        let (inbox, RunState { workspace, setup, tree, .. }) =
            (self.services.store.inbox(id).await?, self.services.store.load(id).await?.state);
        let run_context = RunContext::for_input(&self.services.home, workspace, setup, flags)?;
        // The user may not have seen a question of a run that is still at work, so a message is no answer to it.
        let questions = if matches!(input, Input::Message(_)) { Vec::new() } else { unanswered(&tree, &inbox) };
        let mail = inbox_item(&self.services, id, &questions, &run_context, input, flags).await?;
        // The live process has its own keys already.
        let flags = Vec::from_iter(flags.iter().filter(|flag| !run_context.config.may_hold_key(flag)).cloned());
        let reload = (!flags.is_empty()).then_some(InboxItem::Reload { flags, with_system: false });
        for mail in reload.into_iter().chain(mail) {
            self.services.store.post(id, &mail).await?;
        }
        Ok(())
    }
}

/// The events with which a process takes a run up.
pub(crate) fn opening(state: &RunState, run_context: &RunContext, damaged: &[Seq], is_resumed: bool) -> Vec<Event> {
    let mut events = Vec::from_iter(is_resumed.then_some(Event::Resumed));
    events.extend(damaged.iter().map(|seq| Event::notice(format!("Event {seq} is damaged, and was passed over."))));
    let changed = run_context.changes_from(&state.setup);
    if !changed.is_empty() {
        events.push(Event::Reconfigured { setup: Box::new(run_context.setup.clone()), changed });
    }
    events
}
