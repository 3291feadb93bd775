//! Who changed which file: the run, or somebody else.
//!
//! Snapshots tell what changed, and between which two of them. The journals of the workspace's runs tell who was at
//! work then. A file tool owns the paths that it names, and a command owns whatever changed while it ran.

mod timeline;

use std::collections::{BTreeMap, HashSet};

use longhaul_core::event::Seq;
use longhaul_store::{Change, Scope, SnapshotId, UnlistedFolders, Version};

use self::timeline::Activity;
pub(crate) use self::timeline::{Ends, Scopes, Stretch, Timeline};

/// How far the clock of files' times may lag behind that of the journal.
const CLOCK_TICK_MS: i64 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Author {
    /// The user, another run, or any other program.
    Others,
    ProbablyOthers,
    ProbablyRun,
    Run,
}

/// What one author did to a path before another came to it.
#[derive(Debug, Clone)]
pub(crate) struct Edit {
    pub(crate) author: Author,
    /// The event with which it began, unless it is by others.
    pub(crate) seq: Seq,
    /// The first snapshot that found a part of it.
    pub(crate) first_snapshot: SnapshotId,
    /// The latest snapshot that found a part of it.
    pub(crate) snapshot: SnapshotId,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
}

impl Edit {
    pub(crate) fn may_be_by_run(&self) -> bool {
        self.author != Author::Others
    }
}

/// By path, oldest first.
pub(crate) type Edits = BTreeMap<String, Vec<Edit>>;

/// What is known of the time since a run's first stretch began.
pub(crate) struct Evidence<'a> {
    pub(crate) own: &'a [Stretch],
    /// Those of the workspace's other runs.
    pub(crate) foreign: &'a [Stretch],
    pub(crate) scopes: &'a Scopes,
    pub(crate) unlisted: &'a UnlistedFolders,
    /// In the order in which they were found.
    pub(crate) changes: &'a [Change],
}

impl Evidence<'_> {
    pub(crate) fn edits(&self) -> Edits {
        let origins = Origins::new(self);
        let mut own = Sweep::new(self.own);
        let mut foreign = Sweep::new(self.foreign);
        let mut edits = Edits::new();
        for change in self.changes {
            let mut author = Author::Others;
            let mut seq = 0;
            let foreign_claims = foreign.claims(change);
            if let Some((stretch, claimed)) = judge(&own.claims(change), &foreign_claims) {
                author = claimed.min(origins.most_likely(stretch, change));
                seq = stretch.seq;
            } else if foreign_claims.is_empty()
                && let Some(stretch) = own.current.iter().find(|stretch| may_be_written_over(stretch, change))
            {
                author = Author::ProbablyOthers;
                seq = stretch.seq;
            }
            let Change { snapshot, path, before, after } = change.clone();
            let history = edits.entry(path).or_default();
            match history.last_mut() {
                Some(last) if last.author == author => {
                    last.snapshot = snapshot;
                    last.after = after;
                }
                _ => history.push(Edit { author, seq, first_snapshot: snapshot, snapshot, before, after }),
            }
        }
        edits
    }
}

/// Which of the run's stretches has made a change, and how sure that is, given all that could have made it.
fn judge<'a>(own: &[&'a Stretch], foreign: &[&Stretch]) -> Option<(&'a Stretch, Author)> {
    let names_paths = |stretch: &Stretch| !matches!(stretch.activity, Activity::Command);
    if foreign.iter().any(|stretch| names_paths(stretch)) {
        return None;
    }
    let stretch = *own.iter().max_by_key(|stretch| (names_paths(stretch), stretch.author))?;
    let rival = foreign.iter().filter(|other| other.author > Author::ProbablyOthers).map(|other| other.from).max();
    let author = match rival {
        None => stretch.author,
        Some(_) if names_paths(stretch) => stretch.author,
        // Of two commands that ran at once, the one that began later is nearer to the change.
        Some(from) if from < stretch.from => stretch.author.min(Author::ProbablyRun),
        Some(_) => Author::ProbablyOthers,
    };
    Some((stretch, author))
}

/// Goes through stretches as the snapshots go by.
struct Sweep<'a> {
    /// The next to begin is last.
    coming: Vec<&'a Stretch>,
    current: Vec<&'a Stretch>,
}

impl<'a> Sweep<'a> {
    fn new(stretches: &'a [Stretch]) -> Self {
        let mut coming = Vec::from_iter(stretches);
        coming.sort_by_key(|stretch| std::cmp::Reverse(stretch.base()));
        Self { coming, current: Vec::new() }
    }

    /// The stretches that could have made `change`.
    fn claims(&mut self, change: &Change) -> Vec<&'a Stretch> {
        while let Some(stretch) = self.coming.pop_if(|stretch| stretch.base() < change.snapshot) {
            self.current.push(stretch);
        }
        self.current.retain(|stretch| stretch.to.is_none_or(|to| change.snapshot <= to));
        self.current.iter().copied().filter(|stretch| could_have_made(stretch, change)).collect()
    }
}

fn could_have_made(stretch: &Stretch, change: &Change) -> bool {
    // A deletion leaves no time behind. Bringing a file back does no harm.
    if let Some(after) = &change.after {
        let is_later = stretch.ended.is_some_and(|ended| after.changed_ms() > ended.as_millisecond());
        let is_earlier = stretch.cut.is_some_and(|(_, cut)| after.changed_ms() + CLOCK_TICK_MS < cut.as_millisecond());
        if is_later || is_earlier {
            return false;
        }
    }
    if !stretch.scope.includes(&change.path) {
        return false;
    }
    let Activity::FileTool { changes, is_done: false } = &stretch.activity else { return true };
    // It failed or was interrupted, so only what it had planned is its own.
    let mut planned = changes.iter().map(|change| change.after.as_deref());
    let is_named = matches!(&stretch.scope, Scope::Paths(paths) if paths.contains(&change.path));
    match &change.after {
        None => planned.any(|hash| hash.is_none()),
        Some(after) if is_named && !after.is_folder() => planned.flatten().any(|hash| after.hash().starts_with(hash)),
        Some(_) => planned.any(|hash| hash.is_some()),
    }
}

/// Whether someone's later `change` may hide one by `stretch`, which no snapshot followed at once, as after a crash.
fn may_be_written_over(stretch: &Stretch, change: &Change) -> bool {
    let Some(ended) = stretch.ended else { return false };
    let Some(before) = &change.before else { return false };
    let Some(after) = &change.after else { return false };
    let is_earlier = stretch.cut.is_some_and(|(_, cut)| after.changed_ms() + CLOCK_TICK_MS < cut.as_millisecond());
    // A version that is newer than the stretch shows that a snapshot has looked since.
    let is_seen_since = before.changed_ms() > ended.as_millisecond();
    stretch.scope.includes(&change.path) && !before.is_folder() && !is_earlier && !is_seen_since
}

/// Tells a file that the run made from one that snapshots merely see for the first time.
struct Origins<'a> {
    evidence: &'a Evidence<'a>,
    first_started_ms: i64,
    /// Of the saved files that were changed or went away.
    hashes: HashSet<&'a str>,
    births: HashSet<i64>,
    /// The snapshots that found an ignore file changed.
    ignoring_changed: HashSet<SnapshotId>,
}

impl<'a> Origins<'a> {
    fn new(evidence: &'a Evidence<'a>) -> Self {
        let mut origins = Self {
            evidence,
            first_started_ms: evidence.own.first().map_or(0, |first| first.started.as_millisecond()),
            hashes: HashSet::new(),
            births: HashSet::new(),
            ignoring_changed: HashSet::new(),
        };
        for change in evidence.changes {
            if let Some(before) = &change.before
                && before.is_covered()
            {
                origins.hashes.insert(before.hash());
                origins.births.extend(before.born_ms());
            }
            if matches!(change.path.rsplit('/').next(), Some(".gitignore" | ".ignore")) {
                origins.ignoring_changed.insert(change.snapshot);
            }
        }
        origins
    }

    /// How sure it can at most be that a rewind of `stretch` should take `change` back.
    fn most_likely(&self, stretch: &Stretch, change: &Change) -> Author {
        let (None, Some(after)) = (&change.before, &change.after) else { return Author::Run };
        let left_out_ignored = |id: SnapshotId| self.evidence.scopes.get(&id) == Some(&Scope::Unignored);
        let is_file_tool = matches!(stretch.activity, Activity::FileTool { .. });
        if !is_file_tool && self.evidence.unlisted.hide(&change.path, stretch.from) {
            return Author::Others;
        }
        if left_out_ignored(stretch.from) && !left_out_ignored(change.snapshot) {
            return Author::Others;
        }
        if left_out_ignored(stretch.from) && !is_file_tool && self.ignoring_changed.contains(&change.snapshot) {
            return Author::ProbablyOthers;
        }
        // A file that is older than the run's work, and came from where no snapshot looks, may be the only copy.
        let is_moved_in = after.born_ms().is_some_and(|born| {
            born + CLOCK_TICK_MS < self.first_started_ms
                && !self.births.contains(&born)
                && !self.hashes.contains(after.hash())
        });
        if is_moved_in { Author::ProbablyOthers } else { Author::Run }
    }
}
