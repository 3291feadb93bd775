//! Makes up for a model's slips: corrects what a call can only have meant, and spells out what it did.

use std::path::Path;

use longhaul_core::decide::OpenCall;
use longhaul_core::event::Effect;
use longhaul_core::system::{TOOLS, aliases};
use longhaul_core::text;
use longhaul_tools::Outcome;
use serde_json::Value;

use super::{Driver, Flow};

const MAX_CHANGES_KEPT: usize = 200;
/// If a command changes one file, and that is no longer than this, a small model is shown its text.
const SHOWN_FILE_TOKENS: u64 = 150;

impl Driver {
    /// Gives a call the name of the tool that it can only mean.
    pub(super) fn resolve_alias(&self, open: &mut OpenCall) {
        if !self.resources.tools.toolset.allows(&open.call.name)
            && let Some(meaning) = aliases::tool_meant(&open.call.name, self.resources.tools.toolset.names())
        {
            open.call.name = meaning.tool;
            for (name, value) in meaning.arguments {
                open.call.arguments.entry(name).or_insert(value);
            }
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
        let whole = Path::new(path);
        let is_in_real_folder = whole.parent().is_some_and(|folder| folder != Path::new("/") && folder.exists());
        if !path.starts_with('/') || whole.exists() || is_in_real_folder || whole.starts_with(workspace.root()) {
            return;
        }
        let mut ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        if let Some(end) = ends.find(|end| !end.is_empty() && workspace.has(end) == Ok(true)) {
            *path = end.to_owned();
        }
    }

    /// Says which files a command has changed between two snapshots. A small model takes silence for success.
    pub(super) async fn report_changes(&mut self, before: i64, after: i64, outcome: &mut Outcome) -> Flow {
        if self.agent().worktree().is_some() {
            return Ok(());
        }
        let changed = self.shared.files.changed(before, after).await?;
        let paths = Vec::from_iter(changed.into_iter().take(MAX_CHANGES_KEPT));
        let workspace = &self.resources.run_context.workspace;
        let short_text =
            |path: &str| workspace.read_text(path).ok().filter(|text| text::tokens(text) <= SHOWN_FILE_TOKENS);
        outcome.text += &match &paths[..] {
            [] => "\n[no file changed]".to_owned(),
            [path] if let Some(text) = short_text(path) => format!("\n{path} now holds:\n{text}"),
            _ => format!("\n[files changed: {}]", text::brief(&paths.join(", "), 200)),
        };
        outcome.effects.push(Effect::CommandChanged { paths });
        Ok(())
    }
}
