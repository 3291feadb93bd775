//! Settings as types. `docs/settings.md` describes each key.
//!
//! [`Layers`] stacks files, variables and flags into one [`Settings`]. The table in `keys.rs` has the rules about each key.

mod broken_file;
mod capacity;
mod catalogue;
mod cloud;
mod default_model;
mod deployment;
mod flags;
mod keys;
mod layers;
mod mcp;
mod mcp_file;
mod member;
mod model;
mod names;
mod notify;
mod placeholders;
mod profile;
mod resolve;
mod safety;
mod secrecy;
mod stored;
mod tariff;
mod traces;
mod tree;
mod trust;
mod variables;
mod web;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::capacity::Capacity;
pub use self::catalogue::Catalogue;
pub use self::cloud::Cloud;
pub use self::default_model::names_models;
pub use self::deployment::{Cluster, DEFAULT_QUEUE, Store};
pub use self::keys::{bounds_a_run, is_deployment_flag};
pub use self::layers::Layers;
pub use self::mcp::McpServer;
pub use self::mcp_file::McpFile;
pub use self::model::{Api, Cache, Dialect, ModelSettings, PromptSize, ToolChoice, ToolMode};
pub use self::notify::{Channel, Occasion};
pub use self::placeholders::{PLACEHOLDER, with_keys, with_placeholders};
pub use self::profile::{Profile, Source};
pub use self::safety::{
    GiveUp, Hook, HookPoint, Hooks, Mechanism, Rules, Sandbox, SandboxMode, Snapshots, Temperament,
};
pub use self::secrecy::flag_sets_a_key;
pub(crate) use self::stored::without_defaults;
pub use self::tariff::Tariff;
pub use self::traces::Traces;
pub use self::tree::flatten;
pub use self::trust::{split_request, variable_request};
pub use self::web::{SearchEngine, Web};
pub use crate::values::{Address, Amount, CostLimit, Count, Preset, Secret, Span};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The default model.
    #[serde(deserialize_with = "or_default")]
    pub model: ModelSettings,
    /// More models, by a name of the user's choosing.
    #[serde(deserialize_with = "or_default")]
    pub models: BTreeMap<String, ModelSettings>,
    /// What all of a provider's models share. These lie over the presets.
    #[serde(deserialize_with = "or_default")]
    pub providers: BTreeMap<String, ModelSettings>,
    #[serde(deserialize_with = "or_default")]
    pub tiers: Tiers,
    #[serde(deserialize_with = "or_default")]
    pub roles: Roles,
    /// The model of the agents below the top that name a tier or nothing.
    pub subagent_model: Option<String>,
    /// The models to try, in order, when the acting one cannot be reached.
    #[serde(deserialize_with = "or_default")]
    pub fallback: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub retry: Retry,
    #[serde(deserialize_with = "or_default")]
    pub context: Context,
    #[serde(deserialize_with = "or_default")]
    pub budget: Budget,
    #[serde(deserialize_with = "or_default")]
    pub approve: Approve,
    #[serde(deserialize_with = "or_default")]
    pub shell: Shell,
    #[serde(deserialize_with = "or_default")]
    pub sandbox: Sandbox,
    #[serde(deserialize_with = "or_default")]
    pub rules: Rules,
    /// Patterns, as in `.gitignore`, of files that the model must never see.
    #[serde(deserialize_with = "or_default")]
    pub hidden: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub snapshots: Snapshots,
    #[serde(deserialize_with = "or_default")]
    pub give_up: GiveUp,
    #[serde(deserialize_with = "or_default")]
    pub hooks: Hooks,
    /// A command that must succeed for a turn to be complete.
    pub until: Option<String>,
    /// What an auditor must find to be true for a turn to be complete.
    pub goal: Option<String>,
    /// Agents only read until the user has approved a plan.
    #[serde(deserialize_with = "or_default")]
    pub plan: bool,
    /// Nobody is there, so questions are put aside and outages are waited out.
    #[serde(deserialize_with = "or_default")]
    pub unattended: bool,
    /// Where word of questions and endings is sent, by names of the user's choosing.
    #[serde(deserialize_with = "or_default")]
    pub notify: BTreeMap<String, Channel>,
    /// The file of a JSON Schema that a turn's result must fit.
    pub output_schema: Option<String>,
    pub reload_every: Option<Span>,
    /// A system's name, or the path of its file or folder.
    pub system: Option<String>,
    /// The agent that the user talks to, instead of the system's entry or topology.
    pub agent: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub concurrency: Preset<4>,
    /// How many levels of agents may lie below the top.
    #[serde(deserialize_with = "or_default")]
    pub max_depth: Preset<4>,
    #[serde(deserialize_with = "or_default")]
    pub web: Web,
    // The alias is the name that other MCP clients use, so that their examples can be pasted.
    #[serde(alias = "mcpServers", deserialize_with = "or_default")]
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The tools and groups that every agent is held to.
    pub allowed_tools: Option<Vec<String>>,
    #[serde(deserialize_with = "or_default")]
    pub traces: Traces,
    /// A git repository from which skills and systems are installed by name.
    pub index: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub store: Store,
    #[serde(deserialize_with = "or_default")]
    pub cluster: Cluster,
}

/// A section whose keys are all commented out reads as null.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tiers {
    pub fast: Option<String>,
    pub default: Option<String>,
    pub strong: Option<String>,
}

impl Tiers {
    fn is_tier(name: &str) -> bool {
        matches!(name, "fast" | "default" | "strong")
    }

    /// The model that is named for `tier`, or else for the default tier.
    fn model(&self, tier: &str) -> Option<&str> {
        let own = match tier {
            "fast" => self.fast.as_deref(),
            "strong" => self.strong.as_deref(),
            _ => None,
        };
        own.or(self.default.as_deref())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    pub act: Option<String>,
    pub checkpoint: Option<String>,
    pub read: Option<String>,
    pub vision: Option<String>,
    pub draw: Option<String>,
    pub transcribe: Option<String>,
}

impl Roles {
    /// Each role's name, and the model named for it.
    pub fn all(&self) -> [(&'static str, Option<&str>); 6] {
        [
            ("act", Some(self.act.as_deref().unwrap_or("default"))),
            ("checkpoint", self.checkpoint.as_deref()),
            ("read", self.read.as_deref()),
            ("vision", self.vision.as_deref()),
            ("draw", self.draw.as_deref()),
            ("transcribe", self.transcribe.as_deref()),
        ]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    pub base_delay: Span,
    pub max_delay: Span,
    pub give_up_after: Span,
    /// Wait out an outage or a usage limit, however long, instead of pausing. Unless it is set, an unattended run does.
    pub wait: Option<bool>,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            base_delay: Span(Duration::from_millis(500)),
            max_delay: Span::seconds(60),
            give_up_after: Span::seconds(15 * 60),
            wait: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    pub cadence: Cadence,
    /// Unless it is set, a checkpoint is written when that pays.
    pub checkpoint_every: Option<Count>,
    /// How many of the workspace's earlier runs a new one is told of.
    #[serde(deserialize_with = "crate::values::small_number")]
    pub recent_runs: u8,
}

impl Default for Context {
    fn default() -> Self {
        Self { cadence: Cadence::default(), checkpoint_every: None, recent_runs: 3 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cadence {
    #[default]
    Checkpoint,
    /// Checkpoints, and a written plan before each turn's first step.
    Plan,
    /// Checkpoints, and a short reflection with each action.
    React,
}

/// Limits on one turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub requests: Option<Count>,
    pub tokens: Option<Count>,
    /// Unless it is set, the default limit holds.
    pub cost: Option<CostLimit>,
    pub time: Option<Span>,
}

impl Budget {
    /// The amount that the user has set as `cost`, if any.
    pub fn most_dollars(&self) -> Option<Amount> {
        match self.cost? {
            CostLimit::Dollars(amount) => Some(amount),
            CostLimit::Unlimited => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Approve {
    #[default]
    Ask,
    Auto,
    All,
    ReadOnly,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shell {
    pub path: Option<String>,
    /// The deadline of a command that names none.
    pub timeout: Span,
    pub background_timeout: Span,
    /// Variables that commands get although their names look like secrets.
    pub pass_env: Vec<String>,
    /// Whether jobs, and what commands leave behind, outlast a turn that is not cancelled.
    pub keep_running: bool,
}

impl Default for Shell {
    fn default() -> Self {
        Self {
            path: None,
            timeout: Span::seconds(10 * 60),
            background_timeout: Span::seconds(24 * 60 * 60),
            pass_env: Vec::new(),
            keep_running: false,
        }
    }
}

impl Settings {
    pub fn waits_out_outages(&self) -> bool {
        self.retry.wait.unwrap_or(self.unattended)
    }

    /// Every section that describes a model or a provider.
    pub fn model_sections(&self) -> impl Iterator<Item = &ModelSettings> {
        std::iter::once(&self.model).chain(self.models.values()).chain(self.providers.values())
    }
}
