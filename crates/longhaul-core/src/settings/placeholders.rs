//! A settings file with a placeholder for each key, so that it can be edited without the keys being shown.

use std::ops::Range;

use super::Settings;
use super::broken_file::{guess_keys, with_guessed_keys};
use super::keys::{self, Secrecy};
use super::names::{FREE_SECTIONS, is_setting_name};
use super::secrecy::may_hold_key;
use crate::secrets::is_secret_name;
use crate::yaml::{self, Located, YamlError};

/// A number follows it.
pub const PLACEHOLDER: &str = "saved-secret-";
/// In a comment, a shorter word after `key:` is prose.
const MIN_KEY_BYTES_IN_COMMENT: usize = 12;
/// Under a misspelt name, a shorter value stays in view, such as `auto` or `false`.
pub(super) const MIN_STRAY_KEY_BYTES: usize = 6;
/// What ends a word in a comment.
const SEPARATORS: [char; 11] = [' ', '\t', ':', '：', '=', '"', '\'', '#', '{', '}', ','];

/// `source` with a numbered placeholder for each key.
pub fn with_placeholders(origin: &str, source: &str) -> String {
    hide(source, find_keys(origin, source).unwrap_or_else(|_| guess_keys(source)))
}

/// `source` with a numbered placeholder for each of `keys`.
pub(super) fn hide(source: &str, keys: Vec<Located>) -> String {
    let mut changes = Vec::new();
    for (index, key) in keys.into_iter().enumerate() {
        changes.push((key.bytes, format!("{PLACEHOLDER}{}", index + 1)));
    }
    splice(source, changes)
}

/// `edited`, with the keys of `old` put back. Each goes only where it was, so that none can be moved into view.
pub fn with_keys(origin: &str, edited: &str, old: &str) -> Result<String, YamlError> {
    let Ok(saved_keys) = find_keys(origin, old) else {
        return with_guessed_keys(origin, edited, old, &find_keys(origin, edited)?);
    };
    let mut changes = Vec::new();
    for Located { bytes, path } in find_keys(origin, edited)? {
        let text = edited[bytes.clone()].trim_matches(['"', '\'']);
        let Some(number) = text.strip_prefix(PLACEHOLDER) else { continue };
        match key_numbered(&saved_keys, number) {
            Some(saved) if saved.path == path || (is_misspelt(&saved.path) && holds_key(&path)) => {
                changes.push((bytes, old[saved.bytes.clone()].to_owned()));
            }
            _ => return Err(misplaced_placeholder(origin, edited, bytes.start)),
        }
    }

    for (offset, _) in edited.match_indices(PLACEHOLDER) {
        if !changes.iter().any(|(bytes, _)| bytes.contains(&offset)) {
            return Err(misplaced_placeholder(origin, edited, offset));
        }
    }
    Ok(splice(edited, changes))
}

/// The one of `keys` that the placeholder with this `number` stands for.
pub(super) fn key_numbered<'a>(keys: &'a [Located], number: &str) -> Option<&'a Located> {
    let number: usize = number.parse().ok()?;
    keys.get(number.checked_sub(1)?)
}

pub(super) fn line_at(source: &str, offset: usize) -> u64 {
    source[..offset].matches('\n').count() as u64 + 1
}

fn misplaced_placeholder(origin: &str, source: &str, offset: usize) -> YamlError {
    let line = line_at(source, offset);
    let problem = "this placeholder stands for no saved key here; leave it where it was, or type the key again";
    YamlError { origin: origin.to_owned(), line: Some(line), problem: problem.to_owned() }
}

/// Where the keys stand in `source`, in order. One in a comment has an empty path.
fn find_keys(origin: &str, source: &str) -> Result<Vec<Located>, YamlError> {
    let layout = yaml::layout(origin, source)?;
    let has_mistake = yaml::parse::<Option<Settings>>(origin, source).is_err();
    let mut found = Vec::new();
    for value in layout.values {
        let is_stray = has_mistake && is_misspelt(&value.path) && value.bytes.len() >= MIN_STRAY_KEY_BYTES;
        if is_stray || holds_key(&value.path) {
            found.push(value);
        }
    }
    for comment in layout.comments {
        found.extend(keys_in_comment(source, comment));
    }
    found.sort_by_key(|key| key.bytes.start);
    Ok(found)
}

/// Whether `path` ends in a name that no setting has, and that may have been meant as a key's.
fn is_misspelt(path: &[String]) -> bool {
    let has_free_names = path.iter().any(|name| FREE_SECTIONS.contains(&name.as_str()));
    !has_free_names && !holds_key(path) && path.last().is_some_and(|name| !is_setting_name(name))
}

pub(super) fn holds_key(path: &[String]) -> bool {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    if keys::find(&path).is_some_and(|row| row.secrecy != Secrecy::None) {
        return may_hold_key(&path);
    }
    // The file has not been checked, so a key may stand in a place where no setting is.
    match path[..] {
        [.., "headers", _] => true,
        [.., "key_env" | "key_lifetime" | "key_timeout"] | [] => false,
        [.., name] => is_secret_name(name),
    }
}

/// In a line that has been commented out, the long words after the name of a key.
pub(super) fn keys_in_comment(source: &str, comment: Range<usize>) -> Vec<Located> {
    let mut found = Vec::new();
    let mut start = comment.start;
    let mut follows_name = false;
    for piece in source[comment].split_inclusive(SEPARATORS) {
        let word = piece.trim_end_matches(SEPARATORS);
        if piece.ends_with([':', '：', '=']) && is_secret_name(word) {
            follows_name = true;
        } else if follows_name && word.is_ascii() && word.len() >= MIN_KEY_BYTES_IN_COMMENT {
            found.push(Located { bytes: start..start + word.len(), path: Vec::new() });
        }
        start += piece.len();
    }
    found
}

/// `source` with each range of bytes replaced by its text. The ranges are in order.
pub(super) fn splice(source: &str, changes: Vec<(Range<usize>, String)>) -> String {
    let mut spliced = String::new();
    let mut position = 0;
    for (bytes, text) in changes {
        spliced.push_str(&source[position..bytes.start]);
        spliced.push_str(&text);
        position = bytes.end;
    }
    spliced.push_str(&source[position..]);
    spliced
}
