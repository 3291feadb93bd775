//! A hidden file that was ever committed can be read back from git, so such a repository's objects are covered too.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

use super::{Rights, Sandbox};
use crate::reading::{git_folder, main_repository};

/// Prints a line for each object in any commit, stash or index: its id, and a path that it has from the top.
const LIST_OBJECTS: &str = "exec git -c safe.directory='*' rev-list --objects --all --reflog --indexed-objects";

impl Sandbox {
    /// The folder with the objects of the workspace's repository, if one of them is a hidden file.
    pub(super) fn find_private_history(&self) -> Option<PathBuf> {
        if !self.workspace.hides_by_pattern() {
            return None;
        }
        let top = self.workspace.root().ancestors().find(|folder| folder.join(".git").exists())?;
        let repository = main_repository(top).or_else(|| git_folder(top))?;
        // In the sandbox, since a repository's own settings can make git run a program.
        let rights = Rights { read_only: true, ..Rights::default() };
        let mut command = self.own_command(self.mechanism().ok()?, &rights, LIST_OBJECTS).ok()?;
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let mut git = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let is_hidden = |line: String| {
            line.split_once(' ').is_some_and(|(_, path)| !path.is_empty() && self.workspace.is_hidden(&top.join(path)))
        };
        let lines = git.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n'));
        let has_hidden = lines.map_while(Result::ok).any(|line| is_hidden(String::from_utf8_lossy(&line).into_owned()));
        // With its output closed, it ends by itself.
        let _ = git.wait();
        has_hidden.then(|| repository.join("objects"))
    }
}
