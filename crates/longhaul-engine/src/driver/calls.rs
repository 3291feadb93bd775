//! The road that every tool call takes, from the model's reply to its result in the journal.
//!
//! | Stage | Details in |
//! |---|---|
//! | 1. Plan | `corrections.rs`, `hooks.rs`, `planning.rs` |
//! | 2. Rule | `policy.rs`, `approval.rs`, `aside.rs` |
//! | 3. Snapshot, and record the start | `snapshots.rs` |
//! | 4. Run | `waits.rs`, `tool_requests.rs` |
//! | 5. Mask and bound | `hooks.rs`, `outputs.rs` |
//! | 6. Record the result | `run/recorder.rs`, which stores the event and sends it to the run's readers |
//!
//! [`Driver::begin`] goes through these in order. A call that has been started before goes to `recovery.rs` instead.

use longhaul_core::decide::OpenCall;
use longhaul_core::event::{Addressed, Answer, Effect, Event, Output, Recovery};
use longhaul_store::StoreError;
use longhaul_tools::{Failure, Outcome};
use tokio::sync::mpsc::Receiver;

use super::{Driver, Flow, Halt};
use crate::tools::{CallResult, Lookup, ModelRequest, PictureRequest, PlannedCall};

/// Why a call does not go on to its next stage.
pub(super) enum CallError {
    /// The call is not run. The model gets this text as its result, and the agent goes on.
    Refused(String),
    /// The call is not run yet. It gets this result, and its question stays open.
    PutAside(Box<CallResult>),
    /// The agent's loop stops, and the call stays open.
    Halt(Halt),
}

/// The result of a stage that may refuse the call.
pub(super) type CallFlow<T = ()> = Result<T, CallError>;

impl Driver {
    /// Takes the agent's open call further, from wherever the journal says that it stands.
    pub(super) async fn call(&mut self, mut open: OpenCall) -> Flow {
        let lookup = self.look_up_tool(&mut open);

        let result = match (&open.progress.started, &open.progress.answer) {
            (Some(recovery), _) => self.recover(&open, &lookup, recovery).await?,
            (None, _) if let Lookup::Unusable(Failure(problem)) = &lookup => error_result(problem.clone()),
            (None, Some(Answer::Text { text })) => CallResult::from(Outcome::text(text)),
            (None, Some(Answer::No { reason })) => {
                let text = format!("Not done: the user said no. {reason}");
                error_result(text.trim_end().to_owned())
            }
            (None, Some(Answer::Yes) | None) => match self.begin(&open, &lookup).await {
                Ok(()) => return Ok(()),
                Err(CallError::Refused(problem)) => error_result(problem),
                Err(CallError::PutAside(result)) => *result,
                Err(CallError::Halt(halt)) => return Err(halt),
            },
        };

        // A call that was recovered, answered or refused goes through only the last two stages.
        self.conclude_call(&open, result).await
    }

    /// Takes a call that has not been started through all six stages.
    async fn begin(&mut self, open: &OpenCall, lookup: &Lookup) -> CallFlow {
        // 1. Plan. The hooks come first, so that every later stage sees what will really run.
        let tool = self.check_call(open, lookup)?;
        let arguments = tool.tidy(open.call.arguments.clone());
        let arguments = self.run_pre_tool_hooks(&open.call.name, arguments).await?;
        let plan = self.plan(open, tool, &arguments, &[])?;
        let impact = self.impact_of(&plan);
        let PlannedCall { access, recovery, mut work, requests } = plan.call;

        // 2. Rule. If the user has to be asked, the agent halts here, and the call begins anew after a yes.
        let permission = self.authorize(open, &arguments, access, &recovery, impact).await?;

        // 3. Snapshot what the call may change, and record its start.
        let before = self.snapshot_before_call(&recovery, impact, permission).await?;
        if !before.read_only_paths.is_empty() {
            // A command's sandbox is part of its plan.
            work = self.plan(open, tool, &arguments, &before.read_only_paths)?.call.work;
        }
        let started = Event::ToolStarted {
            call: open.call.id.clone(),
            tool: open.call.name.clone(),
            arguments,
            recovery: recovery.clone(),
            snapshot: before.snapshot,
            only_reads: impact.only_reads,
        };
        if matches!(recovery, Recovery::Await { .. }) {
            let prepared = work.await?;
            return Ok(self.record_start_with_events(started, prepared).await?);
        }
        self.record_start(started, &recovery).await?;

        // 4. Run, and snapshot the same paths again.
        let mut result = self.run_work(&recovery, work, requests).await?;
        self.snapshot_after_call(before, impact, &mut result.outcome).await?;

        Ok(self.conclude_call(open, result).await?)
    }

    async fn conclude_call(&mut self, open: &OpenCall, mut result: CallResult) -> Flow {
        let command = self.command_of(open);
        result.events.extend(self.ask_about_hosts(&open.call.id, &command, &mut result.outcome));

        // 5. Mask and bound the result.
        let mut output = self.output_of(open, result.outcome, result.picture_request).await?;
        self.add_folder_rules(&mut output);

        // 6. Record it.
        self.record_result(open, output, result.events).await
    }

    /// The command that a call runs, or that of the job which it names. It is empty for any other call.
    fn command_of(&self, open: &OpenCall) -> String {
        let argument = |name: &str| open.call.arguments.get(name)?.as_str();
        let of_job = argument("id").and_then(|id| self.agent().state.jobs.get(id));
        argument("command").or(of_job.map(String::as_str)).unwrap_or_default().to_owned()
    }

    /// Finds the tool that the model means. This may rewrite the call.
    fn look_up_tool(&self, open: &mut OpenCall) -> Lookup {
        self.resume_call(open);
        self.resolve_alias(open);
        self.make_path_relative(open);
        let workspace = self.resources.workdir().map(|(workspace, _)| workspace);
        self.resources.tools.look_up(&mut open.call, workspace)
    }

    async fn record_start(&mut self, started: Event, recovery: &Recovery) -> Result<(), StoreError> {
        if *recovery == Recovery::Repeat {
            return self.record(started).await;
        }
        // Any other start is synced to disk, which makes it safe to remove the files of earlier commands.
        let jobs = self.shared.jobs.ids();
        self.record(started).await?;
        self.shared.remove_job_files(&jobs);
        Ok(())
    }

    /// For a call that does nothing but add events, such as one that starts an agent. They are recorded with its
    /// start, so they happen exactly once. The call stays open until `recovery.rs` finds that its wait is over.
    async fn record_start_with_events(&mut self, started: Event, prepared: CallResult) -> Result<(), StoreError> {
        if let Some(content) = prepared.content
            && let [(_, Event::Saved(artifact))] = prepared.events.as_slice()
        {
            self.shared.recorder.journal.put_bytes(&artifact.blob, content).await?;
        }

        let mut events = vec![(self.key.clone(), started)];
        events.extend(prepared.events);
        self.shared.record_together(events).await
    }

    /// Awaits a planned call's `work`, in the way that suits its kind. A tool's failure becomes its result.
    pub(super) async fn run_work(
        &mut self,
        recovery: &Recovery,
        work: impl Future<Output = Result<CallResult, Failure>>,
        requests: Option<Receiver<ModelRequest>>,
    ) -> Flow<CallResult> {
        let result = match recovery {
            // The lock is kept: the work is short, and no other agent may change a file between its plan and its end.
            Recovery::Verify { .. } | Recovery::Await { .. } => work.await,
            Recovery::Repeat | Recovery::Report => self.wait_for_tool(work, requests).await?,
            Recovery::Collect => self.wait_for_command(work).await?,
        };
        Ok(result.unwrap_or_else(|Failure(problem)| error_result(problem)))
    }

    /// Turns what a tool has returned into what the journal stores and the model sees.
    async fn output_of(
        &mut self,
        open: &OpenCall,
        mut outcome: Outcome,
        picture_request: PictureRequest,
    ) -> Flow<Output> {
        self.describe_pictures(&mut outcome, picture_request).await?;
        if let Some(arguments) = self.agent().state.window.arguments_of(&open.call.id).cloned() {
            self.run_post_tool_hooks(&open.call.name, arguments, &mut outcome).await?;
        }

        // Calling a tool loads its group.
        if let Some(group) = self.resources.tools.toolset.group_of(&open.call.name) {
            outcome.effects.push(Effect::Loaded { group: group.to_owned() });
        }
        Ok(self.mask_and_bound(outcome, open.room).await?)
    }

    /// Records `ToolFinished`, and in the same transaction the events that the tool has added.
    async fn record_result(&mut self, open: &OpenCall, output: Output, tool_events: Vec<Addressed>) -> Flow {
        let call = &open.call;
        // A call that was started has its arguments in `ToolStarted` already.
        let was_started = self.agent().state.window.arguments_of(&call.id).is_some();
        let arguments = if was_started { None } else { Some(call.arguments.clone()) };
        let finished = Event::ToolFinished { call: call.id.clone(), tool: call.name.clone(), output, arguments };

        let mut events = vec![(self.key.clone(), finished)];
        events.extend(tool_events);
        self.record_and_notify(events).await
    }
}

/// A result that tells the model of a `problem`.
pub(super) fn error_result(problem: String) -> CallResult {
    CallResult::from(Outcome::from(Failure(problem)))
}

impl From<Failure> for CallError {
    fn from(Failure(problem): Failure) -> Self {
        Self::Refused(problem)
    }
}

impl From<Halt> for CallError {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<StoreError> for CallError {
    fn from(error: StoreError) -> Self {
        Self::Halt(Halt::Store(error))
    }
}
