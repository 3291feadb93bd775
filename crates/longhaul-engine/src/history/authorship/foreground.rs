//! Whose a change is that was made while a foreground command ran.
//!
//! The operating system does not tell who wrote a file, and the user may save one while a test suite runs. So a file
//! counts as the command's only if the command line, the running time or the number of files speaks for that.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::SignedDuration;
use longhaul_store::{Change, Version};
use longhaul_tools::{WriteTarget, Writes};

use super::{Author, Interval, is_in_git_folder};

/// Few saves fall into a command as short as this, and most formatters and generators are done by then.
const BRIEF: SignedDuration = SignedDuration::from_secs(3);
/// So many files in one new folder or output folder are the work of a program.
const BULK_FILES: usize = 20;
/// Where builds usually put their output.
const OUTPUT_FOLDERS: &[&str] = &[".next", "_build", "_site", "build", "coverage", "dist", "htmlcov", "out"];

/// The evidence on one command.
pub(super) struct ForegroundCommand<'a> {
    writes: Writes,
    is_brief: bool,
    /// Whether it is known to have written nothing besides the targets of its line.
    wrote_only_targets: bool,
    /// The folders whose files are all the command's.
    own_folders: HashSet<&'a str>,
    /// The hashes of its targets, before and after. A hard link to a target changes in just the same way.
    target_hashes: HashSet<(&'a str, &'a str)>,
}

impl<'a> ForegroundCommand<'a> {
    /// `changes` are all that it could have made.
    pub(super) fn new(interval: &Interval, changes: &[&'a Change], workspace: &Path) -> Self {
        let writes = match &interval.command_line {
            Some(line) => Writes::parse(line, workspace),
            None => Writes::default(),
        };
        let is_brief = interval.finished.is_some_and(|finished| finished.duration_since(interval.started) <= BRIEF);

        // A target that shows no change may have led elsewhere, as through a link or from a task's worktree.
        let wrote_only_targets = writes.is_complete && writes.targets.iter().all(|target| is_seen(target, changes));

        let mut target_hashes = HashSet::new();
        for &change in changes {
            if is_target(&writes, change) {
                target_hashes.extend(hashes(change));
            }
        }
        let own_folders = own_folders(&writes, changes);
        Self { writes, is_brief, wrote_only_targets, own_folders, target_hashes }
    }

    pub(super) fn author_of(&self, change: &Change) -> Author {
        // Taking these back loses nothing: a deleted file returns, and a new folder is removed only if it is empty.
        if !leaves_file(change) {
            return Author::Run;
        }
        let is_by_git = self.writes.changes_repository && is_in_git_folder(&change.path);
        if is_by_git || is_target(&self.writes, change) {
            return Author::Run;
        }

        let may_be_hard_link = hashes(change).is_some_and(|hashes| self.target_hashes.contains(&hashes));
        if self.wrote_only_targets && !may_be_hard_link {
            return Author::Others;
        }

        let is_in_own_folder = folders_above(&change.path).any(|folder| self.own_folders.contains(folder));
        if self.is_brief || is_in_own_folder { Author::Run } else { Author::ProbablyRun }
    }
}

/// The new folders that the line names, and the new or output folders that were written in bulk.
fn own_folders<'a>(writes: &Writes, changes: &[&'a Change]) -> HashSet<&'a str> {
    let mut own = HashSet::new();
    let mut new_folders = HashSet::new();
    let mut file_counts: HashMap<&str, usize> = HashMap::new();
    for &change in changes {
        if is_in_git_folder(&change.path) {
            // Git writes many files for a person too.
            continue;
        }
        if leaves_file(change) {
            for folder in folders_above(&change.path) {
                *file_counts.entry(folder).or_default() += 1;
            }
        } else if change.before.is_none() {
            new_folders.insert(change.path.as_str());
            if is_target(writes, change) {
                own.insert(change.path.as_str());
            }
        }
    }

    for (folder, count) in file_counts {
        let name = folder.rsplit('/').next().unwrap_or(folder);
        if count >= BULK_FILES && (new_folders.contains(folder) || OUTPUT_FOLDERS.contains(&name)) {
            own.insert(folder);
        }
    }
    own
}

fn is_target(writes: &Writes, change: &Change) -> bool {
    writes.targets.iter().any(|target| target.explains(&change.path, change.before.is_none()))
}

/// Whether one of `changes` shows the write to `target`.
fn is_seen(target: &WriteTarget, changes: &[&Change]) -> bool {
    changes.iter().any(|change| {
        let was_link = change.before.as_ref().is_some_and(Version::is_link);
        !was_link && target.explains(&change.path, change.before.is_none())
    })
}

fn leaves_file(change: &Change) -> bool {
    change.after.as_ref().is_some_and(|after| !after.is_folder())
}

fn hashes(change: &Change) -> Option<(&str, &str)> {
    let before = change.before.as_ref()?;
    let after = change.after.as_ref()?;
    Some((before.hash(), after.hash()))
}

fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(move |(end, _)| &path[..end])
}
