//! The rule for what may be read, as the layers that a sandbox lays over a machine on which everything is visible.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::reading::{Layer, ReadRule, resolve};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct VisiblePaths {
    /// Shallowest first. Each closes what was open, or opens a part of what was closed.
    pub(super) layers: Vec<Layer>,
    /// The links in closed folders that lead to open ones, each with its target.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
}

impl VisiblePaths {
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

        // A layer that changes nothing is left out.
        let mut visible = Self::default();
        for layer in layers {
            if visible.contains(&layer.path) != layer.is_open {
                visible.layers.push(layer);
            }
        }
        for path in rule.open_paths().chain(also_open) {
            visible.keep_links_to(path);
        }
        visible
    }

    /// Whether a command can see the resolved `path`.
    pub(super) fn contains(&self, path: &Path) -> bool {
        self.layers.iter().rfind(|layer| path.starts_with(&layer.path)).is_none_or(|layer| layer.is_open)
    }

    pub(super) fn closed(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().filter(|layer| !layer.is_open).map(|layer| &layer.path)
    }

    fn keep_links_to(&mut self, path: &Path) {
        for link in path.ancestors().filter(|part| part.is_symlink()) {
            if let Some(folder) = link.parent().and_then(resolve)
                && let Some(name) = link.file_name()
                && let Some(target) = resolve(link)
                && !self.contains(&folder)
            {
                self.links.insert(folder.join(name), target);
            }
        }
    }
}
