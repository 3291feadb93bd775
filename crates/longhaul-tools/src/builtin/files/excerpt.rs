//! The lines that a change touched, as they now stand.

use std::time::{Duration, Instant};

use longhaul_core::text;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline, group_diff_ops};

const MAX_TOKENS: u64 = 140;
const CHANGED_LINE_TOKENS: u64 = 60;
const CONTEXT_LINE_TOKENS: u64 = 24;
const DIFF_TIME: Duration = Duration::from_millis(250);

/// The lines of `new` that differ from `old`, and one on either side. Each is numbered, and follows a line break.
pub(super) fn changed_lines(old: &str, new: &str) -> String {
    let old_lines: Vec<&str> = old.lines().collect();
    let new_lines: Vec<&str> = new.lines().collect();
    let deadline = Instant::now() + DIFF_TIME;
    let operations = capture_diff_slices_deadline(Algorithm::Myers, &old_lines[..], &new_lines[..], Some(deadline));
    let mut shown = String::new();
    for operation in group_diff_ops(operations, 1).into_iter().flatten() {
        for (index, old_index) in operation.new_range().zip(operation.old_range().start..) {
            let line = new_lines.get(index).copied().unwrap_or_default();
            let part = match operation {
                DiffOp::Equal { .. } => part_around(line, 0, CONTEXT_LINE_TOKENS),
                _ => {
                    let before = old_lines.get(old_index).copied().unwrap_or_default();
                    part_around(line, first_difference(before, line), CHANGED_LINE_TOKENS)
                }
            };
            let numbered = format!("\n{}: {part}", index + 1);
            if text::tokens(&shown) + text::tokens(&numbered) > MAX_TOKENS {
                shown.push_str("\n[the rest is not shown]");
                return shown;
            }
            shown.push_str(&numbered);
        }
    }
    shown
}

fn first_difference(old: &str, new: &str) -> usize {
    let alike = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    new.floor_char_boundary(alike)
}

/// About `room` tokens of `line`, which include the byte `at`.
fn part_around(line: &str, at: usize, room: u64) -> String {
    if text::tokens(line) <= room {
        return line.to_owned();
    }
    let (before, after) = line.split_at(at);
    let left = text::tail(before, room / 3);
    let right = text::head(after, room - text::tokens(left));
    let opening = if left.len() < before.len() { "…" } else { "" };
    let closing = if right.len() < after.len() { "…" } else { "" };
    format!("{opening}{left}{right}{closing}")
}
