//! Refuses a change that puts a remark such as "rest unchanged" in the place of a file's text.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use longhaul_core::{text, yaml};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline, group_diff_ops};

use crate::Failure;

const DIFF_TIME: Duration = Duration::from_secs(1);
/// A remark is short, and stands at the end of its line.
const REMARK_TOKENS: u64 = 60;
const QUOTED_CHARACTERS: usize = 120;

#[derive(Deserialize)]
struct Wordings {
    parts: BTreeMap<String, String>,
    certain: Vec<String>,
    likely: Vec<String>,
}

static WORDINGS: LazyLock<Wordings> = LazyLock::new(|| {
    yaml::parse("placeholders.yaml", include_str!("../../../data/placeholders.yaml"))
        .expect("the built-in wordings are valid")
});
static CERTAIN: LazyLock<Regex> = LazyLock::new(|| compile(&WORDINGS.certain));
static LIKELY: LazyLock<Regex> = LazyLock::new(|| compile(&WORDINGS.likely));

fn compile(patterns: &[String]) -> Regex {
    let mut pattern = patterns.join("|");
    for (name, part) in &WORDINGS.parts {
        pattern = pattern.replace(&format!("<{name}>"), part);
    }
    RegexBuilder::new(&pattern).case_insensitive(true).build().expect("the built-in wordings are valid")
}

/// `old` and `new` are the text of the file `name` before and after a change.
pub(super) fn check(name: &str, old: &str, new: &str) -> Result<(), Failure> {
    let Some(remark) = find(&non_blank_lines(old), &non_blank_lines(new)) else { return Ok(()) };
    Err(Failure(format!(
        "Nothing was changed: `{}` stands in the place of text in {name}, which would be lost. Write that text out in \
         full, or use edit_file on only the lines that change. If the text is meant to go, leave the remark out.",
        text::brief(remark, QUOTED_CHARACTERS)
    )))
}

/// The lines that are not blank, trimmed.
fn non_blank_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// A remark that the file did not have, in a hunk from which text has gone.
fn find<'a>(old: &[&'a str], new: &[&'a str]) -> Option<&'a str> {
    let operations = capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIME));
    let known: HashSet<&str> = old.iter().copied().collect();
    // A closing bracket or two that happen to match do not split a hunk.
    for hunk in group_diff_ops(operations, 1) {
        let mut removed: Vec<&str> = Vec::new();
        let mut added: Vec<&str> = Vec::new();
        for operation in hunk {
            if !matches!(operation, DiffOp::Equal { .. }) {
                removed.extend_from_slice(old.get(operation.old_range()).unwrap_or_default());
                added.extend_from_slice(new.get(operation.new_range()).unwrap_or_default());
            }
        }
        if let Some(remark) = find_in_hunk(&removed, &added, &known) {
            return Some(remark);
        }
    }
    None
}

/// The remark among `added` that stands for the `removed` lines. `known` has the lines that the file had before.
fn find_in_hunk<'a>(removed: &[&str], added: &[&'a str], known: &HashSet<&str>) -> Option<&'a str> {
    if removed.is_empty() {
        return None;
    }
    let shrinks = removed.len() > added.len() || size(removed) > 2 * size(added);
    for &line in added {
        if known.contains(line) {
            continue;
        }
        let end = text::tail(line, REMARK_TOKENS);
        let is_placeholder = if CERTAIN.is_match(end) {
            // A remark that only replaces another one loses nothing.
            removed.iter().any(|gone| !is_remark(gone))
        } else {
            shrinks && LIKELY.is_match(end)
        };
        if is_placeholder {
            return Some(end);
        }
    }
    None
}

fn is_remark(line: &str) -> bool {
    let end = text::tail(line, REMARK_TOKENS);
    CERTAIN.is_match(end) || LIKELY.is_match(end)
}

fn size(lines: &[&str]) -> usize {
    lines.iter().map(|line| line.len()).sum()
}
