//! How a tool reaches other runs.

use futures_util::future::BoxFuture;
use longhaul_core::ids::RunId;

use super::context::RunContext;
use crate::Result;

/// Starting a run takes the whole engine, which in turn holds the tools. So `Runtime` hands them this much of itself.
pub(crate) trait RunControl: Send + Sync {
    /// Has a live run read its settings and its system afresh.
    fn request_reload<'a>(&'a self, run: &'a RunId) -> BoxFuture<'a, Result<()>>;

    /// Returns as soon as the run is stored.
    fn start_in_background<'a>(
        &'a self,
        run: &'a RunId,
        run_context: RunContext,
        task: &'a str,
    ) -> BoxFuture<'a, Result<()>>;

    /// Returns at once. It is no error if the run is being driven already.
    fn resume_in_background<'a>(&'a self, run: &'a RunId, reload_system: bool) -> BoxFuture<'a, Result<()>>;
}
