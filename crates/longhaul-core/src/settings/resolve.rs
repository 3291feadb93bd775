//! How a tier, a name or an id becomes a model that can be called, and which key goes to its server.

use std::collections::BTreeMap;

use super::{Address, Api, Catalogue, Cloud, Dialect, ModelSettings, Profile, Secret, Settings, Source, Tiers};
use crate::usage::Price;

const OPENAI: &str = "openai";

impl Catalogue {
    /// Turns a tier, a name under `models`, or a model id into a model. Keys and the parts of a cloud's address
    /// are looked up in `variables`.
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

        let source = match id.split_once(':') {
            Some((kind @ ("script" | "local"), "")) => return Err(format!("`{kind}:` must be followed by a file")),
            Some(("script", file)) => Source::Script(file.to_owned()),
            Some(("local", model)) => Source::Local(model.to_owned()),
            _ => return resolver.model_at_server(&id, &own),
        };
        let offline = ModelSettings { local: Some(true), price: Some(Price::FREE), ..ModelSettings::default() };
        Ok(Profile { name: id.clone(), id, source, settings: own.over(&offline) })
    }
}

/// In its methods, `own` is what the user's settings say of the one model that is being resolved.
struct Resolver<'a> {
    catalogue: &'a Catalogue,
    settings: &'a Settings,
    variables: &'a BTreeMap<String, String>,
}

/// Whoever serves a model.
struct Provider<'a> {
    /// `None` for a server of the user's own that has no preset.
    name: Option<&'a str>,
    /// What all its models share.
    settings: ModelSettings,
}

impl Resolver<'_> {
    /// What the user's settings say of the model called `name`, following tiers and names.
    fn own_settings(&self, name: &str) -> Result<ModelSettings, String> {
        if !Tiers::is_tier(name) {
            return Ok(self.settings_by_name(name));
        }
        let Some(target) = self.settings.tiers.model(name) else { return self.default_model_settings() };
        if Tiers::is_tier(target) {
            return Err(format!("The tier `{name}` names the tier `{target}`; make it name a model."));
        }
        // `model.id` wins over `tiers.default`.
        if name == "default" && self.settings.model.id.is_some() {
            return self.default_model_settings();
        }
        Ok(self.settings_by_name(target))
    }

    /// The section `model`, over the named model that its id may point to.
    fn default_model_settings(&self) -> Result<ModelSettings, String> {
        let default = &self.settings.model;
        let Some(id) = &default.id else { return Ok(default.clone()) };
        if Tiers::is_tier(id) {
            return Err(format!("model.id cannot name the tier `{id}`; set roles.act to it instead."));
        }
        let Some(named) = self.settings.models.get(id) else { return Ok(default.clone()) };
        let id = named.id.as_ref().unwrap_or(id);
        Ok(ModelSettings { id: Some(id.clone()), ..default.over(named) })
    }

    /// For a name under `models`, or a model id.
    fn settings_by_name(&self, name: &str) -> ModelSettings {
        let id = Some(name.to_owned());
        if let Some(named) = self.settings.models.get(name) {
            return ModelSettings { id: named.id.clone().or(id), ..named.clone() };
        }

        // A bare id goes to the default model's server, if that has one of its own.
        let default = &self.settings.model;
        let is_bare = !name.starts_with("script:") && !name.starts_with("local:") && self.split(name).is_none();
        let default_has_provider = default.id.as_ref().is_some_and(|id| self.split(id).is_some());
        if is_bare && default.base_url.is_some() && !default_has_provider {
            return ModelSettings { id, ..server_settings(default) };
        }
        ModelSettings { id, ..ModelSettings::default() }
    }

    /// With no id set, the first provider that has a key and a default model.
    fn default_id(&self, own: &ModelSettings) -> Result<String, String> {
        if let Some(server) = self.custom_server(own) {
            return Err(format!("No model is named for {server}. Set OPENAI_MODEL or model.id, or pass --model."));
        }
        let with_keys: Vec<&String> = self.catalogue.providers.keys().filter(|name| self.has_key(name)).collect();
        if let Some(&provider) = with_keys.iter().find(|name| self.provider_settings(name).id.is_some()) {
            return Ok(provider.clone());
        }
        if let Some(provider) = with_keys.first() {
            let key = match self.provider_settings(provider).key_env {
                Some(variable) if self.variables.contains_key(&variable) => variable,
                _ => format!("A key under providers.{provider}"),
            };
            return Err(format!("{key} is set, but {provider} has no default model. Pass --model {provider}:MODEL."));
        }
        let problem = "No model is set up. Set ANTHROPIC_API_KEY or another provider's key; or set OPENAI_BASE_URL, \
                       OPENAI_API_KEY and OPENAI_MODEL; or pass --model local:FILE.gguf. `longhaul demo` needs none of these.";
        Err(problem.to_owned())
    }

    /// The model that `name` stands for, which is `PROVIDER:ID`, a provider alone, or a bare id.
    fn model_at_server(&self, name: &str, own: &ModelSettings) -> Result<Profile, String> {
        let (provider_name, given_id) = match self.split(name) {
            Some(parts) => parts,
            None if self.custom_server(own).is_some() => (OPENAI, name),
            None => (self.choose_provider(name, own), name),
        };
        let provider = match self.custom_server(own) {
            Some(server) if provider_name == OPENAI => self.custom_provider(server, own)?,
            _ => Provider { name: Some(provider_name), settings: self.provider_settings(provider_name) },
        };
        let id = if !given_id.is_empty() {
            given_id.to_owned()
        } else if let Some(default_id) = &provider.settings.id {
            default_id.clone()
        } else {
            return Err(format!("Name a model of that provider, as in {provider_name}:MODEL."));
        };

        let listed = self.catalogue.model(provider.name, &id);
        let mut settings = own.over(&listed.over(&provider.settings));
        let cloud = provider.name.and_then(|name| self.catalogue.clouds.get(name));
        if let Some(original) = self.original(&settings, cloud, &id)? {
            settings = settings.over(original);
        }
        self.choose_key(&mut settings, own)?;

        let mut is_usual_server = self.preset_address(&provider) == settings.base_url.as_ref();
        if let Some(cloud) = cloud
            && settings.base_url.is_none()
        {
            self.connect_to_cloud(&mut settings, cloud, provider_name)?;
            is_usual_server = true;
        }
        let Some(server) = settings.base_url.clone() else {
            return Err(format!("Set providers.{provider_name}.base_url."));
        };

        // A server of the user's own may need no key.
        let must_have_key = own.key_env.is_some() || is_usual_server;
        if must_have_key
            && !settings.has_key()
            && let Some(variable) = &settings.key_env
        {
            let problem = format!("The model {id} at {server} needs a key. Set {variable}.");
            return match provider.name.and_then(|name| self.catalogue.regional_advice(name, &id)) {
                Some(advice) => Err(format!("{problem} {advice}")),
                None => Err(problem),
            };
        }

        let name = match provider.name {
            Some(provider) => format!("{provider}:{id}"),
            None => id.clone(),
        };
        let id = match cloud {
            Some(cloud) => cloud.full_id(&id),
            None => id,
        };
        if settings.dialect == Some(Dialect::Vertex) {
            check_id_for_path(&id)?;
        }
        Ok(Profile { name, id, source: Source::Server(server), settings })
    }

    /// The catalogue's entry for a model that is served under another name.
    fn original(
        &self,
        settings: &ModelSettings,
        cloud: Option<&Cloud>,
        id: &str,
    ) -> Result<Option<&ModelSettings>, String> {
        let Some(name) = &settings.catalogue_id else {
            return Ok(cloud.and_then(|cloud| self.catalogue.makers_entry(cloud, id)));
        };
        match self.catalogue.entry(name) {
            Some(entry) => Ok(Some(entry)),
            None => Err(format!("catalogue_id: {name} is not among the models that `longhaul config models` lists.")),
        }
    }

    /// Leaves `settings` with a key or a command, but not both. `api_key` goes before a command, and that before a
    /// variable.
    fn choose_key(&self, settings: &mut ModelSettings, own: &ModelSettings) -> Result<(), String> {
        // A model that names its own variable or command does not fall back on its provider's key.
        if own.key_env.is_some() || own.key_command.is_some() {
            settings.api_key = own.api_key.clone();
            settings.key_command = own.key_command.clone();
        }
        if settings.api_key.is_some() {
            settings.key_command = None;
        }
        if settings.key_command.is_none() {
            settings.api_key = self.key(settings)?;
        }
        Ok(())
    }

    /// Gives `settings` the address of `cloud`, and its own command for a key if they have no key.
    fn connect_to_cloud(&self, settings: &mut ModelSettings, cloud: &Cloud, provider: &str) -> Result<(), String> {
        settings.base_url = Some(cloud.address(provider, settings, self.variables)?);

        // Someone who has named a variable is told that it is unset, and is not signed in as somebody else.
        let usual_variable = self.catalogue.providers.get(provider).and_then(|preset| preset.key_env.as_ref());
        if !settings.has_key() && settings.key_env.as_ref() == usual_variable {
            settings.key_command = cloud.key_command.clone();
        }
        Ok(())
    }

    /// The provider for an `id` that names none: of those that have it, the first whose key is set.
    fn choose_provider(&self, id: &str, own: &ModelSettings) -> &str {
        let candidates = self.catalogue.providers_of(id);
        let first = candidates.first().copied().unwrap_or(OPENAI);
        // The model's own key must not go to another host because some variable happens to be set.
        if own.has_key() || own.key_env.is_some() {
            return first;
        }
        candidates.into_iter().find(|provider| self.has_key(provider)).unwrap_or(first)
    }

    /// The address that the user gave in place of OpenAI's, if any.
    fn custom_server<'s>(&'s self, own: &'s ModelSettings) -> Option<&'s Address> {
        own.base_url.as_ref().or_else(|| self.settings.providers.get(OPENAI)?.base_url.as_ref())
    }

    /// The provider at such an address. OpenAI's variables are how people point at any compatible server.
    fn custom_provider(&self, server: &Address, own: &ModelSettings) -> Result<Provider<'_>, String> {
        let Provider { name, settings: mut preset } = self.preset_at(server);
        let is_default_server = own.base_url == self.settings.model.base_url;
        if preset.key_env.is_none() && is_default_server && own.api == Some(Api::Anthropic) {
            preset.key_env = self.provider_settings("anthropic").key_env;
        }

        let openai_section = self.settings.providers.get(OPENAI).cloned().unwrap_or_default();
        if own.base_url.is_none() || self.provider_settings(OPENAI).base_url.as_ref() == Some(server) {
            return Ok(Provider { name, settings: openai_section.over(&preset) });
        }

        preset.api_key = self.key(&preset)?;
        // `OPENAI_API_KEY` is the default model's key of last resort, and no other server's. A key that was saved for
        // OpenAI is for OpenAI alone.
        if preset.api_key.is_none() && is_default_server && openai_section.base_url.is_none() {
            let from_variable = self.variables.get("OPENAI_API_KEY").map(|key| key.trim());
            preset.api_key = openai_section.api_key.filter(|key| from_variable == Some(key.expose()));
        }
        Ok(Provider { name, settings: preset })
    }

    /// The preset whose server is at this address, or else a nameless one.
    fn preset_at(&self, server: &Address) -> Provider<'_> {
        // On this machine, a port says too little: it may be a paid gateway's.
        if !server.is_loopback() {
            for (name, preset) in &self.catalogue.providers {
                if preset.base_url.as_ref().is_some_and(|url| url.same_server(server)) {
                    return Provider { name: Some(name.as_str()), settings: preset.clone() };
                }
            }
        }
        Provider {
            name: None,
            settings: ModelSettings { local: Some(server.is_loopback()), ..ModelSettings::default() },
        }
    }

    fn preset_address(&self, provider: &Provider<'_>) -> Option<&Address> {
        self.catalogue.providers.get(provider.name?)?.base_url.as_ref()
    }

    /// Splits `PROVIDER:ID`. A colon after anything else belongs to the id, as in `llama3:8b`.
    fn split<'n>(&self, name: &'n str) -> Option<(&'n str, &'n str)> {
        let (provider, id) = name.split_once(':').unwrap_or((name, ""));
        let is_known =
            self.catalogue.providers.contains_key(provider) || self.settings.providers.contains_key(provider);
        if is_known { Some((provider, id)) } else { None }
    }

    /// The user's section for the provider `name`, over its preset.
    fn provider_settings(&self, name: &str) -> ModelSettings {
        let preset = self.catalogue.providers.get(name);
        let Some(section) = self.settings.providers.get(name) else { return preset.cloned().unwrap_or_default() };
        let local = section.base_url.as_ref().map(Address::is_loopback);
        section.over(preset.unwrap_or(&ModelSettings { local, ..ModelSettings::default() }))
    }

    /// `api_key`, or else the value of the variable that `key_env` names. A value that is invalid fails either way.
    fn key(&self, settings: &ModelSettings) -> Result<Option<Secret>, String> {
        let mut from_variable = None;
        if let Some(name) = &settings.key_env
            && let Some(value) = self.variables.get(name)
        {
            let key = Secret::try_from(value.clone()).map_err(|problem| format!("{name}: {problem}"))?;
            from_variable = Some(key);
        }
        Ok(settings.api_key.clone().or(from_variable))
    }

    /// A key that is invalid counts, so that its fault is reported.
    fn has_key(&self, provider: &str) -> bool {
        let settings = self.provider_settings(provider);
        settings.key_command.is_some() || !matches!(self.key(&settings), Ok(None))
    }
}

/// The part of `model` that says how its server is reached.
fn server_settings(model: &ModelSettings) -> ModelSettings {
    ModelSettings {
        base_url: model.base_url.clone(),
        api_key: model.api_key.clone(),
        key_env: model.key_env.clone(),
        key_command: model.key_command.clone(),
        key_lifetime: model.key_lifetime,
        key_timeout: model.key_timeout,
        bearer: model.bearer,
        api: model.api,
        dialect: model.dialect,
        headers: model.headers.clone(),
        ..ModelSettings::default()
    }
}

/// An id that goes into a request's path must not lead to another endpoint.
fn check_id_for_path(id: &str) -> Result<(), String> {
    if id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.@".contains(letter)) {
        return Ok(());
    }
    Err(format!("{id} is not an id of Claude on Vertex. Write it like claude-opus-5-5."))
}
