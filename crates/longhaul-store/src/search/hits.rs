//! Finding the lines of a passage that match a query best.

use std::cmp::Reverse;

use jiff::Timestamp;
use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_core::text::{page, terms};
use schemars::JsonSchema;
use serde::Serialize;

use super::index::Passage;
use super::indexing::passage_text;
use crate::blobs::Part;
use crate::database::{Connection, SqlResult};
use crate::{journal, runs};

const MAX_TERMS: usize = 64;
const LINES_AROUND: u64 = 2;
const MAX_HITS_PER_PASSAGE: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    pub run: String,
    pub seq: Seq,
    /// The event that shows the match: `seq`, or for a match in a reply's call, that call's own event.
    pub shown_at: Seq,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Whose text it is: `user`, `agent`, `shell result` and so on.
    pub source: String,
    /// The number of the first of `lines` within the event's whole text.
    pub line: u64,
    /// The matching line, with those around it.
    pub lines: Vec<String>,
    /// The stretches of `lines` that match the query, as they are written there.
    pub words: Vec<String>,
    /// Whether the passage has all of the query's words.
    pub complete: bool,
}

pub(super) struct ScoredHit {
    pub(super) score: usize,
    /// The number of the line that has the score.
    pub(super) matching_line: u64,
    pub(super) hit: Hit,
}

struct ScoredLine {
    score: usize,
    has_whole_words: bool,
    number: u64,
}

pub(super) struct Query<'a> {
    phrase: &'a str,
    pub(super) terms: Vec<&'a str>,
}

impl<'a> Query<'a> {
    pub(super) fn new(folded: &'a str) -> Self {
        Self { phrase: folded, terms: terms::of_query(folded).into_iter().take(MAX_TERMS).collect() }
    }

    /// The score of a line that has the whole phrase.
    pub(super) fn best_score(&self) -> usize {
        self.score(self.phrase)
    }

    /// How well a line matches: the whole phrase beats any number of its words.
    fn score(&self, folded_line: &str) -> usize {
        let found = self.terms.iter().filter(|term| !terms::places(folded_line, term).is_empty());
        let words: usize = found.map(|term| term.len()).sum();
        if words > 0 && folded_line.contains(self.phrase) { 2 * words } else { words }
    }

    /// Whether no term is only the start of a longer word.
    fn has_whole_words(&self, folded_line: &str) -> bool {
        let words = terms::each(folded_line);
        self.terms.iter().all(|term| words.contains(term))
    }

    /// Where in `line` the match is. Folding changes lengths, so the offset is carried over as a count of characters.
    fn position(&self, line: &str) -> usize {
        let folded = terms::fold(line);
        let of_phrase = terms::places(&folded, self.phrase).first().copied();
        let offset = of_phrase.or_else(|| self.find_longest_term(&folded)).unwrap_or(0);
        let characters = folded[..offset].chars().count();
        line.char_indices().nth(characters).map_or(line.len(), |(at, _)| at)
    }

    fn find_longest_term(&self, folded_line: &str) -> Option<usize> {
        let found = self.terms.iter().filter_map(|term| Some((term.len(), *terms::places(folded_line, term).first()?)));
        let (_, offset) = found.max()?;
        Some(offset)
    }
}

/// The best lines of a passage, with their scores. There are none if its run has been deleted.
pub(super) fn hits_in_passage(
    connection: &Connection,
    passage: &Passage,
    query: &Query<'_>,
    complete: bool,
) -> SqlResult<Vec<ScoredHit>> {
    let Some(run) = runs::find_number(connection, &RunId::new(&passage.run))? else { return Ok(Vec::new()) };
    let Some(record) = journal::read_records(connection, run, passage.seq - 1, 1)?.pop() else { return Ok(Vec::new()) };
    let Some(own) = passage_text(connection, run, &record, passage.part)? else { return Ok(Vec::new()) };
    let Some((source, _)) = record.event.recallable() else { return Ok(Vec::new()) };
    let best = best_lines(&own, query);

    let before = passage_text(connection, run, &record, passage.part - 1)?;
    let after = passage_text(connection, run, &record, passage.part + 1)?;
    let context = join_parts(before, own, after);

    let mut hits = Vec::new();
    for ScoredLine { score, number, .. } in best {
        let first = number.saturating_sub(LINES_AROUND).max(context.first_line);
        let last = number + LINES_AROUND;
        let shown = context.text.lines().skip((first - context.first_line) as usize).take((last - first + 1) as usize);
        let hit = Hit {
            run: passage.run.clone(),
            seq: passage.seq,
            shown_at: passage.seq,
            time: record.time,
            source: source.clone(),
            line: first,
            lines: shown.map(|line| page::around(line, query.position(line))).collect(),
            words: Vec::new(),
            complete,
        };
        hits.push(ScoredHit { score, matching_line: number, hit });
    }
    Ok(hits)
}

/// A few lines that are not near each other, and score more than half of what the best one does. The best comes first.
fn best_lines(part: &Part, query: &Query<'_>) -> Vec<ScoredLine> {
    let mut matching = Vec::new();
    for (line, number) in part.text.lines().zip(part.first_line..) {
        let folded = terms::fold(line);
        let score = query.score(&folded);
        if score > 0 {
            matching.push(ScoredLine { score, has_whole_words: query.has_whole_words(&folded), number });
        }
    }
    matching.sort_by_key(|line| Reverse((line.score, line.has_whole_words)));
    let top_score = matching.first().map_or(0, |line| line.score);

    let mut chosen: Vec<ScoredLine> = Vec::new();
    for line in matching {
        if chosen.len() == MAX_HITS_PER_PASSAGE || 2 * line.score <= top_score {
            break;
        }
        if chosen.iter().all(|other| other.number.abs_diff(line.number) > LINES_AROUND) {
            chosen.push(line);
        }
    }
    chosen
}

/// Joins a part with its neighbours, in which the lines around a match may lie.
fn join_parts(before: Option<Part>, own: Part, after: Option<Part>) -> Part {
    let mut joined = match before {
        Some(mut before) if before.text.ends_with('\n') => {
            before.text.push_str(&own.text);
            before
        }
        // A line that runs on from the part before is shown from this part's start, so that the match is in view.
        _ => own,
    };
    if let Some(after) = after {
        joined.text.push_str(&after.text);
    }
    joined
}
