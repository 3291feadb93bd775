//! `write_file` and `edit_file`.

use std::time::Duration;

use longhaul_core::event::FileChange;
use longhaul_core::settings::Secret;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::edit::{self, Edit};
use super::encoding::{Form, decode, with_endings};
use super::{disk, fingerprint};
use crate::workspace::Place;
use crate::{Context, Failure, Plan};

const MOST_EDITS: usize = 200;
const DIFF_TIME: Duration = Duration::from_secs(1);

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
        return Ok(replacement(context, place, None, content.clone().into_bytes(), content, summary));
    }
    // A file keeps the form that its owner's programs expect.
    let old = Existing::load(&place, context)?;
    if context.workspace.secrets().occur_in(&old.text) && content.contains(Secret::MASK) {
        return Err(Failure(format!(
            "Not done: {} holds a key that you see only as {}. Use edit_file, which leaves it alone.",
            place.name,
            Secret::MASK
        )));
    }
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
    Ok(replacement(context, place, Some(old), bytes, text, summary))
}

/// The plan of giving a text file new content, in the form that it has.
pub(crate) fn rewrite(context: &Context<'_>, path: String, content: String) -> Result<Plan, Failure> {
    write_file(WriteFile { path, content, append: false }, context)
}

pub(super) fn edit_file(EditFile { path, edits }: EditFile, context: &Context<'_>) -> Result<Plan, Failure> {
    if edits.is_empty() || edits.len() > MOST_EDITS {
        return Err(Failure(format!("Give from 1 to {MOST_EDITS} edits.")));
    }
    let place = context.workspace.target(&path)?;
    let old = Existing::load(&place, context)?;
    let text = edits.iter().zip(1..).try_fold(old.text.clone(), |text, (edit, number)| {
        // The explanation quotes cut lines, so it is taken from the text as the model sees it.
        let explain =
            |problem| edit::apply(&context.workspace.secrets().mask(text.clone()), edit).err().unwrap_or(problem);
        edit::apply(&text, edit)
            .map_err(explain)
            .map_err(|problem| Failure(format!("Nothing in {} was changed. Edit {number}: {problem}", place.name)))
    })?;
    let bytes = old.encode_changed(&place, &text)?;
    let summary = format!("Made {} in {}.", text::count(edits.len() as u64, "edit"), place.name);
    Ok(replacement(context, place, Some(old), bytes, text, summary))
}

fn replacement(
    context: &Context<'_>,
    place: Place,
    old: Option<Existing>,
    bytes: Vec<u8>,
    text: String,
    summary: String,
) -> Plan {
    let (before, old_text) = old.map(|old| (old.hash, old.text)).unzip();
    let name = place.name.clone();
    let changes = vec![FileChange { path: name.clone(), before, after: Some(fingerprint::of_bytes(&bytes)) }];
    let preview = move || {
        let from = if old_text.is_some() { name.as_str() } else { "(new file)" };
        let (old_text, text) = (with_endings(&old_text.unwrap_or_default(), false), with_endings(&text, false));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old_text, &text);
        format!("--- {from}\n+++ {name}\n{}", diff.unified_diff())
    };
    fingerprint::change(context.workspace, changes, preview, summary, move |handle| {
        disk::replace(handle, &place.path, &bytes)
    })
}
