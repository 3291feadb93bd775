//! The `for_each` tool, which gives each of many items to an agent of its own, and the summary of their results.

use indexmap::IndexSet;
use longhaul_core::event::{Event, Seq, Status, Tie, Wait};
use longhaul_core::ids::RunId;
use longhaul_core::state::Report;
use longhaul_core::templates::template;
use longhaul_core::text;
use longhaul_store::{Store, StoreError};
use longhaul_tools::{Failure, Outcome, matching_files};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::agents::{HELPER, Tier, assign, check_callee, define_sub_agent};
use super::{CallContext, PlannedCall, ToolEntry, check_length, non_blank};

const MAX_ITEMS: usize = 10_000;
const MAX_ITEM_TOKENS: u64 = 2_000;

/// The bounds on what the summary shows of one item's result.
const MIN_RESULT_TOKENS: u64 = 80;
const MAX_RESULT_TOKENS: u64 = 2_000;
/// Kept back for the heading of each result.
const HEADING_TOKENS: u64 = 30;
const MAX_HEADING_CHARACTERS: usize = 200;
const MAX_FAILURES_NAMED: usize = 30;
const MAX_FAILURE_CHARACTERS: usize = 80;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("for_each", for_each)]
}

/// Run one fresh sub-agent for each item, several at a time. Every item is covered and counted, however many there are.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ForEach {
    /// The task for one item; {item} stands for it.
    task: String,
    #[serde(default)]
    items: Vec<String>,
    /// Or the files that match this, like papers/*.pdf.
    glob: Option<String>,
    /// Or the lines of this file.
    lines_of: Option<String>,
    /// Use this agent of yours instead of sub-agents.
    agent: Option<String>,
    #[serde(default)]
    read_only: bool,
    model: Option<Tier>,
}

fn for_each(arguments: ForEach, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let ForEach { task, items, glob, lines_of, agent: callee, read_only, model } = arguments;
    let items = gather_items(items, non_blank(glob), non_blank(lines_of), call)?;
    let items = check_items(&items)?;

    let mut assignment = assign(call.agent, Tie::Item, task)?;
    assignment.read_only |= read_only;
    let name = match non_blank(callee) {
        Some(_) if model.is_some() => {
            return Err(Failure("Not done: an `agent` has its own model, so leave out `model`.".to_owned()));
        }
        Some(name) => {
            check_callee(call.agent, &name)?;
            name
        }
        None => {
            let prompt = template(HELPER, &json!({}));
            assignment.definition = Some(define_sub_agent(call.agent, prompt, None, model)?);
            HELPER.to_owned()
        }
    };

    let wait = Wait::Items { name, assignment: Box::new(assignment), items: items.into() };
    Ok(PlannedCall::record_and_wait(Vec::new(), wait))
}

/// The items from whichever one of the three sources the call gives.
fn gather_items(
    listed: Vec<String>,
    glob: Option<String>,
    lines_of: Option<String>,
    call: &CallContext<'_>,
) -> Result<Vec<String>, Failure> {
    let context = call.builtin_context()?;
    match (glob, lines_of) {
        (None, None) if !listed.is_empty() => Ok(listed),
        (Some(glob), None) if listed.is_empty() => matching_files(context, &glob, MAX_ITEMS + 1),
        (None, Some(file)) if listed.is_empty() => {
            let content = context.workspace.read_text(&file)?;
            Ok(content.split(['\n', '\r']).map(str::to_owned).collect())
        }
        _ => Err(Failure("Give exactly one of `items`, `glob` and `lines_of`.".to_owned())),
    }
}

/// Drops blank and repeated items, and checks the number and the length of the rest.
fn check_items(items: &[String]) -> Result<Vec<String>, Failure> {
    let distinct: IndexSet<&str> =
        items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).take(MAX_ITEMS + 1).collect();
    if !(1..=MAX_ITEMS).contains(&distinct.len()) {
        let found = if distinct.is_empty() { "none" } else { "more" };
        return Err(Failure(format!("Not done: for_each takes from 1 to {MAX_ITEMS} items, and that gives {found}.")));
    }
    distinct.into_iter().map(|item| check_length("item", item.to_owned(), MAX_ITEM_TOKENS)).collect()
}

/// The result of a `for_each`, from each item's text, its status and the event that holds its result.
///
/// The counts come first, so that they survive if the end is cut off.
pub(crate) async fn summarise_items(
    store: &Store,
    run: &RunId,
    items: Vec<(String, Status, Seq)>,
    room: u64,
) -> Result<Outcome, StoreError> {
    let failed: Vec<String> = items
        .iter()
        .filter(|(_, status, _)| *status != Status::Completed)
        .map(|(item, ..)| text::brief(item, MAX_FAILURE_CHARACTERS))
        .collect();
    let mut text = format_counts(items.len(), &failed);

    // Each gets its share, so that all are seen as long as there is room for a line or two of each.
    let share = (room / items.len() as u64).saturating_sub(HEADING_TOKENS).clamp(MIN_RESULT_TOKENS, MAX_RESULT_TOKENS);
    for (item, status, seq) in items {
        let record = store.record(run, seq).await?;
        let body = match record.map(|record| record.event) {
            Some(Event::AgentFinished { result, files, .. }) => {
                Report { name: String::new(), seq, status, result, files, decision: None }.body(share)
            }
            _ => "Its record is damaged, so the outcome is unknown.".to_owned(),
        };
        text += &format!("\n== {}: {} ==\n{body}\n", text::brief(&item, MAX_HEADING_CHARACTERS), status.name());
    }
    Ok(Outcome { text, is_error: !failed.is_empty(), ..Outcome::default() })
}

/// Says how many of `total` items completed, and which `failed`.
fn format_counts(total: usize, failed: &[String]) -> String {
    let mut counts = format!("{} of {} completed.\n", total - failed.len(), text::count(total as u64, "item"));
    if !failed.is_empty() {
        let named = &failed[..failed.len().min(MAX_FAILURES_NAMED)];
        let more = if named.len() < failed.len() { ", and more below" } else { "" };
        counts += &format!("{} failed: {}{more}\n", failed.len(), named.join(", "));
    }
    counts
}
