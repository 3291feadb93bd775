//! The layers of settings that the usual environment variables of OpenAI's and Anthropic's clients make.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::layers::default_model_id;
use super::tree::nested;
use super::{Address, Layers};
use crate::yaml::YamlError;

const DEFAULT_MODEL: &[&str] = &["model"];
const OPENAI_PROVIDER: &[&str] = &["providers", "openai"];

impl Layers {
    /// Adds the usual variables of OpenAI's and Anthropic's clients. Other providers' keys are read where needed.
    pub fn add_variables(&mut self, origin: &str, variables: &BTreeMap<String, String>) -> Result<(), YamlError> {
        let url = variables.get("OPENAI_BASE_URL");
        if let Some(id) = variables.get("OPENAI_MODEL") {
            // At a server that is named beside it, `qwen:7b` is a model and not a provider's.
            let id = if url.is_some() && self.names_other_provider(id) { format!("openai:{id}") } else { id.clone() };
            self.add_variable("OPENAI_MODEL", origin, &["model", "id"], &id)?;
        }
        let default_id = default_model_id(&self.merged).unwrap_or_default();
        let is_for_default_model = self.owner(default_id) == "openai";

        if let Some(url) = url {
            if is_for_default_model {
                self.unset_address(DEFAULT_MODEL, url);
            }
            self.unset_address(OPENAI_PROVIDER, url);
            self.add_variable("OPENAI_BASE_URL", origin, &["providers", "openai", "base_url"], url)?;
        }

        if let Some(key) = variables.get("OPENAI_API_KEY")
            && self.origin("providers.openai.key_command").is_none()
            && (url.is_some() || !self.has_address_and_key(OPENAI_PROVIDER))
        {
            if is_for_default_model && !self.has_address_and_key(DEFAULT_MODEL) {
                self.unset(&["model", "api_key"]);
            }
            self.add_variable("OPENAI_API_KEY", origin, &["providers", "openai", "api_key"], key)?;
        }

        if let Some(url) = variables.get("ANTHROPIC_BASE_URL") {
            // Anthropic's own clients add the version themselves.
            let url = format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"));
            self.add_variable("ANTHROPIC_BASE_URL", origin, &["providers", "anthropic", "base_url"], &url)?;
        }
        Ok(())
    }

    fn add_variable(&mut self, name: &str, origin: &str, path: &[&str], value: &str) -> Result<(), YamlError> {
        let source = Value::Object(nested(path, json!(value))).to_string();
        self.add_yaml(&format!("{name} in {origin}"), &source).map_err(YamlError::without_line)
    }

    /// Whether `id` starts with the name of a provider that has a server of its own.
    fn names_other_provider(&self, id: &str) -> bool {
        let prefix = id.split(':').next().unwrap_or(id);
        !["local", "script", "openai"].contains(&prefix) && self.is_provider(prefix)
    }

    /// A key that was set together with an address is for that address alone.
    pub(super) fn has_address_and_key(&self, section: &[&str]) -> bool {
        let section = section.join(".");
        let is_set = |name: &str| self.origin(&format!("{section}.{name}")).is_some();
        is_set("base_url") && (is_set("api_key") || is_set("key_command"))
    }

    /// Takes away the address in `section` to make way for `new_url`, and the key too if that was for another address.
    fn unset_address(&mut self, section: &[&str], new_url: &str) {
        let new_address = Address::try_from(new_url.to_owned()).ok();
        if self.has_address_and_key(section) && self.address_in(section) != new_address {
            self.unset(&[section, &["api_key"]].concat());
            self.unset(&[section, &["key_command"]].concat());
        }
        self.unset(&[section, &["base_url"]].concat());
    }

    fn address_in(&self, section: &[&str]) -> Option<Address> {
        let mut fields = &self.merged;
        for name in section {
            fields = fields.get(*name)?.as_object()?;
        }
        let url = fields.get("base_url")?.as_str()?;
        Address::try_from(url.to_owned()).ok()
    }
}
