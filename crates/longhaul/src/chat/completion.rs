//! Tab completion of commands and paths.

use std::fs::DirEntry;
use std::path::PathBuf;

use reedline::{Completer, CompletionResult, Span, Suggestion};

use super::commands::COMMANDS;

const MAX_PATHS: usize = 200;

pub(super) struct Completion {
    pub(super) workspace: PathBuf,
}

impl Completer for Completion {
    fn complete(&mut self, line: &str, position: usize) -> CompletionResult {
        let word = line[..position].rsplit(char::is_whitespace).next().unwrap_or_default();
        let span = Span::new(position - word.len(), position);

        let mut suggestions = Vec::new();
        if span.start == 0 && word.starts_with('/') {
            for (name, description) in COMMANDS {
                if name.starts_with(word) {
                    suggestions.push(suggestion(span, name.to_owned(), Some(description.to_owned())));
                }
            }
        } else {
            for path in self.paths_starting_with(word) {
                suggestions.push(suggestion(span, path, None));
            }
        }
        CompletionResult::fresh(suggestions)
    }
}

impl Completion {
    fn paths_starting_with(&self, word: &str) -> Vec<String> {
        let name_start = word.rfind('/').map_or(0, |slash| slash + 1);
        let (folder, prefix) = word.split_at(name_start);
        let Ok(entries) = std::fs::read_dir(self.workspace.join(folder)) else { return Vec::new() };

        let names = entries.flatten().filter_map(|entry| matching_name(&entry, prefix));
        let mut paths: Vec<String> = names.map(|name| format!("{folder}{name}")).take(MAX_PATHS).collect();
        paths.sort();
        paths
    }
}

/// The entry's name, with a `/` after a folder's, if it starts with `prefix`. A hidden file matches only a prefix that
/// starts with a dot.
fn matching_name(entry: &DirEntry, prefix: &str) -> Option<String> {
    let mut name = entry.file_name().into_string().ok()?;
    let matches =
        name.to_lowercase().starts_with(&prefix.to_lowercase()) && name.starts_with('.') == prefix.starts_with('.');
    if !matches || name.contains(char::is_control) {
        return None;
    }
    if entry.path().is_dir() {
        name.push('/');
    }
    Some(name)
}

fn suggestion(span: Span, value: String, description: Option<String>) -> Suggestion {
    let append_whitespace = !value.ends_with('/');
    Suggestion { value, description, span, append_whitespace, ..Suggestion::default() }
}
