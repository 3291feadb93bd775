//! The files that someone else saved while the run was at work, and so probably had open in an editor.

use std::collections::HashSet;
use std::ops::Range;

use longhaul_core::event::{Event, Record};
use longhaul_store::{Change, Version};

use super::{Attribution, Author, CLOCK_TICK_MS, is_in_git_folder};

/// When a run was at work. A save between two turns is no sign that the user works on beside the run.
#[derive(Clone, Default)]
pub(crate) struct WorkTime {
    /// In milliseconds since 1970.
    spans: Vec<Range<i64>>,
    is_stopped: bool,
}

impl WorkTime {
    pub(super) fn add(&mut self, record: &Record) {
        let time = record.time.as_millisecond();
        // After a crash, no event has ended the turn.
        let starts_anew = self.is_stopped || matches!(record.event, Event::Resumed | Event::Rewound { .. });
        match self.spans.last_mut() {
            Some(span) if !starts_anew => span.end = time,
            _ => self.spans.push(time..time),
        }
        self.is_stopped = matches!(record.event, Event::TurnEnded(_));
    }

    fn includes_save_of(&self, version: &Version) -> bool {
        let saved = version.changed_ms();
        !version.is_folder() && self.spans.iter().any(|span| span.start < saved && saved + CLOCK_TICK_MS <= span.end)
    }
}

/// `attributions` are those of `changes`, which begin no later than the run's first change in `work_time`.
pub(super) fn files_in_use<'a>(
    changes: &'a [Change],
    attributions: &[Attribution],
    work_time: &WorkTime,
) -> HashSet<&'a str> {
    let mut seen = HashSet::new();
    let mut in_use = HashSet::new();
    for (change, attribution) in changes.iter().zip(attributions) {
        let path = change.path.as_str();
        if is_in_git_folder(path) {
            // An editor's `git status` writes there all day.
            continue;
        }

        let is_first_change = seen.insert(path);
        if is_first_change && change.before.as_ref().is_some_and(|before| work_time.includes_save_of(before)) {
            in_use.insert(path);
        }
        let is_by_others = attribution.author <= Author::ProbablyOthers && change.before != change.after;
        if is_by_others && change.after.as_ref().is_some_and(|after| work_time.includes_save_of(after)) {
            in_use.insert(path);
        }
    }
    in_use
}
