//! The commands that are failing and the calls that the user refused. They stand beside every checkpoint, since the
//! model that writes one may leave them out.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::event::{Answer, Effect, Output, Question, Seq};
use crate::text;

const MAX_FAILURES: usize = 8;
const MAX_REFUSALS: usize = 20;
const MAX_COMMAND_CHARACTERS: usize = 240;
const MAX_ENDING_CHARACTERS: usize = 60;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Setbacks {
    /// By command, latest last.
    failures: IndexMap<String, FailedCommand>,
    /// Each is a tool's name and the start of what the user was shown. Latest last.
    refusals: IndexSet<String>,
    /// The calls of the latest step that are expected to only read.
    reading_calls: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct FailedCommand {
    /// The result's last line, such as `[exit 1]`.
    ending: String,
    /// Where the journal has the output.
    seq: Seq,
    /// Such a command often fails only because it has found nothing.
    only_reads: bool,
}

impl Setbacks {
    pub(super) fn begin_step(&mut self) {
        self.reading_calls.clear();
    }

    pub(super) fn observe_reading_call(&mut self, call: &str) {
        self.reading_calls.push(call.to_owned());
    }

    /// Takes in the output of a command that `call` ran. A background job has no call.
    pub(super) fn observe_command(&mut self, seq: Seq, call: Option<&str>, command: &str, output: &Output) {
        let Some(has_failed) = has_failed(output) else { return };
        let command = text::brief(command, MAX_COMMAND_CHARACTERS);
        self.failures.shift_remove(&command);
        if !has_failed {
            return;
        }

        if self.failures.len() == MAX_FAILURES {
            let oldest_reading = self.failures.values().position(|failure| failure.only_reads);
            self.failures.shift_remove_index(oldest_reading.unwrap_or(0));
        }
        let failure = FailedCommand {
            ending: text::brief(output.text.lines().next_back().unwrap_or_default(), MAX_ENDING_CHARACTERS),
            seq,
            only_reads: self.reading_calls.iter().any(|reading| Some(reading.as_str()) == call),
        };
        self.failures.insert(command, failure);
    }

    pub(super) fn withdraw(&mut self, from: Seq) {
        self.failures.retain(|_, failure| failure.seq < from);
    }

    pub(super) fn observe_answer(&mut self, question: &Question, answer: &Answer) {
        let Question::Approval { tool, preview, .. } = question else { return };
        let call = format!("{tool}: {}", text::brief(preview, MAX_COMMAND_CHARACTERS));

        // A later yes takes the place of a no.
        self.refusals.shift_remove(&call);
        if matches!(answer, Answer::No { .. }) {
            self.refusals.insert(call);
            self.refusals.drain(..self.refusals.len().saturating_sub(MAX_REFUSALS));
        }
    }
}

/// `None` if `output` tells of no command's end.
fn has_failed(output: &Output) -> Option<bool> {
    output.effects.iter().find_map(|effect| match effect {
        Effect::CommandEnded { has_failed, .. } => Some(*has_failed),
        _ => None,
    })
}
