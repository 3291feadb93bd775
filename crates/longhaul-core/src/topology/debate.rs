//! Debaters speak in rounds until a moderator finds that they have converged. A judge then decides.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Conductor, Pending, Shape, brief, count_fault, list_fault, listed, outcome, rounds};
use crate::event::{Assignment, Status};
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

impl Shape for Debate {
    fn agents(&self) -> Vec<(String, &str)> {
        let moderator = self.moderator.as_deref().map(|name| ("moderator".to_owned(), name));
        listed("debaters", &self.debaters).chain(moderator).chain([("judge".to_owned(), self.judge.as_str())]).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        let speakers = Vec::from_iter(self.debaters.iter().chain(&self.moderator).map(String::as_str));
        let debaters = list_fault("debaters", &speakers[..self.debaters.len()], 2)
            .or_else(|| list_fault("moderator", &speakers, 0));
        debaters.into_iter().chain(count_fault("rounds", self.rounds.map(Count::get))).collect()
    }

    fn outline(&self) -> String {
        let moderator = self.moderator.as_ref().map(|name| format!(", moderated by {name}")).unwrap_or_default();
        format!("debate: {}{moderator}; {} decides", self.debaters.join(" against "), self.judge)
    }

    fn play<'a>(&'a self, conductor: &mut Conductor<'a>) -> Result<(Status, String), Pending> {
        let (last, mut transcript) = (rounds(self.rounds), Vec::<(String, &Report)>::new());
        'debate: for round in 1..=last {
            // After the last round there is nothing left for a moderator to decide.
            for name in self.debaters.iter().chain(self.moderator.iter().filter(|_| round < last)) {
                let moderates = self.moderator.as_ref() == Some(name);
                let report = conductor.step(&format!("round-{round}/{name}"), name, || {
                    let unheard =
                        transcript.iter().rposition(|(_, report)| report.name == *name).map_or(0, |own| own + 1);
                    let values =
                        json!({"round": round, "rounds": last, "moderates": moderates, "debaters": self.debaters});
                    Assignment {
                        added_tools: Vec::from_iter(moderates.then(|| "submit_verdict".to_owned())),
                        continues: (round > 1).then(|| format!("round-{}/{name}", round - 1)),
                        keeps: true,
                        ..brief("debate", &values, &transcript[unheard..])
                    }
                })?;
                // A debate with one side missing would mislead the judge.
                if !moderates && !report.succeeded() && round == 1 {
                    return Ok(outcome(report));
                }
                transcript.push((format!("{name}, round {round}"), report));
                if report.passed() {
                    break 'debate;
                }
            }
        }
        conductor.step("verdict", &self.judge, || brief("deciding", &json!({"debate": true}), &transcript)).map(outcome)
    }
}
