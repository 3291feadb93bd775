//! Stages in a row. A reviewer or a person can send the work back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Conductor, Pending, Shape, brief, count_fault, list_fault, outcome, rounds};
use crate::event::{Answer, Assignment, Status};
use crate::settings::Count;
use crate::state::Report;
use crate::system::Fault;
use crate::text;

/// Each stage works on the results of those before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pipeline {
    stages: Vec<Stage>,
    review: Option<Review>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "a stage is an agent's name, or {approve: QUESTION}")]
enum Stage {
    Agent(String),
    /// A person must say yes to the work so far. A no with a reason sends it back.
    Approval {
        approve: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Review {
    /// The stage that gives the verdict.
    by: String,
    /// The earlier stage that rejected work goes back to.
    back_to: String,
    /// How many rejections end the run as failed. Defaults to 3.
    rounds: Option<Count>,
}

impl Pipeline {
    fn agent(&self, at: usize) -> Option<&str> {
        if let Stage::Agent(name) = &self.stages[at] { Some(name) } else { None }
    }

    fn position(&self, name: &str) -> Option<usize> {
        (0..self.stages.len()).find(|at| self.agent(*at) == Some(name))
    }

    fn review_at(&self, at: usize) -> Option<&Review> {
        self.review.as_ref().filter(|review| self.agent(at) == Some(&review.by))
    }

    /// The stages before `end` that produce work, as opposed to judging it.
    fn makers(&self, end: usize) -> impl DoubleEndedIterator<Item = usize> {
        (0..end).filter(|at| self.agent(*at).is_some() && self.review_at(*at).is_none())
    }
}

impl Shape for Pipeline {
    fn agents(&self) -> Vec<(String, &str)> {
        (0..self.stages.len()).filter_map(|at| Some((format!("stages/{at}"), self.agent(at)?))).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        let mut faults =
            Vec::from_iter(list_fault("stages", &Vec::from_iter(self.agents().into_iter().map(|(_, name)| name)), 1));
        if let Some(Stage::Approval { .. }) = self.stages.first() {
            faults.push(Fault::new("stages/0", "an approval needs a stage before it, whose work it is about"));
        }
        let Some(Review { by, back_to, rounds }) = &self.review else { return faults };
        match (self.position(by), self.position(back_to)) {
            (None, _) => faults.push(Fault::new("review/by", format!("`{by}` is not one of the stages"))),
            (Some(reviewer), Some(target)) if target < reviewer => {}
            _ => faults.push(Fault::new("review/back_to", format!("`{back_to}` is not a stage before `{by}`"))),
        }
        faults.extend(count_fault("review/rounds", rounds.map(Count::get)));
        faults
    }

    fn outline(&self) -> String {
        let stages = Vec::from_iter((0..self.stages.len()).map(|at| self.agent(at).unwrap_or("(your approval)")));
        let review =
            self.review.as_ref().map(|review| format!("; {} can send work back to {}", review.by, review.back_to));
        format!("pipeline: {}{}", stages.join(" → "), review.unwrap_or_default())
    }

    fn play<'a>(&'a self, conductor: &mut Conductor<'a>) -> Result<(Status, String), Pending> {
        // For each stage, the round in which it last ran and its report.
        let mut latest: Vec<Option<(u64, &Report)>> = vec![None; self.stages.len()];
        let (mut at, mut round, mut rejections, mut sent_back) = (0, 1, 0, None);
        let work = |latest: &[Option<(u64, &'a Report)>], end: usize| {
            self.makers(end).rev().find_map(|at| latest[at]).map_or("", |(_, report)| report.result.as_str())
        };
        while at < self.stages.len() {
            let (target, critic, reason) = match &self.stages[at] {
                Stage::Approval { approve } => {
                    let question = || format!("{}\n\n{approve}", work(&latest, at));
                    match conductor.gate(&format!("round-{round}/approval-{at}"), question)? {
                        Answer::No { reason } if reason.is_empty() => {
                            return Ok((Status::Failed, format!("You turned this down:\n\n{}", work(&latest, at))));
                        }
                        Answer::No { reason } => (self.makers(at).next_back(), "The user", reason),
                        _ => {
                            at += 1;
                            continue;
                        }
                    }
                }
                Stage::Agent(name) => {
                    let (review, earlier, feedback) = (self.review_at(at), latest[at], sent_back.take());
                    let report = conductor.step(&format!("round-{round}/{name}"), name, || {
                        let is_new = |report: &Report| earlier.is_none_or(|(_, own)| own.seq < report.seq);
                        let inputs = self.makers(at).filter_map(|at| latest[at]).filter(|(_, report)| is_new(report));
                        let inputs = Vec::from_iter(inputs.map(|(_, report)| (report.name.clone(), report)));
                        let is_last = self.makers(self.stages.len()).next_back() == Some(at);
                        let values = json!({"outline": self.outline(), "reviews": review.is_some(), "again": earlier.is_some(), "feedback": feedback, "last": is_last});
                        Assignment {
                            added_tools: Vec::from_iter(review.map(|_| "submit_verdict".to_owned())),
                            continues: earlier.map(|(round, _)| format!("round-{round}/{name}")),
                            keeps: true,
                            ..brief("pipeline", &values, &inputs)
                        }
                    })?;
                    if !report.succeeded() {
                        let (status, problem) = outcome(report);
                        let so_far = Some(work(&latest, at)).filter(|work| !work.is_empty());
                        return Ok((
                            status,
                            problem + &so_far.map(|work| format!("\n\nThe work so far:\n\n{work}")).unwrap_or_default(),
                        ));
                    }
                    latest[at] = Some((round, report));
                    let Some(review) = review.filter(|_| !report.passed()) else {
                        at += 1;
                        continue;
                    };
                    rejections += 1;
                    if rejections >= rounds(review.rounds) {
                        let (rounds, work) = (text::count(rejections, "round"), work(&latest, at));
                        return Ok((
                            Status::Failed,
                            format!(
                                "{name} did not pass the work in {rounds}. {}\n\nThe last version:\n\n{work}",
                                report.result
                            ),
                        ));
                    }
                    (self.position(&review.back_to), name.as_str(), &report.result)
                }
            };
            (at, round, sent_back) = (target.unwrap_or(0), round + 1, Some((critic, reason)));
        }
        Ok((Status::Completed, work(&latest, at).to_owned()))
    }
}
