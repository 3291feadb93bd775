//! `write_file` and `edit_file`.

use std::sync::Arc;

use longhaul_core::event::FileChange;
use longhaul_core::settings::Secret;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::{self, Edit};
use super::encoding::with_endings;
use super::existing::Existing;
use super::lock::Lock;
use super::unread::{refuse_stale, refuse_unread, show_unread};
use super::{disk, excerpt, fingerprint, missing, placeholder, preview, syntax};
use crate::tool::blocking;
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Outcome, Plan, Workspace};

const MOST_EDITS: usize = 200;

/// Create or replace a text file, making its folders.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    path: String,
    content: String,
    /// Add to the end instead.
    #[serde(default)]
    append: bool,
    /// For translated calls: the first and the last line that `content` replaces, from 1.
    #[schemars(skip)]
    line_range: Option<(usize, usize)>,
}

/// Replace text in a file. Each `old` must match exactly, and in one place. All edits are made, in order, or none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditFile {
    path: String,
    edits: Vec<Edit>,
}

pub(super) fn write_file(
    WriteFile { path, content, append, line_range }: WriteFile,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let place = context.workspace.target(&path)?;
    if let Some((first, last)) = line_range {
        return replace_lines(context, place, first, last, &content);
    }
    if append {
        return add_to_end(context, place, content);
    }
    // Before the check of what the agent knows, so that a change in between stops the write.
    let old = Existing::load_if_any(context.workspace, &place);
    if let Ok(Some(old)) = &old {
        refuse_mask(context.workspace, &place, old, &content)?;
    }
    // Writing what is there already destroys nothing.
    let is_same = matches!(&old, Ok(Some(old)) if old.text == content);
    if !is_same && let Some(refusal) = refuse_unread(context, &place)? {
        return Ok(refusal);
    }
    let old = old?;
    let content = match &old {
        Some(old) if context.small_prompt => with_line_breaks(&old.text, content, false),
        _ => content,
    };
    replace_all(context, place, old, content)
}

/// The plan of giving a note new content. Notes are not read with `read_file`, so the agent is not held to that.
pub(crate) fn rewrite(context: &Context<'_>, path: String, content: String) -> Result<Plan, Failure> {
    let place = context.workspace.target(&path)?;
    let old = Existing::load_if_any(context.workspace, &place)?;
    if let Some(old) = &old {
        refuse_stale(context, &place, &old.hash)?;
        refuse_mask(context.workspace, &place, old, &content)?;
    }
    replace_all(context, place, old, content)
}

/// The plan of changing a text file by a function of its text, which is empty if there is no such file yet.
pub(crate) fn update(
    context: &Context<'_>,
    path: &str,
    change: impl FnOnce(&str) -> Result<String, Failure>,
) -> Result<Plan, Failure> {
    let place = context.workspace.target(path)?;
    let old = Existing::load_if_any(context.workspace, &place)?;
    let text = change(old.as_ref().map_or("", |old| old.text.as_str()))?;
    let summary = wrote(&text, &place);
    let Some(old) = old else { return Ok(Change::creation(place, text, summary).plan(context)) };
    let text = in_its_endings(&old, text);
    let bytes = old.encode_changed(&place, &text)?;
    Ok(Change { place, old: Some(old), bytes, text, summary, shows_lines: false }.plan(context))
}

fn wrote(content: &str, place: &WorkspacePath) -> String {
    format!("Wrote {} to {}.", text::count(content.lines().count() as u64, "line"), place.name)
}

/// A file keeps the line endings that its owner's programs expect.
fn in_its_endings(old: &Existing, content: String) -> String {
    if old.form.crlf { with_endings(&content, true) } else { content }
}

fn refuse_mask(workspace: &Workspace, place: &WorkspacePath, old: &Existing, content: &str) -> Result<(), Failure> {
    if content.contains(Secret::MASK) && workspace.secrets().occur_in(&old.text) {
        return Err(Failure(format!(
            "Not done: {} holds a key that you see only as {}. Use edit_file, which leaves it alone.",
            place.name,
            Secret::MASK
        )));
    }
    Ok(())
}

fn replace_all(
    context: &Context<'_>,
    place: WorkspacePath,
    old: Option<Existing>,
    content: String,
) -> Result<Plan, Failure> {
    let mut summary = wrote(&content, &place);
    let Some(old) = old else { return Ok(Change::creation(place, content, summary).plan(context)) };
    placeholder::check(&place.name, &old.text, &content)?;
    let text = in_its_endings(&old, content);
    let bytes = match old.encode_changed(&place, &text) {
        Ok(bytes) if !text.starts_with('\u{feff}') => bytes,
        _ => {
            summary.push_str(" It is now in UTF-8.");
            text.clone().into_bytes()
        }
    };
    Ok(Change { place, old: Some(old), bytes, text, summary, shows_lines: false }.plan(context))
}

fn replace_lines(
    context: &Context<'_>,
    place: WorkspacePath,
    first: usize,
    last: usize,
    new: &str,
) -> Result<Plan, Failure> {
    let old = Existing::load(context.workspace, &place)?;
    refuse_stale(context, &place, &old.hash)?;
    refuse_mask(context.workspace, &place, &old, new)?;
    let lines: Vec<&str> = old.text.split_inclusive('\n').collect();
    if first == 0 || last < first || first > lines.len() {
        let count = lines.len();
        return Err(Failure(format!(
            "Not done: lines {first} to {last} cannot be replaced in a file of {count} lines."
        )));
    }
    let last = last.min(lines.len());
    let ending = if new.is_empty() || new.ends_with('\n') { "" } else { "\n" };
    let new = in_its_endings(&old, format!("{new}{ending}"));
    let text = [lines[..first - 1].concat(), new, lines[last..].concat()].concat();
    placeholder::check(&place.name, &old.text, &text)?;
    let bytes = old.encode_changed(&place, &text)?;
    let summary = format!("Replaced lines {first} to {last} of {}.", place.name);
    Ok(Change { place, old: Some(old), bytes, text, summary, shows_lines: true }.plan(context))
}

/// An addition destroys nothing, so it goes after whatever the file holds by then, and runs that share a log do not
/// fail each other. If that is not what was planned, a crash leaves neither of the hashes that `verify` looks for, and
/// the outcome is reported as unknown.
fn add_to_end(context: &Context<'_>, place: WorkspacePath, content: String) -> Result<Plan, Failure> {
    let small_prompt = context.small_prompt;
    let workspace = context.workspace.clone();
    let planned = Change::addition(&workspace, place.clone(), content.clone(), small_prompt)?;
    let work = blocking(move || {
        // A link may have been put in its way.
        let place = workspace.target(&place.name)?;
        let _lock = Lock::for_writing(&workspace, &place)?;
        let change = Change::addition(&workspace, place, content, small_prompt)?;
        disk::replace(workspace.handle(), &change.place.path, &change.bytes)
            .map_err(|error| change.place.failure(&error))?;
        let effects = fingerprint::effects(&[change.hashes()]);
        Ok(Outcome::text(change.summary).with(effects))
    });
    let (plan, versions) = planned.checked_plan(context);
    Ok(versions.add_remarks(context, Plan { work: Box::pin(work), ..plan }))
}

/// `added`, with the line breaks that a small model forgets when it appends to `old` or replaces it.
fn with_line_breaks(old: &str, mut added: String, append: bool) -> String {
    if old.is_empty() || added.is_empty() {
        return added;
    }
    if append && !old.ends_with('\n') && !added.starts_with(['\r', '\n']) {
        added.insert(0, '\n');
    }
    if old.ends_with('\n') && !added.ends_with('\n') {
        added.push('\n');
    }
    added
}

pub(super) fn edit_file(EditFile { path, mut edits }: EditFile, context: &Context<'_>) -> Result<Plan, Failure> {
    if edits.is_empty() || edits.len() > MOST_EDITS {
        return Err(Failure(format!("Give from 1 to {MOST_EDITS} edits.")));
    }
    let place = context.workspace.target(&path)?;
    missing::require(context.workspace, &place)?;
    let old = Existing::load(context.workspace, &place)?;
    refuse_stale(context, &place, &old.hash)?;
    // A small model edits a file that it has not seen with text that it has guessed.
    if context.small_prompt && !old.text.is_empty() && context.seen.get(&place.name).is_none() {
        return Ok(show_unread(context, &place));
    }
    let mut text = old.text.clone();
    let mut summary = format!("Made {} in {}.", text::count(edits.len() as u64, "edit"), place.name);
    for (index, edit) in edits.iter_mut().enumerate() {
        if edit.renames(&place.name, &text) {
            return Err(Failure(
                "Not done: edit_file changes a file's text. To change its name, use move_file.".to_owned(),
            ));
        }
        if context.small_prompt {
            edit.unquote(&text);
            edit.take_line_break(&text);
        }
        let (edited, fit) = edit::apply(&text, edit).map_err(|problem| {
            let explanation = edit::explain(problem, edit, &old.text, context);
            Failure(format!("Nothing in {} was changed. Edit {}: {explanation}", place.name, index + 1))
        })?;
        text = edited;
        if !summary.contains(fit.remark()) {
            summary.push_str(fit.remark());
        }
    }
    if text == old.text {
        return Err(Failure(format!("Nothing in {} was changed: the edits undo each other.", place.name)));
    }
    placeholder::check(&place.name, &old.text, &text)?;
    let bytes = old.encode_changed(&place, &text)?;
    Ok(Change { place, old: Some(old), bytes, text, summary, shows_lines: true }.plan(context))
}

/// A text file's new content.
struct Change {
    place: WorkspacePath,
    old: Option<Existing>,
    bytes: Vec<u8>,
    text: String,
    summary: String,
    /// Whether the result shows the changed lines. A model knows a file that it wrote whole.
    shows_lines: bool,
}

/// A file's text before and after a change.
struct Versions {
    name: String,
    old: Option<String>,
    new: String,
    shows_lines: bool,
}

impl Change {
    fn creation(place: WorkspacePath, text: String, summary: String) -> Self {
        Self { place, old: None, bytes: text.clone().into_bytes(), text, summary, shows_lines: false }
    }

    fn addition(
        workspace: &Workspace,
        place: WorkspacePath,
        content: String,
        small_prompt: bool,
    ) -> Result<Self, Failure> {
        let summary = format!("Added {} to {}.", text::count(content.lines().count() as u64, "line"), place.name);
        let Some(old) = Existing::load_if_any(workspace, &place)? else {
            return Ok(Self { shows_lines: true, ..Self::creation(place, content, summary) });
        };
        refuse_mask(workspace, &place, &old, &content)?;
        let content = if small_prompt { with_line_breaks(&old.text, content, true) } else { content };
        let text = old.text.clone() + &in_its_endings(&old, content);
        let bytes = old.encode_changed(&place, &text)?;
        Ok(Self { place, old: Some(old), bytes, text, summary, shows_lines: true })
    }

    fn hashes(&self) -> FileChange {
        FileChange {
            path: self.place.name.clone(),
            before: self.old.as_ref().map(|old| old.hash.clone()),
            after: Some(fingerprint::of_bytes(&self.bytes)),
        }
    }

    fn plan(self, context: &Context<'_>) -> Plan {
        let (plan, versions) = self.checked_plan(context);
        versions.add_remarks(context, plan)
    }

    /// The plan of making this change, provided that the file is still as it was.
    fn checked_plan(self, context: &Context<'_>) -> (Plan, Arc<Versions>) {
        let changes = vec![self.hashes()];
        let Self { place, old, bytes, text, summary, shows_lines } = self;
        let old = old.map(|old| old.text);
        let versions = Arc::new(Versions { name: place.name.clone(), old, new: text, shows_lines });
        let previewed = Arc::clone(&versions);
        let workspace = context.workspace.clone();
        let plan = fingerprint::change(
            context.workspace,
            changes,
            move || previewed.diff(&workspace),
            summary,
            move |handle| disk::replace(handle, &place.path, &bytes),
        );
        (plan, versions)
    }
}

impl Versions {
    /// For a person who is asked to approve the change.
    fn diff(&self, workspace: &Workspace) -> String {
        // Long lines are cut, and part of a key would not be recognised later.
        let shown = |text: &str| workspace.mask(with_endings(text, false));
        let old = self.old.as_deref().map(shown);
        preview::diff(&self.name, old.as_deref(), &shown(&self.new))
    }

    fn add_remarks(self: Arc<Self>, context: &Context<'_>, plan: Plan) -> Plan {
        let Plan { access, recovery, work } = plan;
        let workspace = context.workspace.clone();
        let work = async move {
            // This comes first, so that nothing slow stands between the write and the record of it.
            let remarks = blocking(move || Ok(self.remarks(&workspace))).await.unwrap_or_default();
            let mut outcome = work.await?;
            outcome.text.push_str(&remarks.text);
            Ok::<Outcome, Failure>(outcome.with(remarks.effects))
        };
        Plan { access, recovery, work: Box::pin(work) }
    }

    /// What the model is told beyond that the change was made.
    fn remarks(&self, workspace: &Workspace) -> Outcome {
        let mut remarks = syntax::review(workspace, &self.name, self.old.as_deref(), &self.new);
        if self.shows_lines {
            let old = workspace.mask(self.old.clone().unwrap_or_default());
            let lines = excerpt::changed_lines(&old, &workspace.mask(self.new.clone()));
            if !lines.is_empty() {
                remarks.text.insert_str(0, &format!(" It now reads:{lines}"));
            }
        }
        remarks
    }
}
