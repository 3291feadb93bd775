//! How a checkpoint replaces the older part of an agent's window.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::AgentState;
use crate::event::{Checkpoint, Excerpt, Seq};
use crate::state::{FileLines, file_tag};
use crate::templates::template;
use crate::text;

const MAX_OBJECTION_CHARACTERS: usize = 600;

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

        let excerpts = &checkpoint.excerpts;
        if !excerpts.is_empty() {
            let lines = excerpts.iter().filter_map(lines_of).collect();
            self.window.add_working_set(seq, render_working_set(excerpts), lines);
        }
        self.window.correct_citations();
    }

    /// How `checkpoint`, stored at `seq`, reads in the prompt: the agent's text, and what the runtime knows for
    /// certain. A checkpoint without a text repeats the last one that had any.
    pub(crate) fn render_checkpoint(&self, seq: Seq, checkpoint: &Checkpoint) -> String {
        let (stored_at, written) = match &checkpoint.text {
            Some(written) => (seq, written),
            None => (self.last_checkpoint.seq, &self.last_checkpoint.text),
        };
        let reference = stored_at.to_string();
        let render = |written: &str| {
            let values = json!({
                "text": written,
                "unwritten": checkpoint.text.is_none(),
                "changed": self.changed,
                "todos": self.todos,
                "jobs": self.jobs,
                "claim": self.claim,
                "surroundings": checkpoint.surroundings,
                "setbacks": self.setbacks,
                "objection": self.last_objection().map(|objection| text::brief(objection, MAX_OBJECTION_CHARACTERS)),
            });
            template("memo", &values)
        };

        // However much the agent has written, the facts keep up to half of the room.
        let facts_tokens = text::tokens(&render("…")).min(checkpoint.room / 2);
        let memo = render(&text::clip(written, checkpoint.room - facts_tokens, &reference));
        text::clip(&memo, checkpoint.room, &reference).into_owned()
    }
}

fn lines_of(excerpt: &Excerpt) -> Option<FileLines> {
    let (first, last) = excerpt.lines?;
    Some(FileLines { path: excerpt.path.clone(), hash: excerpt.hash.clone(), first, last })
}

fn render_working_set(excerpts: &[Excerpt]) -> String {
    let excerpts: Vec<Value> = excerpts.iter().map(tagged).collect();
    template("working_set", &json!({"excerpts": excerpts}))
}

fn tagged(excerpt: &Excerpt) -> Value {
    let text = excerpt.text.strip_suffix('\n').unwrap_or(&excerpt.text);
    json!({"tag": file_tag(&excerpt.text), "path": excerpt.path, "lines": excerpt.lines, "text": text})
}
