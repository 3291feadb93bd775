//! Tools that hand work to other agents: those of the system, and sub-agents that are made on the fly.

use indexmap::IndexSet;
use longhaul_core::briefing;
use longhaul_core::delegation::{Assignment, MOST_AGENTS, Tie, Wait};
use longhaul_core::event::{Event, Recovery, Seq, Status};
use longhaul_core::prompt::template;
use longhaul_core::state::{Delegate, Report, Seat};
use longhaul_core::system::{Agent, Toolset};
use longhaul_core::{decide, text};
use longhaul_store::{Store, StoreError};
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Done, Move, Occasion, Tool, failure, given, worded};

const HELPER: &str = "helper";
pub(crate) const TASK_TOKENS: u64 = 16_000;
const MEMORY_TOKENS: u64 = 12_000;
const ITEM_RESULT_TOKENS: u64 = 2_000;
const LEAST_ITEM_TOKENS: u64 = 80;
const HEADING_TOKENS: u64 = 30;
const MOST_ITEMS: usize = 10_000;
const FAILURES_NAMED: usize = 30;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("spawn_agent", spawn),
        Tool::new("for_each", for_each),
        Tool::new("wait_agents", wait),
        Tool::new("stop_agent", stop),
    ]
}

pub(super) fn call_tool() -> Tool {
    Tool::new("", call)
}

/// An agent that starts fresh and returns a short result. Agents called in one reply work at the same time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Call {
    /// What to do and hand back, with all that it needs to know.
    task: String,
}

fn call(Call { task }: Call, &Occasion { seat, key, tool, .. }: &Occasion<'_>) -> Result<Move, Failure> {
    Ok(Move::arrange(vec![assign(seat, Tie::Call, task)?.start(key, tool)], Wait::Child))
}

/// An assignment for a child of `seat`, unless that would only pass work down the line.
pub(super) fn assign(seat: Seat<'_>, tie: Tie, task: String) -> Result<Assignment, Failure> {
    let (crew, task) = (&seat.run.crew, worded("task", task, TASK_TOKENS)?);
    let plain = |task: &str| String::from_iter(task.chars().filter(|letter| letter.is_alphanumeric())).to_lowercase();
    if let Some(holder) = crew.lineage(seat.key).find(|above| plain(&above.assignment.task) == plain(&task)) {
        return Err(Failure(format!(
            "Not done: that is the very task that {} was given. Do it yourself, or hand on only a part of it.",
            holder.name
        )));
    } else if matches!(tie, Tie::Fork | Tie::Member) && crew.delegates.len() >= MOST_AGENTS {
        return Err(Failure(format!(
            "Not done: this run holds {MOST_AGENTS} agents already. Wait for some or stop some, or use for_each."
        )));
    }
    Ok(seat.assign(tie, task))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Tier {
    Fast,
    Default,
    Strong,
}

/// An agent that is made on the fly. It can have no tool that its maker lacks.
pub(super) fn improvise(
    seat: Seat<'_>,
    prompt: String,
    tools: Option<Vec<String>>,
    tier: Option<Tier>,
) -> Result<Agent, Failure> {
    let own = seat.toolset(&seat.loaded_groups());
    let (tools, on_demand) = tools.map_or_else(|| own.inherited(), |tools| (tools, Vec::new()));
    // What the runtime added is for this agent's own part in the run.
    let added = seat.assignment().map(|assignment| assignment.added_tools.as_slice()).unwrap_or_default();
    let wanted = Toolset::expand(&seat.run.setup.system, tools.iter());
    if let Some(foreign) = wanted.iter().find(|tool| !(own.allows(tool) || own.is_given(tool)) || added.contains(tool))
    {
        return Err(Failure(format!("Not done: `{foreign}` is not a tool of yours, so you cannot give it.")));
    }
    let tier = tier.map(|tier| match tier {
        Tier::Fast => "fast",
        Tier::Default => "default",
        Tier::Strong => "strong",
    });
    let model = tier.map(str::to_owned).or_else(|| seat.definition.model.clone());
    let (description, judge, artifact) = Default::default();
    Ok(Agent { prompt, tools, on_demand, model, description, judge, artifact, ..seat.definition.clone() })
}

/// `name`, if it is one of the agents that `seat` may call.
pub(super) fn callee(seat: Seat<'_>, name: String) -> Result<String, Failure> {
    let callees = Vec::from_iter(seat.run.setup.system.callees(seat.definition).map(String::as_str));
    if callees.contains(&name.as_str()) {
        return Ok(name);
    }
    Err(Failure(format!(
        "Not done: the agents that you may call are [{}]. Leave out `agent` for a sub-agent with your tools.",
        callees.join(", ")
    )))
}

/// Hand a task to a new sub-agent with your tools and a fresh context. You get only its short result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Spawn {
    /// What to do and hand back, with all that it needs to know.
    task: String,
    /// Added to its system prompt.
    #[serde(default)]
    role: String,
    /// For investigation: it can change nothing.
    #[serde(default)]
    read_only: bool,
    /// Return at once. You are told when it ends.
    #[serde(default)]
    background: bool,
    /// Start it with what another agent knows: "mine", a member's name, or an earlier agent's id.
    memory: Option<String>,
    /// Only these of your tools.
    tools: Option<Vec<String>>,
    model: Option<Tier>,
}

fn spawn(
    Spawn { task, role, read_only, background, memory, tools, model }: Spawn,
    occasion: &Occasion<'_>,
) -> Result<Move, Failure> {
    let &Occasion { seat, key, .. } = occasion;
    let mut assignment = assign(seat, if background { Tie::Fork } else { Tie::Call }, task)?;
    assignment.definition = Some(improvise(seat, template(HELPER, &json!({"role": role})), tools, model)?);
    assignment.read_only |= read_only;
    let room = MEMORY_TOKENS.min(occasion.room);
    let mut finished = None;
    match given(memory).as_deref().map(str::trim) {
        None => {}
        Some("mine") => assignment.material = briefing::memory(seat.name, seat.agent, room),
        Some(_) if seat.isolated_since().is_some() => {
            return Err(Failure("Your attempt is independent, so `memory` can only be \"mine\".".to_owned()));
        }
        Some(id) => match child(seat, id) {
            Ok((_, other)) => assignment.material = briefing::memory(&other.name, &other.state, room),
            Err(_) => finished = Some(id.to_owned()),
        },
    }
    let wait = if background { Wait::Nothing { result: format!("Started agent {key}.") } } else { Wait::Child };
    let (store, run, key) = (occasion.runtime.store.clone(), occasion.run.to_owned(), key.to_owned());
    Ok(Move::new(Access::Read, Recovery::Await { wait }, async move {
        if let Some(id) = finished {
            let missing = || {
                Failure(format!("Not done: this run has had no agent {id}. Give an id exactly as a result gave it."))
            };
            let (name, state) = store.agent(&run, &id).await.map_err(failure)?.ok_or_else(missing)?;
            assignment.material = briefing::memory(&name, &state, room);
        }
        Ok(Done { events: vec![assignment.start(&key, HELPER)], ..Done::default() })
    }))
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

fn for_each(
    ForEach { task, items, glob, lines_of, agent, read_only, model }: ForEach,
    occasion: &Occasion<'_>,
) -> Result<Move, Failure> {
    let (seat, context) = (occasion.seat, occasion.context.as_ref().map_err(Clone::clone)?);
    let items = match (items.is_empty(), given(glob), given(lines_of)) {
        (false, None, None) => items,
        (true, Some(glob), None) => longhaul_tools::matching_files(context, &glob, MOST_ITEMS + 1)?,
        (true, None, Some(file)) => {
            context.workspace.read_text(&file)?.split(['\n', '\r']).map(str::to_owned).collect()
        }
        _ => return Err(Failure("Give exactly one of `items`, `glob` and `lines_of`.".to_owned())),
    };
    let items: IndexSet<&str> =
        items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).take(MOST_ITEMS + 1).collect();
    if !(1..=MOST_ITEMS).contains(&items.len()) {
        let found = if items.is_empty() { "none" } else { "more" };
        return Err(Failure(format!("Not done: for_each takes from 1 to {MOST_ITEMS} items, and that gives {found}.")));
    }
    let items =
        items.into_iter().map(|item| worded("item", item.to_owned(), ITEM_RESULT_TOKENS)).collect::<Result<_, _>>()?;
    let mut assignment = assign(seat, Tie::Item, task)?;
    assignment.read_only |= read_only;
    let name = match given(agent) {
        Some(_) if model.is_some() => {
            return Err(Failure("Not done: an `agent` has its own model, so leave out `model`.".to_owned()));
        }
        Some(name) => callee(seat, name)?,
        None => {
            assignment.definition = Some(improvise(seat, template(HELPER, &json!({})), None, model)?);
            HELPER.to_owned()
        }
    };
    Ok(Move::arrange(Vec::new(), Wait::Items { name, assignment: Box::new(assignment), items }))
}

/// A `for_each`'s result: the count first, where no clipping can take it, and then each item's own.
pub(crate) async fn tally(
    store: &Store,
    run: &str,
    items: Vec<(String, Status, Seq)>,
    room: u64,
) -> Result<Outcome, StoreError> {
    let failed = Vec::from_iter(
        items.iter().filter(|(_, status, _)| *status != Status::Completed).map(|(item, ..)| text::brief(item, 80)),
    );
    let mut text =
        format!("{} of {} completed.\n", items.len() - failed.len(), text::count(items.len() as u64, "item"));
    if !failed.is_empty() {
        let more = if failed.len() > FAILURES_NAMED { ", and more below" } else { "" };
        text += &format!("{} failed: {}{more}\n", failed.len(), failed[..failed.len().min(FAILURES_NAMED)].join(", "));
    }
    // Each gets its share, so that all are seen as long as there is room for a line or two of each.
    let share = (room / items.len() as u64).saturating_sub(HEADING_TOKENS).clamp(LEAST_ITEM_TOKENS, ITEM_RESULT_TOKENS);
    for (item, status, seq) in items {
        let body = match store.record(run, seq).await?.map(|record| record.event) {
            Some(Event::AgentFinished { result, files, .. }) => {
                Report { name: String::new(), seq, status, result, files, decision: None }.body(share)
            }
            _ => "Its record is damaged, so the outcome is unknown.".to_owned(),
        };
        text += &format!("\n== {}: {} ==\n{body}\n", text::brief(&item, 200), status.name());
    }
    Ok(Outcome { text, is_error: !failed.is_empty(), ..Outcome::default() })
}

/// Wait for your background agents and team members, and get their results and messages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitAgents {
    /// Return at the first result or message, instead of when all are done.
    #[serde(default)]
    any: bool,
}

fn wait(WaitAgents { any }: WaitAgents, _: &Occasion<'_>) -> Result<Move, Failure> {
    Ok(Move::arrange(Vec::new(), Wait::News { all: !any }))
}

/// The fork or member of `seat`'s own that `id` names.
pub(super) fn child<'a>(seat: Seat<'a>, id: &str) -> Result<(&'a str, &'a Delegate), Failure> {
    let own = || {
        seat.run.crew.children(seat.key).filter(|(_, child)| matches!(child.assignment.tie, Tie::Fork | Tie::Member))
    };
    let handle = |(key, child): (&'a str, &'a Delegate)| {
        if child.assignment.tie == Tie::Member { child.name.as_str() } else { key }
    };
    own().find(|found| found.0 == id || handle(*found) == id).ok_or_else(|| {
        Failure(format!(
            "You have no background agent or member {id}. You have: [{}]",
            Vec::from_iter(own().map(handle)).join(", ")
        ))
    })
}

/// Stop a background agent, or shut a team member down for good. What it changed stands.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StopAgent {
    /// Its id, or a member's name.
    id: String,
}

fn stop(StopAgent { id }: StopAgent, &Occasion { seat, .. }: &Occasion<'_>) -> Result<Move, Failure> {
    let (key, child) = child(seat, id.trim())?;
    let (mut events, mut result) = (Vec::new(), format!("{id} has been shut down."));
    if let Some(working) = seat.run.seat(key).filter(|_| child.state.is_at_work()) {
        let stopped = decide::partial_work(working, &format!("{id} was stopped before it had finished."));
        let files = Vec::from_iter(child.state.changed.iter().cloned());
        result = template("handback", &json!({"result": stopped, "files": files}));
        events.push((
            key.to_owned(),
            Event::AgentFinished { status: Status::Cancelled, result: stopped, files, passed: None },
        ));
    }
    events.extend((child.assignment.tie == Tie::Member).then(|| (key.to_owned(), Event::Dismissed)));
    Ok(Move::record(events, result))
}
