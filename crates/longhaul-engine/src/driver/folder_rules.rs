//! Gives an agent a subfolder's instructions when it first reads or changes a file there.

use longhaul_core::event::{Effect, Output};
use longhaul_core::text;

use super::Driver;
use crate::run::context::instructions;

/// Past this many folders, an agent is told of no more, so that its prompt stays bounded.
const MAX_FOLDERS: usize = 100;

impl Driver {
    pub(super) fn add_folder_rules(&self, output: &mut Output) {
        for effect in self.find_folder_rules(&output.effects) {
            if let Effect::RulesFound { text, .. } = &effect {
                output.text.push_str(&format!("\n\n{text}"));
            }
            output.effects.push(effect);
        }
    }

    /// A `RulesFound` for each file of instructions that `effects` lead to, and that is new to the agent.
    ///
    /// They stay in the prompt for good, so together they get the room of one result. One that does not fit is only named.
    pub(super) fn find_folder_rules(&self, effects: &[Effect]) -> Vec<Effect> {
        let Ok((workspace, _)) = self.resources.workdir() else { return Vec::new() };
        let known = &self.agent().state.folder_rules;
        let mut files: Vec<String> = Vec::new();
        for effect in effects {
            let (Effect::Read { path, .. } | Effect::Changed { path, .. }) = effect else { continue };
            for file in instructions::on_way_to(workspace, path) {
                if !known.contains_key(&file) && !files.contains(&file) {
                    files.push(file);
                }
            }
        }
        files.truncate(MAX_FOLDERS.saturating_sub(known.len()));

        let used: u64 = known.values().map(|rules| text::tokens(&rules.text)).sum();
        let mut room = self.fit().result_room(1).saturating_sub(used);
        let mut found = Vec::new();
        for file in files {
            // One that is hidden, or leads out of the workspace, is no more for the agent than any such file.
            let Ok(written) = workspace.read_text(&file) else { continue };
            let mut text =
                format!("== {file}: instructions for all work in its folder ==\n{}", instructions::tidy(&written));
            if text::tokens(&text) > room {
                text = format!("{file} has instructions for its folder. Read them before you change anything there.");
            }
            room = room.saturating_sub(text::tokens(&text));
            found.push(Effect::RulesFound { file, text });
        }
        found
    }
}
