//! The engine's side of a cluster's worker: driving a run that was handed over, for as long as it has work to do.

use std::sync::Arc;
use std::time::Duration;

use longhaul_core::event::{About, Event, Status};
use longhaul_core::ids::ROOT;
use longhaul_store::{Loaded, Placement, StoreError, Subject};
use tokio_util::sync::CancellationToken;

use crate::api::opening;
use crate::driver::{calls_for_work, drive_here};
use crate::run::context::RunContext;
use crate::run::drive::Audience;
use crate::run::recorder::Recorder;
use crate::{Continue, Error, Result, Runtime};

/// Does what there is to do for a run or a schedule. Returns how soon to do that again unasked, if at all. After
/// an error, any worker may try again. A run is let go after its current step once `recall` is cancelled.
pub async fn attend(runtime: &Runtime, subject: &Subject, recall: CancellationToken) -> Result<Option<Duration>> {
    if runtime.services.draining.is_cancelled() {
        return Ok(Some(Duration::ZERO));
    }
    match subject {
        Subject::Schedule(id) => runtime.attend_to_schedule(*id).await,
        Subject::Run(id) => {
            let mut own = runtime.clone();
            own.services.draining = runtime.services.draining.child_token();
            let pass_on = async {
                recall.cancelled().await;
                drain(&own);
                std::future::pending().await
            };
            match tokio::select! { outcome = Box::pin(work_on(&own, id)) => outcome, never = pass_on => never } {
                Err(Error::Store(StoreError::NoSuchRun(_))) => Ok(None),
                outcome => outcome,
            }
        }
    }
}

/// Has every run that [`attend`] drives let go once its current request or call is over.
pub fn drain(runtime: &Runtime) {
    runtime.services.draining.cancel();
}

async fn work_on(runtime: &Runtime, id: &str) -> Result<Option<Duration>> {
    let status = runtime.services.store.find(id).await?.status;
    if status == Status::Cancelled {
        return Ok(None);
    } else if status != Status::Running {
        // Input that came as the turn was ending. Resuming hands the run over anew.
        let inbox = runtime.services.store.inbox(id).await?;
        if !inbox.is_empty() && calls_for_work(&inbox, &runtime.services.store.load(id).await?.state.tree) {
            match runtime.resume(id, Continue::default()).await {
                Err(problem @ (Error::Setup(_) | Error::Input(_))) => stop_for(runtime, id, &problem).await?,
                resumed => drop(resumed?),
            }
        }
        return Ok(None);
    }
    let journal = runtime.services.store.claim(id).await?;
    let (placement, Loaded { state, damaged }) = (journal.placement().await?, runtime.services.store.load(id).await?);
    if state.turn.status != Status::Running || placement == Placement::Here {
        journal.release().await;
        return Ok(None);
    }
    let run_context = match RunContext::resume(&runtime.services.home, &state.workspace, &state.setup, false, &[]) {
        Ok(run_context) => run_context,
        Err(problem) => {
            journal.release().await;
            return stop_for(runtime, id, &problem).await.map(|()| None);
        }
    };
    let placed = Event::Notice { text: "A worker has taken the run up.".to_owned(), about: Some(About::Placed) };
    let events = opening(&state, &run_context, &damaged, placement == Placement::Worker);
    let events = (placement == Placement::Queued).then_some(placed).into_iter().chain(events);
    let mut recorder =
        Recorder::new(journal, state, Audience::nobody(), runtime.services.home.terms(), Placement::Worker);
    recorder.record_all(events.map(|event| (ROOT.to_owned(), event)).collect(), None).await?;
    let driving = drive_here(
        runtime.services.clone(),
        Arc::new(runtime.clone()),
        run_context,
        recorder,
        CancellationToken::new(),
    );
    let again = match driving.await {
        Ok(Some(parting)) => parting?,
        // This process is ending.
        Ok(None) => return Ok(Some(Duration::ZERO)),
        Err(panic) => return stop_for(runtime, id, &Error::Setup(panic.to_string())).await.map(|()| None),
    };
    // Input for a run that a worker holds wakes no workflow.
    Ok(if runtime.services.store.inbox(id).await?.is_empty() { again } else { Some(Duration::ZERO) })
}

/// Tells the run's owner, who cannot see a worker's log.
async fn stop_for(runtime: &Runtime, id: &str, problem: &Error) -> Result<()> {
    let mut recorder =
        Recorder::unheard(runtime.services.store.claim(id).await?, runtime.services.store.load(id).await?.state);
    let (turn, text) = (&recorder.state.turn, format!("A worker could not take the run up. {problem}"));
    let event = if turn.status == Status::Running {
        Event::TurnEnded(turn.ending(Status::Paused, text))
    } else {
        Event::notice(text)
    };
    recorder.record(ROOT, event).await?;
    recorder.journal.release().await;
    Ok(())
}
