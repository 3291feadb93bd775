//! Notices an agent that reads the same lines again and again, in whatever pieces.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::event::{Effect, Output};

const FILES_REMEMBERED: usize = 32;
const RANGES_REMEMBERED: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// By a file's path and hash: the ranges of its lines that have been shown, none touching another.
    shown: IndexMap<String, Vec<(usize, usize)>>,
    /// The calls in a row that showed only such lines.
    pub(super) rereads: usize,
}

impl Reading {
    pub(super) fn observe(&mut self, output: &Output) {
        let mut is_reread = !output.effects.is_empty();
        for effect in &output.effects {
            is_reread &= match effect {
                Effect::Read { path, hash, lines: Some(lines), .. } => !self.add(format!("{hash} {path}"), *lines),
                _ => false,
            };
        }
        self.rereads = if is_reread { self.rereads + 1 } else { 0 };
    }

    /// What a checkpoint has taken out of view is worth reading again.
    pub(super) fn forget_lines(&mut self) {
        self.shown.clear();
    }

    /// Returns whether any of the lines is new.
    fn add(&mut self, file: String, (mut first, mut last): (usize, usize)) -> bool {
        let ranges = self.shown.entry(file).or_default();
        if ranges.iter().any(|(start, end)| *start <= first && last <= *end) {
            return false;
        }
        ranges.retain(|(start, end)| {
            let touches = *start <= last + 1 && first <= *end + 1;
            if touches {
                first = first.min(*start);
                last = last.max(*end);
            }
            !touches
        });
        ranges.push((first, last));
        ranges.drain(..ranges.len().saturating_sub(RANGES_REMEMBERED));
        self.shown.drain(..self.shown.len().saturating_sub(FILES_REMEMBERED));
        true
    }
}
