//! Memory: named notes, as Markdown files that people can edit too.

use std::collections::BTreeSet;

use longhaul_core::event::{Effect, Recovery};
use longhaul_core::page::{Span, page};
use longhaul_core::state::Artifact;
use longhaul_core::{terms, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::files::{fingerprint, remove, rewrite};
use crate::{Access, BuiltinTool, Context, Failure, Outcome, Plan, Workspace};

const WORKSPACE_FOLDER: &str = ".agents/memory";
/// Tells the user's notes from the workspace's files among what an agent has seen.
const USER_PREFIX: &str = "user note: ";
const MOST_NOTE_TOKENS: u64 = 8_000;
const MOST_LISTED: usize = 40;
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
    fn place(self, context: &Context<'_>) -> Result<(Workspace, &'static str), Failure> {
        if self == Self::Workspace {
            return Ok((context.workspace.clone(), WORKSPACE_FOLDER));
        }
        let folder = context.workspace.home().join("memory");
        let opened = std::fs::create_dir_all(&folder).and_then(|()| context.workspace.beside(&folder));
        Ok((opened.map_err(|error| Failure(format!("The user's notes cannot be opened: {error}")))?, "."))
    }
}

struct Note {
    name: String,
    scope: Scope,
    text: String,
    /// That it was seen as it is now.
    sight: Effect,
}

impl Note {
    fn title(&self) -> String {
        text::brief(
            self.text
                .lines()
                .map(|line| line.trim_start_matches(['#', '-', ' ']))
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default(),
            TITLE_CHARACTERS,
        )
    }

    fn heading(&self) -> String {
        format!("{}{}", self.name, if self.scope == Scope::User { " (the user's)" } else { "" })
    }
}

fn notes(context: &Context<'_>) -> Result<Vec<Note>, Failure> {
    let mut notes = Vec::new();
    for scope in [Scope::Workspace, Scope::User] {
        let (workspace, folder) = scope.place(context)?;
        let files = BTreeSet::from_iter(
            workspace
                .handle()
                .read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok()),
        );
        let read = |file: String| {
            let name =
                file.rsplit_once('.').filter(|(_, extension)| extension.eq_ignore_ascii_case("md"))?.0.to_owned();
            let bytes = workspace.read_bytes(&format!("{folder}/{file}")).ok()?;
            let path = if scope == Scope::User { format!("{USER_PREFIX}{file}") } else { format!("{folder}/{file}") };
            let sight = Effect::Read { path, hash: fingerprint::of_bytes(&bytes), lines: None, unread: Vec::new() };
            Some(Note { name, scope, text: text::decode(&bytes).0.into_owned(), sight })
        };
        notes.extend(files.into_iter().filter_map(read));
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
    let (notes, query) = (notes(context)?, terms::fold(&query));
    if let Some(prefix) = prefix {
        let named = Vec::from_iter(
            notes.iter().filter(|note| note.name.starts_with(&prefix) && only.is_none_or(|only| note.scope == only)),
        );
        let whole = String::from_iter(named.iter().map(|note| format!("== {} ==\n{}", note.heading(), note.text)));
        let outcome = Outcome::text(format!("{}.\n{whole}", text::count(named.len() as u64, "note")));
        return Ok(Plan::done(outcome.with(named.iter().map(|note| note.sight.clone()))));
    }
    let wanted = terms::of_query(&query);
    let matching = |text: &dyn Fn(&Note) -> String| {
        let hits = |note: &Note| {
            let text = terms::fold(&text(note));
            wanted.iter().filter(|term| text.contains(**term)).count()
        };
        let mut found = Vec::from_iter(
            notes.iter().map(|note| (hits(note), note)).filter(|(hits, _)| *hits > 0 || wanted.is_empty()),
        );
        found.sort_by_key(|(hits, _)| std::cmp::Reverse(*hits));
        found
    };
    let (mut found, mut remark) = (matching(&|note| format!("{} {}", note.name, note.title())), "");
    if found.is_empty() {
        (found, remark) =
            (matching(&|note| note.text.clone()), "No title has those words, but the text of these does:\n");
    }
    let lines = String::from_iter(
        found.iter().take(MOST_LISTED).map(|(_, note)| format!("{}: {}\n", note.heading(), note.title())),
    );
    let more = if found.len() > MOST_LISTED {
        format!("[and {} more; narrow the query]", found.len() - MOST_LISTED)
    } else {
        String::new()
    };
    Ok(Plan::done(Outcome::text(if found.is_empty() {
        format!("No note was found, of {}.", notes.len())
    } else {
        format!("{remark}{lines}{more}")
    })))
}

/// Read a note.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadMemory {
    name: String,
    offset: Option<usize>,
}

fn read(ReadMemory { name, offset }: ReadMemory, context: &Context<'_>) -> Result<Plan, Failure> {
    let (notes, name) = (notes(context)?, name.trim().trim_end_matches(" (the user's)").trim_end_matches(".md"));
    let shown = |note: &Note| {
        format!("== {} ==\n{}", note.heading(), page(&note.text, Span { offset, ..Span::default() }, context.room / 2))
    };
    let named = || notes.iter().filter(|note| note.name.to_lowercase() == name.to_lowercase());
    let text = String::from_iter(named().map(shown));
    if text.is_empty() {
        let hint = text::nearest(name, notes.iter().map(|note| note.name.as_str()))
            .map(|nearest| format!(" The nearest is {nearest}."));
        return Err(Failure(format!("There is no note {name}.{}", hint.unwrap_or_default())));
    }
    Ok(Plan::done(Outcome::text(text).with(named().map(|note| note.sight.clone()))))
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
    if check_artifact_name(&file).is_err() || text::tokens(&content) > MOST_NOTE_TOKENS {
        return Err(Failure(format!(
            "Not done: a note's name is a plain file name with no folder, and its text has at most {MOST_NOTE_TOKENS} tokens."
        )));
    }
    let (workspace, folder) = scope.place(context)?;
    let seen = if scope == Scope::User { &context.seen.under(USER_PREFIX) } else { context.seen };
    let (own, path) = (Context { workspace: &workspace, seen, ..*context }, format!("{folder}/{file}"));
    let plan = if content.trim().is_empty() {
        let (key, now) = (path.trim_start_matches("./"), workspace.read_bytes(&path).ok());
        if seen.get(key).zip(now).is_some_and(|(seen, now)| seen.hash != fingerprint::of_bytes(&now)) {
            return Err(Failure(format!("Not done: the note {name} has changed since you read it.")));
        }
        remove(&own, path)?
    } else {
        rewrite(&own, path, format!("{}\n", content.trim_end()))?
    };
    let Plan { access: Access::Edit(diff), recovery, work } = plan else { return Ok(plan) };
    if scope == Scope::Workspace {
        return Ok(Plan { access: Access::Edit(diff), recovery, work });
    }
    // It lies outside the workspace, where no snapshot covers it and `auto` does not reach.
    let access = Access::Commitment(format!("A note for all your workspaces:\n{}", diff()));
    let sight = |effect| match effect {
        Effect::Changed { path, hash: Some(hash), .. } => {
            Some(Effect::Read { path: format!("{USER_PREFIX}{path}"), hash, lines: None, unread: Vec::new() })
        }
        _ => None,
    };
    let work = async move {
        let Outcome { text, effects, .. } = work.await?;
        Ok(Outcome::text(text).with(effects.into_iter().filter_map(sight)))
    };
    Ok(Plan { access, recovery: Recovery::Report, work: Box::pin(work) })
}
