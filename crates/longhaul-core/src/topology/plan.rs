//! A lead's plan, in the supervisor and the blackboard: what makes it valid, and the order of its tasks.

use std::collections::BTreeSet;

use super::Topology;
use crate::event::PlannedTask;
use crate::state::RunState;

const MAX_TASKS: usize = 100;
const MAX_ID_CHARACTERS: usize = 40;

/// Says what is wrong with adding `tasks` to those that the run's topology has.
pub fn check_plan(run: &RunState, tasks: &[PlannedTask]) -> Result<(), String> {
    let (workers, needs_agent) = match run.setup.topology() {
        Some(Topology::Supervisor(supervisor)) => (&supervisor.workers, true),
        Some(Topology::Blackboard(blackboard)) => (&blackboard.workers, false),
        _ => return Err("this run has no plan".to_owned()),
    };
    let known = run.tree.progress.tasks.values().map(|(task, _)| task);
    let all: Vec<PlannedTask> = known.chain(tasks).cloned().collect();
    check(&all, workers, needs_agent)
}

/// With `needs_agent`, every task must name its worker.
pub(super) fn check(tasks: &[PlannedTask], workers: &[String], needs_agent: bool) -> Result<(), String> {
    if tasks.len() > MAX_TASKS {
        return Err(format!("a plan has at most {MAX_TASKS} tasks"));
    }

    let mut ids = BTreeSet::new();
    for PlannedTask { id, agent, task, after } in tasks {
        if !is_valid_id(id) {
            return Err(format!("the id `{id}` is not 1 to {MAX_ID_CHARACTERS} letters, digits, `_`, `-` or `.`"));
        }
        if !ids.insert(id.as_str()) {
            return Err(format!("two tasks have the id `{id}`"));
        }
        if !workers.contains(agent) && (needs_agent || !agent.is_empty()) {
            return Err(format!("the `agent` of `{id}` must be one of: {}", workers.join(", ")));
        }
        if task.trim().is_empty() {
            return Err(format!("`{id}` does not say what to do"));
        }
        if let Some(missing) = after.iter().find(|needed| !tasks.iter().any(|other| other.id == **needed)) {
            return Err(format!("`{id}` comes after `{missing}`, which is not in the plan"));
        }
    }

    for task in in_order(tasks) {
        ids.remove(task.id.as_str());
    }
    if !ids.is_empty() {
        let stuck: Vec<&str> = ids.into_iter().collect();
        return Err(format!("a cycle in `after` means that these could never start: {}", stuck.join(", ")));
    }
    Ok(())
}

fn is_valid_id(id: &str) -> bool {
    let is_plain = id.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    is_plain && (1..=MAX_ID_CHARACTERS).contains(&id.chars().count())
}

/// Each task after those that it needs. Tasks in or behind a cycle are left out.
pub(super) fn in_order(tasks: &[PlannedTask]) -> Vec<&PlannedTask> {
    let mut ordered = Vec::new();
    let mut placed = BTreeSet::new();
    while let Some(next) = tasks.iter().find(|task| is_ready(task, &placed)) {
        placed.insert(next.id.as_str());
        ordered.push(next);
    }
    ordered
}

fn is_ready(task: &PlannedTask, placed: &BTreeSet<&str>) -> bool {
    !placed.contains(task.id.as_str()) && task.after.iter().all(|id| placed.contains(id.as_str()))
}
