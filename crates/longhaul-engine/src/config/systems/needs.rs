//! Checking that the MCP servers, skills and models which a system names are to be had here.

use std::cell::LazyCell;

use longhaul_core::settings::Source;
use longhaul_core::system::{Agent, Fault, System};
use longhaul_core::text;
use longhaul_tools::mcp::group_name;

use super::TIERS;
use crate::config::Config;

/// A shorter name is one letter away from too many other words.
const MIN_SUGGESTED_PROVIDER_LENGTH: usize = 5;

/// Whether `tool` is the group of an MCP server's tools, or one in that group.
pub(super) fn is_tool_of(tool: &str, group: &str) -> bool {
    tool == group || tool.starts_with(&format!("{group}__"))
}

impl Config {
    pub(super) fn unmet_needs(&self, system: &System) -> Vec<Fault> {
        // Finding the skills reads folders, and most systems name none.
        let skills = LazyCell::new(|| self.skills().with_built_in(|_| true).found);

        let mut faults = Vec::new();
        for (name, agent) in &system.agents {
            faults.extend(self.missing_servers(name, agent));
            for (index, skill) in agent.skills.iter().enumerate() {
                if skill != "*" && !skills.contains_key(skill) {
                    let path = format!("agents/{name}/skills/{index}");
                    faults.push(Fault::unknown(path, "skill", skill, skills.keys().map(String::as_str)));
                }
            }
            faults.extend(self.unusable_models(name, agent));
        }
        faults
    }

    fn missing_servers(&self, name: &str, agent: &Agent) -> Vec<Fault> {
        let servers: Vec<String> = self.settings.mcp_servers.keys().map(|server| group_name(server)).collect();

        let mut faults = Vec::new();
        for (index, tool) in agent.tools.iter().enumerate() {
            let has_server = servers.iter().any(|server| is_tool_of(tool, server));
            if tool.starts_with("mcp__") && !has_server {
                let path = format!("agents/{name}/tools/{index}");
                let known = servers.iter().map(String::as_str);
                faults.push(Fault::unknown(path, "MCP server in the settings for", tool, known));
            }
        }
        faults
    }

    fn unusable_models(&self, name: &str, agent: &Agent) -> Vec<Fault> {
        let mut named = vec![("model".to_owned(), agent.model.as_deref())];
        for (role, model) in agent.roles.all() {
            // For `act`, the list has a default where the agent names no model.
            let model = if role == "act" { agent.roles.act.as_deref() } else { model };
            named.push((format!("roles/{role}"), model));
        }

        let mut faults = Vec::new();
        for (key, model) in named {
            if let Some(model) = model
                && let Some(problem) = self.model_problem(model)
            {
                faults.push(Fault::new(format!("agents/{name}/{key}"), problem));
            }
        }
        faults
    }

    /// Why a system cannot name `model`, if it cannot.
    fn model_problem(&self, model: &str) -> Option<String> {
        let names: Vec<&str> = TIERS.into_iter().chain(self.settings.models.keys().map(String::as_str)).collect();
        if names.contains(&model) {
            return None;
        }
        if let Some(meant) = self.misspelt_provider(model) {
            return Some(format!("`{model}` starts with no known provider; the nearest is `{meant}`"));
        }

        let profile = match self.model(model) {
            Ok(profile) => profile,
            Err(error) => return Some(error.to_string()),
        };
        // A system loads without trust, so it must not start a program by itself.
        if !matches!(profile.source, Source::Server(_)) {
            return Some(format!(
                "a system cannot name `{model}` itself; give it a name under `models:` in the settings, and use that"
            ));
        }

        // A plain word is most likely a misspelt name. It would be sent to the server as an id, and fail only there.
        let is_word = model.chars().all(|letter| letter.is_alphabetic() || letter.is_whitespace());
        if is_word && self.acting_model().is_ok_and(|acting| acting.id != profile.id) {
            let nearest = text::nearest(model, names).unwrap_or_default();
            return Some(format!(
                "`{model}` is no tier and no model in the settings; the nearest is `{nearest}`. If it is a model's id, write it as PROVIDER:{model}"
            ));
        }
        None
    }

    /// The provider that was probably meant, if `model` starts with something that is one slip away from it.
    fn misspelt_provider(&self, model: &str) -> Option<&str> {
        let (prefix, _) = model.split_once(':')?;
        let providers: Vec<&str> =
            self.catalogue.providers.keys().chain(self.settings.providers.keys()).map(String::as_str).collect();
        if prefix.contains(char::is_numeric) || providers.contains(&prefix) {
            return None;
        }
        providers.into_iter().find(|known| {
            known.len() >= MIN_SUGGESTED_PROVIDER_LENGTH && strsim::damerau_levenshtein(known, prefix) == 1
        })
    }
}
