//! The cache of parsed documents and recognised pages, by the hash of the file's content. Known keys are masked before
//! a text comes here.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use longhaul_documents::ReadOptions;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Raise it when the readers change what they give, so that no file is read in the earlier way.
const READERS_VERSION: u32 = 3;
const MAX_BYTES: u64 = 1 << 30;
const FILE_NAME_DIGITS: usize = 32;
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The folder of the cache. It can be removed at any time.
pub fn document_cache(home: &Path) -> PathBuf {
    home.join("cache").join("documents")
}

pub(super) struct Entry {
    folder: PathBuf,
    file: PathBuf,
}

impl Entry {
    pub(super) fn of(home: &Path, bytes: &[u8], reading: &ReadOptions) -> Self {
        let about = serde_json::json!([env!("CARGO_PKG_VERSION"), READERS_VERSION, reading]).to_string();
        Self::new(home, &about, bytes)
    }

    /// What `recogniser` has read on a page of the file with `hash`. It was paid for, so it outlasts an upgrade.
    pub(super) fn of_page(home: &Path, hash: &blake3::Hash, page: usize, recogniser: &str) -> Self {
        let about = serde_json::json!([recogniser, page]).to_string();
        Self::new(home, &about, hash.as_bytes())
    }

    fn new(home: &Path, about: &str, bytes: &[u8]) -> Self {
        let key = blake3::Hasher::new().update(about.as_bytes()).update(bytes).finalize();
        let folder = document_cache(home);
        let file = folder.join(&key.to_hex()[..FILE_NAME_DIGITS]);
        Self { folder, file }
    }

    pub(super) fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = std::fs::read(&self.file).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// If there is no room, the file is parsed again next time.
    pub(super) fn store(&self, content: &impl Serialize) {
        // An older text may have a key in it, and must go in any case.
        let _ = std::fs::remove_file(&self.file);
        prune(&self.folder);
        let _ = self.write(content);
    }

    fn write(&self, content: &impl Serialize) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        staged.write_all(&serde_json::to_vec(content)?)?;
        staged.persist(&self.file)?;
        Ok(())
    }
}

/// The fields are in this order so that the newest file sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CachedFile {
    age: Duration,
    bytes: u64,
    path: PathBuf,
}

impl CachedFile {
    fn describe(entry: std::fs::DirEntry) -> Option<Self> {
        let metadata = entry.metadata().ok()?;
        let age = SystemTime::now().duration_since(metadata.modified().ok()?).unwrap_or_default();
        Some(Self { age, bytes: metadata.len(), path: entry.path() })
    }
}

/// Removes the files that are too old, and the oldest ones beyond the size limit.
fn prune(folder: &Path) {
    let Ok(entries) = std::fs::read_dir(folder) else { return };
    let mut files: Vec<CachedFile> = entries.flatten().filter_map(CachedFile::describe).collect();
    files.sort();

    let mut total = 0;
    for file in files {
        total += file.bytes;
        if total > MAX_BYTES || file.age > MAX_AGE {
            let _ = std::fs::remove_file(file.path);
        }
    }
}
