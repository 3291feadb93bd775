//! Keeping a run's stored outline true across rewinds.

use longhaul_core::ids::RunId;
use longhaul_core::views::Outline;
use longhaul_store::Store;

use crate::Result;

/// The outline of run `id`, which is folded afresh after each rewind.
pub(super) async fn current_outline(store: &Store, id: &RunId) -> Result<Outline> {
    let stored = store.view::<Outline>(id).await?;
    if !stored.has_new_rewind() {
        return Ok(stored);
    }

    let mut outline = Outline::new(store.not_rewound(id).await?);
    let seq = store.catch_up(id, 0, &mut outline).await?;
    // On a full disk the outline is right all the same, and the next reader folds it again.
    let _ = store.store_view(id, seq, &outline).await;
    Ok(outline)
}
