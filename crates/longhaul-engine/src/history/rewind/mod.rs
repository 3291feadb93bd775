//! `diff`, `rewind` and `fork`: a run's past, in its files and in its conversation.

mod diff;
mod erase;
mod past;
mod plan;
mod refs;
mod repository;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use longhaul_core::event::{Effect, Event, Record, Recovery, Seq, Status};
use longhaul_core::ids::ROOT;
use longhaul_core::state::RunState;
use longhaul_store::{Commit, Listing, Moment, Placement, Replacement, Scope, SnapshotId};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::diff::FileDiff;
pub(crate) use self::diff::{diff, replaced_text};
pub(crate) use self::erase::erase_snapshots;
use self::past::Past;
use self::plan::{Plan, has_file};
use crate::disk::existing_folder;
use crate::history::authorship::Ends;
use crate::history::files::{DISABLED, is_protected};
use crate::run::recorder::Recorder;
use crate::run_id::new_run_id;
use crate::services::Services;
use crate::{Error, Result};

/// Tasks' worktrees belong to the repository of the workspace that they were made in.
const WORKTREES: &str = ".worktrees";

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Rewind {
    /// Rewinding to this event undoes the rewind.
    pub undo: Seq,
    pub restored: Vec<String>,
    /// Restored, although someone else changed them too, or may have. Their changes stay in the file, or beside it.
    pub overwritten: Vec<String>,
    /// Left as they are, since someone else changed them, or may have.
    pub kept: Vec<String>,
    /// Files that could not be restored, each with the reason.
    pub not_restored: Vec<String>,
}

/// `seq`, or the start of the call that it was recorded with. Between the two, a call would claim what it has not done.
async fn start_of_act(services: &Services, id: &str, seq: Seq) -> Result<Seq> {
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

/// Takes the conversation, and the files that the run changed, back to just before event `to`.
pub(crate) async fn rewind(services: &Services, id: &str, to: Seq) -> Result<Rewind> {
    let journal = services.store.claim(id).await?;
    let state = services.store.load(id).await?.state;
    check_position(&state, to)?;
    let to = start_of_act(services, id, to).await?;
    services.jobs_of(id).stop_all().await;
    let history = past::file_history(services, &state)?;
    let mut recorder = Recorder::unheard(journal, state);
    recorder.state.tree = services.store.tree_before(id, to).await?;
    let result = format!("Rewound to just before event {to}.");
    if !history.is_enabled() {
        let commands_ended = services.jobs_of(id).end_times();
        recorder.record(ROOT, Event::Rewound { to, saved: None, forked_from: None, commands_ended }).await?;
        let not_restored = vec![format!("all files: {DISABLED}")];
        let rewind = Rewind { undo: recorder.state.seq, not_restored, ..Rewind::default() };
        settle(&mut recorder, result, None).await?;
        return Ok(rewind);
    }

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
    let rewind = carry_out(&past, plan, recorder.state.seq).await?;
    let after = past.take(scope, Moment::AfterChange).await?;
    settle(&mut recorder, result, Some(after)).await?;
    Ok(rewind)
}

/// Where the run's latest turn that has not been rewound begins.
pub(crate) async fn last_turn(services: &Services, id: &str) -> Result<Option<Seq>> {
    let said = services.store.load(id).await?.state.tree.root.window.said;
    Ok(said.iter().rfind(|words| words.opens_turn).map(|words| words.seq))
}

/// Makes a new run of what came before event `at`, or of the whole, and returns its id. With `into`, a new or
/// empty folder, it works there, on a copy of the files as they were then.
pub(crate) async fn fork(services: &Services, id: &str, at: Option<Seq>, into: Option<&Path>) -> Result<String> {
    let (source, summary) = (services.store.load(id).await?.state, services.store.find(id).await?);
    at.map_or(Ok(()), |at| check_position(&source, at))?;
    let at = start_of_act(services, id, at.unwrap_or(source.seq + 1)).await?;
    let mut records = services.store.read(id, 0).await?;
    records.truncate(1);
    if let (Some(folder), Event::RunStarted { workspace, .. }) = (into, &mut records[0].event) {
        *workspace = copy_files(services, id, &source, at, folder).await?;
    }
    let (new, damaged) =
        (new_run_id(), || Error::Input(format!("Run {id} has lost its first event, and cannot be forked.")));
    let mut state = RunState::start(&records[0]).ok_or_else(damaged)?;
    let journal = services.store.create(&new, &summary.task, &records, &state, Placement::Here).await?;
    journal.copy_blobs(id).await?;
    while state.seq + 1 < at {
        let page = services.store.read(id, state.seq).await?.into_iter().filter(|record| record.seq < at);
        let records: Vec<Record> = page.map(|record| copied(record, into.is_some())).collect();
        records.iter().for_each(|record| state.apply(record));
        journal
            .append(Commit {
                records: &records,
                state: &state,
                synced: false,
                snapshot: false,
                taken: None,
                placement: Placement::Here,
            })
            .await?;
    }
    state.tree = services.store.tree_before(&new, at).await?;
    let mut recorder = Recorder::unheard(journal, state);
    let forked_from = Some(id.to_owned());
    recorder.record(ROOT, Event::Rewound { to: at, saved: None, forked_from, commands_ended: Ends::new() }).await?;
    settle(&mut recorder, format!("Forked from run {id}, just before its event {at}."), None).await?;
    Ok(new)
}

async fn copy_files(services: &Services, id: &str, source: &RunState, at: Seq, folder: &Path) -> Result<PathBuf> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Input(format!("{} is not empty. Name a new folder.", folder.display())));
    }
    let past = past::load(services, id, past::file_history(services, source)?, at).await?;
    let mut copies = BTreeMap::new();
    for (path, version) in files_before(&past, at).await? {
        let is_left_out = is_protected(&past.history.workspace, &path) || Path::new(&path).starts_with(WORKTREES);
        if version.is_covered() && !is_left_out {
            copies.insert(path, Replacement { present: None, wanted: Some(version), text: None });
        }
    }
    std::fs::create_dir_all(folder)
        .map_err(|error| Error::Input(format!("Cannot make {}: {error}", folder.display())))?;
    let folder = existing_folder(folder)?;
    let target = folder.clone();
    let mut failures = past.history.with(move |snapshots| snapshots.restore(&target, &copies)).await?;
    match failures.pop_first() {
        Some((path, reason)) => Err(Error::Input(format!("Cannot copy {path} to {}: {reason}.", folder.display()))),
        None => Ok(folder),
    }
}

/// The workspace just before event `at`. Where no snapshot saw all of it then, it is the present without the run's work.
async fn files_before(past: &Past, at: Seq) -> Result<Listing> {
    let first = past.timeline.intervals.iter().find(|interval| interval.seq >= at).map(|interval| interval.from);
    if let Some(first) = first
        && past.scopes.get(&first) == Some(&Scope::Whole)
    {
        return Ok(past.history.with(move |snapshots| snapshots.listing(first)).await?);
    }
    let now = past.take(Scope::Whole, Moment::AfterChange).await?;
    let mut files = past.history.with(move |snapshots| snapshots.listing(now)).await?;
    for (path, history) in past.edits().await? {
        let Some(edit) = history.into_iter().find(|edit| edit.may_be_by_run()) else { continue };
        match edit.before {
            Some(version) => files.insert(path, version),
            None => files.remove(&path),
        };
    }
    Ok(files)
}

async fn carry_out(past: &Past, plan: Plan, undo: Seq) -> Result<Rewind> {
    let Plan { mut replacements, moves, mut overwritten, kept, mut not_restored } = plan;
    let mut restored = BTreeSet::new();
    for (path, aside) in moves {
        let names = (path.clone(), aside.clone());
        match past.history.with(move |snapshots| snapshots.move_aside(&names.0, &names.1)).await? {
            Ok(()) => {
                restored.insert(aside);
            }
            Err(error) => {
                not_restored.push(format!("{path}: snapshots do not cover it, and it cannot become {aside}: {error}"));
                replacements.remove(&path);
                overwritten.retain(|other| *other != path);
            }
        }
    }
    let root = past.history.workspace.root().to_owned();
    let restore = past.history.with(move |snapshots| Ok((snapshots.restore(&root, &replacements)?, replacements)));
    let (failures, replacements) = restore.await?;
    for (path, replacement) in &replacements {
        if let Some(reason) = failures.get(path) {
            not_restored.push(format!("{path}: {reason}"));
        } else if has_file(&replacement.present, &replacement.wanted) {
            // One line stands for all of a repository's own files.
            restored.insert(repository::split(path).map_or(path.as_str(), |(folder, _)| folder).to_owned());
        }
    }
    overwritten.retain(|path| !failures.contains_key(path));
    if let Some(seq) = past.timeline.unsaved {
        not_restored.push(format!(
            "what event {seq} changed: this folder has no snapshot of that time, since the run was forked into it \
             later or had snapshots turned off"
        ));
    }
    Ok(Rewind { undo, restored: Vec::from_iter(restored), overwritten, kept, not_restored })
}

fn check_position(state: &RunState, seq: Seq) -> Result<()> {
    let problem = || Error::Input(format!("Choose an event from 2 to {}; `longhaul show` numbers them.", state.seq));
    (2..=state.seq).contains(&seq).then_some(()).ok_or_else(problem)
}

/// Leaves a rewound run stopped: resumable if that is in the middle of a turn, and else ready for the next.
async fn settle(recorder: &mut Recorder, result: String, snapshot: Option<SnapshotId>) -> Result<()> {
    let status = if recorder.state.tree.root.is_at_work() { Status::Paused } else { Status::Completed };
    let mut ending = recorder.state.turn.ending(status, result);
    ending.snapshot = snapshot;
    Ok(recorder.record(ROOT, Event::TurnEnded(ending)).await?)
}

/// A record for a fork. Another folder has other snapshots.
fn copied(mut record: Record, elsewhere: bool) -> Record {
    match &mut record.event {
        Event::ToolStarted { snapshot, .. } | Event::Rewound { saved: snapshot, .. } if elsewhere => *snapshot = None,
        Event::ToolFinished { output, .. } if elsewhere => {
            output.effects.retain(|effect| !matches!(effect, Effect::Snapshotted { .. }))
        }
        Event::TurnEnded(ending) if elsewhere => ending.snapshot = None,
        Event::Unreadable => record.event = Event::notice("The original of this event is damaged."),
        _ => {}
    }
    record
}
