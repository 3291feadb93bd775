//! What an agent knows of the files that it has read or written.

use std::ops::Range;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::event::Effect;
use crate::text::page::{END, Position, START};

/// A file last seen longer ago than this many other files counts as unread.
const MAX_FILES: usize = 1024;
const MAX_UNREAD_RANGES: usize = 16;

/// By path, latest last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeenFiles(IndexMap<String, SeenFile>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    /// The hash of its content when the agent last read or wrote it.
    pub hash: String,
    /// The parts of that content which the agent has neither read nor written, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Range<Position>>,
}

impl SeenFiles {
    pub fn get(&self, path: &str) -> Option<&SeenFile> {
        self.0.get(path)
    }

    /// The files whose paths start with `prefix`, by the rest of their paths.
    pub fn under(&self, prefix: &str) -> Self {
        let mut files = IndexMap::new();
        for (path, file) in &self.0 {
            if let Some(rest) = path.strip_prefix(prefix) {
                files.insert(rest.to_owned(), file.clone());
            }
        }
        Self(files)
    }

    pub fn observe(&mut self, effect: &Effect) {
        match effect {
            Effect::Read { path, hash, unread, .. } => {
                let unread = match self.0.get(path) {
                    Some(earlier) if earlier.hash == *hash => overlap(&earlier.unread, unread),
                    _ => unread.clone(),
                };
                self.remember(path, hash, unread);
            }
            Effect::Changed { path, hash: Some(hash), based_on } => {
                // Editing, extending or moving a file shows nothing of it, and may shift the parts that were read.
                let is_known = based_on.as_ref().is_none_or(|earlier| self.knows_whole(earlier));
                let unread = if is_known { Vec::new() } else { Vec::from([START..END]) };
                self.remember(path, hash, unread);
            }
            Effect::Changed { path, hash: None, .. } => {
                self.0.shift_remove(path);
            }
            _ => {}
        }
    }

    fn knows_whole(&self, hash: &str) -> bool {
        self.0.values().any(|file| file.hash == hash && file.unread.is_empty())
    }

    fn remember(&mut self, path: &str, hash: &str, mut unread: Vec<Range<Position>>) {
        // Past the limit, all the rest of the file counts as unread.
        if unread.len() > MAX_UNREAD_RANGES {
            unread.truncate(MAX_UNREAD_RANGES);
            unread[MAX_UNREAD_RANGES - 1].end = END;
        }
        self.0.shift_remove(path);
        self.0.insert(path.to_owned(), SeenFile { hash: hash.to_owned(), unread });
        // Files are dropped many at a time, because removing from the front moves all the others.
        if self.0.len() > MAX_FILES + MAX_FILES / 8 {
            self.0.drain(..self.0.len() - MAX_FILES);
        }
    }
}

/// What lies in both lists of ranges.
fn overlap(first: &[Range<Position>], second: &[Range<Position>]) -> Vec<Range<Position>> {
    let mut shared = Vec::new();
    for one in first {
        for other in second {
            let both = one.start.max(other.start)..one.end.min(other.end);
            if !both.is_empty() {
                shared.push(both);
            }
        }
    }
    shared
}
