//! What tells an agent to stop: going round in circles, and overrunning its own estimate.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Step;
use super::reading::Reading;
use crate::message::REFLECTION;

const LONGEST_CYCLE: usize = 4;
const STEPS_REMEMBERED: usize = 20;
/// After this many calls in a row that only read lines again, the agent is told; after twice as many, it is stopped.
const REREADS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Circling {
    No,
    Perhaps,
    Certainly,
}

/// It starts afresh whenever the user speaks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Restraint {
    /// A hash of each of the latest steps with its results.
    recent: VecDeque<String>,
    pub(super) reading: Reading,
    pub(crate) nudged: bool,
    /// The step by which the agent expected to be done.
    pub(crate) expected_by: Option<u64>,
    /// The step after which the last draw was made, and its probability.
    pub(crate) last_draw: Option<(u64, f64)>,
    pub(crate) giving_up: bool,
}

impl Restraint {
    /// Takes in a step whose calls have all finished.
    pub(super) fn observe_step(&mut self, step: &Step) {
        let calls = step.reply.calls.iter().zip(&step.calls);
        let acts = calls.filter(|(call, _)| {
            !(call.name == "job" && call.arguments.get("action").is_some_and(|action| action == "wait"))
        });
        let failed_wait = step.calls.iter().any(|call| call.result.as_ref().is_some_and(|result| result.is_error));
        let described: Vec<String> = acts
            .map(|(call, progress)| {
                let arguments = Vec::from_iter(call.arguments.iter().filter(|(name, _)| *name != REFLECTION));
                json!([
                    call.name,
                    arguments,
                    progress
                        .result
                        .as_ref()
                        .map(|result| without_references(&result.text).replace(&format!(" {}-", step.seq), ""))
                ])
                .to_string()
            })
            .collect();
        if !described.is_empty() || failed_wait {
            self.observe(&described.concat());
        }
    }

    pub(super) fn observe(&mut self, what: &str) {
        self.recent.push_back(blake3::hash(what.as_bytes()).to_hex()[..16].to_owned());
        self.recent.drain(..self.recent.len().saturating_sub(STEPS_REMEMBERED));
        self.nudged &= self.circling() != Circling::No;
    }

    pub(super) fn forget_steps(&mut self) {
        (self.recent, self.reading, self.nudged) = Default::default();
    }

    pub(crate) fn circling(&self) -> Circling {
        let by_period = (1..=LONGEST_CYCLE).map(|period| {
            let latest = self.recent.iter().rev();
            let length =
                period + latest.clone().zip(latest.skip(period)).take_while(|(step, earlier)| step == earlier).count();
            match length {
                _ if length >= (4 * period).max(8) => Circling::Certainly,
                _ if length >= (2 * period + 2) => Circling::Perhaps,
                _ => Circling::No,
            }
        });
        let by_rereads = match self.reading.rereads / REREADS {
            0 => Circling::No,
            1 => Circling::Perhaps,
            _ => Circling::Certainly,
        };
        by_period.fold(by_rereads, Circling::max)
    }
}

/// A clipped result names its own place in the journal, which differs every time.
fn without_references(text: &str) -> String {
    text.split("ref=\"").map(|piece| piece.trim_start_matches(|letter: char| letter.is_ascii_digit())).collect()
}
