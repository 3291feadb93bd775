//! Which model a name in the settings stands for.

use std::collections::BTreeMap;

use longhaul_core::settings::{Catalogue, Cloud, Profile, Settings};

use super::Config;
use super::systems::TIERS;
use crate::{Error, Result};

impl Config {
    /// The presets, windows and prices, with the user's own laid over the built-in ones.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The model that a tier, a name or an id stands for.
    pub fn model(&self, name: &str) -> Result<Profile> {
        let profile = self.resolve(&self.settings, name)?;
        self.check_chatgpt_plan(&profile)?;
        if self.membership.is_some() { self.restrict_for_member(profile, name) } else { Ok(profile) }
    }

    pub(super) fn resolve(&self, settings: &Settings, name: &str) -> Result<Profile> {
        match self.catalogue.resolve(settings, &self.with_cloud_variables(), name) {
            Ok(profile) => Ok(profile),
            Err(problem) if self.untrusted().is_empty() => Err(Error::Setup(problem)),
            Err(problem) => Err(Error::Setup(format!(
                "{problem} This folder's own settings and .env count only after `longhaul trust`."
            ))),
        }
    }

    /// The variables in force, and those that go into clouds' addresses. The latter are not read from `.env`, where an
    /// `AWS_REGION` is usually meant for the project's own code.
    fn with_cloud_variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.variables.clone();
        for name in self.catalogue.clouds.values().flat_map(Cloud::variable_names) {
            if let Ok(value) = std::env::var(name)
                && !value.trim().is_empty()
            {
                variables.insert(name.to_owned(), value.trim().to_owned());
            }
        }
        variables
    }

    /// The settings, such as `region`, that the address of `provider` still needs.
    pub fn missing_address_settings(&self, provider: &str) -> Vec<&'static str> {
        let Some(cloud) = self.catalogue.clouds.get(provider) else { return Vec::new() };
        let section = self.settings.providers.get(provider).cloned().unwrap_or_default();
        if section.base_url.is_some() {
            return Vec::new();
        }
        cloud.missing(&section, &self.with_cloud_variables())
    }

    /// The model that takes the steps.
    pub fn acting_model(&self) -> Result<Profile> {
        self.model(self.settings.roles.act.as_deref().unwrap_or("default"))
    }

    /// The tiers, and every name that the settings give for a model. Some may not be usable, and some come twice.
    pub(crate) fn model_names(&self) -> Vec<String> {
        let settings = &self.settings;
        let mut names = TIERS.map(String::from).to_vec();
        names.extend(settings.roles.all().into_iter().filter_map(|(_, name)| name).map(String::from));
        names.extend(settings.models.keys().chain(&settings.fallback).chain(&settings.subagent_model).cloned());
        let tiers = &settings.tiers;
        names.extend([&tiers.fast, &tiers.default, &tiers.strong].into_iter().flatten().cloned());

        for (provider, section) in &settings.providers {
            // A cloud's model is not in use until it is chosen, since that would lend its login to members.
            if let Some(id) = &section.id
                && !self.catalogue.clouds.contains_key(provider)
            {
                names.push(format!("{provider}:{id}"));
            }
        }
        names
    }

    /// Whether the user has chosen a model or given a key, even if wrongly.
    pub fn names_a_model(&self) -> bool {
        let Settings { model, providers, tiers, roles, .. } = &self.settings;
        let has_name = model.id.is_some() || tiers.default.is_some() || roles.act.is_some();
        let has_server = model.base_url.is_some() || providers.contains_key("openai");
        has_name || has_server || self.acting_model().is_ok()
    }
}
