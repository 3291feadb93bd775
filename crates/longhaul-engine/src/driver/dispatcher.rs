//! Drives a turn: gives a [`Driver`] to each agent that has something to do, and ends the turn when none has.
//!
//! `scheduling.rs` says which agents those are, and `turn_end.rs` records how the turn ended.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use longhaul_store::{Interest, Signal, StoreError};
use tokio::sync::Mutex;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Driver;
use super::shared::{RunGuard, SharedRun};
use crate::run::context::RunContext;
use crate::run::control::RunControl;
use crate::run::recorder::Recorder;
use crate::services::Services;
use crate::services::traces::Exporter;

/// How this process has let go of a run. `None` means that the turn has ended or stopped. A duration means that it has
/// not, and says how soon a worker should continue it.
type DriveOutcome = Result<Option<Duration>, StoreError>;

/// Drives a run in this process, on a task of its own. The task gives `None` if the runtime was halted.
pub(crate) fn drive_here(
    services: Services,
    control: Arc<dyn RunControl>,
    run_context: RunContext,
    recorder: Recorder,
    cancel: CancellationToken,
) -> JoinHandle<Option<DriveOutcome>> {
    let stopped = CancellationToken::new();
    if let Some(exporter) = Exporter::new(&run_context.config) {
        let run = recorder.journal.id().clone();
        services.exports.spawn(exporter.follow(services.store.clone(), run, stopped.clone()));
    }

    let drives = services.drives.clone();
    let shutdown = services.shutdown.clone();
    // Here and below, boxes keep what is seldom needed out of the memory that every live run holds.
    let turns = Box::pin(drive_turns(stopped.drop_guard(), services, control, run_context, recorder, cancel));
    drives.spawn(shutdown.run_until_cancelled_owned(turns))
}

/// Drives a turn, and another whenever a message came too late for the last. However this ends, dropping the guard
/// tells the exporter of traces that the run has stopped.
async fn drive_turns(
    _stop_exporter: DropGuard,
    services: Services,
    control: Arc<dyn RunControl>,
    run_context: RunContext,
    recorder: Recorder,
    cancel: CancellationToken,
) -> DriveOutcome {
    let mut shared = SharedRun::new(services, control, Arc::new(run_context), recorder, cancel);
    loop {
        let mutex = Arc::new(Mutex::new(shared));
        let mut guard = RunGuard::lock(Arc::clone(&mutex)).await;
        let continue_after = match drive_turn(&mut guard).await {
            Ok(continue_after) => continue_after,
            Err(error) => {
                guard.report_interruption(&error);
                return Err(error);
            }
        };
        drop(guard);

        let ended = Arc::into_inner(mutex).expect("every driver has ended").into_inner();
        match Box::pin(ended.release_or_restart()).await {
            Some(restarted) => shared = restarted,
            None => return Ok(continue_after),
        }
    }
}

async fn drive_turn(shared: &mut RunGuard) -> DriveOutcome {
    let mut drivers = JoinSet::new();
    let wake = Arc::clone(&shared.wake);
    let store = shared.services.store.clone();
    let mut inbox_signals = store.listen(shared.run(), Interest::Inbox);
    let mut queued_messages = shared.services.queued.arrivals();
    if store.is_shared() {
        shared.jobs.withdraw_unstarted();
    }
    Box::pin(shared.warn_about_setup()).await?;
    shared.send_word();

    // The store's signal that ended the last wait, if it was one.
    let mut signal = Some(Signal::Look);
    loop {
        // Take in what has happened.
        if let Some(error) = shared.store_error.take() {
            return Err(error);
        }
        if signal == Some(Signal::Reconnected) {
            shared.recorder.journal.confirm().await?;
        }
        if signal != Some(Signal::InboxEmpty) {
            shared.take_inbox(Vec::new(), None).await?;
        }

        // Start the agents that can go on.
        start_drivers(shared, &mut drivers);
        if drivers.is_empty() {
            return end_or_park(shared).await;
        }

        // Sleep until a driver ends, an agent may have new work, or the inbox may have changed.
        let next_change = async {
            tokio::select! {
                Some(ended) = drivers.join_next() => {
                    if let Err(error) = ended {
                        resume_unwind(error.into_panic());
                    }
                    None
                }
                () = wake.notified() => None,
                Ok(()) = queued_messages.changed() => None,
                signal = inbox_signals.next() => Some(signal),
            }
        };
        signal = shared.unlocked(next_change).await;
    }
}

fn start_drivers(shared: &mut RunGuard, drivers: &mut JoinSet<()>) {
    shared.retry_at.retain(|_, retry_at| *retry_at > Instant::now());
    for key in shared.ready_agents() {
        let stop = shared.cancel.child_token();
        shared.active.insert(key.clone(), stop.clone());
        drivers.spawn(Driver::drive(shared.mutex(), key, stop));
    }
}

/// With no driver at work, the turn ends, unless a worker is to continue it later.
async fn end_or_park(shared: &mut RunGuard) -> DriveOutcome {
    let Some(delay) = shared.delay_until_continued() else {
        Box::pin(shared.end_turn()).await?;
        return Ok(None);
    };
    if !delay.is_zero() {
        shared.recorder.park().await?;
    }
    Ok(Some(delay))
}
