//! Limits on how often something may be tried.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::{Outcome, Problem};

const MINUTE: Duration = Duration::from_secs(60);
/// Past this many keys, those whose window has passed are dropped, and new ones are refused until there is room.
const MOST_KEYS: usize = 100_000;

pub(crate) struct Throttles {
    /// By user.
    pub(crate) requests: Throttle,
    pub(crate) model_tests: Throttle,
    /// By address and name; by address; and by name, against guessing from many addresses.
    pub(crate) guesses: [Throttle; 3],
    /// By address.
    pub(crate) registrations: Throttle,
}

impl Default for Throttles {
    fn default() -> Self {
        Self {
            requests: Throttle::new("requests", 30_000, MINUTE),
            model_tests: Throttle::new("model tests", 10, MINUTE),
            guesses: [(5, 1), (50, 15), (200, 60)]
                .map(|(most, minutes)| Throttle::new("wrong passwords", most, minutes * MINUTE)),
            registrations: Throttle::new("registrations", 10, 60 * MINUTE),
        }
    }
}

pub(crate) struct Throttle {
    what: &'static str,
    most: u32,
    window: Duration,
    counts: Mutex<HashMap<String, (Instant, u32)>>,
}

impl Throttle {
    fn new(what: &'static str, most: u32, window: Duration) -> Self {
        Self { what, most, window, counts: Mutex::default() }
    }

    pub(crate) fn take(&self, key: &str) -> Outcome<()> {
        let (mut counts, now) = (self.counts.lock(), Instant::now());
        if counts.len() >= MOST_KEYS {
            counts.retain(|_, (since, _)| now - *since < self.window);
        }
        let refuse = |since: Instant| {
            let seconds = self.window.saturating_sub(now - since).as_secs() + 1;
            Err(Problem::rate_limited(format!("Too many {}. Try again in {seconds} seconds.", self.what), seconds))
        };
        if counts.len() >= MOST_KEYS && !counts.contains_key(key) {
            return refuse(now);
        }
        let (since, count) = counts.entry(key.to_owned()).or_insert((now, 0));
        if now - *since >= self.window {
            (*since, *count) = (now, 0);
        }
        if *count >= self.most {
            return refuse(*since);
        }
        *count += 1;
        Ok(())
    }

    /// Takes back a try that turned out not to count.
    pub(crate) fn refund(&self, key: &str) {
        self.counts.lock().get_mut(key).into_iter().for_each(|(_, count)| *count = count.saturating_sub(1));
    }
}
