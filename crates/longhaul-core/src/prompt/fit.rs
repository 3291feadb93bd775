//! The arithmetic of the context window.
//!
//! A prompt has a *fixed* part that no checkpoint can shrink: tools, system message and the user's messages. What the
//! model's window leaves beside it is *free*, and every threshold here is a share of that. So a checkpoint always
//! gains room, and a fixed part that is too large is known before anything is paid for.

use super::payoff::{self, Billing, Forecast};
use super::{Block, PromptPrefix, entry_messages, excerpts, opening, render};
use crate::event::{Checkpoint, Event, Seq, Spend};
use crate::message::{IMAGE_TOKENS, MESSAGE_TOKENS, Message, Prompt};
use crate::settings::{Capacity, Tariff};
use crate::state::{AgentRef, AgentState, Entry, Gauge, LinesInView, MAX_USER_MESSAGES_TOKENS, UserMessage, briefing};
use crate::text;

/// Kept back for the instruction that asks for a checkpoint.
const INSTRUCTION_TOKENS: u64 = 220;
/// With less than this free, no step and checkpoint fit together.
const MIN_FREE: u64 = 500;
const MAX_RESULT_TOKENS: u64 = 12_000;
/// The limit under the small prompt. Two cores take a minute to read this many.
const MAX_SMALL_RESULT_TOKENS: u64 = 1_200;
const MIN_RESULT_TOKENS: u64 = 100;
/// No text is trimmed to less than this. Steps are dropped instead.
const MIN_TRIMMED_TOKENS: u64 = MIN_RESULT_TOKENS / 2;
const MAX_WORKING_SET_TOKENS: u64 = 16_000;
const MAX_SMALL_WORKING_SET_TOKENS: u64 = 2_000;
/// For the note that the working set comes in.
const WORKING_SET_NOTE_TOKENS: u64 = 70;
const MAX_STEPS_KEPT: u64 = 3;
/// However it would pay, each checkpoint loses detail. So while the cache is warm, they are this many steps apart.
const MIN_STEPS_BETWEEN_CHECKPOINTS: u64 = 10;
const TOKENS_PER_HUNDRED_WORDS: u64 = 150;

/// The share of the model's window that the user's earlier messages may take.
const USER_MESSAGES_PERCENT: u64 = 20;
/// The share of the free room past which a checkpoint is written early.
const FULL_PERCENT: u64 = 70;
/// The share of the free room for the results of one step.
const RESULTS_PERCENT: u64 = 30;
/// The shares of the free room for a checkpoint, and for all that follows one: itself, the kept steps and the
/// working set.
const CHECKPOINT_PERCENT: u64 = 40;
const AFTER_CHECKPOINT_PERCENT: u64 = 55;
/// The shares of the free room for the working set, and for what a checkpoint says of the other agents.
const WORKING_SET_PERCENT: u64 = 35;
const SURROUNDINGS_PERCENT: u64 = 10;

/// A plan or a checkpoint is asked to have a hundred words for each this many free tokens, up to a limit.
const FREE_TOKENS_PER_HUNDRED_WORDS: u64 = 800;
const MAX_HUNDREDS_OF_WORDS: u64 = 7;

/// A request is refused if its prompt and its output limit overrun the window, and the estimate may be low.
const ESTIMATE_MARGIN: f64 = 1.1;
/// When a provider's figures do not explain its refusal, the window is taken to be this share of the refused prompt.
const OVERFLOW_SHRINK: f64 = 0.9;

impl Capacity {
    /// The most to ask for after a prompt of `prompt_tokens`, as estimated: what the model can write, if the window
    /// has that much left.
    pub fn output_limit(&self, agent: &AgentState, prompt_tokens: u64) -> u64 {
        let window = self.known_window(agent);
        let reserved = self.reply_room(window);
        let Some(longest) = self.max_output.or(self.longest_reply) else { return reserved };

        let taken = (prompt_tokens as f64 * self.gauge(agent).ratio * ESTIMATE_MARGIN) as u64;
        let left = window.saturating_sub(taken);
        left.max(reserved).min(longest)
    }

    /// The configured window, or a smaller one that an overflow has shown.
    pub fn known_window(&self, agent: &AgentState) -> u64 {
        match self.gauge(agent).window {
            Some(learnt) => learnt.min(self.window),
            None => self.window,
        }
    }

    fn gauge(&self, agent: &AgentState) -> Gauge {
        agent.gauges.get(&self.model).copied().unwrap_or_default()
    }

    /// What to learn from the refusal of a prompt of `estimate` tokens, given the figures that the provider stated.
    /// Under what is learnt, that prompt no longer fits.
    pub fn overflowed(&self, agent: &AgentState, estimate: u64, limit: Option<u64>, counted: Option<u64>) -> Event {
        let stated_ratio = counted.and_then(|counted| Gauge::ratio_of(counted, estimate));
        let ratio = stated_ratio.unwrap_or(self.gauge(agent).ratio);

        let mut window = self.known_window(agent);
        if let Some(limit) = limit {
            window = window.min(limit);
        }
        if self.usable(window, ratio) >= estimate {
            window = window.min((estimate as f64 * ratio * OVERFLOW_SHRINK) as u64);
        }
        Event::Overflowed { model: self.model.clone(), window, ratio }
    }
}

/// How an agent's prompt fits into its models' windows, in estimated tokens.
pub struct Fit<'a> {
    agent: AgentRef<'a>,
    prefix: &'a PromptPrefix,
    /// The user's messages that there is room for.
    user_messages: Vec<&'a UserMessage>,
    pub(super) window: u64,
    pub(super) fixed: u64,
    pub(super) free: u64,
    acting_tariff: Tariff,
    /// That of the model which writes checkpoints, if it is another.
    writing_tariff: Option<Tariff>,
}

impl<'a> Fit<'a> {
    /// `models` are all that will be shown the prompt: the one that acts, and then the one that writes checkpoints. The
    /// one with the least room decides.
    pub fn new(agent: AgentRef<'a>, prefix: &'a PromptPrefix, models: &[Capacity]) -> Self {
        let sizes = models.iter().map(|model| {
            let window = model.known_window(agent.state);
            (model.usable(window, model.gauge(agent.state).ratio), window)
        });
        let (usable, window) = sizes.min().unwrap_or_default();

        // This is a share of the window and not of `usable`, which moves with every reply and would break the cache.
        let messages_room = percent(window, USER_MESSAGES_PERCENT).min(MAX_USER_MESSAGES_TOKENS);
        let user_messages = agent.state.window.user_messages_within(messages_room);

        // The opening at its longest without a checkpoint: with every skill, and the remark that messages are left out.
        let longest_opening = opening(agent, prefix, &user_messages, 1, "", Seq::MAX);
        let fixed = prefix.tokens + text::tokens(&longest_opening) + MESSAGE_TOKENS * user_messages.len() as u64;
        let free = usable.saturating_sub(fixed + INSTRUCTION_TOKENS);

        let acting_tariff = models.first().map(|model| model.tariff.clone()).unwrap_or_default();
        let writing_tariff = match models {
            [acting, writing] if acting.model != writing.model => Some(writing.tariff.clone()),
            _ => None,
        };
        Self { agent, prefix, user_messages, window, fixed, free, acting_tariff, writing_tariff }
    }

    pub fn prompt(&self) -> Prompt {
        render(self.agent, self.prefix, &self.user_messages)
    }

    /// If the fixed parts leave no room to work: how large each is, and what the user can do.
    pub(crate) fn lack_of_room(&self) -> Option<(String, &'static str)> {
        if self.free >= MIN_FREE {
            return None;
        }

        let window = self.window;
        let messages: u64 = self.user_messages.iter().map(|message| text::tokens(&message.text)).sum();
        let instructions = text::tokens(&self.agent.run.setup.instructions);
        let rest = self.prefix.tokens.saturating_sub(instructions);
        let problem = format!(
            "The model's window of {window} tokens leaves no room to work. The parts that no checkpoint can shrink \
             take about: your messages {messages}, AGENTS.md {instructions}, tools and system prompt {rest}."
        );
        let advice = "Shorten the largest (`send --drop-last 1` replaces your last message; put long material in a \
                      file), or use a larger window (model.context_window, or the server's own setting, such as \
                      OLLAMA_CONTEXT_LENGTH), then resume.";
        Some((problem, advice))
    }

    /// Whether to write a checkpoint before sending `prompt`, which has `size` tokens.
    pub(crate) fn is_checkpoint_due(&self, prompt: &Prompt, size: u64) -> bool {
        let steps = self.agent.state.window.steps_since_checkpoint;
        if steps == 0 {
            return false;
        }
        if size > self.fixed + percent(self.free, FULL_PERCENT) {
            return true;
        }
        if let Some(interval) = self.agent.checkpoint_every() {
            return steps >= interval;
        }

        let is_cache_cold = self.agent.time_since_reply() > self.acting_tariff.cache_lifetime;
        if steps < MIN_STEPS_BETWEEN_CHECKPOINTS && !is_cache_cold {
            return false;
        }
        let billing = Billing { acting: &self.acting_tariff, writing: self.writing_tariff.as_ref(), is_cache_cold };
        payoff::pays(prompt, size, steps, &self.forecast(), &billing)
    }

    fn forecast(&self) -> Forecast {
        let state = self.agent.state;
        let summary = self.summary_words() / 100 * TOKENS_PER_HUNDRED_WORDS;
        let (_, kept) = self.kept_entries(percent(self.free, AFTER_CHECKPOINT_PERCENT).saturating_sub(summary));

        // The estimate is too low for long lines. A checkpoint that only brings the same text back must not seem to pay.
        let present = state.window.entries.iter().find(|entry| entry.is_working_set()).map_or(0, entry_tokens);
        let working_set = state.working_set.tokens(state.steps).min(self.working_set_room()).max(present);
        Forecast { fixed: self.fixed, summary, after: self.fixed + summary + kept + working_set }
    }

    /// Whether a prompt of this size is too long even to ask for a checkpoint.
    pub(crate) fn is_over(&self, size: u64) -> bool {
        size > self.fixed + self.free
    }

    /// The tokens that each result of a step with this many calls may take.
    pub fn result_room(&self, calls: usize) -> u64 {
        let share = percent(self.free, RESULTS_PERCENT) / calls.max(1) as u64;
        let most = if self.prefix.is_small { MAX_SMALL_RESULT_TOKENS } else { MAX_RESULT_TOKENS };
        share.clamp(MIN_RESULT_TOKENS, most)
    }

    /// How many images can go with `result`, and leave the two within the share of a step's results. One always can.
    pub fn image_room(&self, result: &str) -> usize {
        let left = percent(self.free, RESULTS_PERCENT).saturating_sub(text::tokens(result));
        (left / IMAGE_TOKENS).max(1) as usize
    }

    fn working_set_room(&self) -> u64 {
        let most = if self.prefix.is_small { MAX_SMALL_WORKING_SET_TOKENS } else { MAX_WORKING_SET_TOKENS };
        percent(self.free, WORKING_SET_PERCENT).min(most)
    }

    /// The length to ask of a plan or a checkpoint, in words.
    pub(crate) fn summary_words(&self) -> u64 {
        let hundreds = self.free / FREE_TOKENS_PER_HUNDRED_WORDS;
        hundreds.clamp(1, MAX_HUNDREDS_OF_WORDS) * 100
    }

    /// The most tokens that each text can be left with, so that a prompt of this size gets short enough to ask for a
    /// checkpoint. `None` if no trimming will do.
    pub(crate) fn trim_room(&self, size: u64) -> Option<u64> {
        let window = &self.agent.state.window;
        let without_entries = size - entries_tokens(&window.entries);

        let mut room = self.free / 2;
        while room >= MIN_TRIMMED_TOKENS {
            let mut trimmed = window.clone();
            trimmed.trim(room);
            if !self.is_over(without_entries + entries_tokens(&trimmed.entries)) {
                return Some(room);
            }
            room /= 2;
        }
        None
    }

    /// A checkpoint that keeps the last few steps and the best of the working set's `blocks`, and leaves at least 45% of
    /// the free room empty. `summary` is what the agent wrote, and what that cost.
    pub fn checkpoint(&self, summary: Option<(String, Spend)>, blocks: Vec<Block>) -> Checkpoint {
        let (text, spend) = summary.unzip();
        let seq = self.agent.run.seq + 1;
        let surroundings = briefing::surroundings(&self.agent.run.tree, self.agent.key);
        let mut checkpoint = Checkpoint {
            text,
            spend,
            keep_from: seq,
            room: percent(self.free, CHECKPOINT_PERCENT),
            excerpts: Vec::new(),
            surroundings: text::head(&surroundings, percent(self.free, SURROUNDINGS_PERCENT)).to_owned(),
        };

        let own_tokens = text::tokens(&self.agent.state.render_checkpoint(seq, &checkpoint));
        let room = percent(self.free, AFTER_CHECKPOINT_PERCENT).saturating_sub(own_tokens);
        let (start, kept_tokens) = self.kept_entries(room);
        if let Some(start) = start {
            checkpoint.keep_from = start;
        }

        let kept = self.conversation().filter(|entry| entry.seq() >= checkpoint.keep_from);
        let in_view = LinesInView::of(kept);
        let blocks_room = self.working_set_room().min(room - kept_tokens).saturating_sub(WORKING_SET_NOTE_TOKENS);
        checkpoint.excerpts = excerpts::choose(blocks, blocks_room, &in_view);
        checkpoint
    }

    /// The window's entries but for the working set, which each checkpoint makes anew.
    fn conversation(&self) -> impl Iterator<Item = &'a Entry> + use<'a> {
        self.agent.state.window.entries.iter().filter(|entry| !entry.is_working_set())
    }

    /// The latest entries that fit in `room` tokens: where they begin, unless not even the last fits, and their tokens.
    fn kept_entries(&self, room: u64) -> (Option<Seq>, u64) {
        // Keeping more steps than there are between checkpoints would keep everything.
        let mut steps_left = self.agent.checkpoint_every().unwrap_or(u64::MAX).min(MAX_STEPS_KEPT);
        let mut tokens = 0;
        let mut start = None;

        // The entries that one event brought stay or go together.
        let conversation: Vec<&Entry> = self.conversation().collect();
        for entries in conversation.chunk_by(|one, other| one.seq() == other.seq()).rev() {
            if steps_left == 0 {
                break;
            }
            let cost: u64 = entries.iter().copied().filter(|entry| !self.is_fixed(entry)).map(entry_tokens).sum();
            if tokens + cost > room {
                break;
            }
            tokens += cost;
            if matches!(entries[0], Entry::Step(_)) {
                steps_left -= 1;
            }
            start = Some(entries[0].seq());
        }
        (start, tokens)
    }

    /// Whether the entry is a user's message that is already counted in the fixed part.
    fn is_fixed(&self, entry: &Entry) -> bool {
        let Entry::Said { text, .. } = entry else { return false };
        self.user_messages.iter().any(|message| message.text == *text)
    }
}

/// `share` percent of `whole`, rounded down. It cannot overflow, whatever window a server reports.
fn percent(whole: u64, share: u64) -> u64 {
    (u128::from(whole) * u128::from(share) / 100) as u64
}

fn entries_tokens(entries: &[Entry]) -> u64 {
    entries.iter().map(entry_tokens).sum()
}

fn entry_tokens(entry: &Entry) -> u64 {
    entry_messages(entry).iter().map(Message::tokens).sum()
}
