//! Which systems could no longer be loaded if a skill, a system or an MCP server were removed.

use std::path::PathBuf;

use longhaul_core::system::{BUILT_IN, System};
use longhaul_tools::mcp::group_name;
use longhaul_tools::{Skill, Skills};

use super::needs::is_tool_of;
use super::{DEFAULT_SYSTEM, Needs, SystemOrigin, definitions_in, name_of};
use crate::config::Config;

/// What is about to be removed. `folder` is where the packages of the user who removes it are installed.
#[derive(Clone)]
pub enum Removal {
    Skill { name: String, folder: PathBuf },
    System { name: String, folder: PathBuf },
    McpServer { name: String },
}

impl Config {
    /// The names of the other systems that need what is removed.
    pub fn systems_broken_by(&self, removal: &Removal) -> Vec<String> {
        if matches!(removal, Removal::System { .. }) || !self.would_lack(removal) {
            return Vec::new();
        }
        let mut systems = self.systems();
        systems.retain(|_, origin| self.is_needed_by(removal, origin));
        systems.into_keys().collect()
    }

    /// Whether the system that these settings choose is what is removed, or needs it.
    pub fn is_broken_by(&self, removal: &Removal) -> bool {
        let named = self.settings.system.as_deref().unwrap_or(DEFAULT_SYSTEM);
        let chosen = self.find_system(&self.systems(), named);
        chosen.is_some_and(|origin| self.is_needed_by(removal, &origin)) && self.would_lack(removal)
    }

    /// Whether it is in use here, and hides nothing of the same name that would take its place.
    fn would_lack(&self, removal: &Removal) -> bool {
        match removal {
            Removal::Skill { name, folder } => {
                let skills = self.skills();
                let is_in_use = skills.found.get(name).is_some_and(|skill| skill.folder.starts_with(folder));
                let mut hidden = skills.skipped.iter().filter_map(|(other, _)| Skill::read(other).ok());
                let is_built_in = Skills::default().with_built_in(|_| true).found.contains_key(name);
                is_in_use && !is_built_in && !hidden.any(|skill| skill.name == *name)
            }
            Removal::System { name, folder } => {
                let other_folders = self.system_folders().into_iter().filter(|other| other != folder);
                let mut others = other_folders.flat_map(|other| definitions_in(&other));
                let is_built_in = BUILT_IN.iter().any(|(built_in, _)| built_in.eq_ignore_ascii_case(name));
                !is_built_in && !others.any(|file| name_of(&file).eq_ignore_ascii_case(name))
            }
            Removal::McpServer { name } => self.settings.mcp_servers.contains_key(name),
        }
    }

    fn is_needed_by(&self, removal: &Removal, origin: &SystemOrigin) -> bool {
        // One that cannot be loaded now has nothing to lose.
        let load = || -> System { self.load_system(origin, Needs::Ignore).unwrap_or_default() };
        match (removal, origin) {
            (Removal::Skill { name, .. }, _) => load().agents.values().any(|agent| agent.skills.contains(name)),
            (Removal::McpServer { name }, _) => {
                let server = group_name(name);
                load().agents.values().flat_map(|agent| &agent.tools).any(|tool| is_tool_of(tool, &server))
            }
            (Removal::System { name, folder }, SystemOrigin::File(file)) => {
                file.starts_with(folder) && name_of(file).eq_ignore_ascii_case(name)
            }
            (Removal::System { .. }, SystemOrigin::BuiltIn(_)) => false,
        }
    }
}
