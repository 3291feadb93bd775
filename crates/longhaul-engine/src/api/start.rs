//! Starting a run, and handing a run to whoever is to drive it.

use std::path::Path;
use std::sync::Arc;

use longhaul_core::event::{EarlierRun, Event};
use longhaul_core::public::publish;
use longhaul_core::state::RunState;
use longhaul_core::text;
use longhaul_store::{Placement, RunSummary};
use tokio_util::sync::CancellationToken;

use super::following::Follower;
use crate::driver::drive_here;
use crate::run::context::RunContext;
use crate::run::recorder::{Recorder, local_time, stamp};
use crate::run_id::new_run_id;
use crate::{Drive, Result, Runtime};

const BRIEFING_CHARACTERS: usize = 160;

impl Runtime {
    /// Stores a new run, and begins to drive it. `flags` are `KEY=VALUE` settings.
    pub async fn start(&self, workspace: &Path, task: &str, flags: &[String]) -> Result<Drive> {
        let run_context = RunContext::prepare(&self.services.home, workspace, flags)?;
        self.start_as(new_run_id(), run_context, task).await
    }

    pub(crate) async fn start_as(&self, id: String, run_context: RunContext, task: &str) -> Result<Drive> {
        let (workspace, task) = (run_context.workspace.root().to_owned(), run_context.message(&id, task).await?);
        let earlier = self.runs(Some(&workspace), run_context.setup.settings.context.recent_runs.into()).await?;
        let (setup, name) = (Box::new(run_context.setup.clone()), run_context.setup.lead().to_owned());
        let brief = text::brief(&task, BRIEFING_CHARACTERS);
        let events = [
            Event::RunStarted { workspace, task: brief, setup, earlier_runs: earlier.iter().map(briefing).collect() },
            Event::AgentStarted { name: name.clone(), assignment: None, files: Some(run_context.overview()) },
            Event::Said { text: task.clone(), sent: local_time() },
        ];
        let records: Vec<_> = (1..).zip(events).map(|(seq, event)| stamp(seq, &name, event)).collect();
        let mut state = RunState::start(&records[0]).expect("the first record starts the run");
        records[1..].iter().for_each(|record| state.apply(record));

        let placement = self.placement_for(&id, &run_context);
        let journal = self.services.store.create(&id, &task, &records, &state, placement).await?;
        let (drive, audience, cancel) = Drive::new(&self.services.store, &id, 0);
        records.into_iter().for_each(|record| audience.send(publish(&id, record)));
        self.dispatch(
            run_context,
            Recorder::new(journal, state, audience, self.services.home.terms(), placement),
            cancel,
        )
        .await;
        Ok(drive)
    }

    /// A worker has neither this program's own tools and hooks, nor a key that was given as a flag. Nor does it know
    /// that an agent has set a run going.
    pub(super) fn placement_for(&self, id: &str, run_context: &RunContext) -> Placement {
        let can_move = run_context.withheld_flags.is_empty()
            && run_context.setup.extensions.is_empty()
            && !self.services.background.contains(id);
        if self.services.store.is_clustered() && can_move { Placement::Queued } else { Placement::Here }
    }

    pub(super) async fn dispatch(&self, run_context: RunContext, recorder: Recorder, cancel: CancellationToken) {
        if recorder.placement == Placement::Here {
            return drop(drive_here(self.services.clone(), Arc::new(self.clone()), run_context, recorder, cancel));
        }
        let Recorder { journal, state, audience, .. } = recorder;
        let run = journal.id().to_owned();
        Follower { runtime: self.clone(), run, cursor: state.seq, audience, cancel, ends_with_turn: true }
            .start(self.following);
        journal.release().await;
    }
}

fn briefing(run: &RunSummary) -> EarlierRun {
    EarlierRun {
        id: run.id.clone(),
        date: jiff::tz::TimeZone::system().to_datetime(run.started).strftime("%F").to_string(),
        task: text::brief(&run.task, BRIEFING_CHARACTERS),
        status: run.status.name().to_owned(),
        result: text::brief(&run.result, BRIEFING_CHARACTERS),
    }
}
