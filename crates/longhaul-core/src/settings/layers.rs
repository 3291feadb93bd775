//! Stacks files, variables and flags into one [`Settings`], and remembers where each value came from.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::keys::{self, Spelling};
use super::tree::{flatten, merge, nested, remove};
use super::{Address, Catalogue, Settings};
use crate::yaml::{self, YamlError};

/// Settings, built from the lowest layer to the highest.
#[derive(Debug, Clone, Default)]
pub struct Layers {
    pub(super) merged: Map<String, Value>,
    pub(super) origins: BTreeMap<String, String>,
    /// The names that can stand before the colon in `PROVIDER:ID`.
    providers: Arc<[String]>,
    /// The provider of each bare id that the catalogue lists.
    sellers: Arc<BTreeMap<String, String>>,
}

impl Layers {
    pub fn new(catalogue: &Catalogue) -> Self {
        let providers = catalogue.providers.keys().cloned().chain(["local", "script"].map(String::from)).collect();
        // In reverse, so that the first provider to list an id keeps it.
        let listed = catalogue
            .models
            .iter()
            .rev()
            .flat_map(|(seller, models)| models.keys().map(|id| (id.clone(), seller.clone())));
        Self { providers, sellers: Arc::new(listed.collect()), ..Self::default() }
    }

    pub fn settings(&self) -> Result<Settings, String> {
        serde_json::from_value(Value::Object(self.merged.clone())).map_err(|error| format!("settings: {error}"))
    }

    /// The file, variable or flag that set the dotted `key`.
    pub fn origin(&self, key: &str) -> Option<&str> {
        self.origins.get(key).map(String::as_str)
    }

    pub fn add_yaml(&mut self, origin: &str, source: &str) -> Result<(), YamlError> {
        let layer = checked(origin, source)?;
        self.add(origin, layer);
        Ok(())
    }

    /// Adds only what is harmless in `source`, and returns the rest as `KEY = VALUE`.
    pub fn add_untrusted_yaml(&mut self, origin: &str, source: &str) -> Result<Vec<String>, YamlError> {
        let mut layer = checked(origin, source)?;
        let own = json!(self.settings().unwrap_or_default());
        let withheld = super::trust::withhold(&mut layer, &own);
        self.add(origin, layer);
        Ok(withheld)
    }

    /// Adds one such `KEY = VALUE` if it holds a run back, as a hook does. Returns whether it did.
    pub fn add_guard(&mut self, origin: &str, request: &str) -> Result<bool, YamlError> {
        let Some((path, value)) = super::trust::guard(request) else { return Ok(false) };
        self.add_yaml(origin, &Value::Object(nested(&path, value)).to_string())?;
        Ok(true)
    }

    /// Another client's `mcpServers` file, as settings. What only that client knows of is left out.
    pub fn mcp_file_as_yaml(origin: &str, source: &str) -> Result<String, YamlError> {
        let file: Value = yaml::parse(origin, source)?;
        let servers = file.get("mcpServers").or(file.get("servers")).and_then(Value::as_object);
        let problem = || YamlError {
            origin: origin.to_owned(),
            line: None,
            problem: "expected an object `mcpServers`".to_owned(),
        };
        let as_text = |value: &Value| json!(value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let field = |(key, value): (&String, &Value)| match (key.as_str(), value) {
            ("args", Value::Array(items)) => Some((key.clone(), items.iter().map(as_text).collect())),
            ("env" | "headers", Value::Object(fields)) => {
                Some((key.clone(), fields.iter().map(|(name, value)| (name.clone(), as_text(value))).collect()))
            }
            ("serverUrl" | "httpUrl" | "baseUrl", _) => Some(("url".to_owned(), value.clone())),
            ("autoApprove" | "alwaysAllow", Value::Array(_)) => Some(("allow".to_owned(), value.clone())),
            // As a number it is seconds to some clients, and milliseconds to others.
            ("timeout", Value::Number(_)) => None,
            (
                "command" | "args" | "env" | "cwd" | "url" | "headers" | "type" | "disabled" | "allow" | "timeout"
                | "startup_timeout",
                _,
            ) => Some((key.clone(), value.clone())),
            _ => None,
        };
        let server = |(name, server): (&String, &Value)| {
            (name.clone(), server.as_object().into_iter().flatten().filter_map(field).collect::<Value>())
        };
        let servers =
            if file.is_null() { Value::Null } else { servers.ok_or_else(problem)?.iter().map(server).collect() };
        Ok(json!({"mcp_servers": servers}).to_string())
    }

    /// Adds `KEY=VALUE` flags, as one layer. An empty value puts the key back to its default.
    pub fn add_flags(&mut self, flags: &[String]) -> Result<(), YamlError> {
        let (mut layer, mut prices) = (Map::new(), Map::new());
        for flag in flags {
            let (key, value) =
                flag.split_once('=').map_or((flag.as_str(), ""), |(key, value)| (key.trim(), value.trim()));
            let path: Vec<&str> = key.split('.').collect();
            if let [.., "price", _] = path[..] {
                // The parts of a price are valid only together.
                merge(&mut prices, nested(&path, json!(value)));
                continue;
            }
            let origin = format!("--set {key}");
            let source = flag_as_yaml(&path, value);
            // A key that has a default cannot be null, but is known to be valid.
            if !(value.is_empty()
                && flatten(&json!(Settings::default()))
                    .keys()
                    .any(|known| format!("{known}.").starts_with(&format!("{key}."))))
            {
                merge(&mut layer, checked(&origin, &source).map_err(|error| YamlError { line: None, ..error })?);
            }
            if value.is_empty() {
                remove(&mut layer, &path);
                self.unset(&path);
            }
        }
        let prices = checked("--set", &Value::Object(prices).to_string());
        merge(&mut layer, prices.map_err(|error| YamlError { line: None, ..error })?);
        if let Some(id) = layer.get("model").and_then(|model| model["id"].as_str()).map(str::to_owned) {
            // `--model` chooses who acts. A tier or a name does so without touching the default model's settings.
            self.unset(&["roles", "act"]);
            if ["fast", "default", "strong"].contains(&id.as_str()) || self.defines("models", &id) {
                remove(&mut layer, &["model", "id"]);
                merge(&mut layer, nested(&["roles", "act"], json!(id)));
            }
        }
        self.add("flag", layer);
        Ok(())
    }

    /// Adds the usual variables of OpenAI's and Anthropic's clients. Other providers' keys are read where needed.
    pub fn add_variables(&mut self, origin: &str, variables: &BTreeMap<String, String>) -> Result<(), YamlError> {
        let add = |layers: &mut Self, name: &str, path: &[&str], value: String| {
            let origin = format!("{name} in {origin}");
            let source = Value::Object(nested(path, json!(value))).to_string();
            layers.add_yaml(&origin, &source).map_err(|error| YamlError { line: None, ..error })
        };
        let url = variables.get("OPENAI_BASE_URL");
        if let Some(id) = variables.get("OPENAI_MODEL") {
            // At a server that is named beside it, `qwen:7b` is a model and not a provider's.
            let prefix = id.split(':').next().filter(|prefix| !["local", "script", "openai"].contains(prefix));
            let ambiguous = url.is_some() && prefix.is_some_and(|prefix| self.is_provider(prefix));
            add(self, "OPENAI_MODEL", &["model", "id"], if ambiguous { format!("openai:{id}") } else { id.clone() })?;
        }
        let default_id = self.merged.get("model").and_then(|model| model["id"].as_str()).unwrap_or_default();
        let is_for_default = self.owner(default_id) == "openai";
        // A key that was set together with an address is for that address alone.
        let is_paired = |layers: &Self, section: &str| {
            ["base_url", "api_key"].iter().all(|key| layers.origin(&format!("{section}.{key}")).is_some())
        };
        if let Some(url) = url {
            for section in
                ["model", "providers.openai"].into_iter().filter(|section| is_for_default || *section != "model")
            {
                let path: Vec<&str> = section.split('.').collect();
                let old = self
                    .merged
                    .get(path[0])
                    .and_then(|top| path[1..].iter().try_fold(top, |inner, key| inner.get(key)));
                let old = old.and_then(|section| Address::try_from(section["base_url"].as_str()?.to_owned()).ok());
                if is_paired(self, section) && old != Address::try_from(url.clone()).ok() {
                    self.unset(&[&path[..], &["api_key"]].concat());
                }
                self.unset(&[&path[..], &["base_url"]].concat());
            }
            add(self, "OPENAI_BASE_URL", &["providers", "openai", "base_url"], url.clone())?;
        }
        if let Some(key) =
            variables.get("OPENAI_API_KEY").filter(|_| url.is_some() || !is_paired(self, "providers.openai"))
        {
            if is_for_default && !is_paired(self, "model") {
                self.unset(&["model", "api_key"]);
            }
            add(self, "OPENAI_API_KEY", &["providers", "openai", "api_key"], key.clone())?;
        }
        if let Some(url) = variables.get("ANTHROPIC_BASE_URL") {
            // Anthropic's own clients add the version themselves.
            let url = format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"));
            add(self, "ANTHROPIC_BASE_URL", &["providers", "anthropic", "base_url"], url)?;
        }
        Ok(())
    }

    fn is_provider(&self, name: &str) -> bool {
        self.providers.iter().any(|known| known == name) || self.defines("providers", name)
    }

    fn defines(&self, section: &str, name: &str) -> bool {
        self.merged.get(section).is_some_and(|section| section.get(name).is_some())
    }

    /// The provider or named model that `id` points to. A bare id stays at a server of the user's own, if there is one.
    fn owner<'a>(&'a self, id: &'a str) -> &'a str {
        let prefix = id.split(':').next().filter(|prefix| self.is_provider(prefix));
        let has_own_server = self.origin("model.base_url").or(self.origin("providers.openai.base_url")).is_some();
        let listed = self.sellers.get(id).map(String::as_str);
        let seller = if has_own_server { None } else { listed.or(super::catalogue::maker(id)) };
        prefix.or(Some(id).filter(|id| self.defines("models", id))).or(seller).unwrap_or("openai")
    }

    fn add(&mut self, origin: &str, layer: Map<String, Value>) {
        let id = |settings: &Map<String, Value>| Some(settings.get("model")?.get("id")?.as_str()?.to_owned());
        let old = id(&self.merged).or_else(|| self.origin("model.base_url").map(|_| String::new()));
        if old.zip(id(&layer)).is_some_and(|(old, new)| self.owner(&old) != self.owner(&new)) {
            for path in keys::tied_to_server() {
                self.unset(&path);
            }
        }
        self.origins.extend(flatten(&Value::Object(layer.clone())).into_keys().map(|key| (key, origin.to_owned())));
        merge(&mut self.merged, layer);
    }

    fn unset(&mut self, path: &[&str]) {
        let key = path.join(".");
        self.origins.retain(|set, _| *set != key && !set.starts_with(&format!("{key}.")));
        remove(&mut self.merged, path);
    }
}

/// The keys that `source` sets, with their values in the form that [`Settings`] gives them.
fn checked(origin: &str, source: &str) -> Result<Map<String, Value>, YamlError> {
    fn only_written(typed: Value, written: &Value) -> Value {
        match (typed, written) {
            (Value::Object(typed), Value::Object(written)) => typed
                .into_iter()
                .filter_map(|(key, value)| {
                    let written = written.get(&key)?;
                    // A blank value is no setting, but within `extra_body` a null has a meaning.
                    let value = if key == "extra_body" || key == "env" { value } else { only_written(value, written) };
                    (!written.is_null() && value != "").then_some((key, value))
                })
                .collect(),
            (typed, _) => typed,
        }
    }
    let typed: Option<Settings> = yaml::parse(origin, source)?;
    let mut written: Value = yaml::parse(origin, source)?;
    if let Some(servers) = written.as_object_mut().and_then(|written| written.remove("mcpServers")) {
        written["mcp_servers"] = servers;
    }
    Ok(match only_written(json!(typed), &written) {
        Value::Object(layer) if written.is_object() => layer,
        _ => Map::new(),
    })
}

/// A YAML document that sets one key, given its value as typed on a command line.
pub(super) fn flag_as_yaml(path: &[&str], value: &str) -> String {
    let is_yaml = value.starts_with(['[', '{']) || value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok();
    let value = match keys::rules_for(path).spelling {
        _ if value.is_empty() => "null".to_owned(),
        Spelling::Any | Spelling::List if is_yaml => value.to_owned(),
        Spelling::Any | Spelling::Text => json!(value).to_string(),
        Spelling::List => {
            let items: Vec<&str> = value.split(',').map(str::trim).collect();
            json!(items).to_string()
        }
    };
    path.iter().rev().fold(value, |inner, key| format!("{{{}: {inner}}}", json!(key)))
}
