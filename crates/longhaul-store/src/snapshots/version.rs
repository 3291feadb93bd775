//! What is at a path: as the file system tells it, and as a snapshot keeps it.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::database::{Row, SqlResult};

/// The bits of a mode that give the kind of file, and their values for a folder and for a symbolic link.
pub(super) const KIND: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const LINK: u32 = 0o120_000;

/// In place of a hash, for what is there but is not kept. A file's stamp follows, to tell when it changes.
pub(super) const UNCOVERED: &str = "!";
/// In place of a hash, for a folder that its tool makes again.
pub(super) const REBUILT: &str = "~";
/// What [`Version::from_row`] reads.
pub(super) const COLUMNS: &str = "hash, mode, stamp, time, attributes";

/// Clocks tick coarsely, and on some file systems only every two seconds.
pub(super) const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// One path in a snapshot. Two are equal if they have the same kind, permissions and content.
#[derive(Debug, Clone)]
pub struct Version {
    pub(super) hash: String,
    /// As in `stat`: the kind of file, and its permissions.
    pub(super) mode: u32,
    /// See [`Stat::stamp`].
    pub(super) stamp: String,
    pub(super) changed_ms: i64,
    /// The hash of the chunk that holds its extended attributes, or empty if it has none. They play no part in
    /// equality, since other programs set them at any time.
    pub(super) attributes: String,
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && (self.is_folder() || self.hash == other.hash)
    }
}

impl Version {
    pub(super) fn from_row(row: &Row) -> SqlResult<Self> {
        Ok(Self {
            hash: row.get("hash")?,
            mode: row.get("mode")?,
            stamp: row.get("stamp")?,
            changed_ms: row.get("time")?,
            attributes: row.get("attributes")?,
        })
    }

    /// Whether snapshots keep its content.
    pub fn is_covered(&self) -> bool {
        !self.hash.starts_with(UNCOVERED) && !self.is_rebuilt()
    }

    pub fn is_rebuilt(&self) -> bool {
        self.hash == REBUILT
    }

    pub fn is_folder(&self) -> bool {
        self.mode & KIND == FOLDER
    }

    pub fn is_link(&self) -> bool {
        self.mode & KIND == LINK
    }

    pub fn permissions(&self) -> u32 {
        self.mode & !KIND
    }

    /// The BLAKE3 hash of its content, in hexadecimal, if it is covered.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn has_attributes_of(&self, other: &Self) -> bool {
        self.attributes == other.attributes
    }

    /// When it last changed, in milliseconds since 1970.
    pub fn changed_ms(&self) -> i64 {
        self.changed_ms
    }

    /// When the file or rebuilt folder was made, where the file system tells. Moving it does not change that.
    pub fn born_ms(&self) -> Option<i64> {
        self.stamp.split(' ').nth(2)?.parse().ok()
    }

    pub(super) fn size(&self) -> Option<u64> {
        self.stamp.split(' ').next()?.parse().ok()
    }
}

/// What the file system tells of a path without the file being read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stat {
    pub(super) mode: u32,
    pub(super) size: u64,
    changed: Duration,
    born: Option<Duration>,
}

impl Stat {
    /// `None` if nothing is at `path` that a snapshot could hold.
    pub(super) fn at(path: &Path) -> io::Result<Option<Self>> {
        match path.symlink_metadata() {
            Ok(metadata) => Ok(Self::of(&metadata)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// `None` for a socket, a pipe or a device.
    pub(super) fn of(metadata: &Metadata) -> Option<Self> {
        if !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink()) {
            return None;
        }
        let (mode, changed) = mode_and_change(metadata);
        // A time in whole seconds is too coarse to say whether a file is older than a command.
        let born = since_1970(metadata.created()).filter(|born| born.subsec_nanos() != 0);
        let size = if metadata.is_dir() { 0 } else { metadata.len() };
        Some(Self { mode, size, changed, born })
    }

    pub(super) fn is_folder(&self) -> bool {
        self.mode & KIND == FOLDER
    }

    pub(super) fn is_link(&self) -> bool {
        self.mode & KIND == LINK
    }

    /// The size, the time of the last change, and the time of birth. It changes whenever the file does.
    pub(super) fn stamp(&self) -> String {
        let born = match self.born {
            Some(born) => born.as_millis().to_string(),
            None => "-".to_owned(),
        };
        format!("{} {} {born}", self.size, self.changed.as_nanos())
    }

    /// For how much longer a further change might not show in the stamp.
    pub(super) fn unsettled_for(&self) -> Duration {
        let tick = if self.changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
        let settled_at = SystemTime::UNIX_EPOCH + self.changed + tick;
        settled_at.duration_since(SystemTime::now()).unwrap_or_default()
    }

    pub(super) fn version(&self, hash: String, stamp: String) -> Version {
        Version { hash, mode: self.mode, stamp, changed_ms: self.changed.as_millis() as i64, attributes: String::new() }
    }
}

pub(super) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn since_1970(time: io::Result<SystemTime>) -> Option<Duration> {
    time.ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
}

/// The mode, and the time of the last change of any kind.
#[cfg(unix)]
fn mode_and_change(metadata: &Metadata) -> (u32, Duration) {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
    (metadata.mode(), changed)
}

#[cfg(not(unix))]
fn mode_and_change(metadata: &Metadata) -> (u32, Duration) {
    let kind = if metadata.is_symlink() {
        LINK
    } else if metadata.is_dir() {
        FOLDER
    } else {
        0
    };
    (kind, since_1970(metadata.modified()).unwrap_or_default())
}
