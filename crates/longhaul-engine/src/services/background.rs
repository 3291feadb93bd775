//! The list of the runs that agents have set going, and that nobody follows.

use std::sync::Arc;

use parking_lot::Mutex;

/// Clones share the list. A run is on it once for each of its drives.
#[derive(Clone, Default)]
pub(crate) struct BackgroundRuns(Arc<Mutex<Vec<String>>>);

/// Keeps a run on the list until it is dropped.
pub(crate) struct Listed {
    list: BackgroundRuns,
    run: String,
}

impl BackgroundRuns {
    pub(crate) fn add(&self, run: &str) -> Listed {
        self.0.lock().push(run.to_owned());
        Listed { list: self.clone(), run: run.to_owned() }
    }

    pub(crate) fn contains(&self, run: &str) -> bool {
        self.0.lock().iter().any(|listed| listed == run)
    }

    pub(crate) fn ids(&self) -> Vec<String> {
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
