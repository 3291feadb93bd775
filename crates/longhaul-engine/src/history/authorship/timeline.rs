//! When a run was changing files, and by what means.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use longhaul_core::event::{Event, FileChange, Recovery, Seq};
use longhaul_core::ids::RunId;
use longhaul_store::{Scope, SnapshotId, Store, StoreError};

use super::Author;
use super::in_use::WorkTime;
use super::journal::JournalReader;

pub(crate) type Scopes = BTreeMap<SnapshotId, Scope>;
/// When commands ended, by their jobs' ids, where the journal does not say.
pub(crate) type Ends = BTreeMap<String, Timestamp>;

#[derive(Clone)]
pub(super) enum Activity {
    FileTool {
        planned: Vec<FileChange>,
        /// Whether it succeeded, and a snapshot has seen just what it made.
        is_done: bool,
    },
    Rewind,
    /// Or any other call that does not name its paths.
    Command,
}

/// The point from which a timeline was asked for.
#[derive(Clone, Copy)]
pub(super) struct Cutoff {
    /// The last one before that event.
    pub(super) snapshot: SnapshotId,
    pub(super) time: Timestamp,
}

/// The time for which one call, job or rewind could change files.
#[derive(Clone)]
pub(crate) struct Interval {
    /// The event that started it.
    pub(crate) seq: Seq,
    pub(crate) started: Timestamp,
    /// The snapshot from just before it.
    pub(crate) from: SnapshotId,
    /// The first snapshot that has seen all that it did, if the journal names one.
    pub(super) to: Option<SnapshotId>,
    /// The paths that it could change.
    pub(super) scope: Scope,
    pub(super) activity: Activity,
    /// Of a `shell` call, or one that stands for git's work on a task's worktree.
    pub(super) command_line: Option<String>,
    /// How sure it can at most be that a change in this interval is the run's.
    pub(super) author: Author,
    /// When its work was over, if that is known.
    pub(super) finished: Option<Timestamp>,
    /// Set only if `to` may have been taken long after its end, so that files' own times have to decide.
    pub(super) no_change_after: Option<Timestamp>,
    /// Set if it began before the event that was asked for.
    pub(super) cutoff: Option<Cutoff>,
    /// The event that recorded its end.
    pub(super) closed_by: Option<Seq>,
}

impl Interval {
    /// Its changes are those that the snapshots after this one have found.
    pub(crate) fn base(&self) -> SnapshotId {
        match self.cutoff {
            Some(cutoff) => cutoff.snapshot.max(self.from),
            None => self.from,
        }
    }

    pub(super) fn is_command(&self) -> bool {
        matches!(self.activity, Activity::Command)
    }

    /// A background job, and a command whose end nobody saw, are uncertain from the start.
    pub(super) fn is_foreground_command(&self) -> bool {
        self.is_command() && self.author == Author::Run
    }

    fn is_command_running_at(&self, seq: Seq) -> bool {
        self.is_command() && self.closed_by.is_none_or(|closed_by| closed_by > seq)
    }
}

pub(crate) struct Timeline {
    /// In the order in which they began.
    pub(crate) intervals: Vec<Interval>,
    /// The first call that may have changed files, and has no snapshot.
    pub(crate) unsaved: Option<Seq>,
    pub(crate) work_time: WorkTime,
    /// Every snapshot that the whole journal names.
    pub(crate) snapshots: BTreeSet<SnapshotId>,
}

impl Timeline {
    /// What run `id` did from event `from` on.
    pub(crate) async fn read(
        store: &Store,
        id: &RunId,
        from: Seq,
        scopes: &Scopes,
        ends: &Ends,
    ) -> Result<Self, StoreError> {
        let mut reader = JournalReader::new(scopes);
        let mut cutoff = None;
        let mut unsaved = None;
        let mut work_time = WorkTime::default();
        let mut after = 0;
        loop {
            let page = store.read(id, after).await?;
            let Some(last) = page.last() else { break };
            after = last.seq;
            for record in &page {
                if record.seq == from {
                    cutoff = Some(Cutoff { snapshot: reader.latest_snapshot(), time: record.time });
                }
                if record.seq >= from && unsaved.is_none() && lacks_snapshot(&record.event) {
                    unsaved = Some(record.seq);
                }
                if record.seq >= from {
                    work_time.add(record);
                }
                reader.apply(record);
            }
        }

        let (all, snapshots) = reader.finish(ends);
        let mut intervals = Vec::new();
        for interval in all {
            if interval.seq >= from {
                intervals.push(interval);
            } else if cutoff.is_some() && interval.is_command_running_at(from) {
                intervals.push(Interval { cutoff, ..interval });
            }
        }
        Ok(Self { intervals, unsaved, work_time, snapshots })
    }

    /// What has to be looked at to see all that the intervals did.
    pub(crate) fn scope(&self) -> Scope {
        let mut all = Vec::new();
        for interval in &self.intervals {
            let Scope::Paths(paths) = &interval.scope else { return Scope::Whole };
            all.extend(paths.iter().cloned());
        }
        Scope::of(all)
    }
}

fn lacks_snapshot(event: &Event) -> bool {
    let Event::ToolStarted { tool, recovery, snapshot: None, only_reads, .. } = event else { return false };
    matches!(recovery, Recovery::Verify { .. }) || (tool == "shell" && !only_reads)
}
