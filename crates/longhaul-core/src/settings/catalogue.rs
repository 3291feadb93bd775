//! Provider presets, windows and prices, and how a name becomes a model that can be called.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Address, Api, Count, ModelSettings, Secret, Settings, Span};
use crate::settings::Capacity;
use crate::usage::Price;
use crate::yaml::{self, YamlError};

const DEFAULT_WINDOW: u64 = 128_000;
/// What `llama-server` is started with unless told otherwise: its memory grows with the window.
const LOCAL_WINDOW: u64 = 32_768;
const OPENAI: &str = "openai";
/// Ends the name of a provider's preset for outside mainland China.
const INTERNATIONAL: &str = "-intl";
/// How each provider's ids begin.
const ID_PREFIXES: [(&str, &str); 7] = [
    ("claude-", "anthropic"),
    ("gemini-", "gemini"),
    ("deepseek-", "deepseek"),
    ("qwen", "qwen"),
    ("kimi-", "kimi"),
    ("glm-", "glm"),
    ("MiniMax-", "minimax"),
];

/// The provider that an unlisted `id` seems to belong to. One with a tag or a path is some other host's copy.
pub(super) fn maker(id: &str) -> Option<&'static str> {
    if id.contains([':', '/']) {
        return None;
    }
    ID_PREFIXES.iter().find(|(prefix, _)| id.starts_with(*prefix)).map(|(_, provider)| *provider)
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalogue {
    pub providers: IndexMap<String, ModelSettings>,
    /// By provider, then by id.
    pub models: IndexMap<String, IndexMap<String, ModelSettings>>,
}

/// Where a model's replies come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Server(Address),
    /// A GGUF file or a hub repository, for a `llama-server` that Longhaul starts.
    Local(String),
    /// A YAML file of replies.
    Script(String),
}

/// A model, with everything needed to call it.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    /// What people and the journal call it.
    pub name: String,
    /// What requests call it.
    pub id: String,
    pub source: Source,
    pub settings: ModelSettings,
}

impl Profile {
    pub fn api(&self) -> Api {
        self.settings.api.unwrap_or_default()
    }

    pub fn capacity(&self) -> Capacity {
        let default = if matches!(self.source, Source::Local(_)) { LOCAL_WINDOW } else { DEFAULT_WINDOW };
        Capacity {
            model: self.name.clone(),
            window: self.settings.context_window.map_or(default, Count::get),
            max_output: self.settings.max_output.map(Count::get),
            longest_reply: self.settings.output_limit.map(Count::get),
        }
    }

    /// The longest silence within a reply.
    pub fn stall_timeout(&self) -> Duration {
        let settings = &self.settings;
        // Such models think in silence, and their servers may hold a call back until all of it is written.
        let slow =
            settings.reasoning == Some(true) || settings.local == Some(true) || settings.reasoning_effort.is_some();
        settings.stall_timeout.unwrap_or(Span::seconds(if slow { 600 } else { 120 })).0
    }

    /// The longest silence before a reply's first token.
    pub fn first_token_timeout(&self) -> Duration {
        self.settings.first_token_timeout.map_or_else(|| self.stall_timeout(), |limit| limit.0)
    }

    /// What to tell someone whose key is refused, if the provider has a second region with keys of its own.
    pub fn regional_advice(&self) -> Option<String> {
        let (provider, id) = self.name.split_once(':')?;
        Catalogue::built_in().regional_advice(provider, id)
    }

    /// The longest that one request may take, however lively.
    pub fn request_timeout(&self) -> Duration {
        self.settings.request_timeout.unwrap_or(Span::seconds(3600)).0
    }
}

impl Catalogue {
    pub fn built_in() -> Self {
        yaml::parse("models.yaml", include_str!("../../data/models.yaml")).expect("the built-in catalogue is valid")
    }

    fn regional_advice(&self, provider: &str, id: &str) -> Option<String> {
        let (other, region) = match provider.strip_suffix(INTERNATIONAL) {
            Some(mainland) => (mainland.to_owned(), "mainland"),
            None => (format!("{provider}{INTERNATIONAL}"), "international"),
        };
        let variable = self.providers.get(&other)?.key_env.as_ref()?;
        Some(format!(
            "A key works in one region only: with one from the {region} site, use {other}:{id} and {variable}."
        ))
    }

    /// Lays a user's catalogue over this one, key by key.
    pub fn extend(&mut self, origin: &str, source: &str) -> Result<(), YamlError> {
        fn lay(lower: &mut IndexMap<String, ModelSettings>, upper: IndexMap<String, ModelSettings>) {
            for (name, settings) in upper {
                let slot = lower.entry(name).or_default();
                *slot = settings.over(slot);
            }
        }
        let upper = yaml::parse::<Option<Self>>(origin, source)?.unwrap_or_default();
        lay(&mut self.providers, upper.providers);
        for (provider, models) in upper.models {
            lay(self.models.entry(provider).or_default(), models);
        }
        Ok(())
    }

    /// Turns a tier, a name under `models`, or a model id into a model. Keys are looked up in `variables`.
    pub fn resolve(
        &self,
        settings: &Settings,
        variables: &BTreeMap<String, String>,
        name: &str,
    ) -> Result<Profile, String> {
        let resolver = Resolver { catalogue: self, settings, variables };
        let own = resolver.own_settings(name)?;
        let id = match &own.id {
            Some(id) => id.clone(),
            None => resolver.default_id(&own)?,
        };

        let offline =
            own.over(&ModelSettings { local: Some(true), price: Some(Price::FREE), ..ModelSettings::default() });
        let source = match id.split_once(':') {
            Some((kind @ ("script" | "local"), "")) => return Err(format!("`{kind}:` must be followed by a file")),
            Some(("script", file)) => Source::Script(file.to_owned()),
            Some(("local", what)) => Source::Local(what.to_owned()),
            _ => return resolver.served(&id, &own),
        };
        Ok(Profile { name: id.clone(), id, source, settings: offline })
    }
}

struct Resolver<'a> {
    catalogue: &'a Catalogue,
    settings: &'a Settings,
    variables: &'a BTreeMap<String, String>,
}

impl Resolver<'_> {
    /// What the user's settings say of the model called `name`, following tiers and names.
    fn own_settings(&self, name: &str) -> Result<ModelSettings, String> {
        let Settings { tiers, models, model: default, .. } = self.settings;
        let tier = |name: &str| match name {
            "fast" => Some(tiers.fast.as_ref().or(tiers.default.as_ref())),
            "default" => Some(tiers.default.as_ref()),
            "strong" => Some(tiers.strong.as_ref().or(tiers.default.as_ref())),
            _ => None,
        };
        let (name, is_default) = match (tier(name), &default.id) {
            (Some(Some(target)), _) if tier(target).is_some() => {
                return Err(format!("The tier `{name}` names the tier `{target}`; make it name a model."));
            }
            (Some(_), Some(id)) if name == "default" => (id.as_str(), true),
            (Some(Some(target)), _) => (target.as_str(), false),
            (Some(None), Some(id)) => (id.as_str(), true),
            (Some(None), None) => return Ok(default.clone()),
            (None, _) => (name, false),
        };
        if is_default && tier(name).is_some() {
            return Err(format!("model.id cannot name the tier `{name}`; set roles.act to it instead."));
        }
        let id = Some(name.to_owned());
        Ok(match models.get(name) {
            Some(named) if is_default => ModelSettings { id: named.id.clone().or(id), ..default.over(named) },
            Some(named) => ModelSettings { id: named.id.clone().or(id), ..named.clone() },
            None if is_default => ModelSettings { id, ..default.clone() },
            None if name.starts_with("script:") || name.starts_with("local:") || self.split(name).is_some() => {
                ModelSettings { id, ..ModelSettings::default() }
            }
            // A bare id is a neighbour of the default model, if that has a server of its own.
            None if default.base_url.is_some() && default.id.as_ref().is_none_or(|id| self.split(id).is_none()) => {
                let ModelSettings { base_url, api_key, key_env, api, dialect, headers, .. } = default.clone();
                ModelSettings { id, base_url, api_key, key_env, api, dialect, headers, ..ModelSettings::default() }
            }
            None => ModelSettings { id, ..ModelSettings::default() },
        })
    }

    /// Splits `PROVIDER:ID`. A colon after anything else belongs to the id, as in `llama3:8b`.
    fn split<'n>(&self, name: &'n str) -> Option<(&'n str, &'n str)> {
        let known =
            |name: &str| self.catalogue.providers.contains_key(name) || self.settings.providers.contains_key(name);
        name.split_once(':').or(Some((name, ""))).filter(|(provider, _)| known(provider))
    }

    fn provider(&self, name: &str) -> ModelSettings {
        let preset = self.catalogue.providers.get(name).cloned().unwrap_or_default();
        self.settings.providers.get(name).map_or_else(|| preset.clone(), |own| own.over(&preset))
    }

    fn key(&self, settings: &ModelSettings) -> Result<Option<Secret>, String> {
        let Some((name, value)) = settings.key_env.as_ref().and_then(|name| self.variables.get_key_value(name)) else {
            return Ok(settings.api_key.clone());
        };
        let from_variable = Secret::try_from(value.clone()).map_err(|problem| format!("{name}: {problem}"))?;
        Ok(settings.api_key.clone().or(Some(from_variable)))
    }

    /// A key that is invalid counts, so that its fault is reported.
    fn has_key(&self, provider: &str) -> bool {
        !matches!(self.key(&self.provider(provider)), Ok(None))
    }

    /// The provider for an `id` that names none: of those that sell it, the first whose key is set.
    fn seller(&self, id: &str, own: &ModelSettings) -> &str {
        let listing = self.catalogue.models.iter().filter(|(_, models)| models.contains_key(id));
        let mut sellers: Vec<&str> = listing.map(|(provider, _)| provider.as_str()).collect();
        if sellers.is_empty() {
            let providers = self.catalogue.providers.keys().map(String::as_str);
            sellers.extend(providers.filter(|provider| maker(id) == Some(provider.trim_end_matches(INTERNATIONAL))));
        }
        let first = sellers.first().copied().unwrap_or(OPENAI);
        // The model's own key must not go to another host because some variable happens to be set.
        if own.api_key.is_some() || own.key_env.is_some() {
            return first;
        }
        sellers.into_iter().find(|provider| self.has_key(provider)).unwrap_or(first)
    }

    /// The address that the user gave in place of OpenAI's, if any.
    fn custom_server<'s>(&'s self, own: &'s ModelSettings) -> Option<&'s Address> {
        own.base_url.as_ref().or_else(|| self.settings.providers.get(OPENAI)?.base_url.as_ref())
    }

    /// With no id set, the default model of the first provider whose key is.
    fn default_id(&self, own: &ModelSettings) -> Result<String, String> {
        if let Some(server) = self.custom_server(own) {
            return Err(format!("No model is named for {server}. Set OPENAI_MODEL or model.id, or pass --model."));
        }
        self.catalogue.providers.keys().find(|name| self.has_key(name)).cloned().ok_or_else(|| {
            "No model is set up. Set ANTHROPIC_API_KEY or another provider's key; or set OPENAI_BASE_URL, \
             OPENAI_API_KEY and OPENAI_MODEL; or pass --model local:FILE.gguf. `longhaul demo` needs none of these."
                .to_owned()
        })
    }

    fn served(&self, name: &str, own: &ModelSettings) -> Result<Profile, String> {
        let lists = |id: &str| self.catalogue.models.iter().find(|(_, models)| models.contains_key(id));
        let (provider_name, id) = match self.split(name) {
            Some(named) => named,
            None if self.custom_server(own).is_some() => (OPENAI, name),
            None => (self.seller(name, own), name),
        };
        let mut provider = self.provider(provider_name);
        let mut seller = Some(provider_name);
        if let Some(server) = self.custom_server(own).filter(|_| provider_name == OPENAI) {
            // OpenAI's variables are how people point at any compatible server. It may be one that has a preset.
            let at_server =
                |preset: &ModelSettings| preset.base_url.as_ref().is_some_and(|url| url.same_server(server));
            // On this machine, a port says too little: it may be a paid gateway's.
            let preset = self.catalogue.providers.iter().find(|(_, preset)| at_server(preset) && !server.is_loopback());
            let generic = ModelSettings { local: Some(server.is_loopback()), ..ModelSettings::default() };
            let mut habits = preset.map_or(generic, |(_, preset)| preset.clone());
            let usual = if own.api == Some(Api::Anthropic) { self.provider("anthropic").key_env } else { None };
            let is_openai_s = provider.base_url.as_ref() == Some(server) || own.base_url.is_none();
            let is_default = own.base_url == self.settings.model.base_url;
            habits.key_env = habits.key_env.or(usual.filter(|_| is_default));
            let section = self.settings.providers.get(OPENAI).cloned().unwrap_or_default();
            provider = if is_openai_s {
                section.over(&habits)
            } else {
                // `OPENAI_API_KEY` is the default model's key of last resort, and no other server's.
                let spare = section.api_key.filter(|_| is_default && section.base_url.is_none());
                ModelSettings { api_key: self.key(&habits)?.or(spare), ..habits }
            };
            seller = preset.map(|(name, _)| name.as_str());
        }
        let id = Some(id).filter(|id| !id.is_empty()).or(provider.id.as_deref());
        let id = id.ok_or_else(|| format!("Name a model of that provider, as in {provider_name}:MODEL."))?.to_owned();

        // A model is the same size wherever it runs, but only its seller's price is known.
        let sold = seller.and_then(|seller| self.catalogue.models.get(seller)?.get(&id)).cloned();
        let elsewhere = lists(&id).map(|(_, models)| ModelSettings { price: None, ..models[&id].clone() });
        let mut settings = own.over(&sold.or(elsewhere).unwrap_or_default().over(&provider));
        if own.key_env.is_some() {
            settings.api_key = own.api_key.clone();
        }
        settings.api_key = self.key(&settings)?;
        let server = settings.base_url.clone().ok_or_else(|| format!("Set providers.{provider_name}.base_url."))?;
        let preset_server = seller.and_then(|seller| self.catalogue.providers.get(seller)?.base_url.as_ref());
        let must_have_key = own.key_env.is_some() || preset_server == Some(&server);
        if let Some(variable) = settings.key_env.as_ref().filter(|_| must_have_key && settings.api_key.is_none()) {
            let problem = format!("The model {id} at {server} needs a key. Set {variable}.");
            return Err(match seller.and_then(|seller| self.catalogue.regional_advice(seller, &id)) {
                Some(advice) => format!("{problem} {advice}"),
                None => problem,
            });
        }
        let name = seller.map_or_else(|| id.clone(), |seller| format!("{seller}:{id}"));
        Ok(Profile { name, id, source: Source::Server(server), settings })
    }
}
