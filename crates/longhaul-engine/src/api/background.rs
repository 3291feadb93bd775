//! Starting and resuming runs on an agent's behalf.

use futures_util::future::BoxFuture;
use longhaul_core::ids::RunId;
use longhaul_store::StoreError;

use crate::run::context::RunContext;
use crate::run::control::RunControl;
use crate::{Continue, Drive, Error, Result, Runtime};

impl RunControl for Runtime {
    fn request_reload<'a>(&'a self, run: &'a RunId) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.reload(run, &[]))
    }

    fn start_in_background<'a>(
        &'a self,
        run: &'a RunId,
        run_context: RunContext,
        task: &'a str,
    ) -> BoxFuture<'a, Result<()>> {
        let begin = async move { self.start_prepared(run, run_context, task).await.map(Some) };
        Box::pin(in_background(self, run, begin))
    }

    fn resume_in_background<'a>(&'a self, run: &'a RunId, reload_system: bool) -> BoxFuture<'a, Result<()>> {
        let how = Continue { reload_system, ..Continue::default() };
        Box::pin(in_background(self, run, self.resume(run, how)))
    }
}

/// Awaits `begin`, and lists `run` as a background run for as long as the resulting drive lasts.
async fn in_background(
    runtime: &Runtime,
    run: &RunId,
    begin: impl Future<Output = Result<Option<Drive>>>,
) -> Result<()> {
    // The run must be listed before it can take a step.
    let listed = runtime.services.background.add(run);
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
