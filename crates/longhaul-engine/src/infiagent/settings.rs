//! `llm_config.yaml` and `app_config.json` as Longhaul's settings.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use longhaul_core::settings::{Catalogue, Layers, McpServer, flatten};
use longhaul_core::yaml;
use serde_json::{Value, json};

use super::model_name;
use crate::disk::read_text;
use crate::{Error, Result};

const LISTS: [&str; 5] = ["models", "thinking_models", "compressor_models", "figure_models", "read_figure_models"];

/// What InfiAgent's two files come to.
#[derive(Debug, Default)]
pub struct Import {
    /// Values as they are typed after `KEY=`.
    pub(crate) settings: IndexMap<String, String>,
    pub(crate) servers: IndexMap<String, McpServer>,
    /// What could not be carried over, and why. It quotes no value.
    pub skipped: Vec<String>,
}

fn is_set(value: &Value) -> bool {
    !value.is_null() && *value != ""
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// `lower`, with the values that `upper` sets.
fn overlaid(lower: &Value, upper: &Value) -> Value {
    let set = [lower, upper].into_iter().filter_map(Value::as_object).flatten().filter(|(_, value)| is_set(value));
    set.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// What all the lists say of the model `name`: its overrides hold wherever it is named.
fn described(file: &Value, name: &str) -> Value {
    let entries = LISTS.iter().filter_map(|list| file[list].as_array()).flatten();
    entries.filter(|entry| entry["name"] == name).fold(json!({}), |whole, entry| overlaid(&whole, entry))
}

/// The entry's own value, or else the file's.
fn inherited<'a>(entry: &'a Value, file: &'a Value, key: &str) -> &'a Value {
    if is_set(&entry[key]) { &entry[key] } else { &file[key] }
}

impl Import {
    /// The two files that `path` stands for: a data root, a folder that has them, or one of them.
    pub fn files_at(path: &Path) -> [Option<PathBuf>; 2] {
        ["llm_config.yaml", "app_config.json"].map(|name| {
            let itself = Some(path.to_owned())
                .filter(|path| path.extension().is_some_and(|given| (given == "json") == name.ends_with("json")));
            let within = ["config", ".", "config/run_env_config"].map(|folder| path.join(folder).join(name));
            itself.into_iter().chain(within).find(|file| file.is_file())
        })
    }

    pub fn read([models, app]: [Option<PathBuf>; 2]) -> Result<Self> {
        let mut import = Self::default();
        let read = |file: PathBuf| {
            Ok::<Value, Error>(yaml::parse_as_python_does(&file.to_string_lossy(), &read_text(&file)?)?)
        };
        models.map(read).transpose()?.inspect(|file| import.add_models(file));
        app.map(read).transpose()?.inspect(|file| import.add_app(file));
        Ok(import)
    }

    /// As `KEY=VALUE`, for use without saving.
    pub fn flags(&self) -> Vec<String> {
        let servers = (!self.servers.is_empty()).then(|| format!("mcp_servers={}", json!(self.servers)));
        self.settings.iter().map(|(key, value)| format!("{key}={value}")).chain(servers).collect()
    }

    fn set(&mut self, key: String, value: &Value) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match Layers::default().add_flags(&[format!("{key}={text}")]) {
            _ if !is_set(value) => {}
            _ if key.contains(".extra_body.") && value.is_string() && serde_json::from_str::<Value>(&text).is_ok() => {
                self.skip(format!("{key}: text that reads as a number or as JSON; add it to config.yaml in quotes"));
            }
            Ok(()) => drop(self.settings.entry(key).or_insert(text)),
            Err(_) => self.skip(format!("{key}: its value is not one that Longhaul takes")),
        }
    }

    pub(crate) fn skip(&mut self, what: String) {
        if !self.skipped.contains(&what) {
            self.skipped.push(what);
        }
    }

    fn skip_others(&mut self, prefix: &str, section: &Value, known: &[&str]) {
        for (key, _) in section
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| is_set(value) && !known.contains(&key.as_str()))
        {
            self.skip(format!("{prefix}{key}: Longhaul has no such setting"));
        }
    }

    /// Defines `name` as the model `theirs`, whose first part is LiteLLM's protocol or provider.
    fn add_model(&mut self, name: &str, theirs: &str, entry: &Value, file: &Value) {
        let (prefix, id) = theirs.split_once('/').unwrap_or(("openai", theirs));
        let address = inherited(entry, file, "base_url");
        let provider = match prefix {
            "dashscope" => "qwen",
            "moonshot" => "kimi",
            "hosted_vllm" => "vllm",
            "ollama_chat" => "ollama",
            other => other,
        };
        let id = match (Catalogue::built_in().providers.contains_key(provider), is_set(address)) {
            (true, _) => format!("{provider}:{id}"),
            (false, true) => format!("openai:{theirs}"),
            (false, false) => {
                return self.skip(format!("{theirs}: Longhaul has no preset for {prefix}; give the model a base_url"));
            }
        };
        let seconds =
            |key: &str| number(&file[key]).map_or(Value::Null, |seconds| format!("{}s", seconds.ceil()).into());
        let choice =
            if file["tool_choice"].is_object() { &file["tool_choice"]["execution"] } else { &file["tool_choice"] };
        let fields = json!({
            "id": id, "base_url": address, "api_key": inherited(entry, file, "api_key"),
            "api": (provider == "openai" && is_set(address)).then_some("chat"),
            "temperature": file["temperature"], "context_window": file["max_context_window"],
            "max_output": number(&file["max_tokens"]).map(|most| most as u64).filter(|most| *most > 0), "vision": file["multimodal"],
            "request_timeout": seconds("timeout"), "stall_timeout": seconds("stream_timeout"),
            "first_token_timeout": seconds("first_chunk_timeout"),
            "tool_choice": Some(&entry["tool_choice"]).filter(|own| is_set(own)).unwrap_or(choice),
            "headers": entry["extra_headers"], "extra_body": entry["extra_body"],
        });
        let routing = flatten(&json!({"extra_body": {"provider": entry["provider"]}}));
        for (key, value) in flatten(&fields).into_iter().chain(routing) {
            self.set(format!("models.{name}.{key}"), &value);
        }
    }

    /// Defines a list's models, and returns the names of its default and of that one's stand-ins.
    fn add_list(&mut self, list: &Value, file: &Value) -> Vec<String> {
        let mut chosen = Vec::new();
        for entry in list.as_array().into_iter().flatten() {
            let Some(theirs) = entry.as_str().or(entry["name"].as_str()) else { continue };
            let (mut names, is_default, entry) =
                (vec![model_name(theirs)], entry["default"] == true, &described(file, theirs));
            match entry["deployments"].as_array().filter(|deployments| !deployments.is_empty()) {
                None => self.add_model(&names[0], theirs, entry, file),
                Some(deployments) => {
                    let mut shared = file.clone();
                    let mut habits = entry.clone();
                    (shared["base_url"], habits["base_url"]) = (Value::Null, Value::Null);
                    names.extend((2..=deployments.len()).map(|number| format!("{}-{number}", model_name(theirs))));
                    for (name, deployment) in names.iter().zip(deployments) {
                        self.add_model(
                            name,
                            deployment["model"].as_str().unwrap_or(theirs),
                            &overlaid(&habits, deployment),
                            &shared,
                        );
                    }
                }
            }
            let known = [
                "name",
                "default",
                "base_url",
                "api_key",
                "provider",
                "extra_headers",
                "extra_body",
                "tool_choice",
                "deployments",
            ];
            self.skip_others(&format!("{theirs}: "), entry, &known);
            names.retain(|name| self.settings.contains_key(&format!("models.{name}.id")));
            if !names.is_empty() && (chosen.is_empty() || is_default) {
                chosen = names;
            }
        }
        chosen
    }

    fn add_models(&mut self, file: &Value) {
        let [acting, thinking, compressing, drawing, seeing] = LISTS.map(|list| self.add_list(&file[list], file));
        self.set("tiers.default".to_owned(), &json!(acting.first()));
        self.set("fallback".to_owned(), &json!(acting.get(1..).filter(|others| !others.is_empty())));
        let own = |names: &[String]| json!(names.first().filter(|name| Some(*name) != acting.first()));
        self.set("roles.checkpoint".to_owned(), &own(&[thinking.clone(), compressing.clone()].concat()));
        self.set("roles.draw".to_owned(), &json!(drawing.first()));
        self.set("roles.vision".to_owned(), &own(&seeing));
        if thinking.first().zip(compressing.first()).is_some_and(|(one, other)| one != other) {
            self.skip(
                "compressor_models: one model writes checkpoints, and that is the first of thinking_models".to_owned(),
            );
        }
        let scalars = [
            "base_url",
            "api_key",
            "temperature",
            "max_tokens",
            "max_context_window",
            "timeout",
            "stream_timeout",
            "first_chunk_timeout",
            "multimodal",
            "tool_choice",
        ];
        self.skip_others("", file, &[&LISTS[..], &scalars].concat());
    }

    fn add_app(&mut self, file: &Value) {
        let (runtime, steps) = (&file["runtime"], ["action_window_steps", "thinking_interval", "thinking_steps"]);
        let reflects = runtime["reasoning_mode"] == "react" || runtime["thinking_enabled"] == false;
        let reloads =
            runtime["fresh_interval_sec"].as_u64().filter(|seconds| *seconds > 0 && runtime["fresh_enabled"] == true);
        for (key, value) in [
            ("context.checkpoint_every", json!(steps.iter().filter_map(|key| runtime[key].as_u64()).max())),
            ("context.cadence", json!(reflects.then_some("react"))),
            (
                "context.recent_runs",
                json!(file["context"]["user_history_recent_items"].as_u64().filter(|items| *items > 0)),
            ),
            ("reload_every", json!(reloads.map(|seconds| format!("{seconds}s")))),
            ("budget.requests", runtime["max_turns"].clone()),
        ] {
            self.set(key.to_owned(), &value);
        }
        let known = ["reasoning_mode", "thinking_enabled", "fresh_enabled", "fresh_interval_sec", "max_turns"];
        self.skip_others("runtime.", runtime, &[&steps[..], &known].concat());
        self.skip_others("context.", &file["context"], &["user_history_recent_items"]);
        self.skip_others("", file, &["runtime", "context", "mcp"]);
        for server in file["mcp"]["servers"].as_array().into_iter().flatten() {
            let name = server["name"].as_str().unwrap_or("server");
            let as_usual = Layers::mcp_file_as_yaml(name, &json!({"mcpServers": {name: server}}).to_string()).ok();
            let parsed = as_usual.and_then(|source| {
                serde_json::from_value(serde_json::from_str::<Value>(&source).ok()?["mcp_servers"][name].take()).ok()
            });
            match parsed {
                _ if server["transport"] == "sse" => {
                    self.skip(format!("mcp.servers: {name} uses the SSE transport, which Longhaul lacks"))
                }
                Some(parsed) => drop(
                    self.servers.insert(name.to_owned(), McpServer { disabled: server["enabled"] == false, ..parsed }),
                ),
                None => self.skip(format!("mcp.servers: {name} cannot be read")),
            }
        }
    }
}
