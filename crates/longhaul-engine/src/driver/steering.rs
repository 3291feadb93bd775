//! What reaches a live run through its inbox: messages, answers, a cancellation, and new settings.

use std::sync::Arc;
use std::time::Instant;

use longhaul_core::event::{Addressed, Event, InboxItem, Recovery, Status};
use longhaul_core::ids::{AgentKey, ROOT};
use longhaul_store::StoreError;

use super::shared::SharedRun;
use crate::history::files::FileHistory;
use crate::run::context::RunContext;
use crate::run::context::asks_for_new_plan;
use crate::run::hooks::without_required_hooks;
use crate::run::input::events_for_item;

/// One reading of the settings and instructions.
#[derive(Clone, Copy)]
struct Reload<'a> {
    /// New flags, which go on top of the run's own.
    flags: &'a [String],
    /// Whether the system is read afresh too.
    with_system: bool,
    /// Whether the user has asked for it, and so is told how it went.
    was_requested: bool,
}

impl SharedRun {
    /// Records `events`, and then what is in the inbox and the queue. `caller` is the agent that asks, between two of
    /// its steps, or `None` for the dispatcher.
    pub(super) async fn take_inbox(
        &mut self,
        mut events: Vec<Addressed>,
        caller: Option<&AgentKey>,
    ) -> Result<(), StoreError> {
        let inbox = self.services.store.inbox(self.run()).await?;
        if inbox.iter().any(|(_, item)| *item == InboxItem::Cancel) {
            self.cancel.cancel();
        }
        if self.ending.as_ref().is_some_and(|(status, _)| status.is_final()) {
            return Ok(());
        }
        if caller.is_some() && self.is_reload_due() {
            events.extend(self.reload(Reload { flags: &[], with_system: true, was_requested: false }));
        }

        let mut last_taken = None;
        for (number, item) in inbox {
            match item {
                // Items are taken in order, so those after a message that has to wait stay in the inbox too.
                InboxItem::Said { .. } if !self.root_can_take_message(caller) => break,
                InboxItem::Said { .. } | InboxItem::Cancel => events.extend(events_for_item(item, &self.state().tree)),
                InboxItem::Reload { flags, with_system } => {
                    events.extend(self.reload(Reload { flags: &flags, with_system, was_requested: true }));
                }
                InboxItem::Answered { .. } => {
                    events.extend(events_for_item(item, &self.state().tree));
                    // The answer may have allowed something for good.
                    events.extend(self.reload(Reload { flags: &[], with_system: false, was_requested: false }));
                }
            }
            last_taken = Some(number);
        }
        let may_take_queue = self.root_is_between_steps(caller) && self.ending.is_none() && !self.cancel.is_cancelled();
        let queued = if may_take_queue { self.services.queued.take(self.run()) } else { Vec::new() };
        for message in &queued {
            events.extend(events_for_item(message.clone(), &self.state().tree));
        }
        if events.is_empty() && last_taken.is_none() {
            return Ok(());
        }

        self.wake.notify_one();
        let recorded = self.recorder.record_all(events, last_taken).await;
        if recorded.is_err() {
            self.services.queued.put_back(self.run(), queued);
        }
        recorded
    }

    /// A message that came in the middle of the root's request would look as if the reply had seen it.
    fn root_can_take_message(&self, caller: Option<&AgentKey>) -> bool {
        if self.ending.is_some() {
            return false;
        }
        let open_call = self.state().tree.root.window.open_call();
        let running = open_call.and_then(|(step, index)| step.calls[index].started.as_ref());
        self.root_is_between_steps(caller) || matches!(running, Some(Recovery::Collect | Recovery::Report))
    }

    fn root_is_between_steps(&self, caller: Option<&AgentKey>) -> bool {
        caller.is_some_and(AgentKey::is_root) || !self.active.contains_key(ROOT)
    }

    fn is_reload_due(&self) -> bool {
        let interval = self.run_context.setup.settings.reload_every;
        interval.is_some_and(|interval| self.settings_read_at.elapsed() >= interval.0)
    }

    /// Reads settings and instructions afresh, and returns the event that tells of it, if one is called for.
    fn reload(&mut self, reload: Reload<'_>) -> Option<Addressed> {
        self.settings_read_at = Instant::now();
        let event = match self.read_context(reload) {
            Ok(run_context) => self.switch_to(run_context, reload),
            Err(error) => self.reject_reload(reload, &error),
        };
        Some((ROOT.clone(), event?))
    }

    fn read_context(&self, reload: Reload<'_>) -> crate::Result<RunContext> {
        let current = &self.run_context;
        let flags = [current.withheld_flags.as_slice(), reload.flags].concat();
        // Whoever has removed a hook and then runs `reload` means it.
        let may_drop_hooks = reload.was_requested && reload.with_system;
        let setup = if may_drop_hooks { without_required_hooks(&current.setup) } else { current.setup.clone() };
        RunContext::resume(&self.services.home, current.workspace.root(), &setup, reload.with_system, &flags)
    }

    fn switch_to(&mut self, run_context: RunContext, reload: Reload<'_>) -> Option<Event> {
        let mut changed = run_context.changes_from(&self.run_context.setup);
        if asks_for_new_plan(reload.flags, self.state()) {
            changed.push("plan".to_owned());
        }
        self.jobs = run_context.config.jobs(self.services.jobs_folder(self.run()));
        self.files = FileHistory::new(&self.services.store, &run_context.config, &run_context.workspace);
        self.run_context = Arc::new(run_context);

        // What had to ask before may be allowed now.
        self.waiting.clear();
        if reload.was_requested {
            self.unreachable_servers.clear();
        }

        if !changed.is_empty() {
            Some(Event::Reconfigured { setup: Box::new(self.run_context.setup.clone()), changed })
        } else if reload.was_requested {
            Some(Event::notice("Reloaded; nothing had changed.".to_owned()))
        } else {
            None
        }
    }

    /// The new settings are broken, so the run keeps those that it has.
    fn reject_reload(&mut self, reload: Reload<'_>, error: &crate::Error) -> Option<Event> {
        let text = format!("The settings were not reloaded: {error}");
        // To go on would be to do what the user may just have forbidden.
        if !reload.flags.is_empty() {
            let result = format!("{text} Mend that, and give the flags again with `longhaul resume`.");
            self.request_ending(Status::Paused, result);
        }

        let is_new = self.notices_given.insert(text.clone());
        if is_new || reload.was_requested { Some(Event::notice(text)) } else { None }
    }
}
