//! Reads the settings that apply in a workspace.

mod checks;
pub(crate) mod demos;
pub(crate) mod deployment;
pub(crate) mod grants;
pub(crate) mod home;
pub(crate) mod packages;
pub(crate) mod settings_file;
pub(crate) mod systems;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use longhaul_core::secrets::{Secrets, is_secret_name};
use longhaul_core::settings::{Approve, Catalogue, Layers, McpServer, Profile, Settings, flag_sets_a_key, flatten};
use longhaul_core::yaml::YamlError;
use longhaul_tools::{Jobs, Sandbox, Seal, Workspace, command_environment};
use serde_json::{Value, json};

use self::trust::Requests;
use crate::config::grants::Grants;
use crate::config::home::Tenancy;
use crate::disk::{existing_folder, read_if_there, workspace_key};
use crate::extension::Extensions;
use crate::{Error, Result};

pub(crate) static BUILT_IN: LazyLock<Arc<Catalogue>> = LazyLock::new(|| Arc::new(Catalogue::built_in()));
const SHARED_VARIABLES: [&str; 4] = ["PATH", "LANG", "LC_ALL", "TZ"];
const VARIABLES: [&str; 4] = ["OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL", "ANTHROPIC_BASE_URL"];

/// `LONGHAUL_HOME`, or else `longhaul` in the platform's data folder.
pub fn default_home() -> Result<PathBuf> {
    let named = std::env::var_os("LONGHAUL_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = named
        .or_else(|| Some(dirs::data_local_dir()?.join("longhaul")))
        .and_then(|home| std::path::absolute(home).ok());
    home.ok_or_else(|| Error::Setup("There is no data folder to keep runs in. Set LONGHAUL_HOME.".to_owned()))
}

/// The settings of one workspace, from all their sources.
pub struct Config {
    pub(crate) home: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) secrets: Secrets,
    pub(crate) grants: Grants,
    pub(crate) tenancy: Option<Arc<Tenancy>>,
    pub(crate) extensions: Arc<Extensions>,
    /// For a member, the models that the admin has set up.
    pub(crate) offered: Vec<Profile>,
    /// What the workspace's own settings ask for that needs trust, as `KEY = VALUE`.
    pub(crate) requests: Vec<String>,
    /// Those of the requests that are not in force.
    pub(crate) waiting: Vec<String>,
    /// Whether hooks from the workspace's own settings are in force.
    pub(crate) has_workspace_hooks: bool,
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) layers: Layers,
    pub(crate) variables: BTreeMap<String, String>,
}

fn caches(tenancy: Option<&Tenancy>) -> PathBuf {
    tenancy.map_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir), Tenancy::caches)
}

/// Where the commands of a workspace keep their temporary files and caches.
pub(crate) fn sandbox_folder(tenancy: Option<&Tenancy>, workspace: &Path) -> PathBuf {
    caches(tenancy).join("longhaul-sandbox").join(workspace_key(workspace))
}

impl Config {
    /// The settings file of the home, and that of a workspace.
    pub fn files(home: &Path, workspace: &Path) -> [PathBuf; 2] {
        [home.join("config.yaml"), workspace.join(".longhaul").join("config.yaml")]
    }

    /// `flags` are layers of `KEY=VALUE`, lowest first.
    pub fn load(home: &Path, workspace: &Path, flags: &[Vec<String>]) -> Result<Self> {
        let workspace = existing_folder(workspace)?;
        let (mut catalogue, own_catalogue) = (Arc::clone(&BUILT_IN), home.join("models.yaml"));
        if let Some(source) = Some(read_if_there(&own_catalogue)?).filter(|source| !source.is_empty()) {
            Arc::make_mut(&mut catalogue).extend(&own_catalogue.to_string_lossy(), &source)?;
        }

        let mut layers = Layers::new(&catalogue);
        let ([own_file, folder_file], dotenv) = (Self::files(home, &workspace), workspace.join(".env"));
        layers.add_yaml(&own_file.to_string_lossy(), &read_if_there(&own_file)?)?;
        let servers = |file: PathBuf| {
            let origin = file.to_string_lossy().into_owned();
            Ok::<_, Error>((Layers::mcp_file_as_yaml(&origin, &read_if_there(&file)?)?, origin))
        };
        let (source, origin) = servers(home.join("mcp.json"))?;
        layers.add_yaml(&origin, &source).map_err(|error| YamlError { line: None, ..error })?;
        let folder_files = [
            servers(workspace.join(".mcp.json"))?,
            (read_if_there(&folder_file)?, folder_file.to_string_lossy().into_owned()),
        ];
        let own = layers.settings().map_err(Error::Setup)?;
        let mut whole = layers.clone();
        folder_files.iter().try_for_each(|(source, origin)| whole.add_yaml(origin, source))?;
        if whole.settings().is_ok_and(|whole| (&whole.store, &whole.cluster) != (&own.store, &own.cluster)) {
            return Err(Error::Setup(format!(
                "{}: `store` and `cluster` hold for a whole home. Move them to {}.",
                folder_file.display(),
                own_file.display()
            )));
        }
        // Those that are not trusted are still in a file that the agent can read, with their keys.
        let written = whole.settings().unwrap_or_default();
        let grants = Grants::load(home, &workspace)?;
        let mut requests = Requests::default();
        layers = requests.admit_settings(&layers, whole, &folder_files, &grants)?;
        let has_workspace_hooks = layers.settings().is_ok_and(|both| adds_guards(&own, &both));
        let mut flagged = layers.clone();
        flags.iter().try_for_each(|flags| flagged.add_flags(flags))?;
        let named = flagged.settings().map_err(Error::Setup)?;
        let wanted = variable_names(&catalogue, &named);

        // A variable that only a flag names is the user's own choice, and `trust` could not know of it.
        let guarded = &variable_names(&catalogue, &own) | &variable_names(&catalogue, &written);
        let mut variables = dotenv_variables(&dotenv, &(&wanted | &guarded))?;
        let in_file = variables.clone();
        requests.admit_variables(&mut variables, &guarded, &grants);
        layers.add_variables(&dotenv.to_string_lossy(), &variables)?;
        let inherited = wanted.iter().filter_map(|name| set_variable(name, &std::env::var(name).ok()?)).collect();
        layers.add_variables("the environment", &inherited)?;
        deployment::add_variables(&mut layers)?;
        // Also those that are overridden or not trusted: they are still in the file, where a command can print them.
        let mut keys: Vec<String> =
            in_file.iter().chain(&inherited).filter(|(name, _)| is_key(name)).map(|(_, key)| key.clone()).collect();
        variables.extend(inherited);
        flags.iter().try_for_each(|flags| layers.add_flags(flags))?;

        let mut settings = layers.settings().map_err(Error::Setup)?;
        // `python -m` and `npx` run code from the folder that they start in, and the workspace may be a stranger's.
        for (_, server) in settings.mcp_servers.iter_mut().filter(|(name, _)| own.mcp_servers.contains_key(*name)) {
            server.cwd.get_or_insert_with(|| home.to_string_lossy().into_owned());
        }
        let presets = Settings { providers: catalogue.providers.clone().into_iter().collect(), ..Settings::default() };
        for source in [&presets, &named, &own, &written, &settings] {
            keys.extend(source.keys());
        }
        keys.extend([&own, &settings].into_iter().flat_map(deployment::keys).map(str::to_owned));
        let in_force = settings
            .mcp_servers
            .values()
            .flat_map(McpServer::keys)
            .filter_map(|key| longhaul_tools::mcp::expand(key).ok());
        let in_files = written.mcp_servers.values().flat_map(McpServer::keys);
        let in_files = in_files.filter(|key| !key.contains("${")).map(str::to_owned);
        keys.extend(in_force.chain(in_files).filter(|key| !Path::new(key).exists()));
        let secret_variables = std::env::vars_os().filter(|(name, _)| is_secret_name(&name.to_string_lossy()));
        // A variable like `SSH_KEY` may hold only the path of a secret.
        keys.extend(
            secret_variables
                .filter_map(|(_, value)| value.into_string().ok())
                .filter(|value| !Path::new(value).exists()),
        );
        let values = Vec::from_iter(std::env::vars_os().map(|(_, value)| value.to_string_lossy().into_owned()));
        let secrets = Secrets::new(keys.iter().map(String::as_str));
        let secrets = secrets.with_passwords_in(values.iter().map(String::as_str));
        let mut config = Self {
            home: home.to_owned(),
            workspace,
            settings,
            secrets,
            grants,
            tenancy: None,
            extensions: Arc::default(),
            offered: Vec::new(),
            requests: requests.all,
            waiting: requests.waiting,
            has_workspace_hooks,
            catalogue,
            layers,
            variables,
        };
        config.add_system_requests(own.system.as_deref());
        Ok(config)
    }

    /// `text`, with the keys that these settings know of masked.
    pub fn mask(&self, text: String) -> String {
        self.secrets.mask(text)
    }

    /// What the user has allowed in this workspace for good.
    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    /// Whether a `KEY=VALUE` flag may hold a key, and so must never be stored.
    pub fn may_hold_key(&self, flag: &str) -> bool {
        flag_sets_a_key(flag) || self.secrets.occur_in(flag)
    }

    /// Those that can be read without a question, for whatever reason.
    pub(crate) fn allowed_hosts(&self) -> Vec<String> {
        let all = Vec::from_iter((self.settings.approve == Approve::All).then(|| "*".to_owned()));
        [&all[..], &self.settings.web.allow, &self.grants.outside].concat()
    }

    /// The home that no agent may see into: for a server's member, the admin's, which has theirs in it.
    pub(crate) fn outermost_home(&self) -> &Path {
        self.tenancy.as_ref().map_or(&self.home, |tenancy| &tenancy.admin_home)
    }

    /// Where skills are copied to, so that agents can read them.
    pub(crate) fn skill_copies(&self) -> PathBuf {
        caches(self.tenancy.as_deref()).join("longhaul-skills")
    }

    /// The workspace's files, as far as agents may see them.
    pub fn open_workspace(&self) -> Result<Workspace> {
        let sandbox = &self.settings.sandbox;
        let readable = [&sandbox.readable[..], &sandbox.writable, &self.grants.readable].concat();
        Workspace::open(&self.workspace, &self.home, self.secrets.clone(), &self.settings.hidden, &readable)
            .map_err(|error| Error::Setup(format!("Cannot open the workspace {}: {error}", self.workspace.display())))
    }

    pub(crate) fn sandbox(&self, workspace: &Workspace) -> Sandbox {
        let mut settings = self.settings.sandbox.clone();
        settings.network |= self.grants.network;
        let scratch = sandbox_folder(self.tenancy.as_deref(), &self.workspace);
        let seal = |tenancy: &Arc<Tenancy>| Seal {
            workspace: self.workspace.clone(),
            skills: self.skill_copies(),
            private: vec![tenancy.member.admin_workspace.clone(), tenancy.admin_home.clone()],
        };
        Sandbox::new(settings, workspace.clone(), scratch).with_seal(self.tenancy.as_ref().map(seal))
    }

    fn command_environment(&self) -> Vec<(OsString, OsString)> {
        // The server's variables are the admin's.
        let is_shared =
            |name: &OsString| self.tenancy.is_none() || SHARED_VARIABLES.iter().any(|shared| name == shared);
        let inherited = std::env::vars_os().filter(|(name, _)| is_shared(name));
        command_environment(inherited, &self.settings.shell.pass_env, &self.secrets)
    }

    pub(crate) fn jobs(&self, folder: PathBuf) -> Jobs {
        Jobs::new(folder, self.command_environment(), self.settings.shell.clone())
    }

    /// What runs hooks. Those that were written for Claude Code find their scripts through its variable.
    pub(crate) fn hook_jobs(&self) -> Jobs {
        let mut environment = self.command_environment();
        environment.push(("CLAUDE_PROJECT_DIR".into(), self.workspace.clone().into_os_string()));
        Jobs::new(PathBuf::new(), environment, self.settings.shell.clone())
    }

    /// Every setting that has a value: its dotted key, the value with secrets masked, and where it was set.
    pub fn entries(&self) -> Vec<(String, Value, String)> {
        let entry = |(key, value): (String, Value)| {
            let origin = self.layers.origin(&key).unwrap_or("default").to_owned();
            (key, value, origin)
        };
        flatten(&json!(self.settings.without_secrets())).into_iter().map(entry).collect()
    }

    /// The settings in force, with their keys masked.
    pub fn settings(&self) -> Settings {
        self.settings.without_secrets()
    }

    /// The presets, windows and prices, with the user's own laid over the built-in ones.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The model that a tier, a name or an id stands for.
    pub fn model(&self, name: &str) -> Result<Profile> {
        let profile = self.resolve(&self.settings, name)?;
        if self.tenancy.is_some() { self.vouch_for(profile, name) } else { Ok(profile) }
    }

    pub(crate) fn resolve(&self, settings: &Settings, name: &str) -> Result<Profile> {
        self.catalogue.resolve(settings, &self.variables, name).map_err(|problem| {
            if self.untrusted().is_empty() {
                return Error::Setup(problem);
            }
            Error::Setup(format!("{problem} This folder's own settings and .env count only after `longhaul trust`."))
        })
    }

    /// The model that takes the steps.
    pub fn acting_model(&self) -> Result<Profile> {
        self.model(self.settings.roles.act.as_deref().unwrap_or("default"))
    }

    /// Whether the user has chosen a model or given a key, even if wrongly.
    pub fn names_a_model(&self) -> bool {
        let Settings { model, providers, tiers, roles, .. } = &self.settings;
        let named = model.id.as_ref().or(tiers.default.as_ref()).or(roles.act.as_ref()).is_some();
        named || model.base_url.is_some() || providers.contains_key("openai") || self.acting_model().is_ok()
    }
}

/// The variables that can set up a model under these `settings`. No other is ever read from `.env`.
fn variable_names<'a>(catalogue: &'a Catalogue, settings: &'a Settings) -> BTreeSet<&'a str> {
    let sections = catalogue.providers.values().chain(settings.model_sections());
    sections.filter_map(|section| section.key_env.as_deref()).chain(VARIABLES).collect()
}

/// Whether `both`, the user's `own` settings with a workspace's on top, has a guard that those alone have not.
fn adds_guards(own: &Settings, both: &Settings) -> bool {
    let mut hooks = both.hooks.clone();
    hooks.notification.clone_from(&own.hooks.notification);
    hooks != own.hooks
}

fn is_key(variable: &str) -> bool {
    variable == "OPENAI_API_KEY" || !VARIABLES.contains(&variable)
}

/// An empty variable counts as unset.
fn set_variable(name: &str, value: &str) -> Option<(String, String)> {
    (!value.trim().is_empty()).then(|| (name.to_owned(), value.trim().to_owned()))
}

/// Line by line, so that what other programs keep in the file cannot get in the way, however it is written.
fn dotenv_variables(path: &Path, wanted: &BTreeSet<&str>) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    for (line, number) in read_if_there(path)?.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let line = line.trim().trim_start_matches("export ").trim_start();
        let (name, rest) = line
            .split_at(line.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(line.len()));
        let Some(name) = wanted.iter().find(|wanted| wanted.eq_ignore_ascii_case(name)) else { continue };
        // The parser's own error would quote the line, key and all; and it takes an unknown `$NAME` as nothing.
        let literal = !rest.contains('$') || rest.trim_start_matches([' ', '=']).starts_with('\'');
        let Some(Ok((_, value))) =
            dotenvy::from_read_iter(format!("{name}{rest}").as_bytes()).next().filter(|_| literal)
        else {
            let problem =
                format!("write it as {name}=VALUE, with single quotes around a value that has spaces or a `$`");
            return Err(Error::Setup(format!("{}, line {number}: {problem}", path.display())));
        };
        variables.extend(set_variable(name, &value));
    }
    Ok(variables)
}
