//! What is done with each kind of event: whether it is synced, saves the state, costs money, and can be searched for.
//!
//! No match here has a wildcard, so a new kind of event does not compile until each question has been answered for it.

#![deny(clippy::wildcard_enum_match_arm)]

use serde_json::Value;

use super::{Answer, Event, Output, Recovery, Spend};
use crate::message::{Reply, ToolCall};

/// The tool whose calls and results are not searched: they would only echo what was found before.
pub const RECALL: &str = "recall";

/// How an event is written.
#[derive(PartialEq)]
enum Storage {
    /// It survives the death of the process, but perhaps not a loss of power.
    Committed,
    /// It survives a loss of power too, and so does all that precedes it.
    Synced,
    /// It is committed together with the state, so that loading the run starts here.
    WithState,
    SyncedWithState,
}

impl Event {
    fn storage(&self) -> Storage {
        match self {
            Self::ToolStarted { recovery, .. } => match recovery {
                Recovery::Repeat | Recovery::Await { .. } => Storage::Committed,
                // An effect follows that cannot be repeated.
                Recovery::Verify { .. } | Recovery::Collect | Recovery::Report => Storage::Synced,
            },
            Self::CheckStarted { .. } => Storage::Synced,
            // A person has said this, or is told of it.
            Self::Said { .. } | Self::Answered { .. } | Self::Withdrawn { .. } | Self::TurnEnded(_) => Storage::Synced,
            // The state after it cannot be folded from the one before.
            Self::Rewound { .. } => Storage::SyncedWithState,
            Self::Checkpointed(_) => Storage::WithState,
            Self::RunStarted { .. }
            | Self::Reconfigured { .. }
            | Self::Resumed
            | Self::AgentStarted { .. }
            | Self::Told { .. }
            | Self::Heard { .. }
            | Self::Dismissed
            | Self::Posted { .. }
            | Self::Saved(_)
            | Self::TaskUpdated { .. }
            | Self::Concluded { .. }
            | Self::Replied { .. }
            | Self::Discarded { .. }
            | Self::Consulted { .. }
            | Self::Asked { .. }
            | Self::ToolFinished { .. }
            | Self::JobEnded { .. }
            | Self::Attached { .. }
            | Self::Reminded { .. }
            | Self::Planned { .. }
            | Self::Trimmed { .. }
            | Self::Reviewed { .. }
            | Self::Audited { .. }
            | Self::PlanApproved { .. }
            | Self::Estimated { .. }
            | Self::Drew { .. }
            | Self::Reported { .. }
            | Self::Overflowed { .. }
            | Self::Assessed { .. }
            | Self::FellBack { .. }
            | Self::Notice { .. }
            | Self::AgentFinished { .. }
            | Self::Unreadable => Storage::Committed,
        }
    }

    /// Whether a loss of power must not undo this event.
    pub fn must_reach_disk(&self) -> bool {
        matches!(self.storage(), Storage::Synced | Storage::SyncedWithState)
    }

    /// Whether the run's state is stored along with this event.
    pub fn saves_state(&self) -> bool {
        matches!(self.storage(), Storage::WithState | Storage::SyncedWithState)
    }

    /// What a request cost, if this event records one.
    pub fn spend(&self) -> Option<&Spend> {
        match self {
            Self::Replied { spend, .. }
            | Self::Discarded { spend, .. }
            | Self::Consulted { spend, .. }
            | Self::Planned { spend, .. }
            | Self::Estimated { spend, .. }
            | Self::Reported { spend, .. } => Some(spend),
            Self::Checkpointed(checkpoint) => checkpoint.spend.as_ref(),
            Self::RunStarted { .. }
            | Self::Reconfigured { .. }
            | Self::Resumed
            | Self::AgentStarted { .. }
            | Self::Told { .. }
            | Self::Heard { .. }
            | Self::Dismissed
            | Self::Posted { .. }
            | Self::Saved(_)
            | Self::TaskUpdated { .. }
            | Self::Concluded { .. }
            | Self::Said { .. }
            | Self::Asked { .. }
            | Self::Answered { .. }
            | Self::ToolStarted { .. }
            | Self::CheckStarted { .. }
            | Self::ToolFinished { .. }
            | Self::JobEnded { .. }
            | Self::Attached { .. }
            | Self::Reminded { .. }
            | Self::Trimmed { .. }
            | Self::Withdrawn { .. }
            | Self::Rewound { .. }
            | Self::Reviewed { .. }
            | Self::Audited { .. }
            | Self::PlanApproved { .. }
            | Self::Drew { .. }
            | Self::Overflowed { .. }
            | Self::Assessed { .. }
            | Self::FellBack { .. }
            | Self::Notice { .. }
            | Self::AgentFinished { .. }
            | Self::TurnEnded(_)
            | Self::Unreadable => None,
        }
    }

    /// A tool's or a job's result, if this event records one.
    pub fn output(&self) -> Option<&Output> {
        match self {
            Self::ToolFinished { output, .. } | Self::JobEnded { output } | Self::Attached { output } => Some(output),
            Self::Reviewed { objection, .. } => objection.as_ref(),
            Self::RunStarted { .. }
            | Self::Reconfigured { .. }
            | Self::Resumed
            | Self::AgentStarted { .. }
            | Self::Told { .. }
            | Self::Heard { .. }
            | Self::Dismissed
            | Self::Posted { .. }
            | Self::Saved(_)
            | Self::TaskUpdated { .. }
            | Self::Concluded { .. }
            | Self::Said { .. }
            | Self::Replied { .. }
            | Self::Discarded { .. }
            | Self::Consulted { .. }
            | Self::Asked { .. }
            | Self::Answered { .. }
            | Self::ToolStarted { .. }
            | Self::CheckStarted { .. }
            | Self::Reminded { .. }
            | Self::Planned { .. }
            | Self::PlanApproved { .. }
            | Self::Audited { .. }
            | Self::Checkpointed(_)
            | Self::Trimmed { .. }
            | Self::Withdrawn { .. }
            | Self::Rewound { .. }
            | Self::Estimated { .. }
            | Self::Drew { .. }
            | Self::Reported { .. }
            | Self::Overflowed { .. }
            | Self::Assessed { .. }
            | Self::FellBack { .. }
            | Self::Notice { .. }
            | Self::AgentFinished { .. }
            | Self::TurnEnded(_)
            | Self::Unreadable => None,
        }
    }

    /// What was said, read or done, for `recall`: a short label and the text.
    pub fn recallable(&self) -> Option<(String, String)> {
        let (label, text) = match self {
            Self::Said { text, .. } => ("user".to_owned(), text.clone()),
            Self::Answered { answer, .. } => match answer {
                Answer::Text { text } | Answer::No { reason: text } => ("user".to_owned(), text.clone()),
                Answer::Yes => return None,
            },
            Self::Replied { reply, .. } => ("agent".to_owned(), reply_text(reply)),
            Self::Discarded { text, .. } => ("unused reply".to_owned(), text.clone()),
            Self::ToolFinished { tool, .. } if tool == RECALL => return None,
            Self::ToolFinished { tool, output, .. } => (format!("{tool} result"), output.text.clone()),
            Self::JobEnded { output } => ("job output".to_owned(), output.text.clone()),
            Self::Attached { output } => ("attached files".to_owned(), output.text.clone()),
            Self::Reviewed { objection, .. } => ("check".to_owned(), objection.as_ref()?.text.clone()),
            Self::Reported { text, .. } => ("report".to_owned(), text.clone()),
            Self::AgentStarted { assignment, .. } => {
                let assignment = assignment.as_ref()?;
                let text = format!("{}\n{}", assignment.material, assignment.task);
                ("task".to_owned(), text.trim().to_owned())
            }
            Self::AgentFinished { result, .. } | Self::Concluded { result, .. } => {
                ("agent's result".to_owned(), result.clone())
            }
            Self::Heard { text } => ("message".to_owned(), text.clone()),
            Self::Posted { text, .. } => ("note".to_owned(), text.clone()),
            Self::Planned { text, .. } | Self::PlanApproved { text } => ("plan".to_owned(), text.clone()),
            Self::Checkpointed(checkpoint) => ("checkpoint".to_owned(), checkpoint.text.clone()?),
            Self::RunStarted { .. }
            | Self::Reconfigured { .. }
            | Self::Resumed
            | Self::Told { .. }
            | Self::Dismissed
            | Self::Saved(_)
            | Self::TaskUpdated { .. }
            | Self::Consulted { .. }
            | Self::Asked { .. }
            | Self::Audited { .. }
            | Self::ToolStarted { .. }
            | Self::CheckStarted { .. }
            | Self::Reminded { .. }
            | Self::Trimmed { .. }
            | Self::Withdrawn { .. }
            | Self::Rewound { .. }
            | Self::Estimated { .. }
            | Self::Drew { .. }
            | Self::Overflowed { .. }
            | Self::Assessed { .. }
            | Self::FellBack { .. }
            | Self::Notice { .. }
            | Self::TurnEnded(_)
            | Self::Unreadable => return None,
        };
        if text.is_empty() { None } else { Some((label, text)) }
    }

    /// The call that line `number`, from 1, of a reply's [recallable](Self::recallable) text belongs to.
    pub fn call_at_line(&self, number: u64) -> Option<&ToolCall> {
        let Self::Replied { reply, .. } = self else { return None };
        let mut last_line = 0;
        for (call, text) in reply_sections(reply) {
            last_line += text.split('\n').count() as u64;
            if number <= last_line {
                return call;
            }
        }
        None
    }
}

/// A reply with its arguments unescaped, so that a written file can be searched line by line.
fn reply_text(reply: &Reply) -> String {
    let texts: Vec<String> = reply_sections(reply).into_iter().map(|(_, text)| text).collect();
    texts.join("\n")
}

/// A reply's own words, and then each call with its text.
fn reply_sections(reply: &Reply) -> Vec<(Option<&ToolCall>, String)> {
    let mut sections = Vec::new();
    if !reply.text.is_empty() {
        sections.push((None, reply.text.clone()));
    }
    for call in reply.calls.iter().filter(|call| call.name != RECALL) {
        let mut lines = vec![format!("called {}", call.name)];
        for (name, value) in &call.arguments {
            add_argument_lines(name, value, &mut lines);
        }
        sections.push((Some(call), lines.join("\n")));
    }
    sections
}

fn add_argument_lines(name: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::String(text) => lines.push(format!("{name}: {text}")),
        Value::Array(items) => {
            for item in items {
                add_argument_lines(name, item, lines);
            }
        }
        Value::Object(fields) => {
            for (name, item) in fields {
                add_argument_lines(name, item, lines);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => lines.push(format!("{name}: {value}")),
    }
}
