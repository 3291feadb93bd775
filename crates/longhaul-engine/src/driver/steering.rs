//! What reaches a live run from outside: messages, answers, a cancellation, and new settings.

use std::sync::Arc;
use std::time::Instant;

use longhaul_core::event::{Addressed, Event, InboxItem, Recovery, Status};
use longhaul_core::ids::ROOT;
use longhaul_store::StoreError;

use super::shared::SharedRun;
use crate::history::files::FileHistory;
use crate::run::context::RunContext;
use crate::run::hooks::releasing_hooks;
use crate::run::input::delivered;

impl SharedRun {
    /// Records what is in the inbox, after `events`. `by` is the agent that asks, between two of its steps.
    pub(super) async fn take_inbox(&mut self, mut events: Vec<Addressed>, by: Option<&str>) -> Result<(), StoreError> {
        let inbox = self.services.store.inbox(self.run()).await?;
        if inbox.iter().any(|(_, mail)| *mail == InboxItem::Cancel) {
            self.cancel.cancel();
        }
        // A message that came in the middle of the root's request would look as if its reply had seen it.
        let open =
            self.state().tree.root.window.open_call().and_then(|(step, index)| step.calls[index].started.as_ref());
        let root_can_listen = by == Some(ROOT)
            || matches!(open, Some(Recovery::Collect | Recovery::Report))
            || !self.active.contains_key(ROOT);
        if self.ending.as_ref().is_some_and(|(status, _)| status.is_final()) {
            return Ok(());
        } else if by.is_some()
            && self.run_context.setup.settings.reload_every.is_some_and(|every| self.loaded.elapsed() >= every.0)
        {
            events.extend(self.reload(&[], true, false));
        }
        let mut taken = None;
        for (number, mail) in inbox {
            match mail {
                InboxItem::Said { .. } if !root_can_listen || self.ending.is_some() => break,
                InboxItem::Reload { flags, with_system } => events.extend(self.reload(&flags, with_system, true)),
                InboxItem::Said { .. } | InboxItem::Cancel => events.extend(delivered(mail, &self.state().tree)),
                InboxItem::Answered { .. } => {
                    events.extend(delivered(mail, &self.state().tree));
                    // The answer may have allowed something for good.
                    events.extend(self.reload(&[], false, false));
                }
            }
            taken = Some(number);
        }
        if events.is_empty() && taken.is_none() {
            return Ok(());
        }
        self.wake.notify_one();
        self.recorder.record_all(events, taken).await
    }

    /// Reads settings and instructions afresh. If they are broken, the run keeps those it has, and pauses if it was
    /// given flags.
    fn reload(&mut self, flags: &[String], with_system: bool, was_asked: bool) -> Option<Addressed> {
        self.loaded = Instant::now();
        let has_new_flags = !flags.is_empty();
        let (earlier, flags) = (Arc::clone(&self.run_context), [&self.run_context.withheld_flags[..], flags].concat());
        let notice = |text: String| (ROOT.to_owned(), Event::notice(text));
        // Whoever has removed a hook and then runs `reload` means it.
        let setup = if was_asked && with_system { releasing_hooks(&earlier.setup) } else { earlier.setup.clone() };
        let run_context =
            match RunContext::resume(&self.services.home, earlier.workspace.root(), &setup, with_system, &flags) {
                Ok(run_context) => run_context,
                Err(error) => {
                    let text = format!("The settings were not reloaded: {error}");
                    // To go on would be to do what the user may just have forbidden.
                    if has_new_flags {
                        let result = format!("{text} Mend that, and give the flags again with `longhaul resume`.");
                        self.ending.get_or_insert((Status::Paused, result));
                    }
                    return (self.told.insert(text.clone()) || was_asked).then(|| notice(text));
                }
            };
        let changed = run_context.changes_from(&earlier.setup);
        self.jobs = run_context.config.jobs(self.services.jobs_folder(self.run()));
        self.files = FileHistory::new(&self.services.store, &run_context.config, &run_context.workspace);
        self.run_context = Arc::new(run_context);
        // What had to ask before may be allowed now.
        self.asleep.clear();
        self.unreachable.retain(|_, _| !was_asked);
        if changed.is_empty() {
            return was_asked.then(|| notice("Reloaded; nothing had changed.".to_owned()));
        }
        Some((ROOT.to_owned(), Event::Reconfigured { setup: Box::new(self.run_context.setup.clone()), changed }))
    }
}
