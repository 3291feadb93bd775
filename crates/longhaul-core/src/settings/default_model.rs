//! Giving a settings file another default model.
//!
//! The section `model` holds an id, and also the address and key that go with it. A flag only hides those. In a file
//! they have to move, so that they are neither used for the new model nor lost.

use serde_json::{Map, Value, json};

use super::layers::default_model_id;
use super::tree::{merge, nested};
use super::{Layers, Settings, Tiers, keys};

/// The settings, other than `model.id`, whose values are the names of models.
const NAMING_MODELS: [&str; 4] = ["tiers", "roles", "subagent_model", "fallback"];

/// Whether the value of the dotted `key` names the models of a tier, a role or the like.
pub fn names_models(key: &str) -> bool {
    NAMING_MODELS.iter().any(|section| key.split('.').next() == Some(*section))
}

impl Layers {
    /// These settings with `id` as the default model. `changes` are the keys and values that are to be saved with it.
    pub fn with_default_model(mut self, id: &str, changes: &[(&str, &str)]) -> Result<Settings, String> {
        if Tiers::is_tier(id) {
            return Err(format!("model.id cannot name the tier `{id}`; set roles.act to it instead."));
        }
        if self.leaves_server(id, changes) {
            self.set_default_model_aside();
        }
        // It would go before the new default.
        self.unset(&["roles", "act"]);
        merge(&mut self.merged, nested(&["model", "id"], json!(id)));
        self.settings()
    }

    fn leaves_server(&self, id: &str, changes: &[(&str, &str)]) -> bool {
        if self.origin("model.base_url").is_some() {
            if changes.contains(&("model.base_url", "")) {
                return true;
            }
            let corrects_address = changes.iter().any(|(key, _)| *key == "model.base_url");
            if corrects_address || self.is_bare(id) {
                return false;
            }
        }
        self.changes_server(&nested(&["model", "id"], json!(id)))
    }

    /// Moves what is tied to the default model's server to a provider or a named model of its own.
    fn set_default_model_aside(&mut self) {
        let Some(id) = default_model_id(&self.merged).map(str::to_owned) else { return };
        let is_at_openai = self.owner(&id) == "openai";
        let mut section = self.take_tied_settings();
        if section.is_empty() {
            return;
        }
        if self.defines("models", &id) {
            merge(&mut self.merged, nested(&["models", id.as_str()], Value::Object(section)));
            return;
        }

        let address = section.get("base_url").and_then(Value::as_str);
        let host = address.and_then(|address| address.split('/').nth(2)).map(str::to_owned);
        match host {
            Some(host) if is_at_openai => self.keep_as_provider(&host, &id, section),
            // Its address is set elsewhere. Without that, a named model would take its key to OpenAI.
            None if is_at_openai && self.is_bare(&id) && !self.listed_ids.contains_key(&id) => {}
            _ => {
                let name = self.free_name(&id);
                section.insert("id".to_owned(), json!(id));
                merge(&mut self.merged, nested(&["models", name.as_str()], Value::Object(section)));
            }
        }
    }

    fn take_tied_settings(&mut self) -> Map<String, Value> {
        let mut taken = Map::new();
        for path in keys::tied_to_server() {
            if let Some(value) = self.merged.get(path[0]).and_then(|model| model.get(path[1])) {
                taken.insert(path[1].to_owned(), value.clone());
            }
            self.unset(&path);
        }
        taken
    }

    fn keep_as_provider(&mut self, host: &str, id: &str, mut section: Map<String, Value>) {
        let provider = self.free_name(host);
        section.insert("id".to_owned(), json!(id.strip_prefix("openai:").unwrap_or(id)));
        merge(&mut self.merged, nested(&["providers", provider.as_str()], Value::Object(section)));

        // Beside a bare default, the other bare ids went to its server, and they must go on doing so.
        if !self.is_bare(id) {
            return;
        }
        for key in NAMING_MODELS {
            if let Some(mut names) = self.merged.get(key).cloned() {
                self.prefix_bare_ids(&mut names, &provider);
                self.merged.insert(key.to_owned(), names);
            }
        }
    }

    fn prefix_bare_ids(&self, names: &mut Value, provider: &str) {
        match names {
            Value::String(name) if self.is_bare(name.as_str()) => *name = format!("{provider}:{name}"),
            Value::Array(items) => {
                for item in items {
                    self.prefix_bare_ids(item, provider);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.prefix_bare_ids(field, provider);
                }
            }
            _ => {}
        }
    }

    /// Whether `name` is only an id: no tier, no named model, and with no provider before it.
    fn is_bare(&self, name: &str) -> bool {
        let prefix = name.split(':').next().unwrap_or(name);
        !Tiers::is_tier(name) && !self.defines("models", name) && !self.is_provider(prefix)
    }

    /// A name like `text` that no provider or model has, and that can be part of a dotted key.
    fn free_name(&self, text: &str) -> String {
        let stem = text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let mut name = stem.clone();
        let mut number = 1;
        while !self.is_bare(&name) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}
