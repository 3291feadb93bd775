//! Taking the run's changes out of a file's extended attributes.
//!
//! It goes name by name, since other programs set attributes of their own at any time.

use longhaul_store::{Attributes, Snapshots, StoreError, Version};

use crate::history::authorship::{Author, Edit};

/// Whether both are there, with different attributes.
pub(super) fn attributes_differ(before: &Option<Version>, after: &Option<Version>) -> bool {
    before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| !before.has_attributes_of(after))
}

/// The `present` attributes without the run's changes. Where the author is uncertain, only removed ones come back.
pub(super) fn revert_attributes(
    snapshots: &Snapshots,
    history: &[Edit],
    present: &Attributes,
) -> Result<Attributes, StoreError> {
    let mut attributes = present.clone();
    for edit in history.iter().rev().filter(|edit| edit.may_be_by_run()) {
        let before = attributes_of(snapshots, &edit.before)?;
        let after = attributes_of(snapshots, &edit.after)?;
        for (name, value) in &after {
            let is_untouched_since = attributes.get(name) == Some(value);
            if edit.author == Author::Run && is_untouched_since && before.get(name) != Some(value) {
                attributes.remove(name);
            }
        }
        for (name, value) in before {
            if after.get(&name) != Some(&value) {
                attributes.entry(name).or_insert(value);
            }
        }
    }
    Ok(attributes)
}

fn attributes_of(snapshots: &Snapshots, version: &Option<Version>) -> Result<Attributes, StoreError> {
    match version {
        Some(version) => snapshots.attributes(version),
        None => Ok(Attributes::new()),
    }
}
