//! The places in files that an agent has lately read or changed, and how likely it is to need each again.

use std::ops::Range;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::event::{Effect, Seq, Splice};

const MAX_FILES: usize = 48;
const MAX_VISITS_PER_FILE: usize = 32;

/// A visit counts half as much after this many steps, and not at all once its weight is below the minimum.
const HALF_LIFE_STEPS: f64 = 60.0;
const MIN_WEIGHT: f64 = 0.04;
/// A visit to more lines than this says less about each of them.
const FOCUSED_LINES: f64 = 100.0;
/// The next edit is often beside a place, so this many lines on either side count too, for less.
const NEARBY_LINES: usize = 30;
const NEARBY_WEIGHT: f64 = 0.5;
/// Files that were visited only once count if the agent has come back to at least this share of all its files. An agent
/// that works through a pile of documents does not, and so carries only the last few that it wrote.
const MIN_SHARE_REVISITED: f64 = 0.25;
const MAX_WRITTEN_ONCE: usize = 2;
const READ_ONCE_WEIGHT: f64 = 0.7;
/// For estimating the size without reading the files.
const TOKENS_PER_LINE: u64 = 10;

/// By path, latest last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkingSet(IndexMap<String, VisitedFile>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct VisitedFile {
    /// Oldest first.
    visits: Vec<Visit>,
    /// Whether the agent has come back to change it, or to read some of its lines again.
    is_revisited: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Visit {
    /// Counted from 0. They move with the agent's edits. A command may shift them too, which only blurs the choice.
    lines: Range<usize>,
    at: StepId,
    is_edit: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct StepId {
    /// Counted among the agent's own.
    pub(super) number: u64,
    pub(super) seq: Seq,
}

/// The places in one file that are worth showing again.
#[derive(Debug, Clone)]
pub struct Places {
    pub path: String,
    /// Whether the agent has read the file, and not only written to it.
    pub was_read: bool,
    /// Ranges of lines from 0, which may overlap, each with its weight.
    weighted: Vec<(Range<usize>, f64)>,
}

impl Places {
    /// How likely the agent is to need any of these lines, up to 1. `None` if they are outside the working set.
    pub(crate) fn weight_of(&self, lines: &Range<usize>) -> Option<f64> {
        let overlapping = self.weighted.iter().filter(|(place, _)| overlap(place, lines));
        overlapping.map(|(_, weight)| *weight).max_by(f64::total_cmp)
    }

    fn line_count(&self) -> usize {
        let mut places: Vec<&Range<usize>> = self.weighted.iter().map(|(place, _)| place).collect();
        places.sort_by_key(|place| place.start);

        let mut count = 0;
        let mut end = 0;
        for place in places {
            count += place.end.saturating_sub(place.start.max(end));
            end = end.max(place.end);
        }
        count
    }
}

impl WorkingSet {
    /// The places that count at `step`, file by file.
    pub fn places(&self, step: u64) -> Vec<Places> {
        let revisited = self.0.values().filter(|file| file.is_revisited).count();
        let tends_to_return = revisited as f64 >= MIN_SHARE_REVISITED * self.0.len() as f64;

        let mut places = Vec::new();
        let mut written_once = 0;
        for (path, file) in self.0.iter().rev() {
            let was_read = file.visits.iter().any(|visit| !visit.is_edit);
            if !file.is_revisited && !was_read {
                written_once += 1;
            }
            let file_weight = if file.is_revisited {
                1.0
            } else if was_read && tends_to_return {
                READ_ONCE_WEIGHT
            } else if !was_read && (tends_to_return || written_once <= MAX_WRITTEN_ONCE) {
                1.0
            } else {
                continue;
            };

            let weighted = file.weighted(step, file_weight);
            if !weighted.is_empty() {
                places.push(Places { path: path.clone(), was_read, weighted });
            }
        }
        places
    }

    /// About how many tokens all the places would take.
    pub(crate) fn tokens(&self, step: u64) -> u64 {
        let lines: usize = self.places(step).iter().map(Places::line_count).sum();
        lines as u64 * TOKENS_PER_LINE
    }

    pub(super) fn observe(&mut self, effect: &Effect, at: StepId) {
        match effect {
            Effect::Read { path, lines: Some((first, last)), .. } => self.file(path).read(first - 1..*last, at),
            Effect::Edited { path, splices } => self.file(path).edit(splices, at),
            Effect::Changed { path, hash: None, .. } => {
                self.0.shift_remove(path);
            }
            _ => {}
        }
    }

    /// Forgets the visits from event `from` on, since what they showed may be why those steps were withdrawn.
    pub(super) fn withdraw(&mut self, from: Seq) {
        for file in self.0.values_mut() {
            file.visits.retain(|visit| visit.at.seq < from);
        }
        self.0.retain(|_, file| !file.visits.is_empty());
    }

    /// The entry for `path`, which becomes the latest.
    fn file(&mut self, path: &str) -> &mut VisitedFile {
        let file = self.0.shift_remove(path).unwrap_or_default();
        if self.0.len() == MAX_FILES {
            // A search through many files must not push out those that are being worked on.
            let oldest_visited_once = self.0.values().position(|file| !file.is_revisited);
            let are_many_visited_once = self.0.values().filter(|file| !file.is_revisited).count() > MAX_FILES / 4;
            let evicted = if are_many_visited_once { oldest_visited_once } else { None };
            self.0.shift_remove_index(evicted.unwrap_or(0));
        }
        self.0.entry(path.to_owned()).or_insert(file)
    }
}

impl VisitedFile {
    fn read(&mut self, lines: Range<usize>, at: StepId) {
        // Paging through a long file is one reading of it.
        if self.visits.iter().any(|visit| overlap(&visit.lines, &lines)) {
            self.is_revisited = true;
        }
        self.add(Visit { lines, at, is_edit: false });
    }

    fn edit(&mut self, splices: &[Splice], at: StepId) {
        self.is_revisited = !self.visits.is_empty();
        for splice in splices {
            for visit in &mut self.visits {
                visit.lines = splice.moved(&visit.lines);
            }
            // Where lines were only removed, the place is the line that follows.
            let lines = splice.start..splice.start + splice.added.max(1);
            self.add(Visit { lines, at, is_edit: true });
        }
    }

    fn add(&mut self, visit: Visit) {
        self.visits.retain(|earlier| earlier.lines != visit.lines || earlier.is_edit != visit.is_edit);
        self.visits.push(visit);
        self.visits.drain(..self.visits.len().saturating_sub(MAX_VISITS_PER_FILE));
    }

    fn weighted(&self, step: u64, file_weight: f64) -> Vec<(Range<usize>, f64)> {
        let mut weighted = Vec::new();
        for visit in &self.visits {
            let age = step.saturating_sub(visit.at.number) as f64;
            let recency = 0.5_f64.powf(age / HALF_LIFE_STEPS);
            let focus = (FOCUSED_LINES / visit.lines.len() as f64).sqrt().min(1.0);
            let weight = file_weight * recency * focus;

            let nearby = visit.lines.start.saturating_sub(NEARBY_LINES)..visit.lines.end + NEARBY_LINES;
            weighted.push((visit.lines.clone(), weight));
            weighted.push((nearby, weight * NEARBY_WEIGHT));
        }
        weighted.retain(|(_, weight)| *weight >= MIN_WEIGHT);
        weighted
    }
}

impl Splice {
    /// Where `lines` are after this splice. An end that lay in the removed lines moves to the edge of the added ones.
    fn moved(&self, lines: &Range<usize>) -> Range<usize> {
        let removed_end = self.start + self.removed;
        let after = |line: usize| line.max(removed_end) - self.removed + self.added;
        let start = if lines.start < removed_end { lines.start.min(self.start) } else { after(lines.start) };
        let end = if lines.end <= self.start { lines.end } else { after(lines.end) };
        start..end.max(start + 1)
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}
