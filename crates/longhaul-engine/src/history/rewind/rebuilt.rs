//! Moving a rebuilt folder back with the folder around it, as `web/node_modules` after `mv app web`.
//!
//! Snapshots do not keep what such a folder holds, so it is known again by its name and its time of birth.

use std::collections::BTreeMap;

use longhaul_store::Version;

use super::plan::{Plan, present};
use crate::history::authorship::{Edit, Edits};

/// A folder's name and time of birth.
type Identity<'a> = (&'a str, i64);

/// The paths at which one folder is missing, and at which it has turned up.
#[derive(Default)]
struct Places<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
}

pub(super) fn move_back(plan: &mut Plan, edits: &Edits) {
    let mut folders: BTreeMap<Identity, Places> = BTreeMap::new();
    for (path, history) in edits {
        let Some((parent, name)) = path.rsplit_once('/') else { continue };
        if !plan.replacements.contains_key(parent) || !history.iter().all(Edit::may_be_by_run) {
            continue;
        }

        if let Some(replacement) = plan.replacements.get(path)
            && replacement.present.is_none()
            && let Some(born) = birth_if_rebuilt(&replacement.wanted)
        {
            folders.entry((name, born)).or_default().old.push(path);
        } else if history[0].before.is_none()
            && let Some(born) = birth_if_rebuilt(&present(history))
        {
            folders.entry((name, born)).or_default().new.push(path);
        }
    }

    for places in folders.into_values() {
        // Two folders that were made in the same instant cannot be told apart.
        let &[old] = places.old.as_slice() else { continue };
        let &[new] = places.new.as_slice() else { continue };
        if !has_edits_inside(edits, old) && !has_edits_inside(edits, new) {
            plan.replacements.remove(old);
            plan.moves.insert(new.to_owned(), old.to_owned());
        }
    }
}

fn birth_if_rebuilt(version: &Option<Version>) -> Option<i64> {
    let version = version.as_ref()?;
    if version.is_rebuilt() { version.born_ms() } else { None }
}

/// Files that snapshots do keep are restored one by one, which a move would get in the way of.
fn has_edits_inside(edits: &Edits, folder: &str) -> bool {
    let inside = format!("{folder}/");
    edits.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
}
