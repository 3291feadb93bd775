//! Whose a change is that was made while a foreground command ran.
//!
//! The operating system does not tell who wrote a file, and the user may save one while a test suite runs. So a file
//! counts as the command's only if its line, the time, the number of files or the kind of change speaks for that.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use longhaul_store::{Change, Snapshots, StoreError, Version};
use longhaul_tools::{WriteTarget, Writes};

use super::formatting::Formatting;
use super::{Author, CLOCK_TICK_MS, is_in_git_folder};

/// So many files in one new folder or output folder are the work of a program.
const BULK_FILES: usize = 20;
/// A command that takes less than this share of `snapshots.short_command` leaves hardly any time for a save.
const INSTANT_DIVISOR: i64 = 10;
/// Where builds usually put their output.
const OUTPUT_FOLDERS: &[&str] = &[".next", "_build", "_site", "build", "coverage", "dist", "htmlcov", "out"];

/// What the evidence says of one change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Others,
    Uncertain,
    /// It counts as the command's, though a save of the user's would look the same.
    Inferred,
    Certain,
}

impl Verdict {
    pub(super) fn author(self) -> Author {
        match self {
            Self::Others => Author::Others,
            Self::Uncertain => Author::ProbablyRun,
            Self::Inferred | Self::Certain => Author::Run,
        }
    }
}

/// When a command ran. All times are in milliseconds.
struct Timing {
    is_instant: bool,
    is_short: bool,
    /// The times that are near neither its start nor its end.
    middle: RangeInclusive<i64>,
}

impl Timing {
    fn new(started: i64, finished: i64, short_command: Duration) -> Self {
        let short = i64::try_from(short_command.as_millis()).unwrap_or(i64::MAX);
        let length = finished.saturating_sub(started);
        Self {
            is_instant: length < short / INSTANT_DIVISOR,
            is_short: length < short,
            middle: (started - CLOCK_TICK_MS).saturating_add(short)..=finished.saturating_sub(short),
        }
    }

    /// A line writes its targets first, as in `sed -i … && make`, or last, as in `make > log`. A write in between is as
    /// likely to be the user's, and one near either end still may be.
    fn verdict_on_target(&self, is_new: bool, written: i64) -> Verdict {
        if self.is_instant {
            Verdict::Certain
        } else if !is_new && self.middle.contains(&written) {
            Verdict::Uncertain
        } else {
            Verdict::Inferred
        }
    }
}

/// What a journal tells of a command.
pub(crate) struct CommandFacts<'a> {
    pub(crate) workspace: &'a Path,
    pub(crate) line: Option<&'a str>,
    pub(crate) started_ms: i64,
    pub(crate) finished_ms: i64,
    /// The setting of that name.
    pub(crate) short_command: Duration,
    /// Whether it is one of Longhaul's own, of which it is known where it makes files.
    pub(crate) is_confined: bool,
}

/// The evidence on one command.
pub(crate) struct ForegroundCommand<'a> {
    writes: Writes,
    timing: Timing,
    is_confined: bool,
    /// Whether it is known to have written nothing besides the targets of its line.
    wrote_only_targets: bool,
    /// The folders whose files are all the command's.
    own_folders: HashSet<&'a str>,
    /// The hashes of its targets, before and after. A hard link to a target changes in just the same way.
    target_hashes: HashSet<(&'a str, &'a str)>,
    formatting: Formatting<'a>,
}

impl<'a> ForegroundCommand<'a> {
    /// `changes` are all that it could have made.
    pub(crate) fn new(facts: &CommandFacts, changes: &[&'a Change], snapshots: &Snapshots) -> Result<Self, StoreError> {
        let writes = match facts.line {
            Some(line) => Writes::parse(line, facts.workspace),
            None => Writes::default(),
        };

        // A target that shows no change may have led elsewhere, as through a link or from a task's worktree.
        let wrote_only_targets = writes.is_complete && writes.targets.iter().all(|target| is_seen(target, changes));

        let mut target_hashes = HashSet::new();
        for &change in changes {
            if is_target(&writes, change) {
                target_hashes.extend(hashes(change));
            }
        }
        let mut command = Self {
            timing: Timing::new(facts.started_ms, facts.finished_ms, facts.short_command),
            is_confined: facts.is_confined,
            wrote_only_targets,
            own_folders: own_folders(&writes, changes),
            target_hashes,
            formatting: Formatting::default(),
            writes,
        };

        // Contents are read only where nothing else decides.
        let mut uncertain = changes.to_vec();
        uncertain.retain(|change| command.verdict_on(change) == Verdict::Uncertain);
        command.formatting = Formatting::find(snapshots, &uncertain)?;
        Ok(command)
    }

    pub(crate) fn verdict_on(&self, change: &Change) -> Verdict {
        // Taking these back loses nothing: a deleted file returns, and a new folder is removed only if it is empty.
        let Some(after) = &change.after else { return Verdict::Certain };
        if after.is_folder() {
            return Verdict::Certain;
        }
        let is_by_git = self.writes.changes_repository && is_in_git_folder(&change.path);
        if is_by_git || (self.is_confined && change.before.is_none()) {
            return Verdict::Certain;
        }
        if self.formatting.includes(change) {
            return Verdict::Inferred;
        }
        if is_target(&self.writes, change) {
            return self.timing.verdict_on_target(change.before.is_none(), after.changed_ms());
        }

        let may_be_hard_link = hashes(change).is_some_and(|hashes| self.target_hashes.contains(&hashes));
        if self.wrote_only_targets && !may_be_hard_link {
            return Verdict::Others;
        }

        let is_in_own_folder = folders_above(&change.path).any(|folder| self.own_folders.contains(folder));
        if self.timing.is_short || is_in_own_folder { Verdict::Inferred } else { Verdict::Uncertain }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_certain_only_if_the_command_left_no_time_for_a_save() {
        let cases = [
            (100, 50, Verdict::Certain),
            (2_000, 1_000, Verdict::Inferred),
            (4_000, 1_000, Verdict::Inferred),
            (10_000, 5_000, Verdict::Uncertain),
            (10_000, 9_000, Verdict::Inferred),
        ];
        for (finished, written, expected) in cases {
            let timing = Timing::new(0, finished, Duration::from_secs(3));
            assert_eq!(timing.verdict_on_target(false, written), expected, "at {written} of {finished} ms");
        }
    }
}
