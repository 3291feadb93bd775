//! Ending the commands of a run that another process has taken over.

use std::collections::BTreeSet;
use std::time::Duration;

use longhaul_core::ids::RunId;
use longhaul_core::state::RunState;
use longhaul_store::{Loaded, StoreError};

use crate::services::Services;

/// How often a process that has lost a run looks whether its commands there are still wanted.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// For a process that has lost a run. The one that has it now collects a command if it can reach that command's
/// files, and else reports its outcome as unknown. So each is left alone until the journal no longer waits for it.
pub(super) fn end_orphans(services: &Services, run: &RunId, last_known: &RunState) {
    let services = services.clone();
    let run = run.clone();
    let mut own = last_known.tree.commands();
    tokio::spawn(async move {
        let jobs = services.jobs_of(&run);
        while !own.is_empty() {
            let awaited = match services.store.load(&run).await {
                Ok(Loaded { state, .. }) => state.tree.commands(),
                Err(StoreError::NoSuchRun(_)) => BTreeSet::new(),
                // While the store cannot be read, all of them may still be wanted.
                Err(_) => own.clone(),
            };
            for orphan in own.difference(&awaited) {
                jobs.stop(orphan).await;
            }
            own.retain(|job| awaited.contains(job) && !jobs.has_ended(job));
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    });
}
