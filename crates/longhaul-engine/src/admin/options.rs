//! Reading and changing the settings that a run goes on with, whether or not it is at work.

use longhaul_core::event::{InboxItem, Status};
use longhaul_core::ids::RunId;
use longhaul_core::settings::Settings;
use longhaul_core::state::{PLAN_FIRST, RunState};

use crate::run::context::{RunContext, asks_for_new_plan, update_terms};
use crate::run::input::pending_reload;
use crate::{Error, Result, Runtime};

/// The run's state without the goal and the plan that have done their work, and the flags that wait in its inbox.
pub(super) async fn load(runtime: &Runtime, id: &RunId) -> Result<(RunState, Vec<String>)> {
    let store = &runtime.services.store;
    // The inbox is read first, so that flags which are taken between the two reads are in the state.
    let (pending, _) = pending_reload(&store.inbox(id).await?);
    let mut state = store.load(id).await?.state;

    let mut layers = state.setup.flags.clone();
    update_terms(&mut layers, &state);
    state.setup.flags = layers;
    Ok((state, pending))
}

/// Whether the run is at work on an approved plan, which `flags` do not take back.
pub(super) fn keeps_approved_plan(state: &RunState, flags: &[String]) -> bool {
    let has_approved_plan = asks_for_new_plan(&[PLAN_FIRST.to_owned()], state);
    has_approved_plan && !asks_for_new_plan(flags, state)
}

/// The settings that run `id` takes its next step with. They hold no secrets.
pub async fn run_settings(runtime: &Runtime, id: &str) -> Result<Settings> {
    let (state, pending) = load(runtime, &RunId::new(id)).await?;
    let is_plan_settled = keeps_approved_plan(&state, &pending);

    let mut layers = state.setup.flags;
    layers.push(pending);
    let mut settings = runtime.services.home.config(&state.workspace, &layers)?.settings();
    if is_plan_settled {
        settings.plan = false;
    }
    Ok(settings)
}

/// Gives run `id` these `flags` from its next step on. A run that stands still is not set to work by that, and has them
/// whoever continues it.
pub async fn set_run_flags(runtime: &Runtime, id: &str, flags: Vec<String>) -> Result<()> {
    let id = RunId::new(id);
    let (state, mut pending) = load(runtime, &id).await?;
    let config = runtime.config(&state.workspace, &flags)?;
    if flags.iter().any(|flag| config.may_hold_key(flag)) {
        return Err(Error::Input("A key is not stored with a run. Put it in your settings.".to_owned()));
    }

    let is_running = runtime.services.store.find(&id).await?.status == Status::Running;
    let prepare =
        |flags: &[String]| RunContext::resume(&runtime.services.home, &state.workspace, &state.setup, false, flags);
    // A live process may have keys without which this one cannot prepare the run at all. It then does its own checking.
    if !is_running || prepare(&pending).is_ok() {
        pending.extend_from_slice(&flags);
        prepare(&pending)?;
    }
    runtime.services.store.post(&id, &InboxItem::Reload { flags, with_system: false }).await?;
    Ok(())
}
