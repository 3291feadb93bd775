//! Search across workspaces.

use longhaul_store::Hit;

use crate::{Result, Runtime};

/// Searches all runs of `runtime`'s home, whatever their workspace. A server's member has a home of their own.
pub async fn search_all(runtime: &Runtime, query: &str, most: usize) -> Result<Vec<Hit>> {
    let store = &runtime.services.store;
    let workspaces = store.workspaces().await?;
    Ok(store.search_each_run(&workspaces, query, most).await?)
}
