//! What counts towards the default limit on a turn's spending.

use serde::{Deserialize, Serialize};

use crate::settings::{Amount, CostLimit};
use crate::usage::{Price, Usage};

/// The price that is assumed for a model whose own is unknown. It is somewhat above the middle of the catalogue.
const ASSUMED_INPUT: Amount = Amount(3.0);
const ASSUMED_CACHED: Amount = Amount(0.3);
const ASSUMED_OUTPUT: Amount = Amount(15.0);
const ASSUMED_PRICE: Price =
    Price { input: ASSUMED_INPUT, cached: Some(ASSUMED_CACHED), output: ASSUMED_OUTPUT, ..Price::FREE };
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
            None => self.assumed += ASSUMED_PRICE.of(usage, false),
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
            text += &format!(
                " Its real cost is unknown: a model with no known price is counted at ${} for a million input tokens, \
                 ${:.2} for cached ones and ${} for output, until model.price gives its own.",
                ASSUMED_INPUT.get(),
                ASSUMED_CACHED.get(),
                ASSUMED_OUTPUT.get()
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
