//! Memory: named notes, as Markdown files that people can edit too.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use longhaul_core::event::{Effect, Recovery};
use longhaul_core::system::check_artifact_name;
use longhaul_core::text::page::{Span, page};
use longhaul_core::text::{self, terms};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::files::{fingerprint, plan_deletion, plan_rewrite};
use crate::{Access, BuiltinTool, Context, Failure, Outcome, Plan, Workspace};

const WORKSPACE_FOLDER: &str = ".agents/memory";
/// In the record of what an agent has seen, this sets the user's notes apart from the workspace's files.
const USER_PREFIX: &str = "user note: ";
const MAX_NOTE_TOKENS: u64 = 8_000;
const MAX_LISTED: usize = 40;
const TITLE_CHARACTERS: usize = 120;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![
        BuiltinTool::new("search_memory", search),
        BuiltinTool::new("read_memory", read),
        BuiltinTool::new("write_memory", write),
    ]
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    #[default]
    Workspace,
    User,
}

impl Scope {
    /// Where its notes are: a workspace, and a folder in that.
    fn location(self, context: &Context<'_>) -> Result<(Workspace, &'static str), Failure> {
        if self == Self::Workspace {
            return Ok((context.workspace.clone(), WORKSPACE_FOLDER));
        }
        let cannot_open = |error: std::io::Error| Failure(format!("The user's notes cannot be opened: {error}"));
        let folder = context.workspace.home().join("memory");
        std::fs::create_dir_all(&folder).map_err(cannot_open)?;
        let workspace = context.workspace.beside(&folder).map_err(cannot_open)?;
        Ok((workspace, "."))
    }
}

struct Note {
    name: String,
    scope: Scope,
    text: String,
    /// Records that the agent has seen this version of the note.
    read_effect: Effect,
}

impl Note {
    /// `None` unless `file` is a Markdown file that may be read.
    fn load(workspace: &Workspace, folder: &str, file: &str, scope: Scope) -> Option<Self> {
        let (name, extension) = file.rsplit_once('.')?;
        if !extension.eq_ignore_ascii_case("md") {
            return None;
        }
        let bytes = workspace.read_bytes(&format!("{folder}/{file}")).ok()?;
        let path = match scope {
            Scope::Workspace => format!("{folder}/{file}"),
            Scope::User => format!("{USER_PREFIX}{file}"),
        };
        let read_effect = Effect::Read {
            path,
            hash: fingerprint::of_bytes(&bytes),
            lines: None,
            unread: Vec::new(),
            is_cited: false,
        };
        let text = text::decode(&bytes).0.into_owned();
        Some(Self { name: name.to_owned(), scope, text, read_effect })
    }

    fn title(&self) -> String {
        let mut lines = self.text.lines().map(|line| line.trim_start_matches(['#', '-', ' ']));
        let first = lines.find(|line| !line.trim().is_empty()).unwrap_or_default();
        text::brief(first, TITLE_CHARACTERS)
    }

    fn heading(&self) -> String {
        match self.scope {
            Scope::Workspace => self.name.clone(),
            Scope::User => format!("{} (the user's)", self.name),
        }
    }
}

/// The workspace's notes and then the user's, each sorted by name.
fn load_notes(context: &Context<'_>) -> Result<Vec<Note>, Failure> {
    let mut notes = Vec::new();
    for scope in [Scope::Workspace, Scope::User] {
        let (workspace, folder) = scope.location(context)?;
        let Ok(entries) = workspace.handle().read_dir(folder) else { continue };
        let files: BTreeSet<String> =
            entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        notes.extend(files.iter().filter_map(|file| Note::load(&workspace, folder, file, scope)));
    }
    Ok(notes)
}

/// Find notes that were kept for later runs, by their names and titles.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchMemory {
    /// Leave it out to list them all.
    #[serde(default)]
    query: String,
    /// For translated calls, whose agent has no `read_memory`: shows the notes whose names start so, whole.
    #[schemars(skip)]
    prefix: Option<String>,
    #[schemars(skip)]
    only: Option<Scope>,
}

fn search(SearchMemory { query, prefix, only }: SearchMemory, context: &Context<'_>) -> Result<Plan, Failure> {
    let notes = load_notes(context)?;
    let outcome = match prefix {
        Some(prefix) => show_by_prefix(&notes, &prefix, only),
        None => Outcome::text(list_matches(&notes, &query)),
    };
    Ok(Plan::done(outcome))
}

fn show_by_prefix(notes: &[Note], prefix: &str, only: Option<Scope>) -> Outcome {
    let is_wanted = |note: &&Note| note.name.starts_with(prefix) && only.is_none_or(|only| note.scope == only);
    let wanted: Vec<&Note> = notes.iter().filter(is_wanted).collect();
    let mut outcome = Outcome::text(format!("{}.\n", text::count(wanted.len() as u64, "note")));
    for note in wanted {
        outcome.text.push_str(&format!("== {} ==\n{}", note.heading(), note.text));
        outcome.effects.push(note.read_effect.clone());
    }
    outcome
}

/// A line for each note whose name or title matches `query`, or failing that, whose text does.
fn list_matches(notes: &[Note], query: &str) -> String {
    let mut listing = String::new();
    let mut found = best_matches(notes, query, |note| format!("{} {}", note.name, note.title()));
    if found.is_empty() {
        found = best_matches(notes, query, |note| note.text.clone());
        listing.push_str("No title has those words, but the text of these does:\n");
    }
    if found.is_empty() {
        return format!("No note was found, of {}.", notes.len());
    }

    for note in found.iter().take(MAX_LISTED) {
        listing.push_str(&format!("{}: {}\n", note.heading(), note.title()));
    }
    if found.len() > MAX_LISTED {
        listing.push_str(&format!("[and {} more; narrow the query]", found.len() - MAX_LISTED));
    }
    listing
}

/// The notes whose `searched_text` has a term of `query`, those with more terms first. An empty query matches all.
fn best_matches<'a>(notes: &'a [Note], query: &str, searched_text: impl Fn(&Note) -> String) -> Vec<&'a Note> {
    let query = terms::fold(query);
    let wanted = terms::of_query(&query);
    let mut found = Vec::new();
    for note in notes {
        let text = terms::fold(&searched_text(note));
        let hits = wanted.iter().filter(|term| text.contains(**term)).count();
        if hits > 0 || wanted.is_empty() {
            found.push((hits, note));
        }
    }
    found.sort_by_key(|(hits, _)| Reverse(*hits));
    found.into_iter().map(|(_, note)| note).collect()
}

/// Read a note.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadMemory {
    name: String,
    offset: Option<usize>,
}

fn read(ReadMemory { name, offset }: ReadMemory, context: &Context<'_>) -> Result<Plan, Failure> {
    let notes = load_notes(context)?;
    let name = name.trim().trim_end_matches(" (the user's)").trim_end_matches(".md");

    // Both the workspace and the user may have a note of this name.
    let mut outcome = Outcome::default();
    for note in notes.iter().filter(|note| note.name.to_lowercase() == name.to_lowercase()) {
        let shown = page(&note.text, Span { offset, ..Span::default() }, context.room / 2);
        outcome.text.push_str(&format!("== {} ==\n{shown}", note.heading()));
        outcome.effects.push(note.read_effect.clone());
    }

    if outcome.text.is_empty() {
        let mut message = format!("There is no note {name}.");
        if let Some(nearest) = text::nearest(name, notes.iter().map(|note| note.name.as_str())) {
            message.push_str(&format!(" The nearest is {nearest}."));
        }
        return Err(Failure(message));
    }
    Ok(Plan::done(outcome))
}

/// Keep a note for later runs, or replace one. Only what will stay true and is not in the files: a preference, a
/// decision, a hard-won lesson.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteMemory {
    /// A few words, like invoice-rules.
    name: String,
    /// Markdown, whose first line is a title to find it by. Empty deletes the note.
    content: String,
    /// `user` is for all workspaces.
    #[serde(default)]
    scope: Scope,
}

fn write(WriteMemory { name, content, scope }: WriteMemory, context: &Context<'_>) -> Result<Plan, Failure> {
    let file = format!("{}.md", name.trim().trim_end_matches(".md"));
    if check_artifact_name(&file).is_err() || text::tokens(&content) > MAX_NOTE_TOKENS {
        return Err(Failure(format!(
            "Not done: a note's name is a plain file name with no folder, and its text has at most {MAX_NOTE_TOKENS} tokens."
        )));
    }

    let (workspace, folder) = scope.location(context)?;
    let seen = if scope == Scope::User { &context.seen.under(USER_PREFIX) } else { context.seen };
    let note_context = Context { workspace: &workspace, seen, ..*context };
    let path = format!("{folder}/{file}");
    let plan = if content.trim().is_empty() {
        plan_note_deletion(&note_context, &name, path)?
    } else {
        plan_rewrite(&note_context, path, format!("{}\n", content.trim_end()))?
    };
    match scope {
        Scope::Workspace => Ok(plan),
        Scope::User => Ok(for_user_note(plan)),
    }
}

fn plan_note_deletion(context: &Context<'_>, name: &str, path: String) -> Result<Plan, Failure> {
    if let Some(seen) = context.seen.get(path.trim_start_matches("./"))
        && let Ok(bytes) = context.workspace.read_bytes(&path)
        && seen.hash != fingerprint::of_bytes(&bytes)
    {
        return Err(Failure(format!("Not done: the note {name} has changed since you read it.")));
    }
    plan_deletion(context, path)
}

/// Adapts the plan of a file's change to a note of the user's. That lies outside the workspace, so no snapshot covers
/// it, and the approval mode `auto` must not allow it.
fn for_user_note(plan: Plan) -> Plan {
    let Plan { access: Access::Edit(diff), work, .. } = plan else { return plan };
    let access = Access::Commitment(format!("A note for all your workspaces:\n{}", diff()));
    let work = async move {
        let Outcome { text, effects, .. } = work.await?;
        Ok(Outcome::text(text).with(effects.into_iter().filter_map(as_user_note_read)))
    };
    Plan { access, recovery: Recovery::Report, work: Box::pin(work) }
}

/// No file of the workspace has changed, so a write is recorded only as the agent having seen the note.
fn as_user_note_read(effect: Effect) -> Option<Effect> {
    let Effect::Changed { path, hash: Some(hash), .. } = effect else { return None };
    Some(Effect::Read { path: format!("{USER_PREFIX}{path}"), hash, lines: None, unread: Vec::new(), is_cited: false })
}
