//! Finds the intervals that could have made a change, by its snapshot, its time and its path.

use std::cmp::Reverse;

use longhaul_core::event::FileChange;
use longhaul_store::{Change, Scope, Version};

use super::CLOCK_TICK_MS;
use super::timeline::{Activity, Interval};

/// Keeps track of the open intervals while it is shown changes in the order of their snapshots.
pub(super) struct Sweep<'a> {
    /// The next to begin is last.
    upcoming: Vec<&'a Interval>,
    open: Vec<&'a Interval>,
}

impl<'a> Sweep<'a> {
    pub(super) fn new(intervals: &'a [Interval]) -> Self {
        let mut upcoming: Vec<&Interval> = intervals.iter().collect();
        upcoming.sort_by_key(|interval| Reverse(interval.base()));
        Self { upcoming, open: Vec::new() }
    }

    /// Moves on to `change`, and returns the intervals that could have made it.
    pub(super) fn candidates(&mut self, change: &Change) -> Vec<&'a Interval> {
        while let Some(interval) = self.upcoming.pop_if(|interval| interval.base() < change.snapshot) {
            self.open.push(interval);
        }
        self.open.retain(|interval| interval.to.is_none_or(|to| change.snapshot <= to));
        self.open.iter().copied().filter(|interval| could_have_made(interval, change)).collect()
    }

    /// An interval whose own change may be hidden under `change`, the one that the sweep has come to. That happens
    /// where no snapshot followed the interval at once, as after a crash.
    pub(super) fn overwritten_by(&self, change: &Change) -> Option<&'a Interval> {
        self.open.iter().copied().find(|interval| may_be_overwritten(interval, change))
    }
}

fn could_have_made(interval: &Interval, change: &Change) -> bool {
    // A deletion leaves no time behind. Bringing a file back does no harm.
    if let Some(after) = &change.after
        && (is_after_end(interval, after) || is_before_cutoff(interval, after))
    {
        return false;
    }
    if !interval.scope.includes(&change.path) {
        return false;
    }
    match &interval.activity {
        // It failed or was interrupted, so only what it had planned is its own.
        Activity::FileTool { planned, is_done: false } => was_planned(planned, &interval.scope, change),
        Activity::FileTool { .. } | Activity::Rewind | Activity::Command => true,
    }
}

fn was_planned(planned: &[FileChange], scope: &Scope, change: &Change) -> bool {
    let mut hashes = planned.iter().map(|planned| planned.after.as_deref());
    let is_named = matches!(scope, Scope::Paths(paths) if paths.contains(&change.path));
    match &change.after {
        None => hashes.any(|hash| hash.is_none()),
        Some(after) if is_named && !after.is_folder() => hashes.flatten().any(|hash| after.hash().starts_with(hash)),
        Some(_) => hashes.any(|hash| hash.is_some()),
    }
}

fn may_be_overwritten(interval: &Interval, change: &Change) -> bool {
    let Some(before) = &change.before else { return false };
    let Some(after) = &change.after else { return false };
    if interval.no_change_after.is_none() || before.is_folder() {
        return false;
    }
    // A version that is newer than the interval shows that a snapshot has looked since.
    let is_seen_since = is_after_end(interval, before);
    interval.scope.includes(&change.path) && !is_before_cutoff(interval, after) && !is_seen_since
}

fn is_after_end(interval: &Interval, version: &Version) -> bool {
    interval.no_change_after.is_some_and(|end| version.changed_ms() > end.as_millisecond())
}

fn is_before_cutoff(interval: &Interval, version: &Version) -> bool {
    interval.cutoff.is_some_and(|cutoff| version.changed_ms() + CLOCK_TICK_MS < cutoff.time.as_millisecond())
}
