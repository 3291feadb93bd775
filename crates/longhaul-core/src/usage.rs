//! Tokens and what they cost.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{Amount, Count};

const TOKENS_PER_MILLION: f64 = 1e6;
/// Writing to a cache that lasts an hour costs this many times the input price.
const HOUR_CACHE_WRITE_FACTOR: f64 = 2.0;

/// What one request or many used.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub requests: u64,
    /// The whole prompt, cached or not.
    pub input_tokens: u64,
    /// The part of the input read from the provider's cache.
    pub cached_tokens: u64,
    /// The part of the input written to the provider's cache.
    pub cache_write_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
    /// US dollars. It is unknown once any request's price is unknown.
    pub cost: Option<f64>,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            requests: 0,
            input_tokens: 0,
            cached_tokens: 0,
            cache_write_tokens: 0,
            output_tokens: 0,
            cost: Some(0.0),
        }
    }
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The share of the input that came from the cache, from 0 to 1.
    pub fn cache_share(&self) -> f64 {
        self.cached_tokens as f64 / self.input_tokens.max(1) as f64
    }
}

impl AddAssign for Usage {
    // The figures come from a server, so they may be anything.
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost = self.cost.zip(other.cost).map(|(own, added)| own + added);
    }
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Amount,
    pub output: Amount,
    /// Defaults to `input`.
    pub cached: Option<Amount>,
    /// Defaults to `input`.
    pub cache_write: Option<Amount>,
    pub long_prompt: Option<Surcharge>,
}

/// What some providers charge for a request whose prompt is over a size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Surcharge {
    pub above: Count,
    pub input_times: Amount,
    pub output_times: Amount,
}

impl Price {
    pub const FREE: Self =
        Self { input: Amount::ZERO, output: Amount::ZERO, cached: None, cache_write: None, long_prompt: None };

    /// What is assumed of a model whose own price is unknown. It is somewhat above the middle of the catalogue.
    pub(crate) const ASSUMED: Self =
        Self { input: Amount(3.0), cached: Some(Amount(0.3)), output: Amount(15.0), ..Self::FREE };

    /// The cost of one request. `hour_cache` says that its cache lasts an hour.
    pub fn of(&self, usage: &Usage, hour_cache: bool) -> f64 {
        let cached_price = self.cached.unwrap_or(self.input).get();
        let write_price = if hour_cache {
            HOUR_CACHE_WRITE_FACTOR * self.input.get()
        } else {
            self.cache_write.unwrap_or(self.input).get()
        };

        let fresh_tokens =
            usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let mut input = fresh_tokens as f64 * self.input.get()
            + usage.cached_tokens as f64 * cached_price
            + usage.cache_write_tokens as f64 * write_price;
        let mut output = usage.output_tokens as f64 * self.output.get();

        if let Some(surcharge) = self.long_prompt
            && usage.input_tokens > surcharge.above.get()
        {
            input *= surcharge.input_times.get();
            output *= surcharge.output_times.get();
        }
        (input + output) / TOKENS_PER_MILLION
    }
}
