//! The models that a user can choose from. Nothing here uses the network, or runs a command for a key.

use indexmap::IndexMap;
use longhaul_core::settings::Profile;

use crate::config::Config;
use crate::config::systems::TIERS;

pub struct UsableModel {
    /// What chooses it, as `--model`, a tier or a fallback. It is never a tier itself.
    pub name: String,
    pub profile: Profile,
}

/// The default model, the others that the settings name, and the catalogue's for each provider that has a key.
pub fn usable_models(config: &Config) -> Vec<UsableModel> {
    let mut usable = IndexMap::new();
    if let Ok(profile) = config.model("default") {
        let settings = &config.settings;
        let name = settings.model.id.as_ref().or(settings.tiers.default.as_ref()).unwrap_or(&profile.name).clone();
        usable.insert(name, profile);
    }

    for name in [config.model_names(), names_in_catalogue(config)].concat() {
        if !TIERS.contains(&name.as_str())
            && let Ok(profile) = config.model(&name)
            && !config.lacks_admin_key(&profile)
        {
            usable.entry(name).or_insert(profile);
        }
    }
    usable.into_iter().map(|(name, profile)| UsableModel { name, profile }).collect()
}

fn names_in_catalogue(config: &Config) -> Vec<String> {
    let catalogue = config.catalogue();
    let mut names = Vec::new();
    for provider in catalogue.providers.keys().filter(|provider| has_key(config, provider)) {
        if let Ok(usual) = config.model(provider) {
            names.push(usual.name);
        }
        if let Some(models) = catalogue.models.get(provider) {
            names.extend(models.keys().map(|id| format!("{provider}:{id}")));
        }
    }
    names
}

/// Whether the preset `provider` has a key, or a command that prints one.
pub fn has_key(config: &Config, provider: &str) -> bool {
    let Ok(model) = config.model(&format!("{provider}:any")) else { return false };
    model.settings.has_key() && !(provider == "openai" && is_for_other_server(config, &model))
}

/// OpenAI's variables may hold the address or the key of any compatible server.
fn is_for_other_server(config: &Config, openai: &Profile) -> bool {
    let preset = config.catalogue().providers.get("openai");
    let has_other_address = preset.is_some_and(|preset| preset.base_url != openai.settings.base_url);
    let lends_key = config
        .model("default")
        .is_ok_and(|default| default.source != openai.source && default.settings.api_key == openai.settings.api_key);
    has_other_address || (lends_key && openai.settings.api_key.is_some())
}

/// Whether `name` leads to a model, or will once its provider has a key.
pub fn is_known_model(config: &Config, name: &str) -> bool {
    let catalogue = config.catalogue();
    let prefix = name.split(':').next().unwrap_or(name);
    let has_provider = catalogue.providers.contains_key(prefix) || config.settings.providers.contains_key(prefix);
    let is_listed = catalogue.models.values().any(|models| models.contains_key(name));
    let is_named = TIERS.contains(&name) || config.settings.models.contains_key(name);
    has_provider || is_listed || is_named || config.model(name).is_ok()
}
