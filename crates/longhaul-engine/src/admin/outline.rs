//! Keeping a run's stored outline true across rewinds.

use longhaul_core::ids::RunId;
use longhaul_core::views::{Outline, View};
use longhaul_store::Store;

use crate::Result;

/// The outline of run `id`, which is folded afresh after each rewind.
pub(super) async fn current_outline(store: &Store, id: &RunId) -> Result<Outline> {
    let stored = store.view::<Outline>(id).await?;
    if !stored.has_new_rewind() {
        return Ok(stored);
    }

    let mut outline = Outline::new(store.not_rewound(id).await?);
    let mut seq = 0;
    loop {
        let page = store.read(id, seq).await?;
        let Some(last) = page.last() else { break };
        for record in &page {
            outline.apply(record);
        }
        seq = last.seq;
    }
    // On a full disk the outline is right all the same, and the next reader folds it again.
    let _ = store.store_view(id, seq, &outline).await;
    Ok(outline)
}
