//! Tools that the runtime adds to an agent's own: loading more, and the decisions that steer a topology.

use longhaul_core::delegation::{Decision, PlannedTask, ROOT, TaskStatus};
use longhaul_core::event::{Effect, Event, Status};
use longhaul_core::text;
use longhaul_core::topology::check_plan;
use longhaul_tools::{Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Move, Occasion, Tool, worded};

const ANSWER_TOKENS: u64 = 500;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("load_tools", load),
        Tool::new("submit_verdict", verdict),
        Tool::new("submit_plan", plan),
        Tool::new("submit_vote", vote),
        Tool::new("post_task", post),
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
    &Occasion { seat, toolset, remote, .. }: &Occasion<'_>,
) -> Result<Move, Failure> {
    let outcome = match (toolset.on_demand.get(&group), toolset.group_of(&group)) {
        (Some(waiting), _) if waiting.is_vast => {
            let about = |name: &String| {
                remote.tool(name).map(|(_, tool)| format!("\n{name}: {}", text::brief(&tool.spec.description, 100)))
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
        (None, None) if seat.agent.loaded.contains_key(&group) => Outcome::text(format!("You already have {group}.")),
        (None, None) => {
            let groups = Vec::from_iter(toolset.on_demand.keys().map(String::as_str)).join(", ");
            return Err(Failure(format!("The groups that you have yet to load are: {groups}.")));
        }
    };
    Ok(Move::read(async { Ok(outcome) }))
}

fn decide(decision: Decision, result: String) -> Move {
    let effects = [Effect::Decided { decision }, Effect::Concluded { status: Status::Completed, result }];
    Move::read(async { Ok(Outcome::text("Noted. If another call in this reply failed, decide again.").with(effects)) })
}

/// Give your verdict. This ends your turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verdict {
    pass: bool,
    reason: String,
}

fn verdict(Verdict { pass, reason }: Verdict, _: &Occasion<'_>) -> Result<Move, Failure> {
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

fn plan(Plan { tasks }: Plan, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    check_plan(occasion.seat.run, &tasks).map_err(|problem| Failure(format!("The plan is not valid: {problem}.")))?;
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

fn vote(Vote { answer, reason }: Vote, _: &Occasion<'_>) -> Result<Move, Failure> {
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

fn post(PostTask { id, task, after }: PostTask, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    let task = PlannedTask { id, task, after, agent: String::new() };
    check_plan(occasion.seat.run, std::slice::from_ref(&task))
        .map_err(|problem| Failure(format!("Not posted: {problem}.")))?;
    let posted = Event::TaskUpdated { task, status: TaskStatus::Open, on_board: false };
    Ok(Move::record(vec![(ROOT.to_owned(), posted)], "Posted."))
}
