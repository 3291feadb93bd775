//! What the parser has found, by the hash of the file's content. Known keys are masked before a text comes here.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use longhaul_documents::Reading;

use super::parser::Parsed;

const MOST_BYTES: u64 = 1 << 30;
const MOST_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The folder of the cache. It can be removed at any time.
pub fn document_cache(home: &Path) -> PathBuf {
    home.join("cache").join("documents")
}

pub(super) struct Entry {
    folder: PathBuf,
    file: PathBuf,
}

impl Entry {
    pub(super) fn of(home: &Path, bytes: &[u8], reading: &Reading) -> Self {
        let about = serde_json::json!([env!("CARGO_PKG_VERSION"), reading]).to_string();
        let key = blake3::Hasher::new().update(about.as_bytes()).update(bytes).finalize();
        let folder = document_cache(home);
        let file = folder.join(&key.to_hex()[..32]);
        Self { folder, file }
    }

    pub(super) fn load(&self) -> Option<Parsed> {
        serde_json::from_slice(&std::fs::read(&self.file).ok()?).ok()
    }

    /// If there is no room, the file is parsed again next time.
    pub(super) fn store(&self, parsed: &Parsed) {
        // An older text may have a key in it, and must go in any case.
        let _ = std::fs::remove_file(&self.file);
        prune(&self.folder);
        let _ = self.write(parsed);
    }

    fn write(&self, parsed: &Parsed) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        staged.write_all(&serde_json::to_vec(parsed)?)?;
        staged.persist(&self.file)?;
        Ok(())
    }
}

fn prune(folder: &Path) {
    let describe = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        let age = SystemTime::now().duration_since(metadata.modified().ok()?).unwrap_or_default();
        Some((age, metadata.len(), entry.path()))
    };
    let mut files = Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe));
    files.sort();
    let mut total = 0;
    for (age, bytes, path) in files {
        total += bytes;
        if total > MOST_BYTES || age > MOST_AGE {
            let _ = std::fs::remove_file(path);
        }
    }
}
