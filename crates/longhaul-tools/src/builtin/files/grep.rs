//! `list_files` and `grep`.

use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder};
use longhaul_core::page::{Span, around, page};
use longhaul_core::text;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::missing;
use crate::tool::blocking;
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Outcome, Plan, Workspace};

const MOST_LISTED: usize = 50_000;
const MOST_CONTEXT_LINES: usize = 20;
/// Kept back for the line on how to get more.
const FOOTER_TOKENS: u64 = 60;

/// List a folder, with sizes in bytes; or, with `glob`, the matching files at any depth.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFiles {
    #[serde(default)]
    path: String,
    /// Like *.md or src/**/*.rs.
    glob: Option<String>,
    /// Include files that git ignores.
    #[serde(default)]
    ignored: bool,
    offset: Option<usize>,
}

/// Search files with a regular expression; start it with (?i) to ignore case.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Grep {
    pattern: String,
    /// A file or folder.
    #[serde(default)]
    path: String,
    glob: Option<String>,
    /// Lines to show around each match.
    #[serde(default)]
    context: usize,
    /// Include files that git ignores.
    #[serde(default)]
    ignored: bool,

    // The rest is for translated calls, and not worth a place in every prompt.
    #[schemars(skip)]
    depth: Option<usize>,
    #[schemars(skip)]
    most: Option<usize>,
    #[serde(default)]
    #[schemars(skip)]
    unnumbered: bool,
}

/// What lies below `path`, by name. Links are listed and not followed; what is off limits is left out.
fn walk(
    workspace: Workspace,
    cancel: CancellationToken,
    path: &str,
    glob: Option<&str>,
    ignored: bool,
    depth: Option<usize>,
) -> Result<impl Iterator<Item = (WorkspacePath, DirEntry)> + Send + use<>, Failure> {
    let start = workspace.target(path)?;
    missing::require(&workspace, &start)?;
    workspace.handle().metadata(&start.path).map_err(|error| start.failure(&error))?;
    let glob = glob.map(|glob| {
        // As in `.gitignore`, a pattern without a slash matches a name at any depth.
        let pattern = if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") };
        let built = GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build();
        built.map(|glob| glob.compile_matcher()).map_err(|error| Failure(error.to_string()))
    });
    let (glob, base, guard) = (glob.transpose()?, workspace.root().join(&start.path), workspace.clone());
    let walker = WalkBuilder::new(&base)
        .standard_filters(!ignored)
        .hidden(false)
        .max_depth(depth)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| guard.protection(entry.path()).is_none())
        .build();
    let entries = walker
        .take_while(move |_| !cancel.is_cancelled())
        .flatten()
        .filter(|entry| entry.depth() > 0 || !is_folder(entry));
    Ok(entries.map(move |entry| (workspace.found(entry.path()), entry)).filter(move |(place, entry)| {
        let from_base = entry.path().strip_prefix(&base).unwrap_or(&place.path);
        glob.as_ref().is_none_or(|glob| glob.is_match(from_base) || glob.is_match(&place.name))
    }))
}

/// The names of up to `most` files that match `glob`. Those that git ignores count only if no other matches.
pub fn matching_files(context: &Context<'_>, glob: &str, most: usize) -> Result<Vec<String>, Failure> {
    let find = |ignored: bool| {
        let files =
            walk(context.workspace.clone(), context.cancel.clone(), "", Some(&glob.replace('\\', "/")), ignored, None)?
                .filter(|(_, entry)| !is_folder(entry));
        Ok(Vec::from_iter(files.take(most).map(|(place, _)| place.name)))
    };
    find(false).and_then(|found| if found.is_empty() { find(true) } else { Ok(found) })
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

pub(super) fn list_files(
    ListFiles { path, glob, ignored, offset }: ListFiles,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let glob = glob.filter(|glob| !glob.is_empty());
    let entries = walk(
        context.readable(&path),
        context.cancel.clone(),
        &path,
        glob.as_deref(),
        ignored || glob.is_none(),
        glob.is_none().then_some(1),
    )?;
    let room = context.room.saturating_sub(FOOTER_TOKENS);
    let span = Span { offset, ..Span::default() };
    Ok(Plan::read(blocking(move || Ok(Outcome::text(listing(entries, span, room))))))
}

/// What `list_files` shows of the folder at `path`.
pub(super) fn list_folder(
    workspace: &Workspace,
    cancel: &CancellationToken,
    path: &str,
    span: Span,
    room: u64,
) -> Result<String, Failure> {
    let entries = walk(workspace.clone(), cancel.clone(), path, None, true, Some(1))?;
    Ok(listing(entries, span, room))
}

fn listing(entries: impl Iterator<Item = (WorkspacePath, DirEntry)>, span: Span, room: u64) -> String {
    let line = |(place, entry): (WorkspacePath, DirEntry)| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => format!("{}/", place.name),
        Ok(metadata) if metadata.is_symlink() => format!("{}\tlink", place.name),
        Ok(metadata) => format!("{}\t{}", place.name, metadata.len()),
        Err(_) => place.name,
    };
    let lines: Vec<String> = entries.take(MOST_LISTED).map(line).collect();
    let mut listing = page(&lines.join("\n"), span, room);
    if lines.len() == MOST_LISTED {
        listing.push_str(&format!("[the listing stops at {MOST_LISTED}; narrow it]\n"));
    }
    listing
}

pub(super) fn grep(
    Grep { pattern, path, glob, context: lines_around, ignored, depth, most, unnumbered }: Grep,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let pattern = Regex::new(&pattern).map_err(|error| Failure(error.to_string()))?;
    let glob = glob.filter(|glob| !glob.is_empty());
    let depth = depth.filter(|depth| *depth > 0);
    let most = most.filter(|most| *most > 0);
    let entries = walk(context.readable(&path), context.cancel.clone(), &path, glob.as_deref(), ignored, depth)?;
    let (workspace, room) = (context.readable(&path), context.room.saturating_sub(FOOTER_TOKENS));
    let counts_matches = context.small_prompt;
    Ok(Plan::read(blocking(move || {
        let (mut found, mut left, mut passed_over) = (String::new(), room, 0);
        let (mut matches, lines_around) = (0, lines_around.min(MOST_CONTEXT_LINES));
        for (place, entry) in entries.filter(|(_, entry)| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let text = match workspace.read(&place).and_then(|bytes| workspace.shown(&place, &bytes)) {
                Ok((text, _)) => text,
                Err(failure) if entry.depth() == 0 => return Err(failure),
                Err(_) => {
                    passed_over += 1;
                    continue;
                }
            };
            for (is_match, line) in matching_lines(&place.name, &text, &pattern, lines_around, unnumbered) {
                matches += usize::from(is_match);
                let rest = left.checked_sub(text::tokens(&line)).filter(|_| most.is_none_or(|most| matches <= most));
                let Some(rest) = rest.or(found.is_empty().then_some(0)) else {
                    return Ok(Outcome::text(found + "[there are more matches; narrow the pattern, path or glob]\n"));
                };
                left = rest;
                found.push_str(&line);
            }
        }
        if found.is_empty() {
            found.push_str("No matches.\n");
        } else if counts_matches {
            found.push_str(&format!("[{} in all]\n", text::count(matches as u64, "matching line")));
        }
        if passed_over > 0 {
            found.push_str(&format!(
                "[not searched: {} binary, too large or unreadable]\n",
                text::count(passed_over, "file")
            ));
        }
        Ok(Outcome::text(found))
    })))
}

/// `name:number:line` for each match, and `name-number-line` for the lines around it, each with whether it is a match.
fn matching_lines<'a>(
    name: &'a str,
    text: &'a str,
    pattern: &'a Regex,
    lines_around: usize,
    unnumbered: bool,
) -> impl Iterator<Item = (bool, String)> + 'a {
    let mut ahead =
        text.lines().enumerate().filter(|(_, line)| pattern.is_match(line)).map(|(index, _)| index).peekable();
    text.lines().enumerate().filter_map(move |(index, line)| {
        while ahead.next_if(|matched| matched + lines_around < index).is_some() {}
        if *ahead.peek()? > index + lines_around {
            return None;
        }
        let at = pattern.find(line).map(|found| found.start());
        let mark = if at.is_some() { ':' } else { '-' };
        let number = if unnumbered { String::new() } else { format!("{}{mark}", index + 1) };
        Some((at.is_some(), format!("{name}{mark}{number}{}\n", around(line, at.unwrap_or(0)))))
    })
}
