//! Starting and resuming runs on an agent's behalf.

use futures_util::future::BoxFuture;
use longhaul_store::StoreError;

use crate::run::context::RunContext;
use crate::run::control::RunControl;
use crate::{Continue, Drive, Error, Result, Runtime};

impl RunControl for Runtime {
    fn request_reload<'a>(&'a self, run: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.reload(run, &[]))
    }

    fn start_in_background<'a>(
        &'a self,
        run: &'a str,
        run_context: RunContext,
        task: &'a str,
    ) -> BoxFuture<'a, Result<()>> {
        let begin = async move { self.start_as(run.to_owned(), run_context, task).await.map(Some) };
        Box::pin(in_background(self, run, begin))
    }

    fn resume_in_background<'a>(&'a self, run: &'a str, reload_system: bool) -> BoxFuture<'a, Result<()>> {
        let how = Continue { reload_system, ..Continue::default() };
        Box::pin(in_background(self, run, self.resume(run, how)))
    }
}

/// Lists `run` as in the background for as long as the drive lasts that `begin` gives.
async fn in_background(runtime: &Runtime, run: &str, begin: impl Future<Output = Result<Option<Drive>>>) -> Result<()> {
    // First, so that the run is listed before it can take a step.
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
