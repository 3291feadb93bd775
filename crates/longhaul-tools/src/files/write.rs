//! `write_file` and `edit_file`.

use std::sync::Arc;
use std::time::Duration;

use longhaul_core::event::{Effect, FileChange};
use longhaul_core::page::{Span, page_with_lines};
use longhaul_core::settings::Secret;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::edit::{self, Edit};
use super::encoding::{Form, decode, with_endings};
use super::{disk, excerpt, fingerprint, missing, syntax};
use crate::tool::blocking;
use crate::workspace::Place;
use crate::{Context, Failure, Outcome, Plan, Workspace};

const MOST_EDITS: usize = 200;
const DIFF_TIME: Duration = Duration::from_secs(1);
/// Kept back from a page of an unread file, for the words around it.
const MESSAGE_TOKENS: u64 = 120;

/// Create or replace a text file, making its folders.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    path: String,
    content: String,
    /// Add to the end instead.
    #[serde(default)]
    append: bool,
}

/// Replace text in a file. Each `old` must match exactly, and in one place. All edits are made, in order, or none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditFile {
    path: String,
    edits: Vec<Edit>,
}

/// A file that is about to be changed.
struct Existing {
    text: String,
    form: Form,
    hash: String,
    /// Whether its text turns back into exactly its bytes.
    round_trips: bool,
}

impl Existing {
    fn load(place: &Place, context: &Context<'_>) -> Result<Self, Failure> {
        let (bytes, name) = (context.workspace.read(place)?, &place.name);
        let hash = fingerprint::of_bytes(&bytes);
        if context.seen.get(name).is_some_and(|seen| *seen != hash) {
            return Err(Failure(format!("Not done: {name} has changed since you last read it. Read it again first.")));
        }
        // Replacing a file by rename would not notice.
        if context.workspace.handle().metadata(&place.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Failure(format!("Not done: {name} is read-only.")));
        }
        let (text, form) = decode(place, &bytes)?;
        Ok(Self { round_trips: form.encode(&text).as_ref() == Some(&bytes), text: text.into_owned(), form, hash })
    }

    /// The bytes of `text`, a changed version of this file, if no other byte would change.
    fn encode_changed(&self, place: &Place, text: &str) -> Result<Vec<u8>, Failure> {
        let (name, encoding) = (&place.name, self.form.encoding.name());
        if !self.round_trips {
            return Err(Failure(format!(
                "Not done: {name} has bytes that are not valid {encoding}, which an edit would damage."
            )));
        }
        self.form.encode(text).ok_or_else(|| {
            Failure(format!("Not done: {name} is in {encoding}, which lacks a character of the new text."))
        })
    }
}

pub(super) fn write_file(
    WriteFile { path, content, append }: WriteFile,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let place = context.workspace.target(&path)?;
    let mut summary = format!(
        "{} {} to {}.",
        if append { "Added" } else { "Wrote" },
        text::count(content.lines().count() as u64, "line"),
        place.name
    );
    if !context.workspace.handle().exists(&place.path) {
        let bytes = content.clone().into_bytes();
        return Ok(Change { place, old: None, bytes, text: content, summary, shows_lines: append }.plan(context));
    }
    // A file keeps the form that its owner's programs expect.
    let old = Existing::load(&place, context)?;
    if !append && is_blind(context, &place, &old) {
        return Ok(Plan::done(unread(context, place, old)));
    }
    if context.workspace.secrets().occur_in(&old.text) && content.contains(Secret::MASK) {
        return Err(Failure(format!(
            "Not done: {} holds a key that you see only as {}. Use edit_file, which leaves it alone.",
            place.name,
            Secret::MASK
        )));
    }
    let content = if context.small_prompt { with_line_breaks(&old.text, content, append) } else { content };
    let content = if old.form.crlf { with_endings(&content, true) } else { content };
    let text = if append { old.text.clone() + &content } else { content };
    let bytes = if append {
        old.encode_changed(&place, &text)?
    } else {
        old.form.encode(&text).filter(|_| old.round_trips && !text.starts_with('\u{feff}')).unwrap_or_else(|| {
            summary.push_str(" It is now in UTF-8.");
            text.clone().into_bytes()
        })
    };
    Ok(Change { place, old: Some(old), bytes, text, summary, shows_lines: append }.plan(context))
}

/// Whether a small model would change a file that it has not seen, which it does with text that it has guessed.
fn is_blind(context: &Context<'_>, place: &Place, old: &Existing) -> bool {
    context.small_prompt && !old.text.is_empty() && !context.seen.contains_key(&place.name)
}

fn unread(context: &Context<'_>, place: Place, old: Existing) -> Outcome {
    let room = context.room.saturating_sub(MESSAGE_TOKENS);
    let page = page_with_lines(&context.workspace.mask(old.text), Span::default(), room);
    let failure = Failure(format!(
        "Nothing was changed, since you had not read {}. It holds:\n{}\nNow make the change to fit that text.",
        place.name, page.text
    ));
    Outcome::from(failure).with([Effect::Read { path: place.name, hash: old.hash, lines: page.lines }])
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

/// The plan of giving a text file new content, in the form that it has.
pub(crate) fn rewrite(context: &Context<'_>, path: String, content: String) -> Result<Plan, Failure> {
    // These files are not read with `read_file`, so a small model is not held to having done so.
    write_file(WriteFile { path, content, append: false }, &Context { small_prompt: false, ..*context })
}

pub(super) fn edit_file(EditFile { path, mut edits }: EditFile, context: &Context<'_>) -> Result<Plan, Failure> {
    if edits.is_empty() || edits.len() > MOST_EDITS {
        return Err(Failure(format!("Give from 1 to {MOST_EDITS} edits.")));
    }
    let place = context.workspace.target(&path)?;
    missing::require(context.workspace, &place)?;
    let old = Existing::load(&place, context)?;
    if is_blind(context, &place, &old) {
        return Ok(Plan::done(unread(context, place, old)));
    }
    let mut text = old.text.clone();
    let mut summary = format!("Made {} in {}.", text::count(edits.len() as u64, "edit"), place.name);
    for (index, edit) in edits.iter_mut().enumerate() {
        if context.small_prompt {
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
    let bytes = old.encode_changed(&place, &text)?;
    Ok(Change { place, old: Some(old), bytes, text, summary, shows_lines: true }.plan(context))
}

/// A text file's new content.
struct Change {
    place: Place,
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
}

impl Change {
    fn plan(self, context: &Context<'_>) -> Plan {
        let Self { place, old, bytes, text, summary, shows_lines } = self;
        let (before, old_text) = old.map(|old| (old.hash, old.text)).unzip();
        let changes = vec![FileChange { path: place.name.clone(), before, after: Some(fingerprint::of_bytes(&bytes)) }];
        let versions = Arc::new(Versions { name: place.name.clone(), old: old_text, new: text });
        let previewed = Arc::clone(&versions);
        let Plan { access, recovery, work } = fingerprint::change(
            context.workspace,
            changes,
            move || previewed.diff(),
            summary,
            move |handle| disk::replace(handle, &place.path, &bytes),
        );
        let workspace = context.workspace.clone();
        let work = async move {
            // This comes first, so that nothing slow stands between the write and the record of it.
            let remarks = blocking(move || Ok(versions.remarks(&workspace, shows_lines))).await.unwrap_or_default();
            let mut outcome = work.await?;
            outcome.text.push_str(&remarks.text);
            Ok::<Outcome, Failure>(outcome.with(remarks.effects))
        };
        Plan { access, recovery, work: Box::pin(work) }
    }
}

impl Versions {
    /// For a person who is asked to approve the change.
    fn diff(&self) -> String {
        let from = if self.old.is_some() { self.name.as_str() } else { "(new file)" };
        let old = with_endings(self.old.as_deref().unwrap_or_default(), false);
        let new = with_endings(&self.new, false);
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
        format!("--- {from}\n+++ {}\n{}", self.name, diff.unified_diff())
    }

    /// What the model is told beyond that the change was made.
    fn remarks(&self, workspace: &Workspace, shows_lines: bool) -> Outcome {
        let mut remarks = syntax::review(workspace, &self.name, self.old.as_deref(), &self.new);
        if shows_lines {
            let old = workspace.mask(self.old.clone().unwrap_or_default());
            let lines = excerpt::changed_lines(&old, &workspace.mask(self.new.clone()));
            if !lines.is_empty() {
                remarks.text.insert_str(0, &format!(" It now reads:{lines}"));
            }
        }
        remarks
    }
}
