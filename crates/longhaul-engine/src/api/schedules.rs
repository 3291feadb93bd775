//! Making, listing and removing schedules.

use std::path::Path;

use crate::run::context::RunContext;
use crate::schedule::{self, Missed, Schedule, Timing, When};
use crate::{Result, Runtime};

impl Runtime {
    /// Stores a schedule. `flags` are the `KEY=VALUE` settings of its runs.
    pub async fn schedule(
        &self,
        workspace: &Path,
        task: &str,
        when: &When,
        missed: Missed,
        flags: &[String],
    ) -> Result<Schedule> {
        let timing = Timing::parse(when)?;
        // Settings that would fail every run are refused now, and not when the first is due.
        let run_context = RunContext::prepare(&self.services.home, workspace, flags)?;
        let flags = schedule::storable_flags(&run_context)?;

        let workspace = run_context.workspace.root();
        let task = run_context.checked_text(task)?;
        schedule::add_schedule(&self.services, workspace, task, timing, missed, flags, None).await
    }

    /// The schedules of a workspace, or of all.
    pub async fn schedules(&self, workspace: Option<&Path>) -> Result<Vec<Schedule>> {
        schedule::schedules(&self.services, workspace).await
    }

    /// Removes a schedule. A run that it has started goes on.
    pub async fn unschedule(&self, id: u64) -> Result<()> {
        schedule::unschedule(&self.services, id).await
    }

    /// Times that pass while a schedule is paused are not made up for.
    pub async fn pause_schedule(&self, id: u64, paused: bool) -> Result<()> {
        schedule::pause_schedule(&self.services, id, paused).await
    }
}
