//! Tools that hand work to other agents: those of the system, and sub-agents that are made on the fly.

use indexmap::IndexSet;
use longhaul_core::event::{Assignment, Event, MAX_AGENTS, Recovery, Seq, Status, Tie, Wait};
use longhaul_core::state::{AgentRef, Delegate, Report, briefing};
use longhaul_core::system::{Agent, Toolset};
use longhaul_core::templates::template;
use longhaul_core::{decide, text};
use longhaul_store::{Store, StoreError};
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, failure, given, worded};

const HELPER: &str = "helper";
pub(crate) const TASK_TOKENS: u64 = 16_000;
const MEMORY_TOKENS: u64 = 12_000;
const ITEM_RESULT_TOKENS: u64 = 2_000;
const MIN_ITEM_TOKENS: u64 = 80;
const HEADING_TOKENS: u64 = 30;
const MAX_ITEMS: usize = 10_000;
const FAILURES_NAMED: usize = 30;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("spawn_agent", spawn),
        ToolEntry::new("for_each", for_each),
        ToolEntry::new("wait_agents", wait),
        ToolEntry::new("stop_agent", stop),
    ]
}

/// The entry by which one agent calls the system's agent `name`.
pub(super) fn entry(name: &str, agent: &Agent) -> ToolEntry {
    static ANY_AGENT: std::sync::LazyLock<ToolEntry> = std::sync::LazyLock::new(|| ToolEntry::new("", call));
    let mut spec = ANY_AGENT.spec().clone();
    spec.name = name.to_owned();
    spec.description = format!("{} {}", agent.description, spec.description).trim().to_owned();
    ToolEntry::from_spec(spec, |arguments, call| ANY_AGENT.plan(arguments, call))
}

/// An agent that starts fresh and returns a short result. Agents called in one reply work at the same time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Call {
    /// What to do and hand back, with all that it needs to know.
    task: String,
}

fn call(Call { task }: Call, &CallContext { agent, key, tool, .. }: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    Ok(PlannedCall::arrange(vec![assign(agent, Tie::Call, task)?.start(key, tool)], Wait::Child))
}

/// An assignment for a child of `seat`, unless that would only pass work down the line.
pub(super) fn assign(agent: AgentRef<'_>, tie: Tie, task: String) -> Result<Assignment, Failure> {
    let (tree, task) = (&agent.run.tree, worded("task", task, TASK_TOKENS)?);
    let plain = |task: &str| String::from_iter(task.chars().filter(|letter| letter.is_alphanumeric())).to_lowercase();
    if let Some(holder) = tree.lineage(agent.key).find(|above| plain(&above.assignment.task) == plain(&task)) {
        return Err(Failure(format!(
            "Not done: that is the very task that {} was given. Do it yourself, or hand on only a part of it.",
            holder.name
        )));
    } else if matches!(tie, Tie::Fork | Tie::Member) && tree.delegates.len() >= MAX_AGENTS {
        return Err(Failure(format!(
            "Not done: this run holds {MAX_AGENTS} agents already. Wait for some or stop some, or use for_each."
        )));
    }
    Ok(agent.assign(tie, task))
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
    agent: AgentRef<'_>,
    prompt: String,
    tools: Option<Vec<String>>,
    tier: Option<Tier>,
) -> Result<Agent, Failure> {
    let own = agent.toolset(&agent.loaded_groups());
    let (tools, on_demand) = tools.map_or_else(|| own.inherited(), |tools| (tools, Vec::new()));
    // What the runtime added is for this agent's own part in the run.
    let added = agent.assignment().map(|assignment| assignment.added_tools.as_slice()).unwrap_or_default();
    let wanted = Toolset::expand(&agent.run.setup.system, tools.iter());
    if let Some(foreign) = wanted.iter().find(|tool| !(own.allows(tool) || own.is_given(tool)) || added.contains(tool))
    {
        return Err(Failure(format!("Not done: `{foreign}` is not a tool of yours, so you cannot give it.")));
    }
    let tier = tier.map(|tier| match tier {
        Tier::Fast => "fast",
        Tier::Default => "default",
        Tier::Strong => "strong",
    });
    let model = tier.map(str::to_owned).or_else(|| agent.definition.model.clone());
    let (description, judge, artifact) = Default::default();
    Ok(Agent { prompt, tools, on_demand, model, description, judge, artifact, ..agent.definition.clone() })
}

/// `name`, if it is one of the agents that `seat` may call.
pub(super) fn callee(agent: AgentRef<'_>, name: String) -> Result<String, Failure> {
    let callees = Vec::from_iter(agent.run.setup.system.callees(agent.definition).map(String::as_str));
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
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let &CallContext { agent, key, .. } = call;
    let mut assignment = assign(agent, if background { Tie::Fork } else { Tie::Call }, task)?;
    assignment.definition = Some(improvise(agent, template(HELPER, &json!({"role": role})), tools, model)?);
    assignment.read_only |= read_only;
    let room = MEMORY_TOKENS.min(call.room);
    let mut finished = None;
    match given(memory).as_deref().map(str::trim) {
        None => {}
        Some("mine") => assignment.material = briefing::memory(agent.name, agent.state, room),
        Some(_) if agent.isolated_since().is_some() => {
            return Err(Failure("Your attempt is independent, so `memory` can only be \"mine\".".to_owned()));
        }
        Some(id) => match child(agent, id) {
            Ok((_, other)) => assignment.material = briefing::memory(&other.name, &other.state, room),
            Err(_) => finished = Some(id.to_owned()),
        },
    }
    let wait = if background { Wait::Nothing { result: format!("Started agent {key}.") } } else { Wait::Child };
    let (store, run, key) = (call.services.store.clone(), call.run.to_owned(), key.to_owned());
    Ok(PlannedCall::new(Access::Read, Recovery::Await { wait }, async move {
        if let Some(id) = finished {
            let missing = || {
                Failure(format!("Not done: this run has had no agent {id}. Give an id exactly as a result gave it."))
            };
            let (name, state) = store.agent(&run, &id).await.map_err(failure)?.ok_or_else(missing)?;
            assignment.material = briefing::memory(&name, &state, room);
        }
        Ok(CallResult { events: vec![assignment.start(&key, HELPER)], ..CallResult::default() })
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
    ForEach { task, items, glob, lines_of, agent: named, read_only, model }: ForEach,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let (agent, context) = (call.agent, call.builtin.as_ref().map_err(Clone::clone)?);
    let items = match (items.is_empty(), given(glob), given(lines_of)) {
        (false, None, None) => items,
        (true, Some(glob), None) => longhaul_tools::matching_files(context, &glob, MAX_ITEMS + 1)?,
        (true, None, Some(file)) => {
            context.workspace.read_text(&file)?.split(['\n', '\r']).map(str::to_owned).collect()
        }
        _ => return Err(Failure("Give exactly one of `items`, `glob` and `lines_of`.".to_owned())),
    };
    let items: IndexSet<&str> =
        items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).take(MAX_ITEMS + 1).collect();
    if !(1..=MAX_ITEMS).contains(&items.len()) {
        let found = if items.is_empty() { "none" } else { "more" };
        return Err(Failure(format!("Not done: for_each takes from 1 to {MAX_ITEMS} items, and that gives {found}.")));
    }
    let items =
        items.into_iter().map(|item| worded("item", item.to_owned(), ITEM_RESULT_TOKENS)).collect::<Result<_, _>>()?;
    let mut assignment = assign(agent, Tie::Item, task)?;
    assignment.read_only |= read_only;
    let name = match given(named) {
        Some(_) if model.is_some() => {
            return Err(Failure("Not done: an `agent` has its own model, so leave out `model`.".to_owned()));
        }
        Some(name) => callee(agent, name)?,
        None => {
            assignment.definition = Some(improvise(agent, template(HELPER, &json!({})), None, model)?);
            HELPER.to_owned()
        }
    };
    Ok(PlannedCall::arrange(Vec::new(), Wait::Items { name, assignment: Box::new(assignment), items }))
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
    let share = (room / items.len() as u64).saturating_sub(HEADING_TOKENS).clamp(MIN_ITEM_TOKENS, ITEM_RESULT_TOKENS);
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

fn wait(WaitAgents { any }: WaitAgents, _: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    Ok(PlannedCall::arrange(Vec::new(), Wait::News { all: !any }))
}

/// The fork or member of `seat`'s own that `id` names.
pub(super) fn child<'a>(agent: AgentRef<'a>, id: &str) -> Result<(&'a str, &'a Delegate), Failure> {
    let own = || {
        agent.run.tree.children(agent.key).filter(|(_, child)| matches!(child.assignment.tie, Tie::Fork | Tie::Member))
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

fn stop(StopAgent { id }: StopAgent, &CallContext { agent, .. }: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (key, child) = child(agent, id.trim())?;
    let (mut events, mut result) = (Vec::new(), format!("{id} has been shut down."));
    if let Some(working) = agent.run.agent(key).filter(|_| child.state.is_at_work()) {
        let stopped = decide::partial_work(working, &format!("{id} was stopped before it had finished."));
        let files = Vec::from_iter(child.state.changed.iter().cloned());
        result = template("handback", &json!({"result": stopped, "files": files}));
        events.push((
            key.to_owned(),
            Event::AgentFinished { status: Status::Cancelled, result: stopped, files, passed: None },
        ));
    }
    events.extend((child.assignment.tie == Tie::Member).then(|| (key.to_owned(), Event::Dismissed)));
    Ok(PlannedCall::record(events, result))
}
