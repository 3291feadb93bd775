//! Watching and stopping a snapshot from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// How far a snapshot has come with the files that it has to copy, for another thread to watch.
#[derive(Debug, Default)]
pub struct Progress {
    copied_files: AtomicU64,
    files: AtomicU64,
    copied_bytes: AtomicU64,
    bytes: AtomicU64,
    is_stopped: AtomicBool,
}

impl Progress {
    /// How many are done, and of how many.
    pub fn files(&self) -> (u64, u64) {
        (self.copied_files.load(Ordering::Relaxed), self.files.load(Ordering::Relaxed))
    }

    /// How many are done, and of how many.
    pub fn bytes(&self) -> (u64, u64) {
        (self.copied_bytes.load(Ordering::Relaxed), self.bytes.load(Ordering::Relaxed))
    }

    /// Makes the snapshot fail soon, unless it has nothing left to copy.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub(super) fn begin(&self, files: u64, bytes: u64) {
        self.copied_files.store(0, Ordering::Relaxed);
        self.copied_bytes.store(0, Ordering::Relaxed);
        self.files.store(files, Ordering::Relaxed);
        self.bytes.store(bytes, Ordering::Relaxed);
    }

    pub(super) fn add_file(&self) {
        self.copied_files.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn add_bytes(&self, bytes: u64) {
        self.copied_bytes.fetch_add(bytes, Ordering::Relaxed);
    }
}
