//! Which files a snapshot covers, and how it tells that one is unchanged without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;
use longhaul_core::secrets::Secrets;

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 2 << 30;
pub(super) const LINK: u32 = 0o120_000;
pub(super) const FOLDER: u32 = 0o040_000;
pub(super) const KIND: u32 = 0o170_000;

#[derive(Clone)]
pub struct Coverage {
    pub most_file_bytes: u64,
    /// Whether to leave out what lies at an absolute path.
    pub skips: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    /// A file that holds one of these is not copied.
    pub secrets: Secrets,
}

pub(super) struct Found {
    pub(super) path: String,
    pub(super) mode: u32,
    /// Changes whenever the file does.
    pub(super) stamp: String,
    /// False if the file is so fresh that a further change might not show in its stamp.
    pub(super) is_settled: bool,
    pub(super) changed_ms: i64,
    size: u64,
}

impl Found {
    /// Through a handle, since a running command may have put a link on the way since the scan.
    pub(super) fn content(&self, root: &Dir, coverage: &Coverage) -> Option<Vec<u8>> {
        match self.mode & KIND {
            FOLDER => Some(Vec::new()),
            LINK => Some(root.read_link_contents(&self.path).ok()?.to_str()?.into()),
            _ if self.size > coverage.most_file_bytes => None,
            _ => root.read(&self.path).ok().filter(|bytes| !coverage.secrets.occur_in(&String::from_utf8_lossy(bytes))),
        }
    }
}

pub(super) fn scan(root: &Path, coverage: &Coverage) -> Result<Vec<Found>, String> {
    let (skips, now) = (Arc::clone(&coverage.skips), SystemTime::now());
    let mut walk = ignore::WalkBuilder::new(root);
    // The workspace's own ignore files count whether or not it is a repository.
    walk.hidden(false)
        .parents(false)
        .git_global(false)
        .require_git(false)
        .filter_entry(move |entry| !skips(entry.path()));
    let (mut found, mut bytes) = (Vec::new(), 0);
    for entry in walk.build().flatten().filter(|entry| entry.depth() > 0) {
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
        let Some((path, metadata)) = path.zip(entry.metadata().ok()) else { continue };
        if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() {
            let ((mode, changed), size) = (identity(&metadata), metadata.len());
            // Clocks tick coarsely, and on some file systems only every two seconds.
            let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
            let is_settled = SystemTime::UNIX_EPOCH + changed + tick < now;
            let stamp = format!("{size} {}", changed.as_nanos());
            bytes += if size <= coverage.most_file_bytes { size } else { 0 };
            found.push(Found {
                path: path.replace(std::path::MAIN_SEPARATOR, "/"),
                mode,
                stamp,
                is_settled,
                changed_ms: changed.as_millis() as i64,
                size,
            });
        }
        if found.len() > MOST_FILES || bytes > MOST_BYTES {
            return Err(format!("it has over {MOST_FILES} files or {} GB that are not ignored", MOST_BYTES >> 30));
        }
    }
    Ok(found)
}

/// The mode, and the time of the last change of any kind.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> (u32, Duration) {
    use std::os::unix::fs::MetadataExt;
    (metadata.mode(), Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32))
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> (u32, Duration) {
    let kind = if metadata.is_symlink() {
        LINK
    } else if metadata.is_dir() {
        FOLDER
    } else {
        0
    };
    (
        kind,
        metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default(),
    )
}
