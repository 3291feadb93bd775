//! A file's versions, and who made each.

use std::ops::Range;
use std::time::Duration;

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_store::{Change, RunSummary, Scope, SnapshotId, Snapshots, StoreError, UnlistedFolders};
use longhaul_tools::Workspace;

use super::LineAuthor;
use crate::history::authorship::{Author, Evidence, Interval, Scopes, Timeline, Writer};
use crate::history::files::FileHistory;
use crate::services::Services;
use crate::{Error, Result};

/// Where a version of the file, or one of its lines, came from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) author: LineAuthor,
    /// The index of the suspect, and the event.
    pub(super) step: Option<(usize, Seq)>,
    /// Whether it is a rewind, or a step that was rewound. A line that an earlier version has too is that one's.
    pub(super) yields: bool,
}

impl Origin {
    pub(super) fn without_step(author: LineAuthor) -> Self {
        Self { author, step: None, yields: false }
    }
}

struct Run {
    summary: RunSummary,
    timeline: Timeline,
}

/// A run that was at work when the file changed.
pub(super) struct Suspect {
    pub(super) id: RunId,
    /// Under the run's own flags.
    pub(super) workspace: Workspace,
    /// Its index among all runs.
    run: usize,
    short_command: Duration,
    not_rewound: Vec<Range<Seq>>,
}

impl Suspect {
    async fn load(services: &Services, id: RunId, run: usize) -> Result<Self> {
        let state = services.store.load(&id).await?.state;
        let config = services.home.config(&state.workspace, &state.setup.flags)?;
        let workspace = config.open_workspace()?;
        let not_rewound = services.store.not_rewound(&id).await?;
        Ok(Self { id, workspace, run, short_command: config.settings.snapshots.short_command.0, not_rewound })
    }

    pub(super) fn has_rewound(&self, seq: Seq) -> bool {
        !self.not_rewound.iter().any(|range| range.contains(&seq))
    }
}

/// All that the snapshots and the journals know of one file.
pub(super) struct FilePast {
    /// The changes that made its versions, the latest first.
    pub(super) versions: Vec<Change>,
    /// The latest first.
    pub(super) suspects: Vec<Suspect>,
    runs: Vec<Run>,
    /// Of all files, since a command's other changes are evidence too.
    changes: Vec<Change>,
    scopes: Scopes,
    unlisted: UnlistedFolders,
}

impl FilePast {
    /// Up to snapshot `now`. `summaries` are of the workspace's runs, the latest first.
    pub(super) async fn load(
        services: &Services,
        history: &FileHistory,
        summaries: Vec<RunSummary>,
        path: &str,
        now: SnapshotId,
    ) -> Result<Self> {
        let changes = history.with(move |snapshots| snapshots.changes(0, now)).await?;
        let scopes = history.with(|snapshots| snapshots.scopes()).await?;
        let unlisted = history.with(|snapshots| snapshots.unlisted_folders()).await?;
        let versions = versions_of(&changes, path);

        let mut runs = Vec::new();
        let mut suspects = Vec::new();
        for summary in summaries {
            let id = RunId::new(summary.id.as_str());
            let ends = services.jobs_of(&id).end_times();
            let timeline = match Timeline::read(&services.store, &id, 1, &scopes, &ends).await {
                Err(StoreError::NoSuchRun(_)) => continue,
                timeline => timeline?,
            };
            if timeline.intervals.iter().any(|interval| versions.iter().any(|change| interval.spans(change))) {
                match Suspect::load(services, id, runs.len()).await {
                    Err(Error::Store(StoreError::HalfCopied(_) | StoreError::HalfDeleted(_))) => continue,
                    suspect => suspects.push(suspect?),
                }
            }
            runs.push(Run { summary, timeline });
        }
        Ok(Self { versions, suspects, runs, changes, scopes, unlisted })
    }

    /// One for each version.
    pub(super) fn origins(&self, snapshots: &Snapshots) -> Result<Vec<Origin>, StoreError> {
        let mut claims: Vec<Option<(usize, Writer)>> = vec![None; self.versions.len()];
        for (index, suspect) in self.suspects.iter().enumerate() {
            for (claim, writer) in claims.iter_mut().zip(self.writers(snapshots, suspect)?) {
                // A tie goes to the older run, so a step that a fork has copied is its source's.
                if let Some(writer) = writer
                    && claim.is_none_or(|(_, rival)| strength(writer) >= strength(rival))
                {
                    *claim = Some((index, writer));
                }
            }
        }

        let mut origins = Vec::new();
        for (change, claim) in self.versions.iter().zip(claims) {
            origins.push(match claim {
                _ if self.is_dropped(change) => Origin::without_step(LineAuthor::Dropped),
                Some((suspect, writer)) => self.origin_of_claim(suspect, writer),
                None => Origin::without_step(self.author_without_claim(change)),
            });
        }
        Ok(origins)
    }

    /// Which of the versions `suspect` made, by the same evidence as `diff` and `rewind` weigh.
    fn writers(&self, snapshots: &Snapshots, suspect: &Suspect) -> Result<Vec<Option<Writer>>, StoreError> {
        let timeline = &self.runs[suspect.run].timeline;
        let from = timeline.intervals.iter().map(Interval::base).min().unwrap_or_default();
        let to = timeline.last_snapshot().max(from);
        let start = self.changes.partition_point(|change| change.snapshot <= from);
        let end = self.changes.partition_point(|change| change.snapshot <= to);

        let mut foreign = Vec::new();
        for interval in self.intervals() {
            // The run names the snapshots of its own intervals, and of those that it shares with a fork.
            if interval.overlaps(from, to) && !timeline.snapshots.contains(&interval.from) {
                foreign.push(interval.clone());
            }
        }
        let evidence = Evidence {
            workspace: suspect.workspace.root(),
            snapshots,
            short_command: suspect.short_command,
            work_time: &timeline.work_time,
            own: &timeline.intervals,
            foreign: &foreign,
            scopes: &self.scopes,
            unlisted: &self.unlisted,
            changes: &self.changes[start..end],
        };
        evidence.writers(&self.versions)
    }

    fn intervals(&self) -> impl Iterator<Item = &Interval> {
        self.runs.iter().flat_map(|run| &run.timeline.intervals)
    }

    /// Whether the version that `change` replaced may be gone, so that old lines would look new.
    fn is_dropped(&self, change: &Change) -> bool {
        if !self.scopes.contains_key(&change.snapshot) {
            return true;
        }
        let is_oldest_kept = self.scopes.keys().next() == Some(&change.snapshot);
        is_oldest_kept && self.intervals().any(|interval| interval.from < change.snapshot)
    }

    fn origin_of_claim(&self, suspect: usize, writer: Writer) -> Origin {
        if writer.is_rewind {
            return Origin { author: LineAuthor::Unrecorded, step: None, yields: true };
        }
        let author = match writer.author {
            Author::Run if writer.is_inferred => LineAuthor::Inferred,
            Author::Run => LineAuthor::Agent,
            Author::ProbablyRun | Author::ProbablyOthers | Author::Others => LineAuthor::Uncertain,
        };
        Origin { author, step: Some((suspect, writer.seq)), yields: self.suspects[suspect].has_rewound(writer.seq) }
    }

    fn author_without_claim(&self, change: &Change) -> LineAuthor {
        if self.runs.iter().any(|run| may_have_made_unseen(run, change)) {
            return LineAuthor::Unrecorded;
        }
        if change.before.is_some() {
            return LineAuthor::User;
        }

        // It is new only if the last snapshot to look there would have seen it.
        let mut earlier = self.scopes.range(..change.snapshot);
        match earlier.rfind(|(_, scope)| scope.includes(&change.path)) {
            None => LineAuthor::Earlier,
            Some((id, _)) if self.unlisted.may_hide(&change.path, *id) => LineAuthor::Unrecorded,
            Some((_, Scope::Unignored)) => LineAuthor::Unrecorded,
            Some(_) => LineAuthor::User,
        }
    }
}

fn strength(writer: Writer) -> (Author, bool) {
    (writer.author, !writer.is_inferred)
}

/// Whether `run` changed files without snapshots, at a time that `change` spans.
fn may_have_made_unseen(run: &Run, change: &Change) -> bool {
    let started = run.summary.started.as_millisecond();
    let stopped = run.summary.updated.as_millisecond();
    run.timeline.unsaved.is_some()
        && change.after.as_ref().is_some_and(|after| started <= after.changed_ms())
        && change.before.as_ref().is_none_or(|before| before.changed_ms() <= stopped)
}

/// The changes of the file that is now at `path`, the latest first. A move is none: the file is followed through it.
fn versions_of(changes: &[Change], path: &str) -> Vec<Change> {
    let mut path = path.to_owned();
    let mut moved_at = SnapshotId::MAX;
    let mut versions = Vec::new();
    for change in changes.iter().rev() {
        if change.path != path || change.snapshot >= moved_at {
            continue;
        }
        match source_of_move(changes, change) {
            Some(source) => {
                path.clone_from(&source.path);
                moved_at = change.snapshot;
            }
            None => versions.push(change.clone()),
        }
    }
    versions
}

/// If `arrival` made a new file: the removal of one with the same content, found by the same snapshot.
fn source_of_move<'a>(changes: &'a [Change], arrival: &Change) -> Option<&'a Change> {
    let arrived = arrival.after.as_ref()?;
    if arrival.before.is_some() || arrived.is_folder() {
        return None;
    }
    let removals = changes.iter().filter(|other| other.snapshot == arrival.snapshot && other.after.is_none());
    let sources = removals.filter(|other| other.before.as_ref() == Some(arrived));
    // A folder that was moved may hold several files with one content.
    sources.max_by_key(|source| common_ending(&source.path, &arrival.path))
}

fn common_ending(one: &str, other: &str) -> usize {
    one.bytes().rev().zip(other.bytes().rev()).take_while(|(left, right)| left == right).count()
}
