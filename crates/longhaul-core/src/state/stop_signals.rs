//! The signs that an agent should stop: it is stuck in a loop, or it has overrun its own estimate.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rereads::Rereads;
use super::{CallProgress, Step};
use crate::event::Seq;
use crate::message::{REFLECTION, ToolCall};

/// The longest cycle that is looked for.
const MAX_CYCLE_STEPS: usize = 4;
/// A cycle is certain once it has been gone through this often, and has taken up this many steps.
const MIN_CERTAIN_CYCLES: usize = 4;
const MIN_CERTAIN_STEPS: usize = 8;
const MAX_STEPS_REMEMBERED: usize = 20;
const HASH_DIGITS: usize = 16;
/// After this many calls in a row that only read lines again, the agent is told; after twice as many, it is stopped.
const MAX_REREADS: usize = 6;

/// Whether an agent is stuck in a loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Circling {
    No,
    Perhaps,
    Certainly,
}

/// These start afresh whenever the user sends a message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StopSignals {
    /// A hash of each of the latest steps with its results.
    recent_steps: VecDeque<String>,
    pub(super) rereads: Rereads,
    /// Whether the agent has been told of the loop that it is in.
    pub(crate) was_warned_of_loop: bool,
    /// The step by which the agent expected to be done.
    pub(crate) expected_by: Option<u64>,
    /// The step after which the last draw on giving up was made, and its probability.
    pub(crate) last_draw: Option<(u64, f64)>,
    pub(crate) giving_up: bool,
}

impl StopSignals {
    /// Takes in a step whose calls have all finished.
    pub(super) fn observe_step(&mut self, step: &Step) {
        let mut description = String::new();
        for (call, progress) in step.reply.calls.iter().zip(&step.calls) {
            if !waits_for_job(call) {
                description += &describe_call(call, progress, step.seq);
            }
        }
        // To wait for a job again and again is no loop, unless the wait fails.
        if !description.is_empty() || step.calls.iter().any(CallProgress::has_failed) {
            self.observe(&description);
        }
    }

    /// Takes in something that counts as a step. Steps with the same description are the same.
    pub(super) fn observe(&mut self, description: &str) {
        let hash = blake3::hash(description.as_bytes()).to_hex();
        self.recent_steps.push_back(hash[..HASH_DIGITS].to_owned());
        self.recent_steps.drain(..self.recent_steps.len().saturating_sub(MAX_STEPS_REMEMBERED));
        if self.circling() == Circling::No {
            self.was_warned_of_loop = false;
        }
    }

    pub(super) fn forget_steps(&mut self) {
        self.recent_steps.clear();
        self.rereads = Rereads::default();
        self.was_warned_of_loop = false;
    }

    pub(crate) fn circling(&self) -> Circling {
        let mut circling = match self.rereads.in_a_row / MAX_REREADS {
            0 => Circling::No,
            1 => Circling::Perhaps,
            _ => Circling::Certainly,
        };
        for period in 1..=MAX_CYCLE_STEPS {
            circling = circling.max(self.circling_with_period(period));
        }
        circling
    }

    /// Whether the latest steps go through a cycle of `period` steps.
    fn circling_with_period(&self, period: usize) -> Circling {
        let latest_first = self.recent_steps.iter().rev();
        let one_cycle_earlier = latest_first.clone().skip(period);
        let repeated = latest_first.zip(one_cycle_earlier).take_while(|(step, earlier)| step == earlier).count();
        let steps_in_loop = period + repeated;

        if steps_in_loop >= (MIN_CERTAIN_CYCLES * period).max(MIN_CERTAIN_STEPS) {
            Circling::Certainly
        } else if steps_in_loop >= 2 * period + 2 {
            // It has gone through the cycle twice, and two steps further.
            Circling::Perhaps
        } else {
            Circling::No
        }
    }
}

fn waits_for_job(call: &ToolCall) -> bool {
    call.name == "job" && call.arguments.get("action").is_some_and(|action| action == "wait")
}

/// A call and its result, without the parts that differ even when the call is only repeated.
fn describe_call(call: &ToolCall, progress: &CallProgress, step: Seq) -> String {
    let arguments: Vec<_> = call.arguments.iter().filter(|(name, _)| *name != REFLECTION).collect();
    let result = progress.result.as_ref().map(|result| without_journal_positions(&result.text, step));
    json!([call.name, arguments, result]).to_string()
}

/// A clipped result names its own position in the journal, and the id of a job or an agent starts with the step's.
fn without_journal_positions(result: &str, step: Seq) -> String {
    let pieces = result.split("ref=\"").map(|piece| piece.trim_start_matches(|letter: char| letter.is_ascii_digit()));
    let without_references: String = pieces.collect();
    without_references.replace(&format!(" {step}-"), "")
}
