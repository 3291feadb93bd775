//! Answering a path that does not exist with the nearest ones that do.

use std::io::ErrorKind;

use super::scan::{Scan, ScanEntry};
use crate::workspace::WorkspacePath;
use crate::{Failure, Workspace};

const MAX_ENTRIES: usize = 5000;
const MAX_NAMED: usize = 5;
/// The Jaro-Winkler similarity from which a name is worth mentioning.
const MIN_SIMILARITY: f64 = 0.85;
/// The similarity given to a name that differs only in its extension.
const SAME_STEM_SIMILARITY: f64 = 0.99;

pub(super) struct Missing {
    pub(super) failure: Failure,
    /// The only file that has the same name, apart from letter case and folder.
    pub(super) namesake: Option<String>,
}

/// Fails if nothing is at `target`.
pub(super) fn require(workspace: &Workspace, target: &WorkspacePath) -> Result<(), Failure> {
    match check(workspace, target) {
        Some(missing) => Err(missing.failure),
        None => Ok(()),
    }
}

/// `None` if something is at `target`.
pub(super) fn check(workspace: &Workspace, target: &WorkspacePath) -> Option<Missing> {
    if workspace.handle().symlink_metadata(&target.path).err()?.kind() != ErrorKind::NotFound {
        return None;
    }
    let scan = Scan::run(workspace, MAX_ENTRIES);
    let hint = hint(workspace, &scan, &target.name);
    let failure = Failure(format!("{} does not exist.{hint}", target.name));
    Some(Missing { failure, namesake: only_namesake(&scan, &target.name) })
}

/// A sentence that names the entries most like `path`, or failing that, any files that exist.
fn hint(workspace: &Workspace, scan: &Scan, path: &str) -> String {
    let list = |entries: &[&ScanEntry]| {
        let labels: Vec<String> = entries.iter().take(MAX_NAMED).map(|entry| entry.label(workspace)).collect();
        labels.join(", ")
    };
    let nearest = nearest(scan, path);
    let files: Vec<&ScanEntry> = scan.files().collect();
    if !nearest.is_empty() {
        format!(" Nearest: {}", list(&nearest))
    } else if files.is_empty() {
        String::new()
    } else if files.len() > MAX_NAMED || !scan.is_complete() {
        format!(" Some files that do: {}", list(&files))
    } else {
        format!(" Files that do: {}", list(&files))
    }
}

fn only_namesake(scan: &Scan, path: &str) -> Option<String> {
    let wanted = last_part(path);
    let namesakes: Vec<&ScanEntry> = scan.files().filter(|file| last_part(&file.name) == wanted).collect();
    match namesakes.as_slice() {
        [only] if scan.is_complete() => Some(only.name.clone()),
        _ => None,
    }
}

/// The entries whose names are like that of `path`, the likeliest first.
fn nearest<'a>(scan: &'a Scan, path: &str) -> Vec<&'a ScanEntry> {
    let wanted = last_part(path);
    let mut scored: Vec<(f64, &ScanEntry)> = Vec::new();
    for entry in &scan.entries {
        let name = last_part(&entry.name);
        let similarity = if name == wanted {
            // Above any name that is only similar. The folder decides among these.
            1.0 + strsim::sorensen_dice(&entry.name.to_lowercase(), &path.to_lowercase())
        } else if stem(&name) == stem(&wanted) {
            SAME_STEM_SIMILARITY
        } else {
            strsim::jaro_winkler(&name, &wanted)
        };
        if similarity >= MIN_SIMILARITY {
            scored.push((similarity, entry));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, entry)| entry).collect()
}

/// The file's name without its folders, in lower case.
fn last_part(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase()
}

fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => name,
    }
}
