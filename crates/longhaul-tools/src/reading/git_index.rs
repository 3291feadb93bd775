//! Finds a file in git's index, whose format `man gitformat-index` describes. It costs no process, as asking git would.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{git_folder, git_setting_values, main_repository, matching};

const HEADER_BYTES: usize = 12;
/// An entry begins with this much of what `stat` said of its file.
const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;
/// From this version on, a name is given by how it differs from the one before.
const COMPRESSED_VERSION: u32 = 4;

/// A file that git tracks.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TrackedFile {
    /// The top folder of its repository.
    pub(crate) top: PathBuf,
    /// Its path from there.
    pub(crate) name: String,
    /// There are several during a conflict.
    pub(crate) versions: Vec<IndexEntry>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct IndexEntry {
    /// 0, or which side of a conflict this is.
    pub(crate) stage: u16,
    pub(crate) object_id: Vec<u8>,
    bytes: u64,
    modified: SystemTime,
}

impl TrackedFile {
    /// Whether the file is as git last recorded it. If not, its content may still be the same.
    pub(crate) fn is_untouched(&self) -> bool {
        let Ok(metadata) = self.top.join(&self.name).metadata() else { return false };
        let modified = metadata.modified().ok();
        self.versions.iter().any(|entry| entry.bytes == metadata.len() && Some(entry.modified) == modified)
    }
}

/// The indexes that have been read so far, by the top folders of their repositories.
#[derive(Default)]
pub(crate) struct Indexes(HashMap<PathBuf, Index>);

impl Indexes {
    /// `None` if git does not track the resolved `file`.
    pub(crate) fn find(&mut self, file: &Path) -> Option<TrackedFile> {
        let top = file.ancestors().find(|folder| folder.join(".git").exists())?;
        let name = file.strip_prefix(top).ok()?.to_string_lossy().replace('\\', "/");
        let index = self.0.entry(top.to_owned()).or_insert_with(|| Index::read(top));

        let mut versions = Vec::new();
        for part in &index.parts {
            // Git cannot use a damaged index either, so what comes after the damage does not matter.
            let _ = collect_entries(part, index.id_bytes, name.as_bytes(), &mut versions);
        }
        if versions.is_empty() { None } else { Some(TrackedFile { top: top.to_owned(), name, versions }) }
    }
}

#[derive(Default)]
struct Index {
    /// There are several under `core.splitIndex`.
    parts: Vec<Vec<u8>>,
    id_bytes: usize,
}

impl Index {
    fn read(top: &Path) -> Self {
        let Some(folder) = git_folder(top) else { return Self::default() };
        let mut files = vec![folder.join("index")];
        files.extend(matching(&folder.join("sharedindex.*")));
        // Opening a pipe would wait for ever.
        files.retain(|file| file.is_file());
        let parts = files.iter().filter_map(|file| std::fs::read(file).ok()).collect();

        let settings = main_repository(top).unwrap_or(folder).join("config");
        let is_sha256 = git_setting_values(&settings, &["objectformat"]).iter().any(|format| format == "sha256");
        Self { parts, id_bytes: if is_sha256 { 32 } else { 20 } }
    }
}

/// Adds the entries for `wanted` to `found`. `None` if the index is damaged.
fn collect_entries(index: &[u8], id_bytes: usize, wanted: &[u8], found: &mut Vec<IndexEntry>) -> Option<()> {
    let is_compressed = number_at(index, 4)? >= COMPRESSED_VERSION;
    let count = number_at(index, 8)?;
    let mut rest = index.get(HEADER_BYTES..)?;
    let mut name: Vec<u8> = Vec::new();

    for _ in 0..count {
        let flags_at = STAT_BYTES + id_bytes;
        let flags = u16::from_be_bytes(*rest.get(flags_at..)?.first_chunk::<2>()?);
        let mut at = flags_at + if flags & EXTENDED_FLAG == 0 { 2 } else { 4 };

        let dropped = if is_compressed { read_varint(rest, &mut at)? } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        let name_end = at + memchr::memchr(0, rest.get(at..)?)?;
        name.extend_from_slice(&rest[at..name_end]);

        if name == wanted {
            let since_epoch = Duration::new(u64::from(number_at(rest, 8)?), number_at(rest, 12)?);
            found.push(IndexEntry {
                stage: (flags >> 12) & 3,
                object_id: rest[STAT_BYTES..flags_at].to_vec(),
                bytes: u64::from(number_at(rest, 36)?),
                modified: SystemTime::UNIX_EPOCH + since_epoch,
            });
        }
        let length = if is_compressed { name_end + 1 } else { (name_end + 1).next_multiple_of(8) };
        rest = rest.get(length..)?;
    }
    Some(())
}

fn number_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk::<4>()?))
}

/// Reads git's number of variable length at `at`, and moves that past it.
fn read_varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
