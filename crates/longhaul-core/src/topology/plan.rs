//! What the supervisor and the blackboard share: a lead's plan, its tasks' attempts, and the lead's closing account.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Conductor, Pending, Topology, brief, outcome};
use crate::event::{Assignment, Decision, Event, PlannedTask, Status, TaskStatus};
use crate::ids::ROOT;
use crate::state::{Report, RunState};
use crate::text;

const MAX_TASKS: usize = 100;
const MAX_ID_CHARACTERS: usize = 40;
const PLAN: &str = "plan";

/// Says what is wrong with adding `tasks` to those that the run's topology has.
pub fn check_plan(run: &RunState, tasks: &[PlannedTask]) -> Result<(), String> {
    let (workers, needs_agent) = match run.setup.topology() {
        Some(Topology::Supervisor(supervisor)) => (&supervisor.workers, true),
        Some(Topology::Blackboard(blackboard)) => (&blackboard.workers, false),
        _ => return Err("this run has no plan".to_owned()),
    };
    let known = run.tree.progress.tasks.values().map(|(task, _)| task);
    check(&Vec::from_iter(known.chain(tasks).cloned()), workers, needs_agent)
}

pub(super) fn check(tasks: &[PlannedTask], workers: &[String], needs_agent: bool) -> Result<(), String> {
    if tasks.len() > MAX_TASKS {
        return Err(format!("a plan has at most {MAX_TASKS} tasks"));
    }
    let mut ids = BTreeSet::new();
    for PlannedTask { id, agent, task, after } in tasks {
        let is_plain = id.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
        if !is_plain || !(1..=MAX_ID_CHARACTERS).contains(&id.chars().count()) {
            return Err(format!("the id `{id}` is not 1 to {MAX_ID_CHARACTERS} letters, digits, `_`, `-` or `.`"));
        } else if !ids.insert(id) {
            return Err(format!("two tasks have the id `{id}`"));
        } else if !workers.contains(agent) && (needs_agent || !agent.is_empty()) {
            return Err(format!("the `agent` of `{id}` must be one of: {}", workers.join(", ")));
        } else if task.trim().is_empty() {
            return Err(format!("`{id}` does not say what to do"));
        } else if let Some(missing) = after.iter().find(|other| !tasks.iter().any(|task| task.id == **other)) {
            return Err(format!("`{id}` comes after `{missing}`, which is not in the plan"));
        }
    }
    for task in in_order(tasks) {
        ids.remove(&task.id);
    }
    if ids.is_empty() {
        return Ok(());
    }
    Err(format!(
        "a cycle in `after` means that these could never start: {}",
        Vec::from_iter(ids.into_iter().cloned()).join(", ")
    ))
}

/// Each task after those that it needs. Tasks in or behind a cycle are left out.
pub(super) fn in_order(tasks: &[PlannedTask]) -> Vec<&PlannedTask> {
    let (mut ordered, mut placed) = (Vec::new(), BTreeSet::new());
    while let Some(next) =
        tasks.iter().find(|task| !placed.contains(&task.id) && task.after.iter().all(|id| placed.contains(id)))
    {
        placed.insert(&next.id);
        ordered.push(next);
    }
    ordered
}

/// Where each task stands that has been looked at, with its last report.
#[derive(Default)]
pub(super) struct Standings<'a>(Vec<(String, TaskStatus, Option<&'a Report>)>);

impl<'a> Standings<'a> {
    fn of(&self, id: &str) -> Option<(TaskStatus, Option<&'a Report>)> {
        self.0.iter().find(|(known, ..)| known == id).map(|(_, status, report)| (*status, *report))
    }

    /// What holds `task` up: `Skipped` for good, or `Open` for now.
    pub(super) fn hindrance(&self, task: &PlannedTask) -> Option<TaskStatus> {
        let statuses = || task.after.iter().map(|id| self.of(id).map_or(TaskStatus::Open, |(status, _)| status));
        if statuses().any(|status| matches!(status, TaskStatus::Failed | TaskStatus::Skipped)) {
            return Some(TaskStatus::Skipped);
        }
        statuses().any(|status| status != TaskStatus::Done).then_some(TaskStatus::Open)
    }

    pub(super) fn note(
        &mut self,
        conductor: &mut Conductor<'a>,
        task: &PlannedTask,
        (status, report): (TaskStatus, Option<&'a Report>),
    ) {
        conductor.announce(task, status);
        self.0.push((task.id.clone(), status, report));
    }

    fn results<'b>(&self, ids: impl Iterator<Item = &'b String>) -> Vec<(String, &'a Report)> {
        let result = |id: &String| self.of(id)?.1.map(|report| (format!("task {id}, by {}", report.name), report));
        ids.filter_map(result).collect()
    }
}

/// A lead with its workers.
pub(super) struct Team<'a> {
    pub(super) lead: &'a str,
    pub(super) workers: &'a [String],
    pub(super) retries: Option<u8>,
    /// Whether tasks are open to any worker, and workers may add more.
    pub(super) is_open: bool,
}

impl<'a> Team<'a> {
    /// The lead's plan, or `fallback` if it could not make one.
    pub(super) fn plan(
        &self,
        conductor: &mut Conductor<'a>,
        fallback: Vec<PlannedTask>,
    ) -> Result<Vec<PlannedTask>, Pending> {
        let run = conductor.run;
        let report = conductor.step(PLAN, self.lead, || {
            let about = |name: &'a String| (name, run.setup.system.agents.get(name).map(|agent| &agent.description));
            let values = json!({"workers": Vec::from_iter(self.workers.iter().map(about)), "open": self.is_open});
            Assignment { added_tools: vec!["submit_plan".to_owned()], keeps: true, ..brief("planning", &values, &[]) }
        })?;
        if let Some(Decision::Plan { tasks }) = report.decision.as_ref().filter(|_| report.succeeded()) {
            return Ok(tasks.clone());
        }
        if run.tree.progress.tasks.is_empty() {
            let (from, to) = (format!("{}'s planning", self.lead), "the fallback plan".to_owned());
            conductor
                .events
                .push((ROOT.to_owned(), Event::FellBack { from, to, reason: text::brief(&report.result, 200) }));
        }
        Ok(fallback)
    }

    /// Has `task`'s agent do it. After a failure, a fresh one tries with what the last left behind.
    pub(super) fn attempt(
        &self,
        conductor: &mut Conductor<'a>,
        task: &PlannedTask,
        standings: &Standings<'a>,
    ) -> (TaskStatus, Option<&'a Report>) {
        let mut failed = None;
        for attempt in 0..=self.retries.unwrap_or(1) {
            let key =
                if attempt == 0 { format!("task/{}", task.id) } else { format!("task/{}/retry-{attempt}", task.id) };
            let assign = || {
                let mut inputs = standings.results(task.after.iter());
                inputs.extend(failed.map(|report| ("the last attempt at your task".to_owned(), report)));
                let values = json!({"task": task, "lead": self.lead, "open": self.is_open, "again": failed.is_some()});
                Assignment {
                    title: format!("task {}: {}", task.id, task.task),
                    added_tools: Vec::from_iter(self.is_open.then(|| "post_task".to_owned())),
                    ..brief("working", &values, &inputs)
                }
            };
            match conductor.step(&key, &task.agent, assign) {
                Err(Pending) => return (TaskStatus::Claimed, None),
                Ok(report) if report.succeeded() => return (TaskStatus::Done, Some(report)),
                Ok(report) => failed = Some(report),
            }
        }
        (TaskStatus::Failed, failed)
    }

    /// Once every task has ended, the lead writes the result.
    pub(super) fn conclude(
        &self,
        conductor: &mut Conductor<'a>,
        standings: &Standings<'a>,
    ) -> Result<(Status, String), Pending> {
        let with = |wanted: TaskStatus| {
            Vec::from_iter(standings.0.iter().filter(|(_, status, _)| *status == wanted).map(|(id, ..)| id))
        };
        if !with(TaskStatus::Open).is_empty() || !with(TaskStatus::Claimed).is_empty() {
            return Err(Pending);
        }
        let has_planned = conductor.run.tree.report(ROOT, &conductor.whole_key(PLAN)).is_some_and(Report::succeeded);
        let report = conductor.step("result", self.lead, || {
            let values = json!({"empty": standings.0.is_empty(), "failed": with(TaskStatus::Failed), "skipped": with(TaskStatus::Skipped)});
            let results = standings.results(standings.0.iter().map(|(id, ..)| id));
            Assignment { continues: has_planned.then(|| PLAN.to_owned()), ..brief("concluding", &values, &results) }
        })?;
        // Whatever the lead writes, a run in which nothing got done has not succeeded.
        let (status, result) = outcome(report);
        Ok((if with(TaskStatus::Done).is_empty() && !standings.0.is_empty() { Status::Failed } else { status }, result))
    }
}
