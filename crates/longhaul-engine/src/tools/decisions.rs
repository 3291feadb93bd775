//! Tools that the runtime adds to an agent's own: loading more, and the decisions that steer a topology.

use longhaul_core::event::{Decision, Effect, Event, PlannedTask, Status, TaskStatus};
use longhaul_core::ids::ROOT;
use longhaul_core::text;
use longhaul_core::topology::check_plan;
use longhaul_tools::{Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallContext, PlannedCall, ToolEntry, ToolRegistry, worded};

const ANSWER_TOKENS: u64 = 500;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![
        ToolEntry::new("load_tools", load),
        ToolEntry::new("submit_verdict", verdict),
        ToolEntry::new("submit_plan", plan),
        ToolEntry::new("submit_vote", vote),
        ToolEntry::new("post_task", post),
    ]
}

/// Add a group of tools to yours.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LoadTools {
    group: String,
}

fn load(
    LoadTools { group }: LoadTools,
    &CallContext { agent, tools: ToolRegistry { toolset, mcp, .. }, .. }: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let outcome = match (toolset.on_demand.get(&group), toolset.group_of(&group)) {
        (Some(waiting), _) if waiting.is_vast => {
            let about = |name: &String| {
                mcp.tool(name).map(|(_, tool)| format!("\n{name}: {}", text::brief(&tool.spec.description, 100)))
            };
            Outcome::text(format!(
                "That is too many to load at once. Give one of these names as `group`:{}",
                String::from_iter(waiting.tools.iter().filter_map(about))
            ))
        }
        (Some(waiting), _) => {
            Outcome::text(format!("You now have: {}.", waiting.tools.join(", "))).with([Effect::Loaded { group }])
        }
        (None, Some(own)) => {
            Outcome::text(format!("You now have {group}.")).with([Effect::Loaded { group: own.to_owned() }])
        }
        (None, None) if agent.state.loaded.contains_key(&group) => Outcome::text(format!("You already have {group}.")),
        (None, None) => {
            let groups = Vec::from_iter(toolset.on_demand.keys().map(String::as_str)).join(", ");
            return Err(Failure(format!("The groups that you have yet to load are: {groups}.")));
        }
    };
    Ok(PlannedCall::read(async { Ok(outcome) }))
}

fn decide(decision: Decision, result: String) -> PlannedCall {
    let effects = [Effect::Decided { decision }, Effect::Concluded { status: Status::Completed, result }];
    PlannedCall::read(async {
        Ok(Outcome::text("Noted. If another call in this reply failed, decide again.").with(effects))
    })
}

/// Give your verdict. This ends your turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verdict {
    pass: bool,
    reason: String,
}

fn verdict(Verdict { pass, reason }: Verdict, _: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    if !pass && reason.trim().is_empty() {
        return Err(Failure("Say in `reason` what is to be put right.".to_owned()));
    }
    Ok(decide(Decision::Verdict { pass }, reason))
}

/// Give your plan. This ends your turn; you get the results when all tasks have ended.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    tasks: Vec<PlannedTask>,
}

fn plan(Plan { tasks }: Plan, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    check_plan(call.agent.run, &tasks).map_err(|problem| Failure(format!("The plan is not valid: {problem}.")))?;
    let ids = Vec::from_iter(tasks.iter().map(|task| task.id.as_str())).join(", ");
    Ok(decide(
        Decision::Plan { tasks },
        if ids.is_empty() { "No task is needed.".to_owned() } else { format!("The plan has these tasks: {ids}.") },
    ))
}

/// Cast your vote. This ends your turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Vote {
    answer: String,
    #[serde(default)]
    reason: String,
}

fn vote(Vote { answer, reason }: Vote, _: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let answer = worded("answer", answer, ANSWER_TOKENS)?;
    let result = if reason.trim().is_empty() { answer.clone() } else { format!("{answer}\n\nReason: {reason}") };
    Ok(decide(Decision::Vote { answer }, result))
}

/// Post a further task, for whichever worker is free.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PostTask {
    /// A short name that no other task has.
    id: String,
    task: String,
    /// The ids of the tasks whose results it needs.
    #[serde(default)]
    after: Vec<String>,
}

fn post(PostTask { id, task, after }: PostTask, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let task = PlannedTask { id, task, after, agent: String::new() };
    check_plan(call.agent.run, std::slice::from_ref(&task))
        .map_err(|problem| Failure(format!("Not posted: {problem}.")))?;
    let posted = Event::TaskUpdated { task, status: TaskStatus::Open, on_board: false };
    Ok(PlannedCall::record(vec![(ROOT.to_owned(), posted)], "Posted."))
}
