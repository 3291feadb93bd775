//! How a checkpoint replaces the older part of an agent's window.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::AgentState;
use crate::event::{Checkpoint, Seq};
use crate::templates::template;
use crate::text;

/// What the agent wrote in a checkpoint, and where the journal has it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct CheckpointText {
    seq: Seq,
    text: String,
}

impl AgentState {
    /// The text of the last checkpoint that it wrote.
    pub fn last_checkpoint(&self) -> &str {
        &self.last_checkpoint.text
    }

    pub(super) fn apply_checkpoint(&mut self, seq: Seq, checkpoint: &Checkpoint) {
        let memo = self.render_checkpoint(seq, checkpoint);
        if let Some(text) = &checkpoint.text {
            self.last_checkpoint = CheckpointText { seq, text: text.clone() };
        }
        self.unusable_summaries = 0;
        self.stop_signals.rereads.forget_lines();
        self.window.replace_older(checkpoint.keep_from, memo);
    }

    /// How `checkpoint`, stored at `seq`, reads in the prompt: the agent's text, and what the runtime knows for
    /// certain. A checkpoint without a text repeats the last one that had any.
    pub(crate) fn render_checkpoint(&self, seq: Seq, checkpoint: &Checkpoint) -> String {
        let (stored_at, written) = match &checkpoint.text {
            Some(written) => (seq, written),
            None => (self.last_checkpoint.seq, &self.last_checkpoint.text),
        };
        let values = json!({
            "text": written,
            "unwritten": checkpoint.text.is_none(),
            "changed": self.changed,
            "todos": self.todos,
            "jobs": self.jobs,
            "claim": self.claim,
            "surroundings": checkpoint.surroundings,
            "excerpts": checkpoint.excerpts,
        });
        let memo = template("memo", &values);
        text::clip(&memo, checkpoint.room, &stored_at.to_string()).into_owned()
    }
}
