//! Stacks files, variables and flags into one [`Settings`], and remembers where each value came from.
//!
//! Files are added here, variables in `variables.rs`, and flags in `flags.rs`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::catalogue::provider_by_prefix;
use super::tree::{flatten, merge, nested, remove};
use super::{Catalogue, Settings, keys, trust};
use crate::yaml::{self, YamlError};

const OPENAI_KEY: &str = "providers.openai.api_key";

/// Settings, built from the lowest layer to the highest.
#[derive(Debug, Clone, Default)]
pub struct Layers {
    pub(super) merged: Map<String, Value>,
    /// Where each value came from, by its dotted key.
    pub(super) origins: BTreeMap<String, String>,
    /// The names that can stand before the colon in `PROVIDER:ID`.
    providers: Arc<[String]>,
    /// The provider of each bare id that the catalogue lists.
    pub(super) listed_ids: Arc<BTreeMap<String, String>>,
}

impl Layers {
    pub fn new(catalogue: &Catalogue) -> Self {
        let mut providers: Vec<String> = catalogue.providers.keys().cloned().collect();
        providers.extend(["local", "script"].map(String::from));

        // The first provider to list an id keeps it.
        let mut listed_ids = BTreeMap::new();
        for (provider, models) in &catalogue.models {
            for id in models.keys() {
                listed_ids.entry(id.clone()).or_insert_with(|| provider.clone());
            }
        }
        Self { providers: providers.into(), listed_ids: Arc::new(listed_ids), ..Self::default() }
    }

    pub fn settings(&self) -> Result<Settings, String> {
        serde_json::from_value(Value::Object(self.merged.clone())).map_err(|error| format!("settings: {error}"))
    }

    /// The file, variable or flag that set the dotted `key`.
    pub fn origin(&self, key: &str) -> Option<&str> {
        self.origins.get(key).map(String::as_str)
    }

    pub fn add_yaml(&mut self, origin: &str, source: &str) -> Result<(), YamlError> {
        let layer = parse_layer(origin, source)?;
        self.add(origin, layer);
        Ok(())
    }

    /// Adds only what is harmless in `source`, and returns the rest as `KEY = VALUE`.
    pub fn add_untrusted_yaml(&mut self, origin: &str, source: &str) -> Result<Vec<String>, YamlError> {
        let mut layer = parse_layer(origin, source)?;
        let own = json!(self.settings().unwrap_or_default());
        let withheld = trust::withhold(&mut layer, &own);
        self.add(origin, layer);
        Ok(withheld)
    }

    /// Adds one such `KEY = VALUE` if it holds a run back, as a hook does. Returns whether it did.
    pub fn add_guard(&mut self, origin: &str, request: &str) -> Result<bool, YamlError> {
        let Some((path, value)) = trust::guard(request) else { return Ok(false) };
        self.add_yaml(origin, &Value::Object(nested(&path, value)).to_string())?;
        Ok(true)
    }

    /// Lays `layer` over what is there.
    pub(super) fn add(&mut self, origin: &str, layer: Map<String, Value>) {
        if self.changes_server(&layer) {
            for path in keys::tied_to_server() {
                self.unset(&path);
            }
        }
        for key in flatten(&Value::Object(layer.clone())).into_keys() {
            self.origins.insert(key, origin.to_owned());
        }
        merge(&mut self.merged, layer);
    }

    /// Takes away the setting at `path`, and all below it.
    pub(super) fn unset(&mut self, path: &[&str]) {
        let key = path.join(".");
        let below = format!("{key}.");
        self.origins.retain(|set, _| *set != key && !set.starts_with(&below));
        remove(&mut self.merged, path);
    }

    /// Whether `layer` moves the default model to another provider, for which its address and key would be wrong.
    pub(super) fn changes_server(&self, layer: &Map<String, Value>) -> bool {
        let Some(new_id) = default_model_id(layer) else { return false };
        let old_id = match default_model_id(&self.merged) {
            Some(id) => id,
            None if self.origin("model.base_url").is_some() => "",
            None => return false,
        };
        self.owner(old_id) != self.owner(new_id) || (!old_id.starts_with("openai:") && self.moves_to_openai(layer))
    }

    /// Whether `layer` names a model at OpenAI itself, while the default model has a server of its own. The prefix alone
    /// does not say so, since `openai:` also stands for any compatible server.
    fn moves_to_openai(&self, layer: &Map<String, Value>) -> bool {
        let Some(id) = default_model_id(layer).and_then(|id| id.strip_prefix("openai:")) else { return false };
        if self.origin("model.base_url").is_none() || self.origin("providers.openai.base_url").is_some() {
            return false;
        }
        if layer.get("providers").is_some_and(|providers| providers.pointer("/openai/api_key").is_some()) {
            return true;
        }
        // For a server with no key of its own, the variable holds that server's key, and not OpenAI's.
        let Some(origin) = self.origin(OPENAI_KEY) else { return false };
        let may_be_variable = origin.starts_with("OPENAI_API_KEY") || self.is_inherited(OPENAI_KEY);
        self.listed_ids.contains_key(id) && (!may_be_variable || self.has_address_and_key(&["model"]))
    }

    /// The provider or named model that `id` points to. A bare id stays at a server of the user's own, if there is one.
    pub(super) fn owner<'a>(&'a self, id: &'a str) -> &'a str {
        let prefix = id.split(':').next().unwrap_or(id);
        if self.is_provider(prefix) {
            return prefix;
        }
        if self.defines("models", id) {
            return id;
        }
        if self.origin("model.base_url").is_some() || self.origin("providers.openai.base_url").is_some() {
            return "openai";
        }
        match self.listed_ids.get(id) {
            Some(provider) => provider,
            None => provider_by_prefix(id).unwrap_or("openai"),
        }
    }

    pub(super) fn is_provider(&self, name: &str) -> bool {
        self.providers.iter().any(|known| known == name) || self.defines("providers", name)
    }

    pub(super) fn defines(&self, section: &str, name: &str) -> bool {
        self.merged.get(section).is_some_and(|section| section.get(name).is_some())
    }
}

/// The value of `model.id` in `layer`.
pub(super) fn default_model_id(layer: &Map<String, Value>) -> Option<&str> {
    layer.get("model")?.get("id")?.as_str()
}

/// Checks `source`, and gives the keys that it sets, with their values in the form that [`Settings`] gives them.
pub(super) fn parse_layer(origin: &str, source: &str) -> Result<Map<String, Value>, YamlError> {
    let typed: Option<Settings> = yaml::parse(origin, source)?;
    let written: Value = yaml::parse(origin, source)?;
    let Value::Object(mut written) = written else { return Ok(Map::new()) };
    if let Some(servers) = written.remove("mcpServers") {
        written.insert("mcp_servers".to_owned(), servers);
    }

    let Value::Object(mut layer) = json!(typed) else { return Ok(Map::new()) };
    keep_written(&mut layer, &written);
    Ok(layer)
}

/// Removes from `typed` the defaults that parsing has filled in, and the values that are blank.
fn keep_written(typed: &mut Map<String, Value>, written: &Map<String, Value>) {
    typed.retain(|key, value| {
        let Some(written) = written.get(key) else { return false };
        // A blank value is no setting, but within these it has a meaning.
        let keeps_blanks = key == "extra_body" || key == "env";
        if !keeps_blanks
            && let Some(typed_fields) = value.as_object_mut()
            && let Some(written_fields) = written.as_object()
        {
            keep_written(typed_fields, written_fields);
        }
        !written.is_null() && *value != ""
    });
}
