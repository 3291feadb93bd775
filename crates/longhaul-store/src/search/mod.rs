//! Search over all that a workspace's runs said, read and did.
//!
//! The index only proposes passages. They are then read from the journal, and ranked by their best line.

mod hits;
mod index;
mod indexing;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_core::text::terms;

pub use self::hits::Hit;
use self::hits::{Query, ScoredHit, hits_in_passage};
pub(crate) use self::index::Index;
use self::index::MatchMode;
use crate::database::{READ, blocking};
use crate::{Result, Store};

/// How many passages are read at a time.
const CANDIDATES: usize = 120;
/// The most that are read in search of one with the whole phrase.
const MAX_CANDIDATES: usize = 2000;

impl Store {
    /// The best matches for `query`, in any script. Passages with only some of its words count when none has all.
    pub async fn search(&self, workspace: &Path, query: &str, most: usize) -> Result<Vec<Hit>> {
        let store = self.clone();
        let workspace = workspace.to_string_lossy().into_owned();
        let folded = terms::fold(query.trim());
        blocking(move || store.search_blocking(&workspace, &Query::new(&folded), most)).await
    }

    fn search_blocking(&self, workspace: &str, query: &Query<'_>, most: usize) -> Result<Vec<Hit>> {
        if query.terms.is_empty() {
            return Ok(Vec::new());
        }
        self.update_index(workspace)?;

        let mut scored = Vec::new();
        for mode in [MatchMode::All, MatchMode::AllPrefixes, MatchMode::Any] {
            scored = self.find_hits(workspace, query, mode)?;
            if !scored.is_empty() {
                break;
            }
        }
        scored.sort_by_key(|found| Reverse(found.score));

        // A file that was read five times is one finding.
        let mut seen = HashSet::new();
        let mut best: Vec<Hit> = scored.into_iter().map(|found| found.hit).collect();
        best.retain(|hit| seen.insert(hit.lines.clone()));
        best.truncate(most);
        Ok(best)
    }

    /// Reads the passages that the index proposes, until one has the whole phrase.
    fn find_hits(&self, workspace: &str, query: &Query<'_>, mode: MatchMode) -> Result<Vec<ScoredHit>> {
        let complete = mode != MatchMode::Any;
        let most = if complete { MAX_CANDIDATES } else { CANDIDATES };
        let candidates = self.index.matches(workspace, &query.terms, mode, most as i64)?;
        let best_score = query.best_score();

        let mut scored: Vec<ScoredHit> = Vec::new();
        for passages in candidates.chunks(CANDIDATES) {
            for passage in passages {
                let found = self
                    .database
                    .run_blocking(READ, |connection| hits_in_passage(connection, passage, query, complete))?;
                scored.extend(found);
            }
            if scored.iter().any(|found| found.score >= best_score) {
                break;
            }
        }
        Ok(scored)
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
