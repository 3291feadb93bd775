//! Stages in a row. A reviewer or a person can send the work back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::runner::{Pending, StepRunner, outcome, step_assignment};
use super::{Strategy, check_list, check_repeats, max_rounds};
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
    /// The agent of stage `index`, unless that is an approval.
    fn agent(&self, index: usize) -> Option<&str> {
        if let Stage::Agent(name) = &self.stages[index] { Some(name) } else { None }
    }

    fn position(&self, name: &str) -> Option<usize> {
        (0..self.stages.len()).find(|index| self.agent(*index) == Some(name))
    }

    /// The review, if stage `index` is the one that gives it.
    fn review_at(&self, index: usize) -> Option<&Review> {
        self.review.as_ref().filter(|review| self.agent(index) == Some(review.by.as_str()))
    }

    /// The stages before `end` that produce work, as opposed to judging it.
    fn producers(&self, end: usize) -> impl DoubleEndedIterator<Item = usize> {
        (0..end).filter(|index| self.agent(*index).is_some() && self.review_at(*index).is_none())
    }

    fn check_review(&self, review: &Review) -> Option<Fault> {
        let Review { by, back_to, .. } = review;
        let Some(reviewer) = self.position(by) else {
            return Some(Fault::new("review/by", format!("`{by}` is not one of the stages")));
        };
        if self.position(back_to).is_none_or(|target| target >= reviewer) {
            return Some(Fault::new("review/back_to", format!("`{back_to}` is not a stage before `{by}`")));
        }
        None
    }
}

impl Strategy for Pipeline {
    fn agents(&self) -> Vec<(String, &str)> {
        let mut agents = Vec::new();
        for (index, stage) in self.stages.iter().enumerate() {
            if let Stage::Agent(name) = stage {
                agents.push((format!("stages/{index}"), name.as_str()));
            }
        }
        agents
    }

    fn faults(&self) -> Vec<Fault> {
        let names: Vec<String> = self.agents().into_iter().map(|(_, name)| name.to_owned()).collect();
        let mut faults = Vec::new();
        faults.extend(check_list("stages", &names, 1));
        if let Some(Stage::Approval { .. }) = self.stages.first() {
            faults.push(Fault::new("stages/0", "an approval needs a stage before it, whose work it is about"));
        }
        if let Some(review) = &self.review {
            faults.extend(self.check_review(review));
            faults.extend(check_repeats("review/rounds", review.rounds.map(Count::get)));
        }
        faults
    }

    fn outline(&self) -> String {
        let stages: Vec<&str> =
            (0..self.stages.len()).map(|index| self.agent(index).unwrap_or("(your approval)")).collect();
        let mut outline = format!("pipeline: {}", stages.join(" → "));
        if let Some(review) = &self.review {
            outline += &format!("; {} can send work back to {}", review.by, review.back_to);
        }
        outline
    }

    fn run<'a>(&'a self, runner: &mut StepRunner<'a>) -> Result<(Status, String), Pending> {
        let mut progress = Progress::new(self);
        while let Some(stage) = self.stages.get(progress.stage) {
            let next = match stage {
                Stage::Agent(name) => progress.run_agent(runner, name)?,
                Stage::Approval { approve } => progress.ask_approval(runner, approve)?,
            };
            match next {
                Next::Forward => progress.stage += 1,
                Next::Back { to, critic, reason } => {
                    progress.stage = to;
                    progress.round += 1;
                    progress.feedback = Some((critic, reason));
                }
                Next::Fail(result) => return Ok((Status::Failed, result)),
            }
        }
        Ok((Status::Completed, progress.work().to_owned()))
    }
}

/// How far the work has come through a pipeline. It is worked out anew from the reports each time.
struct Progress<'a> {
    pipeline: &'a Pipeline,
    /// The index of the current stage.
    stage: usize,
    /// It starts at 1, and grows each time that the work is sent back.
    round: u64,
    /// How often the reviewer has sent the work back.
    rejections: u64,
    /// Who has sent the work back and why, until the next agent has been told.
    feedback: Option<(&'a str, &'a str)>,
    /// One for each stage.
    latest: Vec<Option<StageResult<'a>>>,
}

/// What a stage gave when it last ran.
#[derive(Clone, Copy)]
struct StageResult<'a> {
    round: u64,
    report: &'a Report,
}

/// Where the work goes after a stage.
enum Next<'a> {
    Forward,
    Back { to: usize, critic: &'a str, reason: &'a str },
    Fail(String),
}

impl<'a> Progress<'a> {
    fn new(pipeline: &'a Pipeline) -> Self {
        Self { pipeline, stage: 0, round: 1, rejections: 0, feedback: None, latest: vec![None; pipeline.stages.len()] }
    }

    /// The result of the last stage before the current one that produces work.
    fn work(&self) -> &'a str {
        match self.pipeline.producers(self.stage).rev().find_map(|index| self.latest[index]) {
            Some(last) => &last.report.result,
            None => "",
        }
    }

    fn ask_approval(&self, runner: &mut StepRunner<'a>, question: &str) -> Result<Next<'a>, Pending> {
        let step = format!("round-{}/approval-{}", self.round, self.stage);
        let answer = runner.gate(&step, || format!("{}\n\n{question}", self.work()))?;
        let Answer::No { reason } = answer else { return Ok(Next::Forward) };
        if reason.is_empty() {
            return Ok(Next::Fail(format!("You turned this down:\n\n{}", self.work())));
        }
        let to = self.pipeline.producers(self.stage).next_back().unwrap_or(0);
        Ok(Next::Back { to, critic: "The user", reason })
    }

    fn run_agent(&mut self, runner: &mut StepRunner<'a>, name: &'a str) -> Result<Next<'a>, Pending> {
        let earlier = self.latest[self.stage];
        let continues = earlier.map(|earlier| runner.key_of(&format!("round-{}/{name}", earlier.round)));
        let step = format!("round-{}/{name}", self.round);
        let report = runner.step(&step, name, || Assignment { continues, ..self.assignment() })?;
        self.feedback = None;

        if !report.succeeded() {
            let (_, mut result) = outcome(report);
            if !self.work().is_empty() {
                result += &format!("\n\nThe work so far:\n\n{}", self.work());
            }
            return Ok(Next::Fail(result));
        }
        self.latest[self.stage] = Some(StageResult { round: self.round, report });

        match self.pipeline.review_at(self.stage) {
            Some(review) if !report.passed() => Ok(self.reject(review, report)),
            _ => Ok(Next::Forward),
        }
    }

    /// The reviewer's `verdict` sends the work back, unless that has happened too often.
    fn reject(&mut self, review: &'a Review, verdict: &'a Report) -> Next<'a> {
        self.rejections += 1;
        if self.rejections >= max_rounds(review.rounds) {
            return Next::Fail(format!(
                "{} did not pass the work in {}. {}\n\nThe last version:\n\n{}",
                review.by,
                text::count(self.rejections, "round"),
                verdict.result,
                self.work()
            ));
        }
        let to = self.pipeline.position(&review.back_to).unwrap_or(0);
        Next::Back { to, critic: &review.by, reason: &verdict.result }
    }

    /// What the current stage's agent is given to do.
    fn assignment(&self) -> Assignment {
        let pipeline = self.pipeline;
        let earlier = self.latest[self.stage];

        // An agent that has run before keeps its context, so it gets only the results that are newer than its own.
        let mut inputs = Vec::new();
        for index in pipeline.producers(self.stage) {
            if let Some(StageResult { report, .. }) = self.latest[index]
                && earlier.is_none_or(|earlier| earlier.report.seq < report.seq)
            {
                inputs.push((report.name.clone(), report));
            }
        }

        let is_reviewer = pipeline.review_at(self.stage).is_some();
        let is_last = pipeline.producers(pipeline.stages.len()).next_back() == Some(self.stage);
        let values = json!({
            "outline": pipeline.outline(),
            "reviews": is_reviewer,
            "again": earlier.is_some(),
            "feedback": self.feedback,
            "last": is_last,
        });
        let mut assignment = step_assignment("pipeline", &values, &inputs);
        assignment.keeps = true;
        if is_reviewer {
            assignment.added_tools.push("submit_verdict".to_owned());
        }
        assignment
    }
}
