//! Tools that hand work to other agents: those of the system, and sub-agents that are made on the fly.

use std::sync::LazyLock;

use longhaul_core::decide;
use longhaul_core::event::{Assignment, Event, MAX_AGENTS, Recovery, Status, Tie, Wait};
use longhaul_core::ids::AgentKey;
use longhaul_core::state::{AgentRef, Delegate, briefing};
use longhaul_core::system::{Agent, Toolset};
use longhaul_core::templates::template;
use longhaul_tools::{Access, Failure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{CallContext, CallResult, MAX_TASK_TOKENS, PlannedCall, ToolEntry, check_length, non_blank, to_failure};

/// The name of a sub-agent that is made on the fly, and of the template for its prompt.
pub(super) const HELPER: &str = "helper";
const MAX_MEMORY_TOKENS: u64 = 12_000;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("spawn_agent", spawn), ToolEntry::new("wait_agents", wait), ToolEntry::new("stop_agent", stop)]
}

/// The entry by which one agent calls the system's agent `name`.
pub(super) fn entry(name: &str, agent: &Agent) -> ToolEntry {
    static ANY_AGENT: LazyLock<ToolEntry> = LazyLock::new(|| ToolEntry::new("", call_agent));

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

fn call_agent(Call { task }: Call, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let assignment = assign(call.agent, Tie::Call, task)?;
    let started = assignment.start(&AgentKey::started_by(call.key), call.tool);
    Ok(PlannedCall::record_and_wait(vec![started], Wait::Child))
}

/// An assignment for a child of `agent`. It is refused if it only hands on, unchanged, a task from further up.
pub(super) fn assign(agent: AgentRef<'_>, tie: Tie, task: String) -> Result<Assignment, Failure> {
    let task = check_length("task", task, MAX_TASK_TOKENS)?;
    let tree = &agent.run.tree;

    let normalised = normalise(&task);
    if let Some(holder) = tree.lineage(agent.key).find(|above| normalise(&above.assignment.task) == normalised) {
        return Err(Failure(format!(
            "Not done: that is the very task that {} was given. Do it yourself, or hand on only a part of it.",
            holder.name
        )));
    }
    if is_background(tie) && tree.delegates.len() >= MAX_AGENTS {
        return Err(Failure(format!(
            "Not done: this run holds {MAX_AGENTS} agents already. Wait for some or stop some, or use for_each."
        )));
    }
    Ok(agent.assign(tie, task))
}

/// `task` without its case, spaces and punctuation.
fn normalise(task: &str) -> String {
    let letters: String = task.chars().filter(|letter| letter.is_alphanumeric()).collect();
    letters.to_lowercase()
}

/// Whether a child with this tie works on while its parent does.
fn is_background(tie: Tie) -> bool {
    matches!(tie, Tie::Fork | Tie::Member)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Tier {
    Fast,
    Default,
    Strong,
}

impl Tier {
    fn name(&self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Default => "default",
            Self::Strong => "strong",
        }
    }
}

/// The definition of a sub-agent that `parent` makes on the fly. It can have no tool that `parent` lacks.
pub(super) fn define_sub_agent(
    parent: AgentRef<'_>,
    prompt: String,
    tools: Option<Vec<String>>,
    tier: Option<Tier>,
) -> Result<Agent, Failure> {
    let own = parent.toolset(&parent.loaded_groups());
    let (tools, on_demand) = match tools {
        Some(tools) => (tools, Vec::new()),
        None => own.inherited(),
    };

    // The tools that the runtime added are for the parent's own part in the run.
    let added = parent.assignment().map(|assignment| assignment.added_tools.as_slice()).unwrap_or_default();
    for tool in Toolset::expand(&parent.run.setup.system, tools.iter()) {
        let is_own = own.allows(&tool) || own.has_mcp_tool(&tool);
        if !is_own || added.contains(&tool) {
            return Err(Failure(format!("Not done: `{tool}` is not a tool of yours, so you cannot give it.")));
        }
    }

    let model = match tier {
        Some(tier) => Some(tier.name().to_owned()),
        None => parent.definition.model.clone(),
    };
    Ok(Agent {
        prompt,
        tools,
        on_demand,
        model,
        description: String::new(),
        judge: None,
        artifact: None,
        ..parent.definition.clone()
    })
}

/// Checks that `name` is one of the system's agents that `agent` may call.
pub(super) fn check_callee(agent: AgentRef<'_>, name: &str) -> Result<(), Failure> {
    let callees: Vec<&str> = agent.run.setup.system.callees(agent.definition).map(String::as_str).collect();
    if callees.contains(&name) {
        return Ok(());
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

fn spawn(arguments: Spawn, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let Spawn { task, role, read_only, background, memory, tools, model } = arguments;
    let agent = call.agent;
    let tie = if background { Tie::Fork } else { Tie::Call };
    let mut assignment = assign(agent, tie, task)?;
    let prompt = template(HELPER, &json!({"role": role}));
    assignment.definition = Some(define_sub_agent(agent, prompt, tools, model)?);
    assignment.read_only |= read_only;

    let room = MAX_MEMORY_TOKENS.min(call.room);
    // An agent that has finished is no longer in the state, so the work reads its memory from the journal.
    let mut finished_agent = None;
    match non_blank(memory).as_deref().map(str::trim) {
        None => {}
        Some("mine") => assignment.material = briefing::memory(agent.name, agent.state, room),
        Some(_) if agent.isolated_since().is_some() => {
            return Err(Failure("Your attempt is independent, so `memory` can only be \"mine\".".to_owned()));
        }
        Some(id) => match find_child(agent, id) {
            Ok((_, other)) => assignment.material = briefing::memory(&other.name, &other.state, room),
            Err(_) => finished_agent = Some(AgentKey::new(id)),
        },
    }

    let key = AgentKey::started_by(call.key);
    let wait = if background { Wait::Nothing { result: format!("Started agent {key}.") } } else { Wait::Child };
    let store = call.services.store.clone();
    let run = call.run.clone();
    Ok(PlannedCall::new(Access::Read, Recovery::Await { wait }, async move {
        if let Some(id) = finished_agent {
            let Some((name, state)) = store.agent(&run, &id).await.map_err(to_failure)? else {
                return Err(Failure(format!(
                    "Not done: this run has had no agent {id}. Give an id exactly as a result gave it."
                )));
            };
            assignment.material = briefing::memory(&name, &state, room);
        }
        Ok(CallResult { events: vec![assignment.start(&key, HELPER)], ..CallResult::default() })
    }))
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
    Ok(PlannedCall::record_and_wait(Vec::new(), Wait::News { all: !any }))
}

/// The background agent or team member of `agent` that has `id` as its key or, for a member, as its name.
pub(super) fn find_child<'a>(agent: AgentRef<'a>, id: &str) -> Result<(&'a AgentKey, &'a Delegate), Failure> {
    let mut known_ids = Vec::new();
    for (key, child) in agent.run.tree.children(agent.key) {
        if !is_background(child.assignment.tie) {
            continue;
        }
        let shown_id = if child.assignment.tie == Tie::Member { child.name.as_str() } else { key.as_str() };
        if key.as_str() == id || shown_id == id {
            return Ok((key, child));
        }
        known_ids.push(shown_id);
    }
    Err(Failure(format!("You have no background agent or member {id}. You have: [{}]", known_ids.join(", "))))
}

/// Stop a background agent, or shut a team member down for good. What it changed stands.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StopAgent {
    /// Its id, or a member's name.
    id: String,
}

fn stop(StopAgent { id }: StopAgent, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (key, child) = find_child(call.agent, id.trim())?;
    let mut events = Vec::new();
    let mut reply = format!("{id} has been shut down.");

    if child.state.is_at_work()
        && let Some(working) = call.agent.run.agent(key)
    {
        let result = decide::partial_work(working, &format!("{id} was stopped before it had finished."));
        let files: Vec<String> = child.state.changed.iter().cloned().collect();
        reply = template("handback", &json!({"result": result, "files": files}));
        let finished = Event::AgentFinished { status: Status::Cancelled, result, files, passed: None };
        events.push((key.clone(), finished));
    }
    if child.assignment.tie == Tie::Member {
        events.push((key.clone(), Event::Dismissed));
    }
    Ok(PlannedCall::record(events, reply))
}
