//! What fills an agent's next prompt. It is made as a driver would make it, but nothing is started, sent or recorded.

use std::collections::BTreeSet;
use std::sync::Arc;

use longhaul_core::event::{Event, Seq, Status};
use longhaul_core::ids::{AgentKey, RunId, label, split_label};
use longhaul_core::prompt::{Breakdown, PartKind, PromptPrefix};
use longhaul_core::state::{AgentRef, RunState};
use longhaul_core::text;
use longhaul_store::Store;
use serde::Serialize;

use super::keyless::assume_keys;
use crate::api::opening_events;
use crate::run::context::RunContext;
use crate::run::input::pending_reload;
use crate::run::recorder::new_record;
use crate::services::Services;
use crate::tools::ToolRegistry;
use crate::{Error, Result, Runtime};

#[derive(Debug, Serialize)]
pub struct ContextReport {
    pub run: String,
    /// Its name, or `NAME@KEY` below the root.
    pub agent: String,
    pub model: String,
    #[serde(flatten)]
    pub breakdown: Breakdown,
    pub last_step: Option<LastStep>,
    /// The MCP servers and the program's tools whose schemas this process does not have. Their size is worked out from
    /// the last step, and is left out if that says nothing of it.
    pub external_tools: Vec<String>,
    /// For an agent that has finished for good, the event at which it did. The prompt is as it stood then.
    pub finished_at: Option<Seq>,
    /// Whether the run has stopped, and this process could not set it up anew as continuing it would.
    pub has_earlier_settings: bool,
    /// The other agents that have a prompt.
    pub other_agents: Vec<String>,
}

/// The request for the agent's last step, as the journal has it.
#[derive(Debug, Serialize)]
pub struct LastStep {
    pub seq: Seq,
    pub model: String,
    pub input_tokens: u64,
    /// The provider's tokens for each estimated one. `None` if it gave no count that can be compared.
    pub ratio: Option<f64>,
    #[serde(skip)]
    key: AgentKey,
}

struct Measurement {
    model: String,
    breakdown: Breakdown,
    external_tools: Vec<String>,
}

/// The next prompt of an agent of run `id`: the `wanted` one, by its name, its key or both, or else the root. `flags`
/// are those that the run will be continued with, if it has stopped.
pub async fn context(runtime: &Runtime, id: &str, wanted: Option<&str>, flags: &[String]) -> Result<ContextReport> {
    // Asking for servers under other settings would make the runtime forget those that its live runs use.
    let connections = Arc::new(runtime.services.connections.copy_of_servers());
    let services = Services { connections, ..runtime.services.clone() };
    let store = &services.store;

    let is_live = store.find(id).await?.status == Status::Running;
    let id = RunId::new(id);
    let recorded = store.load(&id).await?.state;
    let mut state = recorded.clone();
    let mut renewed = if is_live { None } else { set_up_anew(&services, &id, &mut state, flags).await? };

    let mut finished_at = None;
    let key = match present_agent(&state, wanted) {
        Some(key) => key,
        None => {
            let (seq, key) = finished_agent(store, &id, &state, wanted).await?;
            state = state_before(store, &id, &recorded, seq).await?;
            renewed = None;
            finished_at = Some(seq);
            key
        }
    };
    let has_earlier_settings = !is_live && finished_at.is_none() && renewed.is_none();
    let run_context = match renewed {
        Some(run_context) => Arc::new(run_context),
        None => recorded_context(&services, &recorded)?,
    };

    read_inbox(&mut state, &key);
    let Some(agent) = state.agent(&key) else {
        return Err(Error::NotFound(format!("The record of agent {key} is damaged, so its prompt is not known.")));
    };
    let last_step = last_step(store, &id, agent).await?;
    // A fallback stands in only until the turn stops.
    let model_in_use = match &last_step {
        Some(step) if is_live || finished_at.is_some() => Some(step.model.as_str()),
        _ => None,
    };
    let Measurement { model, mut breakdown, external_tools } = measure(&services, &run_context, agent, model_in_use)?;
    if !external_tools.is_empty()
        && let Some(step) = &last_step
    {
        let tokens = external_tokens(&services, &id, &recorded, step).await?;
        breakdown.add(PartKind::ExternalTools, None, tokens);
    }

    let mut other_agents = Vec::new();
    if finished_at.is_none() {
        let others = agents_with_prompts(&state).filter(|other| *other.key != key);
        other_agents.extend(others.map(|other| label(other.name, other.key)));
    }
    Ok(ContextReport {
        run: id.to_string(),
        agent: label(agent.name, agent.key),
        model,
        breakdown,
        last_step,
        external_tools,
        finished_at,
        has_earlier_settings,
        other_agents,
    })
}

/// Reads the settings and `AGENTS.md` again, as continuing a stopped run does, and takes what has changed into `state`.
/// `None` if this process could not continue the run as it is, such as for lack of a key or of its program.
async fn set_up_anew(
    services: &Services,
    id: &RunId,
    state: &mut RunState,
    flags: &[String],
) -> Result<Option<RunContext>> {
    if !state.setup.extensions.is_empty() {
        return Ok(None);
    }
    let inbox = services.store.inbox(id).await?;
    let (mut all_flags, reload_system) = pending_reload(&inbox);
    all_flags.extend_from_slice(flags);

    let resumed = RunContext::resume(&services.home, &state.workspace, &state.setup, reload_system, &all_flags);
    let Ok(run_context) = resumed else { return Ok(None) };
    for event in opening_events(state, &run_context, &[], false) {
        let record = new_record(state.seq + 1, "", event);
        state.apply(&record);
    }
    Ok(Some(run_context))
}

/// The run as the journal says that it was last set up, whatever this shell's keys and variables are.
fn recorded_context(services: &Services, state: &RunState) -> Result<Arc<RunContext>> {
    let mut run_context = RunContext::for_input(&services.home, state.workspace.clone(), state.setup.clone(), &[])?;
    let config = &mut run_context.config;

    let mut settings = state.setup.settings.clone();
    // The journal masks a server's secrets, and a server that is running here is known by all of its settings.
    for (name, server) in &mut settings.mcp_servers {
        if !server.disabled
            && let Some(unmasked) = config.settings.mcp_servers.get(name)
            && !unmasked.disabled
        {
            server.clone_from(unmasked);
        }
    }
    config.settings = settings;
    assume_keys(config, &state.setup.model);
    Ok(Arc::new(run_context))
}

pub(super) async fn state_before(store: &Store, id: &RunId, state: &RunState, seq: Seq) -> Result<RunState> {
    let tree = store.tree_before(id, seq).await?;
    Ok(RunState { tree, ..state.clone() })
}

/// All agents in the state but the root of a topology, which asks no model. The latest is last.
fn agents_with_prompts(state: &RunState) -> impl Iterator<Item = AgentRef<'_>> {
    let agents = state.tree.agents().filter_map(move |(key, _)| state.agent(key));
    agents.filter(|agent| agent.topology().is_none())
}

fn is_wanted(wanted: Option<&str>, name: &str, key: &AgentKey) -> bool {
    wanted.is_none_or(|wanted| wanted == name || wanted == key.as_str() || wanted == label(name, key))
}

/// Of the agents in the state that are wanted: the root, or else the latest that is at work, or else the latest.
pub(super) fn present_agent(state: &RunState, wanted: Option<&str>) -> Option<AgentKey> {
    let candidates = agents_with_prompts(state).filter(|agent| is_wanted(wanted, agent.name, agent.key));
    let chosen = candidates.max_by_key(|agent| (agent.is_root(), agent.state.is_at_work()))?;
    Some(chosen.key.clone())
}

/// The last of the wanted agents to have finished, and where it did.
pub(super) async fn finished_agent(
    store: &Store,
    id: &RunId,
    state: &RunState,
    wanted: Option<&str>,
) -> Result<(Seq, AgentKey)> {
    let mut names: BTreeSet<String> = agents_with_prompts(state).map(|agent| agent.name.to_owned()).collect();
    let mut found = None;
    let mut after = 0;
    loop {
        let page = store.read(id, after).await?;
        let Some(last) = page.last() else { break };
        after = last.seq;
        for record in &page {
            let (name, key) = split_label(record.agent.as_deref().unwrap_or_default());
            if key.is_root() || !matches!(record.event, Event::AgentFinished { .. }) {
                continue;
            }
            names.insert(name.to_owned());
            if is_wanted(wanted, name, &key) {
                found = Some((record.seq, key));
            }
        }
    }

    let names: Vec<String> = names.into_iter().collect();
    match (found, wanted) {
        (Some(found), _) => Ok(found),
        (None, Some(wanted)) if !names.is_empty() => Err(Error::NotFound(format!(
            "No agent {wanted} has had a prompt in run {id}. These have: {}.",
            names.join(", ")
        ))),
        (None, _) => Err(Error::NotFound(format!("No agent has had a prompt in run {id} yet."))),
    }
}

/// An agent's unread messages go into its prompt before its next request.
fn read_inbox(state: &mut RunState, key: &AgentKey) {
    let Some(agent) = state.agent(key) else { return };
    if agent.state.unread() > 0 {
        let heard = new_record(state.seq + 1, &label(agent.name, key), Event::Heard { text: String::new() });
        state.apply(&heard);
    }
}

pub(super) async fn last_step(store: &Store, id: &RunId, agent: AgentRef<'_>) -> Result<Option<LastStep>> {
    let Some(seq) = agent.state.window.steps().next_back().map(|step| step.seq) else { return Ok(None) };
    let Some(record) = store.record(id, seq).await? else { return Ok(None) };
    let Event::Replied { spend, .. } = record.event else { return Ok(None) };

    // A topology's step may have taken the window over from an earlier one.
    let (_, key) = split_label(record.agent.as_deref().unwrap_or_default());
    Ok(Some(LastStep { seq, model: spend.model, input_tokens: spend.usage.input_tokens, ratio: spend.ratio, key }))
}

/// `model_in_use` names the one of the agent's acting models that gets the prompt. By default it is the first.
fn measure(
    services: &Services,
    run_context: &Arc<RunContext>,
    agent: AgentRef<'_>,
    model_in_use: Option<&str>,
) -> Result<Measurement> {
    let models = run_context.models_of(agent.name, agent.definition)?;
    let in_use = models.acting.iter().find(|model| model_in_use == Some(model.name.as_str()));
    let acting = in_use.unwrap_or(&models.acting[0]);
    let checkpointing = models.checkpoint.as_ref().unwrap_or(acting);
    let capacities = [acting, checkpointing].map(|model| agent.run.assessment(&model.name).capacity(model));

    let style = agent.run.assessment(&acting.name).style(acting);
    let (tools, prompt_tools) = ToolRegistry::new(services, run_context, agent, style);
    let prefix = PromptPrefix::new(agent, prompt_tools, style);

    let unasked_servers = tools.servers().filter(|server| server.offer().is_none());
    let mut external_tools: Vec<String> = unasked_servers.map(|server| format!("MCP server {}", server.name)).collect();
    for name in &run_context.setup.extensions {
        // A hook is listed by a phrase, and a tool by its name.
        if text::is_name(name) && !run_context.config.extensions.tools.contains_key(name) {
            external_tools.push(format!("tool {name}"));
        }
    }

    let breakdown = Breakdown::new(agent, &prefix, &capacities);
    Ok(Measurement { model: acting.name.clone(), breakdown, external_tools })
}

/// The size of the tools whose schemas are not at hand. The journal has no schemas either, but it has the size of the
/// prompt for `step`, and all the rest of that prompt can be made again.
async fn external_tokens(services: &Services, id: &RunId, recorded: &RunState, step: &LastStep) -> Result<u64> {
    let Some(ratio) = step.ratio else { return Ok(0) };
    let whole = (step.input_tokens as f64 / ratio).round() as u64;

    let state = state_before(&services.store, id, recorded, step.seq).await?;
    let Some(agent) = state.agent(&step.key) else { return Ok(0) };
    let run_context = recorded_context(services, recorded)?;
    let rest = measure(services, &run_context, agent, Some(step.model.as_str()))?;
    Ok(whole.saturating_sub(rest.breakdown.total))
}
