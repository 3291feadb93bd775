//! The layer of settings that `KEY=VALUE` flags make.

use serde_json::{Map, Value, json};

use super::keys::{self, Spelling};
use super::layers::{default_model_id, parse_layer};
use super::tree::{flatten, merge, nested, remove};
use super::{Layers, Settings, Tiers};
use crate::yaml::YamlError;

impl Layers {
    /// Adds `KEY=VALUE` flags, as one layer. An empty value puts the key back to its default.
    pub fn add_flags(&mut self, flags: &[String]) -> Result<(), YamlError> {
        let mut layer = Map::new();
        // The parts of a price are valid only together, so they are checked at the end.
        let mut prices = Map::new();
        for flag in flags {
            let (key, value) = split_flag(flag);
            let path: Vec<&str> = key.split('.').collect();
            if let [.., "price", _] = path[..] {
                merge(&mut prices, nested(&path, json!(value)));
                continue;
            }

            // An empty value is checked as null. A key that has a default cannot be null, but is known to be valid.
            // Nor can a channel, which may have any name.
            if !value.is_empty() || !(has_default(key) || matches!(path[..], ["notify", _])) {
                let setting = parse_layer(&format!("--set {key}"), &flag_as_yaml(&path, value));
                merge(&mut layer, setting.map_err(YamlError::without_line)?);
            }
            if value.is_empty() {
                remove(&mut layer, &path);
                self.unset(&path);
            }
        }
        let prices = parse_layer("--set", &Value::Object(prices).to_string());
        merge(&mut layer, prices.map_err(YamlError::without_line)?);

        self.choose_acting_model(&mut layer);
        self.add("flag", layer);
        Ok(())
    }

    /// `--model` chooses who acts. A tier or a name does so without touching the default model's settings.
    fn choose_acting_model(&mut self, layer: &mut Map<String, Value>) {
        let Some(id) = default_model_id(layer).map(str::to_owned) else { return };
        self.unset(&["roles", "act"]);
        if Tiers::is_tier(&id) || self.defines("models", &id) {
            remove(layer, &["model", "id"]);
            merge(layer, nested(&["roles", "act"], json!(id)));
        }
    }
}

fn split_flag(flag: &str) -> (&str, &str) {
    match flag.split_once('=') {
        Some((key, value)) => (key.trim(), value.trim()),
        None => (flag, ""),
    }
}

/// Whether the dotted `key`, or one below it, has a value by default.
fn has_default(key: &str) -> bool {
    let below = format!("{key}.");
    let defaults = flatten(&json!(Settings::default()));
    defaults.keys().any(|known| known == key || known.starts_with(&below))
}

/// A YAML document that sets one key, given its value as typed on a command line.
pub(super) fn flag_as_yaml(path: &[&str], value: &str) -> String {
    let is_yaml = value.starts_with(['[', '{']) || value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok();
    let mut document = match keys::rules_for(path).spelling {
        _ if value.is_empty() => "null".to_owned(),
        Spelling::Any | Spelling::List if is_yaml => value.to_owned(),
        Spelling::Any | Spelling::Text => json!(value).to_string(),
        Spelling::List => {
            let items: Vec<&str> = value.split(',').map(str::trim).collect();
            json!(items).to_string()
        }
    };
    for key in path.iter().rev() {
        document = format!("{{{}: {document}}}", json!(key));
    }
    document
}
