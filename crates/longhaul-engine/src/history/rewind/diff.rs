//! Showing what a run has changed. Snapshots hold keys and hidden files, so all that leaves them is screened here.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use longhaul_core::event::{Effect, Event, Recovery, Seq};
use longhaul_core::ids::RunId;
use longhaul_core::text;
use longhaul_store::{Scope, SnapshotId, Snapshots, StoreError, Version};
use longhaul_tools::{Workspace, text_to_compare};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use super::attributes::attributes_differ;
use super::plan::has_file;
use super::{past, repository};
use crate::Result;
use crate::history::authorship::{Author, Edit, Edits};
use crate::history::files::is_protected;
use crate::services::Services;

/// How every private key in PEM ends its first line.
pub(crate) const PRIVATE_KEY: &str = "PRIVATE KEY-----";
/// After this long, a file's diff is made coarser so that it ends.
const MAX_DIFF_TIME: Duration = Duration::from_secs(2);

/// What a run did to one file.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileDiff {
    pub path: String,
    /// `added`, `deleted` or `changed`.
    pub change: &'static str,
    /// `run`; `probably_run` if it changed during a command, where a person's save would look the same; `unknown` if it
    /// may as well be someone else's work; `mixed` if that holds for only some of its edits.
    pub author: &'static str,
    /// A unified diff, or a line on why there is none.
    pub patch: String,
    /// `null` where there is no text to compare, or none may be shown.
    pub lines: Option<LineCounts>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LineCounts {
    pub added: u64,
    pub removed: u64,
}

impl LineCounts {
    /// Unknown if either is.
    pub(crate) fn sum(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let one = one?;
        let other = other?;
        Some(Self { added: one.added + other.added, removed: one.removed + other.removed })
    }
}

/// One difference of one file.
struct Patch {
    text: String,
    lines: Option<LineCounts>,
}

/// What is compared of an office file or a PDF. Its lines are not counted either way.
#[derive(Clone, Copy, PartialEq)]
enum Documents {
    Size,
    /// This starts a parser for each version.
    Text,
}

/// The lines that `diff` counts for a file that went from `before` to `after`.
pub(crate) fn count_lines(
    snapshots: &Snapshots,
    workspace: &Workspace,
    path: &str,
    before: &Option<Version>,
    after: &Option<Version>,
) -> Result<Option<LineCounts>, StoreError> {
    Ok(file_patch(snapshots, workspace, path, &Difference { before, after }, Documents::Size)?.lines)
}

pub(crate) async fn replaced_text(services: &Services, id: &RunId, seq: Seq) -> Result<Option<Option<String>>> {
    let started = services.store.record(id, seq).await?.map(|record| record.event);
    let Some(Event::ToolStarted { recovery: Recovery::Verify { changes }, snapshot, .. }) = started else {
        return Ok(None);
    };
    let [change] = &changes[..] else { return Ok(None) };
    if change.before.is_none() {
        return Ok(Some(None));
    }
    let Some(snapshot) = snapshot else { return Ok(None) };

    let state = services.store.load(id).await?.state;
    let history = past::file_history(services, &state)?;
    let workspace = history.workspace.clone();
    let path = change.path.clone();
    let text = history.with(move |snapshots| saved_text(snapshots, &workspace, snapshot, path)).await?;
    Ok(text.map(Some))
}

pub(crate) async fn diff_of_call(services: &Services, id: &RunId, started: Seq, finished: Seq) -> Result<String> {
    let started = services.store.record(id, started).await?.map(|record| record.event);
    let Some(Event::ToolStarted { recovery: Recovery::Verify { changes }, snapshot: Some(first), .. }) = started else {
        return Ok(String::new());
    };
    let Some(finished) = services.store.record(id, finished).await? else { return Ok(String::new()) };
    let Event::ToolFinished { output, .. } = finished.event else { return Ok(String::new()) };
    let second = output.effects.iter().find_map(|effect| match effect {
        Effect::Snapshotted { id } => Some(*id),
        _ => None,
    });
    let Some(second) = second else { return Ok(String::new()) };

    let state = services.store.load(id).await?.state;
    let history = past::file_history(services, &state)?;
    let workspace = history.workspace.clone();
    let compare = move |snapshots: &mut Snapshots| {
        let paths = match snapshots.scope(first)? {
            // The tool may have worked in a task's worktree.
            Some(Scope::Paths(paths)) => paths.into_iter().collect(),
            _ => changes.into_iter().map(|change| change.path).collect::<Vec<String>>(),
        };
        let mut patch = String::new();
        for path in paths {
            let before = snapshots.version(&path, first)?;
            let after = snapshots.version(&path, second)?;
            if has_file(&before, &after) && differ(&before, &after) {
                let difference = Difference { before: &before, after: &after };
                patch += &file_patch(snapshots, &workspace, &path, &difference, Documents::Text)?.text;
            }
        }
        Ok(patch)
    };
    Ok(history.with(compare).await?)
}

/// The text that `snapshot` saved of the one file that a tool `named`. `None` if it has none, or if that may be secret.
fn saved_text(
    snapshots: &Snapshots,
    workspace: &Workspace,
    snapshot: SnapshotId,
    named: String,
) -> Result<Option<String>, StoreError> {
    let path = match snapshots.scope(snapshot)? {
        None => return Ok(None),
        // The tool may have worked in a task's worktree.
        Some(Scope::Paths(paths)) => paths.into_iter().next().unwrap_or(named),
        Some(_) => named,
    };
    let Some(version) = snapshots.version(&path, snapshot)? else { return Ok(None) };
    let Some(bytes) = snapshots.content(&version)? else { return Ok(None) };

    let text = text::decode(&bytes).0.into_owned();
    let is_secret =
        is_protected(workspace, &path) || text.contains(PRIVATE_KEY) || workspace.mask(text.clone()) != text;
    Ok(if is_secret { None } else { Some(text) })
}

pub(crate) async fn diff(services: &Services, id: &RunId, from: Seq) -> Result<Vec<FileDiff>> {
    let state = services.store.load(id).await?.state;
    let history = past::file_history(services, &state)?;
    let past = past::load(services, id, history, from).await?;
    let edits = past.edits().await?;
    let workspace = past.history.workspace.clone();
    Ok(past.history.with(move |snapshots| compare(snapshots, &workspace, &edits)).await?)
}

/// A path before and after edits of the run's between which nobody else changed it.
struct Difference<'a> {
    before: &'a Option<Version>,
    after: &'a Option<Version>,
}

impl Difference<'_> {
    fn kind(&self) -> &'static str {
        match (self.before, self.after) {
            (None, Some(_)) => "added",
            (Some(_), None) => "deleted",
            _ => "changed",
        }
    }
}

/// What the run did to a path. Where someone else came between two of its edits, those stay apart.
fn differences_of(history: &[Edit]) -> Vec<Difference<'_>> {
    let mut differences: Vec<Difference> = Vec::new();
    for edit in history.iter().filter(|edit| edit.may_be_by_run()) {
        match differences.last_mut() {
            Some(last) if !differ(last.after, &edit.before) => last.after = &edit.after,
            _ => differences.push(Difference { before: &edit.before, after: &edit.after }),
        }
    }
    differences.retain(|difference| differ(difference.before, difference.after));
    differences
}

/// How sure it is that the edits which `differences_of` shows are the run's.
fn author_of(history: &[Edit]) -> &'static str {
    let has_own = history.iter().any(|edit| edit.author == Author::Run);
    let has_uncertain = history.iter().any(|edit| matches!(edit.author, Author::ProbablyRun | Author::ProbablyOthers));
    let has_inferred = history.iter().any(|edit| edit.is_inferred);
    match (has_own, has_uncertain) {
        (false, _) => "unknown",
        (true, true) => "mixed",
        (true, false) if has_inferred => "probably_run",
        (true, false) => "run",
    }
}

fn differ(one: &Option<Version>, other: &Option<Version>) -> bool {
    one != other || attributes_differ(one, other)
}

fn compare(snapshots: &Snapshots, workspace: &Workspace, edits: &Edits) -> Result<Vec<FileDiff>, StoreError> {
    let mut differences = BTreeMap::new();
    for (path, history) in edits {
        let steps = differences_of(history);
        if !steps.is_empty() {
            differences.insert(path.clone(), steps);
        }
    }

    let mut diffs = Vec::new();
    let mut repositories = BTreeSet::new();
    for (path, steps) in &differences {
        let change = Difference { before: steps[0].before, after: steps[steps.len() - 1].after }.kind();
        let author = author_of(&edits[path]);
        if let Some((folder, inner)) = repository::split(path) {
            if inner != repository::INDEX && repositories.insert(folder) {
                let change = if inner.is_empty() { change } else { "changed" };
                let patch = format!("{folder} was {change}: git's commits, branches, stashes or settings\n");
                diffs.push(FileDiff { path: folder.to_owned(), change, author, patch, lines: None });
            }
            continue;
        }

        let inside = format!("{path}/");
        let next = differences.range(inside.clone()..).next();
        let has_files = next.is_some_and(|(other, _)| other.starts_with(&inside));
        let mut patch = String::new();
        let mut lines = Some(LineCounts::default());
        for step in steps {
            if has_file(step.before, step.after) {
                let part = file_patch(snapshots, workspace, path, step, Documents::Text)?;
                patch += &part.text;
                lines = LineCounts::sum(lines, part.lines);
            } else {
                patch += &folder_patch(path, step, has_files).unwrap_or_default();
            }
        }
        if !patch.is_empty() {
            diffs.push(FileDiff { path: path.clone(), change, author, patch, lines });
        }
    }
    Ok(diffs)
}

/// `None` where the folder's files say it all, or where it is only a tool's output.
fn folder_patch(path: &str, difference: &Difference, has_files: bool) -> Option<String> {
    match (difference.before, difference.after) {
        (Some(before), Some(after)) => Some(permissions_line(path, before, after)),
        (None, Some(after)) if after.is_rebuilt() => None,
        (Some(folder), None) | (None, Some(folder)) if !folder.is_covered() => {
            Some(format!("The folder {path} was {}; snapshots do not cover its content\n", difference.kind()))
        }
        _ if has_files => None,
        _ => Some(format!("The empty folder {path} was {}\n", difference.kind())),
    }
}

fn permissions_line(path: &str, before: &Version, after: &Version) -> String {
    format!("The permissions of {path} went from {:o} to {:o}\n", before.permissions(), after.permissions())
}

fn file_patch(
    snapshots: &Snapshots,
    workspace: &Workspace,
    path: &str,
    difference: &Difference,
    documents: Documents,
) -> Result<Patch, StoreError> {
    // A folder that gave way to a file, or took a file's place, counts as nothing.
    let before = difference.before.as_ref().filter(|version| !version.is_folder());
    let after = difference.after.as_ref().filter(|version| !version.is_folder());
    let mut patch = String::new();
    if let (Some(before), Some(after)) = (before, after) {
        if before.permissions() != after.permissions() {
            patch += &permissions_line(path, before, after);
        }
        if before.is_covered() && after.is_covered() && !before.has_attributes_of(after) {
            patch += &format!("The extended attributes of {path} were changed\n");
        }
        if !patch.is_empty() && before.hash() == after.hash() {
            return Ok(Patch { text: patch, lines: Some(LineCounts::default()) });
        }
    }

    let remark =
        |reason: &str| Patch { text: format!("{patch}{path} was {}; {reason}\n", difference.kind()), lines: None };
    if is_protected(workspace, path) {
        return Ok(remark("its content is not shown, since it may be secret"));
    }
    if before.iter().chain(&after).any(|version| !version.is_covered()) {
        return Ok(remark("snapshots do not cover its content"));
    }

    let old_bytes = content_or_empty(snapshots, before)?;
    let new_bytes = content_or_empty(snapshots, after)?;
    let Some((old_bytes, new_bytes)) = old_bytes.zip(new_bytes) else {
        return Ok(remark("it is too large to compare"));
    };
    let texts =
        if documents == Documents::Text { document_texts(workspace, path, &old_bytes, &new_bytes) } else { None };
    let is_document = texts.is_some();
    let texts = texts.unwrap_or_else(|| [&old_bytes, &new_bytes].map(|bytes| text::decode(bytes).0.into_owned()));
    let [old, new] = texts.map(|text| workspace.mask(text));
    if is_document && old == new {
        return Ok(remark("its text is the same"));
    }
    if old.contains(PRIVATE_KEY) || new.contains(PRIVATE_KEY) {
        return Ok(remark("its content is not shown, since it holds a private key"));
    }
    if old.contains('\0') || new.contains('\0') || old == new {
        let sizes = format!("{} bytes, now {}", old_bytes.len(), new_bytes.len());
        let text = format!("{patch}{path} was {} ({sizes}); there is no text to compare\n", difference.kind());
        let is_empty = old.is_empty() && new.is_empty();
        return Ok(Patch { text, lines: if is_empty { Some(LineCounts::default()) } else { None } });
    }

    let old_name = if before.is_some() { format!("a/{path}") } else { "/dev/null".to_owned() };
    let new_name = if after.is_some() { format!("b/{path}") } else { "/dev/null".to_owned() };
    let diff = TextDiff::configure().timeout(MAX_DIFF_TIME).diff_lines(old.as_str(), new.as_str());
    if is_document {
        let heading = remark("this compares its text, and cannot be applied").text;
        let text = format!("{heading}{}", diff.unified_diff().header(&old_name, &new_name));
        return Ok(Patch { text, lines: None });
    }
    let mut lines = LineCounts::default();
    for change in diff.iter_all_changes() {
        match change.tag() {
            ChangeTag::Insert => lines.added += 1,
            ChangeTag::Delete => lines.removed += 1,
            ChangeTag::Equal => {}
        }
    }
    let text = format!("{patch}{}", diff.unified_diff().header(&old_name, &new_name));
    Ok(Patch { text, lines: Some(lines) })
}

/// The old and the new text of an office file or a PDF. `None` for another file, or if a version cannot be read.
fn document_texts(workspace: &Workspace, path: &str, old: &[u8], new: &[u8]) -> Option<[String; 2]> {
    if old.is_empty() && new.is_empty() {
        return None;
    }
    let text_of =
        |bytes: &[u8]| if bytes.is_empty() { Some(String::new()) } else { text_to_compare(workspace, path, bytes) };
    Some([text_of(old)?, text_of(new)?])
}

/// A file that does not exist counts as empty. `None` if the content is too large to be read.
fn content_or_empty(snapshots: &Snapshots, version: Option<&Version>) -> Result<Option<Vec<u8>>, StoreError> {
    match version {
        Some(version) => snapshots.content(version),
        None => Ok(Some(Vec::new())),
    }
}
