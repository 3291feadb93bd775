//! The list of the runs that agents have started, and that nobody follows.

use std::sync::Arc;

use longhaul_core::ids::RunId;
use parking_lot::Mutex;

/// Clones share the list. A run is on it once for each of its drives.
#[derive(Clone, Default)]
pub(crate) struct BackgroundRuns(Arc<Mutex<Vec<RunId>>>);

/// Keeps a run on the list until it is dropped.
pub(crate) struct Listed {
    list: BackgroundRuns,
    run: RunId,
}

impl BackgroundRuns {
    pub(crate) fn add(&self, run: &RunId) -> Listed {
        self.0.lock().push(run.clone());
        Listed { list: self.clone(), run: run.clone() }
    }

    pub(crate) fn contains(&self, run: &RunId) -> bool {
        self.0.lock().contains(run)
    }

    pub(crate) fn ids(&self) -> Vec<RunId> {
        self.0.lock().clone()
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let mut runs = self.list.0.lock();
        if let Some(index) = runs.iter().position(|run| *run == self.run) {
            runs.remove(index);
        }
    }
}
