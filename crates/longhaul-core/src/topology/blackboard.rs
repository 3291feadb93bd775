//! Workers claim open tasks, and may post more, until none is left.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::plan::{self, Standings, Team};
use super::{Conductor, Pending, Shape, count_fault, list_fault, listed};
use crate::event::{PlannedTask, Status, TaskStatus};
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

impl Shape for Blackboard {
    fn agents(&self) -> Vec<(String, &str)> {
        std::iter::once(("lead".to_owned(), self.lead.as_str())).chain(listed("workers", &self.workers)).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        let workers = list_fault("workers", &Vec::from_iter(self.workers.iter().map(String::as_str)), 1);
        workers.into_iter().chain(count_fault("retries", self.retries.map(u64::from))).collect()
    }

    fn outline(&self) -> String {
        format!("blackboard: {} posts tasks, and {} claim them", self.lead, self.workers.join(", "))
    }

    fn play<'a>(&'a self, conductor: &mut Conductor<'a>) -> Result<(Status, String), Pending> {
        let team = Team { lead: &self.lead, workers: &self.workers, retries: self.retries, is_open: true };
        let whole =
            PlannedTask { id: "request".to_owned(), task: template("unplanned", &json!({})), ..PlannedTask::default() };
        let first = team.plan(conductor, vec![whole])?;
        // Who claimed what depends on who was free, so it is read from the journal and never worked out again.
        let posted = &conductor.run.tree.progress.tasks;
        let unposted = first.into_iter().filter(|task| !posted.contains_key(&task.id));
        let tasks: Vec<PlannedTask> = posted.values().map(|(task, _)| task.clone()).chain(unposted).collect();
        let is_busy = |worker: &String| {
            posted.values().any(|(task, status)| task.agent == *worker && *status == TaskStatus::Claimed)
        };
        let mut free: Vec<&String> = self.workers.iter().filter(|worker| !is_busy(worker)).collect();

        let mut standings = Standings::default();
        for task in plan::in_order(&tasks) {
            let (mut task, is_open) =
                (task.clone(), posted.get(&task.id).is_none_or(|(_, status)| *status == TaskStatus::Open));
            let taker = free.iter().position(|worker| task.agent == **worker || !self.workers.contains(&task.agent));
            let standing = match (standings.hindrance(&task), taker) {
                (Some(status), _) => (status, None),
                (None, None) if is_open => (TaskStatus::Open, None),
                (None, taker) => {
                    if let Some(taker) = taker.filter(|_| is_open) {
                        task.agent = free.remove(taker).clone();
                    }
                    team.attempt(conductor, &task, &standings)
                }
            };
            standings.note(conductor, &task, standing);
        }
        team.conclude(conductor, &standings)
    }
}
