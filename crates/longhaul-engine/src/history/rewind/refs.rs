//! Bringing lost branches, tags and stashes back into a repository that has moved on.
//!
//! A ref is a file of its own or a line in `packed-refs`, and the file wins. Git moves refs from the one to the other
//! at will, so they are compared by name and value, and never file by file.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use longhaul_store::{Replacement, SnapshotId, StoreError, Version};

use super::plan::{NOW, Planner};
use super::repository::GitFile;
use crate::history::authorship::Edit;

pub(super) const PACKED: &str = "packed-refs";
const STASH: &str = "refs/stash";
/// The list of stashes, oldest first. Each line starts with the ids of the stash before it and of its own.
const STASH_LOG: &str = "logs/refs/stash";

/// The values in a `packed-refs`, by name.
type Packed = BTreeMap<String, String>;

struct Ref {
    value: String,
    /// The file that it was read from. A new file for it gets the same permissions.
    source: Version,
}

/// The refs of one repository, submodule or worktree.
pub(super) struct Refs<'a, 'b> {
    planner: &'a mut Planner<'b>,
    /// Its folder, with a `/` at the end.
    folder: &'a str,
    /// The versions of `packed-refs` that have been parsed, by their hashes.
    packed: HashMap<String, Rc<Packed>>,
    /// Whether a `packed-refs` could not be read, so that a name that looks free may be taken.
    has_unreadable_packed: bool,
    /// The names that have been given a value.
    written: HashSet<String>,
}

impl<'a, 'b> Refs<'a, 'b> {
    pub(super) fn new(planner: &'a mut Planner<'b>, folder: &'a str) -> Self {
        Self { planner, folder, packed: HashMap::new(), has_unreadable_packed: false, written: HashSet::new() }
    }

    /// `files` are those that have changed in the folder. Returns whether anything comes back.
    pub(super) fn bring_back(mut self, files: &[GitFile]) -> Result<bool, StoreError> {
        let mut touched = Vec::new();
        for file in files {
            if file.name() == STASH_LOG {
                self.bring_back_stashes(file.history)?;
            }
            for edit in file.history.iter().filter(|edit| edit.may_be_by_run()) {
                for name in self.names_touched(file.name(), edit)? {
                    touched.push((name, edit));
                }
            }
        }

        // The earliest value has the first claim to its name.
        touched.sort_by_key(|(_, edit)| edit.first_snapshot);
        for (name, edit) in touched {
            if name != STASH {
                self.bring_back_ref(&name, edit)?;
            }
        }
        Ok(!self.written.is_empty())
    }

    fn names_touched(&mut self, file: &str, edit: &Edit) -> Result<Vec<String>, StoreError> {
        if file.starts_with("refs/") && !file.ends_with(".lock") {
            return Ok(vec![file.to_owned()]);
        }
        if file != PACKED {
            return Ok(Vec::new());
        }
        let before = self.packed(edit.before.as_ref())?;
        let after = self.packed(edit.after.as_ref())?;
        Ok(before.keys().filter(|name| before.get(*name) != after.get(*name)).cloned().collect())
    }

    fn bring_back_ref(&mut self, name: &str, edit: &Edit) -> Result<(), StoreError> {
        let Some(before) = self.read(name, edit.first_snapshot - 1)? else { return Ok(()) };
        let after = self.read(name, edit.last_snapshot)?;
        let now = self.read(name, NOW)?;
        if after.iter().chain(&now).any(|later| later.value == before.value) {
            return Ok(());
        }
        if after.is_none() && self.is_free(name)? {
            return self.write(name, &before);
        }

        let is_back = self.planned(name) == Some(before.value.as_str());
        // A fetch moves the remote branches, and loses nobody's work.
        if is_back || name.starts_with("refs/remotes/") {
            return Ok(());
        }
        // A name of their own keeps the earlier commits in reach.
        let alias = format!("{name}.before-event-{}", edit.seq);
        if self.read(&alias, NOW)?.is_none() && !self.written.contains(&alias) {
            self.write(&alias, &before)?;
        }
        Ok(())
    }

    fn bring_back_stashes(&mut self, history: &[Edit]) -> Result<(), StoreError> {
        let present = self.version(STASH_LOG, NOW)?;
        let mut stashes = self.stashes(present.as_ref())?;
        let mut source = None;
        for edit in history.iter().rev().filter(|edit| edit.may_be_by_run()) {
            let before = self.stashes(edit.before.as_ref())?;
            let after = self.stashes(edit.after.as_ref())?;
            let merged = with_dropped(&stashes, &before, &after);
            if merged.len() > stashes.len() {
                stashes = merged;
                source = edit.before.clone();
            }
        }
        let Some(source) = source else { return Ok(()) };
        let Some(newest) = stashes.last() else { return Ok(()) };

        let replacement =
            Replacement { present, wanted: Some(source.clone()), text: Some(stash_log(&stashes)), attributes: None };
        self.planner.replace(&format!("{}{STASH_LOG}", self.folder), replacement);
        self.write(STASH, &Ref { value: newest.id.clone(), source })
    }

    fn stashes(&self, log: Option<&Version>) -> Result<Vec<Stash>, StoreError> {
        let Some(log) = log else { return Ok(Vec::new()) };
        let text = self.text(log)?.unwrap_or_default();
        Ok(text.lines().filter_map(Stash::parse).collect())
    }

    /// Ref `name` as snapshot `id` had it.
    fn read(&mut self, name: &str, id: SnapshotId) -> Result<Option<Ref>, StoreError> {
        if let Some(source) = self.version(name, id)?
            && let Some(text) = self.text(&source)?
        {
            return Ok(Some(Ref { value: text.trim().to_owned(), source }));
        }
        let Some(source) = self.version(PACKED, id)? else { return Ok(None) };
        let packed = self.packed(Some(&source))?;
        Ok(packed.get(name).map(|value| Ref { value: value.clone(), source }))
    }

    fn is_free(&mut self, name: &str) -> Result<bool, StoreError> {
        let is_taken = self.read(name, NOW)?.is_some() || self.version(name, NOW)?.is_some();
        Ok(!is_taken && !self.has_unreadable_packed && !self.written.contains(name))
    }

    /// The value that the rewind is going to give to `name`.
    fn planned(&self, name: &str) -> Option<&str> {
        let replacement = self.planner.plan.replacements.get(&format!("{}{name}", self.folder))?;
        replacement.text.as_deref().map(str::trim)
    }

    fn write(&mut self, name: &str, wanted: &Ref) -> Result<(), StoreError> {
        let replacement = Replacement {
            present: self.version(name, NOW)?,
            wanted: Some(wanted.source.clone()),
            text: Some(format!("{}\n", wanted.value)),
            attributes: None,
        };
        self.planner.replace(&format!("{}{name}", self.folder), replacement);
        self.written.insert(name.to_owned());
        Ok(())
    }

    fn packed(&mut self, file: Option<&Version>) -> Result<Rc<Packed>, StoreError> {
        let Some(file) = file else { return Ok(Rc::default()) };
        if let Some(packed) = self.packed.get(file.hash()) {
            return Ok(Rc::clone(packed));
        }
        let text = self.text(file)?;
        self.has_unreadable_packed |= text.is_none();
        let packed = Rc::new(parse_packed(&text.unwrap_or_default()));
        self.packed.insert(file.hash().to_owned(), Rc::clone(&packed));
        Ok(packed)
    }

    fn version(&self, name: &str, id: SnapshotId) -> Result<Option<Version>, StoreError> {
        self.planner.snapshots.version(&format!("{}{name}", self.folder), id)
    }

    fn text(&self, file: &Version) -> Result<Option<String>, StoreError> {
        if file.is_link() {
            return Ok(None);
        }
        let content = self.planner.snapshots.content(file)?;
        Ok(content.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

fn parse_packed(text: &str) -> Packed {
    let mut packed = Packed::new();
    for line in text.lines() {
        if let Some((value, name)) = line.split_once(' ')
            && is_ref_name(name)
        {
            packed.insert(name.to_owned(), value.to_owned());
        }
    }
    packed
}

/// A name becomes a path, and the run may have written it, so it must not lead out of `refs`.
fn is_ref_name(name: &str) -> bool {
    name.starts_with("refs/") && !name.contains("..") && !name.contains('\\')
}

#[derive(Clone)]
struct Stash {
    id: String,
    /// Who made it, when, and its message.
    description: String,
}

impl Stash {
    fn parse(line: &str) -> Option<Self> {
        let (_previous, rest) = line.split_once(' ')?;
        let (id, description) = rest.split_once(' ')?;
        Some(Self { id: id.to_owned(), description: description.to_owned() })
    }
}

/// The text of a [`STASH_LOG`] that lists `stashes`.
fn stash_log(stashes: &[Stash]) -> String {
    let Some(oldest) = stashes.first() else { return String::new() };
    let mut log = String::new();
    let mut previous = "0".repeat(oldest.id.len());
    for stash in stashes {
        log += &format!("{previous} {} {}\n", stash.id, stash.description);
        previous.clone_from(&stash.id);
    }
    log
}

fn ids(stashes: &[Stash]) -> BTreeSet<&str> {
    stashes.iter().map(|stash| stash.id.as_str()).collect()
}

/// The `present` stashes, and in their old places those that went away between `before` and `after`.
fn with_dropped(present: &[Stash], before: &[Stash], after: &[Stash]) -> Vec<Stash> {
    let present_ids = ids(present);
    let before_ids = ids(before);
    let after_ids = ids(after);
    let is_wanted = |stash: &&Stash| present_ids.contains(stash.id.as_str()) || !after_ids.contains(stash.id.as_str());
    let newer = present.iter().filter(|stash| !before_ids.contains(stash.id.as_str()));
    before.iter().filter(is_wanted).chain(newer).cloned().collect()
}
