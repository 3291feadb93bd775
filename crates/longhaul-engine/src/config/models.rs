//! Which model a name in the settings stands for.

use longhaul_core::settings::{Catalogue, Profile, Settings};

use super::Config;
use crate::{Error, Result};

impl Config {
    /// The presets, windows and prices, with the user's own laid over the built-in ones.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The model that a tier, a name or an id stands for.
    pub fn model(&self, name: &str) -> Result<Profile> {
        let profile = self.resolve(&self.settings, name)?;
        if self.membership.is_some() { self.restrict_for_member(profile, name) } else { Ok(profile) }
    }

    pub(super) fn resolve(&self, settings: &Settings, name: &str) -> Result<Profile> {
        match self.catalogue.resolve(settings, &self.variables, name) {
            Ok(profile) => Ok(profile),
            Err(problem) if self.untrusted().is_empty() => Err(Error::Setup(problem)),
            Err(problem) => Err(Error::Setup(format!(
                "{problem} This folder's own settings and .env count only after `longhaul trust`."
            ))),
        }
    }

    /// The model that takes the steps.
    pub fn acting_model(&self) -> Result<Profile> {
        self.model(self.settings.roles.act.as_deref().unwrap_or("default"))
    }

    /// Whether the user has chosen a model or given a key, even if wrongly.
    pub fn names_a_model(&self) -> bool {
        let Settings { model, providers, tiers, roles, .. } = &self.settings;
        let has_name = model.id.is_some() || tiers.default.is_some() || roles.act.is_some();
        let has_server = model.base_url.is_some() || providers.contains_key("openai");
        has_name || has_server || self.acting_model().is_ok()
    }
}
