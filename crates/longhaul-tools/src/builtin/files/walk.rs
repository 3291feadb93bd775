//! The walk through a folder that `list_files` and `grep` share.

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};
use tokio_util::sync::CancellationToken;

use super::missing;
use crate::workspace::WorkspacePath;
use crate::{Failure, Workspace};

/// Kept back from a walk's result, for the line on how to get more.
pub(super) const FOOTER_TOKENS: u64 = 60;

/// What lies below `path`, by name. Links are listed and not followed; what is off limits is left out.
pub(super) fn walk(
    workspace: Workspace,
    cancel: CancellationToken,
    path: &str,
    glob: Option<&str>,
    include_ignored: bool,
    depth: Option<usize>,
) -> Result<impl Iterator<Item = (WorkspacePath, DirEntry)> + Send + use<>, Failure> {
    let start = workspace.target(path)?;
    missing::require(&workspace, &start)?;
    workspace.handle().metadata(&start.path).map_err(|error| start.failure(&error))?;
    let glob = glob.map(compile_glob).transpose()?;

    let base = workspace.root().join(&start.path);
    let filter_workspace = workspace.clone();
    let walker = WalkBuilder::new(&base)
        .standard_filters(!include_ignored)
        .hidden(false)
        .max_depth(depth)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| filter_workspace.protection(entry.path()).is_none())
        .build();
    let entries = walker
        .take_while(move |_| !cancel.is_cancelled())
        .flatten()
        .filter(|entry| entry.depth() > 0 || !is_folder(entry))
        .map(move |entry| (workspace.found(entry.path()), entry));

    // A glob may start at the folder that is walked, or at the workspace's root.
    Ok(entries.filter(move |(found, entry)| {
        let from_base = entry.path().strip_prefix(&base).unwrap_or(&found.path);
        glob.as_ref().is_none_or(|glob| glob.is_match(from_base) || glob.is_match(&found.name))
    }))
}

impl Workspace {
    /// The paths of up to `most` files and folders that git does not ignore. A folder's ends in `/`.
    pub fn paths(&self, most: usize) -> Result<Vec<String>, Failure> {
        let entries = walk(self.clone(), CancellationToken::new(), "", None, false, None)?.take(most);
        Ok(entries.map(|(found, entry)| if is_folder(&entry) { found.name + "/" } else { found.name }).collect())
    }
}

fn compile_glob(glob: &str) -> Result<GlobMatcher, Failure> {
    // As in `.gitignore`, a pattern without a slash matches a name at any depth.
    let pattern = if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") };
    let built = GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build();
    built.map(|glob| glob.compile_matcher()).map_err(|error| Failure(error.to_string()))
}

pub(super) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
