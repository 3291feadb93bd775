//! A workspace's snapshots, as the driver and `rewind` use them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longhaul_core::settings;
use longhaul_store::{Coverage, SnapshotId, Snapshots, Store, StoreError};
use longhaul_tools::Workspace;
use parking_lot::Mutex;

use crate::Config;
use crate::grants::workspace_key;

/// Within a turn, which may last for days; and at every stop.
const PRUNE_EVERY: SnapshotId = 200;

pub(crate) struct FileHistory {
    store: Store,
    root: PathBuf,
    coverage: Coverage,
    settings: settings::Snapshots,
    /// Opened when first needed: a run that only reads never does.
    open: Arc<Mutex<Option<Snapshots>>>,
}

impl FileHistory {
    pub(crate) fn new(store: &Store, config: &Config, workspace: &Workspace) -> Self {
        let (settings, root, workspace) =
            (config.settings.snapshots.clone(), workspace.root().to_owned(), workspace.clone());
        let skips = Arc::new(move |path: &Path| workspace.protection(path).is_some());
        let coverage =
            Coverage { most_file_bytes: settings.max_file_bytes.get(), skips, secrets: config.secrets.clone() };
        Self { store: store.clone(), root, coverage, settings, open: Arc::default() }
    }

    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (open, store, root) = (Arc::clone(&self.open), self.store.clone(), self.root.clone());
        longhaul_store::blocking(move || {
            let mut slot = open.lock();
            let snapshots = slot.take().map_or_else(|| store.snapshots(&workspace_key(&root), &root), Ok)?;
            work(slot.insert(snapshots))
        })
        .await
    }

    /// The inner error says why the workspace has no snapshots.
    pub(crate) async fn take(&self) -> Result<Result<SnapshotId, String>, StoreError> {
        let coverage = self.coverage.clone();
        if !self.settings.enabled {
            return Ok(Err("snapshots.enabled is false".to_owned()));
        }
        let taken = self.with(move |snapshots| snapshots.take(&coverage)).await?;
        if taken.as_ref().is_ok_and(|id| id % PRUNE_EVERY == 0) {
            self.prune().await?;
        }
        Ok(taken)
    }

    pub(crate) async fn prune(&self) -> Result<(), StoreError> {
        let (age, most) = (self.settings.keep_for.0, self.settings.keep_last.get());
        self.with(move |snapshots| snapshots.prune(age, most)).await
    }
}
