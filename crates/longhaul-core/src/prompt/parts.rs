//! What fills a prompt, part by part, in estimated tokens.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Fit, PromptPrefix, entry_messages};
use crate::event::Seq;
use crate::message::{Message, Prompt, REFLECTION, ToolCall, tools_tokens};
use crate::settings::Capacity;
use crate::state::{AgentRef, Entry, Step};
use crate::templates::template;
use crate::text;

const MAX_LARGEST_RESULTS: usize = 5;
const MAX_SUBJECT_CHARACTERS: usize = 50;

/// The kinds of part, in the order in which they are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PartKind {
    Tools,
    /// Tools whose schemas are not at hand, so that only their size is known.
    ExternalTools,
    /// The system message, without the instructions.
    System,
    /// `AGENTS.md`.
    Instructions,
    EarlierRuns,
    FileNames,
    UserMessages,
    Skills,
    Checkpoint,
    WorkingSet,
    Replies,
    Results,
    Notes,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Part {
    pub kind: PartKind,
    /// The group that loaded these tools, the skill, or the tool that gave these results.
    pub name: Option<String>,
    pub tokens: u64,
}

/// One call's result.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ResultSize {
    pub seq: Seq,
    pub tool: String,
    /// The start of the call's first argument that is a text.
    pub subject: String,
    pub tokens: u64,
}

/// An agent's next prompt, by size.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Breakdown {
    /// None is empty, and together they make `total`.
    pub parts: Vec<Part>,
    pub total: u64,
    /// How much the prompt can grow, and still leave room for a reply.
    pub free: u64,
    /// That of the model with the least room, in that model's own tokens.
    pub window: u64,
    pub largest_results: Vec<ResultSize>,
    /// The calls whose results have yet to come.
    pub open_calls: u64,
}

impl Breakdown {
    /// Takes what [`Fit::new`] takes. The total is that of [`Fit::prompt`].
    pub fn new(agent: AgentRef<'_>, prefix: &PromptPrefix, models: &[Capacity]) -> Self {
        let fit = Fit::new(agent, prefix, models);
        let prompt = fit.prompt();
        // A model that counts fewer tokens than estimated takes more of those than its window has.
        let free = fit.window.min(fit.fixed + fit.free);
        let mut breakdown = Self { free, window: fit.window, ..Self::default() };

        breakdown.add_tools(prefix);
        breakdown.add_system_message(agent, prefix);
        for entry in &agent.state.window.entries {
            breakdown.add_entry(entry, prefix);
        }
        breakdown.add_opening(agent, &prompt);

        breakdown.largest_results.sort_by_key(|result| Reverse(result.tokens));
        breakdown.largest_results.truncate(MAX_LARGEST_RESULTS);
        breakdown
    }

    /// Counts `tokens` more for a part.
    pub fn add(&mut self, kind: PartKind, name: Option<&str>, tokens: u64) {
        if tokens == 0 {
            return;
        }
        self.total += tokens;
        self.free = self.free.saturating_sub(tokens);

        if let Some(part) = self.parts.iter_mut().find(|part| part.kind == kind && part.name.as_deref() == name) {
            part.tokens += tokens;
            return;
        }
        let place = self.parts.partition_point(|part| part.kind <= kind);
        self.parts.insert(place, Part { kind, name: name.map(str::to_owned), tokens });
    }

    fn add_tools(&mut self, prefix: &PromptPrefix) {
        let added: usize = prefix.loaded.iter().map(|(_, names)| names.len()).sum();
        let mut start = prefix.tools.len() - added;
        self.add(PartKind::Tools, None, tools_tokens(&prefix.tools[..start]));
        for (group, names) in &prefix.loaded {
            let end = start + names.len();
            self.add(PartKind::Tools, Some(group.as_str()), tools_tokens(&prefix.tools[start..end]));
            start = end;
        }
    }

    fn add_system_message(&mut self, agent: AgentRef<'_>, prefix: &PromptPrefix) {
        let whole = text::tokens(&prefix.system);
        let instructions = text::tokens(&agent.run.setup.instructions).min(whole);
        self.add(PartKind::System, None, whole - instructions);
        self.add(PartKind::Instructions, None, instructions);
    }

    fn add_entry(&mut self, entry: &Entry, prefix: &PromptPrefix) {
        let messages = entry_messages(entry);
        let tokens: u64 = messages.iter().map(Message::tokens).sum();
        match entry {
            Entry::Said { text, .. } => {
                self.add(PartKind::UserMessages, None, Message::user(prefix.shown(text)).tokens());
            }
            Entry::Attached { .. } => self.add(PartKind::Results, Some("attached files"), tokens),
            Entry::Note { .. } => self.add(PartKind::Notes, None, tokens),
            Entry::Step(step) => self.add_step(step, &messages),
            Entry::WorkingSet { .. } => self.add(PartKind::WorkingSet, None, tokens),
        }
    }

    /// `messages` are the step's reply, and then one for each call.
    fn add_step(&mut self, step: &Step, messages: &[Message]) {
        let Some((reply, results)) = messages.split_first() else { return };
        self.add(PartKind::Replies, None, reply.tokens());

        for ((call, progress), message) in step.reply.calls.iter().zip(&step.calls).zip(results) {
            let tokens = message.tokens();
            self.add(PartKind::Results, Some(call.name.as_str()), tokens);
            let Some(result) = &progress.result else {
                self.open_calls += 1;
                continue;
            };
            let subject = subject_of(call);
            self.largest_results.push(ResultSize { seq: result.seq, tool: call.name.clone(), subject, tokens });
        }
    }

    /// The opening is all of `prompt` that has not been counted. Each piece that it may hold is looked for in its
    /// text, so that the rules for what it shows stay in one place.
    fn add_opening(&mut self, agent: AgentRef<'_>, prompt: &Prompt) {
        let mut left = prompt.tokens().saturating_sub(self.total);
        let Some(Message::User { text: opening, .. }) = prompt.messages.first() else { return };

        let state = agent.state;
        let mut pieces = vec![
            (PartKind::EarlierRuns, None, json!({"earlier_runs": agent.run.earlier_runs})),
            (PartKind::FileNames, None, json!({"files": state.files_at_start})),
            (PartKind::Checkpoint, None, json!({"memo": state.window.memo})),
        ];
        for (file, rules) in &state.folder_rules {
            pieces.push((PartKind::Instructions, Some(file.as_str()), json!({"rules": [rules.text]})));
        }
        for (name, skill) in &state.skills {
            pieces.push((PartKind::Skills, Some(name.as_str()), json!({"skills": [skill.text]})));
        }

        for (kind, name, values) in pieces {
            let piece = template("opening", &values);
            if opening.contains(&piece) {
                let tokens = text::tokens(&piece).min(left);
                self.add(kind, name, tokens);
                left -= tokens;
            }
        }
        self.add(PartKind::UserMessages, None, left);
    }
}

/// What tells a reader which call this was: its first text, such as a path or a command.
fn subject_of(call: &ToolCall) -> String {
    for (name, value) in &call.arguments {
        let first = match value {
            Value::Array(items) => items.first(),
            other => Some(other),
        };
        if name != REFLECTION
            && let Some(Value::String(subject)) = first
        {
            return text::brief(subject, MAX_SUBJECT_CHARACTERS);
        }
    }
    String::new()
}
