//! The diff that a person sees when asked to approve a change.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, TextDiff, capture_diff_slices_deadline, group_diff_ops};

const DIFF_TIME: Duration = Duration::from_secs(1);
/// In a line longer than this, a reader cannot spot the change.
const LONG_LINE_BYTES: usize = 2_000;
/// What is shown on each side of a change in a long line.
const CONTEXT_BYTES: usize = 60;
/// A question has a limited size, and what is removed must not crowd out what is put in.
const MAX_REMOVED_BYTES: usize = 20_000;
const LONG_DIFF_BYTES: usize = 200_000;

/// A unified diff of the file `name`, or only the changed parts if the change would be lost in that.
pub(super) fn diff(name: &str, old: Option<&str>, new: &str) -> String {
    let from = if old.is_some() { name } else { "(new file)" };
    let heading = format!("--- {from}\n+++ {name}\n");
    let old = old.unwrap_or_default();
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let whole = diff.unified_diff().to_string();
    if whole.is_empty() {
        return heading + "(no line changes its text)\n";
    }
    let is_plain = whole.len() <= LONG_DIFF_BYTES && !has_long_line(&whole);
    if old.is_empty() || is_plain {
        return heading + &whole;
    }
    heading + &changed_parts(old, new)
}

fn has_long_line(text: &str) -> bool {
    text.lines().any(|line| line.len() > LONG_LINE_BYTES)
}

fn changed_parts(old: &str, new: &str) -> String {
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let deadline = Some(Instant::now() + DIFF_TIME);
    let mut shown = String::new();
    for operation in capture_diff_slices_deadline(Algorithm::Myers, &old_lines[..], &new_lines[..], deadline) {
        if matches!(operation, DiffOp::Equal { .. }) {
            continue;
        }
        let removed = old_lines.get(operation.old_range()).unwrap_or_default().concat();
        let added = new_lines.get(operation.new_range()).unwrap_or_default().concat();
        let heading = format!("@@ -{} +{} @@\n", operation.old_range().start + 1, operation.new_range().start + 1);
        if !has_long_line(&removed) || !has_long_line(&added) {
            push_hunk(&mut shown, &heading, &removed, &added);
            continue;
        }

        // Within long lines, show only the bytes around each change.
        let operations = capture_diff_slices_deadline(Algorithm::Myers, removed.as_bytes(), added.as_bytes(), deadline);
        for group in group_diff_ops(operations, CONTEXT_BYTES) {
            let Some(first) = group.first() else { continue };
            let last = group.last().unwrap_or(first);
            let before = part(&removed, first.old_range().start..last.old_range().end);
            let after = part(&added, first.new_range().start..last.new_range().end);
            push_hunk(&mut shown, &heading, &before, &after);
        }
    }
    shown
}

/// These `bytes` of `text`, in whole characters, and a mark at each end that is cut.
fn part(text: &str, bytes: Range<usize>) -> String {
    let start = text.floor_char_boundary(bytes.start);
    let end = text.ceil_char_boundary(bytes.end).max(start);
    let opening = if start > 0 { "…" } else { "" };
    let closing = if end < text.len() { "…" } else { "" };
    format!("{opening}{}{closing}", &text[start..end])
}

fn push_hunk(shown: &mut String, heading: &str, removed: &str, added: &str) {
    shown.push_str(heading);
    for line in shortened(removed).lines() {
        shown.extend(["-", line, "\n"]);
    }
    for line in added.lines() {
        shown.extend(["+", line, "\n"]);
    }
}

fn shortened(removed: &str) -> Cow<'_, str> {
    if removed.len() <= MAX_REMOVED_BYTES {
        return Cow::Borrowed(removed);
    }
    let start = removed.floor_char_boundary(MAX_REMOVED_BYTES / 2);
    let end = removed.ceil_char_boundary(removed.len() - MAX_REMOVED_BYTES / 2);
    Cow::Owned(format!("{}\n[… {} more bytes are removed here …]\n{}", &removed[..start], end - start, &removed[end..]))
}
