//! Notices an agent that reads the same lines again and again, in whatever pieces.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::event::{Effect, Output};

const MAX_FILES: usize = 32;
const MAX_RANGES_PER_FILE: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rereads {
    /// By a file's hash and path: the ranges of its lines that have been shown, none touching another.
    shown: IndexMap<String, Vec<(usize, usize)>>,
    /// How many calls in a row have shown only such lines.
    pub(super) in_a_row: usize,
    /// Whether the last call was told that its lines are in view, and did not get them.
    was_cited: bool,
}

impl Rereads {
    pub(super) fn observe(&mut self, output: &Output) {
        let mut is_reread = !output.effects.is_empty();
        for effect in &output.effects {
            let Effect::Read { path, hash, lines: Some((first, last)), .. } = effect else {
                is_reread = false;
                continue;
            };
            let file = format!("{hash} {path}");
            if !self.was_shown(&file, *first, *last) {
                is_reread = false;
                self.add(file, *first, *last);
            }
        }

        // Asking a second time to get the text belongs to the same reading.
        let is_cited = output.effects.iter().any(|effect| matches!(effect, Effect::Read { is_cited: true, .. }));
        let insists = self.was_cited && !is_cited;
        self.was_cited = is_cited;
        if !is_reread {
            self.in_a_row = 0;
        } else if !insists {
            self.in_a_row += 1;
        }
    }

    /// What a checkpoint has taken out of view is worth reading again.
    pub(super) fn forget_lines(&mut self) {
        self.shown.clear();
    }

    fn was_shown(&self, file: &str, first: usize, last: usize) -> bool {
        let Some(ranges) = self.shown.get(file) else { return false };
        ranges.iter().any(|(start, end)| *start <= first && last <= *end)
    }

    /// Adds a range of lines, merged with any that it touches.
    fn add(&mut self, file: String, mut first: usize, mut last: usize) {
        let ranges = self.shown.entry(file).or_default();
        ranges.retain(|(start, end)| {
            let touches = *start <= last + 1 && first <= *end + 1;
            if touches {
                first = first.min(*start);
                last = last.max(*end);
            }
            !touches
        });
        ranges.push((first, last));

        ranges.drain(..ranges.len().saturating_sub(MAX_RANGES_PER_FILE));
        self.shown.drain(..self.shown.len().saturating_sub(MAX_FILES));
    }
}
