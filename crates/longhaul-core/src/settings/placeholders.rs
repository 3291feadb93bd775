//! A settings file with a placeholder for each key, so that it can be edited without the keys being shown.

use std::ops::Range;

use super::keys::{self, Secrecy};
use super::secrecy::may_hold_key;
use crate::secrets::is_secret_name;
use crate::yaml::{self, YamlError};

const PLACEHOLDER: &str = "saved-secret-";
/// In a comment, a shorter word after `key:` is prose.
const SHORTEST_IN_COMMENT: usize = 12;

/// Where a key stands: its bytes, and the names above it. In a comment it has none.
type Slot = (Range<usize>, Vec<String>);

fn holds_key(path: &[String]) -> bool {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    if keys::find(&path).is_some_and(|row| row.secrecy != Secrecy::None) {
        return may_hold_key(&path);
    }
    // The file has not been checked, so a key may stand in a place where no setting is.
    match path[..] {
        [.., "headers", _] => true,
        [.., "key_env"] | [] => false,
        [.., name] => is_secret_name(name),
    }
}

/// In a line that has been commented out, the long words after the name of a key.
fn keys_in_comment(source: &str, comment: Range<usize>) -> Vec<Range<usize>> {
    let (mut start, mut follows_name, mut keys) = (comment.start, false, Vec::new());
    for piece in source[comment].split_inclusive([' ', '\t', ':', '：', '=', '"', '\'', '#', '{', '}', ',']) {
        let word = piece.trim_end_matches([' ', '\t', ':', '：', '=', '"', '\'', '#', '{', '}', ',']);
        let is_name = piece.ends_with([':', '：', '=']) && is_secret_name(word);
        if follows_name && !is_name && word.is_ascii() && word.len() >= SHORTEST_IN_COMMENT {
            keys.push(start..start + word.len());
        }
        (start, follows_name) = (start + piece.len(), follows_name || is_name);
    }
    keys
}

fn slots(origin: &str, source: &str) -> Result<Vec<Slot>, YamlError> {
    let (values, comments) = yaml::layout(origin, source)?;
    let in_comments = comments.into_iter().flat_map(|comment| keys_in_comment(source, comment));
    let mut slots = Vec::from_iter(values.into_iter().filter(|(_, path)| holds_key(path)));
    slots.extend(in_comments.map(|bytes| (bytes, Vec::new())));
    slots.sort_by_key(|(bytes, _)| bytes.start);
    Ok(slots)
}

fn spliced(source: &str, changes: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let (mut new, mut done) = (String::new(), 0);
    for (bytes, text) in changes {
        new.extend([&source[done..bytes.start], &text]);
        done = bytes.end;
    }
    new + &source[done..]
}

/// Fails if `source` is not YAML, since it cannot then be told where the keys are.
pub fn with_placeholders(origin: &str, source: &str) -> Result<String, YamlError> {
    let numbered = slots(origin, source)?.into_iter().zip(1..);
    Ok(spliced(source, numbered.map(|((bytes, _), number)| (bytes, format!("{PLACEHOLDER}{number}")))))
}

/// `edited`, with the keys of `old` put back. Each goes only where it was, so that none can be moved into view.
pub fn with_keys(origin: &str, edited: &str, old: &str) -> Result<String, YamlError> {
    let (saved, mut changes) = (slots(origin, old)?, Vec::new());
    let problem = |at: usize| YamlError {
        origin: origin.to_owned(),
        line: Some(edited[..at].matches('\n').count() as u64 + 1),
        problem: "this placeholder stands for no saved key here; leave it where it was, or type the key again"
            .to_owned(),
    };
    for (bytes, path) in slots(origin, edited)? {
        if let Some(number) = edited[bytes.clone()].trim_matches(['"', '\'']).strip_prefix(PLACEHOLDER) {
            let slot = number.parse::<usize>().ok().and_then(|number| saved.get(number.checked_sub(1)?));
            let (key, _) = slot.filter(|(_, its)| *its == path).ok_or_else(|| problem(bytes.start))?;
            changes.push((bytes, old[key.clone()].to_owned()));
        }
    }
    match edited.match_indices(PLACEHOLDER).find(|(at, _)| !changes.iter().any(|(bytes, _)| bytes.contains(at))) {
        Some((stray, _)) => Err(problem(stray)),
        None => Ok(spliced(edited, changes)),
    }
}
