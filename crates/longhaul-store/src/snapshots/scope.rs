//! What a snapshot looks at.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::names;

const WHOLE: &str = "*";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    Whole,
    /// These paths with all that is in them, and whether the folders on the way to them exist.
    Paths(BTreeSet<String>),
    /// All that was not ignored, as snapshots before format 3 did. A path that such a one lacks may have been there.
    Unignored,
}

impl Scope {
    /// The scope of `paths`, as snapshots name them. One that lies in another is dropped.
    pub fn of(paths: impl IntoIterator<Item = String>) -> Self {
        let all: BTreeSet<String> = paths.into_iter().collect();
        let is_outermost = |path: &&String| !names::ancestors(path).any(|folder| all.contains(folder));
        Self::Paths(all.iter().filter(is_outermost).cloned().collect())
    }

    /// The scope of `files`, which are relative to the workspace.
    pub fn of_files(files: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::of(files.into_iter().map(|file| names::encode_path(&file)))
    }

    /// Whether it looks at `path`.
    pub fn includes(&self, path: &str) -> bool {
        let Self::Paths(named) = self else { return true };
        if named.contains(path) || names::ancestors(path).any(|folder| named.contains(folder)) {
            return true;
        }
        let inside = format!("{path}/");
        named.range(inside.clone()..).next().is_some_and(|next| next.starts_with(&inside))
    }

    pub(super) fn stored(&self) -> String {
        match self {
            Self::Whole | Self::Unignored => WHOLE.to_owned(),
            Self::Paths(paths) => serde_json::json!(paths).to_string(),
        }
    }

    pub(super) fn parse(stored: &str) -> Self {
        match stored {
            "" => Self::Unignored,
            WHOLE => Self::Whole,
            paths => Self::Paths(serde_json::from_str(paths).unwrap_or_default()),
        }
    }
}
