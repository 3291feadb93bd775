//! `write_file` and `edit_file`.

use longhaul_core::settings::Secret;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::{self, Edit};
use super::existing::ExistingFile;
use super::lock::Lock;
use super::text_change::TextChange;
use super::unread::{refuse_stale, refuse_unread, show_unread};
use super::{change, disk, missing, placeholder};
use crate::outcome::blocking;
use crate::workspace::WorkspacePath;
use crate::workspace::encoding::with_endings;
use crate::{Context, Failure, Outcome, Plan, Workspace};

const MAX_EDITS: usize = 200;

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
    let target = context.workspace.target(&path)?;
    if let Some((first, last)) = line_range {
        return replace_lines(context, target, first, last, &content);
    }
    if append {
        return add_to_end(context, target, content);
    }

    // This is loaded before the check of what the agent has read, so that a change in between stops the write.
    let old = ExistingFile::load_if_any(context.workspace, &target);
    if let Ok(Some(old)) = &old {
        refuse_mask(context.workspace, &target, old, &content)?;
    }
    // Writing what is there already destroys nothing.
    let is_same = matches!(&old, Ok(Some(old)) if old.text == content);
    if !is_same && let Some(refusal) = refuse_unread(context, &target)? {
        return Ok(refusal);
    }
    let old = old?;
    let content = match &old {
        Some(old) if context.small_prompt => with_line_breaks(&old.text, content, false),
        _ => content,
    };
    replace_all(context, target, old, content)
}

/// Plans giving a note new content. Unlike `write_file`, this does not require the agent to have read the note.
pub(crate) fn plan_rewrite(context: &Context<'_>, path: String, content: String) -> Result<Plan, Failure> {
    let target = context.workspace.target(&path)?;
    let old = ExistingFile::load_if_any(context.workspace, &target)?;
    if let Some(old) = &old {
        refuse_stale(context, &target, &old.hash)?;
        refuse_mask(context.workspace, &target, old, &content)?;
    }
    replace_all(context, target, old, content)
}

/// Plans replacing a file's text with `new_text` of it. The old text is empty if there is no such file yet.
pub(crate) fn plan_update(
    context: &Context<'_>,
    path: &str,
    new_text: impl FnOnce(&str) -> Result<String, Failure>,
) -> Result<Plan, Failure> {
    let target = context.workspace.target(path)?;
    let old = ExistingFile::load_if_any(context.workspace, &target)?;
    let text = new_text(old.as_ref().map_or("", |old| old.text.as_str()))?;
    let summary = write_summary(&text, &target);
    let Some(old) = old else { return Ok(TextChange::creation(target, text, summary).plan(context)) };

    let text = with_file_endings(&old, text);
    let bytes = old.encode_changed(&target, &text)?;
    Ok(TextChange { target, old: Some(old), bytes, text, summary, shows_lines: false }.plan(context))
}

fn write_summary(content: &str, target: &WorkspacePath) -> String {
    format!("Wrote {} to {}.", text::count(content.lines().count() as u64, "line"), target.name)
}

/// A file keeps the line endings that its owner's programs expect.
fn with_file_endings(old: &ExistingFile, content: String) -> String {
    if old.format.crlf { with_endings(&content, true) } else { content }
}

/// The agent sees a key in a file only as a mask. Writing that mask back would destroy the key.
fn refuse_mask(
    workspace: &Workspace,
    target: &WorkspacePath,
    old: &ExistingFile,
    content: &str,
) -> Result<(), Failure> {
    if content.contains(Secret::MASK) && workspace.secrets().occur_in(&old.text) {
        return Err(Failure(format!(
            "Not done: {} holds a key that you see only as {}. Use edit_file, which leaves it alone.",
            target.name,
            Secret::MASK
        )));
    }
    Ok(())
}

fn replace_all(
    context: &Context<'_>,
    target: WorkspacePath,
    old: Option<ExistingFile>,
    content: String,
) -> Result<Plan, Failure> {
    let mut summary = write_summary(&content, &target);
    let Some(old) = old else { return Ok(TextChange::creation(target, content, summary).plan(context)) };
    placeholder::check(&target.name, &old.text, &content)?;
    let text = with_file_endings(&old, content);
    let bytes = match old.encode_changed(&target, &text) {
        Ok(bytes) if !text.starts_with('\u{feff}') => bytes,
        _ => {
            summary.push_str(" It is now in UTF-8.");
            text.clone().into_bytes()
        }
    };
    Ok(TextChange { target, old: Some(old), bytes, text, summary, shows_lines: false }.plan(context))
}

fn replace_lines(
    context: &Context<'_>,
    target: WorkspacePath,
    first: usize,
    last: usize,
    new: &str,
) -> Result<Plan, Failure> {
    let old = ExistingFile::load(context.workspace, &target)?;
    refuse_stale(context, &target, &old.hash)?;
    refuse_mask(context.workspace, &target, &old, new)?;
    let lines: Vec<&str> = old.text.split_inclusive('\n').collect();
    if first == 0 || last < first || first > lines.len() {
        let count = lines.len();
        return Err(Failure(format!(
            "Not done: lines {first} to {last} cannot be replaced in a file of {count} lines."
        )));
    }

    let last = last.min(lines.len());
    let ending = if new.is_empty() || new.ends_with('\n') { "" } else { "\n" };
    let new = with_file_endings(&old, format!("{new}{ending}"));
    let text = [lines[..first - 1].concat(), new, lines[last..].concat()].concat();

    placeholder::check(&target.name, &old.text, &text)?;
    let bytes = old.encode_changed(&target, &text)?;
    let summary = format!("Replaced lines {first} to {last} of {}.", target.name);
    Ok(TextChange { target, old: Some(old), bytes, text, summary, shows_lines: true }.plan(context))
}

/// Appending destroys nothing, so the text goes after whatever the file holds when the plan runs. That way, runs that
/// share a log do not make each other fail. If the file has changed by then and the process crashes, `verify` finds
/// neither of the planned hashes, and reports the outcome as unknown.
fn add_to_end(context: &Context<'_>, target: WorkspacePath, content: String) -> Result<Plan, Failure> {
    let small_prompt = context.small_prompt;
    let workspace = context.workspace.clone();
    let planned = addition(&workspace, target.clone(), content.clone(), small_prompt)?;
    let work = blocking(move || {
        // The path is resolved again, because part of it may have been replaced with a link.
        let target = workspace.target(&target.name)?;
        let _lock = Lock::for_writing(&workspace, &target)?;
        let actual = addition(&workspace, target, content, small_prompt)?;
        disk::replace(workspace.handle(), &actual.target.path, &actual.bytes)
            .map_err(|error| actual.target.failure(&error))?;
        let effects = change::effects(&[actual.hashes()]);
        Ok(Outcome::text(actual.summary).with(effects))
    });
    Ok(planned.plan_with_work(context, work))
}

/// The change that appends `content` to the file as it is now.
fn addition(
    workspace: &Workspace,
    target: WorkspacePath,
    content: String,
    small_prompt: bool,
) -> Result<TextChange, Failure> {
    let summary = format!("Added {} to {}.", text::count(content.lines().count() as u64, "line"), target.name);
    let Some(old) = ExistingFile::load_if_any(workspace, &target)? else {
        return Ok(TextChange { shows_lines: true, ..TextChange::creation(target, content, summary) });
    };
    refuse_mask(workspace, &target, &old, &content)?;

    let content = if small_prompt { with_line_breaks(&old.text, content, true) } else { content };
    let text = old.text.clone() + &with_file_endings(&old, content);
    let bytes = old.encode_changed(&target, &text)?;
    Ok(TextChange { target, old: Some(old), bytes, text, summary, shows_lines: true })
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
    if edits.is_empty() || edits.len() > MAX_EDITS {
        return Err(Failure(format!("Give from 1 to {MAX_EDITS} edits.")));
    }
    let target = context.workspace.target(&path)?;
    missing::require(context.workspace, &target)?;
    let old = ExistingFile::load(context.workspace, &target)?;
    refuse_stale(context, &target, &old.hash)?;
    // A small model edits a file that it has not seen with text that it has guessed.
    if context.small_prompt && !old.text.is_empty() && context.seen.get(&target.name).is_none() {
        return Ok(show_unread(context, &target));
    }

    let mut text = old.text.clone();
    let mut summary = format!("Made {} in {}.", text::count(edits.len() as u64, "edit"), target.name);
    for (index, edit) in edits.iter_mut().enumerate() {
        if edit.renames(&target.name, &text) {
            return Err(Failure(
                "Not done: edit_file changes a file's text. To change its name, use move_file.".to_owned(),
            ));
        }
        if context.small_prompt {
            edit.unquote(&text);
            edit.take_line_break(&text);
        }
        let (edited, match_kind) = edit::apply(&text, edit).map_err(|problem| {
            let explanation = edit::explain(problem, edit, &old.text, context);
            Failure(format!("Nothing in {} was changed. Edit {}: {explanation}", target.name, index + 1))
        })?;
        text = edited;
        if !summary.contains(match_kind.remark()) {
            summary.push_str(match_kind.remark());
        }
    }

    if text == old.text {
        return Err(Failure(format!("Nothing in {} was changed: the edits undo each other.", target.name)));
    }
    placeholder::check(&target.name, &old.text, &text)?;
    let bytes = old.encode_changed(&target, &text)?;
    Ok(TextChange { target, old: Some(old), bytes, text, summary, shows_lines: true }.plan(context))
}
