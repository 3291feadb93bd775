//! Whether a checkpoint pays: carrying the old steps has cost more than replacing them will.
//!
//! Nobody knows how many steps are still to come. Waiting until the two costs are equal needs no such guess, and for a
//! prompt that grows evenly, it gives the interval with the lowest cost for each step.

use crate::message::{Message, Prompt};
use crate::settings::Tariff;

/// What a checkpoint makes the model read again beyond the working set, such as a test's output.
const REREAD_TOKENS: u64 = 3_000;

/// The sizes that a checkpoint would have, in tokens.
pub(super) struct Forecast {
    /// The start of the prompt, which stays in the cache.
    pub(super) fixed: u64,
    /// What the model would write.
    pub(super) summary: u64,
    /// The whole prompt afterwards.
    pub(super) after: u64,
}

/// Who is paid, and for what.
pub(super) struct Billing<'a> {
    pub(super) acting: &'a Tariff,
    /// That of the model which writes checkpoints, if it is another. That one has none of the prompt in its cache.
    pub(super) writing: Option<&'a Tariff>,
    pub(super) is_cache_cold: bool,
}

/// `steps` have been taken since the last checkpoint, and `prompt` is the one for the next.
pub(super) fn pays(prompt: &Prompt, size: u64, steps: u64, forecast: &Forecast, billing: &Billing<'_>) -> bool {
    carrying_cost(prompt, size, steps, forecast.after, billing) > replacing_cost(size, forecast, billing)
}

/// What the requests since the last checkpoint, and the next, cost beyond what prompts of `after` tokens would.
fn carrying_cost(prompt: &Prompt, size: u64, steps: u64, after: u64, billing: &Billing<'_>) -> f64 {
    let tariff = billing.acting;
    let excess_cached = |size: u64| tariff.cached(size) - tariff.cached(size.min(after));
    let mut cost =
        if billing.is_cache_cold { tariff.fresh(size) - tariff.fresh(size.min(after)) } else { excess_cached(size) };

    // The request for each earlier step was this prompt, up to that step's reply.
    let mut earlier_size = size;
    let mut steps_left = steps;
    for message in prompt.messages.iter().rev() {
        if steps_left == 0 || earlier_size <= after {
            break;
        }
        earlier_size = earlier_size.saturating_sub(message.tokens());
        if matches!(message, Message::Assistant(_)) {
            cost += excess_cached(earlier_size);
            steps_left -= 1;
        }
    }
    cost
}

fn replacing_cost(size: u64, forecast: &Forecast, billing: &Billing<'_>) -> f64 {
    let acting = billing.acting;
    let request = match billing.writing {
        Some(writing) => writing.fresh(size) + writing.output(forecast.summary),
        // If the cache is cold, this request fills it, which the next step would otherwise have had to do.
        None => acting.cached(size) + acting.output(forecast.summary),
    };
    let rewritten = forecast.after.saturating_sub(forecast.fixed);
    request + acting.fresh(rewritten) - acting.cached(rewritten) + acting.fresh(REREAD_TOKENS)
}
