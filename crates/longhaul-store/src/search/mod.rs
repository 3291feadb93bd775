//! Search over all that a workspace's runs said, read and did.
//!
//! The index only proposes passages. They are then read from the journal, and ranked by their best line.

mod calls;
mod hits;
mod index;
mod indexing;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_core::text::terms;

pub use self::hits::Hit;
use self::hits::{Query, ScoredHit, hits_in_passage};
pub(crate) use self::index::Index;
use self::index::{MatchMode, Order, Passage};
use crate::database::{READ, blocking};
use crate::{Result, Store};

/// How many passages are read at a time.
const CANDIDATES: usize = 120;
/// The most that are read in search of the whole phrase.
const MAX_CANDIDATES: usize = 2000;

/// Where to search, and what to return.
struct Search {
    workspaces: Vec<String>,
    order: Order,
    most: usize,
}

impl Store {
    /// The best matches for `query`, in any script. Passages with only some of its words count when none has all.
    ///
    /// Of equal matches the latest come first, and the same lines come only once, which suits a prompt.
    pub async fn search(&self, workspace: &Path, query: &str, most: usize) -> Result<Vec<Hit>> {
        let workspaces = vec![workspace.to_string_lossy().into_owned()];
        self.run_search(Search { workspaces, order: Order::Overall, most }, query).await
    }

    /// The same for someone who looks for a run: the runs take turns, so that none hides another's equal matches.
    pub async fn search_each_run(&self, workspaces: &[PathBuf], query: &str, most: usize) -> Result<Vec<Hit>> {
        let workspaces = workspaces.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        self.run_search(Search { workspaces, order: Order::RunByRun, most }, query).await
    }

    async fn run_search(&self, search: Search, query: &str) -> Result<Vec<Hit>> {
        let store = self.clone();
        let folded = terms::fold(query.trim());
        blocking(move || store.search_blocking(&search, &Query::new(&folded))).await
    }

    fn search_blocking(&self, search: &Search, query: &Query<'_>) -> Result<Vec<Hit>> {
        if query.terms.is_empty() {
            return Ok(Vec::new());
        }
        for workspace in &search.workspaces {
            self.update_index(workspace)?;
        }

        let mut scored = Vec::new();
        for mode in [MatchMode::All, MatchMode::AllPrefixes, MatchMode::Any] {
            scored = self.find_hits(search, query, mode)?;
            if !scored.is_empty() {
                break;
            }
        }
        scored.truncate(search.most);
        scored.into_iter().map(|found| self.locate_hit(found, query)).collect()
    }

    /// Reads the passages that the index proposes, until enough have the whole phrase. The best hit comes first.
    fn find_hits(&self, search: &Search, query: &Query<'_>, mode: MatchMode) -> Result<Vec<ScoredHit>> {
        let complete = mode != MatchMode::Any;
        let candidates = self.candidate_passages(search, query, mode)?;
        let best_score = query.best_score();
        let enough = if search.order == Order::RunByRun { search.most } else { 1 };

        let mut scored: Vec<ScoredHit> = Vec::new();
        for passages in candidates.chunks(CANDIDATES) {
            for passage in passages {
                let found = self
                    .database
                    .run_blocking(READ, |connection| hits_in_passage(connection, passage, query, complete))?;
                scored.extend(found);
            }
            scored.sort_by_key(|found| Reverse(found.score));
            drop_repeats(&mut scored, search.order);
            if scored.iter().filter(|found| found.score >= best_score).count() >= enough {
                break;
            }
        }
        Ok(scored)
    }

    fn candidate_passages(&self, search: &Search, query: &Query<'_>, mode: MatchMode) -> Result<Vec<Passage>> {
        let most = if mode == MatchMode::Any { CANDIDATES } else { MAX_CANDIDATES };
        let mut passages = Vec::new();
        for workspace in &search.workspaces {
            passages.extend(self.index.matches(workspace, &query.terms, mode, search.order, most as i64)?);
        }
        if search.order == Order::RunByRun {
            passages = take_turns(passages);
        }
        passages.truncate(MAX_CANDIDATES);
        Ok(passages)
    }

    /// Adds where the match is to be seen, which is worth finding out only for a hit that is returned.
    fn locate_hit(&self, found: ScoredHit, query: &Query<'_>) -> Result<Hit> {
        let ScoredHit { mut hit, matching_line, .. } = found;
        let call = self
            .database
            .run_blocking(READ, |connection| calls::event_of_call(connection, &hit.run, hit.seq, matching_line))?;
        hit.shown_at = call.unwrap_or(hit.seq);
        hit.words = terms::as_written(&hit.lines.join("\n"), &query.terms);
        Ok(hit)
    }

    fn update_index(&self, workspace: &str) -> Result<()> {
        self.index.with_database(workspace, |index| indexing::catch_up(index, &self.database, workspace))
    }

    /// Brings `workspace`'s index up to date on another thread, so that the next search has little left to do.
    pub fn index_soon(&self, workspace: &Path) {
        if !self.index.begin_background() {
            return;
        }
        let store = self.clone();
        let workspace = workspace.to_string_lossy().into_owned();
        std::thread::spawn(move || {
            // A search catches up for itself, and reports what goes wrong.
            let _ = store.update_index(&workspace);
            store.index.end_background();
        });
    }

    /// The label and the whole text of an event, if it has any text.
    pub async fn item(&self, run: &RunId, seq: Seq) -> Result<Option<(String, String)>> {
        let Some(record) = self.record(run, seq).await? else { return Ok(None) };
        let output = record.event.output();
        let (label, mut text) = if let Some(item) = record.event.recallable() {
            item
        } else if let Some(output) = output {
            ("recall result".to_owned(), output.text.clone())
        } else {
            return Ok(None);
        };

        if let Some(blob) = output.and_then(|output| output.full.as_ref()) {
            let bytes = self.blob(run, blob).await?;
            text = String::from_utf8_lossy(&bytes).into_owned();
        }
        Ok(Some((label, text)))
    }
}

/// Puts each run's first passage before any run's second, and so on, whichever workspaces they come from.
fn take_turns(passages: Vec<Passage>) -> Vec<Passage> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut numbered = Vec::new();
    for passage in passages {
        let count = counts.entry(passage.run.clone()).or_default();
        *count += 1;
        numbered.push((*count, passage));
    }
    numbered.sort_by_key(|(turn, _)| *turn);
    numbered.into_iter().map(|(_, passage)| passage).collect()
}

/// A file that was read five times is one finding: in all, or in each run.
fn drop_repeats(scored: &mut Vec<ScoredHit>, order: Order) {
    let mut seen = HashSet::new();
    scored.retain(|found| {
        let run = if order == Order::RunByRun { found.hit.run.clone() } else { String::new() };
        seen.insert((run, found.hit.lines.clone()))
    });
}
