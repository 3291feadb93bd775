//! Independent attempts at the same request, then a tally or a judge.

use std::cmp::Reverse;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::runner::{Pending, StepRunner, outcome, step_assignment};
use super::{Strategy, check_list, check_repeats, listed_agents};
use crate::event::{Assignment, Decision, Status};
use crate::settings::Count;
use crate::state::Report;
use crate::system::Fault;
use crate::text;

/// Unless `attempts` is given, there are at least this many.
const MIN_DEFAULT_ATTEMPTS: usize = 3;
/// How much of each answer the count of the votes shows.
const MAX_ANSWER_CHARACTERS: usize = 80;

/// Several attempts that see nothing of each other. The commonest answer wins, unless there is a judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Vote {
    voters: Vec<String>,
    /// How many attempts, dealt to the voters in turn. Defaults to one each, and at least 3.
    attempts: Option<Count>,
    /// Reads the attempts, and writes the result.
    judge: Option<String>,
}

impl Vote {
    fn attempts(&self) -> usize {
        match self.attempts {
            Some(count) => count.get() as usize,
            None => self.voters.len().max(MIN_DEFAULT_ATTEMPTS),
        }
    }

    fn voter_assignment(&self) -> Assignment {
        let is_tallied = self.judge.is_none();
        let mut assignment = step_assignment("vote", &json!({"tallied": is_tallied}), &[]);
        assignment.isolated = true;
        if is_tallied {
            assignment.added_tools.push("submit_vote".to_owned());
        }
        assignment
    }
}

impl Strategy for Vote {
    fn agents(&self) -> Vec<(String, &str)> {
        let mut agents = listed_agents("voters", &self.voters);
        if let Some(judge) = &self.judge {
            agents.push(("judge".to_owned(), judge.as_str()));
        }
        agents
    }

    fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        faults.extend(check_list("voters", &self.voters, 1));
        faults.extend(check_repeats("attempts", Some(self.attempts() as u64)));
        faults
    }

    fn outline(&self) -> String {
        let end = match &self.judge {
            Some(judge) => format!("{judge} decides"),
            None => "the commonest answer wins".to_owned(),
        };
        format!("vote: {} by {}; {end}", text::count(self.attempts() as u64, "attempt"), self.voters.join(", "))
    }

    fn run<'a>(&'a self, runner: &mut StepRunner<'a>) -> Result<(Status, String), Pending> {
        // All are started before any is waited for.
        let mut attempts = Vec::new();
        for (number, voter) in (1..=self.attempts()).zip(self.voters.iter().cycle()) {
            if let Ok(report) = runner.step(&format!("attempt-{number}"), voter, || self.voter_assignment()) {
                attempts.push((format!("attempt {number}"), report));
            }
        }
        if attempts.len() < self.attempts() {
            return Err(Pending);
        }

        if attempts.iter().all(|(_, report)| !report.succeeded()) {
            let (_, first) = attempts[0];
            return Ok(outcome(first));
        }
        let Some(judge) = &self.judge else { return Ok(tally(&attempts)) };
        let verdict = runner.step("verdict", judge, || step_assignment("deciding", &json!({}), &attempts))?;
        Ok(outcome(verdict))
    }
}

/// Finds the commonest answer. At least one of `attempts` has succeeded.
fn tally(attempts: &[(String, &Report)]) -> (Status, String) {
    let mut by_answer: IndexMap<String, Vec<&Report>> = IndexMap::new();
    for (_, report) in attempts {
        if report.succeeded() {
            by_answer.entry(normalise(answer(report))).or_default().push(report);
        }
    }
    let mut groups: Vec<Vec<&Report>> = by_answer.into_values().collect();
    groups.sort_by_key(|group| Reverse(group.len()));

    let mut counts = Vec::new();
    for group in &groups {
        counts.push(format!("{} for \"{}\"", group.len(), text::brief(answer(group[0]), MAX_ANSWER_CHARACTERS)));
    }
    let count = format!("Of {}: {}.", text::count(attempts.len() as u64, "attempt"), counts.join(", "));

    let winners = &groups[0];
    if groups.get(1).is_some_and(|second| second.len() == winners.len()) {
        return (Status::Failed, format!("The vote is tied. {count} More attempts, or a `judge`, would settle it."));
    }
    (Status::Completed, format!("{}\n\n{count}", winners[0].result))
}

fn answer(report: &Report) -> &str {
    if let Some(Decision::Vote { answer }) = &report.decision { answer } else { &report.result }
}

/// The form in which answers are compared. Case, width, spacing and a full stop make no difference.
fn normalise(answer: &str) -> String {
    let lowercase = answer.nfkc().collect::<String>().to_lowercase();
    let words: Vec<&str> = lowercase.split_whitespace().collect();
    let plain = words.join(" ").trim_end_matches(['.', '。']).to_owned();
    normalise_number(&plain).unwrap_or(plain)
}

/// If `text` is a number, that number without commas between its thousands, and without zeros at the end of a fraction.
fn normalise_number(text: &str) -> Option<String> {
    let whole_part = text.split('.').next()?;
    let commas_mark_thousands = whole_part.split(',').skip(1).all(|group| group.len() == 3);
    let digits = text.replace(',', "");
    if !commas_mark_thousands || digits.parse::<f64>().is_err() || digits.contains('e') {
        return None;
    }
    if digits.contains('.') {
        return Some(digits.trim_end_matches('0').trim_end_matches('.').to_owned());
    }
    Some(digits)
}
