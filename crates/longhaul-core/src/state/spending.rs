//! What counts towards the default limit on a turn's spending.

use serde::{Deserialize, Serialize};

use crate::settings::CostLimit;
use crate::usage::{Price, Usage};

/// Dollars for a request whose tokens are unknown too, such as one for an image.
const ASSUMED_PER_REQUEST: f64 = 0.1;

/// US dollars since the turn opened, or since the user last let it go on past the limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spending {
    known: f64,
    /// For the requests with no known price. It is kept out of [`Usage`], so that it is never shown as a cost.
    assumed: f64,
}

impl Spending {
    pub(super) fn add(&mut self, usage: &Usage, is_on_this_machine: bool) {
        match usage.cost {
            Some(cost) => self.known += cost,
            None if is_on_this_machine => {}
            None if usage.tokens() == 0 => self.assumed += ASSUMED_PER_REQUEST,
            None => self.assumed += Price::ASSUMED.of(usage, false),
        }
    }

    pub(super) fn has_reached_limit(&self) -> bool {
        self.known + self.assumed >= CostLimit::DEFAULT.get()
    }

    /// Tells the user why the run has paused, and how to go on.
    pub(crate) fn explain_pause(&self) -> String {
        let limit = CostLimit::DEFAULT.get();
        let mut text = format!("This turn has reached the default spending limit of ${limit}.");
        if self.assumed > 0.0 {
            let Price { input, cached, output, .. } = Price::ASSUMED;
            text += &format!(
                " Its real cost is unknown: a model with no known price is counted at ${} for a million input tokens, \
                 ${:.2} for cached ones and ${} for output, until model.price gives its own.",
                input.get(),
                cached.unwrap_or(input).get(),
                output.get()
            );
        }
        text += &format!(
            " Resuming allows another ${limit}, and the setting budget.cost replaces this limit.\n\
             To go on: longhaul resume\n\
             To lift the limit for good: longhaul config set budget.cost unlimited"
        );
        text
    }
}
