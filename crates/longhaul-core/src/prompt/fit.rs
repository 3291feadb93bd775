//! The arithmetic of the context window.
//!
//! A prompt has a *fixed* part that no checkpoint can shrink: tools, system message and the user's words. What the
//! model's window leaves beside it is *free*, and every threshold here is a share of that. So a checkpoint always
//! gains room, and a fixed part that is too large is known before anything is paid for.

use crate::event::{Checkpoint, Event, Excerpt, Spend};
use crate::message::{Message, Prompt};
use crate::prompt::{self, PromptPrefix};
use crate::settings::Capacity;
use crate::state::{AgentRef, AgentState, Entry, Gauge, Words};
use crate::text;

/// Kept back for the instruction that asks for a checkpoint.
const INSTRUCTION_TOKENS: u64 = 220;
/// With less than this free, no step and checkpoint fit together.
const MIN_FREE: u64 = 500;
const MAX_RESULT_TOKENS: u64 = 12_000;
/// Under the small prompt. Two cores take a minute to read this many.
const MAX_SMALL_RESULT_TOKENS: u64 = 1_200;
const MIN_RESULT_TOKENS: u64 = 100;
const MAX_EXCERPT_TOKENS: u64 = 2_000;
const STEPS_KEPT: usize = 3;

impl Capacity {
    /// The most to ask for after a prompt of `prompt_tokens`, as estimated: what the model can write, if the window
    /// has that much left.
    pub fn output_limit(&self, agent: &AgentState, prompt_tokens: u64) -> u64 {
        // A request is refused if its prompt and limit overrun the window, and the estimate may be low.
        const MARGIN: f64 = 1.1;
        let (window, ratio) = self.gauge(agent);
        let reserved = self.reply_room(window);
        let Some(longest) = self.max_output.or(self.longest_reply) else { return reserved };
        let left = window.saturating_sub((prompt_tokens as f64 * ratio * MARGIN) as u64);
        left.max(reserved).min(longest)
    }

    /// The configured window, or a smaller one that an overflow has shown.
    pub fn known_window(&self, agent: &AgentState) -> u64 {
        self.gauge(agent).0
    }

    fn gauge(&self, agent: &AgentState) -> (u64, f64) {
        let gauge = agent.gauges.get(&self.model).copied().unwrap_or_default();
        (gauge.window.map_or(self.window, |learnt| learnt.min(self.window)), gauge.ratio)
    }

    /// What to learn from the refusal of a prompt of `estimate` tokens, given the figures that the provider stated.
    /// Under what is learnt, that prompt no longer fits.
    pub fn overflowed(&self, agent: &AgentState, estimate: u64, limit: Option<u64>, counted: Option<u64>) -> Event {
        let (known, ratio) = self.gauge(agent);
        let ratio = counted.and_then(|counted| Gauge::ratio_of(counted, estimate)).unwrap_or(ratio);
        let mut window = limit.map_or(known, |limit| limit.min(known));
        if self.usable(window, ratio) >= estimate {
            window = window.min((estimate as f64 * ratio * 0.9) as u64);
        }
        Event::Overflowed { model: self.model.clone(), window, ratio }
    }
}

/// How an agent's window sits in its models' windows, in estimated tokens.
pub struct Fit<'a> {
    agent: AgentRef<'a>,
    prefix: &'a PromptPrefix,
    words: Vec<&'a Words>,
    window: u64,
    fixed: u64,
    free: u64,
}

impl<'a> Fit<'a> {
    /// `models` are all that will be shown the prompt; the tightest decides.
    pub fn new(agent: AgentRef<'a>, prefix: &'a PromptPrefix, models: &[Capacity]) -> Self {
        let sizes = models.iter().map(|model| {
            let (window, ratio) = model.gauge(agent.state);
            (model.usable(window, ratio), window)
        });
        let (usable, window) = sizes.min().unwrap_or_default();
        // From the window and not from `usable`, which moves with every report and would unsettle the cache.
        let words = agent.state.window.words_within((window / 5).min(crate::state::WORDS_ROOM));
        let opening = text::tokens(&prompt::opening(agent, prefix, &words, 1, "", u64::MAX)) + 4 * words.len() as u64;
        let fixed = prefix.tokens + opening;
        Self { agent, prefix, words, window, fixed, free: usable.saturating_sub(fixed + INSTRUCTION_TOKENS) }
    }

    pub fn prompt(&self) -> Prompt {
        prompt::render(self.agent, self.prefix, &self.words)
    }

    /// Says which fixed part is too large, if they leave no room to work.
    pub(crate) fn cramped(&self) -> Option<(String, &'static str)> {
        (self.free < MIN_FREE).then(|| {
            let instructions = text::tokens(&self.agent.run.setup.instructions);
            let advice = "Shorten the largest (`send --drop-last 1` replaces your last message; put long material in a \
                          file), or use a larger window (model.context_window, or the server's own setting, such as \
                          OLLAMA_CONTEXT_LENGTH), then resume.";
            let problem = format!(
                "The model's window of {} tokens leaves no room to work. The parts that no checkpoint can shrink take \
                 about: your messages {}, AGENTS.md {instructions}, tools and system prompt {}.",
                self.window,
                self.words.iter().map(|words| text::tokens(&words.text)).sum::<u64>(),
                self.prefix.tokens.saturating_sub(instructions),
            );
            (problem, advice)
        })
    }

    /// Whether a prompt of this size should be checkpointed before the next step.
    pub(crate) fn is_full(&self, size: u64) -> bool {
        size > self.fixed + self.free * 7 / 10
    }

    /// Whether a prompt of this size is too long even to ask for a checkpoint.
    pub(crate) fn is_over(&self, size: u64) -> bool {
        size > self.fixed + self.free
    }

    /// The tokens that each result of a step with this many calls may take.
    pub fn result_room(&self, calls: usize) -> u64 {
        let most = if self.prefix.is_small { MAX_SMALL_RESULT_TOKENS } else { MAX_RESULT_TOKENS };
        (self.free * 3 / 10 / calls.max(1) as u64).clamp(MIN_RESULT_TOKENS, most)
    }

    /// The tokens that the text of files just edited may take in a checkpoint.
    pub fn excerpt_room(&self) -> u64 {
        (self.free / 10).min(MAX_EXCERPT_TOKENS)
    }

    /// The length to ask of a plan or a checkpoint.
    pub(crate) fn account_words(&self) -> u64 {
        (self.free / 800).clamp(1, 7) * 100
    }

    /// The gentlest clipping of results under which a checkpoint can be asked for, if any will do.
    pub(crate) fn trimming(&self, size: u64) -> Option<u64> {
        let entries_tokens = |entries: &[Entry]| entries.iter().map(entry_tokens).sum::<u64>();
        let rest = size - entries_tokens(&self.agent.state.window.entries);
        let rooms = std::iter::successors(Some(self.free / 2), |room| Some(room / 2));
        rooms.take_while(|room| *room >= MIN_RESULT_TOKENS / 2).find(|room| {
            let mut window = self.agent.state.window.clone();
            window.trim(*room);
            !self.is_over(rest + entries_tokens(&window.entries))
        })
    }

    /// A checkpoint that keeps the last few steps, and leaves at least 45% of the free room empty.
    pub fn checkpoint(&self, account: Option<(String, Spend)>, excerpts: Vec<Excerpt>) -> Checkpoint {
        let (text, spend) = account.unzip();
        let seq = self.agent.run.seq + 1;
        let surroundings = crate::state::briefing::surroundings(&self.agent.run.tree, self.agent.key);
        let surroundings = text::head(&surroundings, self.free / 10).to_owned();
        let mut checkpoint =
            Checkpoint { text, spend, keep_from: seq, room: self.free * 4 / 10, excerpts, surroundings };
        let mut left = (self.free * 55 / 100).saturating_sub(text::tokens(&self.agent.state.memo(seq, &checkpoint)));
        // Keeping as many steps as there are between checkpoints would keep everything.
        let mut steps = STEPS_KEPT.min(self.agent.checkpoint_every() as usize);
        let is_fixed = |entry: &&Entry| matches!(entry, Entry::Said { text, .. } if self.words.iter().any(|words| words.text == *text));
        // What one event brought stays or goes together.
        for entries in self.agent.state.window.entries.chunk_by(|one, other| one.seq() == other.seq()).rev() {
            let cost: u64 = entries.iter().filter(|entry| !is_fixed(entry)).map(entry_tokens).sum();
            if cost > left || steps == 0 {
                break;
            }
            left -= cost;
            steps -= usize::from(matches!(entries[0], Entry::Step(_)));
            checkpoint.keep_from = entries[0].seq();
        }
        checkpoint
    }
}

fn entry_tokens(entry: &Entry) -> u64 {
    prompt::entry_messages(entry).iter().map(Message::tokens).sum()
}
