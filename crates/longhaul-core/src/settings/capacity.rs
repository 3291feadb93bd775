//! How much a model can read and write in one request.

use super::Tariff;

/// The most tokens that are kept free for a reply, unless `max_output` is set.
const MAX_DEFAULT_REPLY_TOKENS: u64 = 32_000;

/// A model's configured size, and what filling it costs.
#[derive(Debug, Clone, PartialEq)]
pub struct Capacity {
    pub model: String,
    pub window: u64,
    pub max_output: Option<u64>,
    /// The most that the model can write. Unlike `max_output`, it is not kept free of the prompt.
    pub longest_reply: Option<u64>,
    pub tariff: Tariff,
}

impl Capacity {
    /// The tokens of a `window` that are left for the reply.
    pub fn reply_room(&self, window: u64) -> u64 {
        let default = (window / 6).min(MAX_DEFAULT_REPLY_TOKENS);
        self.max_output.unwrap_or(default).min(window / 2)
    }

    /// The longest prompt, in estimated tokens. `ratio` is that of the real tokens to the estimated ones.
    pub fn usable(&self, window: u64, ratio: f64) -> u64 {
        ((window - self.reply_room(window)) as f64 / ratio) as u64
    }
}
