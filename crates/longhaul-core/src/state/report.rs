//! How an agent's work ended, and how its parent is told of that.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::event::{Decision, Seq, Status};
use crate::ids::AgentKey;
use crate::templates::template;
use crate::text;

/// The most of a result that a parent is shown. `recall` has the rest.
const MAX_RESULT_TOKENS: u64 = 2_000;

/// A finished agent's parent holds this until it has been handed over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The name of the agent.
    pub name: String,
    /// Where the journal has the whole result.
    pub seq: Seq,
    pub status: Status,
    /// Empty for an item of a `for_each`, which may have thousands.
    pub result: String,
    pub files: Vec<String>,
    pub decision: Option<Decision>,
}

impl Report {
    pub fn succeeded(&self) -> bool {
        self.status == Status::Completed
    }

    /// Whether the agent gave a verdict in favour.
    pub(crate) fn passed(&self) -> bool {
        self.succeeded() && self.decision == Some(Decision::Verdict { pass: true })
    }

    /// The result within `room` tokens, and the files.
    pub fn body(&self, room: u64) -> String {
        let result = text::clip(&self.result, room, &self.seq.to_string());
        template("handback", &json!({"result": result, "files": self.files}))
    }

    /// What the parent of agent `key` is told.
    pub(crate) fn message_to_parent(&self, key: &AgentKey) -> String {
        format!("Agent {key} ({}) {}.\n{}", self.name, self.status.name(), self.body(MAX_RESULT_TOKENS))
    }

    /// What a member's lead is told. It knows its members by name, and not by key.
    pub(super) fn message_to_lead(&self) -> String {
        let outcome = if self.succeeded() { "reports" } else { "has failed" };
        format!("{} {outcome}, and is idle now.\n{}", self.name, self.body(MAX_RESULT_TOKENS))
    }
}
