//! What a run's agents share: messages, facts, decisions and artifacts. Only the latest notes are held here; the
//! journal has them all.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Report;
use crate::event::{Artifact, Event, NoteKind, Seq};
use crate::templates::template;
use crate::text;

const MAX_NOTES_OF_A_KIND: usize = 40;
const MAX_NOTE_CHARACTERS: usize = 280;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Blackboard {
    notes: Vec<Note>,
    /// The latest artifact of each name, and where it is stored, oldest first.
    pub artifacts: IndexMap<String, (Seq, Artifact)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Note {
    seq: Seq,
    author: String,
    kind: NoteKind,
    text: String,
}

impl Blackboard {
    pub(super) fn apply(&mut self, seq: Seq, author: &str, event: &Event) {
        match event {
            Event::Posted { kind, text } => self.note(seq, author, *kind, text),
            Event::Concluded { result, .. } => self.note(seq, "the team's last result", NoteKind::Decision, result),
            Event::Saved(artifact) => {
                self.artifacts.shift_remove(&artifact.name);
                self.artifacts.insert(artifact.name.clone(), (seq, artifact.clone()));
            }
            _ => {}
        }
    }

    /// Posts the result of a topology's step, if it has succeeded.
    pub(super) fn note_result(&mut self, report: &Report) {
        let kind = if report.decision.is_some() { NoteKind::Decision } else { NoteKind::Message };
        if report.succeeded() {
            self.note(report.seq, &report.name, kind, &report.result);
        }
    }

    fn note(&mut self, seq: Seq, author: &str, kind: NoteKind, text: &str) {
        self.notes.push(Note { seq, author: author.to_owned(), kind, text: text::brief(text, MAX_NOTE_CHARACTERS) });

        let count = self.notes.iter().filter(|note| note.kind == kind).count();
        if count > MAX_NOTES_OF_A_KIND
            && let Some(oldest) = self.notes.iter().position(|note| note.kind == kind)
        {
            self.notes.remove(oldest);
        }
    }

    /// The latest artifacts and notes of each kind, in about `room` tokens. It is empty if the blackboard is.
    pub fn digest(&self, room: u64) -> String {
        let sections = [
            ("Artifacts", self.artifact_lines()),
            ("Decisions", self.note_lines(NoteKind::Decision)),
            ("Facts", self.note_lines(NoteKind::Fact)),
            ("Messages", self.note_lines(NoteKind::Message)),
        ];

        let mut shown = Vec::new();
        let mut is_whole = true;
        let mut left = room;
        for (index, (title, lines)) in sections.iter().enumerate() {
            // Each section gets an equal share of what those before it have left.
            let share = left / (sections.len() - index) as u64;
            let fitting = last_lines_within(lines, share);
            left -= fitting.iter().map(|line| text::tokens(line)).sum::<u64>();
            if fitting.len() < lines.len() {
                is_whole = false;
            }
            if !fitting.is_empty() {
                shown.push((title, fitting));
            }
        }
        template("digest", &json!({"sections": shown, "whole": is_whole}))
    }

    fn artifact_lines(&self) -> Vec<String> {
        self.artifacts.values().map(|(_, artifact)| format!("{} ({} bytes)", artifact.name, artifact.bytes)).collect()
    }

    fn note_lines(&self, kind: NoteKind) -> Vec<String> {
        let notes = self.notes.iter().filter(|note| note.kind == kind);
        notes.map(|note| format!("{} (ref=\"{}\"): {}", note.author, note.seq, note.text)).collect()
    }
}

/// The longest end of `lines` that fits in `room` tokens.
fn last_lines_within(lines: &[String], room: u64) -> &[String] {
    let mut used = 0;
    for (index, line) in lines.iter().enumerate().rev() {
        used += text::tokens(line);
        if used > room {
            return &lines[index + 1..];
        }
    }
    lines
}
