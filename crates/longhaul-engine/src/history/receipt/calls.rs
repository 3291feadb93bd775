//! A call that may change files, from its start until a snapshot has seen all that it did.

use std::path::Path;

use longhaul_core::event::{FileChange, Seq};
use longhaul_core::ids::AgentKey;
use longhaul_store::{Change, SnapshotId, Version};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    /// The event that started it.
    pub(super) seq: Seq,
    pub(super) agent: AgentKey,
    pub(super) id: String,
    pub(super) kind: CallKind,
    /// The snapshot from just before it, if there is one and it is kept.
    pub(super) snapshot: Option<SnapshotId>,
    pub(super) stage: Stage,
    /// Its command line, if it has one.
    pub(super) line: Option<String>,
    pub(super) started_ms: i64,
    /// When its result says that it ended.
    pub(super) finished_ms: Option<i64>,
    /// Whether it has gone on beside the agent, when the user may have been at work too.
    pub(super) is_background: bool,
    /// Whether the run has stopped or crashed since it began.
    pub(super) is_interrupted: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum CallKind {
    /// A file tool's, with paths from the top of the workspace.
    Edit { changes: Vec<FileChange>, is_done: bool },
    /// It makes a task's worktree, or merges and removes one.
    Worktree,
    /// The `until` command, while it may only read.
    Reading,
    /// Or any other call that does not name its paths.
    Command,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    Running,
    Job(String),
    /// It is over, but processes that it started are not.
    Lingering,
    /// It is over, and this snapshot was taken at once.
    Seen(SnapshotId),
    /// It was over at this time, and the next snapshot may come much later.
    Ended(i64),
}

impl Call {
    pub(super) fn is_edit(&self) -> bool {
        matches!(self.kind, CallKind::Edit { .. })
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Seen(_) | Stage::Ended(_))
    }

    /// Whether it may have changed files in ways that the journal does not tell.
    pub(super) fn has_unknown_effects(&self) -> bool {
        !matches!(self.kind, CallKind::Edit { is_done: true, .. } | CallKind::Reading)
    }

    pub(super) fn may_have_made(&self, change: &Change) -> bool {
        if self.snapshot.is_none_or(|before| before >= change.snapshot) {
            return false;
        }
        let changed_ms = change.after.as_ref().map(Version::changed_ms);
        if let Stage::Ended(ended_ms) = self.stage
            && changed_ms.is_some_and(|changed_ms| changed_ms > ended_ms)
        {
            return false;
        }
        let CallKind::Edit { changes, .. } = &self.kind else { return true };
        // The snapshot after a file tool looks only at that tool's paths.
        self.stage == Stage::Seen(change.snapshot)
            || changes.iter().any(|planned| Path::new(&change.path).starts_with(&planned.path))
    }

    /// Of the calls that may have made a change, the highest has: one that names the path, or else the latest command.
    pub(super) fn rank(&self) -> (bool, bool, Seq) {
        (self.is_edit(), !self.is_background, self.seq)
    }
}
