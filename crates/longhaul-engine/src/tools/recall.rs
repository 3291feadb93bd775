//! The `recall` tool: the way back to whatever has left the prompt.

use std::path::{Path, PathBuf};

use longhaul_core::event::{RECALL, Seq};
use longhaul_core::ids::{ROOT, split_label};
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_store::{Hit, RunSummary, Selection, Store};
use longhaul_tools::{Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallContext, PlannedCall, ToolEntry, failure, given};

const MAX_HITS: usize = 10;
/// How many hits are looked through for those of certain runs, and how many runs can be counted.
const MAX_SIFTED: usize = 300;
const MAX_RUNS: u64 = 10_000;
/// Kept back for the heading and the line on how to get more.
const MARGIN_TOKENS: u64 = 60;

/// Search all that was said, read and done in this workspace, in this run and earlier ones; or page through one item.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// A few exact words.
    query: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// First line of the item.
    offset: Option<usize>,
    column: Option<usize>,
    /// For translated calls: the first and the last of the workspace's other runs, from 1 or back from -1.
    #[schemars(skip)]
    runs: Option<[i64; 2]>,
}

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new(RECALL, recall)]
}

fn recall(
    Recall { query, reference, offset, column, runs }: Recall,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let (store, run) = (call.services.store.clone(), call.run.to_owned());
    let (workspace, room) = (call.run_context.workspace.root().to_owned(), call.room.saturating_sub(MARGIN_TOKENS));
    if let Some(runs) = runs {
        return Ok(PlannedCall::read(in_runs(store, run, workspace, runs, given(query), room)));
    }
    let blinds = Blinds {
        store: store.clone(),
        run: run.clone(),
        since: call.agent.isolated_since(),
        key: call.agent.key.to_owned(),
    };
    match (given(reference), given(query)) {
        (Some(reference), _) => Ok(PlannedCall::read(async move {
            let (label, whole) = item(&blinds, &workspace, &reference).await?;
            Ok(Outcome::text(format!("== {label} ==\n{}", page(&whole, Span { offset, limit: None, column }, room))))
        })),
        (None, Some(query)) => Ok(PlannedCall::read(async move {
            let mut hits = Vec::new();
            for hit in store.search(&workspace, &query, MAX_HITS).await.map_err(failure)? {
                hits.extend(blinds.let_through(&hit.run, hit.seq).await?.then_some(hit));
            }
            Ok(Outcome::text(findings(&hits, &run, room)))
        })),
        (None, None) => Err(Failure("Give a `query` or a `ref`.".to_owned())),
    }
}

/// Searches some of the workspace's other runs, or with no query lists them.
async fn in_runs(
    store: Store,
    run: String,
    workspace: PathBuf,
    runs: [i64; 2],
    query: Option<String>,
    room: u64,
) -> Result<Outcome, Failure> {
    let selection = Selection { workspace: Some(workspace.clone()), ..Selection::default() };
    let mut others = store.runs(selection, MAX_RUNS).await.map_err(failure)?;
    others.retain(|other| other.id != run);
    let count = others.len() as i64;
    let [first, last] = runs.map(|number| if number < 0 { count + 1 + number } else { number });
    let mut chosen: Vec<(i64, RunSummary)> = (1..).zip(others.into_iter().rev()).collect();
    chosen.retain(|(number, _)| (first..=last).contains(number));
    let Some(query) = query else {
        let line = |(number, other): &(i64, RunSummary)| {
            format!("\n{number}. {}\n   {}: {}", other.task, other.status.name(), other.result)
        };
        let lines = String::from_iter(chosen.iter().map(line));
        return Ok(Outcome::text(format!(
            "{} of {}.{lines}",
            chosen.len(),
            text::count(count.unsigned_abs(), "other run")
        )));
    };
    let mut hits = store.search(&workspace, &query, MAX_SIFTED).await.map_err(failure)?;
    hits.retain(|hit| chosen.iter().any(|(_, other)| other.id == hit.run));
    hits.truncate(MAX_HITS);
    Ok(Outcome::text(findings(&hits, &run, room)))
}

/// Keeps from an independent attempt what other agents have done since it began.
struct Blinds {
    store: Store,
    run: String,
    since: Option<Seq>,
    key: String,
}

impl Blinds {
    async fn let_through(&self, run: &str, seq: Seq) -> Result<bool, Failure> {
        if run != self.run || self.since.is_none_or(|since| seq < since) {
            return Ok(true);
        }
        let record = self.store.record(run, seq).await.map_err(failure)?;
        Ok(record
            .and_then(|record| record.agent)
            .is_some_and(|label| [ROOT, &self.key].contains(&split_label(&label).1)))
    }
}

/// A reference is `SEQ` within this run, or `RUN:SEQ` within another of the same workspace.
async fn item(blinds: &Blinds, workspace: &Path, reference: &str) -> Result<(String, String), Failure> {
    let missing = || Failure(format!("There is no item {reference}. Use a ref exactly as a result gave it."));
    let (run, seq) = reference.trim().split_once(':').unwrap_or((&blinds.run, reference.trim()));
    let run = blinds.store.find(run).await.ok().filter(|run| run.workspace == workspace).ok_or_else(missing)?;
    let seq = seq.parse::<Seq>().map_err(|_| missing())?;
    if !blinds.let_through(&run.id, seq).await? {
        return Err(missing());
    }
    blinds.store.item(&run.id, seq).await.map_err(failure)?.ok_or_else(missing)
}

fn findings(hits: &[Hit], this_run: &str, room: u64) -> String {
    let mut found = match hits.first() {
        None => return "Nothing found. Try fewer or other words.".to_owned(),
        Some(hit) if hit.complete => String::new(),
        Some(_) => "Nothing has all of those words. These have some:\n".to_owned(),
    };
    for (index, hit) in hits.iter().enumerate() {
        let (run, whose) =
            if hit.run == this_run { (String::new(), "") } else { (format!("{}:", hit.run), ", another run") };
        let heading = format!(
            "ref=\"{run}{}\" offset={}: {}, {}{whose}",
            hit.seq,
            hit.line,
            hit.source,
            hit.time.strftime("%F %R UTC")
        );
        let finding = format!("== {heading} ==\n{}\n", hit.lines.join("\n"));
        if index > 0 && text::tokens(&found) + text::tokens(&finding) > room {
            return found + "[there are more; add words to narrow the search]";
        }
        found.push_str(&finding);
    }
    found
}
