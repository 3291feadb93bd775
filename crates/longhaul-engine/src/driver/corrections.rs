//! Corrects a model's mistakes in a call, where the call can have only one meaning.

use std::path::Path;

use longhaul_core::decide::OpenCall;
use longhaul_core::system::{TOOLS, aliases};
use longhaul_tools::Workspace;
use serde_json::Value;

use super::Driver;

impl Driver {
    /// Gives a call the name of the tool that it can only mean.
    pub(super) fn resolve_alias(&self, open: &mut OpenCall) {
        let toolset = &self.resources.tools.toolset;
        if toolset.allows(&open.call.name) {
            return;
        }
        let Some(meaning) = aliases::tool_meant(&open.call.name, toolset.names()) else { return };

        open.call.name = meaning.tool;
        for (name, value) in meaning.arguments {
            open.call.arguments.entry(name).or_insert(value);
        }
    }

    /// A small model writes `/a.txt` or `/home/user/a.txt` for the workspace's `a.txt`. Where only that one exists, and
    /// the folder is made up, it can mean no other.
    pub(super) fn make_path_relative(&self, open: &mut OpenCall) {
        if !self.resources.style.small_prompt || !TOOLS.is_built_in(&open.call.name) {
            return;
        }
        let Some(Value::String(path)) = open.call.arguments.get_mut("path") else { return };
        let Ok((workspace, _)) = self.resources.workdir() else { return };
        if !is_made_up(path, workspace) {
            return;
        }

        let mut suffixes = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        if let Some(suffix) = suffixes.find(|suffix| !suffix.is_empty() && workspace.has(suffix) == Ok(true)) {
            *path = suffix.to_owned();
        }
    }
}

/// Whether `path` is absolute, outside the workspace, and neither there nor in a folder that is.
fn is_made_up(path: &str, workspace: &Workspace) -> bool {
    if !path.starts_with('/') {
        return false;
    }
    let path = Path::new(path);
    let is_in_real_folder = path.parent().is_some_and(|folder| folder != Path::new("/") && folder.exists());
    !path.exists() && !is_in_real_folder && !path.starts_with(workspace.root())
}
