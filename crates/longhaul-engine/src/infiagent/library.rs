//! An agent library, a folder of `level_*.yaml`, as a system.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use longhaul_core::message::ToolSpec;
use longhaul_core::settings::{Cadence, Roles, Settings};
use longhaul_core::system::{Agent, Foreign, System};
use longhaul_core::yaml;
use longhaul_tools::Workspace;
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::without_effect;
use super::{is_translated, model_name};
use crate::disk::{read_if_there, read_text};
use crate::extension::Extensions;
use crate::{Error, Result};

const ENTRY: &str = "alpha_agent";
const NOTE: &str = include_str!("../../data/infiagent-prompt.md");

/// Where a library is to run.
pub(crate) struct Host<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) extensions: &'a Extensions,
    pub(crate) workspace: &'a Workspace,
}

#[derive(Default, Deserialize)]
struct Level {
    tools: Option<IndexMap<String, Option<Value>>>,
}

fn level_files(folder: &Path) -> Vec<PathBuf> {
    let is_level = |name: String| name.starts_with("level_") && (name.ends_with(".yaml") || name.ends_with(".yml"));
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(
        entries.filter(|entry| is_level(entry.file_name().to_string_lossy().to_lowercase())).map(|entry| entry.path()),
    );
    files.sort();
    files
}

fn is_library(folder: &Path) -> bool {
    !level_files(folder).is_empty()
}

/// The library that `folder` is, or the only one in it.
pub(crate) fn find_library(folder: &Path) -> Result<Option<PathBuf>> {
    if is_library(folder) {
        return Ok(Some(folder.to_owned()));
    }
    let mut within = Vec::from_iter(
        std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| is_library(path)),
    );
    within.sort();
    if within.len() > 1 {
        let paths = Vec::from_iter(within.iter().map(|path| path.display().to_string())).join(", ");
        return Err(Error::Setup(format!("That folder holds several agent libraries. Name one of them: {paths}.")));
    }
    Ok(within.pop())
}

/// Python's `str.format`, for the three names that InfiAgent fills in.
fn filled(mut template: &str, values: [(&str, &str); 3]) -> String {
    let mut text = String::new();
    while let Some(at) = template.find(['{', '}']) {
        text += &template[..at];
        let rest = &template[at..];
        let escapes = [("{{", "{"), ("}}", "}")];
        let (found, value) = escapes
            .into_iter()
            .chain(values)
            .find(|(name, _)| rest.starts_with(name))
            .unwrap_or((&rest[..1], &rest[..1]));
        text += value;
        template = &rest[found.len()..];
    }
    text + template
}

/// Each kind of trouble, with the names that it concerns, so that each is told once.
#[derive(Default)]
struct Warnings(BTreeMap<&'static str, BTreeSet<String>>);

impl Warnings {
    fn add(&mut self, kind: &'static str, name: &str) {
        self.0.entry(kind).or_default().insert(name.to_owned());
    }
}

struct Library<'a> {
    host: &'a Host<'a>,
    name: String,
    entries: IndexMap<String, Value>,
    template: String,
    warnings: Warnings,
}

fn text<'a>(entry: &'a Value, key: &str) -> &'a str {
    entry[key].as_str().unwrap_or_default()
}

fn is_agent(entry: &Value) -> bool {
    entry["type"] == "llm_call_agent"
}

impl Library<'_> {
    fn tools(&mut self, own_name: &str, entry: &Value) -> Vec<String> {
        let at_level = self
            .entries
            .iter()
            .filter(|(name, other)| other["level"] == entry["available_tool_level"] && *name != own_name);
        let named = match entry["available_tools"].as_array() {
            Some(names) => Vec::from_iter(names.iter().filter_map(Value::as_str).map(str::to_owned)),
            None => {
                at_level.filter(|_| !entry["available_tool_level"].is_null()).map(|(name, _)| name.clone()).collect()
            }
        };
        let mut tools = Vec::new();
        for name in named {
            match self.entries.get(&name) {
                _ if self.host.extensions.tools.contains_key(&name) => tools.push(name),
                Some(other) if is_agent(other) || is_translated(&name) => tools.push(name),
                Some(_) => self.warnings.add("Longhaul has nothing like these tools, so they are left out", &name),
                None => self.warnings.add("These tools are named but not defined, so they are left out", &name),
            }
        }
        tools
    }

    fn model(&mut self, entry: &Value, keys: &[&str]) -> Option<String> {
        let theirs = keys.iter().find_map(|key| entry[key].as_str()).filter(|name| !name.trim().is_empty())?;
        let known = Some(model_name(theirs)).filter(|name| self.host.settings.models.contains_key(name));
        if known.is_none() {
            self.warnings.add("These models are not in the settings, so the default stands in", theirs);
        }
        known
    }

    fn agent(&mut self, name: &str, entry: &Value) -> Result<Agent> {
        let (duty, workflow) =
            (text(&entry["prompts"], "agent_responsibility"), text(&entry["prompts"], "agent_workflow"));
        let mut parts = vec![filled(
            &self.template,
            [("{agent_name}", name), ("{agent_responsibility}", duty), ("{agent_workflow}", workflow)],
        )];
        let workspace = self.host.workspace;
        let additions =
            ["system-add.md".to_owned(), format!("system-add.{}.md", self.name), format!("system-add.{name}.md")];
        parts.extend(additions.iter().filter_map(|file| workspace.read_text(file).ok()).chain([NOTE.to_owned()]));
        let steps = ["action_window_steps", "thinking_interval", "thinking_steps"]
            .iter()
            .filter_map(|key| entry[key].as_u64())
            .max();
        let reflects = [&entry["reasoning_mode"], &entry["reasoning"]].contains(&&json!("react"))
            || entry["thinking_enabled"] == false;
        Ok(Agent {
            description: text(entry, "description").to_owned(),
            prompt: parts.join("\n\n"),
            tools: self.tools(name, entry),
            model: self.model(entry, &["execution_model", "model", "model_type"]),
            roles: Roles {
                checkpoint: self.model(entry, &["thinking_model", "compressor_model"]),
                draw: self.model(entry, &["image_generation_model", "figure_model", "generate_figure_model"]),
                vision: self.model(entry, &["read_figure_model", "vision_model"]),
                ..Roles::default()
            },
            cadence: reflects.then_some(Cadence::React),
            checkpoint_every: steps.and_then(|steps| serde_json::from_value(steps.into()).ok()),
            skills: vec!["*".to_owned()],
            ..Agent::default()
        })
    }
}

pub(crate) fn read_library(folder: &Path, host: &Host<'_>) -> Result<System> {
    let (mut entries, mut warnings) = (IndexMap::new(), Warnings::default());
    for file in level_files(folder) {
        let source = read_text(&file)?;
        let level: Option<Level> = yaml::parse_as_python_does(&file.to_string_lossy(), &source)?;
        for (name, entry) in level.unwrap_or_default().tools.unwrap_or_default() {
            let heading = format!("{name}:");
            let indents =
                Vec::from_iter(source.lines().filter(|line| line.trim() == heading).map(|line| line.find(&heading)));
            let is_repeated = indents.iter().filter(|indent| Some(*indent) == indents.iter().min()).count() > 1;
            if entries.insert(name.clone(), entry.unwrap_or_default()).is_some() || is_repeated {
                warnings.add("These are defined more than once, and the last counts", &name);
            }
        }
    }
    let prompts = folder.join("general_prompts.yaml");
    let prompts: Value = yaml::parse_as_python_does(&prompts.to_string_lossy(), &read_if_there(&prompts)?)?;
    let template = prompts["system_prompt_xml"]
        .as_str()
        .unwrap_or("You are {agent_name}.\n\n{agent_responsibility}\n\n{agent_workflow}");
    let name = dunce::canonicalize(folder)
        .ok()
        .and_then(|folder| Some(folder.file_name()?.to_string_lossy().replace('@', "-")));
    let mut library = Library {
        host,
        name: name.unwrap_or_default(),
        entries: entries.clone(),
        template: template.to_owned(),
        warnings,
    };

    let mut agents = IndexMap::new();
    for (name, entry) in entries.iter().filter(|(_, entry)| is_agent(entry)) {
        agents.insert(name.clone(), library.agent(name, entry)?);
    }
    let highest = agents.keys().rev().max_by_key(|name| (*name == ENTRY, entries[*name]["level"].as_i64()));
    let entry = highest.cloned().unwrap_or_default();
    let used = BTreeSet::from_iter(agents.values().flat_map(|agent| &agent.tools));
    let spec = |(name, entry): (&String, &Value)| {
        let usual = || json!({"type": "object", "properties": if is_agent(entry) { json!({"task_input": {"type": "string"}}) } else { json!({}) }});
        let mut parameters = Some(entry["parameters"].clone()).filter(Value::is_object).unwrap_or_else(usual);
        for unused in without_effect(name).iter().filter(|_| !host.extensions.tools.contains_key(name)) {
            parameters.get_mut("properties").and_then(Value::as_object_mut).map(|known| known.shift_remove(*unused));
            parameters
                .get_mut("required")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|names| names.retain(|name| name != unused));
        }
        (name.clone(), ToolSpec { name: name.clone(), description: text(entry, "description").to_owned(), parameters })
    };
    let tools = entries.iter().filter(|(name, _)| used.contains(name)).map(spec).collect();
    let warnings = library
        .warnings
        .0
        .into_iter()
        .map(|(kind, names)| format!("{kind}: {}.", Vec::from_iter(names).join(", ")))
        .collect();
    let description = "An InfiAgent library.".to_owned();
    Ok(System {
        name: library.name,
        description,
        agents,
        entry,
        foreign: Some(Foreign { tools, warnings }),
        ..System::default()
    })
}
