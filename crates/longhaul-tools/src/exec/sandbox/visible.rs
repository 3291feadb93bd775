//! The rule for what may be read, as steps that a sandbox can take from a machine on which all is in view.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::reading::{Layer, ReadRule, resolve};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Sight {
    /// Shallowest first. Each closes what was open, or opens a part of what was closed.
    pub(super) steps: Vec<Layer>,
    /// The links in closed folders that lead to open ones, each with its target.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
}

impl Sight {
    pub(super) fn new(rule: &ReadRule, also_open: &[PathBuf]) -> Self {
        let mut layers = rule.layers_with(also_open);
        // The root itself cannot be covered, so each thing in it is.
        for entry in std::fs::read_dir("/").into_iter().flatten().flatten() {
            let path = entry.path();
            if !path.is_symlink() && !layers.iter().any(|layer| path.starts_with(&layer.path)) {
                layers.push(Layer { path, is_open: false });
            }
        }
        layers.sort_by(|one, other| one.path.cmp(&other.path));

        let mut sight = Self::default();
        for layer in layers {
            if sight.shows(&layer.path) != layer.is_open {
                sight.steps.push(layer);
            }
        }
        for path in rule.open_paths().chain(also_open) {
            sight.keep_links_to(path);
        }
        sight
    }

    /// Whether a command can see the resolved `path`.
    pub(super) fn shows(&self, path: &Path) -> bool {
        self.steps.iter().rfind(|step| path.starts_with(&step.path)).is_none_or(|step| step.is_open)
    }

    pub(super) fn closed(&self) -> impl Iterator<Item = &PathBuf> {
        self.steps.iter().filter(|step| !step.is_open).map(|step| &step.path)
    }

    fn keep_links_to(&mut self, path: &Path) {
        for link in path.ancestors().filter(|part| part.is_symlink()) {
            let (Some(folder), Some(name), Some(target)) =
                (link.parent().and_then(resolve), link.file_name(), resolve(link))
            else {
                continue;
            };
            if !self.shows(&folder) {
                self.links.insert(folder.join(name), target);
            }
        }
    }
}
