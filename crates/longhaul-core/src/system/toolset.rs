//! From the names in an agent's definition to the tools that it has.

use std::sync::LazyLock;
use std::{iter, slice};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Agent, System, aliases};
use crate::assessment::Style;
use crate::message::ToolSpec;
use crate::yaml;

/// The names and groups of the built-in tools. `data/tools.yaml` says what each list is for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub groups: IndexMap<String, Group>,
    added: Vec<String>,
    always: Vec<String>,
    reading_paths: Vec<String>,
    companions: IndexMap<String, Vec<String>>,
    delegating: Vec<String>,
    not_inherited: Vec<String>,
    small: IndexMap<String, SmallTool>,
    deferred: Vec<String>,
}

/// The short and flat form of a tool, for the small prompt.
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
        let is_needed = self.always.iter().any(|name| name == tool)
            || (self.added.iter().any(|name| name == tool) && !tool.starts_with("mcp_"));
        is_needed || covers_mcp(allowed, tool) || Toolset::expand(&System::default(), allowed.iter()).contains(tool)
    }

    pub(crate) fn edits_files(&self, tool: &str) -> bool {
        self.groups["edit"].tools.iter().any(|known| known == tool)
    }

    fn is_spare(&self, tool: &str) -> bool {
        self.small.get(tool).is_some_and(|small| small.spare)
    }

    /// Whether an agent that is made on the fly gets `tool` from its parent.
    fn is_inherited(&self, tool: &str) -> bool {
        let mut withheld = self.not_inherited.iter().flat_map(|group| &self.groups[group].tools);
        self.names().any(|known| known == tool) && !withheld.any(|name| name == tool)
    }

    /// Those that a system can name, and those that only the runtime hands out.
    pub fn built_in(&self) -> impl Iterator<Item = &str> {
        self.names().chain(self.added.iter().map(String::as_str))
    }

    /// Whether `tool` reads the files that its `path` or `paths` name, and so may ask to read a closed one.
    pub fn reads_paths(&self, tool: &str) -> bool {
        self.reading_paths.iter().any(|name| name == tool)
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

/// Whether one of the names in `given` stands for the MCP tool or server `name`.
fn covers_mcp(given: &[String], name: &str) -> bool {
    is_mcp(name) && given.iter().any(|given| given == MCP || given == name || name.starts_with(&format!("{given}__")))
}

/// What one agent may call.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Toolset {
    /// In its prompt.
    pub loaded: IndexSet<String>,
    /// The groups that it has yet to load.
    pub on_demand: IndexMap<String, UnloadedGroup>,
    /// The names by which it is given MCP tools. What they stand for is known only once the servers have been asked.
    pub mcp: Vec<String>,
}

/// A group of tools that is not in the prompt until the agent asks for it.
#[derive(Debug, Clone, PartialEq)]
pub struct UnloadedGroup {
    pub about: String,
    pub tools: Vec<String>,
    /// It is too large for a prompt, so its tools are loaded one by one.
    pub loads_tools_singly: bool,
}

impl Toolset {
    pub(crate) fn new(system: &System, agent: &Agent, loaded_groups: &[String], may_delegate: bool) -> Self {
        let asked_for = loaded_groups.iter().filter(|group| agent.on_demand.contains(group));
        let names = agent.tools.iter().chain(&TOOLS.always).chain(asked_for);
        let mut loaded = Self::expand_permitted(system, names, may_delegate);
        let mcp = loaded.extract_if(.., |name| is_mcp(name)).collect();
        let mut toolset = Self { loaded, on_demand: IndexMap::new(), mcp };

        for name in &agent.on_demand {
            let Some(group) = TOOLS.groups.get(name) else { continue };
            let members = Self::expand_permitted(system, iter::once(name), may_delegate);
            let unloaded = members.difference(&toolset.loaded).cloned().collect();
            toolset.offer(name.clone(), group.about.clone(), unloaded, false);
        }
        toolset
    }

    /// As [`Self::expand`], but an agent that may not delegate gets no agents, and no tools that start them.
    fn expand_permitted<'a>(
        system: &System,
        names: impl Iterator<Item = &'a String>,
        may_delegate: bool,
    ) -> IndexSet<String> {
        let mut tools = Self::expand(system, names);
        if !may_delegate {
            tools.retain(|tool| !TOOLS.delegating.contains(tool) && !system.agents.contains_key(tool));
        }
        tools
    }

    /// Adds a group that can be loaded, unless it is empty.
    pub fn offer(&mut self, group: String, about: String, tools: Vec<String>, loads_tools_singly: bool) {
        if !tools.is_empty() {
            self.loaded.insert("load_tools".to_owned());
            self.on_demand.insert(group, UnloadedGroup { about, tools, loads_tools_singly });
        }
    }

    /// For the small prompt: puts aside the tools that are seldom needed, unless `loaded_groups` has asked for them.
    pub fn defer(&mut self, loaded_groups: &[String], style: Style) {
        if loaded_groups.iter().any(|group| group == MORE) {
            return;
        }
        let omits_spare_tools = self.omits_spare_tools(style);
        let deferred = self
            .loaded
            .extract_if(.., |tool| TOOLS.deferred.contains(tool) || (omits_spare_tools && TOOLS.is_spare(tool)))
            .collect();
        self.offer(MORE.to_owned(), String::new(), deferred, false);
    }

    /// Whether the small prompt does without the tools that are marked `spare`, whose work a command can do.
    fn omits_spare_tools(&self, style: Style) -> bool {
        !style.text_mode && self.loaded.contains("shell")
    }

    /// For the small prompt: `specs`, with a short and flat form in the place of each tool that has one.
    pub fn flatten(&self, specs: Vec<ToolSpec>, style: Style) -> Vec<ToolSpec> {
        let mut flattened = Vec::new();
        for (name, tool) in &TOOLS.small {
            let is_omitted = tool.spare && self.omits_spare_tools(style);
            if self.loaded.contains(aliases::expand(name)) && !is_omitted {
                flattened.push(self.flat_spec(name, tool));
            }
        }
        for spec in specs {
            let has_flat_form = TOOLS.small.keys().any(|name| aliases::expand(name) == spec.name);
            if !has_flat_form {
                flattened.push(spec);
            }
        }
        flattened
    }

    fn flat_spec(&self, name: &str, tool: &SmallTool) -> ToolSpec {
        let mut properties = Map::new();
        for argument in &tool.arguments {
            properties.insert(argument.clone(), json!({"type": "string"}));
        }
        properties.extend(tool.extra.clone());
        if name == "load_tools" && !self.on_demand.values().any(|group| group.loads_tools_singly) {
            let groups: Vec<&String> = self.on_demand.keys().collect();
            properties["group"]["enum"] = json!(groups);
        }
        let parameters = json!({"type": "object", "properties": properties, "required": tool.arguments});
        ToolSpec { name: name.to_owned(), description: tool.about.clone(), parameters }
    }

    /// Every tool that it may call, loaded or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.loaded.iter().chain(self.on_demand.values().flat_map(|group| &group.tools)).map(String::as_str)
    }

    /// Keeps only the tools that pass `test`, loaded or not.
    pub fn retain(&mut self, test: impl Fn(&str) -> bool) {
        for group in self.on_demand.values_mut() {
            group.tools.retain(|tool| test(tool));
        }
        self.on_demand.retain(|_, group| !group.tools.is_empty());
        self.loaded.retain(|tool| test(tool) && (tool != "load_tools" || !self.on_demand.is_empty()));
    }

    /// Whether it is given this MCP tool, or all of this server.
    pub fn has_mcp_tool(&self, name: &str) -> bool {
        covers_mcp(&self.mcp, name)
    }

    /// Whether it is given anything of this MCP server.
    pub fn uses_mcp_server(&self, server: &str) -> bool {
        self.has_mcp_tool(server) || self.mcp.iter().any(|given| given.starts_with(&format!("{server}__")))
    }

    /// The tools that `names` stand for. An agent's name wins over a group's.
    pub fn expand<'a>(system: &System, names: impl Iterator<Item = &'a String>) -> IndexSet<String> {
        let mut tools = IndexSet::new();
        for name in names {
            let members = match TOOLS.groups.get(name) {
                Some(group) if !system.agents.contains_key(name) => group.tools.as_slice(),
                _ => slice::from_ref(name),
            };
            for tool in members {
                tools.insert(tool.clone());
                if let Some(companions) = TOOLS.companions.get(tool) {
                    tools.extend(companions.iter().cloned());
                }
            }
        }
        tools
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.loaded.contains(tool) || self.group_of(tool).is_some()
    }

    /// What a call of `tool` loads: its group, or itself alone.
    pub fn group_of<'a>(&'a self, tool: &'a str) -> Option<&'a str> {
        let (name, group) = self.on_demand.iter().find(|(_, group)| group.tools.iter().any(|known| known == tool))?;
        Some(if group.loads_tools_singly { tool } else { name })
    }

    /// What an agent that is made on the fly gets unless it is told otherwise: tools, and groups on demand.
    pub fn inherited(&self) -> (Vec<String>, Vec<String>) {
        let mut tools: Vec<String> = self.loaded.iter().filter(|tool| TOOLS.is_inherited(tool)).cloned().collect();
        tools.extend_from_slice(&self.mcp);

        let mut groups = Vec::new();
        for group in self.on_demand.keys() {
            if TOOLS.groups.contains_key(group) && !TOOLS.not_inherited.contains(group) {
                groups.push(group.clone());
            }
        }
        (tools, groups)
    }
}
