//! The `recall` tool: the way back to whatever has left the prompt.

use std::path::PathBuf;

use longhaul_core::event::{RECALL, Seq};
use longhaul_core::ids::{AgentKey, RunId, split_label};
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_store::{Hit, RunSummary, Selection, Store};
use longhaul_tools::{Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallContext, PlannedCall, ToolEntry, non_blank, to_failure};

const MAX_HITS: usize = 10;
/// How many hits are fetched when only those of certain runs are wanted.
const MAX_CANDIDATE_HITS: usize = 300;
/// How many of the workspace's runs can be numbered.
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
    let history = History::new(call);
    let query = non_blank(query);
    if let Some(range) = runs {
        return Ok(PlannedCall::read(async move { history.search_or_list_runs(range, query).await }));
    }
    if let Some(reference) = non_blank(reference) {
        let span = Span { offset, limit: None, column };
        return Ok(PlannedCall::read(async move { history.read_item(&reference, span).await }));
    }
    match query {
        Some(query) => Ok(PlannedCall::read(async move { history.search(&query).await })),
        None => Err(Failure("Give a `query` or a `ref`.".to_owned())),
    }
}

/// The journals of a workspace's runs, as one agent may see them.
struct History {
    store: Store,
    workspace: PathBuf,
    run: RunId,
    agent: AgentKey,
    /// Where the agent's attempt began, if it must not see what other agents have done since.
    isolated_since: Option<Seq>,
    /// The tokens that a result should keep within.
    room: u64,
}

impl History {
    fn new(call: &CallContext<'_>) -> Self {
        Self {
            store: call.services.store.clone(),
            workspace: call.run_context.workspace.root().to_owned(),
            run: call.run.clone(),
            agent: call.agent.key.clone(),
            isolated_since: call.agent.isolated_since(),
            room: call.room.saturating_sub(MARGIN_TOKENS),
        }
    }

    /// Whether the agent may see event `seq` of `run`.
    async fn is_visible(&self, run: &RunId, seq: Seq) -> Result<bool, Failure> {
        if *run != self.run || self.isolated_since.is_none_or(|since| seq < since) {
            return Ok(true);
        }
        let record = self.store.record(run, seq).await.map_err(to_failure)?;
        let Some(label) = record.and_then(|record| record.agent) else { return Ok(false) };
        let (_, author) = split_label(&label);
        Ok(author.is_root() || author == self.agent)
    }

    /// A reference is `SEQ` within this run, or `RUN:SEQ` within another of the same workspace.
    async fn read_item(&self, reference: &str, span: Span) -> Result<Outcome, Failure> {
        let missing = || Failure(format!("There is no item {reference}. Use a ref exactly as a result gave it."));
        let trimmed = reference.trim();
        let (run_prefix, seq) = trimmed.split_once(':').unwrap_or((self.run.as_str(), trimmed));
        let run = match self.store.find(run_prefix).await {
            Ok(summary) if summary.workspace == self.workspace => RunId::new(summary.id),
            _ => return Err(missing()),
        };
        let seq = seq.parse::<Seq>().map_err(|_| missing())?;
        if !self.is_visible(&run, seq).await? {
            return Err(missing());
        }

        let item = self.store.item(&run, seq).await.map_err(to_failure)?;
        let (label, content) = item.ok_or_else(missing)?;
        Ok(Outcome::text(format!("== {label} ==\n{}", page(&content, span, self.room))))
    }

    async fn search(&self, query: &str) -> Result<Outcome, Failure> {
        let hits = self.store.search(&self.workspace, query, MAX_HITS).await.map_err(to_failure)?;
        let mut visible = Vec::new();
        for hit in hits {
            let run = RunId::new(&hit.run);
            if self.is_visible(&run, hit.seq).await? {
                visible.push(hit);
            }
        }
        Ok(Outcome::text(self.format_hits(&visible)))
    }

    /// Searches some of the workspace's other runs, or with no query lists them. They are numbered from the oldest.
    async fn search_or_list_runs(&self, range: [i64; 2], query: Option<String>) -> Result<Outcome, Failure> {
        let selection = Selection { workspace: Some(self.workspace.clone()), ..Selection::default() };
        let mut others = self.store.runs(selection, MAX_RUNS).await.map_err(to_failure)?;
        others.retain(|other| other.id != self.run.as_str());
        others.reverse();

        let count = others.len() as i64;
        let [first, last] = range.map(|number| if number < 0 { count + 1 + number } else { number });
        let mut chosen: Vec<(i64, RunSummary)> = (1..).zip(others).collect();
        chosen.retain(|(number, _)| (first..=last).contains(number));
        let Some(query) = query else {
            return Ok(Outcome::text(format_runs(&chosen, count.unsigned_abs())));
        };

        let mut hits = self.store.search(&self.workspace, &query, MAX_CANDIDATE_HITS).await.map_err(to_failure)?;
        hits.retain(|hit| chosen.iter().any(|(_, other)| other.id == hit.run));
        hits.truncate(MAX_HITS);
        Ok(Outcome::text(self.format_hits(&hits)))
    }

    /// As many of `hits` as there is room for, and at least one.
    fn format_hits(&self, hits: &[Hit]) -> String {
        let mut output = match hits.first() {
            None => return "Nothing found. Try fewer or other words.".to_owned(),
            Some(hit) if hit.complete => String::new(),
            Some(_) => "Nothing has all of those words. These have some:\n".to_owned(),
        };
        for (index, hit) in hits.iter().enumerate() {
            let section = self.format_hit(hit);
            if index > 0 && text::tokens(&output) + text::tokens(&section) > self.room {
                output.push_str("[there are more; add words to narrow the search]");
                break;
            }
            output.push_str(&section);
        }
        output
    }

    fn format_hit(&self, hit: &Hit) -> String {
        let is_own_run = hit.run == self.run.as_str();
        let reference = if is_own_run { hit.seq.to_string() } else { format!("{}:{}", hit.run, hit.seq) };
        let origin = if is_own_run { "" } else { ", another run" };
        let time = hit.time.strftime("%F %R UTC");
        let heading = format!("ref=\"{reference}\" offset={}: {}, {time}{origin}", hit.line, hit.source);
        format!("== {heading} ==\n{}\n", hit.lines.join("\n"))
    }
}

/// Lists the numbered runs that were `chosen` out of `total`.
fn format_runs(chosen: &[(i64, RunSummary)], total: u64) -> String {
    let mut output = format!("{} of {}.", chosen.len(), text::count(total, "other run"));
    for (number, run) in chosen {
        output += &format!("\n{number}. {}\n   {}: {}", run.task, run.status.name(), run.result);
    }
    output
}
