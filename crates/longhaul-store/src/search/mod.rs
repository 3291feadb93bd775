//! Search over all that a workspace's runs said, read and did.
//!
//! The index only proposes passages. They are then read from the journal, and ranked by their best line.

mod index;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use longhaul_core::event::Seq;
use longhaul_core::page;
use longhaul_core::terms;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::index::Index;
use self::index::{Need, Passage};
use crate::database::{Link, READ, Sql, blocking};
use crate::{Result, Store, journal, runs};

const CANDIDATES: usize = 120;
/// The most that are read in search of one with the whole phrase.
const MOST_CANDIDATES: usize = 2000;
const MOST_TERMS: usize = 64;
const LINES_AROUND: usize = 2;
const HITS_A_PASSAGE: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    pub run: String,
    pub seq: Seq,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Whose text it is: `user`, `agent`, `shell result` and so on.
    pub source: String,
    /// The number of the first of `lines` within the event's whole text.
    pub line: u64,
    /// The matching line, with those around it.
    pub lines: Vec<String>,
    /// Whether the passage has all of the query's words.
    pub complete: bool,
}

struct Query<'a> {
    phrase: &'a str,
    terms: Vec<&'a str>,
}

impl Query<'_> {
    /// How well a line matches: the whole phrase beats any number of its words.
    fn score(&self, folded_line: &str) -> usize {
        let words: usize = self.terms.iter().filter(|term| folded_line.contains(**term)).map(|term| term.len()).sum();
        if words > 0 && folded_line.contains(self.phrase) { 2 * words } else { words }
    }
}

impl Store {
    /// The best matches for `query`, in any script. Passages with only some of its words count when none has all.
    pub async fn search(&self, workspace: &Path, query: &str, most: usize) -> Result<Vec<Hit>> {
        let (store, workspace, folded) =
            (self.clone(), workspace.to_string_lossy().into_owned(), terms::fold(query.trim()));
        blocking(move || {
            let query =
                Query { phrase: &folded, terms: terms::of_query(&folded).into_iter().take(MOST_TERMS).collect() };
            if query.terms.is_empty() {
                return Ok(Vec::new());
            }
            store.index.catch_up(&store.journal, &workspace)?;
            let mut scored = Vec::new();
            for need in [Need::All, Need::AllStarts, Need::Any] {
                let complete = need != Need::Any;
                let most = if complete { MOST_CANDIDATES } else { CANDIDATES };
                for passages in store.index.matches(&workspace, &query.terms, need, most as i64)?.chunks(CANDIDATES) {
                    for passage in passages {
                        scored.extend(store.journal.with_here(READ, |link| hits(link, passage, &query, complete))?);
                    }
                    if scored.iter().any(|(score, _)| *score >= query.score(query.phrase)) {
                        break;
                    }
                }
                if !scored.is_empty() {
                    break;
                }
            }
            scored.sort_by_key(|(score, _)| Reverse(*score));
            // A file that was read five times is one finding.
            let mut seen = HashSet::new();
            Ok(scored.into_iter().map(|(_, hit)| hit).filter(|hit| seen.insert(hit.lines.clone())).take(most).collect())
        })
        .await
    }

    /// Brings `workspace`'s index up to date on another thread, so that the next search has little left to do.
    pub fn index_soon(&self, workspace: &Path) {
        let (store, workspace) = (self.clone(), workspace.to_string_lossy().into_owned());
        if self.index.begin_background() {
            std::thread::spawn(move || {
                // A search catches up for itself, and reports what goes wrong.
                let _ = store.index.catch_up(&store.journal, &workspace);
                store.index.end_background();
            });
        }
    }

    /// The whole text of an event, with its label, if it has any.
    pub async fn item(&self, run: &str, seq: Seq) -> Result<Option<(String, String)>> {
        let Some(event) = self.record(run, seq).await?.map(|record| record.event) else { return Ok(None) };
        let item = event.recallable().or_else(|| Some(("recall result".to_owned(), event.output()?.text.clone())));
        match (item, event.output().and_then(|output| output.full.as_ref())) {
            (Some((label, _)), Some(blob)) => {
                Ok(Some((label, String::from_utf8_lossy(&self.blob(run, blob).await?).into_owned())))
            }
            (item, _) => Ok(item),
        }
    }
}

/// The best lines of a passage, with their scores. None if its run has been deleted.
fn hits(link: &Link, at: &Passage, query: &Query<'_>, complete: bool) -> Sql<Vec<(usize, Hit)>> {
    let Some(number) = runs::number(link, &at.run)? else { return Ok(Vec::new()) };
    let Some(record) = journal::read(link, number, at.seq - 1, 1)?.pop() else { return Ok(Vec::new()) };
    let part = |part: i64| index::passage(link, number, &record, part);
    let (Some(own), Some((source, _))) = (part(at.part)?, record.event.recallable()) else { return Ok(Vec::new()) };

    let scores = own.text.lines().map(|line| query.score(&terms::fold(line)));
    let mut best: Vec<(usize, u64)> = scores.zip(own.first_line..).filter(|(score, _)| *score > 0).collect();
    best.sort_by_key(|(score, _)| Reverse(*score));
    let mut chosen: Vec<(usize, u64)> = Vec::new();
    for (score, line) in best.iter().copied().take_while(|(score, _)| 2 * score > best[0].0) {
        if chosen.len() < HITS_A_PASSAGE && chosen.iter().all(|(_, other)| other.abs_diff(line) > LINES_AROUND as u64) {
            chosen.push((score, line));
        }
    }

    // The lines around a match may lie in the parts on either side. A line that runs on from the part before is
    // shown from this part's start, so that the match is in view.
    let before = part(at.part - 1)?.filter(|before| before.text.ends_with('\n'));
    let first_line = before.as_ref().map_or(own.first_line, |before| before.first_line);
    let joined: String = [before, Some(own), part(at.part + 1)?].into_iter().flatten().map(|part| part.text).collect();
    let hit = |(score, line): (usize, u64)| {
        let start = line.saturating_sub(LINES_AROUND as u64).max(first_line);
        let around =
            joined.lines().skip((start - first_line) as usize).take((line - start) as usize + 1 + LINES_AROUND);
        let lines = around.map(|line| page::around(line, position(line, query))).collect();
        (
            score,
            Hit {
                run: at.run.clone(),
                seq: at.seq,
                time: record.time,
                source: source.clone(),
                line: start,
                lines,
                complete,
            },
        )
    };
    Ok(chosen.into_iter().map(hit).collect())
}

/// Where in `line` the match is. Folding changes lengths, so the place is carried over as a count of characters.
fn position(line: &str, query: &Query<'_>) -> usize {
    let folded = terms::fold(line);
    let rarest =
        || query.terms.iter().filter_map(|term| Some((term.len(), folded.find(term)?))).max().map(|(_, at)| at);
    let characters = folded[..folded.find(query.phrase).or_else(rarest).unwrap_or(0)].chars().count();
    line.char_indices().nth(characters).map_or(line.len(), |(at, _)| at)
}
