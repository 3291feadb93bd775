//! A workspace's snapshots, as the driver and `rewind` use them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use longhaul_core::event::FileChange;
use longhaul_core::ids::RunId;
use longhaul_core::settings;
use longhaul_store::{Limits, Moment, Progress, Scope, SnapshotId, Snapshots, Store, StoreError, Taken};
use longhaul_tools::Workspace;
use parking_lot::Mutex;

use crate::config::Config;
use crate::disk::workspace_key;

/// Old snapshots are dropped at every stop, and after this many within a turn, which may last for days.
const PRUNE_EVERY: SnapshotId = 200;

pub(crate) const DISABLED: &str = "snapshots.enabled is false";
/// The folder of tasks' worktrees.
pub(crate) const WORKTREES: &str = ".worktrees";

/// Clones share the open database.
#[derive(Clone)]
pub(crate) struct FileHistory {
    store: Store,
    pub(crate) workspace: Workspace,
    settings: settings::Snapshots,
    /// Opened when first needed: a run that only reads never does.
    open: Arc<Mutex<Option<Snapshots>>>,
    /// Whether a snapshot has looked at the whole workspace.
    has_scanned: Arc<AtomicBool>,
}

impl FileHistory {
    pub(crate) fn new(store: &Store, config: &Config, workspace: &Workspace) -> Self {
        Self {
            store: store.clone(),
            workspace: workspace.clone(),
            settings: config.settings.snapshots.clone(),
            open: Arc::default(),
            has_scanned: Arc::default(),
        }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.settings.enabled
    }

    pub(crate) fn short_command(&self) -> Duration {
        self.settings.short_command.0
    }

    fn limits(&self) -> Limits {
        Limits {
            files: self.settings.max_files.get(),
            bytes: self.settings.max_bytes.get(),
            file_bytes: self.settings.max_file_bytes.get(),
        }
    }

    /// Does `work` with the open database, on a thread that may block.
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let history = self.clone();
        longhaul_store::blocking(move || {
            let root = history.workspace.root();
            let mut slot = history.open.lock();
            let snapshots = match slot.take() {
                Some(snapshots) => snapshots,
                None => history.store.snapshots(&workspace_key(root), root)?,
            };
            work(slot.insert(snapshots))
        })
        .await
    }

    /// The scope of a file tool's `changes`. It works in `folder`: the workspace, or a task's worktree.
    pub(crate) fn scope_of<'a>(&self, folder: &Path, changes: impl IntoIterator<Item = &'a FileChange>) -> Scope {
        let Ok(prefix) = folder.strip_prefix(self.workspace.root()) else { return Scope::Whole };
        Scope::of_files(changes.into_iter().map(|change| prefix.join(&change.path)))
    }

    /// What a snapshot of `scope` could not bring back, as absolute paths. Nothing is copied.
    pub(crate) async fn uncovered(&self, scope: Scope) -> Result<Vec<PathBuf>, StoreError> {
        if !self.is_enabled() {
            return Ok(Vec::new());
        }
        let limits = self.limits();
        self.with(move |snapshots| snapshots.uncovered(&scope, &limits)).await
    }

    /// `None` if snapshots are turned off.
    pub(crate) async fn take(
        &self,
        run: &RunId,
        scope: Scope,
        moment: Moment,
        progress: Arc<Progress>,
    ) -> Result<Option<Taken>, StoreError> {
        if !self.is_enabled() {
            return Ok(None);
        }
        if scope == Scope::Whole {
            self.has_scanned.store(true, Ordering::Relaxed);
        }

        let run = run.clone();
        let limits = self.limits();
        let taken = self.with(move |snapshots| snapshots.take(&run, &scope, moment, &limits, &progress)).await?;
        if taken.id % PRUNE_EVERY == 0 {
            self.prune().await?;
        }
        Ok(Some(taken))
    }

    /// The snapshot for the end of a turn in which files may have changed. Only commands call for a look at all of them.
    pub(crate) async fn take_at_stop(&self, run: &RunId, has_jobs: bool) -> Result<Option<SnapshotId>, StoreError> {
        let is_whole = has_jobs || self.has_scanned.load(Ordering::Relaxed);
        let scope = if is_whole { Scope::Whole } else { Scope::Paths(BTreeSet::new()) };
        let Some(taken) = self.take(run, scope, Moment::AfterChange, Arc::default()).await? else { return Ok(None) };
        self.prune().await?;
        Ok(Some(taken.id))
    }

    /// The paths that changed from snapshot `before` to snapshot `after`, as far as an agent may know of them.
    pub(crate) async fn changed(&self, before: SnapshotId, after: SnapshotId) -> Result<BTreeSet<String>, StoreError> {
        let mut paths = BTreeSet::new();
        for change in self.with(move |snapshots| snapshots.changes(before, after)).await? {
            let is_rebuilt = change.before.iter().chain(&change.after).any(|version| version.is_rebuilt());
            if change.before != change.after && !is_rebuilt && !is_protected(&self.workspace, &change.path) {
                paths.insert(change.path);
            }
        }
        Ok(paths)
    }

    async fn prune(&self) -> Result<(), StoreError> {
        let age = self.settings.keep_for.0;
        let most = self.settings.keep_last.get();
        self.with(move |snapshots| snapshots.prune(age, most)).await
    }
}

/// Whether file tools refuse `path`. Snapshots keep such a file, but its content is never shown or copied elsewhere.
pub(crate) fn is_protected(workspace: &Workspace, path: &str) -> bool {
    workspace.protection(&workspace.root().join(path)).is_some()
}
