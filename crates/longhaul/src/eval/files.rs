//! The folder that holds an eval's work, and the reading, writing and copying of its files.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use longhaul_core::text;

/// A folder that has this file holds a finished eval.
pub(super) const REPORT_FILE: &str = "report.json";
/// Holds the hash of the suite, model and settings that the folder's work belongs to. No case can have this name.
const FINGERPRINT_FILE: &str = "order.txt";
/// How much of the fingerprint goes into a folder's name.
const FINGERPRINT_CHARACTERS: usize = 8;

/// Where evals go by default.
pub(super) fn cache_folder() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("longhaul-evals")
}

/// Chooses and makes the eval's folder. An unfinished eval with the same fingerprint is resumed, a finished one is not.
pub(super) fn prepare_folder(fingerprint: &str, suite: &str, given: Option<PathBuf>) -> Result<PathBuf> {
    let folder = given.unwrap_or_else(|| default_folder(fingerprint, suite));
    let folder = std::path::absolute(folder)?;
    ensure!(
        !folder.join(REPORT_FILE).exists(),
        "{} holds a finished eval. Name a new folder, or remove that one.",
        folder.display()
    );

    let fingerprint_file = folder.join(FINGERPRINT_FILE);
    let has_files = fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(
        !has_files || fs::read_to_string(&fingerprint_file).is_ok_and(|earlier| earlier == fingerprint),
        "{} holds other files, or the work of another suite, model or settings. Name a new folder.",
        folder.display()
    );

    let cannot_write = || format!("Cannot write to {}", folder.display());
    fs::create_dir_all(&folder).with_context(cannot_write)?;
    fs::write(&fingerprint_file, fingerprint).with_context(cannot_write)?;
    Ok(folder)
}

/// The first numbered folder in the cache that holds no finished eval.
fn default_folder(fingerprint: &str, suite: &str) -> PathBuf {
    let cache = cache_folder();
    let short_fingerprint = &fingerprint[..FINGERPRINT_CHARACTERS];
    let mut number = 1;
    loop {
        let folder = cache.join(format!("{suite}-{short_fingerprint}-{number}"));
        if !folder.join(REPORT_FILE).exists() {
            return folder;
        }
        number += 1;
    }
}

/// Keeps other evals out of `folder` until the returned file is dropped.
pub(super) fn lock_folder(folder: &Path) -> Result<File> {
    let file = File::open(folder.join(FINGERPRINT_FILE))?;
    ensure!(file.try_lock().is_ok(), "Another eval is at work in {}.", folder.display());
    Ok(file)
}

pub(super) fn read_text(file: &Path) -> Result<String> {
    let bytes = fs::read(file).with_context(|| format!("Cannot read {}", file.display()))?;
    let (decoded, _) = text::decode(&bytes);
    Ok(decoded.into_owned())
}

/// An eval that is killed leaves the whole file or none.
pub(super) fn write_atomically(file: &Path, content: &str) -> Result<()> {
    stage_and_rename(file, content).with_context(|| format!("Cannot write {}", file.display()))
}

fn stage_and_rename(file: &Path, content: &str) -> io::Result<()> {
    let folder = match file.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    fs::create_dir_all(folder)?;
    let staged = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&staged, content)?;
    staged.persist(file).map_err(|error| error.error)?;
    Ok(())
}

pub(super) fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let file_type = entry.file_type()?;
        let target = to.join(entry.file_name());
        #[cfg(unix)]
        if file_type.is_symlink() {
            std::os::unix::fs::symlink(entry.path().read_link()?, target)?;
            continue;
        }
        if file_type.is_dir() {
            copy_folder(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// Adds the names and contents of all that is in `folder` to `hasher`.
pub(super) fn hash_folder(folder: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(DirEntry::file_name);
    for entry in entries {
        hasher.update(entry.file_name().as_encoded_bytes());
        let file_type = entry.file_type()?;
        if file_type.is_dir() {
            hash_folder(&entry.path(), hasher)?;
        } else if file_type.is_file() {
            hasher.update_reader(File::open(entry.path())?)?;
        }
    }
    Ok(())
}
