//! A hidden file that was ever committed can be read back from git, so such a repository's objects are covered too.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::Sandbox;
use crate::reading::{git_folder, main_repository};

/// Prints a line for each object in any commit, stash or index: its id, and a path that it has from the top.
const LIST_OBJECTS: &str = "exec git -c safe.directory='*' rev-list --objects --all --reflog --indexed-objects";

impl Sandbox {
    /// The folder with the objects of the workspace's repository, if one of them is a hidden file.
    pub(super) fn find_objects_with_hidden_file(&self) -> Option<PathBuf> {
        if !self.workspace.hides_by_pattern() {
            return None;
        }
        let top = self.workspace.root().ancestors().find(|folder| folder.join(".git").exists())?;
        let repository = main_repository(top).or_else(|| git_folder(top))?;

        let mut command = self.own_git(LIST_OBJECTS, Vec::new())?;
        let mut git = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let has_hidden = git.stdout.take().is_some_and(|listing| self.lists_hidden_file(listing, top));
        // With its output closed, it ends by itself.
        let _ = git.wait();

        if has_hidden { Some(repository.join("objects")) } else { None }
    }

    fn lists_hidden_file(&self, listing: impl Read, top: &Path) -> bool {
        for line in BufReader::new(listing).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            if let Some((_id, path)) = line.split_once(' ')
                && !path.is_empty()
                && self.workspace.is_hidden(&top.join(path))
            {
                return true;
            }
        }
        false
    }
}
