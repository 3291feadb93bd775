//! Finding and replacing text, and leaving the rest exactly as it is.

mod explain;
mod indentation;
mod loose;
mod numbers;

use schemars::JsonSchema;
use serde::Deserialize;

pub(super) use self::explain::explain;
use crate::workspace::MAX_FILE_BYTES;
use crate::workspace::encoding::{mostly_crlf, with_endings};

const LINES_SHOWN: usize = 12;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    old: String,
    new: String,
    /// Replace every match.
    #[serde(default)]
    all: bool,
    /// Of several matches, the one on this line.
    line: Option<usize>,
}

impl Edit {
    /// If both texts are wrapped in quotes that `source` does not have, removes the quotes.
    pub(super) fn unquote(&mut self, source: &str) {
        let unquoted = |text: &str| {
            let quote = text.chars().next().filter(|first| "'\"`".contains(*first))?;
            text[1..].strip_suffix(quote).map(str::to_owned)
        };
        if let Some(old) = unquoted(&self.old)
            && let Some(new) = unquoted(&self.new)
            && !old.is_empty()
            && !source.contains(&self.old)
            && source.contains(&old)
        {
            self.old = old;
            self.new = new;
        }
    }

    /// Whether it tries to change the file's own `name`, which its text does not have.
    pub(super) fn renames(&self, name: &str, source: &str) -> bool {
        self.old == name && !source.contains(name)
    }

    /// If it removes all of a line of `source` except the line break, makes it remove that too.
    pub(super) fn take_line_break(&mut self, source: &str) {
        let is_whole_line = source.matches(&self.old).count() == 1 && source.lines().any(|line| line == self.old);
        let ends_in_break = || with_endings(source, false).contains(&format!("{}\n", self.old));
        if self.new.is_empty() && !self.old.is_empty() && is_whole_line && ends_in_break() {
            self.old.push('\n');
        }
    }
}

/// What had to be ignored for `old` to match.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MatchKind {
    Exact,
    WhiteSpace,
    LineNumbers,
}

impl MatchKind {
    pub(super) fn remark(self) -> &'static str {
        match self {
            Self::Exact => "",
            Self::WhiteSpace => " `old` matched loosely, apart from white space.",
            Self::LineNumbers => " `old` matched loosely, without its line numbers.",
        }
    }
}

/// Why an edit cannot be made.
pub(super) enum EditError {
    Empty,
    Same,
    NoChange,
    TooLarge,
    NotFound,
    /// The place is clear, but not how far to indent the new lines.
    UnclearIndentation,
    Ambiguous {
        count: usize,
        lines: Vec<usize>,
        is_exact: bool,
    },
}

impl EditError {
    fn ambiguous(text: &str, starts: &[usize], is_exact: bool) -> Self {
        let lines = starts.iter().take(LINES_SHOWN).map(|at| text[..*at].matches('\n').count() + 1).collect();
        Self::Ambiguous { count: starts.len(), lines, is_exact }
    }
}

/// `source` with `edit` made. Line endings are ignored in matching; new lines get those of the text they replace.
pub(super) fn apply(source: &str, edit: &Edit) -> Result<(String, MatchKind), EditError> {
    let plain = with_endings(source, false);
    let old = with_endings(&edit.old, false);
    let new = with_endings(&edit.new, false);
    if old.is_empty() {
        return Err(EditError::Empty);
    }
    if old == new {
        return Err(EditError::Same);
    }

    let mut starts = starts(&plain, &old, edit.all);
    if starts.len() > 1
        && let Some(start) = edit.line.and_then(|line| only_on_line(&plain, &starts, line))
    {
        starts = vec![start];
    }
    let (edited, match_kind) = match starts.as_slice() {
        [] => loose::apply(source, &old, &new)?,
        _ if edit.all || starts.len() == 1 => (replace(source, &starts, &old, &new)?, MatchKind::Exact),
        _ => return Err(EditError::ambiguous(&plain, &starts, true)),
    };
    if edited == source { Err(EditError::NoChange) } else { Ok((edited, match_kind)) }
}

/// Where `wanted` occurs in `text`. Unless `all` are to be replaced, a match that overlaps the only one counts too.
fn starts(text: &str, wanted: &str, all: bool) -> Vec<usize> {
    let mut starts: Vec<usize> = text.match_indices(wanted).map(|(at, _)| at).collect();
    if starts.len() == 1 && !all {
        let next = text.ceil_char_boundary(starts[0] + 1);
        if let Some(at) = text[next..].find(wanted) {
            starts.push(next + at);
        }
    }
    starts
}

/// The one of `starts` that lies on this line of `text`, if just one does.
fn only_on_line(text: &str, starts: &[usize], line: usize) -> Option<usize> {
    let mut lines = text.split_inclusive('\n');
    let first: usize = lines.by_ref().take(line.checked_sub(1)?).map(str::len).sum();
    let bytes = first..first + lines.next()?.len();
    let on_line: Vec<usize> = starts.iter().copied().filter(|start| bytes.contains(start)).collect();
    match on_line.as_slice() {
        [only] => Some(*only),
        _ => None,
    }
}

/// `starts` are the places of `old` in `source` once that has plain line endings.
fn replace(source: &str, starts: &[usize], old: &str, new: &str) -> Result<String, EditError> {
    if (source.len() + starts.len() * new.len()) as u64 > 2 * MAX_FILE_BYTES {
        return Err(EditError::TooLarge);
    }

    // Whole lines that `old` and `new` share are only context, and keep their own endings.
    let shared_start = shared(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let shared_end =
        shared(old[shared_start..].split_inclusive('\n').rev(), new[shared_start..].split_inclusive('\n').rev());
    let replacement = &new[shared_start..new.len() - shared_end];

    // The offsets are those of the text without CRs, so each must be moved by the number of CRs before it.
    let dropped: Vec<usize> = source.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
    let in_source = |at: usize| at + dropped.partition_point(|cr| *cr < at);
    let usually_crlf = mostly_crlf(source);

    let mut result = String::with_capacity(source.len());
    let mut done = 0;
    for &start in starts {
        let from = in_source(start + shared_start);
        let to = in_source(start + old.len() - shared_end);
        let replaced = &source[from..to];
        let crlf = if replaced.contains('\n') { mostly_crlf(replaced) } else { usually_crlf };
        result.push_str(&source[done..from]);
        result.push_str(&with_endings(replacement, crlf));
        done = to;
    }
    Ok(result + &source[done..])
}

/// The length in bytes of the common prefix of two sequences of lines.
fn shared<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
}

/// What `longhaul-fuzz` calls. An exact edit is a plain replacement apart from line endings, and a loose one is a
/// single replacement apart from white space.
#[cfg(feature = "fuzzing")]
pub fn fuzz_edit(source: &str, old: &str, new: &str, all: bool) {
    let Ok((edited, match_kind)) = apply(source, &Edit { old: old.to_owned(), new: new.to_owned(), all, line: None })
    else {
        return;
    };
    assert!(old != new && edited != source);
    let plain = |text: &str| with_endings(text, false);
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    match match_kind {
        MatchKind::Exact => {
            let expected = plain(source).replace(&plain(old), &plain(new));
            assert_eq!(edited.replace('\r', ""), expected.replace('\r', ""));
        }
        MatchKind::WhiteSpace => {
            let source = squeezed(source);
            let old = squeezed(old);
            let new = squeezed(new);
            let edited = squeezed(&edited);
            let replaced_at = |at: usize| Some(format!("{}{new}{}", &source[..at], source[at..].strip_prefix(&old)?));
            assert!(source.char_indices().any(|(at, _)| replaced_at(at).as_ref() == Some(&edited)));
        }
        MatchKind::LineNumbers => assert!(!plain(source).contains(&plain(old))),
    }
}
