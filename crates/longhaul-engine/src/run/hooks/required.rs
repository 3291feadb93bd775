//! A run never goes on without the hooks that guarded it, unless the user says so.

use longhaul_core::event::Setup;
use longhaul_core::settings::HookPoint;

use crate::config::Config;
use crate::extension::Extensions;
use crate::{Error, Result};

/// The points at which a hook can keep something from happening.
const GUARD_POINTS: [HookPoint; 5] =
    [HookPoint::UserPromptSubmit, HookPoint::PreToolUse, HookPoint::PostToolUse, HookPoint::PreModel, HookPoint::Stop];
const HOW_TO_DROP_HOOKS: &str =
    "To go on without, pass --drop-hooks to `longhaul resume` or `longhaul send`, or `drop_hooks` in a program.";

impl Extensions {
    /// The points among the `names` that a run or a schedule has noted, for which this process has no hook.
    fn missing_guards(&self, names: &[String]) -> Vec<HookPoint> {
        let is_missing = |point: &HookPoint| names.contains(&point.extension_name()) && !self.has_hook(*point);
        GUARD_POINTS.into_iter().filter(is_missing).collect()
    }

    /// Refuses to start a run for a schedule that was made under the hooks in `names`, unless this process has them.
    pub(crate) fn require_for_schedule(&self, names: &[String]) -> Result<()> {
        if let Some(point) = self.missing_guards(names).first() {
            return Err(Error::Setup(format!(
                "This schedule was made under a program's {point:?} hook, so only that program can start its runs. To \
                 do without the hook, remove the schedule and add it again."
            )));
        }
        Ok(())
    }
}

/// Refuses to continue a run that was set up as `earlier`, if `config` lacks hooks that it had.
pub(crate) fn require_hooks(earlier: &Setup, config: &Config) -> Result<()> {
    if let Some(point) = config.extensions.missing_guards(&earlier.extensions).first() {
        return Err(Error::Setup(format!(
            "This run is guarded by a program's {point:?} hook, so it waits for that program to continue it. \
             {HOW_TO_DROP_HOOKS}"
        )));
    }
    if earlier.has_workspace_hooks && !config.has_workspace_hooks {
        return Err(Error::Setup(format!(
            "This run is guarded by hooks from its workspace's settings, which are gone or not trusted here. Put them \
             back, and run `longhaul trust`. {HOW_TO_DROP_HOOKS}"
        )));
    }
    Ok(())
}

/// Refuses to take a message for a live run, if only the program that drives it can check messages.
pub(crate) fn require_message_hook(setup: &Setup, config: &Config) -> Result<()> {
    if config.extensions.missing_guards(&setup.extensions).contains(&HookPoint::UserPromptSubmit) {
        return Err(Error::Setup("A program checks this run's messages, so send yours through that.".to_owned()));
    }
    Ok(())
}

/// `setup`, for a run that may go on without the hooks that it had.
pub(crate) fn without_required_hooks(setup: &Setup) -> Setup {
    Setup { extensions: Vec::new(), has_workspace_hooks: false, ..setup.clone() }
}

/// `setup`, for a run whose turn is over. A program's `Stop` hook is no longer required, since it checks one turn's
/// answer (for example against the type that Python's `output` names), and the next turn may want another.
pub(crate) fn between_turns(setup: &Setup) -> Setup {
    let mut setup = setup.clone();
    setup.extensions.retain(|name| *name != HookPoint::Stop.extension_name());
    setup
}
