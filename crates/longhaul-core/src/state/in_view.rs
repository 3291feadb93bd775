//! Which lines of which files a prompt shows, so that they are not sent a second time.

use serde::{Deserialize, Serialize};

/// Lines of one version of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileLines {
    pub path: String,
    /// Of the whole file.
    pub hash: String,
    /// Counted from 1.
    pub first: usize,
    pub last: usize,
}

#[derive(Debug, Clone, Default)]
pub struct LinesInView {
    /// In the order of their first lines.
    shown: Vec<FileLines>,
    /// What the step before asked for, and was only told that it is in view.
    cited: Vec<FileLines>,
}

impl LinesInView {
    pub(crate) fn new(mut shown: Vec<FileLines>, cited: Vec<FileLines>) -> Self {
        shown.sort_by_key(|lines| lines.first);
        Self { shown, cited }
    }

    /// Whether a read of `wanted` can be answered without the text. A model that asks again at once gets it.
    pub fn can_cite(&self, wanted: &FileLines) -> bool {
        self.covers(wanted) && !self.cited.contains(wanted)
    }

    /// Whether all of `wanted` is shown, in one piece or several.
    pub(crate) fn covers(&self, wanted: &FileLines) -> bool {
        let mut first_missing = wanted.first;
        for shown in &self.shown {
            if shown.path == wanted.path && shown.hash == wanted.hash && shown.first <= first_missing {
                first_missing = first_missing.max(shown.last + 1);
            }
        }
        first_missing > wanted.last
    }
}
