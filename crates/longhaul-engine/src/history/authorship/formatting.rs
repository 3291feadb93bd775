//! Telling a formatter's work by its result, since a line such as `make fmt` does not show that one ran.

use std::collections::HashSet;

use longhaul_store::{Change, SnapshotId, Snapshots, StoreError};

/// A person may mend the punctuation of a file or two while a command runs.
const MIN_FILES: usize = 3;
/// What formatters add, drop or exchange, besides white space.
const PUNCTUATION: &[u8] = b",;(){}'\"";

/// The changes that a formatter made during one command.
#[derive(Default)]
pub(super) struct Formatting<'a>(HashSet<(SnapshotId, &'a str)>);

impl<'a> Formatting<'a> {
    pub(super) fn find(snapshots: &Snapshots, changes: &[&'a Change]) -> Result<Self, StoreError> {
        let mut found = HashSet::new();
        for &change in changes {
            if is_of_layout_alone(snapshots, change)? {
                found.insert((change.snapshot, change.path.as_str()));
            }
        }

        let files: HashSet<&str> = found.iter().map(|(_, path)| *path).collect();
        Ok(if files.len() >= MIN_FILES { Self(found) } else { Self::default() })
    }

    pub(super) fn includes(&self, change: &Change) -> bool {
        self.0.contains(&(change.snapshot, change.path.as_str()))
    }
}

fn is_of_layout_alone(snapshots: &Snapshots, change: &Change) -> Result<bool, StoreError> {
    let Some(before) = &change.before else { return Ok(false) };
    let Some(after) = &change.after else { return Ok(false) };
    if before.hash() == after.hash() {
        return Ok(false);
    }
    let Some(old) = snapshots.content(before)? else { return Ok(false) };
    let Some(new) = snapshots.content(after)? else { return Ok(false) };
    Ok(without_layout(&old).eq(without_layout(&new)))
}

fn without_layout(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && !PUNCTUATION.contains(byte))
}
