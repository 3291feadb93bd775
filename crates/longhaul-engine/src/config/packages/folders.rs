//! Listing and copying the files of a package, within limits.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use tempfile::NamedTempFile;

pub(super) const MAX_BYTES: u64 = 200 << 20;
pub(super) const MAX_FILES: usize = 20_000;

pub(super) fn too_large() -> io::Error {
    io::Error::other(format!("it has over {MAX_FILES} files or {} MB", MAX_BYTES >> 20))
}

fn walk(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    WalkBuilder::new(folder)
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build()
        .flatten()
}

/// Whether `entry` is a link to anything but a file within `folder`. Such a link could lead anywhere.
fn is_unsafe_link(entry: &DirEntry, folder: &Path) -> bool {
    if entry.depth() == 0 || !entry.path_is_symlink() {
        return false;
    }
    let Ok(target) = entry.path().canonicalize() else { return true };
    let Ok(folder) = folder.canonicalize() else { return true };
    !target.starts_with(folder) || !target.is_file()
}

/// The first link in `folder` that leads to a folder or to something outside, relative to it.
pub(super) fn find_unsafe_link(folder: &Path) -> Option<PathBuf> {
    let link = walk(folder).find(|entry| is_unsafe_link(entry, folder))?;
    Some(link.path().strip_prefix(folder).unwrap_or(link.path()).to_owned())
}

/// The files below `folder`, relative to it. Links to anything outside are left out.
pub(crate) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let ordinary = walk(folder).filter(move |entry| entry.path().is_file() && !is_unsafe_link(entry, folder));
    ordinary.filter_map(move |entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
}

/// Makes `to` a copy of `from`, wholly or not at all. What was there is removed only once the copy is complete.
pub(crate) fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let parent = to.parent().unwrap_or(to);
    fs::create_dir_all(parent)?;
    let staging = tempfile::Builder::new().prefix(".new-").tempdir_in(parent)?;
    let staged = staging.path().join("new");

    // They are listed before any is copied, since the copy may lie within `from`.
    let listed: Vec<PathBuf> = files(from).take(MAX_FILES + 1).collect();
    let mut bytes = 0;
    for (index, file) in listed.iter().enumerate() {
        let original = from.join(file);
        bytes += original.metadata()?.len();
        if index >= MAX_FILES || bytes > MAX_BYTES {
            return Err(too_large());
        }
        let copy = staged.join(file);
        fs::create_dir_all(copy.parent().unwrap_or(&staged))?;
        fs::copy(&original, &copy)?;
    }

    if to.symlink_metadata().is_ok() {
        fs::rename(to, staging.path().join("old"))?;
    }
    fs::rename(staged, to)
}

/// Copies `from` to `to`, which is in `folder`. The copy is staged, so that a full disk leaves the old file whole.
pub(super) fn copy_file(from: &Path, to: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let staged = NamedTempFile::new_in(folder)?;
    fs::write(&staged, fs::read(from)?)?;
    staged.persist(to)?;
    Ok(())
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
