//! `grep`, which searches the text of files.

use ignore::DirEntry;
use longhaul_core::text;
use longhaul_core::text::page::around;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::walk::{FOOTER_TOKENS, walk};
use crate::outcome::blocking;
use crate::workspace::WorkspacePath;
use crate::{Context, Failure, Outcome, Plan, Workspace};

const MAX_CONTEXT_LINES: usize = 20;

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

pub(super) fn grep(
    Grep { pattern, path, glob, context: lines_around, ignored, depth, most, unnumbered }: Grep,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let pattern = Regex::new(&pattern).map_err(|error| Failure(error.to_string()))?;
    let glob = glob.filter(|glob| !glob.is_empty());
    let depth = depth.filter(|depth| *depth > 0);
    let workspace = context.readable(&path);
    let entries = walk(workspace.clone(), context.cancel.clone(), &path, glob.as_deref(), ignored, depth)?;
    let search = Search {
        workspace,
        pattern,
        lines_around: lines_around.min(MAX_CONTEXT_LINES),
        unnumbered,
        max_matches: most.filter(|most| *most > 0).unwrap_or(usize::MAX),
        room: context.room.saturating_sub(FOOTER_TOKENS),
        counts_matches: context.small_prompt,
    };
    Ok(Plan::read(blocking(move || search.run(entries).map(Outcome::text))))
}

struct Search {
    workspace: Workspace,
    pattern: Regex,
    lines_around: usize,
    unnumbered: bool,
    max_matches: usize,
    /// The tokens that the lines found may take.
    room: u64,
    /// Whether the result ends with the number of matches.
    counts_matches: bool,
}

/// A line of the result.
struct ResultLine {
    text: String,
    /// False for a line that is only shown around a match.
    is_match: bool,
}

impl Search {
    fn run(&self, entries: impl Iterator<Item = (WorkspacePath, DirEntry)>) -> Result<String, Failure> {
        let mut found = String::new();
        let mut room_left = self.room;
        let mut matches = 0;
        let mut skipped_files = 0;
        for (file, entry) in entries {
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                continue;
            }
            let text = match self.workspace.read(&file).and_then(|bytes| self.workspace.shown(&file, &bytes)) {
                Ok((text, _)) => text,
                // The call named this very file.
                Err(failure) if entry.depth() == 0 => return Err(failure),
                Err(_) => {
                    skipped_files += 1;
                    continue;
                }
            };
            for line in self.matching_lines(&file.name, &text) {
                matches += usize::from(line.is_match);
                let tokens = text::tokens(&line.text);
                let fits = tokens <= room_left && matches <= self.max_matches;
                // The first line is shown even if it does not fit.
                if !fits && !found.is_empty() {
                    return Ok(found + "[there are more matches; narrow the pattern, path or glob]\n");
                }
                room_left = room_left.saturating_sub(tokens);
                found.push_str(&line.text);
            }
        }

        if found.is_empty() {
            found.push_str("No matches.\n");
        } else if self.counts_matches {
            found.push_str(&format!("[{} in all]\n", text::count(matches as u64, "matching line")));
        }
        if skipped_files > 0 {
            let files = text::count(skipped_files, "file");
            found.push_str(&format!("[not searched: {files} binary, too large or unreadable]\n"));
        }
        Ok(found)
    }

    /// `name:number:line` for each match, and `name-number-line` for the lines around it.
    fn matching_lines<'a>(&'a self, name: &'a str, text: &'a str) -> impl Iterator<Item = ResultLine> + 'a {
        let matches = text.lines().enumerate().filter(move |(_, line)| self.pattern.is_match(line));
        let mut match_indexes = matches.map(|(index, _)| index).peekable();
        text.lines().enumerate().filter_map(move |(index, line)| {
            // Pass the matches that lie too far above this line. It is shown if the next one is near enough.
            while match_indexes.next_if(|matched| matched + self.lines_around < index).is_some() {}
            if *match_indexes.peek()? > index + self.lines_around {
                return None;
            }
            Some(self.format_line(name, index, line))
        })
    }

    fn format_line(&self, name: &str, index: usize, line: &str) -> ResultLine {
        let at = self.pattern.find(line).map(|found| found.start());
        let mark = if at.is_some() { ':' } else { '-' };
        let number = if self.unnumbered { String::new() } else { format!("{}{mark}", index + 1) };
        let text = format!("{name}{mark}{number}{}\n", around(line, at.unwrap_or(0)));
        ResultLine { text, is_match: at.is_some() }
    }
}
