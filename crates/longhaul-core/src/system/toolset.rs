//! From the names in an agent's definition to the tools that it has.

use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Agent, System};
use crate::assessment::Style;
use crate::message::ToolSpec;
use crate::system::aliases;
use crate::yaml;

/// `data/tools.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub groups: IndexMap<String, Group>,
    added: Vec<String>,
    always: Vec<String>,
    companions: IndexMap<String, Vec<String>>,
    delegating: Vec<String>,
    not_inherited: Vec<String>,
    small: IndexMap<String, SmallTool>,
    deferred: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SmallTool {
    arguments: Vec<String>,
    #[serde(default)]
    extra: Map<String, Value>,
    #[serde(default)]
    spare: bool,
    about: String,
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

impl Tools {
    /// Those that a system can name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.groups.values().flat_map(|group| &group.tools).map(String::as_str)
    }

    /// Whether the tools and groups in `allowed` cover `tool`. What an agent needs to play its part is always allowed.
    pub fn is_allowed(&self, allowed: &[String], tool: &str) -> bool {
        let listed = Toolset { mcp: allowed.to_vec(), ..Toolset::default() };
        let is_needed = self.always.iter().any(|name| name == tool)
            || (self.added.iter().any(|name| name == tool) && !tool.starts_with("mcp_"));
        is_needed || listed.is_given(tool) || Toolset::expand(&System::default(), allowed.iter()).contains(tool)
    }

    pub(crate) fn edits_files(&self, tool: &str) -> bool {
        self.groups["edit"].tools.iter().any(|known| known == tool)
    }

    /// Those that a system can name, and those that only the runtime hands out.
    pub fn built_in(&self) -> impl Iterator<Item = &str> {
        self.names().chain(self.added.iter().map(String::as_str))
    }

    pub fn is_built_in(&self, name: &str) -> bool {
        self.built_in().any(|known| known == name)
    }
}

/// Stands for the tools of every MCP server. One server's are `mcp__SERVER`, and one of those `mcp__SERVER__TOOL`.
const MCP: &str = "mcp";

/// The group in which tools wait that the small prompt has no room for.
const MORE: &str = "more";

pub fn is_mcp(name: &str) -> bool {
    name == MCP || name.starts_with("mcp__")
}

/// What one agent may call.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Toolset {
    /// In its prompt.
    pub loaded: IndexSet<String>,
    /// The groups that it has yet to load.
    pub on_demand: IndexMap<String, Unloaded>,
    /// The names by which it is given MCP tools. What they stand for is known only once the servers have been asked.
    pub mcp: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unloaded {
    pub about: String,
    pub tools: Vec<String>,
    /// It is too large for a prompt, so its tools are loaded one by one.
    pub is_vast: bool,
}

impl Toolset {
    pub(crate) fn new(system: &System, agent: &Agent, loaded_groups: &[String], may_delegate: bool) -> Self {
        let expand = |names: &mut dyn Iterator<Item = &String>| {
            let mut tools = Self::expand(system, names);
            tools.retain(|tool| may_delegate || !(TOOLS.delegating.contains(tool) || system.agents.contains_key(tool)));
            tools
        };
        let asked_for = loaded_groups.iter().filter(|group| agent.on_demand.contains(group));
        let mut own =
            Self { loaded: expand(&mut agent.tools.iter().chain(&TOOLS.always).chain(asked_for)), ..Self::default() };
        own.mcp = own.loaded.extract_if(.., |name| is_mcp(name)).collect();
        for (name, group) in agent.on_demand.iter().filter_map(|name| TOOLS.groups.get_key_value(name)) {
            let tools = expand(&mut std::iter::once(name)).difference(&own.loaded).cloned().collect();
            own.offer(name.clone(), group.about.clone(), tools, false);
        }
        own
    }

    /// Adds a group that can be loaded, unless it is empty.
    pub fn offer(&mut self, group: String, about: String, tools: Vec<String>, is_vast: bool) {
        if !tools.is_empty() {
            self.loaded.insert("load_tools".to_owned());
            self.on_demand.insert(group, Unloaded { about, tools, is_vast });
        }
    }

    /// For the small prompt: puts aside the tools that are seldom needed, unless `loaded_groups` has asked for them.
    pub fn defer(&mut self, loaded_groups: &[String], style: Style) {
        let is_sparing = self.is_sparing(style);
        let is_spare = |tool: &str| is_sparing && TOOLS.small.get(tool).is_some_and(|flat| flat.spare);
        if !loaded_groups.iter().any(|group| group == MORE) {
            let deferred = self.loaded.extract_if(.., |tool| TOOLS.deferred.contains(tool) || is_spare(tool)).collect();
            self.offer(MORE.to_owned(), String::new(), deferred, false);
        }
    }

    fn is_sparing(&self, style: Style) -> bool {
        !style.text_mode && self.loaded.contains("shell")
    }

    /// For the small prompt: `specs`, with a short and flat form in the place of each tool that has one.
    pub fn flatten(&self, specs: Vec<ToolSpec>, style: Style) -> Vec<ToolSpec> {
        let flat = TOOLS.small.iter().filter(|(name, _)| self.loaded.contains(aliases::expand(name)));
        let flat = flat.filter(|(_, tool)| !(tool.spare && self.is_sparing(style)));
        let mut flat = Vec::from_iter(flat.map(|(name, tool)| {
            let mut properties =
                Map::from_iter(tool.arguments.iter().map(|name| (name.clone(), json!({"type": "string"}))));
            properties.extend(tool.extra.clone());
            if name == "load_tools" && !self.on_demand.values().any(|group| group.is_vast) {
                properties["group"]["enum"] = Value::from_iter(self.on_demand.keys().cloned());
            }
            let parameters = json!({"type": "object", "properties": properties, "required": tool.arguments});
            ToolSpec { name: name.clone(), description: tool.about.clone(), parameters }
        }));
        let has_flat_form = |spec: &ToolSpec| TOOLS.small.keys().any(|name| aliases::expand(name) == spec.name);
        flat.extend(specs.into_iter().filter(|spec| !has_flat_form(spec)));
        flat
    }

    /// Every tool that it may call, loaded or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.loaded.iter().chain(self.on_demand.values().flat_map(|group| &group.tools)).map(String::as_str)
    }

    /// Keeps only the tools that pass `test`, loaded or not.
    pub fn retain(&mut self, test: impl Fn(&str) -> bool) {
        self.on_demand.values_mut().for_each(|group| group.tools.retain(|tool| test(tool)));
        self.on_demand.retain(|_, group| !group.tools.is_empty());
        self.loaded.retain(|tool| test(tool) && (tool != "load_tools" || !self.on_demand.is_empty()));
    }

    /// Whether it is given this MCP tool, or all of this server.
    pub fn is_given(&self, name: &str) -> bool {
        is_mcp(name)
            && self.mcp.iter().any(|given| given == MCP || given == name || name.starts_with(&format!("{given}__")))
    }

    /// Whether it is given anything of this MCP server.
    pub fn reaches(&self, server: &str) -> bool {
        self.is_given(server) || self.mcp.iter().any(|given| given.starts_with(&format!("{server}__")))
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

    /// What a call of `tool` loads: its group, or itself alone.
    pub fn group_of<'a>(&'a self, tool: &'a str) -> Option<&'a str> {
        let (name, group) = self.on_demand.iter().find(|(_, group)| group.tools.iter().any(|known| known == tool))?;
        Some(if group.is_vast { tool } else { name })
    }

    /// What an agent that is made on the fly gets unless it is told otherwise: tools, and groups on demand.
    pub fn inherited(&self) -> (Vec<String>, Vec<String>) {
        let is_withheld =
            |tool: &String| TOOLS.not_inherited.iter().any(|group| TOOLS.groups[group].tools.contains(tool));
        let tools = self.loaded.iter().filter(|tool| TOOLS.names().any(|known| known == *tool) && !is_withheld(tool));
        let groups = self
            .on_demand
            .keys()
            .filter(|group| TOOLS.groups.contains_key(*group) && !TOOLS.not_inherited.contains(group));
        (tools.chain(&self.mcp).cloned().collect(), groups.cloned().collect())
    }
}
