//! The text by which an event can be searched for.

use serde_json::Value;

use crate::event::{Answer, Event};
use crate::message::Reply;

/// The tool whose calls and results are not searched: they would only echo what was found before.
pub const RECALL: &str = "recall";

impl Event {
    /// What was said, read or done, for `recall`: a short label and the text.
    pub fn recallable(&self) -> Option<(String, String)> {
        let (label, text) = match self {
            Self::Said { text, .. }
            | Self::Answered { answer: Answer::Text { text } | Answer::No { reason: text }, .. } => {
                ("user".to_owned(), text.clone())
            }
            Self::Replied { reply, .. } => ("agent".to_owned(), reply_text(reply)),
            Self::Discarded { text, .. } => ("unused reply".to_owned(), text.clone()),
            Self::ToolFinished { tool, output, .. } if tool != RECALL => {
                (format!("{tool} result"), output.text.clone())
            }
            Self::JobEnded { output } => ("job output".to_owned(), output.text.clone()),
            Self::Reviewed { objection } => ("check".to_owned(), objection.as_ref()?.text.clone()),
            Self::Reported { text, .. } => ("report".to_owned(), text.clone()),
            Self::AgentStarted { assignment: Some(assignment), .. } => {
                ("task".to_owned(), format!("{}\n{}", assignment.material, assignment.task).trim().to_owned())
            }
            Self::AgentFinished { result, .. } | Self::Concluded { result, .. } => {
                ("agent's result".to_owned(), result.clone())
            }
            Self::Heard { text } => ("message".to_owned(), text.clone()),
            Self::Posted { text, .. } => ("note".to_owned(), text.clone()),
            Self::Planned { text, .. } => ("plan".to_owned(), text.clone()),
            Self::Checkpointed(checkpoint) => ("checkpoint".to_owned(), checkpoint.text.clone()?),
            _ => return None,
        };
        (!text.is_empty()).then_some((label, text))
    }
}

/// A reply with its arguments unescaped, so that a written file can be searched line by line.
fn reply_text(reply: &Reply) -> String {
    fn flatten(label: &str, value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::String(text) => lines.push(format!("{label}: {text}")),
            Value::Array(items) => items.iter().for_each(|item| flatten(label, item, lines)),
            Value::Object(fields) => fields.iter().for_each(|(key, item)| flatten(key, item, lines)),
            other => lines.push(format!("{label}: {other}")),
        }
    }
    let mut lines = Vec::from_iter((!reply.text.is_empty()).then(|| reply.text.clone()));
    for call in reply.calls.iter().filter(|call| call.name != RECALL) {
        lines.push(format!("called {}", call.name));
        call.arguments.iter().for_each(|(key, value)| flatten(key, value, &mut lines));
    }
    lines.join("\n")
}
