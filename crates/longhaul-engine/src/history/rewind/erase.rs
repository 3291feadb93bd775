//! Dropping a run's snapshots when the run is deleted.

use std::collections::BTreeSet;

use longhaul_core::ids::RunId;
use longhaul_store::{Erasure, Selection, SnapshotId, blocking};

use crate::Result;
use crate::disk::workspace_key;
use crate::history::authorship::{Ends, Scopes, Timeline};
use crate::services::Services;

/// Drops all that only `run` needs of its workspace's snapshots. Its journal must still be there; its workspace
/// need not.
pub(crate) async fn erase_snapshots(services: &Services, run: &RunId) -> Result<()> {
    let summary = services.store.find(run).await?;
    let selection = Selection { workspace: Some(summary.workspace.clone()), ..Selection::default() };
    let mut others = services.store.runs(selection, u64::MAX).await?;
    others.retain(|other| other.id != run.as_str());

    let mut erasure = Erasure { run: run.to_string(), is_last: others.is_empty(), ..Erasure::default() };
    if !erasure.is_last {
        erasure.named = named_snapshots(services, run).await?;
    }
    // A fork begins with a copy of its source's first event, and so has the same start.
    for relative in others.iter().filter(|other| other.started == summary.started) {
        let snapshots = named_snapshots(services, &RunId::new(&relative.id)).await?;
        for id in snapshots {
            erasure.shared_with.insert(id, relative.id.clone());
        }
    }

    let store = services.store.clone();
    let root = summary.workspace;
    Ok(blocking(move || store.erase_snapshots(&workspace_key(&root), &root, &erasure)).await?)
}

async fn named_snapshots(services: &Services, run: &RunId) -> Result<BTreeSet<SnapshotId>> {
    let timeline = Timeline::read(&services.store, run, 1, &Scopes::new(), &Ends::new()).await?;
    Ok(timeline.snapshots)
}
