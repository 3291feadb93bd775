//! Workers claim open tasks, and may post more, until none is left.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::runner::{Pending, StepRunner};
use super::team::Team;
use super::{Strategy, check_list, check_repeats, listed_agents, plan};
use crate::event::{PlannedTask, Status, TaskStatus};
use crate::state::RunState;
use crate::system::Fault;
use crate::templates::template;

/// A lead posts the first tasks. Whichever worker is free claims the next, and can post more.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Blackboard {
    lead: String,
    pub(super) workers: Vec<String>,
    /// How often a failed task is tried again. Defaults to 1.
    retries: Option<u8>,
}

impl Blackboard {
    fn free_workers(&self, run: &RunState) -> Vec<&String> {
        let mut free: Vec<&String> = self.workers.iter().collect();
        for (task, status) in run.tree.progress.tasks.values() {
            if *status == TaskStatus::Claimed {
                free.retain(|worker| **worker != task.agent);
            }
        }
        free
    }

    /// A task that names a worker is for that one alone.
    fn may_claim(&self, worker: &str, task: &PlannedTask) -> bool {
        task.agent == worker || !self.workers.contains(&task.agent)
    }
}

impl Strategy for Blackboard {
    fn agents(&self) -> Vec<(String, &str)> {
        let mut agents = vec![("lead".to_owned(), self.lead.as_str())];
        agents.extend(listed_agents("workers", &self.workers));
        agents
    }

    fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        faults.extend(check_list("workers", &self.workers, 1));
        faults.extend(check_repeats("retries", self.retries.map(u64::from)));
        faults
    }

    fn outline(&self) -> String {
        format!("blackboard: {} posts tasks, and {} claim them", self.lead, self.workers.join(", "))
    }

    fn run<'a>(&'a self, runner: &mut StepRunner<'a>) -> Result<(Status, String), Pending> {
        let mut team = Team::with_open_tasks(&self.lead, &self.workers, self.retries);
        let whole_request =
            PlannedTask { id: "request".to_owned(), task: template("unplanned", &json!({})), ..PlannedTask::default() };
        let planned = team.plan(runner, vec![whole_request])?;

        // Who claimed what depends on who was free, so it is read from the journal and never worked out again.
        let run = runner.run;
        let posted = &run.tree.progress.tasks;
        let mut tasks: Vec<PlannedTask> = posted.values().map(|(task, _)| task.clone()).collect();
        tasks.extend(planned.into_iter().filter(|task| !posted.contains_key(&task.id)));

        let mut free = self.free_workers(run);
        for task in plan::in_order(&tasks) {
            let is_claimed = posted.get(&task.id).is_some_and(|(_, status)| *status != TaskStatus::Open);
            if let Some(status) = team.blocked_status(task) {
                team.set_status(runner, task, status, None);
            } else if is_claimed {
                team.work_on(runner, task);
            } else if let Some(index) = free.iter().position(|worker| self.may_claim(worker, task)) {
                let worker = free.remove(index);
                team.work_on(runner, &PlannedTask { agent: worker.clone(), ..task.clone() });
            } else {
                team.set_status(runner, task, TaskStatus::Open, None);
            }
        }
        team.conclude(runner)
    }
}
