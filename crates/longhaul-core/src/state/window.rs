//! The part of an agent's history that is in its prompt.

use std::iter;

use serde::{Deserialize, Serialize};

use super::in_view::FilesInResult;
use super::{FileLines, RunState};
use crate::event::{Answer, Question, Recovery, Seq};
use crate::ids::CallKey;
use crate::message::{Arguments, Image, Reply, ToolCall, for_each_string};
use crate::text;

/// The most that any prompt holds of the user's earlier messages, all together.
pub(crate) const MAX_USER_MESSAGES_TOKENS: u64 = 32_000;
/// This many of the turn's latest messages from the user are always in the prompt.
const LATEST_MESSAGES_PINNED: usize = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// The user's messages, word for word, whether or not they are still among `entries`.
    pub said: Vec<UserMessage>,
    /// How many messages have been dropped from `said` for lack of room.
    pub dropped_messages: u64,
    /// The last checkpoint, as the prompt shows it.
    pub memo: String,
    pub entries: Vec<Entry>,
    pub steps_since_checkpoint: u64,
    /// How often the entries were changed other than by appending.
    pub rewrites: u64,
}

/// A message from the user, which no checkpoint replaces. For an agent below the root, its task and its parent's
/// messages count as the user's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserMessage {
    pub seq: Seq,
    pub text: String,
    pub opens_turn: bool,
}

/// One item of the conversation: a message from the user, the files attached to it, a note from the runtime, a step,
/// or the working set as the last checkpoint has brought it back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    Said { seq: Seq, text: String },
    Attached { seq: Seq, text: String, images: Vec<Image> },
    Note { seq: Seq, text: String },
    Step(Step),
    WorkingSet { seq: Seq, text: String, lines: Vec<FileLines> },
}

impl Entry {
    pub fn seq(&self) -> Seq {
        match self {
            Self::Said { seq, .. }
            | Self::Attached { seq, .. }
            | Self::Note { seq, .. }
            | Self::WorkingSet { seq, .. } => *seq,
            Self::Step(step) => step.seq,
        }
    }

    pub(crate) fn is_working_set(&self) -> bool {
        matches!(self, Self::WorkingSet { .. })
    }
}

/// A reply of the model's, and what has become of its calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub seq: Seq,
    pub reply: Reply,
    /// One for each of the reply's calls.
    pub calls: Vec<CallProgress>,
}

impl Step {
    /// Names one of its calls within the run, the same in every process.
    pub fn key(&self, index: usize) -> CallKey {
        CallKey::in_reply(self.seq, index)
    }

    /// The index of the call that the provider gave this id.
    fn index_of(&self, call_id: &str) -> Option<usize> {
        self.reply.calls.iter().position(|call| call.id == call_id)
    }
}

/// Asked, answered, started and finished are separate facts about a call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CallProgress {
    pub asked: Option<Asked>,
    pub answer: Option<Answer>,
    pub started: Option<Recovery>,
    /// While it runs: what it was started with, which a hook may have rewritten.
    pub arguments: Option<Arguments>,
    pub result: Option<ShownResult>,
    pub(super) files: FilesInResult,
}

impl CallProgress {
    pub(super) fn has_failed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.is_error)
    }
}

/// A question is asked again by each process that takes the run up, and keeps its place in the queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub question: Question,
    /// Where it was first asked, and where last.
    pub first: Seq,
    last: Seq,
}

impl Asked {
    /// `earlier` is what was last asked about the same call, if anything was.
    pub(super) fn new(seq: Seq, question: &Question, earlier: Option<&Self>) -> Self {
        let first = match earlier {
            Some(earlier) if earlier.question == *question => earlier.first,
            _ => seq,
        };
        Self { question: question.clone(), first, last: seq }
    }

    /// Whether the process that drives the run now has asked it.
    pub fn is_in_view(&self, run: &RunState) -> bool {
        self.last > run.resumed_at
    }
}

/// A call's result, as the prompt shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShownResult {
    pub seq: Seq,
    pub text: String,
    pub is_error: bool,
    pub images: Vec<Image>,
}

impl Window {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.entries.iter().filter_map(|entry| if let Entry::Step(step) = entry { Some(step) } else { None })
    }

    pub(super) fn last_step(&self) -> Option<&Step> {
        self.steps().next_back()
    }

    fn last_step_mut(&mut self) -> Option<&mut Step> {
        self.entries.iter_mut().rev().find_map(|entry| if let Entry::Step(step) = entry { Some(step) } else { None })
    }

    /// The calls of the latest step, which are the only ones that can still be open.
    pub(super) fn last_calls_mut(&mut self) -> &mut [CallProgress] {
        match self.last_step_mut() {
            Some(step) => step.calls.as_mut_slice(),
            None => &mut [],
        }
    }

    /// The latest step and the index of its first call without a result.
    pub fn open_call(&self) -> Option<(&Step, usize)> {
        let step = self.last_step()?;
        let index = step.calls.iter().position(|call| call.result.is_none())?;
        Some((step, index))
    }

    /// The id of the call that waits for a person, and its question.
    pub(super) fn open_question(&self) -> Option<(&str, &Asked)> {
        let (step, index) = self.open_call()?;
        let progress = &step.calls[index];
        if progress.answer.is_some() || progress.started.is_some() {
            return None;
        }
        let asked = progress.asked.as_ref()?;
        Some((step.reply.calls[index].id.as_str(), asked))
    }

    /// What a call of the latest step was started with, while it runs.
    pub fn arguments_of(&self, call_id: &str) -> Option<&Arguments> {
        let step = self.last_step()?;
        let index = step.index_of(call_id)?;
        step.calls[index].arguments.as_ref()
    }

    /// A call of the latest step, as the model wrote it.
    pub(super) fn call(&self, call_id: &str) -> Option<&ToolCall> {
        self.last_step()?.reply.calls.iter().find(|call| call.id == call_id)
    }

    /// The key of a call of the latest step.
    pub(super) fn key_of(&self, call_id: &str) -> Option<CallKey> {
        let step = self.last_step()?;
        let index = step.index_of(call_id)?;
        Some(step.key(index))
    }

    /// The progress of a call of the latest step.
    pub(super) fn progress_mut(&mut self, call_id: &str) -> Option<&mut CallProgress> {
        let step = self.last_step_mut()?;
        let index = step.index_of(call_id)?;
        step.calls.get_mut(index)
    }

    /// Whether the latest step brought a failure or a person's answer, which the model must read before it is done.
    pub(super) fn last_step_needs_reading(&self) -> bool {
        let Some(step) = self.last_step() else { return false };
        step.calls.iter().any(|call| call.has_failed() || matches!(call.answer, Some(Answer::Text { .. })))
    }

    /// The event of the oldest entry.
    pub(crate) fn first_seq(&self) -> Option<Seq> {
        // The working set may stand before entries that are older than it.
        self.entries.iter().find(|entry| !entry.is_working_set()).map(Entry::seq)
    }

    /// Where the last `count` steps and messages from the user begin.
    pub fn start_of_last(&self, count: usize) -> Option<Seq> {
        let candidates = self.entries.iter().filter(|entry| matches!(entry, Entry::Said { .. } | Entry::Step(_)));
        candidates.rev().take(count).last().map(Entry::seq)
    }

    /// The user's messages to show, in order. The one that opened this turn and the turn's last few are always among
    /// them. The others share `room` tokens.
    pub(crate) fn user_messages_within(&self, room: u64) -> Vec<&UserMessage> {
        let count = self.said.len();
        if count == 0 {
            return Vec::new();
        }
        let opener = self.said.iter().rposition(|message| message.opens_turn).unwrap_or(0);

        // The run's first message has the first claim on the room, and then the others from the latest back.
        let by_priority = iter::once(0).chain((1..count).rev());
        let mut chosen = Vec::new();
        let mut left = room;
        for index in by_priority {
            let message = &self.said[index];
            let is_pinned = index == opener || (index > opener && index + LATEST_MESSAGES_PINNED >= count);
            let cost = if is_pinned { 0 } else { text::tokens(&message.text) };
            if cost <= left {
                left -= cost;
                chosen.push(message);
            }
        }
        chosen.sort_by_key(|message| message.seq);
        chosen
    }

    pub(super) fn add_user_message(&mut self, seq: Seq, text: String, opens_turn: bool) {
        self.entries.push(Entry::Said { seq, text: text.clone() });
        self.keep_user_message(seq, text, opens_turn);
    }

    /// Adds a message without an entry. The prompt's opening shows it once no entry is older.
    pub(super) fn keep_user_message(&mut self, seq: Seq, text: String, opens_turn: bool) {
        self.said.push(UserMessage { seq, text, opens_turn });
    }

    pub(super) fn add_note(&mut self, seq: Seq, text: String) {
        self.entries.push(Entry::Note { seq, text });
    }

    pub(super) fn add_step(&mut self, seq: Seq, reply: Reply) {
        let calls = vec![CallProgress::default(); reply.calls.len()];
        self.entries.push(Entry::Step(Step { seq, reply, calls }));
        self.steps_since_checkpoint += 1;
    }

    /// Replaces the entries before `keep_from` by a checkpoint, and drops the messages that no prompt has room for.
    pub(super) fn replace_older(&mut self, keep_from: Seq, memo: String) {
        self.entries.retain(|entry| entry.seq() >= keep_from && !entry.is_working_set());
        self.memo = memo;
        self.steps_since_checkpoint = 0;
        self.rewrites += 1;

        let kept: Vec<UserMessage> = self.user_messages_within(MAX_USER_MESSAGES_TOKENS).into_iter().cloned().collect();
        self.dropped_messages += (self.said.len() - kept.len()) as u64;
        self.said = kept;
    }

    /// It follows the steps, whose results may show the same lines as they were earlier. What was said since then
    /// stays last, where the model will heed it.
    pub(super) fn add_working_set(&mut self, seq: Seq, text: String, lines: Vec<FileLines>) {
        let last_step = self.entries.iter().rposition(|entry| matches!(entry, Entry::Step(_)));
        let position = last_step.map_or(0, |index| index + 1);
        self.entries.insert(position, Entry::WorkingSet { seq, text, lines });
    }

    /// Clips every text but the user's messages to `room` tokens, and removes images and the working set.
    pub(crate) fn trim(&mut self, room: u64) {
        self.entries.retain(|entry| !entry.is_working_set());
        for entry in &mut self.entries {
            match entry {
                Entry::Said { .. } | Entry::WorkingSet { .. } => {}
                Entry::Note { seq, text } => clip_in_place(text, room, *seq),
                Entry::Attached { seq, text, images } => {
                    remove_images(images, text);
                    clip_in_place(text, room, *seq);
                }
                Entry::Step(step) => trim_step(step, room),
            }
        }
        self.correct_citations();
        self.rewrites += 1;
    }

    /// Removes the user's messages that end in `relayed`. What precedes it is the note that it was relayed with.
    pub(super) fn forget_relayed(&mut self, relayed: &str) {
        self.entries.retain(|entry| !matches!(entry, Entry::Said { text, .. } if text.ends_with(relayed)));
        self.said.retain(|message| !message.text.ends_with(relayed));
        self.rewrites += 1;
    }

    /// Removes everything from event `from` on.
    pub(super) fn withdraw(&mut self, from: Seq) {
        self.entries.retain(|entry| entry.seq() < from);
        self.said.retain(|message| message.seq < from);
        self.rewrites += 1;
    }
}

fn trim_step(step: &mut Step, room: u64) {
    let seq = step.seq;
    clip_in_place(&mut step.reply.text, room, seq);
    for call in &mut step.reply.calls {
        for value in call.arguments.values_mut() {
            for_each_string(value, &mut |argument| clip_in_place(argument, room, seq));
        }
    }

    for call in &mut step.calls {
        let Some(result) = &mut call.result else { continue };
        remove_images(&mut result.images, &mut result.text);
        if text::tokens(&result.text) > room {
            call.files.shown.clear();
        }
        clip_in_place(&mut result.text, room, result.seq);
    }
}

fn remove_images(images: &mut Vec<Image>, text: &mut String) {
    if !images.is_empty() {
        images.clear();
        text.push_str("\n[The image was removed to make room.]");
    }
}

fn clip_in_place(piece: &mut String, room: u64, stored_at: Seq) {
    *piece = text::clip(piece, room, &stored_at.to_string()).into_owned();
}
