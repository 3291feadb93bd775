//! A model's prices and its cache's lifetime, as far as they decide when a checkpoint pays.

use std::time::Duration;

use super::{Api, Cache, ModelSettings, Span};
use crate::usage::{Price, Usage};

/// The shortest that the large providers promise.
const DEFAULT_CACHE_LIFETIME: Span = Span::seconds(5 * 60);
const HOUR: Span = Span::seconds(60 * 60);

#[derive(Debug, Clone, PartialEq)]
pub struct Tariff {
    price: Price,
    has_hour_cache: bool,
    /// How long after a request the provider still has its prompt.
    pub(crate) cache_lifetime: Duration,
}

impl Default for Tariff {
    fn default() -> Self {
        Self::of(&ModelSettings::default())
    }
}

impl Tariff {
    pub(super) fn of(model: &ModelSettings) -> Self {
        // A free model still takes time, and the usual prices are in about the same proportions as that.
        let mut price = match model.price {
            Some(price) if price.input.get() > 0.0 => price,
            _ => Price::ASSUMED,
        };
        // On the other APIs, providers cache without being asked.
        if model.cache == Some(Cache::Off) && model.api == Some(Api::Anthropic) {
            price.cached = None;
            price.cache_write = None;
        }

        let has_hour_cache = model.cache == Some(Cache::OneHour);
        let usual_lifetime = if has_hour_cache { HOUR } else { DEFAULT_CACHE_LIFETIME };
        Self { price, has_hour_cache, cache_lifetime: model.cache_lifetime.unwrap_or(usual_lifetime).0 }
    }

    /// Dollars for a prompt that the cache has.
    pub(crate) fn cached(&self, tokens: u64) -> f64 {
        self.cost(&Usage { input_tokens: tokens, cached_tokens: tokens, ..Usage::default() })
    }

    /// Dollars for a prompt that it does not have yet.
    pub(crate) fn fresh(&self, tokens: u64) -> f64 {
        self.cost(&Usage { input_tokens: tokens, cache_write_tokens: tokens, ..Usage::default() })
    }

    pub(crate) fn output(&self, tokens: u64) -> f64 {
        self.cost(&Usage { output_tokens: tokens, ..Usage::default() })
    }

    fn cost(&self, usage: &Usage) -> f64 {
        self.price.of(usage, self.has_hour_cache)
    }
}
