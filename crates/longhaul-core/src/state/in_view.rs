//! Which lines of which files a prompt shows, so that they are not sent a second time.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Entry, Window};
use crate::event::{Effect, Output};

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

/// What a call's result tells of files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FilesInResult {
    /// The lines that it shows whole.
    pub(super) shown: Vec<FileLines>,
    /// The lines that it only says are in view.
    cited: Vec<FileLines>,
    changed: Vec<String>,
}

impl FilesInResult {
    pub(super) fn of(output: &Output) -> Self {
        let is_clipped = output.full.is_some();
        let mut files = Self::default();
        for effect in &output.effects {
            match effect {
                Effect::Read { path, hash, lines: Some((first, last)), is_cited, .. } => {
                    let lines = FileLines { path: path.clone(), hash: hash.clone(), first: *first, last: *last };
                    if *is_cited {
                        files.cited.push(lines);
                    } else if !is_clipped {
                        files.shown.push(lines);
                    }
                }
                Effect::Changed { path, .. } => files.changed.push(path.clone()),
                _ => {}
            }
        }
        files
    }
}

#[derive(Debug, Clone, Default)]
pub struct LinesInView {
    /// By path, in the order of their first lines. Only the version that the model saw last counts, since it would take
    /// any mention of the file to mean that one.
    shown: HashMap<String, Vec<FileLines>>,
    /// What the step before asked for, and was only told that it is in view.
    cited: Vec<FileLines>,
}

impl LinesInView {
    pub(crate) fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut in_view = Self::default();
        for entry in entries {
            in_view.add_entry(entry);
        }
        in_view
    }

    /// Whether a read of `wanted` can be answered without the text. A model that asks again at once gets it.
    pub fn can_cite(&self, wanted: &FileLines) -> bool {
        self.covers(wanted) && !self.cited.contains(wanted)
    }

    /// Whether all of `wanted` is shown, in one piece or several.
    pub(crate) fn covers(&self, wanted: &FileLines) -> bool {
        let mut first_missing = wanted.first;
        for shown in self.shown.get(&wanted.path).into_iter().flatten() {
            if shown.hash == wanted.hash && shown.first <= first_missing {
                first_missing = first_missing.max(shown.last + 1);
            }
        }
        first_missing > wanted.last
    }

    fn add_entry(&mut self, entry: &Entry) {
        match entry {
            Entry::Said { .. } | Entry::Attached { .. } | Entry::Note { .. } => {}
            Entry::WorkingSet { lines, .. } => self.add_lines(lines),
            Entry::Step(step) => {
                for call in &step.calls {
                    for path in &call.files.changed {
                        self.shown.remove(path);
                    }
                    self.add_lines(&call.files.shown);
                }
            }
        }
    }

    fn add_lines(&mut self, added: &[FileLines]) {
        for lines in added {
            let shown = self.shown.entry(lines.path.clone()).or_default();
            shown.retain(|earlier| earlier.hash == lines.hash);
            let position = shown.partition_point(|earlier| earlier.first <= lines.first);
            shown.insert(position, lines.clone());
        }
    }
}

impl Window {
    /// What a call of the latest step can take the model to have before it.
    pub fn lines_in_view(&self) -> LinesInView {
        let mut in_view = LinesInView::of(&self.entries);
        if let Some(step_before) = self.steps().nth_back(1) {
            in_view.cited = step_before.calls.iter().flat_map(|call| call.files.cited.iter().cloned()).collect();
        }
        in_view
    }

    /// After text has been dropped: corrects each result that points to lines which have gone with it.
    pub(super) fn correct_citations(&mut self) {
        let in_view = LinesInView::of(&self.entries);
        for entry in &mut self.entries {
            let Entry::Step(step) = entry else { continue };
            for call in &mut step.calls {
                if let Some(result) = &mut call.result
                    && !call.files.cited.iter().all(|lines| in_view.covers(lines))
                {
                    result
                        .text
                        .push_str("[Some of those lines have since left your view. Read them if you need them.]\n");
                    call.files.cited.clear();
                }
            }
        }
    }
}
