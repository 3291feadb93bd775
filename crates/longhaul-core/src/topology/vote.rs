//! Independent attempts at the same request, then a tally or a judge.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::{Conductor, Pending, Shape, brief, count_fault, list_fault, listed, outcome};
use crate::event::{Assignment, Decision, Status};
use crate::settings::Count;
use crate::state::Report;
use crate::system::Fault;
use crate::text;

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
        self.attempts.map_or(self.voters.len().max(3), |count| count.get() as usize)
    }
}

impl Shape for Vote {
    fn agents(&self) -> Vec<(String, &str)> {
        listed("voters", &self.voters).chain(self.judge.as_deref().map(|name| ("judge".to_owned(), name))).collect()
    }

    fn faults(&self) -> Vec<Fault> {
        let voters = list_fault("voters", &Vec::from_iter(self.voters.iter().map(String::as_str)), 1);
        voters.into_iter().chain(count_fault("attempts", Some(self.attempts() as u64))).collect()
    }

    fn outline(&self) -> String {
        let end =
            self.judge.as_ref().map_or("the commonest answer wins".to_owned(), |judge| format!("{judge} decides"));
        format!("vote: {} by {}; {end}", text::count(self.attempts() as u64, "attempt"), self.voters.join(", "))
    }

    fn play<'a>(&'a self, conductor: &mut Conductor<'a>) -> Result<(Status, String), Pending> {
        let is_tallied = self.judge.is_none();
        let attempt = |(number, name): (usize, &String)| {
            let assign = || Assignment {
                added_tools: Vec::from_iter(is_tallied.then(|| "submit_vote".to_owned())),
                isolated: true,
                ..brief("vote", &json!({"tallied": is_tallied}), &[])
            };
            Ok((format!("attempt {number}"), conductor.step(&format!("attempt-{number}"), name, assign)?))
        };
        // All are started before any is waited for.
        let attempts: Vec<_> = (1..=self.attempts()).zip(self.voters.iter().cycle()).map(attempt).collect();
        let attempts = attempts.into_iter().collect::<Result<Vec<_>, Pending>>()?;
        match &self.judge {
            _ if attempts.iter().all(|(_, report)| !report.succeeded()) => Ok(outcome(attempts[0].1)),
            Some(judge) => conductor.step("verdict", judge, || brief("deciding", &json!({}), &attempts)).map(outcome),
            None => Ok(tally(&attempts)),
        }
    }
}

fn answer(report: &Report) -> &str {
    if let Some(Decision::Vote { answer }) = &report.decision { answer } else { &report.result }
}

fn tally(attempts: &[(String, &Report)]) -> (Status, String) {
    let mut camps: IndexMap<String, Vec<&Report>> = IndexMap::new();
    for (_, report) in attempts.iter().filter(|(_, report)| report.succeeded()) {
        // Case, width, spacing and a full stop make no other answer.
        let plain = answer(report).nfkc().collect::<String>().to_lowercase();
        let plain = Vec::from_iter(plain.split_whitespace()).join(" ").trim_end_matches(['.', '。']).to_owned();
        // Nor do a number's zeros after the point, or commas between its thousands.
        let in_thousands =
            plain.split('.').next().is_some_and(|whole| whole.split(',').skip(1).all(|group| group.len() == 3));
        let digits = Some(plain.replace(',', ""))
            .filter(|digits| in_thousands && digits.parse::<f64>().is_ok() && !digits.contains('e'));
        let plain = digits.map_or(plain, |digits| {
            if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').to_owned() } else { digits }
        });
        camps.entry(plain).or_default().push(report);
    }
    camps.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let counts = camps.values().map(|camp| format!("{} for \"{}\"", camp.len(), text::brief(answer(camp[0]), 80)));
    let count = format!("Of {}: {}.", text::count(attempts.len() as u64, "attempt"), Vec::from_iter(counts).join(", "));
    if camps.get_index(1).is_some_and(|(_, second)| second.len() == camps[0].len()) {
        return (Status::Failed, format!("The vote is tied. {count} More attempts, or a `judge`, would settle it."));
    }
    (Status::Completed, format!("{}\n\n{count}", camps[0][0].result))
}
