//! What a run's agents share: messages, facts, decisions and artifacts. Only the latest notes are held here; the
//! journal has them all.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Report;
use crate::event::{Artifact, Event, NoteKind, Seq};
use crate::templates::template;
use crate::text;

const NOTES_OF_A_KIND: usize = 40;
const NOTE_CHARACTERS: usize = 280;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Blackboard {
    notes: Vec<Note>,
    /// The latest of each name and where it is stored, oldest first.
    pub artifacts: IndexMap<String, (Seq, Artifact)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Note {
    seq: Seq,
    by: String,
    kind: NoteKind,
    text: String,
}

impl Blackboard {
    pub(super) fn apply(&mut self, seq: Seq, by: &str, event: &Event) {
        match event {
            Event::Posted { kind, text } => self.note(seq, by, *kind, text),
            Event::Concluded { result, .. } => self.note(seq, "the team's last result", NoteKind::Decision, result),
            Event::Saved(artifact) => {
                self.artifacts.shift_remove(&artifact.name);
                self.artifacts.insert(artifact.name.clone(), (seq, artifact.clone()));
            }
            _ => {}
        }
    }

    pub(super) fn note_result(&mut self, report: &Report) {
        let kind = if report.decision.is_some() { NoteKind::Decision } else { NoteKind::Message };
        if report.succeeded() {
            self.note(report.seq, &report.name, kind, &report.result);
        }
    }

    fn note(&mut self, seq: Seq, by: &str, kind: NoteKind, text: &str) {
        self.notes.push(Note { seq, by: by.to_owned(), kind, text: text::brief(text, NOTE_CHARACTERS) });
        if self.notes.iter().filter(|note| note.kind == kind).count() > NOTES_OF_A_KIND {
            self.notes.iter().position(|note| note.kind == kind).map(|oldest| self.notes.remove(oldest));
        }
    }

    /// The latest of each kind, in about `room` tokens. It is empty if the blackboard is.
    pub fn digest(&self, room: u64) -> String {
        let notes = |kind: NoteKind| {
            let notes = self.notes.iter().filter(move |note| note.kind == kind);
            Vec::from_iter(notes.map(|note| format!("{} (ref=\"{}\"): {}", note.by, note.seq, note.text)))
        };
        let artifacts =
            self.artifacts.values().map(|(_, artifact)| format!("{} ({} bytes)", artifact.name, artifact.bytes));
        let mut sections = [
            ("Artifacts", artifacts.collect()),
            ("Decisions", notes(NoteKind::Decision)),
            ("Facts", notes(NoteKind::Fact)),
            ("Messages", notes(NoteKind::Message)),
        ];
        // Each takes its share of what those before it have left.
        let (mut left, mut is_whole) = (room, true);
        for ((_, lines), still_to_come) in sections.iter_mut().zip([4, 3, 2, 1]) {
            let mut share = left / still_to_come;
            let fitting = lines
                .iter()
                .rev()
                .take_while(|line| share.checked_sub(text::tokens(line)).map(|rest| share = rest).is_some())
                .count();
            is_whole &= fitting == lines.len();
            lines.drain(..lines.len() - fitting);
            left -= lines.iter().map(|line| text::tokens(line)).sum::<u64>();
        }
        let sections = Vec::from_iter(sections.into_iter().filter(|(_, lines)| !lines.is_empty()));
        template("digest", &json!({"sections": sections, "whole": is_whole}))
    }
}
