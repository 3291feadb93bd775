//! Hides from a trial's agent the files that would give the answers away.

use std::path::{Path, PathBuf};

/// Where the answers are: in the suite's files, and in the work and the results of other trials.
pub(super) struct Answers {
    paths: Vec<PathBuf>,
    /// Everything in this folder is hidden, except the trial's own folder and those above it.
    root: PathBuf,
}

impl Answers {
    /// `folder` is that of this eval, and `cache` the one that holds evals by default.
    pub(super) fn new(mut paths: Vec<PathBuf>, folder: &Path, cache: PathBuf) -> Self {
        if folder.starts_with(&cache) {
            return Self { paths, root: cache };
        }
        paths.push(cache);
        Self { paths, root: folder.to_owned() }
    }

    /// The `hidden` setting for the trial in the folder `own`. Only what exists by now is hidden.
    pub(super) fn hidden_flag(&self, own: &Path) -> std::io::Result<String> {
        let mut paths = self.paths.clone();
        for folder in own.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root)) {
            for entry in std::fs::read_dir(folder)? {
                paths.push(entry?.path());
            }
        }

        let mut paths: Vec<PathBuf> = paths.iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
        let own = dunce::canonicalize(own)?;
        paths.retain(|path| !own.starts_with(path));
        // What is inside a hidden folder needs no entry of its own.
        paths.sort();
        paths.dedup_by(|later, earlier| later.starts_with(earlier));

        let texts: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        Ok(format!("hidden={}", serde_json::json!(texts)))
    }
}

/// The absolute paths that a command line spells out, whether in quotes or not.
pub(super) fn paths_in(command: &str) -> Vec<PathBuf> {
    let quoted = command.split(['"', '\'']);
    let bare = command.split(|letter: char| letter.is_whitespace() || "\"'`=<>|&;(),".contains(letter));
    quoted.chain(bare).map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

/// Whether `path` is a program on the `PATH`, such as a virtual environment's Python, which the agent needs too.
pub(super) fn is_on_search_path(path: &Path) -> bool {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&search_path).any(|folder| path.parent() == Some(folder.as_path()))
}
