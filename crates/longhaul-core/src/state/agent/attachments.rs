//! The files that the user attaches: noting which are to be read, and putting them in the window once they are.

use super::AgentState;
use crate::attachments::{MAX_ATTACHMENTS, listed_in};
use crate::event::{Effect, Output, Seq};
use crate::state::Entry;

impl AgentState {
    /// `words` are the user's: a message, or an answer.
    pub(super) fn note_attachments(&mut self, words: &str) {
        for path in listed_in(words) {
            if self.attachments.len() < MAX_ATTACHMENTS && !self.attachments.contains(&path) {
                self.attachments.push(path);
            }
        }
    }

    pub(super) fn apply_attached(&mut self, seq: Seq, output: &Output) {
        self.attachments.clear();
        self.consulted.clear();
        if output.text.is_empty() {
            return;
        }

        self.window.entries.push(Entry::Attached { seq, text: output.text.clone(), images: output.images.clone() });
        // A folder's instructions are to be followed, so they stand apart from the files' text.
        for effect in &output.effects {
            if let Effect::RulesFound { text, .. } = effect {
                self.window.add_note(seq, text.clone());
            }
        }
        self.apply_effects_at(seq, output);
    }
}
