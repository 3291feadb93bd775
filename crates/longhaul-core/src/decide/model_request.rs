//! What to ask of the model: the next step, or first a report, a checkpoint, a plan or an estimate.

use serde_json::json;

use super::{Action, guidance};
use crate::event::{Event, Status};
use crate::message::{Message, Prompt, Purpose};
use crate::prompt::{self, Fit, PromptPrefix};
use crate::settings::Cadence;
use crate::state::{AgentRef, AgentState, MAX_UNUSABLE_SUMMARIES};
use crate::templates::template;

/// A small model writes slowly, and loses the thread of a long text.
const MAX_SMALL_MODEL_WORDS: u64 = 200;

/// The request to make, or what must be recorded so that one can be made.
pub(super) fn prepare(agent: AgentRef<'_>, prefix: &PromptPrefix, fit: &Fit) -> Action {
    let mut prompt = fit.prompt();
    let size = prompt.tokens();
    if fit.is_over(size) {
        return match fit.trim_room(size) {
            Some(room) => Action::Record(Event::Trimmed { room }),
            None => drop_old_steps(fit),
        };
    }

    let purpose = choose_purpose(agent, fit, &prompt, size);
    let failed_attempts = agent.state.unusable_summaries;
    match purpose {
        Purpose::Act => {
            prompt.barred = guidance::barred(agent, prefix);
            Action::Request { purpose, prompt, insist: false }
        }
        Purpose::Report if failed_attempts >= MAX_UNUSABLE_SUMMARIES => give_up_without_report(agent.state),
        Purpose::Checkpoint if failed_attempts >= MAX_UNUSABLE_SUMMARIES => drop_old_steps(fit),
        _ => {
            // It is the prompt of a step with one message more, so that the cache serves this request too.
            prompt.messages.push(instruction(purpose, prefix, fit, failed_attempts));
            Action::Request { purpose, prompt, insist: failed_attempts > 0 }
        }
    }
}

/// `size` is the prompt's, in tokens.
fn choose_purpose(agent: AgentRef<'_>, fit: &Fit, prompt: &Prompt, size: u64) -> Purpose {
    let state = agent.state;
    if state.stop_signals.giving_up {
        Purpose::Report
    } else if fit.is_checkpoint_due(prompt, size) {
        Purpose::Checkpoint
    } else if agent.cadence() == Cadence::Plan && !state.planned {
        Purpose::Plan
    } else if agent.run.setup.settings.give_up.is_on() && state.stop_signals.expected_by.is_none() {
        Purpose::Estimate
    } else {
        Purpose::Act
    }
}

/// The message that asks for a text instead of a step.
fn instruction(purpose: Purpose, prefix: &PromptPrefix, fit: &Fit, failed_attempts: u32) -> Message {
    let mut words = fit.summary_words();
    if prefix.is_small {
        words = words.min(MAX_SMALL_MODEL_WORDS);
    }
    // Each failed attempt halves the length, in case the reply was cut off.
    words >>= failed_attempts;

    let name = if prefix.is_small && purpose == Purpose::Checkpoint { "small_checkpoint" } else { purpose.name() };
    prompt::note(&template(name, &json!({"words": words, "retry": failed_attempts > 0})))
}

/// Makes room by a checkpoint that has no text from the model.
fn drop_old_steps(fit: &Fit) -> Action {
    Action::Record(Event::Checkpointed(fit.checkpoint(None, Vec::new())))
}

fn give_up_without_report(state: &AgentState) -> Action {
    let changed: Vec<&str> = state.changed.iter().map(String::as_str).collect();
    let result = format!(
        "Gave up after {} steps, and wrote no report. Files changed: {}\n{}",
        state.steps,
        changed.join(", "),
        state.last_checkpoint()
    );
    Action::End { status: Status::GaveUp, result }
}
