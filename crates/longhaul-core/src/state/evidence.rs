//! What the journal shows that an agent has done, against which its answer is checked.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::event::{AUDIT_TOOL, Answer, Effect, Event, Output, Recovery, Reminder};
use crate::system::TOOLS;

const MAX_FILES: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// What it has done in this turn or task.
    pub(crate) now: WorkDone,
    /// What it has done in all of them, this one included.
    pub(crate) ever: WorkDone,
    /// The files changed in this turn or task, latest last.
    pub(crate) files: IndexSet<String>,
    /// The files whose syntax it has broken and not mended, each with the error.
    pub(crate) broken: BTreeMap<String, String>,
    /// The tool of the last call that was to change something, if that call failed.
    pub(crate) failed_attempt: Option<String>,
    /// Whether any call has failed, so that it may be right to say that something cannot be done.
    pub(crate) met_failure: bool,
    /// Whether a person has refused one of its calls.
    pub(crate) was_refused: bool,
    /// How often its answer was sent back, because the journal did not bear it out.
    pub(crate) times_sent_back: u32,
    /// Whether it has made no call since it was last sent back.
    pub(crate) owes_call: bool,
    /// The started calls that may change something in ways that their results do not list.
    open_calls_with_effects: Vec<String>,
}

/// The kinds of work that an agent has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WorkDone {
    pub(crate) made_call: bool,
    pub(crate) changed_file: bool,
    pub(crate) ran_command: bool,
    /// A command that does more than read has succeeded.
    pub(crate) ran_writing_command: bool,
    /// It has done something that may have had any effect: run an unwatched command, or called a server or an agent.
    pub(crate) may_have_had_effects: bool,
}

impl WorkDone {
    pub(crate) fn may_have_changed_files(self) -> bool {
        self.changed_file || self.may_have_had_effects
    }
}

impl Evidence {
    pub(super) fn begin_work(&mut self) {
        *self = Self { ever: self.ever, ..Self::default() };
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::ToolStarted { call, recovery, only_reads, .. } => {
                if *recovery == Recovery::Collect {
                    self.note(|work_done| work_done.ran_command = true);
                }
                if !only_reads && !matches!(recovery, Recovery::Verify { .. }) {
                    self.open_calls_with_effects.push(call.clone());
                }
            }
            Event::ToolFinished { call, tool, output, .. } => self.apply_result(call, tool, output),
            Event::Attached { output } if !output.text.is_empty() => self.note(|work_done| work_done.made_call = true),
            Event::Answered { answer: Answer::No { .. }, .. } => self.was_refused = true,
            Event::Reminded { about: Reminder::Unsupported, .. } => {
                self.times_sent_back += 1;
                self.owes_call = true;
            }
            // A damaged record may have shown anything.
            Event::Concluded { .. } | Event::Unreadable => self.note_work_of_others(),
            _ => {}
        }
    }

    /// Another agent has told it of work, which it may now speak of.
    pub(super) fn note_work_of_others(&mut self) {
        self.note(|work_done| {
            work_done.made_call = true;
            work_done.may_have_had_effects = true;
        });
    }

    fn apply_result(&mut self, call: &str, tool: &str, output: &Output) {
        // Ending the turn is no work, and neither is a failed attempt at that.
        if tool == AUDIT_TOOL || output.effects.iter().any(|effect| matches!(effect, Effect::Concluded { .. })) {
            return;
        }
        self.note(|work_done| work_done.made_call = true);
        self.owes_call = false;
        if output.is_error {
            self.met_failure = true;
        }

        let may_have_effects = self.open_calls_with_effects.iter().any(|open| open == call);
        self.open_calls_with_effects.retain(|open| open != call);
        let was_watched = output.effects.iter().any(|effect| matches!(effect, Effect::CommandChanged { .. }));
        if may_have_effects && !was_watched {
            self.note(|work_done| work_done.may_have_had_effects = true);
        } else if may_have_effects && !output.is_error {
            self.note(|work_done| work_done.ran_writing_command = true);
        }
        if may_have_effects || TOOLS.edits_files(tool) {
            self.failed_attempt = if output.is_error { Some(tool.to_owned()) } else { None };
        }

        for effect in &output.effects {
            self.apply_effect(effect);
        }
    }

    fn apply_effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Changed { path, hash: Some(_), .. } => self.note_change(path),
            Effect::Changed { path, hash: None, .. } => self.note_unchecked_change(path),
            Effect::CommandChanged { paths } => {
                for path in paths {
                    self.note_unchecked_change(path);
                }
            }
            Effect::Parsed { path, error: None } => {
                self.broken.remove(path);
            }
            Effect::Parsed { path, error: Some(error) } if self.broken.len() < MAX_FILES => {
                self.broken.insert(path.clone(), error.clone());
            }
            _ => {}
        }
    }

    fn note_change(&mut self, path: &str) {
        self.note(|work_done| work_done.changed_file = true);
        self.files.insert(path.to_owned());
        self.files.drain(..self.files.len().saturating_sub(MAX_FILES));
    }

    /// A change after which the file's syntax is no longer known.
    fn note_unchecked_change(&mut self, path: &str) {
        self.note_change(path);
        self.broken.remove(path);
    }

    /// Makes the same change to `now` and to `ever`.
    fn note(&mut self, change: impl Fn(&mut WorkDone)) {
        change(&mut self.now);
        change(&mut self.ever);
    }
}
