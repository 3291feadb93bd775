//! What an agent leaves out as a trial, after a refusal that did not say exactly what was wrong.
//!
//! A guess holds only for the agent that was refused. It becomes a quirk that holds for all if the server then takes
//! the request, and is forgotten if the refusal persists.

use std::collections::{BTreeSet, VecDeque};

use super::{Feature, ImageRules};
use crate::Request;

/// A guess outlives its request only if that was cancelled.
const MAX_GUESSES: usize = 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct Guess {
    pub(crate) images: ImageRules,
    pub(crate) features: BTreeSet<Feature>,
}

/// Each guess under the [`key_of`] its request, oldest first.
#[derive(Default)]
pub(crate) struct Guesses(VecDeque<(String, Guess)>);

impl Guesses {
    pub(crate) fn get(&self, request: &Request<'_>) -> Guess {
        let key = key_of(request);
        match self.0.iter().find(|(known, _)| *known == key) {
            Some((_, guess)) => guess.clone(),
            None => Guess::default(),
        }
    }

    pub(crate) fn set(&mut self, request: &Request<'_>, guess: Guess) {
        self.forget(request);
        if self.0.len() >= MAX_GUESSES {
            self.0.pop_front();
        }
        self.0.push_back((key_of(request), guess));
    }

    pub(crate) fn forget(&mut self, request: &Request<'_>) {
        let key = key_of(request);
        self.0.retain(|(known, _)| *known != key);
    }
}

/// The same for every attempt at one request.
fn key_of(request: &Request<'_>) -> String {
    format!("{} {} {}", request.run, request.purpose.name(), request.agent)
}
