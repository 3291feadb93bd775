//! Continuing a run, with or without a message or an answer.

use longhaul_core::event::{Addressed, Answer, Event, InboxItem, Seq};
use longhaul_core::ids::{ROOT, RunId, label};
use longhaul_core::public::publish;
use longhaul_core::state::RunState;
use longhaul_store::{Journal, Loaded, StoreError};

use crate::notify;
use crate::run::context::{RunContext, asks_for_new_plan, update_terms};
use crate::run::hooks::{between_turns, without_required_hooks};
use crate::run::input::{events_for_item, inbox_item, pending_reload, unanswered};
use crate::run::recorder::{Recorder, new_record};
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
        self.resume(id, Continue::new(Input::Message(text.to_owned()))).await
    }

    /// Answers the oldest open question. There is no new drive if the run is still at work.
    pub async fn answer(&self, id: &str, text: &str) -> Result<Option<Drive>> {
        self.resume(id, Continue::new(Input::Answer { text: text.to_owned(), to: None })).await
    }

    /// Drives run `id` on from where it stopped. On a finished run with no input, the drive only repeats its result.
    ///
    /// Returns `None` if another process drives the run and has been left the message or the answer.
    pub async fn resume(&self, id: &str, how: Continue) -> Result<Option<Drive>> {
        let id = RunId::new(id);
        // The future holds several states and contexts, which would otherwise weigh on every caller's stack.
        Box::pin(self.continue_run(&id, how)).await
    }

    async fn continue_run(&self, id: &RunId, mut how: Continue) -> Result<Option<Drive>> {
        let store = &self.services.store;
        let Some(journal) = self.claim_or_post(id, &mut how).await? else { return Ok(None) };
        let Loaded { state, damaged } = store.load(id).await?;
        let inbox = store.inbox(id).await?;
        let from_inbox: Vec<Addressed> =
            inbox.iter().flat_map(|(_, item)| events_for_item(item.clone(), &state.tree)).collect();

        let is_over = state.turn.status.is_final();
        let drop_last = how.drop_last;
        if is_over && from_inbox.is_empty() && matches!(how.input, Input::Nothing) {
            if drop_last > 0 {
                return Err(Error::Input(
                    "The turn is over, so --drop-last goes with `send` and a message.".to_owned(),
                ));
            }
            return self.repeat_result(id, &state).await.map(Some);
        }
        // A program may repeat its flags with every answer.
        let asks_now = matches!(how.input, Input::Message(_)) && asks_for_new_plan(&how.flags, &state);
        let (pending_flags, _) = pending_reload(&inbox);
        let wants_new_plan = asks_now || asks_for_new_plan(&pending_flags, &state);
        let (run_context, input) = self.prepare_to_continue(id, &state, &inbox, how).await?;

        let mut events = for_root(opening_events(&state, &run_context, &damaged, !is_over));
        if wants_new_plan {
            let setup = Box::new(run_context.setup.clone());
            events.push((ROOT.clone(), Event::Reconfigured { setup, changed: vec!["plan".to_owned()] }));
        }
        if let Some(from) = state.tree.root.window.start_of_last(drop_last) {
            let withdrawal = self.withdraw(id, &state, from).await?;
            events.extend(for_root(withdrawal));
        }
        events.extend(from_inbox);
        if let Some(item) = input {
            events.extend(events_for_item(item, &state.tree));
        }
        if is_over {
            let name = run_context.setup.lead().to_owned();
            events.push((ROOT.clone(), Event::AgentStarted { name, assignment: None, files: None }));
        }

        let (drive, event_sender, cancel) = Drive::new(store, id, state.seq);
        let placement = self.placement_for(id, &run_context);
        let mut recorder = Recorder::new(journal, state, event_sender, self.services.home.member_policy(), placement);
        let last_taken = inbox.last().map(|(number, _)| *number);
        recorder.record_all(events, last_taken).await?;
        self.dispatch(run_context, recorder, cancel).await;
        Ok(Some(drive))
    }

    /// Claims the run. If it is busy, the input is moved out of `how` and into the run's inbox, and `None` then means
    /// that its driver will see to it.
    async fn claim_or_post(&self, id: &RunId, how: &mut Continue) -> Result<Option<Journal>> {
        let store = &self.services.store;
        let can_post = how.drop_last == 0 && matches!(how.input, Input::Message(_) | Input::Answer { .. });
        match store.claim(id).await {
            Err(StoreError::Busy(_)) if can_post => {}
            claimed => return Ok(Some(claimed?)),
        }

        let input = std::mem::take(&mut how.input);
        self.post_input(id, input, &mut how.flags).await?;

        // A driver checks the inbox once more after it has let go of the run. So either that check or this second
        // claim finds the input.
        let journal = match store.claim(id).await {
            Err(StoreError::Busy(_)) => return Ok(None),
            claimed => claimed?,
        };
        // The driver may have taken the input, and finished with it, in the meantime.
        if store.inbox(id).await?.is_empty() {
            return Ok(None);
        }
        Ok(Some(journal))
    }

    /// Puts `input` in the run's inbox, after a reload for any `flags`.
    pub(crate) async fn post_input(&self, id: &RunId, input: Input, flags: &mut Vec<String>) -> Result<()> {
        let store = &self.services.store;
        // The inbox is read first, so that an item which is taken between the two reads is in the state.
        let inbox = store.inbox(id).await?;
        let RunState { workspace, setup, tree, .. } = store.load(id).await?.state;
        let run_context = RunContext::for_input(&self.services.home, workspace, setup, flags)?;

        // The user may not have seen a question of a run that is still at work, so a message is no answer to it.
        let questions = if matches!(input, Input::Message(_)) { Vec::new() } else { unanswered(&tree, &inbox) };
        let item = inbox_item(&self.services, id, &questions, &run_context, input, flags).await?;

        // The live process has its own keys already.
        let flags: Vec<String> = flags.iter().filter(|flag| !run_context.config.may_hold_key(flag)).cloned().collect();
        if !flags.is_empty() {
            store.post(id, &InboxItem::Reload { flags, with_system: false }).await?;
        }
        if let Some(item) = item {
            store.post(id, &item).await?;
        }
        Ok(())
    }

    /// A drive that gives only the last event of a finished run.
    async fn repeat_result(&self, id: &RunId, state: &RunState) -> Result<Drive> {
        let store = &self.services.store;
        Exporter::flush(&self.services.home, store, id, state).await;
        notify::send_word(&self.services, id, state, &[]);

        let (drive, event_sender, _) = Drive::new(store, id, state.seq - 1);
        for record in store.read(id, state.seq - 1).await? {
            event_sender.send(publish(id, record));
        }
        Ok(drive)
    }

    /// Checks the settings that the run goes on with, and the user's input. The two depend on each other: hooks in the
    /// settings check a message, and an answer may change the settings.
    async fn prepare_to_continue(
        &self,
        id: &RunId,
        state: &RunState,
        inbox: &[(i64, InboxItem)],
        how: Continue,
    ) -> Result<(RunContext, Option<InboxItem>)> {
        let (mut flags, is_system_pending) = pending_reload(inbox);
        flags.extend(how.flags);
        let reload_system = how.reload_system || is_system_pending;
        let mut earlier = if how.drop_hooks {
            without_required_hooks(&state.setup)
        } else if state.turn.status.is_final() {
            between_turns(&state.setup)
        } else {
            state.setup.clone()
        };
        update_terms(&mut earlier.flags, state);
        let home = &self.services.home;
        let mut run_context = RunContext::resume(home, &state.workspace, &earlier, reload_system, &flags)?;

        let mut questions = unanswered(&state.tree, inbox);
        if matches!(how.input, Input::Message(_)) {
            // A message is no answer to a question that is being withdrawn, that has outlasted its turn, or whose agent
            // the user has turned from.
            if how.drop_last > 0 || state.turn.status.is_final() || run_context.setup.lead() != state.setup.lead() {
                questions.clear();
            }
            if let Some(seen) = how.seen {
                questions.retain(|open| open.seq <= seen);
            }
        }

        let item = inbox_item(&self.services, id, &questions, &run_context, how.input, &mut flags).await?;
        if matches!(item, Some(InboxItem::Answered { answer: Answer::Yes, .. })) {
            // The answer may have allowed something for good.
            run_context = RunContext::resume(home, &state.workspace, &earlier, reload_system, &flags)?;
        }
        Ok((run_context, item))
    }

    /// Ends the commands and frees the tasks that belong to the steps from event `from` on, since nothing would ever
    /// collect them. Returns the events that take those steps out of the prompt.
    async fn withdraw(&self, id: &RunId, state: &RunState, from: Seq) -> Result<Vec<Event>> {
        let before = &state.tree;
        let mut after = before.clone();
        after.apply(&new_record(state.seq, "", Event::Withdrawn { from }));

        let commands_before = before.commands();
        let commands_after = after.commands();
        for job in commands_before.difference(&commands_after) {
            self.services.jobs_of(id).stop(job).await;
        }

        let mut events = vec![Event::Withdrawn { from }];
        for (key, delegate) in &before.delegates {
            if after.agent(key).is_none() {
                let released = self.services.store.release_claims(id, Some(label(&delegate.name, key))).await?;
                events.extend(released.iter().map(task_event));
            }
        }
        Ok(events)
    }
}

/// The first events that a process records when it continues a run.
pub(crate) fn opening_events(
    state: &RunState,
    run_context: &RunContext,
    damaged: &[Seq],
    is_resumed: bool,
) -> Vec<Event> {
    let mut events = Vec::new();
    if is_resumed {
        events.push(Event::Resumed);
    }
    for seq in damaged {
        events.push(Event::notice(format!("Event {seq} is damaged, and was passed over.")));
    }
    let changed = run_context.changes_from(&state.setup);
    if !changed.is_empty() {
        events.push(Event::Reconfigured { setup: Box::new(run_context.setup.clone()), changed });
    }
    events
}

/// Addresses each of `events` to the root agent.
pub(crate) fn for_root(events: Vec<Event>) -> Vec<Addressed> {
    events.into_iter().map(|event| (ROOT.clone(), event)).collect()
}
