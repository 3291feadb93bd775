//! The text of the files that an agent is editing, which a checkpoint keeps so that they need not be read again.

use longhaul_core::event::Excerpt;
use longhaul_core::message::ToolCall;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};

use super::Driver;

/// A file that was changed within this many steps counts as being edited.
const EDITING_STEPS: usize = 5;
const MAX_EXCERPTS: usize = 2;
const LINES_BEFORE_EDIT: usize = 10;

impl Driver {
    /// The files that were changed last, within `room` tokens in all.
    pub(super) fn excerpts(&self, mut room: u64) -> Vec<Excerpt> {
        let mut excerpts = Vec::new();
        for path in self.agent().state.changed.iter().rev() {
            if excerpts.len() == MAX_EXCERPTS || room == 0 {
                break;
            }
            if let Some(excerpt) = self.excerpt_of(path, room) {
                room = room.saturating_sub(text::tokens(&excerpt));
                excerpts.push(Excerpt { path: path.clone(), text: excerpt });
            }
        }
        excerpts
    }

    /// All of a short file, and of a long one the part around its last edit. `None` if it is not being edited.
    fn excerpt_of(&self, path: &str, room: u64) -> Option<String> {
        let recent_steps = self.agent().state.window.steps().rev().take(EDITING_STEPS);
        let mut recent_calls = recent_steps.flat_map(|step| step.reply.calls.iter().rev());
        let call = recent_calls.find(|call| names_path(call, path))?;

        let (workspace, _) = self.resources.workdir().ok()?;
        let content = workspace.read_text(path).ok()?;
        let content = self.resources.run_context.config.secrets.mask(content);

        let mut span = Span::default();
        if text::tokens(&content) > room {
            let line = edited_line(call, &content).unwrap_or(0);
            span.offset = Some(line.saturating_sub(LINES_BEFORE_EDIT) + 1);
        }
        Some(page(&content, span, room))
    }
}

fn names_path(call: &ToolCall, path: &str) -> bool {
    let given = call.arguments.get("path").and_then(|given| given.as_str());
    given.is_some_and(|given| given.replace('\\', "/").ends_with(path))
}

/// The index of the line of `content` at which `call`'s last edit begins.
fn edited_line(call: &ToolCall, content: &str) -> Option<usize> {
    let last_of_many = call.arguments.get("edits").and_then(|edits| edits.as_array()?.last()?.get("new"));
    let new_text = last_of_many.or(call.arguments.get("new"))?.as_str()?;
    let first_line = new_text.lines().next()?;
    content.lines().position(|line| line.contains(first_line))
}
