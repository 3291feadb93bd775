//! Tells when a command has met a closed path. To the command that looks like a file that is not there.

use std::path::{Path, PathBuf};

use longhaul_core::text;

use crate::reading::{expand_home, resolve};
use crate::workspace::Private;
use crate::{Context, Outcome, Workspace};

const TOKENS_SEARCHED: u64 = 500;

pub(super) struct Closed {
    /// `None` for a server's member, who cannot be given more.
    workspace: Option<Workspace>,
    withheld: Vec<PathBuf>,
    shelves: Vec<PathBuf>,
}

impl Closed {
    pub(super) fn new(context: &Context<'_>, private: &Private) -> Self {
        let mut shelves = context.shelves.to_vec();
        shelves.extend(resolve(context.sandbox.scratch()));
        Self {
            workspace: (!context.sandbox.is_sealed()).then(|| context.workspace.clone()),
            withheld: context.sandbox.withheld(private).into_keys().collect(),
            shelves,
        }
    }

    /// What `path` leads to, if the user can open that for a command.
    pub(super) fn path(&self, path: &str) -> Option<PathBuf> {
        let workspace = self.workspace.as_ref()?;
        let withheld = resolve(workspace.root().join(path)).filter(|target| self.withheld.contains(target));
        let closed = withheld.or_else(|| workspace.closed_path(path))?;
        (!self.shelves.iter().any(|shelf| closed.starts_with(shelf))).then_some(closed)
    }

    /// A closed path that `command` names, or that its failure does. It could read `opened`.
    pub(super) fn met_by(&self, command: &str, outcome: &Outcome, opened: Option<&Path>) -> Option<PathBuf> {
        let complaint = if outcome.is_error { text::tail(&outcome.text, TOKENS_SEARCHED) } else { "" };
        let is_covered = |path: &PathBuf| opened.is_none_or(|opened| !path.starts_with(opened));
        if outcome.is_error
            && (command.contains("git") || complaint.contains("git"))
            && let Some(objects) = self.withheld.iter().find(|path| path.ends_with("objects"))
        {
            return Some(objects.clone()).filter(is_covered);
        }
        let all = [text::head(command, TOKENS_SEARCHED), complaint].into_iter().flat_map(words);
        let paths = all.filter(|word| word.contains(['/', '.', '~']) && *word != "/");
        paths.filter_map(|word| self.path(&word.replace("$HOME", "~"))).find(is_covered)
    }
}

/// What may be a path in `text`: each word, and all that stands between quotes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |letter: char| letter.is_whitespace() || "\"'`=:;,()<>|&".contains(letter);
    text.split(is_separator).chain(text.split(['"', '\'']))
}

/// The closed paths that `command` spells out from the root, the user's home or the folder above.
pub(super) fn outer_paths_in(command: &str, workspace: &Workspace) -> Vec<PathBuf> {
    let paths = words(command).map(|word| word.replace("$HOME", "~"));
    let outer = paths.filter(|path| path.len() > 2 && ["/", "~/", "../"].iter().any(|start| path.starts_with(start)));
    let closed = outer.filter(|path| workspace.closed_path(path).is_some());
    closed.map(|path| workspace.root().join(expand_home(&path))).collect()
}
