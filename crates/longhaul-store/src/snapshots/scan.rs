//! Walking a workspace, without reading any file.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::version::{Stat, is_missing};
use super::{Limits, Listing, Scope, Snapshots, budget, names, rebuilt};
use crate::{Result, StoreError};

/// Whether a snapshot keeps an entry's content, or why it does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cover {
    Covered,
    Rebuilt,
    TooLarge,
    Unreadable,
    /// It lies in a folder that turned out too large.
    Omitted,
}

pub(super) struct Entry {
    pub(super) path: String,
    pub(super) stat: Stat,
    pub(super) cover: Cover,
    /// How many of the entries that follow lie in this one.
    pub(super) descendants: usize,
}

pub(super) struct Scan {
    /// What the walk came to. What is not covered here, and is not rebuilt, cannot be brought back.
    pub(super) walked: Vec<Entry>,
    /// What was looked at by its name alone.
    pub(super) looked_up: Vec<Entry>,
    /// Paths that stay as they were last seen.
    pub(super) skipped: Vec<String>,
}

impl Snapshots {
    /// `known` is what was last seen in `scope`.
    pub(super) fn scan(&self, scope: &Scope, limits: &Limits, known: &Listing) -> Result<Scan> {
        let mut walk = Walk { snapshots: self, limits, entries: Vec::new() };
        let mut scan = Scan { walked: Vec::new(), looked_up: Vec::new(), skipped: Vec::new() };
        match scope {
            Scope::Paths(paths) => self.scan_paths(paths, known, &mut walk, &mut scan)?,
            _ if self.root == self.home => {}
            _ => walk.enter("", &self.root, usize::MAX).map_err(|error| StoreError::io(&self.root, &error))?,
        }
        scan.walked = walk.entries;

        let disk = if self.database.postgres().is_none() { Some(self.home.as_path()) } else { None };
        budget::fit(&mut scan.walked, limits, known, disk);
        self.look_into_unlisted_folders(limits, known, &mut scan);
        Ok(scan)
    }

    fn scan_paths(&self, paths: &BTreeSet<String>, known: &Listing, walk: &mut Walk, scan: &mut Scan) -> Result<()> {
        // The real folders on the way, so that nothing is reached through a link. `""` is the workspace.
        let mut folders = HashSet::from([""]);
        let ancestors: BTreeSet<&str> = paths.iter().flat_map(|path| names::ancestors(path)).collect();
        for path in ancestors {
            if !folders.contains(parent(path)) {
                continue;
            }
            let Some(stat) = self.stat(path)? else { continue };
            if stat.is_folder() {
                folders.insert(path);
            }
            if stat.is_folder() && known.get(path).is_some_and(|version| version.is_folder()) {
                scan.skipped.push(path.to_owned());
            } else {
                scan.looked_up.push(Entry::new(path, stat, walk.limits));
            }
        }

        for path in paths.iter().filter(|path| folders.contains(parent(path))) {
            if let Some(stat) = self.stat(path)? {
                walk.add(Entry::new(path, stat, walk.limits), &self.full_path(path));
            }
        }
        Ok(())
    }

    /// What was once covered stays covered, though the folder around it is no longer listed. Otherwise a command could
    /// make a folder look rebuilt, or fill it up, and then change its files for good.
    fn look_into_unlisted_folders(&self, limits: &Limits, known: &Listing, scan: &mut Scan) {
        let is_unlisted = |entry: &&Entry| entry.stat.is_folder() && entry.cover != Cover::Covered;
        let mut unlisted: HashSet<&str> =
            scan.walked.iter().filter(is_unlisted).map(|entry| entry.path.as_str()).collect();
        // A folder comes before what it holds.
        for path in known.keys() {
            if !unlisted.contains(parent(path)) {
                continue;
            }
            match Stat::at(&self.full_path(path)) {
                Ok(None) => {}
                Ok(Some(stat)) => {
                    if stat.is_folder() {
                        unlisted.insert(path);
                    }
                    scan.looked_up.push(Entry::new(path, stat, limits));
                }
                Err(_) => {
                    unlisted.insert(path);
                    scan.skipped.push(path.clone());
                }
            }
        }
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>> {
        let full_path = self.full_path(path);
        Stat::at(&full_path).map_err(|error| StoreError::io(&full_path, &error))
    }

    pub(super) fn full_path(&self, path: &str) -> PathBuf {
        self.root.join(names::decode(path))
    }
}

fn parent(path: &str) -> &str {
    names::ancestors(path).next_back().unwrap_or_default()
}

impl Entry {
    fn new(path: &str, stat: Stat, limits: &Limits) -> Self {
        let is_too_large = stat.size > limits.file_bytes.min(limits.bytes);
        let cover = if is_too_large { Cover::TooLarge } else { Cover::Covered };
        Self { path: path.to_owned(), stat, cover, descendants: 0 }
    }

    /// Whether `known` has it as it is now, so that it need not be read.
    pub(super) fn is_stored(&self, known: &Listing) -> bool {
        known.get(&self.path).is_some_and(|version| {
            version.is_covered() && version.mode == self.stat.mode && version.stamp == self.stat.stamp()
        })
    }
}

struct Walk<'a> {
    snapshots: &'a Snapshots,
    limits: &'a Limits,
    /// Each folder is followed by what it holds.
    entries: Vec<Entry>,
}

impl Walk<'_> {
    /// Adds `entry`, and all that is in it.
    fn add(&mut self, entry: Entry, full_path: &Path) {
        if !entry.stat.is_folder() || entry.cover != Cover::Covered {
            self.entries.push(entry);
            return;
        }
        let index = self.entries.len();
        let path = entry.path.clone();
        self.entries.push(entry);
        let most = usize::try_from(self.limits.files).unwrap_or(usize::MAX);
        match self.enter(&path, full_path, most) {
            Ok(()) => self.entries[index].descendants = self.entries.len() - index - 1,
            Err(error) => {
                self.entries.truncate(index + 1);
                self.entries[index].cover = match error.kind() {
                    io::ErrorKind::FileTooLarge => Cover::TooLarge,
                    // It has gone since it was listed.
                    _ if is_missing(&error) => Cover::Covered,
                    _ => Cover::Unreadable,
                };
            }
        }
    }

    /// Adds what is in `folder`. It gives up, with `FileTooLarge`, as soon as that is over `most` entries.
    fn enter(&mut self, folder: &str, full_path: &Path, most: usize) -> io::Result<()> {
        let children = list_children(full_path, most)?;
        let start = self.entries.len();
        for (name, stat) in children {
            let mut path = names::encode(&name);
            if !folder.is_empty() {
                path = format!("{folder}/{path}");
            }
            let mut entry = Entry::new(&path, stat, self.limits);
            let full_path = full_path.join(name);
            if stat.is_folder() {
                if full_path == self.snapshots.home {
                    continue;
                }
                if rebuilt::is_rebuilt(&full_path) {
                    entry.cover = Cover::Rebuilt;
                } else if self.snapshots.too_large.contains(&path) {
                    entry.cover = Cover::TooLarge;
                }
            }
            self.add(entry, &full_path);
            if self.entries.len() - start > most {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
        }
        Ok(())
    }
}

/// Reads a whole folder, so that only one is open at a time. It fails with `FileTooLarge` past `most` entries.
fn list_children(folder: &Path, most: usize) -> io::Result<Vec<(OsString, Stat)>> {
    let mut children = Vec::new();
    for child in std::fs::read_dir(folder)? {
        let child = child?;
        let metadata = match child.metadata() {
            Ok(metadata) => metadata,
            Err(error) if is_missing(&error) => continue,
            Err(error) => return Err(error),
        };
        if let Some(stat) = Stat::of(&metadata) {
            children.push((child.file_name(), stat));
        }
        if children.len() > most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
    // They are sorted, so that the same files give the same choice of what to leave out.
    children.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    Ok(children)
}
