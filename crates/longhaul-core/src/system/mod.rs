//! Systems: agents, what each is told and may use, and how they work together.
//!
//! The doc comments here are also the descriptions in the published JSON Schema.

pub mod aliases;
mod artifact_name;
mod check;
mod toolset;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

pub use self::artifact_name::check_artifact_name;
pub use self::check::Fault;
pub use self::toolset::{TOOLS, Toolset, is_mcp};
use crate::message::ToolSpec;
use crate::settings::{Amount, Cadence, Count, Roles, or_default};
use crate::topology::Topology;
use crate::yaml;

macro_rules! systems {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../data/systems/", $name, ".yaml")))),*] };
}

/// Each built-in system's name and source.
pub const BUILT_IN: &[(&str, &str)] =
    systems!["cowork", "researcher", "dev-squad", "deep-research", "debate", "vote", "blackboard"];

/// The tool by which an agent has its plan approved, by its lead or by the user.
pub const PROPOSE_PLAN: &str = "propose_plan";

/// A Longhaul system: agents, and how they work together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct System {
    /// Defaults to the name of the file or folder.
    #[serde(default)]
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// Text that every agent's prompt starts with.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prompt: String,
    /// Markdown or text files in this file's folder, which every agent's prompt starts with.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    pub include: Vec<String>,
    #[serde(deserialize_with = "agents")]
    pub agents: IndexMap<String, Agent>,
    /// The agent that the user talks to. Defaults to the first, unless there is a topology.
    #[serde(default)]
    pub entry: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<Topology>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub foreign: Option<Foreign>,
}

/// What a system that was written for another runtime brings along.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Foreign {
    /// Its tools and agents as its prompts know them. Their calls are translated.
    pub tools: BTreeMap<String, ToolSpec>,
    /// What had to be passed over.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// What other agents are told about it.
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    #[serde(deserialize_with = "or_default")]
    pub prompt: String,
    /// What a model under the small prompt is told in the place of `prompt`. Without it, that model gets `prompt`.
    #[serde(skip_serializing_if = "String::is_empty", deserialize_with = "or_default")]
    pub small_prompt: String,
    /// Markdown or text files in the system's folder, which go before the prompt.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    pub include: Vec<String>,
    /// Tools, groups of tools, the agents that it may call, and MCP tools: `mcp`, `mcp__SERVER` or `mcp__SERVER__TOOL`.
    #[serde(deserialize_with = "or_default")]
    pub tools: Vec<String>,
    /// Groups of tools that enter its prompt only once it asks for them.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    pub on_demand: Vec<String>,
    /// A tier (fast, default, strong), a model named in the settings, or a model id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Models for its other kinds of request.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub roles: Roles,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cadence: Option<Cadence>,
    /// Steps between checkpoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_every: Option<Count>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub limits: Limits,
    /// The skills that it may load, or "*" for all.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    pub skills: Vec<String>,
    /// An agent that must pass its result before anyone gets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
    /// Store its result as an artifact of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
}

/// What the agent itself may use on one task. The run's budget holds as well.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub requests: Option<Count>,
    pub tokens: Option<Count>,
    /// US dollars.
    pub cost: Option<Amount>,
    /// How often its judge looks at a result before the task has failed. Defaults to 3.
    pub reviews: Option<Count>,
}

/// An agent with nothing after its name reads as null.
fn agents<'de, D: Deserializer<'de>>(source: D) -> Result<IndexMap<String, Agent>, D::Error> {
    let agents = IndexMap::<String, Option<Agent>>::deserialize(source)?;
    Ok(agents.into_iter().map(|(name, agent)| (name, agent.unwrap_or_default())).collect())
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl System {
    /// The default system: one general agent.
    pub fn cowork() -> Self {
        yaml::parse("cowork.yaml", BUILT_IN[0].1).expect("built-in systems are valid")
    }

    /// The JSON Schema of a system's file.
    pub fn schema() -> Value {
        SchemaSettings::draft07().into_generator().into_root_schema_for::<Self>().to_value()
    }

    /// `one agent`, `hierarchy`, or the kind of its topology.
    pub fn kind(&self) -> String {
        let without_topology = if self.agents.len() > 1 { "hierarchy" } else { "one agent" };
        json!(self.topology)["kind"].as_str().unwrap_or(without_topology).to_owned()
    }

    pub fn foreign_tool(&self, name: &str) -> Option<&ToolSpec> {
        self.foreign.as_ref()?.tools.get(name)
    }

    /// What the user should know about how the system was read.
    pub fn warnings(&self) -> &[String] {
        self.foreign.as_ref().map_or(&[], |foreign| &foreign.warnings)
    }

    /// The agents that `agent` may call.
    pub fn callees<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = &'a String> {
        agent.tools.iter().filter(|tool| self.agents.contains_key(*tool))
    }
}

impl Agent {
    pub fn may_load(&self, skill: &str) -> bool {
        self.skills.iter().any(|given| given == "*" || given == skill)
    }

    /// The model that it names for its steps, if it names one.
    pub fn acting_model(&self) -> Option<&str> {
        self.model.as_deref().or(self.roles.act.as_deref())
    }
}
