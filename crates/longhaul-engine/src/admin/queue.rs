//! Steering a run that this process drives, with messages that can be taken back until the agent reads them.

use longhaul_core::event::InboxItem;
use longhaul_core::ids::RunId;

use crate::run::context::RunContext;
use crate::run::recorder::local_time;
use crate::{Result, Runtime};

/// Holds `text` until the next step of run `id`. It is not stored before that, so the caller must take it back if the
/// turn stops first. False if a worker may be driving the run, which only its inbox reaches.
pub async fn queue_message(runtime: &Runtime, id: &str, text: &str) -> Result<bool> {
    let services = &runtime.services;
    if services.store.is_clustered() {
        return Ok(false);
    }
    let id = RunId::new(id);
    let state = services.store.load(&id).await?.state;
    let run_context = RunContext::for_input(&services.home, state.workspace, state.setup, &[])?;
    let text = run_context.message(&id, text).await?;
    services.queued.push(&id, InboxItem::Said { text, sent: local_time() });
    Ok(true)
}

/// How many messages the agent has yet to read. They are the latest that were queued.
pub fn count_queued(runtime: &Runtime, id: &str) -> usize {
    runtime.services.queued.count(&RunId::new(id))
}

/// Removes the messages that the agent has yet to read, and returns how many they were.
pub fn take_back_queued(runtime: &Runtime, id: &str) -> usize {
    runtime.services.queued.take(&RunId::new(id)).len()
}
