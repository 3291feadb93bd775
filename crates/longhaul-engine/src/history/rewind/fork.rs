//! Making a new run of an earlier one's events, and copying its files to another folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longhaul_core::event::{Effect, Event, Record, Seq};
use longhaul_core::ids::{ROOT, RunId};
use longhaul_core::state::RunState;
use longhaul_store::{Commit, Listing, Moment, Placement, Replacement, Scope};

use super::past::{self, Past};
use super::{check_position, end_turn, start_of_call};
use crate::disk::existing_folder;
use crate::history::authorship::Ends;
use crate::history::files::{WORKTREES, is_protected};
use crate::run::recorder::Recorder;
use crate::run_id::new_run_id;
use crate::services::Services;
use crate::{Error, Result};

pub(crate) async fn fork(services: &Services, id: &RunId, at: Option<Seq>, into: Option<&Path>) -> Result<RunId> {
    let store = &services.store;
    let source = store.load(id).await?.state;
    let summary = store.find(id).await?;
    if let Some(at) = at {
        check_position(&source, at)?;
    }
    let at = start_of_call(services, id, at.unwrap_or(source.seq + 1)).await?;

    // The first record starts the new run, and says where it works.
    let mut first = store.read(id, 0).await?;
    first.truncate(1);
    if let Event::RunStarted { copied_before, .. } = &mut first[0].event {
        *copied_before = Some(at);
    }
    if let Some(folder) = into
        && let Event::RunStarted { workspace, .. } = &mut first[0].event
    {
        *workspace = copy_files(services, id, &source, at, folder).await?;
    }
    let Some(mut state) = RunState::start(&first[0]) else {
        return Err(Error::Input(format!("Run {id} has lost its first event, and cannot be forked.")));
    };
    let new_id = new_run_id();
    let journal = store.create(&new_id, &summary.task, &first, &state, Placement::Here).await?;
    journal.copy_blobs(id).await?;

    // The others are copied a page at a time. Until all are there, listings show none of their costs or questions.
    let mut listed = state.clone();
    while state.seq + 1 < at {
        let mut records = store.read(id, state.seq).await?;
        records.retain(|record| record.seq < at);
        for record in &mut records {
            adapt_record(record, into.is_some());
            state.apply(record);
        }
        listed.seq = state.seq;
        let commit = Commit {
            records: &records,
            state: &listed,
            synced: false,
            snapshot: false,
            taken: None,
            placement: Placement::Here,
        };
        journal.append(commit).await?;
    }

    state.tree = store.tree_before(&new_id, at).await?;
    let mut recorder = Recorder::without_readers(journal, state);
    let forked_from = Some(id.to_string());
    recorder.record(ROOT, Event::Rewound { to: at, saved: None, forked_from, commands_ended: Ends::new() }).await?;
    end_turn(&mut recorder, format!("Forked from run {id}, just before its event {at}."), None).await?;
    Ok(new_id)
}

/// Makes a record fit for the fork's journal.
fn adapt_record(record: &mut Record, is_in_other_folder: bool) {
    if matches!(record.event, Event::Unreadable) {
        record.event = Event::notice("The original of this event is damaged.");
    }
    if is_in_other_folder {
        forget_snapshots(&mut record.event);
    }
}

/// Another folder has other snapshots, so the ids would mean nothing there.
fn forget_snapshots(event: &mut Event) {
    match event {
        Event::ToolStarted { snapshot, .. }
        | Event::CheckStarted { snapshot, .. }
        | Event::Rewound { saved: snapshot, .. } => *snapshot = None,
        Event::ToolFinished { output, .. } | Event::Reviewed { check: Some(output), .. } => {
            output.effects.retain(|effect| !matches!(effect, Effect::Snapshotted { .. }));
        }
        Event::TurnEnded(ending) => ending.snapshot = None,
        _ => {}
    }
}

/// Fills `folder` with the workspace as it was just before event `at`, and returns its canonical path.
async fn copy_files(services: &Services, id: &RunId, source: &RunState, at: Seq, folder: &Path) -> Result<PathBuf> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Input(format!("{} is not empty. Name a new folder.", folder.display())));
    }

    let history = past::file_history(services, source)?;
    let past = past::load(services, id, history, at).await?;
    let mut copies = BTreeMap::new();
    for (path, version) in files_before(&past, at).await? {
        // Tasks' worktrees belong to the repository of the workspace that they were made in.
        let is_left_out = is_protected(&past.history.workspace, &path) || Path::new(&path).starts_with(WORKTREES);
        if version.is_covered() && !is_left_out {
            copies.insert(path, Replacement::new(None, Some(version)));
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
