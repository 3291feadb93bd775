//! Settles a call that has been started and has no result: one that a crash cut off, or one that waits for agents.
//!
//! The `Recovery` that was recorded with its start says how. Nothing that has an effect is run again blindly.

use longhaul_core::decide::OpenCall;
use longhaul_core::decide::waiting::{self, Progress};
use longhaul_core::event::{FileChange, Recovery, Wait};
use longhaul_tools::{Access, Failure, Outcome, Verdict, verify};

use super::calls::error_result;
use super::{Driver, Flow, Halt};
use crate::tools::{self, CallResult, Lookup};

impl Driver {
    pub(super) async fn recover(&mut self, open: &OpenCall, lookup: &Lookup, recovery: &Recovery) -> Flow<CallResult> {
        match recovery {
            Recovery::Repeat | Recovery::Collect => {}
            Recovery::Report => return Ok(unknown_result()),
            Recovery::Await { wait } => return self.result_of_wait(open, wait).await,
            Recovery::Verify { changes } => match self.verify_changes(lookup, changes) {
                Verdict::Done(outcome) => return Ok(CallResult::from(outcome)),
                Verdict::Unknown => return Ok(unknown_result()),
                Verdict::NotDone => {}
            },
        }
        self.run_again(open, lookup, recovery).await
    }

    /// Reads from the files' hashes whether `changes` have been made.
    fn verify_changes(&self, lookup: &Lookup, changes: &[FileChange]) -> Verdict {
        if matches!(lookup, Lookup::Unusable(_)) {
            return Verdict::Unknown;
        }
        match self.resources.workdir() {
            Ok((workspace, _)) => verify(workspace, changes),
            Err(_) => Verdict::Unknown,
        }
    }

    /// Plans the call anew, and runs it if the plan is still the one that was started. A command's work does not start
    /// the command a second time, but collects what its supervisor has kept.
    async fn run_again(&mut self, open: &OpenCall, lookup: &Lookup, recovery: &Recovery) -> Flow<CallResult> {
        let arguments = open.progress.arguments.as_ref().unwrap_or(&open.call.arguments);
        let planned = self.check_call(open, lookup).and_then(|tool| self.plan(open, tool, arguments, &[]));
        let plan = match planned {
            Ok(plan) if plan.call.recovery == *recovery => plan,
            Err(Failure(problem)) if *recovery != Recovery::Collect => return Ok(error_result(problem)),
            _ => return Ok(unknown_result()),
        };

        let changes_files = matches!(plan.call.access, Access::Command { .. }) && !plan.is_read_only_command;
        let mut result = self.run_work(recovery, plan.call.work, plan.call.requests).await?;
        if changes_files {
            let scope = self.snapshot_scope(recovery);
            self.snapshot_after_change(scope, &mut result.outcome).await?;
        }
        Ok(result)
    }

    /// The result of a call that waits for other agents. It halts the agent if they have not finished.
    async fn result_of_wait(&mut self, open: &OpenCall, wait: &Wait) -> Flow<CallResult> {
        let outcome = match waiting::progress(self.agent(), &open.key, wait) {
            Progress::Done(output) => {
                Outcome { text: output.text, is_error: output.is_error, effects: output.effects, ..Outcome::default() }
            }
            Progress::Tally(items) => {
                tools::summarise_items(&self.shared.services.store, self.shared.run(), items, open.room).await?
            }
            Progress::Pending | Progress::Start(_) => return Err(Halt::Wait),
        };
        Ok(CallResult::from(outcome))
    }
}

fn unknown_result() -> CallResult {
    let text = "The run was interrupted during this call, and the outcome is unknown: it may have been done in whole, \
                in part or not at all. Check before you try again.";
    error_result(text.to_owned())
}
