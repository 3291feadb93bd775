//! `diff`, `rewind` and `fork`: a run's past, in its files and in its conversation.

mod attributes;
mod board;
mod diff;
mod erase;
mod fork;
mod past;
mod plan;
mod rebuilt;
mod refs;
mod repository;

use std::collections::BTreeSet;

use longhaul_core::event::{Event, Recovery, Seq, Status};
use longhaul_core::ids::{ROOT, RunId};
use longhaul_core::state::RunState;
use longhaul_store::{Moment, Scope, SnapshotId};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::diff::{FileDiff, LineCounts};
pub(crate) use self::diff::{PRIVATE_KEY, count_lines, diff, diff_of_call, replaced_text};
pub(crate) use self::erase::erase_snapshots;
pub(crate) use self::fork::fork;
use self::past::Past;
pub(crate) use self::past::file_history;
use self::plan::{Plan, has_file};
use crate::history::files::{DISABLED, FileHistory};
use crate::run::recorder::Recorder;
use crate::services::Services;
use crate::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Rewind {
    /// Rewinding to this event undoes the rewind.
    pub undo: Seq,
    pub restored: Vec<String>,
    /// Restored with no copy, as a command's work, though a save during that command would look the same.
    pub inferred: Vec<String>,
    /// Restored, although someone else changed them too, or may have. Their changes stay in the file, or beside it.
    pub overwritten: Vec<String>,
    /// Left as they are, since someone else changed them, or may have.
    pub kept: Vec<String>,
    /// The versions that were put beside their files, as `NAME.before-event-SEQ` or `NAME.after-event-SEQ`.
    pub copies: Vec<String>,
    /// Files that could not be restored, each with the reason.
    pub not_restored: Vec<String>,
}

/// `seq`, or the start of the call that it was committed with. If a journal were cut between the two, the call would
/// count as started although its effects are gone.
async fn start_of_call(services: &Services, id: &RunId, seq: Seq) -> Result<Seq> {
    for earlier in (1..=seq).rev() {
        match services.store.record(id, earlier).await?.map(|record| record.event) {
            Some(Event::ToolStarted { recovery: Recovery::Await { .. }, .. }) => return Ok(earlier),
            Some(
                Event::AgentStarted { .. }
                | Event::AgentFinished { .. }
                | Event::Told { .. }
                | Event::Dismissed
                | Event::Posted { .. }
                | Event::Saved(_)
                | Event::TaskUpdated { .. },
            ) => {}
            _ => break,
        }
    }
    Ok(seq)
}

pub(crate) async fn rewind(services: &Services, id: &RunId, to: Seq) -> Result<Rewind> {
    let journal = services.store.claim(id).await?;
    let state = services.store.load(id).await?.state;
    check_position(&state, to)?;
    let to = start_of_call(services, id, to).await?;
    services.jobs_of(id).stop_all().await;

    let history = past::file_history(services, &state)?;
    let mut recorder = Recorder::without_readers(journal, state);
    recorder.state.tree = services.store.tree_before(id, to).await?;
    let tasks = services.store.board(history.workspace.root());
    let kept_before = services.store.not_rewound(id).await?;
    let rewind = if history.is_enabled() {
        rewind_with_files(services, id, to, history, &mut recorder).await?
    } else {
        rewind_without_files(services, id, to, &mut recorder).await?
    };
    board::restore_tasks(&services.store, id, &tasks, &kept_before).await?;
    Ok(rewind)
}

async fn rewind_without_files(services: &Services, id: &RunId, to: Seq, recorder: &mut Recorder) -> Result<Rewind> {
    let commands_ended = services.jobs_of(id).end_times();
    recorder.record(ROOT, Event::Rewound { to, saved: None, forked_from: None, commands_ended }).await?;
    let not_restored = vec![format!("all files: {DISABLED}")];
    let rewind = Rewind { undo: recorder.state.seq, not_restored, ..Rewind::default() };
    end_turn(recorder, rewound_to(to), None).await?;
    Ok(rewind)
}

async fn rewind_with_files(
    services: &Services,
    id: &RunId,
    to: Seq,
    history: FileHistory,
    recorder: &mut Recorder,
) -> Result<Rewind> {
    let past = past::load(services, id, history, to).await?;
    let edits = past.edits().await?;
    let workspace = past.history.workspace.clone();
    let first_whole = past.first_whole_snapshot();
    let plan = past.history.with(move |snapshots| Plan::make(snapshots, &workspace, &edits, first_whole)).await?;
    let scope = Scope::of(plan.replacements.keys().cloned());

    // Recorded before any file is touched, so that a crash in the middle can be undone too.
    let saved = Some(past.take(scope.clone(), Moment::BeforeChange).await?);
    let commands_ended = past.commands_ended.clone();
    recorder.record(ROOT, Event::Rewound { to, saved, forked_from: None, commands_ended }).await?;

    let rewind = apply_plan(&past, plan, recorder.state.seq).await?;
    let after = past.take(scope, Moment::AfterChange).await?;
    end_turn(recorder, rewound_to(to), Some(after)).await?;
    Ok(rewind)
}

pub(crate) async fn last_turn(services: &Services, id: &RunId) -> Result<Option<Seq>> {
    let said = services.store.load(id).await?.state.tree.root.window.said;
    Ok(said.iter().rfind(|words| words.opens_turn).map(|words| words.seq))
}

/// Changes the files as planned, and reports on each. `undo` is the event that has recorded the rewind.
async fn apply_plan(past: &Past, plan: Plan, undo: Seq) -> Result<Rewind> {
    let Plan { mut replacements, moves, inferred: inferred_paths, mut copies, mut overwritten, kept, mut not_restored } =
        plan;
    let mut restored = BTreeSet::new();
    let mut inferred = BTreeSet::new();
    for (path, aside) in moves {
        let from = path.clone();
        let to = aside.clone();
        match past.history.with(move |snapshots| snapshots.move_aside(&from, &to)).await? {
            Ok(()) if copies.contains(&aside) => {}
            Ok(()) => {
                restored.insert(aside);
            }
            Err(error) => {
                not_restored.push(format!("{path}: snapshots do not cover it, and it cannot become {aside}: {error}"));
                replacements.remove(&path);
                copies.remove(&aside);
                overwritten.retain(|other| *other != path);
            }
        }
    }

    let root = past.history.workspace.root().to_owned();
    let restore = past.history.with(move |snapshots| {
        let failures = snapshots.restore(&root, &replacements)?;
        Ok((failures, replacements))
    });
    let (failures, replacements) = restore.await?;
    for (path, replacement) in &replacements {
        if let Some(reason) = failures.get(path) {
            not_restored.push(format!("{path}: {reason}"));
            copies.remove(path);
        } else if has_file(&replacement.present, &replacement.wanted) && !copies.contains(path) {
            // One line stands for all of a repository's own files.
            let shown = match repository::split(path) {
                Some((git_folder, _)) => git_folder,
                None => path.as_str(),
            };
            restored.insert(shown.to_owned());
            if inferred_paths.contains(path) {
                inferred.insert(shown.to_owned());
            }
        }
    }
    overwritten.retain(|path| !failures.contains_key(path));

    if let Some(seq) = past.timeline.unsaved {
        not_restored.push(format!(
            "what event {seq} changed: this folder has no snapshot of that time, since the run was forked into it \
             later or had snapshots turned off"
        ));
    }
    let restored = restored.into_iter().collect();
    let inferred = inferred.into_iter().collect();
    let copies = copies.into_iter().collect();
    Ok(Rewind { undo, restored, inferred, overwritten, kept, copies, not_restored })
}

fn check_position(state: &RunState, seq: Seq) -> Result<()> {
    if !(2..=state.seq).contains(&seq) {
        return Err(Error::Input(format!("Choose an event from 2 to {}; `longhaul show` numbers them.", state.seq)));
    }
    Ok(())
}

/// The result with which a rewind ends the turn.
fn rewound_to(seq: Seq) -> String {
    format!("Rewound to just before event {seq}.")
}

/// Leaves a rewound or forked run stopped: resumable if that is in the middle of a turn, and else ready for the next.
async fn end_turn(recorder: &mut Recorder, result: String, snapshot: Option<SnapshotId>) -> Result<()> {
    let status = if recorder.state.tree.root.is_at_work() { Status::Paused } else { Status::Completed };
    let mut ending = recorder.state.turn.ending(status, result);
    ending.snapshot = snapshot;
    Ok(recorder.record(ROOT, Event::TurnEnded(ending)).await?)
}
