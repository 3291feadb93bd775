//! `diff`, `rewind` and `fork`: a run's past, in its files and in its conversation.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longhaul_core::delegation::ROOT;
use longhaul_core::event::{Event, Record, Recovery, Seq, Status};
use longhaul_core::state::RunState;
use longhaul_core::text;
use longhaul_store::{Commit, Listing, Place, SnapshotId, Snapshots};
use schemars::JsonSchema;
use serde::Serialize;
use similar::TextDiff;

use crate::authorship::{Authors, Stretch, authors, stretches};
use crate::config::existing_folder;
use crate::files::FileHistory;
use crate::recorder::Recorder;
use crate::runtime::new_run_id;
use crate::{Error, Result, Runtime};

/// What a run did to one file.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileDiff {
    pub path: String,
    /// `added`, `deleted` or `changed`.
    pub change: &'static str,
    /// A unified diff, or a line on why there is none.
    pub patch: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Rewind {
    /// Rewinding to this event undoes the rewind.
    pub undo: Seq,
    pub restored: Vec<String>,
    /// Restored, and saved first, although someone else changed them too, or may have.
    pub overwritten: Vec<String>,
    /// Changed only by someone else, and left as they are.
    pub kept: Vec<String>,
    /// Files that could not be restored, each with the reason.
    pub not_restored: Vec<String>,
}

async fn listing(history: &FileHistory, id: SnapshotId) -> Result<Listing> {
    let gone = || Error::Input("The snapshot of that time has been dropped.".to_owned());
    history.with(move |snapshots| snapshots.listing(id)).await?.ok_or_else(gone)
}

/// The files as they were before the first of `stretches`, if there is one.
async fn before(history: &FileHistory, stretches: &[Stretch]) -> Result<Option<Listing>> {
    let Some(first) = stretches.first() else { return Ok(None) };
    let oldest = history.with(|snapshots| snapshots.oldest()).await?;
    if first.from < oldest {
        let earliest = stretches
            .iter()
            .find(|stretch| stretch.from >= oldest)
            .map(|stretch| format!(" The earliest event that is covered is {}.", stretch.seq));
        return Err(Error::Input(format!(
            "The snapshot of that time has been dropped (snapshots.keep_for, .keep_last).{}",
            earliest.unwrap_or_default()
        )));
    }
    listing(history, first.from).await.map(Some)
}

impl Runtime {
    fn file_history(&self, state: &RunState) -> Result<FileHistory> {
        let config = self.home.config(&state.workspace, &state.setup.flags)?;
        Ok(FileHistory::new(&self.store, &config, &config.open_workspace()?))
    }

    /// The history of the run's workspace, and a snapshot of the present or why there is none.
    async fn present(&self, state: &RunState) -> Result<(FileHistory, std::result::Result<SnapshotId, String>)> {
        let history = self.file_history(state)?;
        let now = history.take().await?;
        Ok((history, now))
    }

    /// `seq`, or the start of the call that it was recorded with. Between the two, a call would claim what it has not done.
    async fn start_of_act(&self, id: &str, seq: Seq) -> Result<Seq> {
        for earlier in (1..=seq).rev() {
            match self.store.record(id, earlier).await?.map(|record| record.event) {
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

    /// The text that the call which started at event `seq` replaces. It is `Some(None)` if the file is new, and `None`
    /// if the call writes no single file, or if no snapshot has the text.
    #[doc(hidden)]
    pub async fn replaced_text(&self, id: &str, seq: Seq) -> Result<Option<Option<String>>> {
        let started = self.store.record(id, seq).await?.map(|record| record.event);
        let Some(Event::ToolStarted { recovery: Recovery::Verify { changes }, snapshot, .. }) = started else {
            return Ok(None);
        };
        let (path, snapshot) = match (&changes[..], snapshot) {
            ([change], _) if change.before.is_none() => return Ok(Some(None)),
            ([change], Some(snapshot)) => (change.path.clone(), snapshot),
            _ => return Ok(None),
        };
        let history = self.file_history(&self.store.load(id).await?.state)?;
        let read = move |snapshots: &mut Snapshots| {
            let version = snapshots.listing(snapshot)?.and_then(|mut listing| listing.remove(&path));
            version.map_or(Ok(None), |version| snapshots.content(&version))
        };
        Ok(history.with(read).await?.map(|bytes| Some(text::decode(&bytes).0.into_owned())))
    }

    /// What run `id` has changed in its workspace, from event `from` on.
    pub async fn diff(&self, id: &str, from: Seq) -> Result<Vec<FileDiff>> {
        let state = self.store.load(id).await?.state;
        let (history, now) = self.present(&state).await?;
        let now = now.map_err(|reason| Error::Input(format!("This workspace has no snapshots: {reason}.")))?;
        let stretches = stretches(&self.store, id, from, now).await?;
        let Some(old) = before(&history, &stretches).await? else { return Ok(Vec::new()) };
        let new =
            listing(&history, stretches.iter().rfind(|stretch| !stretch.is_idle()).map_or(now, |last| last.to)).await?;
        let compare = move |snapshots: &mut Snapshots| {
            let mut diffs = Vec::new();
            for path in authors(snapshots, &stretches)?.run {
                let [before, after] =
                    [&old, &new].map(|listing| listing.get(&path).filter(|version| !version.is_folder()));
                let change = match (before, after) {
                    _ if before == after => continue,
                    (None, _) => "added",
                    // It is only ignored now.
                    (_, None) if state.workspace.join(&path).is_file() => continue,
                    (_, None) => "deleted",
                    _ => "changed",
                };
                let [before, after] = [before, after]
                    .map(|version| version.map_or(Ok(Some(Vec::new())), |version| snapshots.content(version)));
                diffs.push(FileDiff { patch: patch(&path, change, before?.zip(after?)), path, change });
            }
            Ok(diffs)
        };
        Ok(history.with(compare).await?)
    }

    /// Takes the conversation, and the files that the run changed, back to just before event `to`.
    pub async fn rewind(&self, id: &str, to: Seq) -> Result<Rewind> {
        let journal = self.store.claim(id).await?;
        let state = self.store.load(id).await?.state;
        check_position(&state, to)?;
        let to = self.start_of_act(id, to).await?;
        self.jobs_of(id).stop_all().await;
        let (history, now) = self.present(&state).await?;
        let (mut since, mut listings) = (Vec::new(), None);
        if let Ok(now) = now {
            since = stretches(&self.store, id, to, now).await?;
            listings = before(&history, &since).await?.zip(Some(listing(&history, now).await?));
        }

        // Recorded before any file is touched, so that a crash in the middle can be undone too.
        let (root, mut recorder) = (state.workspace.clone(), Recorder::unheard(journal, state));
        recorder.state.crew = self.store.crew_before(id, to).await?;
        recorder.record(ROOT, Event::Rewound { to, saved: now.clone().ok(), forked_from: None }).await?;
        let mut rewind = Rewind { undo: recorder.state.seq, ..Rewind::default() };
        rewind.not_restored.extend(now.err().map(|reason| format!("all files: {reason}")));
        if let Some((then, present)) = listings {
            rewind = Rewind { undo: rewind.undo, ..restore(&history, root, since, then, present).await? };
        }
        settle(&mut recorder, format!("Rewound to just before event {to}."), history.take().await?.ok()).await?;
        Ok(rewind)
    }

    /// Where the run's latest turn that has not been rewound begins.
    pub async fn last_turn(&self, id: &str) -> Result<Option<Seq>> {
        let said = self.store.load(id).await?.state.crew.root.window.said;
        Ok(said.iter().rfind(|words| words.opens_turn).map(|words| words.seq))
    }

    /// Makes a new run of what came before event `at`, or of the whole, and returns its id. With `into`, a new or
    /// empty folder, it works there, on a copy of the files as they were then.
    pub async fn fork(&self, id: &str, at: Option<Seq>, into: Option<&Path>) -> Result<String> {
        let (source, summary) = (self.store.load(id).await?.state, self.store.find(id).await?);
        at.map_or(Ok(()), |at| check_position(&source, at))?;
        let at = self.start_of_act(id, at.unwrap_or(source.seq + 1)).await?;
        let mut records = self.store.read(id, 0).await?;
        records.truncate(1);
        if let (Some(folder), Event::RunStarted { workspace, .. }) = (into, &mut records[0].event) {
            *workspace = self.copy_files(id, &source, at, folder).await?;
        }
        let (new, damaged) =
            (new_run_id(), || Error::Input(format!("Run {id} has lost its first event, and cannot be forked.")));
        let mut state = RunState::start(&records[0]).ok_or_else(damaged)?;
        let journal = self.store.create(&new, &summary.task, &records, &state, Place::Here).await?;
        journal.copy_blobs(id).await?;
        while state.seq + 1 < at {
            let page = self.store.read(id, state.seq).await?.into_iter().filter(|record| record.seq < at);
            let records: Vec<Record> = page.map(|record| copied(record, into.is_some())).collect();
            records.iter().for_each(|record| state.apply(record));
            journal
                .append(Commit {
                    records: &records,
                    state: &state,
                    synced: false,
                    snapshot: false,
                    taken: None,
                    place: Place::Here,
                })
                .await?;
        }
        state.crew = self.store.crew_before(&new, at).await?;
        let mut recorder = Recorder::unheard(journal, state);
        recorder.record(ROOT, Event::Rewound { to: at, saved: None, forked_from: Some(id.to_owned()) }).await?;
        settle(&mut recorder, format!("Forked from run {id}, just before its event {at}."), None).await?;
        Ok(new)
    }

    async fn copy_files(&self, id: &str, source: &RunState, at: Seq, folder: &Path) -> Result<PathBuf> {
        if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::Input(format!("{} is not empty. Name a new folder.", folder.display())));
        }
        let (history, now) = self.present(source).await?;
        let now = now.map_err(|reason| Error::Input(format!("This workspace has no snapshots: {reason}.")))?;
        let then = before(&history, &stretches(&self.store, id, at, now).await?)
            .await?
            .unwrap_or(listing(&history, now).await?);
        std::fs::create_dir_all(folder)
            .map_err(|error| Error::Input(format!("Cannot make {}: {error}", folder.display())))?;
        let folder = existing_folder(folder)?;
        Ok(history.with(move |snapshots| snapshots.restore(&folder, &Listing::new(), &then).map(|_| folder)).await?)
    }
}

/// Brings the files that the run changed from `present` back to `then`.
async fn restore(
    history: &FileHistory,
    root: PathBuf,
    stretches: Vec<Stretch>,
    then: Listing,
    mut present: Listing,
) -> Result<Rewind> {
    let Authors { run: by_run, others: by_others } =
        history.with(move |snapshots| authors(snapshots, &stretches)).await?;
    let mut rewind = Rewind::default();
    // Ignore files go first. A file that they ignored then was missing from that snapshot, but is not new.
    let is_ignore_file = |path: &String| matches!(path.rsplit('/').next(), Some(".gitignore" | ".ignore"));
    let (first, rest): (BTreeSet<String>, _) = by_run.into_iter().partition(is_ignore_file);
    for (paths, changes_coverage) in [(first, true), (rest, false)].into_iter().filter(|(paths, _)| !paths.is_empty()) {
        let kept = present.iter().filter(|(path, _)| !paths.contains(*path));
        let wanted = kept.chain(then.iter().filter(|(path, _)| paths.contains(*path)));
        let wanted: Listing = wanted.map(|(path, version)| (path.clone(), version.clone())).collect();
        let (root, before) = (root.clone(), std::mem::replace(&mut present, wanted.clone()));
        let (restored, not_restored) =
            history.with(move |snapshots| snapshots.restore(&root, &before, &wanted)).await?;
        rewind.restored.extend(restored);
        rewind.not_restored.extend(not_restored);
        if changes_coverage && let Ok(now) = history.take().await? {
            let covered = listing(history, now).await?;
            present.retain(|path, _| covered.contains_key(path));
            present.extend(covered.into_iter().filter(|(path, version)| then.get(path) == Some(version)));
        }
    }
    let others = by_others.into_iter().filter(|path| !present.get(path).is_some_and(|version| version.is_folder()));
    let restored: BTreeSet<&String> = rewind.restored.iter().collect();
    (rewind.overwritten, rewind.kept) = others.partition(|path| restored.contains(path));
    Ok(rewind)
}

fn check_position(state: &RunState, seq: Seq) -> Result<()> {
    let problem = || Error::Input(format!("Choose an event from 2 to {}; `longhaul show` numbers them.", state.seq));
    (2..=state.seq).contains(&seq).then_some(()).ok_or_else(problem)
}

/// Leaves a rewound run stopped: resumable if that is in the middle of a turn, and else ready for the next.
async fn settle(recorder: &mut Recorder, result: String, snapshot: Option<SnapshotId>) -> Result<()> {
    let status = if recorder.state.crew.root.is_at_work() { Status::Paused } else { Status::Completed };
    let mut ending = recorder.state.turn.ending(status, result);
    ending.snapshot = snapshot;
    Ok(recorder.record(ROOT, Event::TurnEnded(ending)).await?)
}

/// A record for a fork. Another folder has other snapshots.
fn copied(mut record: Record, elsewhere: bool) -> Record {
    match &mut record.event {
        Event::ToolStarted { snapshot, .. } | Event::Rewound { saved: snapshot, .. } if elsewhere => *snapshot = None,
        Event::TurnEnded(ending) if elsewhere => ending.snapshot = None,
        Event::Unreadable => record.event = Event::notice("The original of this event is damaged."),
        _ => {}
    }
    record
}

fn patch(path: &str, change: &str, contents: Option<(Vec<u8>, Vec<u8>)>) -> String {
    let Some((before, after)) = contents else {
        return format!("{path} was {change}; snapshots do not cover its content\n");
    };
    let (old, new) = (text::decode(&before).0, text::decode(&after).0);
    if old.contains('\0') || new.contains('\0') || old == new {
        return format!(
            "{path} was {change} ({} bytes, now {}); there is no text to compare\n",
            before.len(),
            after.len()
        );
    }
    let name =
        |side: &str, absent: &str| if change == absent { "/dev/null".to_owned() } else { format!("{side}/{path}") };
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
    diff.unified_diff().header(&name("a", "added"), &name("b", "deleted")).to_string()
}
