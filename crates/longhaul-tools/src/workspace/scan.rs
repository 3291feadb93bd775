//! Finds what in a project commands must not read or print, just as file tools do not.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use super::Workspace;
use crate::reading::{KEY_FOLDERS, KeyFiles, Visibility};

/// The search for keys goes from the top down, and gives up here, so that `ls` in a home folder stays quick.
const MOST_ENTRIES_SEARCHED: usize = 300_000;
const MOST_SECRETS: usize = 2_000;

#[derive(Default)]
pub(crate) struct Private {
    /// What the user has hidden.
    pub(crate) hidden: Vec<PathBuf>,
    /// The files with keys that git does not track. The user can let a command read one.
    /// Each comes with what commands see in its place, unless it is a folder.
    pub(crate) keys: BTreeMap<PathBuf, String>,
    /// The keys themselves, also those in tracked files.
    pub(crate) secrets: Vec<String>,
}

impl Workspace {
    /// The files and folders that are covered for commands.
    pub fn hidden_paths(&self) -> Vec<PathBuf> {
        let Private { hidden, keys, .. } = self.private();
        hidden.into_iter().chain(keys.into_keys()).collect()
    }

    pub(crate) fn private(&self) -> Private {
        let mut private = Private { hidden: self.0.hidden_outside.clone(), ..Private::default() };
        let mut key_files = self.0.key_files.lock();
        let mut entries_seen = 0;
        // Each folder comes with whether to look for keys in it. What the user has hidden is looked for everywhere.
        let mut folders = VecDeque::from([(self.read_rule().project().to_owned(), true)]);
        while let Some((folder, seeks_keys)) = folders.pop_front() {
            let seeks_keys = seeks_keys && entries_seen < MOST_ENTRIES_SEARCHED;
            if !seeks_keys && !self.hides_by_pattern() {
                continue;
            }
            for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
                entries_seen += 1;
                let Ok(kind) = entry.file_type() else { continue };
                let path = entry.path();
                if self.is_hidden(&path) {
                    private.hidden.push(path);
                } else if kind.is_dir() {
                    if KEY_FOLDERS.iter().any(|name| path.ends_with(name)) {
                        private.keys.insert(path, String::new());
                    } else if !path.ends_with(".git") && self.read_rule().visibility(&path) == Visibility::Open {
                        let is_worth_it = seeks_keys && KeyFiles::is_worth_searching(&path);
                        folders.push_back((path, is_worth_it));
                    }
                } else if seeks_keys && let Some(file) = key_files.examine(&entry) {
                    private.secrets.extend(file.secrets);
                    if !file.is_tracked {
                        private.keys.insert(path, file.stand_in);
                    }
                }
            }
        }
        private.secrets.truncate(MOST_SECRETS);
        let settings = self.read_rule().workspace().join(".longhaul/config.yaml");
        if settings.is_file() && std::fs::read_to_string(&settings).is_ok_and(|text| text.contains("api_key")) {
            private.hidden.push(settings);
        }
        private
    }
}
