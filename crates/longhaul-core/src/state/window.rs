//! The part of an agent's history that is in its prompt.

use serde::{Deserialize, Serialize};

use crate::event::{Answer, Question, Recovery, Seq};
use crate::message::{Arguments, Image, Reply, for_each_string};
use crate::text;

/// The most of the user's earlier words that any prompt holds, in tokens.
pub(crate) const WORDS_ROOM: u64 = 32_000;
const LATEST_PINNED: usize = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// What the user said, word for word, whether or not it is still among `entries`.
    pub said: Vec<Words>,
    /// How many messages have left `said`.
    pub forgotten: u64,
    /// The last checkpoint, as the prompt shows it.
    pub memo: String,
    pub entries: Vec<Entry>,
    pub steps_since_checkpoint: u64,
    /// How often the entries were changed other than by appending.
    pub rewrites: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Words {
    pub seq: Seq,
    pub text: String,
    pub opens_turn: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    Said { seq: Seq, text: String },
    Note { seq: Seq, text: String },
    Step(Step),
}

impl Entry {
    pub fn seq(&self) -> Seq {
        match self {
            Self::Said { seq, .. } | Self::Note { seq, .. } | Self::Step(Step { seq, .. }) => *seq,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub seq: Seq,
    pub reply: Reply,
    /// One for each of the reply's calls.
    pub calls: Vec<CallProgress>,
}

impl Step {
    /// Names one of its calls within the run, the same in every process.
    pub fn key(&self, index: usize) -> String {
        format!("{}-{index}", self.seq)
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
}

/// A question is asked again by each process that takes the run up, and keeps its place in the queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub question: Question,
    pub first: Seq,
    last: Seq,
}

impl Asked {
    pub(super) fn again(earlier: Option<&Self>, seq: Seq, question: &Question) -> Self {
        let first = earlier.filter(|earlier| earlier.question == *question).map_or(seq, |earlier| earlier.first);
        Self { question: question.clone(), first, last: seq }
    }

    /// Whether the process that drives the run now has asked it.
    pub fn is_in_view(&self, run: &super::RunState) -> bool {
        self.last > run.resumed_at
    }
}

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

    /// The latest step and the index of its first call without a result.
    pub fn open_call(&self) -> Option<(&Step, usize)> {
        let step = self.steps().next_back()?;
        Some((step, step.calls.iter().position(|call| call.result.is_none())?))
    }

    /// The call that waits for a person, and its question.
    pub(super) fn open_question(&self) -> Option<(&str, &Asked)> {
        let (step, index) = self.open_call()?;
        let progress = &step.calls[index];
        let unanswered = progress.answer.is_none() && progress.started.is_none();
        Some((&step.reply.calls[index].id, progress.asked.as_ref().filter(|_| unanswered)?))
    }

    /// Where the last `count` steps and messages from the user begin.
    pub fn start_of_last(&self, count: usize) -> Option<Seq> {
        let candidates = self.entries.iter().filter(|entry| !matches!(entry, Entry::Note { .. }));
        candidates.rev().take(count).last().map(Entry::seq)
    }

    /// The user's words to show, in order. The message that opened this turn and its last few are always among them.
    /// Of the others, the run's first and then the latest get `room` tokens.
    pub(crate) fn words_within(&self, room: u64) -> Vec<&Words> {
        let opener = self.said.iter().rposition(|words| words.opens_turn).unwrap_or(0);
        let is_pinned = |at: usize| at == opener || (at > opener && at + LATEST_PINNED >= self.said.len());
        let (mut chosen, mut left) = (Vec::new(), room);
        for at in (0..self.said.len()).take(1).chain((1..self.said.len()).rev()) {
            let cost = if is_pinned(at) { 0 } else { text::tokens(&self.said[at].text) };
            if let Some(rest) = left.checked_sub(cost) {
                left = rest;
                chosen.push(&self.said[at]);
            }
        }
        chosen.sort_by_key(|words| words.seq);
        chosen
    }

    pub(super) fn say(&mut self, seq: Seq, text: String, opens_turn: bool) {
        self.entries.push(Entry::Said { seq, text: text.clone() });
        self.remember(seq, text, opens_turn);
    }

    pub(super) fn remember(&mut self, seq: Seq, text: String, opens_turn: bool) {
        self.said.push(Words { seq, text, opens_turn });
    }

    pub(super) fn note(&mut self, seq: Seq, text: String) {
        self.entries.push(Entry::Note { seq, text });
    }

    pub(super) fn add_step(&mut self, seq: Seq, reply: Reply) {
        self.steps_since_checkpoint += 1;
        self.entries.push(Entry::Step(Step { seq, calls: vec![CallProgress::default(); reply.calls.len()], reply }));
    }

    pub(super) fn last_step_mut(&mut self) -> Option<&mut Step> {
        self.entries.iter_mut().rev().find_map(|entry| if let Entry::Step(step) = entry { Some(step) } else { None })
    }

    /// What a call of the latest step was started with, while it runs.
    pub fn arguments_of(&self, call: &str) -> Option<&Arguments> {
        let step = self.steps().next_back()?;
        step.calls[step.reply.calls.iter().position(|candidate| candidate.id == call)?].arguments.as_ref()
    }

    /// The key of a call of the latest step.
    pub(super) fn key_of(&self, call: &str) -> Option<String> {
        let step = self.steps().next_back()?;
        Some(step.key(step.reply.calls.iter().position(|candidate| candidate.id == call)?))
    }

    pub(super) fn progress(&mut self, call: &str) -> Option<&mut CallProgress> {
        let step = self.last_step_mut()?;
        step.calls.get_mut(step.reply.calls.iter().position(|candidate| candidate.id == call)?)
    }

    pub(super) fn replace_older(&mut self, keep_from: Seq, memo: String) {
        self.entries.retain(|entry| entry.seq() >= keep_from);
        let said: Vec<Words> = self.words_within(WORDS_ROOM).into_iter().cloned().collect();
        self.forgotten += (self.said.len() - said.len()) as u64;
        (self.said, self.memo, self.steps_since_checkpoint) = (said, memo, 0);
        self.rewrites += 1;
    }

    /// Clips everything but the user's words to `room` tokens a piece.
    pub(crate) fn trim(&mut self, room: u64) {
        let clip = |seq: Seq, piece: &mut String| *piece = text::clip(piece, room, &seq.to_string()).into_owned();
        for entry in &mut self.entries {
            match entry {
                Entry::Said { .. } => {}
                Entry::Note { seq, text } => clip(*seq, text),
                Entry::Step(Step { seq, reply, calls }) => {
                    clip(*seq, &mut reply.text);
                    for value in reply.calls.iter_mut().flat_map(|call| call.arguments.values_mut()) {
                        for_each_string(value, &mut |piece| clip(*seq, piece));
                    }
                    for result in calls.iter_mut().filter_map(|call| call.result.as_mut()) {
                        if !std::mem::take(&mut result.images).is_empty() {
                            result.text.push_str("\n[The image was removed to make room.]");
                        }
                        clip(result.seq, &mut result.text);
                    }
                }
            }
        }
        self.rewrites += 1;
    }

    /// Whether the latest step brought something that the model has to read before it can be done.
    pub(super) fn has_surprise(&self) -> bool {
        let calls = self.steps().next_back().into_iter().flat_map(|step| &step.calls);
        let failed = |call: &CallProgress| call.result.as_ref().is_some_and(|result| result.is_error);
        calls.into_iter().any(|call| failed(call) || matches!(call.answer, Some(Answer::Text { .. })))
    }

    pub(super) fn unsay(&mut self, words: &str) {
        self.entries.retain(|entry| !matches!(entry, Entry::Said { text, .. } if text.ends_with(words)));
        self.said.retain(|said| !said.text.ends_with(words));
        self.rewrites += 1;
    }

    pub(super) fn withdraw(&mut self, from: Seq) {
        self.entries.retain(|entry| entry.seq() < from);
        self.said.retain(|words| words.seq < from);
        self.rewrites += 1;
    }
}
