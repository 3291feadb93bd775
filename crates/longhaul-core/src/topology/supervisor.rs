//! A lead's plan becomes a graph of tasks. Those that do not need each other run at once.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::plan::{self, Standings, Team};
use super::{Conductor, Pending, Shape, count_fault, list_fault, listed};
use crate::event::{PlannedTask, Status};
use crate::system::Fault;
use crate::templates::template;

/// A lead plans tasks for its workers, and writes the result from theirs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supervisor {
    lead: String,
    pub(super) workers: Vec<String>,
    /// How often a failed task is tried again. Defaults to 1.
    retries: Option<u8>,
    /// The plan to follow if the lead cannot make one. Defaults to each worker in turn.
    fallback: Option<Vec<PlannedTask>>,
}

impl Supervisor {
    fn each_in_turn(&self) -> Vec<PlannedTask> {
        let task = |(at, name): (usize, &String)| PlannedTask {
            id: name.clone(),
            agent: name.clone(),
            task: template("unplanned", &json!({})),
            after: self.workers[..at].to_vec(),
        };
        self.workers.iter().enumerate().map(task).collect()
    }
}

impl Shape for Supervisor {
    fn agents(&self) -> Vec<(String, &str)> {
        std::iter::once(("lead".to_owned(), self.lead.as_str())).chain(listed("workers", &self.workers)).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        let fallback = self.fallback.as_ref().and_then(|tasks| plan::check(tasks, &self.workers, true).err());
        let workers = list_fault("workers", &Vec::from_iter(self.workers.iter().map(String::as_str)), 1);
        let retries = count_fault("retries", self.retries.map(u64::from));
        [workers, retries, fallback.map(|problem| Fault::new("fallback", problem))].into_iter().flatten().collect()
    }

    fn outline(&self) -> String {
        format!("supervisor: {} plans for {}", self.lead, self.workers.join(", "))
    }

    fn play<'a>(&'a self, conductor: &mut Conductor<'a>) -> Result<(Status, String), Pending> {
        let team = Team { lead: &self.lead, workers: &self.workers, retries: self.retries, is_open: false };
        let tasks = team.plan(conductor, self.fallback.clone().unwrap_or_else(|| self.each_in_turn()))?;
        let mut standings = Standings::default();
        for task in plan::in_order(&tasks) {
            let standing = match standings.hindrance(task) {
                Some(status) => (status, None),
                None => team.attempt(conductor, task, &standings),
            };
            standings.note(conductor, task, standing);
        }
        team.conclude(conductor, &standings)
    }
}
