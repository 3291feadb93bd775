//! From the names in an agent's definition to the tools that it has.

use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use super::{Agent, System};
use crate::yaml;

/// `data/tools.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub groups: IndexMap<String, Group>,
    always: Vec<String>,
    companions: IndexMap<String, Vec<String>>,
    delegating: Vec<String>,
    not_inherited: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub about: String,
    pub tools: Vec<String>,
}

pub static TOOLS: LazyLock<Tools> = LazyLock::new(|| {
    yaml::parse("tools.yaml", include_str!("../../data/tools.yaml")).expect("the built-in list is valid")
});

/// Tools that only the runtime hands out.
const ADDED: [&str; 8] = [
    "load_tools",
    "load_skill",
    "unload_skill",
    "propose_plan",
    "post_task",
    "submit_verdict",
    "submit_plan",
    "submit_vote",
];

impl Tools {
    /// Those that a system can name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.groups.values().flat_map(|group| &group.tools).map(String::as_str)
    }

    pub fn is_built_in(&self, name: &str) -> bool {
        self.names().chain(ADDED).any(|known| known == name)
    }
}

/// What one agent may call.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Toolset {
    /// In its prompt.
    pub loaded: IndexSet<String>,
    /// The groups that it has yet to load, with those of their tools that are not in its prompt.
    pub on_demand: IndexMap<String, Vec<String>>,
}

impl Toolset {
    pub(crate) fn new(system: &System, agent: &Agent, loaded_groups: &[String], may_delegate: bool) -> Self {
        let expand = |names: &mut dyn Iterator<Item = &String>| {
            let mut tools = Self::expand(system, names);
            tools.retain(|tool| may_delegate || !(TOOLS.delegating.contains(tool) || system.agents.contains_key(tool)));
            tools
        };
        let asked_for = loaded_groups.iter().filter(|group| agent.on_demand.contains(group));
        let loaded = expand(&mut agent.tools.iter().chain(&TOOLS.always).chain(asked_for));
        let waiting = |group: &String| {
            let tools = Vec::from_iter(expand(&mut std::iter::once(group)).difference(&loaded).cloned());
            (!tools.is_empty()).then(|| (group.clone(), tools))
        };
        Self { on_demand: agent.on_demand.iter().filter_map(waiting).collect(), loaded }
    }

    /// The tools that `names` stand for. An agent's name wins over a group's.
    pub fn expand<'a>(system: &System, names: impl Iterator<Item = &'a String>) -> IndexSet<String> {
        let members = |name: &'a String| match TOOLS.groups.get(name) {
            Some(group) if !system.agents.contains_key(name) => group.tools.as_slice(),
            _ => std::slice::from_ref(name),
        };
        let with_companions =
            |tool: &'a String| std::iter::once(tool).chain(TOOLS.companions.get(tool).into_iter().flatten());
        names.flat_map(members).flat_map(with_companions).cloned().collect()
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.loaded.contains(tool) || self.group_of(tool).is_some()
    }

    /// The group that a call of `tool` loads.
    pub fn group_of(&self, tool: &str) -> Option<&str> {
        self.on_demand
            .iter()
            .find(|(_, tools)| tools.iter().any(|known| known == tool))
            .map(|(group, _)| group.as_str())
    }

    /// What an agent that is made on the fly gets unless it is told otherwise: tools, and groups on demand.
    pub fn inherited(&self) -> (Vec<String>, Vec<String>) {
        let is_withheld =
            |tool: &String| TOOLS.not_inherited.iter().any(|group| TOOLS.groups[group].tools.contains(tool));
        let tools = self.loaded.iter().filter(|tool| TOOLS.names().any(|known| known == *tool) && !is_withheld(tool));
        let groups = self.on_demand.keys().filter(|group| !TOOLS.not_inherited.contains(group));
        (tools.cloned().collect(), groups.cloned().collect())
    }
}
