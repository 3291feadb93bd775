//! Giving a settings file another default model.
//!
//! The section `model` holds an id, and also the address and key that go with it. A flag only hides those. In a file
//! they have to move, so that they are neither used for the new model nor lost.

use serde_json::{Map, Value, json};

use super::layers::default_model_id;
use super::secrecy::may_hold_key;
use super::tree::{merge, nested};
use super::{Layers, Settings, Tiers, keys};

/// The settings, other than `model.id`, whose values are the names of models.
const NAMING_MODELS: [&str; 4] = ["tiers", "roles", "subagent_model", "fallback"];
/// The provider that keeps a key whose address the file does not give. With no address, it sends the key nowhere.
const UNKNOWN_SERVER: &str = "earlier-default";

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
        merge(&mut self.merged, nested(&["model", "id"], json!(id)));
        self.settings()
    }

    fn leaves_server(&self, id: &str, changes: &[(&str, &str)]) -> bool {
        let has_address = self.origin("model.base_url").is_some();
        if changes.contains(&("model.base_url", "")) && (has_address || self.may_have_address_elsewhere()) {
            return true;
        }
        // What was saved before any id is meant for the first.
        if self.old_default_id().is_none() {
            return false;
        }
        let corrects_address = changes.iter().any(|(key, _)| *key == "model.base_url");
        if has_address && (corrects_address || self.is_bare(id)) {
            return false;
        }
        self.changes_server(&nested(&["model", "id"], json!(id)))
    }

    /// The id that the address and key under `model` have served.
    fn old_default_id(&self) -> Option<&str> {
        if let Some(id) = default_model_id(&self.merged) {
            return Some(id);
        }
        let tier = self.merged.get("tiers")?.get("default")?.as_str()?;
        if self.is_bare(tier) && self.origin("model.base_url").is_some() { Some(tier) } else { None }
    }

    /// Whether the default model's id says nothing of its server, which a variable or another file may then give.
    fn may_have_address_elsewhere(&self) -> bool {
        let Some(id) = self.old_default_id() else { return true };
        self.is_bare(id) && self.owner(id) == "openai" && !self.listed_ids.contains_key(id)
    }

    /// Moves what is tied to the default model's server to a provider or a named model of its own.
    fn set_default_model_aside(&mut self) {
        let id = self.old_default_id().unwrap_or_default().to_owned();
        let is_at_openai = self.owner(&id) == "openai";
        let may_have_address_elsewhere = self.may_have_address_elsewhere();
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
            // As a named model, it could take its key to OpenAI.
            None if may_have_address_elsewhere => self.keep_keys(section),
            _ => {
                let name = self.free_name(&id);
                section.insert("id".to_owned(), json!(id));
                merge(&mut self.merged, nested(&["models", name.as_str()], Value::Object(section)));
            }
        }
    }

    fn keep_keys(&mut self, mut section: Map<String, Value>) {
        section.retain(|name, _| may_hold_key(&["model", name.as_str()]));
        if !section.is_empty() {
            let provider = self.free_name(UNKNOWN_SERVER);
            merge(&mut self.merged, nested(&["providers", provider.as_str()], Value::Object(section)));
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
        if !id.is_empty() {
            section.insert("id".to_owned(), json!(id.strip_prefix("openai:").unwrap_or(id)));
        }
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
