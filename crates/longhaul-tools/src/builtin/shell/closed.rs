//! Tells when a command has met a closed path. To the command that looks like a file that is not there.

use std::path::{Path, PathBuf};

use longhaul_core::text;

use crate::exec::sandbox::{Reason, Withheld};
use crate::reading::{expand_home, resolve};
use crate::{Context, Outcome, Workspace};

const TOKENS_SEARCHED: u64 = 500;

pub(super) struct ClosedPaths {
    /// `None` for a server's member, who cannot be given more.
    workspace: Option<Workspace>,
    withheld: Vec<PathBuf>,
    /// Those of them that git tracks.
    uncommitted: Vec<PathBuf>,
    /// The folders that the command can read although the rule for reading closes them.
    open_anyway: Vec<PathBuf>,
}

impl ClosedPaths {
    pub(super) fn new(context: &Context<'_>, withheld: &Withheld) -> Self {
        let mut open_anyway = context.skill_dirs.to_vec();
        open_anyway.extend(resolve(context.sandbox.scratch()));
        let workspace = if context.sandbox.is_sealed() { None } else { Some(context.workspace.clone()) };
        let mut uncommitted = Vec::new();
        for (path, stand_in) in withheld {
            if stand_in.reason == Reason::UncommittedKeys {
                uncommitted.push(path.clone());
            }
        }
        Self { workspace, withheld: withheld.keys().cloned().collect(), uncommitted, open_anyway }
    }

    /// The tracked files of which a command sees git's version, if it can read `opened`.
    pub(super) fn uncommitted(&self, opened: Option<&Path>) -> Vec<&PathBuf> {
        self.uncommitted.iter().filter(|path| Some(path.as_path()) != opened).collect()
    }

    /// What `path` leads to, if that is closed and the user can open it for a command.
    pub(super) fn openable(&self, path: &str) -> Option<PathBuf> {
        let workspace = self.workspace.as_ref()?;
        let closed = match resolve(workspace.root().join(path)) {
            Some(target) if self.withheld.contains(&target) => target,
            _ => workspace.closed_path(path)?,
        };
        if self.open_anyway.iter().any(|folder| closed.starts_with(folder)) {
            return None;
        }
        Some(closed)
    }

    /// A closed path that `command` names, or that its error output does. The command could read `opened`.
    pub(super) fn met_by(&self, command: &str, outcome: &Outcome, opened: Option<&Path>) -> Option<PathBuf> {
        let complaint = if outcome.is_error { text::tail(&outcome.text, TOKENS_SEARCHED) } else { "" };
        let was_closed = |path: &Path| opened.is_none_or(|opened| !path.starts_with(opened));

        // Git does not name its objects' folder when it cannot read that.
        if outcome.is_error
            && (command.contains("git") || complaint.contains("git"))
            && let Some(objects) = self.withheld.iter().find(|path| path.ends_with("objects"))
        {
            return if was_closed(objects) { Some(objects.clone()) } else { None };
        }

        for word in words(text::head(command, TOKENS_SEARCHED)).chain(words(complaint)) {
            let may_be_path = word.contains(['/', '.', '~']) && word != "/";
            if may_be_path
                && let Some(path) = self.openable(&word.replace("$HOME", "~"))
                && was_closed(&path)
            {
                return Some(path);
            }
        }
        None
    }
}

/// What may be a path in `text`: each word, and all that stands between quotes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |letter: char| letter.is_whitespace() || "\"'`=:;,()<>|&".contains(letter);
    text.split(is_separator).chain(text.split(['"', '\'']))
}

/// The closed paths that `command` spells out from the root, the user's home or the folder above.
pub(super) fn outer_paths_in(command: &str, workspace: &Workspace) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for word in words(command) {
        let path = word.replace("$HOME", "~");
        let leads_out = path.len() > 2 && ["/", "~/", "../"].iter().any(|start| path.starts_with(start));
        if leads_out && workspace.closed_path(&path).is_some() {
            paths.push(workspace.root().join(expand_home(&path)));
        }
    }
    paths
}
