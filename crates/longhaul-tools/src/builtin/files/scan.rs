//! A breadth-first scan of a workspace, which stays quick because it stops after a given number of entries.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};

use crate::Workspace;

pub(super) struct ScanEntry {
    /// From the workspace's root, with `/` on every platform.
    pub(super) name: String,
    pub(super) is_folder: bool,
}

/// What git ignores and what is off limits is left out. Links count as files, and are not followed.
pub(super) struct Scan {
    /// Shallow ones first, and by name within a folder.
    pub(super) entries: Vec<ScanEntry>,
    /// The folders that were not read to their end. The root is `.`.
    pub(super) unfinished: Vec<String>,
}

impl Scan {
    /// Looks at no more than `limit` entries.
    pub(super) fn run(workspace: &Workspace, limit: usize) -> Self {
        let mut rules = ignore_rules(workspace.root());
        let mut entries = Vec::new();
        let mut pending = VecDeque::from([PathBuf::new()]);
        let mut left = limit;
        while let Some(folder) = pending.pop_front() {
            // One more than is wanted shows whether the folder has entries beyond the limit.
            let children = children(workspace, &folder, left + 1);
            let count = children.len();
            for (name, is_folder) in children.into_iter().take(left) {
                let path = folder.join(name);
                let absolute = workspace.root().join(&path);
                if workspace.protection(&absolute).is_some()
                    || rules.iter_mut().any(|rules| rules.matched(&path, is_folder).is_ignore())
                {
                    continue;
                }
                entries.push(ScanEntry { name: workspace.found(&absolute).name, is_folder });
                if is_folder {
                    pending.push_back(path);
                }
            }
            if count > left {
                pending.push_front(folder);
                break;
            }
            left -= count;
        }
        let unfinished = pending.iter().map(|folder| workspace.found(&workspace.root().join(folder)).name).collect();
        Self { entries, unfinished }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.unfinished.is_empty()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &ScanEntry> {
        self.entries.iter().filter(|entry| !entry.is_folder)
    }
}

/// Outside a repository a `.gitignore` still counts, but not one in a folder above the workspace.
fn ignore_rules(root: &Path) -> Vec<IncrementalIgnore> {
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    WalkBuilder::new(root)
        .hidden(false)
        .require_git(in_repository)
        .parents(in_repository)
        .git_global(in_repository)
        .build_matchers()
}

/// Up to `limit` names in `folder`, sorted, each with whether it is a folder.
fn children(workspace: &Workspace, folder: &Path, limit: usize) -> Vec<(OsString, bool)> {
    let Ok(entries) = workspace.handle().read_dir(Path::new(".").join(folder)) else { return Vec::new() };
    let mut children: Vec<(OsString, bool)> = entries
        .take(limit)
        .flatten()
        .map(|entry| (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
        .collect();
    children.sort();
    children
}

impl ScanEntry {
    /// Its path as an item of a comma-separated list, escaped so that a crafted name cannot break out of the list.
    pub(super) fn label(&self, workspace: &Workspace) -> String {
        let mut label = String::new();
        for letter in workspace.mask(self.name.clone()).chars() {
            if letter.is_control() || matches!(letter, '<' | '>' | '"' | '\u{2028}'..='\u{202e}') {
                label.extend(letter.escape_unicode());
            } else {
                label.push(letter);
            }
        }
        if self.is_folder {
            label.push('/');
        }
        if label.contains(',') { format!("\"{label}\"") } else { label }
    }
}
