//! Who changed which file: the run, or somebody else.
//!
//! Snapshots tell what changed, and between which two of them. The journals of the workspace's runs tell who was at
//! work then. A file tool owns the paths that it names. For a command, the evidence has to be weighed.

mod foreground;
mod formatting;
mod in_use;
mod journal;
mod origins;
mod sweep;
mod timeline;
mod writers;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use longhaul_core::event::Seq;
use longhaul_store::{Change, Scope, SnapshotId, Snapshots, StoreError, UnlistedFolders, Version};

pub(crate) use self::foreground::{CommandFacts, ForegroundCommand, Verdict};
use self::in_use::{WorkTime, files_in_use};
use self::origins::Origins;
use self::sweep::Sweep;
pub(crate) use self::timeline::{Ends, Interval, Scopes, Timeline};
pub(crate) use self::writers::Writer;

/// How far the clock of files' times may lag behind that of the journal.
const CLOCK_TICK_MS: i64 = 20;

/// Ordered by how likely it is that the run made the change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Author {
    /// The user, another run, or any other program.
    Others,
    /// A rewind leaves the file, and puts the earlier version beside it.
    ProbablyOthers,
    /// A rewind restores the file, and puts the later version beside it.
    ProbablyRun,
    Run,
}

/// What one author did to a path before another author changed it.
#[derive(Debug, Clone)]
pub(crate) struct Edit {
    pub(crate) author: Author,
    /// Whether a part of it counts as the run's only because of when, where or how it was made.
    pub(crate) is_inferred: bool,
    /// The event with which it began, unless it is by others.
    pub(crate) seq: Seq,
    /// The first snapshot that found a part of it.
    pub(crate) first_snapshot: SnapshotId,
    /// The latest snapshot that found a part of it.
    pub(crate) last_snapshot: SnapshotId,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
}

impl Edit {
    pub(crate) fn may_be_by_run(&self) -> bool {
        self.author != Author::Others
    }

    /// Whether the path's next change is a part of this edit. Uncertain changes during two calls stay apart, since the
    /// version between them may be the user's.
    fn is_continued_by(&self, next: Attribution) -> bool {
        let is_certain = matches!(self.author, Author::Run | Author::Others);
        self.author == next.author && (is_certain || self.seq == next.seq)
    }
}

/// By path, oldest first.
pub(crate) type Edits = BTreeMap<String, Vec<Edit>>;

/// Whose a change is, and the event that started the interval in which it was made.
#[derive(Clone, Copy)]
struct Attribution {
    author: Author,
    is_inferred: bool,
    seq: Seq,
}

impl Attribution {
    const OTHERS: Self = Self { author: Author::Others, is_inferred: false, seq: 0 };
}

/// One of the run's intervals that could have made a change, and how likely it is that it did.
#[derive(Clone, Copy)]
struct Claim<'a> {
    interval: &'a Interval,
    author: Author,
    is_inferred: bool,
}

/// What is known of the time since a run's first interval began.
pub(crate) struct Evidence<'a> {
    pub(crate) workspace: &'a Path,
    pub(crate) snapshots: &'a Snapshots,
    /// The setting of that name. Few saves fall into so short a time.
    pub(crate) short_command: Duration,
    pub(crate) work_time: &'a WorkTime,
    pub(crate) own: &'a [Interval],
    /// Those of the workspace's other runs.
    pub(crate) foreign: &'a [Interval],
    pub(crate) scopes: &'a Scopes,
    pub(crate) unlisted: &'a UnlistedFolders,
    /// In the order in which they were found.
    pub(crate) changes: &'a [Change],
}

impl<'a> Evidence<'a> {
    pub(crate) fn edits(&self) -> Result<Edits, StoreError> {
        let mut edits = Edits::new();
        for (change, attribution) in self.changes.iter().zip(self.attributions()?) {
            let Change { snapshot, path, before, after } = change.clone();
            let history = edits.entry(path).or_default();
            match history.last_mut() {
                Some(last) if last.is_continued_by(attribution) => {
                    last.is_inferred |= attribution.is_inferred;
                    last.last_snapshot = snapshot;
                    last.after = after;
                }
                _ => {
                    let Attribution { author, is_inferred, seq } = attribution;
                    history.push(Edit {
                        author,
                        is_inferred,
                        seq,
                        first_snapshot: snapshot,
                        last_snapshot: snapshot,
                        before,
                        after,
                    });
                }
            }
        }
        Ok(edits)
    }

    /// One for each change.
    fn attributions(&self) -> Result<Vec<Attribution>, StoreError> {
        let mut judge = Judge {
            own: Sweep::new(self.own),
            foreign: Sweep::new(self.foreign),
            commands: self.foreground_commands()?,
            origins: Origins::new(self),
        };
        let mut attributions: Vec<Attribution> = self.changes.iter().map(|change| judge.attribute(change)).collect();

        let in_use = files_in_use(self.changes, &attributions, self.work_time);
        for (change, attribution) in self.changes.iter().zip(&mut attributions) {
            if attribution.is_inferred && in_use.contains(change.path.as_str()) {
                attribution.author = Author::ProbablyRun;
                attribution.is_inferred = false;
            }
        }
        Ok(attributions)
    }

    /// The run's foreground commands during which anything changed, by the events that started them.
    fn foreground_commands(&self) -> Result<HashMap<Seq, ForegroundCommand<'a>>, StoreError> {
        let mut sweep = Sweep::new(self.own);
        let mut changes_during: HashMap<Seq, Vec<&'a Change>> = HashMap::new();
        for change in self.changes {
            for interval in sweep.candidates(change) {
                if interval.is_foreground_command() {
                    changes_during.entry(interval.seq).or_default().push(change);
                }
            }
        }

        let mut commands = HashMap::new();
        for interval in self.own {
            if let Some(changes) = changes_during.get(&interval.seq) {
                let facts = CommandFacts {
                    workspace: self.workspace,
                    line: interval.command_line.as_deref(),
                    started_ms: interval.started.as_millisecond(),
                    finished_ms: interval.finished.map_or(i64::MAX, |finished| finished.as_millisecond()),
                    short_command: self.short_command,
                    is_confined: matches!(interval.scope, Scope::Paths(_)),
                };
                commands.insert(interval.seq, ForegroundCommand::new(&facts, changes, self.snapshots)?);
            }
        }
        Ok(commands)
    }
}

/// Attributes changes, which must come in the order in which they were found.
struct Judge<'a> {
    own: Sweep<'a>,
    foreign: Sweep<'a>,
    commands: HashMap<Seq, ForegroundCommand<'a>>,
    origins: Origins<'a>,
}

impl<'a> Judge<'a> {
    fn attribute(&mut self, change: &Change) -> Attribution {
        let rivals = self.foreign.candidates(change);
        let claim = self.strongest_claim(change);
        if rivals.iter().any(|rival| !rival.is_command()) {
            // Another run's file tool or rewind has named the path.
            return Attribution::OTHERS;
        }

        if let Some(claim) = claim {
            let mut author = weigh_against(claim, &rivals).min(self.origins.upper_bound(claim.interval, change));
            if author == Author::ProbablyRun && is_in_git_folder(&change.path) {
                // A copy beside one of git's files would not keep a user's commit or staged content usable.
                author = Author::ProbablyOthers;
            }
            let is_inferred = claim.is_inferred && author == Author::Run;
            return Attribution { author, is_inferred, seq: claim.interval.seq };
        }
        if rivals.is_empty()
            && let Some(interval) = self.own.overwritten_by(change)
        {
            return Attribution { author: Author::ProbablyOthers, is_inferred: false, seq: interval.seq };
        }
        Attribution::OTHERS
    }

    /// A call that names its paths goes before any command.
    fn strongest_claim(&mut self, change: &Change) -> Option<Claim<'a>> {
        let mut claims = Vec::new();
        for interval in self.own.candidates(change) {
            let verdict = self.commands.get(&interval.seq).map(|command| command.verdict_on(change));
            let author = verdict.map_or(interval.author, Verdict::author);
            if author != Author::Others {
                claims.push(Claim { interval, author, is_inferred: verdict == Some(Verdict::Inferred) });
            }
        }
        claims.into_iter().max_by_key(|claim| (!claim.interval.is_command(), claim.author, !claim.is_inferred))
    }
}

/// What is left of `claim`, given the commands of other runs that could have made the change too.
fn weigh_against(claim: Claim<'_>, rivals: &[&Interval]) -> Author {
    if !claim.interval.is_command() {
        return claim.author;
    }
    let serious_rivals = rivals.iter().filter(|rival| rival.author > Author::ProbablyOthers);
    match serious_rivals.map(|rival| rival.from).max() {
        None => claim.author,
        // Of two commands that ran at once, the one that began later is nearer to the change.
        Some(from) if from < claim.interval.from => claim.author.min(Author::ProbablyRun),
        Some(_) => Author::ProbablyOthers,
    }
}

fn is_in_git_folder(path: &str) -> bool {
    path.split('/').any(|name| name == ".git")
}
