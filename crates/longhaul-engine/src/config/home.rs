//! Runs on behalf of a server's member, who must reach nothing of anybody else's.
//!
//! A member has a home of their own, so their journal, search index, memory, schedules and grants are apart from the
//! start. What is left to do here is to narrow the settings, and to seal the sandbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use longhaul_core::settings::{Layers, Profile, Secret, Source};
use longhaul_core::usage::Usage;

use crate::config::Config;
use crate::config::grants::Grants;
use crate::config::systems::TIERS;
use crate::disk::{existing_folder, read_if_there};
use crate::extension::Extensions;
use crate::{Error, Result};

/// What the admin allows a member, which may change at any time.
pub trait Terms: Send + Sync {
    fn shares_keys(&self) -> bool;
    /// Why no request may be made now, to a model whose price is known or not.
    fn refusal(&self, is_priced: bool) -> Option<String>;
    fn charge(&self, usage: Usage);
}

pub struct Member {
    pub id: u64,
    /// Within the admin's home. The member's own home and caches go in it, and their workspaces may.
    pub folder: PathBuf,
    /// The admin's, which no command of the member's can read.
    pub admin_workspace: PathBuf,
    /// The admin's `KEY=VALUE` settings, on top of those in the admin's home.
    pub admin_flags: Vec<String>,
    pub terms: Arc<dyn Terms>,
}

/// Where runs are kept, and whose they are.
#[derive(Clone)]
pub(crate) struct Home {
    pub(crate) path: PathBuf,
    pub(crate) tenancy: Option<Arc<Tenancy>>,
    pub(crate) extensions: Arc<Extensions>,
    /// They may have come in flags of the process, which no run's settings have.
    pub(crate) store_keys: Arc<[String]>,
}

pub(crate) struct Tenancy {
    pub(crate) admin_home: PathBuf,
    pub(crate) member: Member,
}

impl Tenancy {
    pub(crate) fn caches(&self) -> PathBuf {
        self.member.folder.join("cache")
    }
}

impl Home {
    pub(crate) fn own(path: &Path) -> Self {
        Self { path: path.to_owned(), tenancy: None, extensions: Arc::default(), store_keys: Arc::default() }
    }

    pub(crate) fn terms(&self) -> Option<Arc<dyn Terms>> {
        self.tenancy.as_ref().map(|tenancy| Arc::clone(&tenancy.member.terms))
    }

    /// `flags` are layers of `KEY=VALUE`, lowest first.
    pub(crate) fn config(&self, workspace: &Path, flags: &[Vec<String>]) -> Result<Config> {
        let mut config = match &self.tenancy {
            None => Config { extensions: Arc::clone(&self.extensions), ..Config::load(&self.path, workspace, flags)? },
            Some(tenancy) => self.member_config(tenancy, workspace, flags)?,
        };
        config.secrets = config.secrets.with(self.store_keys.iter().map(String::as_str));
        Ok(config)
    }

    fn member_config(&self, tenancy: &Arc<Tenancy>, workspace: &Path, flags: &[Vec<String>]) -> Result<Config> {
        // A member's commands can write to the workspace, so no setting is read from there.
        let admin = &tenancy.admin_home;
        let broken = |_| Error::Setup("The server's own settings cannot be read. Tell its admin.".to_owned());
        let mut config =
            Config::load(admin, admin, std::slice::from_ref(&tenancy.member.admin_flags)).map_err(broken)?;
        config.offered = config.named_models();
        let shares_keys = tenancy.member.terms.shares_keys();
        config.layers.narrow_for_member(shares_keys);
        config.variables.retain(|_, _| shares_keys);

        let source = read_if_there(&self.path.join("config.yaml"))?;
        check_yaml(&source)?;
        config.layers.add_yaml(SETTINGS, &source)?;
        flags.iter().try_for_each(|flags| config.layers.add_flags(flags))?;
        config.settings = config.layers.settings().map_err(Error::Setup)?;
        if !shares_keys {
            // An empty key keeps the search tool from looking among the server's variables.
            config.settings.web.api_key = config.settings.web.api_key.or(Secret::try_from(String::new()).ok());
        }
        config.secrets = config.secrets.with(config.settings.keys().iter().map(String::as_str));
        (config.home, config.workspace) = (self.path.clone(), existing_folder(workspace)?);
        (config.grants, config.requests) = (Grants::load(&self.path, &config.workspace)?, Vec::new());
        config.tenancy = Some(Arc::clone(tenancy));
        Ok(config)
    }
}

impl Config {
    fn named_models(&self) -> Vec<Profile> {
        let settings = &self.settings;
        let roles = settings.roles.all().into_iter().filter_map(|(_, name)| name);
        let others = settings.models.keys().chain(&settings.fallback).chain(&settings.subagent_model);
        TIERS
            .into_iter()
            .chain(roles)
            .chain(others.map(String::as_str))
            .filter_map(|name| self.model(name).ok())
            .collect()
    }

    /// A member's model, however they came to name it: no file or program that the admin has not set up, and never
    /// at another model's price.
    pub(crate) fn vouch_for(&self, mut profile: Profile, name: &str) -> Result<Profile> {
        let offered =
            self.offered.iter().find(|offered| (&offered.source, &offered.id) == (&profile.source, &profile.id));
        profile.settings.price = match (offered, &profile.source) {
            (Some(offered), _) => offered.settings.price,
            (None, Source::Script(file)) if crate::config::demos::script(file).is_some() => profile.settings.price,
            (None, Source::Server(_)) => {
                let mut unpriced = self.settings.clone();
                unpriced.models.values_mut().chain([&mut unpriced.model]).for_each(|section| section.price = None);
                self.resolve(&unpriced, name)?.settings.price
            }
            (None, _) => return Err(Error::Forbidden(format!("Only the server's admin can set up {}.", profile.name))),
        };
        Ok(profile)
    }
}

pub(crate) const SETTINGS: &str = "your settings";

pub(crate) fn check_yaml(source: &str) -> Result<()> {
    let mut own = Layers::default();
    own.add_yaml(SETTINGS, source)?;
    own.check_for_member().map_err(Error::Forbidden)
}
