//! Follows a run's calls through its journal, and gives each the changes that snapshots have found meanwhile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longhaul_core::event::{Effect, Event, Output, Record, Recovery, Seq, Status};
use longhaul_core::ids::AgentKey;
use longhaul_core::settings::Settings;
use longhaul_store::{Change, Scope, SnapshotId, Snapshots, StoreError, Version};
use longhaul_tools::{RuleMatch, Rules, Workspace};
use serde::{Deserialize, Serialize};

use super::calls::{Call, CallKind, Stage};
use super::checks::{Checks, Exit, Touch};
use super::files::{Files, fingerprint};
use super::lists;
use super::worktrees::Worktrees;
use crate::history::UNTIL_CALL;
use crate::history::authorship::{CommandFacts, ForegroundCommand, Verdict};
use crate::history::files::WORKTREES;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Work {
    pub(super) files: Files,
    pub(super) checks: Checks,
    /// The first call whose changes no snapshot can show.
    pub(super) first_unseen: Option<Seq>,
    /// The last event at which the run has changed a file, or may have.
    pub(super) last_change: Seq,
    workspace: PathBuf,
    takes_snapshots: bool,
    /// The setting of that name.
    short_command: Duration,
    worktrees: Worktrees,
    calls: Vec<Call>,
    /// The snapshot up to which changes have been read.
    snapshot: Option<SnapshotId>,
}

/// The snapshot that was taken for `event`.
pub(super) fn snapshot_of(event: &Event) -> Option<SnapshotId> {
    match event {
        Event::ToolStarted { snapshot, .. } | Event::CheckStarted { snapshot, .. } => *snapshot,
        Event::ToolFinished { output, .. } | Event::Reviewed { check: Some(output), .. } => {
            output.effects.iter().find_map(|effect| match effect {
                Effect::Snapshotted { id } => Some(*id),
                _ => None,
            })
        }
        Event::TurnEnded(ending) => ending.snapshot,
        _ => None,
    }
}

impl Work {
    /// The calls that may have changed files since the last snapshot, oldest first.
    pub(super) fn open_calls(&self) -> Vec<Seq> {
        self.calls.iter().filter(|call| call.has_unknown_effects()).map(|call| call.seq).collect()
    }

    pub(super) fn apply(&mut self, record: &Record, agent: &AgentKey) {
        match &record.event {
            Event::RunStarted { workspace, setup, .. } => {
                self.workspace = workspace.clone();
                self.configure(&setup.settings);
            }
            Event::Reconfigured { setup, .. } => self.configure(&setup.settings),
            Event::ToolStarted { .. } => self.start_call(record, agent),
            Event::ToolFinished { call, output, .. } => {
                self.finish_call(record, agent, call, output);
                self.finish_job(record, output);
            }
            Event::JobEnded { output } => self.finish_job(record, output),
            Event::CheckStarted { command, only_reads, .. } => {
                self.checks.start_until(record.seq, command, self.worktrees.folder_of(agent).as_deref());
                let kind = if *only_reads { CallKind::Reading } else { CallKind::Command };
                self.add_call(record, agent, UNTIL_CALL, kind, Some(command.as_str()));
            }
            Event::Reviewed { check: Some(output), .. } => self.finish_call(record, agent, UNTIL_CALL, output),
            Event::AgentFinished { .. } | Event::Dismissed => {
                self.stop(record, |call| call.agent == *agent && call.stage != Stage::Lingering);
            }
            Event::Resumed => {
                // The `until` command is started anew.
                self.stop(record, |call| call.id == UNTIL_CALL);
                for call in &mut self.calls {
                    call.is_interrupted = true;
                }
            }
            Event::TurnEnded(ending) => {
                // The results of other commands are still collected when a cancelled turn is resumed.
                let is_cancelled = ending.status == Status::Cancelled;
                self.stop(record, |call| ending.status.is_final() || (is_cancelled && call.stage == Stage::Lingering));
            }
            Event::Rewound { saved, .. } => {
                self.stop(record, |_| true);
                self.calls.clear();
                // A fork, or a rewind without snapshots, leaves the files as later steps have made them.
                if saved.is_none() {
                    self.checks.note_unseen(None);
                }
            }
            Event::Unreadable => self.note_unseen(record.seq),
            _ => {}
        }
        self.worktrees.apply(&record.event, agent);
        // No snapshot will tell more of these.
        self.calls.retain(|call| call.snapshot.is_some() || !call.is_over());
    }

    fn configure(&mut self, settings: &Settings) {
        self.takes_snapshots = settings.snapshots.enabled;
        self.short_command = settings.snapshots.short_command.0;
    }

    fn start_call(&mut self, record: &Record, agent: &AgentKey) {
        let Event::ToolStarted { call, tool, arguments, recovery, snapshot, only_reads } = &record.event else {
            return;
        };
        let line = if tool == "shell" { arguments.get("command").and_then(|line| line.as_str()) } else { None };
        let may_change_files = match (snapshot, recovery, line) {
            (Some(_), ..) | (_, Recovery::Verify { .. }, _) => true,
            _ if *only_reads => false,
            // Older journals do not say which commands only read.
            (_, _, Some(line)) => Rules { built_in: true, ..Rules::default() }.judge(line) != RuleMatch::ReadOnly,
            (_, Recovery::Collect | Recovery::Report, None) => !self.takes_snapshots,
            _ => false,
        };
        if !may_change_files {
            return;
        }

        let worktree = self.worktrees.folder_of(agent);
        if let Some(line) = line {
            self.checks.start_line(record.seq, line, &self.workspace, worktree.as_deref());
        }
        let kind = match recovery {
            Recovery::Verify { changes } => {
                let mut changes = changes.clone();
                if let Some(folder) = &worktree {
                    for change in &mut changes {
                        change.path = format!("{folder}/{}", change.path);
                    }
                }
                CallKind::Edit { changes, is_done: false }
            }
            _ if tool == "claim_task" || tool == "complete_task" => CallKind::Worktree,
            _ => CallKind::Command,
        };
        self.add_call(record, agent, call, kind, line);
    }

    fn add_call(&mut self, record: &Record, agent: &AgentKey, id: &str, kind: CallKind, line: Option<&str>) {
        self.calls.push(Call {
            seq: record.seq,
            agent: agent.clone(),
            id: id.to_owned(),
            kind,
            snapshot: snapshot_of(&record.event),
            stage: Stage::Running,
            line: line.map(str::to_owned),
            started_ms: record.time.as_millisecond(),
            finished_ms: None,
            is_background: false,
            is_interrupted: false,
        });
    }

    fn finish_call(&mut self, record: &Record, agent: &AgentKey, id: &str, output: &Output) {
        let is_this = |call: &Call| call.stage == Stage::Running && call.agent == *agent && call.id == id;
        let Some(index) = self.calls.iter().position(is_this) else { return };
        for effect in &output.effects {
            if let Effect::JobStarted { job, .. } = effect {
                self.calls[index].stage = Stage::Job(job.clone());
                self.calls[index].is_background = true;
                return;
            }
        }
        self.finish(index, record, output);
        if self.calls[index].is_edit() {
            self.finish_edit(index, record, output);
        }
    }

    fn finish_job(&mut self, record: &Record, output: &Output) {
        for effect in &output.effects {
            if let Effect::JobEnded { job } = effect
                && let Some(index) = self.calls.iter().position(|call| call.stage == Stage::Job(job.clone()))
            {
                self.finish(index, record, output);
            }
        }
    }

    fn finish(&mut self, index: usize, record: &Record, output: &Output) {
        let mut ended_ms = record.time.as_millisecond();
        let mut is_lingering = false;
        for effect in &output.effects {
            if let Effect::CommandEnded { at, left_running, .. } = effect {
                ended_ms = at.as_millisecond();
                is_lingering = *left_running;
            }
        }

        let call = &mut self.calls[index];
        call.finished_ms = Some(ended_ms);
        call.stage = match snapshot_of(&record.event) {
            _ if is_lingering => Stage::Lingering,
            Some(snapshot) if !call.is_interrupted => Stage::Seen(snapshot),
            _ => Stage::Ended(ended_ms),
        };
        let seq = call.seq;
        let is_unseen = call.snapshot.is_none() && !call.is_edit() && call.kind != CallKind::Reading;
        self.checks.finish(seq, record.seq, ended_ms, Exit::of(output));
        if is_unseen {
            self.note_unseen(seq);
        }
    }

    /// Where no snapshot has followed a file tool, the journal at least says which files it has changed.
    fn finish_edit(&mut self, index: usize, record: &Record, output: &Output) {
        let call = &mut self.calls[index];
        let was_saved = call.snapshot.is_some();
        let is_seen = was_saved && matches!(call.stage, Stage::Seen(_));
        let seq = call.seq;
        let CallKind::Edit { changes, is_done } = &mut call.kind else { return };
        // A hook may have turned the result into an error.
        *is_done = !output.is_error || output.effects.iter().any(|effect| matches!(effect, Effect::Changed { .. }));
        if is_seen {
            return;
        }
        if !*is_done {
            if call.is_interrupted && !was_saved {
                self.note_unseen(seq);
            }
            return;
        }
        for change in changes.iter().filter(|change| change.before != change.after) {
            self.last_change = record.seq;
            self.files.add_reported(change, seq, was_saved);
            let touch = Touch { path: &change.path, call: Some(seq), found_at: record.seq, changed_ms: None };
            self.checks.note_change(&touch);
        }
    }

    /// Ends calls of which the journal will have no result.
    fn stop(&mut self, record: &Record, is_stopped: impl Fn(&Call) -> bool) {
        let ended_ms = record.time.as_millisecond();
        let mut unseen = Vec::new();
        for call in &mut self.calls {
            if call.is_over() || !is_stopped(call) {
                continue;
            }
            call.stage = Stage::Ended(ended_ms);
            self.checks.finish(call.seq, record.seq, ended_ms, Exit::Unknown);
            if call.snapshot.is_none() && call.kind != CallKind::Reading {
                unseen.push(call.seq);
            }
        }
        for seq in unseen {
            self.note_unseen(seq);
        }
    }

    fn note_unseen(&mut self, call: Seq) {
        self.first_unseen.get_or_insert(call);
        self.last_change = self.last_change.max(call);
        self.checks.note_unseen(Some(call));
    }

    /// Reads what has changed up to the snapshot that `record` names, if it names one. `record` has been applied.
    pub(super) fn observe(
        &mut self,
        record: &Record,
        snapshots: &Snapshots,
        workspace: &Workspace,
    ) -> Result<(), StoreError> {
        let Some(id) = snapshot_of(&record.event) else { return Ok(()) };
        // While hooks looked at a result, other agents may have gone ahead.
        let is_late = matches!(record.event, Event::ToolFinished { .. }) && self.snapshot > Some(id);
        let scope = snapshots.scope(id)?;

        if !is_late {
            match self.snapshot {
                _ if scope.is_none() => self.lose_sight(id),
                Some(last) if last <= id && snapshots.scope(last)?.is_some() => {
                    let changes = snapshots.changes(last, id)?;
                    self.share_out(&changes, record.seq, id, snapshots, workspace)?;
                }
                Some(_) => self.lose_sight(id - 1),
                None => {}
            }
            self.snapshot = if scope.is_some() { Some(id) } else { None };
        }

        let has_seen_all = !is_late && matches!(scope, Some(Scope::Whole | Scope::Unignored));
        self.calls.retain(|call| match call.stage {
            Stage::Seen(_) => false,
            Stage::Ended(_) => !has_seen_all,
            Stage::Running | Stage::Job(_) | Stage::Lingering => true,
        });
        for call in &mut self.calls {
            call.is_background |= call.stage == Stage::Lingering;
        }
        Ok(())
    }

    /// The snapshots up to `dropped` are gone, and with them what has changed lately.
    fn lose_sight(&mut self, dropped: SnapshotId) {
        self.checks.note_unseen(None);
        let mut unseen = Vec::new();
        for call in &mut self.calls {
            let was_watched = call.snapshot.take_if(|snapshot| *snapshot <= dropped).is_some();
            if was_watched && call.is_over() {
                unseen.push(call.seq);
            }
        }
        for seq in unseen {
            self.note_unseen(seq);
        }
    }

    /// The command that ended with snapshot `own`, by its event, and the evidence that `diff` and `rewind` have on it.
    fn ended_command<'a>(
        &self,
        changes: &'a [Change],
        own: SnapshotId,
        snapshots: &Snapshots,
    ) -> Result<Option<(Seq, ForegroundCommand<'a>)>, StoreError> {
        let has_ended =
            |call: &&Call| call.stage == Stage::Seen(own) && call.kind == CallKind::Command && !call.is_background;
        let Some(call) = self.calls.iter().find(has_ended) else { return Ok(None) };
        let facts = CommandFacts {
            workspace: &self.workspace,
            line: call.line.as_deref(),
            started_ms: call.started_ms,
            finished_ms: call.finished_ms.unwrap_or(i64::MAX),
            short_command: self.short_command,
            is_confined: false,
        };
        let during: Vec<&Change> = changes.iter().filter(|change| call.may_have_made(change)).collect();
        Ok(Some((call.seq, ForegroundCommand::new(&facts, &during, snapshots)?)))
    }

    /// Gives each of `changes` to the call that has made it, if one has. Snapshot `own` is that of event `seq`.
    fn share_out(
        &mut self,
        changes: &[Change],
        seq: Seq,
        own: SnapshotId,
        snapshots: &Snapshots,
        workspace: &Workspace,
    ) -> Result<(), StoreError> {
        // The first and the last change by others, for each path. A rewind takes its steps' changes back in between.
        let mut by_others: BTreeMap<&str, (&Change, &Change)> = BTreeMap::new();
        let ended = self.ended_command(changes, own, snapshots)?;
        for change in changes {
            let verdict_of = |call: &Call| match &ended {
                Some((started, command)) if *started == call.seq => command.verdict_on(change),
                _ if call.is_background => Verdict::Uncertain,
                _ => Verdict::Inferred,
            };
            let path = change.path.as_str();
            if fingerprint(&change.before) == fingerprint(&change.after) || path.split('/').any(|name| name == ".git") {
                continue;
            }
            let suspects = self.calls.iter().filter(|call| call.may_have_made(change));
            let mut maker = suspects.filter(|call| verdict_of(call) != Verdict::Others).max_by_key(|call| call.rank());
            if !maker.is_some_and(Call::is_edit) {
                if lists::is_by_product(path) {
                    continue;
                }
                // Another run's file tool has named the path.
                let is_foreign = maker.is_some() && change.snapshot != own;
                if is_foreign && matches!(snapshots.scope(change.snapshot)?, Some(Scope::Paths(_))) {
                    maker = None;
                }
            }

            let Some(call) = maker else {
                by_others.entry(path).or_insert((change, change)).1 = change;
                continue;
            };
            // A worktree's files are no work until they are changed, and once merged they count in the main folder.
            if call.kind == CallKind::Worktree && Path::new(path).starts_with(WORKTREES) {
                self.files.forget(path);
                continue;
            }
            self.last_change = seq;
            let is_uncertain = verdict_of(call) == Verdict::Uncertain;
            self.files.add_found(snapshots, workspace, change, call, is_uncertain)?;
            self.checks.note_change(&touch(change, Some(call.seq), seq));
        }

        for (first, last) in by_others.into_values() {
            if fingerprint(&first.before) != fingerprint(&last.after) {
                self.checks.note_change(&touch(last, None, seq));
            }
        }
        Ok(())
    }
}

fn touch(change: &Change, call: Option<Seq>, found_at: Seq) -> Touch<'_> {
    Touch { path: &change.path, call, found_at, changed_ms: change.after.as_ref().map(Version::changed_ms) }
}
