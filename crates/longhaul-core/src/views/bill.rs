//! What the requests in a journal would have cost with another model.

use jiff::Timestamp;
use serde::Serialize;

use crate::event::{Event, Record, Seq};
use crate::message::Purpose;
use crate::settings::{Cache, Count, ModelSettings};
use crate::usage::{Price, Usage};

/// One model's bill for requests that were made of others. It assumes the same steps, tokens and cache hits.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Bill {
    pub model: String,
    pub usage: Usage,
    /// What the same requests used and cost as they were made.
    pub actual: Usage,
    /// `None` if it is not known.
    pub context_window: Option<u64>,
    /// How many prompts were longer than that. They are priced all the same.
    pub oversized_requests: u64,
    pub largest_prompt: u64,
    #[serde(skip)]
    price: Price,
    #[serde(skip)]
    cache: Cache,
    /// A fork's events before this one were paid for by the run that it copied them from.
    #[serde(skip)]
    copied_before: Option<Seq>,
}

impl Bill {
    /// An empty bill, or `None` if the model has no price.
    pub fn new(model: &str, settings: &ModelSettings) -> Option<Self> {
        Some(Self {
            model: model.to_owned(),
            usage: Usage::default(),
            actual: Usage::default(),
            context_window: settings.context_window.map(Count::get),
            oversized_requests: 0,
            largest_prompt: 0,
            price: settings.price?,
            cache: settings.cache.unwrap_or_default(),
            copied_before: None,
        })
    }

    /// The same model's bill for no requests.
    pub fn emptied(&self) -> Self {
        Self {
            usage: Usage::default(),
            actual: Usage::default(),
            oversized_requests: 0,
            largest_prompt: 0,
            ..self.clone()
        }
    }

    /// Folds in the next record of one run. Requests from before `since` do not count.
    pub fn apply(&mut self, record: &Record, since: Timestamp) {
        self.copied_before = self.copied_before.or(record.event.copied_before());
        // A fork that an earlier release made has no `copied_before`.
        if matches!(record.event, Event::Rewound { forked_from: Some(_), .. }) {
            *self = self.emptied();
        }
        let Some(spend) = record.event.spend() else { return };
        let is_copy = self.copied_before.is_some_and(|end| record.seq < end);
        if is_copy || record.time < since {
            return;
        }
        self.actual += spend.usage;

        // No model of text would have made these in the place of the one that did.
        if matches!(record.event, Event::Consulted { purpose: Purpose::Draw | Purpose::Transcribe, .. }) {
            self.usage += Usage { cost: spend.usage.cost.or(Some(0.0)), ..spend.usage };
            return;
        }

        let usage = self.priced(spend.usage);
        self.usage += usage;
        self.largest_prompt = self.largest_prompt.max(usage.input_tokens);
        if self.context_window.is_some_and(|window| usage.input_tokens > window) {
            self.oversized_requests += 1;
        }
    }

    /// Adds the same model's bill for another run.
    pub fn add(&mut self, other: &Self) {
        self.usage += other.usage;
        self.actual += other.actual;
        self.oversized_requests += other.oversized_requests;
        self.largest_prompt = self.largest_prompt.max(other.largest_prompt);
    }

    /// One request, as this model's provider would have reported it.
    fn priced(&self, mut usage: Usage) -> Usage {
        let is_hour_cache = self.cache == Cache::OneHour;
        let charges_for_writes = self.price.cache_write.is_some() || is_hour_cache;

        usage.cache_write_tokens = 0;
        if self.cache == Cache::Off {
            usage.cached_tokens = 0;
        } else if charges_for_writes {
            // What one request did not find in the cache, it leaves there for the next.
            usage.cache_write_tokens = usage.input_tokens.saturating_sub(usage.cached_tokens);
        }
        usage.cost = Some(self.price.of(&usage, is_hour_cache));
        usage
    }
}
