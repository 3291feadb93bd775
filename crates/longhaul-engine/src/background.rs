//! Runs that an agent has set going, and that nobody follows.

use std::sync::Arc;
use std::time::Duration;

use longhaul_store::StoreError;

use crate::services::Services;
use crate::{Drive, Error, Result, Runtime};

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Lists a run among those in the background until it is dropped.
struct Listed(Arc<Services>, String);

impl Drop for Listed {
    fn drop(&mut self) {
        let mut runs = self.0.background.lock();
        if let Some(at) = runs.iter().position(|run| *run == self.1) {
            runs.remove(at);
        }
    }
}

#[doc(hidden)]
impl Runtime {
    /// Has `begin` start or resume `run`, and returns at once. It is no error if the run is being driven already.
    pub(crate) async fn in_background(
        &self,
        run: &str,
        begin: impl Future<Output = Result<Option<Drive>>>,
    ) -> Result<()> {
        // First, so that the run is listed before it can take a step.
        self.services.background.lock().push(run.to_owned());
        let listed = Listed(Arc::clone(&self.services), run.to_owned());
        let drive = match begin.await {
            Ok(Some(drive)) => drive,
            Ok(None) | Err(Error::Store(StoreError::Busy(_))) => return Ok(()),
            Err(error) => return Err(error),
        };
        tokio::spawn(async move {
            let _listed = listed;
            let _ = drive.finish().await;
        });
        Ok(())
    }

    pub(crate) fn is_in_background(&self, run: &str) -> bool {
        self.services.background.lock().iter().any(|listed| listed == run)
    }

    /// The ids of the runs that agents have set going, and that this process still drives.
    pub fn background_runs(&self) -> Vec<String> {
        self.services.background.lock().clone()
    }

    /// Waits until those have ended or stopped. A program that exits sooner leaves them `interrupted`.
    pub async fn finish_background_runs(&self) {
        while !self.background_runs().is_empty() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
