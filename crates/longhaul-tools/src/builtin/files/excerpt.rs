//! The lines that a change touched: where they are, and how they now read.

use std::time::{Duration, Instant};

use longhaul_core::event::Splice;
use longhaul_core::text;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline, group_diff_ops};

const MAX_TOKENS: u64 = 140;
const CHANGED_LINE_TOKENS: u64 = 60;
const CONTEXT_LINE_TOKENS: u64 = 24;
const MAX_SPLICES: usize = 16;
/// Changes with no more unchanged lines between them than this are one place.
const MAX_LINES_WITHIN_SPLICE: usize = 10;
const DIFF_TIME: Duration = Duration::from_millis(250);

pub(super) struct LineDiff<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    operations: Vec<DiffOp>,
}

impl<'a> LineDiff<'a> {
    pub(super) fn new(old: &'a str, new: &'a str) -> Self {
        let old: Vec<&str> = old.lines().collect();
        let new: Vec<&str> = new.lines().collect();
        let deadline = Instant::now() + DIFF_TIME;
        let operations = capture_diff_slices_deadline(Algorithm::Myers, &old[..], &new[..], Some(deadline));
        Self { old, new, operations }
    }

    /// The changed places, from the top down. Past the limit, the last one takes in all the rest.
    pub(super) fn splices(&self) -> Vec<Splice> {
        let mut splices: Vec<Splice> = Vec::new();
        // The unchanged lines since the last splice.
        let mut gap = 0;
        for operation in &self.operations {
            let removed = operation.old_range().len();
            let added = operation.new_range().len();
            if matches!(operation, DiffOp::Equal { .. }) {
                gap += added;
                continue;
            }

            let is_full = splices.len() == MAX_SPLICES;
            match splices.last_mut() {
                Some(last) if is_full || gap <= MAX_LINES_WITHIN_SPLICE => {
                    last.removed += gap + removed;
                    last.added += gap + added;
                }
                last => {
                    let start = last.map_or(0, |last| last.start + last.added) + gap;
                    splices.push(Splice { start, removed, added });
                }
            }
            gap = 0;
        }
        splices
    }

    /// The new lines that differ from the old, and one on either side. Each is numbered, and follows a line break.
    pub(super) fn changed_lines(&self) -> String {
        let mut shown = String::new();
        for operation in group_diff_ops(self.operations.clone(), 1).into_iter().flatten() {
            for (index, old_index) in operation.new_range().zip(operation.old_range().start..) {
                let line = self.new.get(index).copied().unwrap_or_default();
                let part = match operation {
                    DiffOp::Equal { .. } => part_around(line, 0, CONTEXT_LINE_TOKENS),
                    _ => {
                        let before = self.old.get(old_index).copied().unwrap_or_default();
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_splices_turn_the_old_lines_into_the_new(changes in prop::collection::vec((0..400_usize, 0..3_usize, 0..3_usize), 0..40)) {
            let old: Vec<String> = (0..500).map(|number| format!("old {number}")).collect();
            let mut new = old.clone();
            for (start, removed, added) in changes {
                new.splice(start..start + removed, (0..added).map(|number| format!("new {start} {number}")));
            }

            let mut patched = old.clone();
            for Splice { start, removed, added } in LineDiff::new(&old.join("\n"), &new.join("\n")).splices() {
                patched.splice(start..start + removed, new[start..start + added].iter().cloned());
            }
            prop_assert_eq!(patched, new);
        }
    }
}
