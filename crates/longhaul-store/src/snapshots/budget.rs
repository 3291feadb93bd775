//! What to leave out of a workspace that is too large to cover: its biggest parts, and no more than it takes.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::path::Path;

use super::Listing;
use super::scan::{Cover, Entry};

/// This much is tried however full the disk is. The write then fails and says so, which beats covering nothing.
const ALWAYS_COPIED_BYTES: u64 = 64 << 20;

/// The most that one snapshot covers.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub files: u64,
    pub bytes: u64,
    pub file_bytes: u64,
}

/// Marks the entries that do not fit, and removes what lies in them. `disk` is where the copies go, if that is known.
pub(super) fn fit(entries: &mut Vec<Entry>, limits: &Limits, known: &Listing, disk: Option<&Path>) {
    leave_out_biggest(entries, limits.files, |_| 1);
    leave_out_biggest(entries, limits.bytes, |entry| entry.stat.size);

    let covered_bytes: u64 =
        entries.iter().filter(|entry| entry.cover == Cover::Covered).map(|entry| entry.stat.size).sum();
    if covered_bytes > ALWAYS_COPIED_BYTES
        && let Some(Ok(free)) = disk.map(fs4::available_space)
        && covered_bytes > free / 2
    {
        let to_copy = |entry: &Entry| if entry.is_stored(known) { 0 } else { entry.stat.size };
        leave_out_biggest(entries, ALWAYS_COPIED_BYTES.max(free / 2), to_copy);
    }
    entries.retain(|entry| entry.cover != Cover::Omitted);
}

/// Marks the heaviest entries as too large, until the rest weigh no more than `limit`.
fn leave_out_biggest(entries: &mut [Entry], limit: u64, weigh: impl Fn(&Entry) -> u64) {
    let mut total = 0;
    // The weight of all that comes before each entry, and then of the whole.
    let mut sums = vec![0];
    for entry in entries.iter() {
        if entry.cover == Cover::Covered {
            total += weigh(entry);
        }
        sums.push(total);
    }
    if total <= limit {
        return;
    }

    let mut candidates = BinaryHeap::from(outermost(entries, &sums, 0..entries.len()));
    while total > limit
        && let Some((weight, index)) = candidates.pop()
        && weight > 1
    {
        let inside = index + 1..index + 1 + entries[index].descendants;
        let parts = outermost(entries, &sums, inside.clone());
        // If one thing makes up most of a folder, the rest of the folder can stay covered.
        if parts.iter().any(|(part, _)| *part > weight / 2) {
            candidates.extend(parts);
            continue;
        }
        entries[index].cover = Cover::TooLarge;
        for entry in &mut entries[inside] {
            entry.cover = Cover::Omitted;
        }
        total -= weight;
    }
}

/// The weight and the index of each entry in `range` that lies in no other there.
fn outermost(entries: &[Entry], sums: &[u64], range: Range<usize>) -> Vec<(u64, usize)> {
    let mut found = Vec::new();
    let mut index = range.start;
    while index < range.end {
        let next = index + 1 + entries[index].descendants;
        found.push((sums[next] - sums[index], index));
        index = next;
    }
    found
}
