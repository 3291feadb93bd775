//! One workflow for each run or schedule: attend to it, then sleep until a timer fires or somebody wakes it.
//!
//! Running workflows replay this code after an upgrade, so a change to what it does needs `patched`.
#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::sync::Arc;
use std::time::Duration;

use longhaul_engine::{Error, StoreError};
use longhaul_server::{Host, log};
use longhaul_store::WorkItem;
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, ContinueAsNewOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult};
use tokio_util::sync::CancellationToken;

pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// A worker that is silent for this long has been lost.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(6);
/// Temporal demands a limit. An attempt that reaches it goes on, and the next waits for it.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(3);
/// Steps, heartbeats and retries add nothing to a history. Rounds and signals do, so it starts afresh at this length.
const MOST_HISTORY: u32 = 200;

#[workflow]
#[derive(Default)]
pub struct Attendance {
    is_woken: bool,
}

#[workflow_methods]
impl Attendance {
    #[run(name = "longhaul")]
    pub async fn run(context: &mut WorkflowContext<Self>, errand: WorkItem) -> WorkflowResult<()> {
        loop {
            context.state_mut(|state| state.is_woken = false);
            let retry = RetryPolicy::builder().initial_interval(FIRST_RETRY).maximum_interval(LONGEST_RETRY).build();
            let options = ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
                .heartbeat_timeout(HEARTBEAT_TIMEOUT)
                .retry_policy(retry)
                // Or the worker that runs this would keep the runs to itself.
                .do_not_eagerly_execute(true)
                .build();
            let again = context.execute_activity(Attendant::attend, errand.clone(), options).await?;
            match again {
                _ if context.state(|state| state.is_woken) => {}
                // Waking a workflow that has ended starts it again, so a run that waits for a person costs nothing.
                None => return Ok(()),
                Some(Duration::ZERO) => {}
                Some(pause) => temporalio_sdk::workflows::select! {
                    _ = context.timer(pause) => {}
                    _ = context.wait_condition(|state: &Self| state.is_woken) => {}
                },
            }
            if context.history_length() > MOST_HISTORY {
                context.continue_as_new(errand.clone(), ContinueAsNewOptions::default())?;
            }
        }
    }

    #[signal]
    pub fn wake(&mut self, _: &mut SyncWorkflowContext<Self>, _nothing: ()) {
        self.is_woken = true;
    }
}

pub struct Attendant(pub(crate) Host);

#[activities]
impl Attendant {
    /// It goes on while Temporal is away. If Temporal has then given this attempt up, the run is let go after its
    /// current step, for the attempt that has replaced it.
    #[activity(name = "attend")]
    pub async fn attend(
        self: Arc<Self>,
        context: ActivityContext,
        errand: WorkItem,
    ) -> Result<Option<Duration>, ActivityError> {
        let beat = async {
            loop {
                let _ = context.record_heartbeat(()).await;
                tokio::time::sleep(HEARTBEAT).await;
            }
        };
        let recall = CancellationToken::new();
        let beat = futures_util::future::join(beat, async {
            context.cancelled().await;
            recall.cancel();
        });
        let outcome =
            tokio::select! { outcome = self.0.attend(&errand, recall.clone()) => outcome, (never, ()) = beat => never };
        outcome.map_err(|error| {
            if !matches!(error, Error::Store(StoreError::Busy(_))) {
                log(&format!("{errand}: {error}"));
            }
            error.into()
        })
    }
}
