//! The engine's side of a cluster's worker: driving a run that was handed over, for as long as it has work to do.

use std::sync::Arc;
use std::time::Duration;

use longhaul_core::event::{About, Event, Status};
use longhaul_core::ids::{ROOT, RunId};
use longhaul_store::{Loaded, Placement, StoreError, Subject};
use tokio_util::sync::CancellationToken;

use crate::api::{for_root, opening_events};
use crate::driver::{drive_here, inbox_has_work};
use crate::run::context::RunContext;
use crate::run::drive::EventSender;
use crate::run::recorder::Recorder;
use crate::{Continue, Error, Result, Runtime};

/// Does what there is to do for a run or a schedule. Returns how soon to do that again unasked, if at all. After
/// an error, any worker may try again. A run is let go after its current step once `release` is cancelled.
pub async fn work_on(runtime: &Runtime, subject: &Subject, release: CancellationToken) -> Result<Option<Duration>> {
    if runtime.services.draining.is_cancelled() {
        return Ok(Some(Duration::ZERO));
    }
    match subject {
        Subject::Schedule(id) => runtime.work_on_schedule(*id).await,
        Subject::Run(id) => work_until_released(runtime, id, release).await,
    }
}

/// Has every run that [`work_on`] drives let go once its current request or call is over.
pub fn drain(runtime: &Runtime) {
    runtime.services.draining.cancel();
}

async fn work_until_released(runtime: &Runtime, id: &RunId, release: CancellationToken) -> Result<Option<Duration>> {
    // With a token of its own, this run can be drained while the worker's other runs go on.
    let mut own = runtime.clone();
    own.services.draining = runtime.services.draining.child_token();
    let drain_on_release = async {
        release.cancelled().await;
        drain(&own);
        std::future::pending().await
    };

    let outcome = tokio::select! {
        outcome = Box::pin(work_on_run(&own, id)) => outcome,
        never = drain_on_release => never,
    };
    match outcome {
        Err(Error::Store(StoreError::NoSuchRun(_))) => Ok(None),
        outcome => outcome,
    }
}

async fn work_on_run(runtime: &Runtime, id: &RunId) -> Result<Option<Duration>> {
    let status = runtime.services.store.find(id).await?.status;
    match status {
        Status::Running => drive(runtime, id).await,
        Status::Cancelled => Ok(None),
        _ => {
            resume_for_late_input(runtime, id).await?;
            Ok(None)
        }
    }
}

/// Sees to input that came as the turn was ending. Resuming puts the run in the queue again.
async fn resume_for_late_input(runtime: &Runtime, id: &RunId) -> Result<()> {
    let store = &runtime.services.store;
    let inbox = store.inbox(id).await?;
    if inbox.is_empty() {
        return Ok(());
    }
    let tree = store.load(id).await?.state.tree;
    if !inbox_has_work(&inbox, &tree) {
        return Ok(());
    }

    match runtime.resume(id, Continue::default()).await {
        Ok(_) => Ok(()),
        Err(problem @ (Error::Setup(_) | Error::Input(_))) => record_problem(runtime, id, &problem).await,
        Err(error) => Err(error),
    }
}

/// Claims the run, and drives it until its turn stops or this worker lets go of it.
async fn drive(runtime: &Runtime, id: &RunId) -> Result<Option<Duration>> {
    let services = &runtime.services;
    let journal = services.store.claim(id).await?;
    let placement = journal.placement().await?;
    let Loaded { state, damaged } = services.store.load(id).await?;
    if state.turn.status != Status::Running || placement == Placement::Here {
        journal.release().await;
        return Ok(None);
    }
    let run_context = match RunContext::resume(&services.home, &state.workspace, &state.setup, false, &[]) {
        Ok(run_context) => run_context,
        Err(problem) => {
            journal.release().await;
            record_problem(runtime, id, &problem).await?;
            return Ok(None);
        }
    };

    let mut events = Vec::new();
    if placement == Placement::Queued {
        events.push(Event::Notice { text: "A worker has taken the run up.".to_owned(), about: Some(About::Placed) });
    }
    events.extend(opening_events(&state, &run_context, &damaged, placement == Placement::Worker));
    let mut recorder =
        Recorder::new(journal, state, EventSender::nobody(), services.home.member_policy(), Placement::Worker);
    recorder.record_all(for_root(events), None).await?;

    let task = drive_here(services.clone(), Arc::new(runtime.clone()), run_context, recorder, CancellationToken::new());
    let again_in = match task.await {
        Ok(Some(outcome)) => outcome?,
        // This process is ending.
        Ok(None) => return Ok(Some(Duration::ZERO)),
        Err(panic) => {
            record_problem(runtime, id, &Error::Setup(panic.to_string())).await?;
            return Ok(None);
        }
    };

    // Input for a run that a worker holds wakes no workflow, so the inbox is checked here.
    let has_input = !services.store.inbox(id).await?.is_empty();
    Ok(if has_input { Some(Duration::ZERO) } else { again_in })
}

/// Puts `problem` in the journal, since the run's owner cannot see a worker's log. A turn that was going on is paused.
async fn record_problem(runtime: &Runtime, id: &RunId, problem: &Error) -> Result<()> {
    let journal = runtime.services.store.claim(id).await?;
    let state = runtime.services.store.load(id).await?.state;

    let text = format!("A worker could not take the run up. {problem}");
    let event = if state.turn.status == Status::Running {
        Event::TurnEnded(state.turn.ending(Status::Paused, text))
    } else {
        Event::notice(text)
    };
    let mut recorder = Recorder::without_readers(journal, state);
    recorder.record(ROOT, event).await?;
    recorder.journal.release().await;
    Ok(())
}
