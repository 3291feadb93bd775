//! Finding and replacing text, and leaving the rest exactly as it is.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::encoding::{mostly_crlf, with_endings};
use crate::workspace::MOST_FILE_BYTES;

const LINES_SHOWN: usize = 12;
const LINE_CHARACTERS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    old: String,
    new: String,
    /// Replace every match.
    #[serde(default)]
    all: bool,
}

/// `source` with `edit` made. Line endings are ignored in matching; new lines get those of the text they replace.
pub(super) fn apply(source: &str, edit: &Edit) -> Result<String, String> {
    let (plain, old, new) =
        (with_endings(source, false), with_endings(&edit.old, false), with_endings(&edit.new, false));
    if old.is_empty() {
        return Err("`old` is empty. To add to the end of a file, use write_file with `append`.".to_owned());
    }
    let starts: Vec<usize> = plain.match_indices(&old).map(|(at, _)| at).collect();
    let first = *starts.first().ok_or_else(|| nearest(&plain, &old))?;
    // Searching on from inside the match finds one that overlaps it too.
    let next = plain.ceil_char_boundary(first + 1);
    if let Some(second) = plain[next..].find(&old).filter(|_| !edit.all) {
        let shown = if starts.len() > 1 { starts } else { vec![first, next + second] };
        let line = |at: &usize| (plain[..*at].matches('\n').count() + 1).to_string();
        let lines: Vec<String> = shown.iter().take(LINES_SHOWN).map(line).collect();
        return Err(format!(
            "`old` matches {} places, at lines {}. Add text around it, or set `all`.",
            shown.len(),
            lines.join(", ")
        ));
    }

    if (plain.len() + starts.len() * new.len()) as u64 > 2 * MOST_FILE_BYTES {
        return Err("it would make the file too large for file tools.".to_owned());
    }

    // Whole lines that `old` and `new` share are only context, and keep their own endings.
    let shared_start = shared(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let shared_end =
        shared(old[shared_start..].split_inclusive('\n').rev(), new[shared_start..].split_inclusive('\n').rev());
    let replacement = &new[shared_start..new.len() - shared_end];

    // Where each dropped CR would stand in `plain`.
    let dropped: Vec<usize> = source.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
    let in_source = |at: usize| at + dropped.partition_point(|cr| *cr < at);
    let (mut result, mut done, usually_crlf) = (String::with_capacity(source.len()), 0, mostly_crlf(source));
    for start in starts {
        let (from, to) = (in_source(start + shared_start), in_source(start + old.len() - shared_end));
        let replaced = &source[from..to];
        let crlf = if replaced.contains('\n') { mostly_crlf(replaced) } else { usually_crlf };
        result.extend([&source[done..from], &with_endings(replacement, crlf)]);
        done = to;
    }
    Ok(result + &source[done..])
}

/// The bytes in the lines that two sequences begin with alike.
fn shared<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
}

/// Explains a miss by showing the lines most like `old`, with their white space made visible.
fn nearest(plain: &str, old: &str) -> String {
    let lines: Vec<&str> = plain.lines().collect();
    let wanted: Vec<&str> = old.lines().map(str::trim).collect();
    let offsets: HashMap<&str, usize> = wanted.iter().enumerate().map(|(offset, line)| (*line, offset)).collect();
    // Each line that is also in `old` votes, by its length, for where `old` would start.
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (at, line) in lines.iter().map(|line| line.trim()).enumerate().filter(|(_, line)| !line.is_empty()) {
        if let Some(offset) = offsets.get(line) {
            *votes.entry(at.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    let by_votes = votes.into_iter().max_by_key(|(start, votes)| (*votes, usize::MAX - start)).map(|(start, _)| start);
    let by_likeness = || {
        let short = |line: &str| line.trim().chars().take(LINE_CHARACTERS).collect::<String>();
        let first = short(wanted.iter().find(|line| !line.is_empty())?);
        let likeness = lines.iter().enumerate().map(|(at, line)| (at, strsim::sorensen_dice(&short(line), &first)));
        likeness.filter(|(_, likeness)| *likeness > 0.4).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    };
    let Some(start) = by_votes.or_else(by_likeness) else {
        return "`old` is not in the file, nor is anything like it. Read the file again.".to_owned();
    };
    let visible = |(at, line): (usize, &&str)| {
        let line: String = line.chars().take(LINE_CHARACTERS).collect();
        let body = line.trim_matches(' ');
        let before = line.len() - line.trim_start_matches(' ').len();
        let (leading, trailing) = ("·".repeat(before), "·".repeat(line.len() - before - body.len()));
        format!("{}: {leading}{}{trailing}", at + 1, body.replace('\t', "→"))
    };
    let shown: Vec<String> =
        lines.iter().enumerate().skip(start).take(wanted.len().min(LINES_SHOWN)).map(visible).collect();
    format!("`old` is not in the file. The nearest lines (→ is a tab, · a space):\n{}", shown.join("\n"))
}

/// What `longhaul-fuzz` calls. Line endings apart, an edit is a plain replacement.
#[cfg(feature = "fuzzing")]
pub fn fuzz_edit(source: &str, old: &str, new: &str, all: bool) {
    if let Ok(edited) = apply(source, &Edit { old: old.to_owned(), new: new.to_owned(), all }) {
        let plain = |text: &str| with_endings(text, false).to_string();
        let expected = plain(source).replace(&plain(old), &plain(new));
        assert_eq!(edited.replace('\r', ""), expected.replace('\r', ""));
        assert!(old != new || edited == source);
    }
}
