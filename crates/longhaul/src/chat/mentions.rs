//! `@` in a message: the agent that it is for, and the files that it attaches.

use std::path::{Path, PathBuf};

use longhaul_core::attachments::MAX_ATTACHMENTS;
use longhaul_core::system::System;

/// A Chinese input method may give the second.
const SIGNS: [char; 2] = ['@', '＠'];
const MAX_PATH_CHARACTERS: usize = 500;

/// The name after a leading `@`, and the rest of the message. `None` for a word like `@types/node` or `@notes.md`.
pub(super) fn addressee(message: &str) -> Option<(&str, &str)> {
    let mention = message.strip_prefix(SIGNS)?;
    let end = mention.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    let (name, rest) = mention.split_at(end.unwrap_or(mention.len()));
    if rest.starts_with(['/', '\\', '.', '"', '~']) {
        return None;
    }
    Some((name, rest.trim_start_matches([' ', ':', ',', '：', '，', '\n'])))
}

/// The agent with exactly that name, or else one whose name differs only in case.
pub(super) fn find_agent<'a>(system: &'a System, wanted: &str) -> Option<&'a str> {
    let exact = system.agents.keys().find(|name| *name == wanted);
    let found = exact.or_else(|| system.agents.keys().find(|name| name.eq_ignore_ascii_case(wanted)));
    found.map(String::as_str)
}

/// The mention that is being typed at the end of `text`, with its sign.
pub(super) fn unfinished(text: &str) -> Option<&str> {
    let mention = mentions(text).last()?;
    if mention.contains(char::is_whitespace) { None } else { Some(mention) }
}

pub(super) fn without_sign(mention: &str) -> &str {
    mention.strip_prefix(SIGNS).unwrap_or(mention)
}

/// How `path` is written in a message.
pub(super) fn of_path(path: &str) -> String {
    if path.contains(char::is_whitespace) { format!("@\"{path}\"") } else { format!("@{path}") }
}

/// The files and folders that `message` mentions, each once.
pub(super) fn paths_in(message: &str, workspace: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    for path in mentions(message).filter_map(|mention| path_at_start(mention, workspace)) {
        if !paths.contains(&path) && paths.len() < MAX_ATTACHMENTS {
            paths.push(path);
        }
    }
    paths
}

/// The file that `mention` names. Punctuation or Chinese may follow it without a space, so the longest name wins.
pub(super) fn path_at_start(mention: &str, workspace: &Path) -> Option<String> {
    let rest = mention.strip_prefix(SIGNS)?.lines().next()?;
    if let Some(quoted) = rest.strip_prefix('"') {
        return existing(quoted.split_once('"')?.0, workspace);
    }
    let word: String = rest.chars().take_while(|letter| !letter.is_whitespace()).take(MAX_PATH_CHARACTERS).collect();
    let mut ends = (1..=word.len()).rev().filter(|end| word.is_char_boundary(*end) && ends_name(&word[*end..]));
    ends.find_map(|end| existing(&word[..end], workspace))
}

/// Whether a name can end before `rest`. So `@src/gone.rs` does not attach `src`, and `@a.txt.` attaches `a.txt`.
fn ends_name(rest: &str) -> bool {
    let rest = rest.trim_start_matches('.');
    !rest.starts_with(|letter: char| letter.is_ascii_alphanumeric() || "/\\_-".contains(letter))
}

/// `name` as a tool would take it, if something has that name.
fn existing(name: &str, workspace: &Path) -> Option<String> {
    let path = match name.strip_prefix("~/") {
        Some(in_home) => dirs::home_dir()?.join(in_home),
        None => PathBuf::from(name),
    };
    let is_name = name.contains(char::is_alphanumeric);
    if is_name && workspace.join(&path).exists() { Some(path.to_string_lossy().into_owned()) } else { None }
}

/// The rest of `text` from each sign on, but for those in an address such as `ada@example.org`.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices(SIGNS).map(|(start, _)| start);
    starts
        .filter(|start| !text[..*start].ends_with(|letter: char| letter.is_ascii_alphanumeric()))
        .map(|start| &text[start..])
}

/// The file whose path a terminal has pasted because it was dropped on the window.
pub(super) fn dropped_file(pasted: &str) -> Option<String> {
    let path = pasted.trim().trim_matches(['\'', '"']);
    let path = if cfg!(windows) { path.to_owned() } else { path.replace('\\', "") };
    if Path::new(&path).is_absolute() && Path::new(&path).is_file() { Some(path) } else { None }
}
