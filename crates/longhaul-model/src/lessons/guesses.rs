//! What an agent leaves out on suspicion, after a refusal that did not say exactly what was wrong.
//!
//! A guess holds only for the agent that was refused. It becomes a lesson for all if the server then takes the
//! request, and is forgotten if the refusal persists.

use std::collections::{BTreeSet, VecDeque};

use super::{Feature, ImageRules};
use crate::Request;

/// A guess outlives its request only if that was cancelled.
const MOST_GUESSES: usize = 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct Guess {
    pub(crate) images: ImageRules,
    pub(crate) features: BTreeSet<Feature>,
}

/// By asker, oldest first.
#[derive(Default)]
pub(crate) struct Guesses(VecDeque<(String, Guess)>);

impl Guesses {
    pub(crate) fn get(&self, request: &Request<'_>) -> Guess {
        let asker = asker(request);
        self.0.iter().find(|(known, _)| *known == asker).map(|(_, guess)| guess.clone()).unwrap_or_default()
    }

    pub(crate) fn set(&mut self, request: &Request<'_>, guess: Guess) {
        self.forget(request);
        if self.0.len() >= MOST_GUESSES {
            self.0.pop_front();
        }
        self.0.push_back((asker(request), guess));
    }

    pub(crate) fn forget(&mut self, request: &Request<'_>) {
        let asker = asker(request);
        self.0.retain(|(known, _)| *known != asker);
    }
}

fn asker(request: &Request<'_>) -> String {
    format!("{} {} {}", request.run, request.purpose.name(), request.agent)
}
