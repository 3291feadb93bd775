//! The settings of a server's member, who must reach nothing of anybody else's.
//!
//! A member has a home of their own, so their journal, search index, memory, schedules and grants are apart from the
//! start. What is left to do here is to narrow the settings and the models.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use longhaul_core::settings::{Layers, Profile, Secret, Settings, Source};

use super::grants::Grants;
use super::home::Membership;
use super::load::settings_with_flags;
use super::systems::TIERS;
use super::trust::Requests;
use super::{Config, SETTINGS_FILE, demos};
use crate::disk::{existing_folder, read_if_there};
use crate::{Error, Result};

/// How messages name a member's settings file, whose path is none of their business.
pub(super) const MEMBER_ORIGIN: &str = "your settings";

/// Refuses the text of a settings file if it has something that a member may not set.
pub(super) fn check_member_settings(source: &str) -> Result<()> {
    let mut layers = Layers::default();
    layers.add_yaml(MEMBER_ORIGIN, source)?;
    layers.check_for_member().map_err(Error::Forbidden)
}

impl Config {
    /// What a member inherits of the admin's settings, with the file in the member's own `home` and `flags` on top.
    /// No setting is read from the workspace, since a member's commands can write there.
    pub(super) fn load_for_member(
        membership: &Arc<Membership>,
        home: &Path,
        workspace: &Path,
        flags: &[Vec<String>],
    ) -> Result<Self> {
        let admin_flags = std::slice::from_ref(&membership.member.admin_flags);
        let mut config = Self::load(&membership.admin_home, &membership.admin_home, admin_flags)
            .map_err(|_| Error::Setup("The server's own settings cannot be read. Tell its admin.".to_owned()))?;
        let admin_models = config.named_models();
        config.admin_models = admin_models.values().cloned().collect();

        let shares_keys = membership.member.member_policy.shares_keys();
        config.layers.narrow_for_member(shares_keys);
        if !shares_keys {
            config.variables.clear();
        }

        let source = read_if_there(&home.join(SETTINGS_FILE))?;
        check_member_settings(&source)?;
        config.layers.add_yaml(MEMBER_ORIGIN, &source)?;
        if config.layers.origin("model.id") == Some(MEMBER_ORIGIN) && config.layers.is_inherited("roles.act") {
            // The admin's choice would go before the member's own.
            config.layers.add_flags(&["roles.act=".to_owned()])?;
        }
        config.settings = settings_with_flags(&mut config.layers, flags)?;
        if !shares_keys && config.settings.web.api_key.is_none() {
            // An empty key keeps the search tool from looking among the server's variables.
            config.settings.web.api_key = Secret::try_from(String::new()).ok();
        }
        config.secrets = config.secrets.with(config.settings.keys().iter().map(String::as_str));

        config.home = home.to_owned();
        config.workspace = existing_folder(workspace)?;
        config.grants = Grants::load(home, &config.workspace)?;
        config.requests = Requests::default();
        config.membership = Some(Arc::clone(membership));
        config.drop_unusable_choices(&admin_models);
        Ok(config)
    }

    /// Every usable model that the settings name, by that name.
    fn named_models(&self) -> IndexMap<String, Profile> {
        let mut models = IndexMap::new();
        for name in self.model_names() {
            if let Ok(profile) = self.model(&name) {
                models.insert(name, profile);
            }
        }
        models
    }

    /// Takes away the admin's tiers, roles and fallbacks that this member cannot use. One such model would keep all
    /// their runs from starting. What the member has chosen stays, so that they are told what is wrong with it.
    fn drop_unusable_choices(&mut self, admin_models: &IndexMap<String, Profile>) {
        let before = self.settings.clone();

        // The tiers go first, since the others may name them.
        let mut tiers = before.tiers.clone();
        self.drop_if_unusable("tiers.fast", &mut tiers.fast, admin_models);
        self.drop_if_unusable("tiers.default", &mut tiers.default, admin_models);
        self.drop_if_unusable("tiers.strong", &mut tiers.strong, admin_models);
        self.settings.tiers = tiers;

        let mut settings = self.settings.clone();
        let choices = [
            ("roles.act", &mut settings.roles.act),
            ("roles.checkpoint", &mut settings.roles.checkpoint),
            ("roles.read", &mut settings.roles.read),
            ("roles.vision", &mut settings.roles.vision),
            ("roles.draw", &mut settings.roles.draw),
            ("roles.transcribe", &mut settings.roles.transcribe),
            ("subagent_model", &mut settings.subagent_model),
        ];
        for (key, choice) in choices {
            self.drop_if_unusable(key, choice, admin_models);
        }
        if self.layers.is_inherited("fallback") {
            settings.fallback.retain(|name| self.is_usable_by_member(name, admin_models));
        }
        self.settings = settings;

        // With nothing to take its place, the admin's choice gives the better message.
        if self.acting_model().is_err() {
            self.settings.tiers.default = before.tiers.default;
            self.settings.roles.act = before.roles.act;
        }
    }

    fn drop_if_unusable(&self, key: &str, choice: &mut Option<String>, admin_models: &IndexMap<String, Profile>) {
        let is_unusable = choice.as_deref().is_some_and(|name| !self.is_usable_by_member(name, admin_models));
        if is_unusable && self.layers.is_inherited(key) {
            *choice = None;
        }
    }

    fn is_usable_by_member(&self, name: &str, admin_models: &IndexMap<String, Profile>) -> bool {
        let Ok(profile) = self.model(name) else { return false };
        if TIERS.contains(&name) {
            return true;
        }
        // A bare id follows the default model, which the member may have taken to another server.
        let has_moved = admin_models.get(name).is_some_and(|meant| meant.source != profile.source);
        !has_moved && !self.lacks_admin_key(&profile)
    }

    /// Whether `profile` has no key, at a server to which the admin sends one.
    pub(crate) fn lacks_admin_key(&self, profile: &Profile) -> bool {
        let needs_key =
            self.admin_models.iter().any(|other| other.source == profile.source && other.settings.has_key());
        needs_key && !profile.settings.has_key()
    }

    /// Checks the `profile` that a member's `name` has led to. It may be no file or program that the admin has not set
    /// up, and the member does not choose its price.
    pub(super) fn restrict_for_member(&self, mut profile: Profile, name: &str) -> Result<Profile> {
        if profile.settings.key_command.is_some() && !self.shares_key_command(&profile) {
            return Err(Error::Forbidden(format!(
                "{} needs a key of your own, or one that the admin shares.",
                profile.name
            )));
        }

        let is_same_model = |other: &&Profile| other.source == profile.source && other.id == profile.id;
        if let Some(set_up) = self.admin_models.iter().find(is_same_model) {
            profile.settings.price = set_up.settings.price;
            return Ok(profile);
        }

        match &profile.source {
            Source::Script(file) if demos::script(file).is_some() => {}
            Source::Server(_) => {
                let from_catalogue = self.resolve(&without_prices(&self.settings), name)?;
                profile.settings.price = from_catalogue.settings.price;
            }
            _ => return Err(Error::Forbidden(format!("Only the server's admin can set up {}.", profile.name))),
        }
        Ok(profile)
    }

    /// Whether the admin shares keys and has chosen this command. A preset's alone is not enough: it would lend a
    /// member whatever login to that cloud the server's machine happens to have.
    fn shares_key_command(&self, profile: &Profile) -> bool {
        let shares_keys =
            self.membership.as_ref().is_some_and(|membership| membership.member.member_policy.shares_keys());
        let in_use = self.admin_models.iter().map(|model| &model.settings);
        let mut chosen = in_use.chain(self.settings.model_sections()).chain(self.catalogue.providers.values());
        shares_keys && chosen.any(|settings| settings.key_command == profile.settings.key_command)
    }
}

fn without_prices(settings: &Settings) -> Settings {
    let mut settings = settings.clone();
    for model in settings.models.values_mut().chain([&mut settings.model]) {
        model.price = None;
        model.catalogue_id = None;
    }
    settings
}
