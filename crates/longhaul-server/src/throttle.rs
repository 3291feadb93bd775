//! Limits on how often something may be tried.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::{ApiError, ApiResult};

const MINUTE: Duration = Duration::from_secs(60);
/// Past this many keys, those whose window has passed are dropped, and new ones are refused until there is room.
const MAX_KEYS: usize = 100_000;

pub(crate) struct Throttles {
    /// By user.
    pub(crate) requests: Throttle,
    /// By user.
    pub(crate) model_tests: Throttle,
    pub(crate) guesses_by_address_and_name: Throttle,
    pub(crate) guesses_by_address: Throttle,
    /// This stops password guessing from many addresses.
    pub(crate) guesses_by_name: Throttle,
    /// By address.
    pub(crate) registrations: Throttle,
}

impl Default for Throttles {
    fn default() -> Self {
        Self {
            requests: Throttle::new("requests", 30_000, MINUTE),
            model_tests: Throttle::new("model tests", 10, MINUTE),
            guesses_by_address_and_name: Throttle::new("wrong passwords", 5, MINUTE),
            guesses_by_address: Throttle::new("wrong passwords", 50, 15 * MINUTE),
            guesses_by_name: Throttle::new("wrong passwords", 200, 60 * MINUTE),
            registrations: Throttle::new("registrations", 10, 60 * MINUTE),
        }
    }
}

/// Allows each key `limit` tries within a `window` that begins at its first try.
pub(crate) struct Throttle {
    /// What is counted, for the error message.
    what: &'static str,
    limit: u32,
    window: Duration,
    tries: Mutex<HashMap<String, Tries>>,
}

struct Tries {
    since: Instant,
    count: u32,
}

impl Throttle {
    fn new(what: &'static str, limit: u32, window: Duration) -> Self {
        Self { what, limit, window, tries: Mutex::default() }
    }

    /// Counts a try, or refuses it.
    pub(crate) fn take(&self, key: &str) -> ApiResult<()> {
        let mut by_key = self.tries.lock();
        let now = Instant::now();
        if by_key.len() >= MAX_KEYS {
            by_key.retain(|_, tries| now - tries.since < self.window);
        }
        if by_key.len() >= MAX_KEYS && !by_key.contains_key(key) {
            return Err(self.refusal(self.window));
        }

        let tries = by_key.entry(key.to_owned()).or_insert(Tries { since: now, count: 0 });
        if now - tries.since >= self.window {
            *tries = Tries { since: now, count: 0 };
        }
        if tries.count >= self.limit {
            return Err(self.refusal(self.window.saturating_sub(now - tries.since)));
        }
        tries.count += 1;
        Ok(())
    }

    fn refusal(&self, wait: Duration) -> ApiError {
        let seconds = wait.as_secs() + 1;
        ApiError::rate_limited(format!("Too many {}. Try again in {seconds} seconds.", self.what), seconds)
    }

    /// Takes back a try that turned out not to count.
    pub(crate) fn refund(&self, key: &str) {
        if let Some(tries) = self.tries.lock().get_mut(key) {
            tries.count = tries.count.saturating_sub(1);
        }
    }
}
