//! Starting a run, and handing a run to whoever is to drive it.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;
use longhaul_core::event::{EarlierRun, Event, Record};
use longhaul_core::ids::RunId;
use longhaul_core::public::publish;
use longhaul_core::state::RunState;
use longhaul_core::text;
use longhaul_store::{Placement, RunSummary};
use tokio_util::sync::CancellationToken;

use super::following::Follower;
use crate::driver::drive_here;
use crate::run::context::RunContext;
use crate::run::recorder::{Recorder, local_time, new_record};
use crate::run_id::new_run_id;
use crate::{Drive, Result, Runtime};

/// How much of a task or a result is kept where it is only mentioned.
const MAX_SUMMARY_CHARACTERS: usize = 160;

impl Runtime {
    /// Stores a new run, and begins to drive it. `flags` are `KEY=VALUE` settings.
    pub async fn start(&self, workspace: &Path, task: &str, flags: &[String]) -> Result<Drive> {
        let run_context = RunContext::prepare(&self.services.home, workspace, flags)?;
        self.start_prepared(&new_run_id(), run_context, task).await
    }

    /// Starts a run whose id has been chosen, and whose settings have been checked.
    pub(crate) async fn start_prepared(&self, id: &RunId, run_context: RunContext, task: &str) -> Result<Drive> {
        let task = run_context.message(id, task).await?;
        let recent_runs = run_context.setup.settings.context.recent_runs;
        let earlier = self.runs(Some(run_context.workspace.root()), recent_runs.into()).await?;

        let records = first_records(&run_context, &task, &earlier);
        let mut state = RunState::start(&records[0]).expect("the first record starts the run");
        for record in &records[1..] {
            state.apply(record);
        }
        let placement = self.placement_for(id, &run_context);
        let journal = self.services.store.create(id, &task, &records, &state, placement).await?;

        let (drive, event_sender, cancel) = Drive::new(&self.services.store, id, 0);
        for record in records {
            event_sender.send(publish(id, record));
        }
        let recorder = Recorder::new(journal, state, event_sender, self.services.home.member_policy(), placement);
        self.dispatch(run_context, recorder, cancel).await;
        Ok(drive)
    }

    /// In a cluster, a run goes to a worker if it can. But a worker has neither this program's own tools and hooks, nor
    /// a key that was given as a flag. Nor does it know that an agent has started the run.
    pub(super) fn placement_for(&self, id: &RunId, run_context: &RunContext) -> Placement {
        let can_move = run_context.withheld_flags.is_empty()
            && run_context.setup.extensions.is_empty()
            && !self.services.background.contains(id);
        if self.services.store.is_clustered() && can_move { Placement::Queued } else { Placement::Here }
    }

    /// Drives the run in this process, or leaves it to a worker and follows it.
    pub(super) async fn dispatch(&self, run_context: RunContext, recorder: Recorder, cancel: CancellationToken) {
        if recorder.placement == Placement::Here {
            // The task goes on without its handle.
            drop(drive_here(self.services.clone(), Arc::new(self.clone()), run_context, recorder, cancel));
            return;
        }

        let Recorder { journal, state, event_sender, .. } = recorder;
        let run = journal.id().clone();
        let follower =
            Follower { runtime: self.clone(), run, cursor: state.seq, event_sender, cancel, ends_with_turn: true };
        follower.start(self.follow_interest);
        journal.release().await;
    }
}

/// The records with which every journal begins.
fn first_records(run_context: &RunContext, task: &str, earlier: &[RunSummary]) -> Vec<Record> {
    let name = run_context.setup.lead();
    let events = [
        Event::RunStarted {
            workspace: run_context.workspace.root().to_owned(),
            task: text::brief(task, MAX_SUMMARY_CHARACTERS),
            setup: Box::new(run_context.setup.clone()),
            earlier_runs: earlier.iter().map(earlier_run).collect(),
            copied_before: None,
        },
        Event::AgentStarted { name: name.to_owned(), assignment: None, files: Some(run_context.overview()) },
        Event::Said { text: task.to_owned(), sent: local_time() },
    ];
    (1..).zip(events).map(|(seq, event)| new_record(seq, name, event)).collect()
}

/// What a new run is told of an earlier one in its workspace.
fn earlier_run(run: &RunSummary) -> EarlierRun {
    EarlierRun {
        id: run.id.clone(),
        date: TimeZone::system().to_datetime(run.started).strftime("%F").to_string(),
        task: text::brief(&run.task, MAX_SUMMARY_CHARACTERS),
        status: run.status.name().to_owned(),
        result: text::brief(&run.result, MAX_SUMMARY_CHARACTERS),
    }
}
