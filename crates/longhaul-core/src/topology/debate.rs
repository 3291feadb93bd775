//! Debaters speak in rounds until a moderator finds that they have converged. A judge then decides.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::runner::{Pending, StepRunner, outcome, step_assignment};
use super::{Strategy, check_list, check_repeats, listed_agents, max_rounds};
use crate::event::Status;
use crate::settings::Count;
use crate::state::Report;
use crate::system::Fault;

/// Debaters speak in turn, round after round, and a judge writes the result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Debate {
    debaters: Vec<String>,
    /// Ends the debate early once it has converged.
    moderator: Option<String>,
    judge: String,
    /// At most this many. Defaults to 3.
    rounds: Option<Count>,
}

impl Debate {
    /// The debaters, and then the moderator.
    fn speakers(&self) -> impl Iterator<Item = &String> {
        self.debaters.iter().chain(&self.moderator)
    }

    fn is_moderator(&self, name: &str) -> bool {
        self.moderator.as_deref() == Some(name)
    }

    /// What `name` says in `round`. It keeps its context, and is shown what was said since it last spoke.
    fn speak<'a>(
        &self,
        runner: &mut StepRunner<'a>,
        name: &str,
        round: u64,
        transcript: &[(String, &Report)],
    ) -> Result<&'a Report, Pending> {
        let earlier_self = runner.key_of(&format!("round-{}/{name}", round - 1));
        runner.step(&format!("round-{round}/{name}"), name, || {
            let last_spoke = transcript.iter().rposition(|(_, report)| report.name == name);
            let first_unheard = last_spoke.map_or(0, |index| index + 1);
            let values = json!({
                "round": round,
                "rounds": max_rounds(self.rounds),
                "moderates": self.is_moderator(name),
                "debaters": self.debaters,
            });

            let mut assignment = step_assignment("debate", &values, &transcript[first_unheard..]);
            assignment.keeps = true;
            if round > 1 {
                assignment.continues = Some(earlier_self);
            }
            if self.is_moderator(name) {
                assignment.added_tools.push("submit_verdict".to_owned());
            }
            assignment
        })
    }
}

impl Strategy for Debate {
    fn agents(&self) -> Vec<(String, &str)> {
        let mut agents = listed_agents("debaters", &self.debaters);
        if let Some(moderator) = &self.moderator {
            agents.push(("moderator".to_owned(), moderator.as_str()));
        }
        agents.push(("judge".to_owned(), self.judge.as_str()));
        agents
    }

    fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        faults.extend(check_list("debaters", &self.debaters, 2));
        if faults.is_empty() {
            let speakers: Vec<String> = self.speakers().cloned().collect();
            faults.extend(check_list("moderator", &speakers, 0));
        }
        faults.extend(check_repeats("rounds", self.rounds.map(Count::get)));
        faults
    }

    fn outline(&self) -> String {
        let moderator = self.moderator.as_ref().map(|name| format!(", moderated by {name}")).unwrap_or_default();
        format!("debate: {}{moderator}; {} decides", self.debaters.join(" against "), self.judge)
    }

    fn run<'a>(&'a self, runner: &mut StepRunner<'a>) -> Result<(Status, String), Pending> {
        let last_round = max_rounds(self.rounds);
        let mut transcript: Vec<(String, &Report)> = Vec::new();
        'debate: for round in 1..=last_round {
            for name in self.speakers() {
                // After the last round there is nothing left for a moderator to decide.
                if round == last_round && self.is_moderator(name) {
                    continue;
                }
                let report = self.speak(runner, name, round, &transcript)?;
                // A debate with one side missing would mislead the judge.
                if round == 1 && !self.is_moderator(name) && !report.succeeded() {
                    return Ok(outcome(report));
                }
                transcript.push((format!("{name}, round {round}"), report));
                if report.passed() {
                    break 'debate;
                }
            }
        }

        let assign = || step_assignment("deciding", &json!({"debate": true}), &transcript);
        let verdict = runner.step("verdict", &self.judge, assign)?;
        Ok(outcome(verdict))
    }
}
