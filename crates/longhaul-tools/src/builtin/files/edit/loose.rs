//! Matching whole lines, apart from their white space and any line numbers, when `old` has no exact match.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::indentation::{Indentation, indent, is_blank, width};
use super::numbers::without_numbers;
use super::{EditError, MatchKind, starts};
use crate::workspace::encoding::mostly_crlf;

/// What is compared of a line.
type Trim = fn(&str) -> &str;

/// The stricter comes first, so that a place whose indentation is right wins over one where it is not.
const TRIMS: [Trim; 2] = [str::trim_end, without_white_space];

fn without_white_space(line: &str) -> &str {
    line[indent(line).len()..].trim_end()
}

/// `source` with the one place that is like `old` replaced. `old` and `new` have plain line endings.
pub(super) fn apply(source: &str, old: &str, new: &str) -> Result<(String, MatchKind), EditError> {
    let lines: Vec<&str> = source.split_inclusive('\n').collect();
    // A line break that both start with only ends the line before.
    let skipped = usize::from(old.starts_with('\n') && new.starts_with('\n'));
    let old = whole_lines(&old[skipped..]);
    let new = whole_lines(&new[skipped..]);

    for trim in TRIMS {
        if let Some(range) = locate(&lines, &old, trim)? {
            return Ok((replace(source, &lines, range, &old, &new)?, MatchKind::WhiteSpace));
        }
    }

    let candidates = without_numbers(&old, &new);
    for trim in TRIMS {
        for (old, new) in &candidates {
            if let Some(range) = locate(&lines, old, trim)? {
                return Ok((replace(source, &lines, range, old, new)?, MatchKind::LineNumbers));
            }
        }
    }
    Err(EditError::NotFound)
}

/// White space after the last line break is only the start of the next line.
fn whole_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.split('\n').collect();
    lines.pop_if(|last| is_blank(last));
    lines
}

/// The only run of `lines` that equals `old` once both are trimmed.
fn locate(lines: &[&str], old: &[&str], trim: Trim) -> Result<Option<Range<usize>>, EditError> {
    if old.iter().all(|line| is_blank(line)) {
        return Ok(None);
    }
    // As one string, the search takes linear time however alike the lines are.
    let trimmed = joined(lines, trim);
    match starts(&trimmed, &joined(old, trim), false).as_slice() {
        [] => Ok(None),
        [at] => {
            let first = trimmed[..*at].matches('\n').count();
            Ok(Some(first..first + old.len()))
        }
        several => Err(EditError::ambiguous(&trimmed, several, false)),
    }
}

/// Every line has a line break on both sides, so that only whole lines match.
fn joined(lines: &[&str], trim: Trim) -> String {
    let mut text = String::from("\n");
    for line in lines {
        text.push_str(trim(line));
        text.push('\n');
    }
    text
}

fn replace(source: &str, lines: &[&str], range: Range<usize>, old: &[&str], new: &[&str]) -> Result<String, EditError> {
    let own = &lines[range.clone()];
    let replaced = own.concat();
    let crlf = mostly_crlf(if replaced.contains('\n') { replaced.as_str() } else { source });
    let ending = if crlf { "\r\n" } else { "\n" };
    let mut replacement = String::new();
    for line in new_lines(source, own, old, new).ok_or(EditError::UnclearIndentation)? {
        replacement.push_str(&line);
        if !line.ends_with('\n') {
            replacement.push_str(ending);
        }
    }

    let mut result = lines[..range.start].concat();
    if replaced.ends_with('\n') {
        result.push_str(&replacement);
    } else {
        // The file had no final line break.
        result.push_str(replacement.strip_suffix("\r\n").or(replacement.strip_suffix('\n')).unwrap_or_default());
    }
    result.push_str(&lines[range.end..].concat());
    Ok(result)
}

/// `new` as it is to stand in place of the file's lines `own`. A line that the edit keeps stays as the file has it.
fn new_lines(source: &str, own: &[&str], old: &[&str], new: &[&str]) -> Option<Vec<String>> {
    let mut pairs: Vec<(&str, &str)> = old.iter().copied().zip(own.iter().copied()).collect();
    pairs.retain(|(given, _)| !is_blank(given));
    let is_right = pairs.iter().all(|(given, own)| indent(given) == indent(own));
    // Text that is copied from its first word on lacks the indentation of its first line only.
    let first_is_cut = pairs.len() > 1
        && !is_blank(old[0])
        && width(old[0]) == 0
        && pairs[1..].iter().all(|(given, own)| width(given) == width(own));
    let indentation = Indentation::learn(source, &pairs[usize::from(first_is_cut)..], new);

    let mut lines = Vec::new();
    for (index, kept) in kept_lines(old, new).into_iter().enumerate() {
        let line = new[index];
        let converted = match kept {
            Some(kept) => own[kept].to_owned(),
            None if is_right || is_blank(line) => line.to_owned(),
            None if index == 0 && first_is_cut && width(line) == 0 => indentation.reindent_beside(line, 0, own[0])?,
            None if !indentation.is_ambiguous => indentation.reindent(line)?,
            // The widths are ambiguous, but each new line can follow the one that it replaces.
            None if new.len() == old.len() && !is_blank(old[index]) => {
                indentation.reindent_beside(line, width(old[index]), own[index])?
            }
            None => return None,
        };
        lines.push(converted);
    }
    Some(lines)
}

/// For each line of `new`, the line of `old` that it repeats, if any.
fn kept_lines(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();

    // Between the common prefix and suffix, each line of `old` can be matched once.
    let mut unused: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (index, line) in old.iter().enumerate().take(old.len() - suffix).skip(prefix) {
        unused.entry(*line).or_default().push_back(index);
    }

    let mut kept: Vec<Option<usize>> = (0..prefix).map(Some).collect();
    for line in &new[prefix..new.len() - suffix] {
        kept.push(unused.get_mut(*line).and_then(VecDeque::pop_front));
    }
    kept.extend((old.len() - suffix..old.len()).map(Some));
    kept
}
