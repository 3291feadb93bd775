//! Finding a system's file, and making a checked system of it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use longhaul_core::settings::Source;
use longhaul_core::system::{BUILT_IN, Fault, System};
use longhaul_core::text::{self, is_name};
use longhaul_core::yaml::{self, YamlError};

use crate::config::Config;
use crate::config::packages::Kind;
use crate::disk::{read_text, write_whole};
use crate::infiagent::{Host, find_library, read_library};
use crate::{Error, Result};

pub(crate) const DEFAULT: &str = "cowork";
const EXTENSIONS: [&str; 2] = ["yaml", "yml"];
pub(crate) const TIERS: [&str; 3] = ["fast", "default", "strong"];
const MAX_PROMPT_BYTES: usize = 256 << 10;
const MAX_FAULTS_SHOWN: usize = 20;

/// Where a system is defined.
#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl Origin {
    /// The YAML.
    pub fn source(&self) -> Result<String> {
        match self {
            Self::BuiltIn(source) => Ok((*source).to_owned()),
            Self::File(file) => read_text(file),
        }
    }
}

/// The file that defines the system at `path`, which is that file or its folder.
fn definition(path: &Path) -> Option<PathBuf> {
    let in_folder = EXTENSIONS.iter().map(|extension| path.join("system").with_extension(extension));
    in_folder.chain([path.to_owned()]).find(|file| file.is_file())
}

/// A system's name where it gives none: its file's, or its folder's.
fn name_of(file: &Path) -> String {
    let own = file.file_stem().filter(|stem| *stem != "system");
    own.or_else(|| file.parent()?.file_name()).unwrap_or_default().to_string_lossy().into_owned()
}

/// The name of the system that `path` is, as a folder or as a file that has agents.
pub(crate) fn name_at(path: &Path) -> Option<String> {
    let file = definition(path).filter(|file| has_extension(file, &EXTENSIONS))?;
    let has_agents = yaml::line_of(&read_text(&file).ok()?, "agents").is_some();
    (has_agents || path.is_dir()).then(|| name_of(&file))
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

impl Config {
    /// The folders in which systems are found by name: the home's, and the workspace's.
    pub fn system_folders(&self) -> [PathBuf; 2] {
        self.package_folders(Kind::System)
    }

    /// Every system that can be named. The workspace's hide the home's, and those the built-in ones.
    pub fn systems(&self) -> BTreeMap<String, Origin> {
        let built_in = BUILT_IN.iter().map(|(name, source)| ((*name).to_owned(), Origin::BuiltIn(source)));
        let entries = self.system_folders().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let files =
            entries.filter_map(|entry| definition(&entry.path())).filter(|file| has_extension(file, &EXTENSIONS));
        built_in.chain(files.map(|file| (name_of(&file).to_lowercase(), Origin::File(file)))).collect()
    }

    /// The system with this name or path, or else the one that the settings choose, with its prompts put together.
    pub fn system(&self, named: Option<&str>) -> Result<System> {
        let named = named.or(self.settings.system.as_deref()).unwrap_or(DEFAULT);
        let mut known = self.systems();
        let missing = |known: &BTreeMap<String, Origin>| {
            let names = Vec::from_iter(known.keys().map(String::as_str)).join(", ");
            Error::Setup(format!(
                "`{named}` is neither a system's name nor a file, or a folder with a system.yaml. The systems are: {names}."
            ))
        };
        let by_path = || definition(&self.workspace.join(named)).filter(|_| self.tenancy.is_none()).map(Origin::File);
        let library = || if self.tenancy.is_none() { find_library(&self.workspace.join(named)) } else { Ok(None) };
        let found = known.remove(&named.to_lowercase()).or_else(by_path).or_else(|| self.by_own_name(&known, named));
        match found {
            Some(origin) => self.load_system(origin, true),
            None => {
                let folder = library()?.ok_or_else(|| missing(&known))?;
                let workspace = self.open_workspace()?;
                let host = Host { settings: &self.settings, extensions: &self.extensions, workspace: &workspace };
                self.checked(read_library(&folder, &host)?, &folder.to_string_lossy(), "", None, true)
            }
        }
    }

    /// The one of `known` whose `name:` is `named`, where its file is called something else.
    fn by_own_name(&self, known: &BTreeMap<String, Origin>, named: &str) -> Option<Origin> {
        known
            .values()
            .find(|origin| {
                self.load_system((*origin).clone(), false).is_ok_and(|system| system.name.eq_ignore_ascii_case(named))
            })
            .cloned()
    }

    /// Whether the system at `path` can be installed. The models, skills and servers that it needs can follow.
    pub(crate) fn sound_system(&self, path: &Path) -> Result<()> {
        let file = definition(path).unwrap_or_else(|| path.to_owned());
        if file == path
            && yaml::parse::<System>("", &read_text(path)?).is_ok_and(|system| {
                system.agents.values().any(|agent| !agent.include.is_empty()) || !system.include.is_empty()
            })
        {
            return Err(Error::Input(format!(
                "{} includes other files. Put them in one folder with it as system.yaml, and add that.",
                path.display()
            )));
        }
        self.load_system(Origin::File(file), false).map(drop)
    }

    fn load_system(&self, origin: Origin, checks_needs: bool) -> Result<System> {
        let source = origin.source()?;
        let (origin, file) = match origin {
            Origin::BuiltIn(_) => ("a built-in system".to_owned(), None),
            Origin::File(file) => (file.display().to_string(), Some(file)),
        };
        self.parse_system(&origin, &source, file, checks_needs)
    }

    /// Checks `source` as the system `name` in the home, or for a server's member in their own. With `saves`, stores it there.
    pub fn submit_system(&self, name: &str, source: &str, saves: bool) -> Result<()> {
        if !is_name(name) {
            return Err(Error::Input(
                "A system's name is ASCII letters, digits, _ and -, starting with a letter.".to_owned(),
            ));
        }
        let folder = self.own_packages(Kind::System);
        let existing =
            std::fs::read_dir(&folder).into_iter().flatten().flatten().filter_map(|entry| definition(&entry.path()));
        let existing = existing
            .filter(|file| has_extension(file, &EXTENSIONS))
            .find(|file| name_of(file).eq_ignore_ascii_case(name));
        // On its own, `system.yaml` would take its folder's name.
        let fresh =
            || folder.join(if name == "system" { "system/system.yaml".to_owned() } else { format!("{name}.yaml") });
        let file = existing.unwrap_or_else(fresh);
        self.parse_system(&format!("{name}.yaml"), source, Some(file.clone()), true)?;
        if saves { write_whole(&file, source) } else { Ok(()) }
    }

    fn parse_system(&self, origin: &str, source: &str, file: Option<PathBuf>, checks_needs: bool) -> Result<System> {
        let system: System = yaml::parse(origin, source)?;
        if system.foreign.is_some() {
            return Err(Error::Setup(format!("{origin}: `foreign` is not a key of a system.")));
        }
        self.checked(system, origin, source, file, checks_needs)
    }

    /// `system`, completed from its `file`, or its faults with their lines in `source`.
    fn checked(
        &self,
        mut system: System,
        origin: &str,
        source: &str,
        file: Option<PathBuf>,
        checks_needs: bool,
    ) -> Result<System> {
        if let Some(file) = file.as_ref().filter(|_| system.name.is_empty()) {
            system.name = name_of(file).replace('@', "-");
        }
        if let Some(first) =
            system.agents.keys().next().filter(|_| system.entry.is_empty() && system.topology.is_none())
        {
            system.entry = first.clone();
        }
        let mut faults = system.faults(&Vec::from_iter(self.extensions.tools.keys().map(String::as_str)));
        faults.extend(checks_needs.then(|| self.unmet_needs(&system)).into_iter().flatten());
        faults.extend(self.compose_prompts(&mut system, file.as_deref().and_then(Path::parent)));
        if faults.is_empty() {
            return Ok(system);
        }
        let place = |Fault { path, problem }| YamlError {
            origin: origin.to_owned(),
            line: yaml::line_of(source, &path),
            problem,
        };
        let mut errors = Vec::from_iter(faults.into_iter().take(MAX_FAULTS_SHOWN).map(place));
        errors.sort_by_key(|error| error.line);
        Err(Error::Setup(Vec::from_iter(errors.iter().map(YamlError::to_string)).join("\n")))
    }

    /// The models, MCP servers and skills that `system` names and that are not to be had here.
    fn unmet_needs(&self, system: &System) -> Vec<Fault> {
        let (mut faults, skills) = (Vec::new(), std::cell::LazyCell::new(|| self.skills().found));
        let servers =
            Vec::from_iter(self.settings.mcp_servers.keys().map(|name| longhaul_tools::mcp::group_name(name)));
        for (name, agent) in &system.agents {
            let is_served =
                |tool: &String| servers.iter().any(|server| tool == server || tool.starts_with(&format!("{server}__")));
            for (index, tool) in
                agent.tools.iter().enumerate().filter(|(_, tool)| tool.starts_with("mcp__") && !is_served(tool))
            {
                faults.push(Fault::unknown(
                    format!("agents/{name}/tools/{index}"),
                    "MCP server in the settings for",
                    tool,
                    servers.iter().map(String::as_str),
                ));
            }
            for (index, skill) in
                agent.skills.iter().enumerate().filter(|(_, skill)| *skill != "*" && !skills.contains_key(*skill))
            {
                faults.push(Fault::unknown(
                    format!("agents/{name}/skills/{index}"),
                    "skill",
                    skill,
                    skills.keys().map(String::as_str),
                ));
            }
            let act = ("roles/act".to_owned(), agent.roles.act.as_deref());
            let roles = agent.roles.all().into_iter().skip(1).map(|(role, model)| (format!("roles/{role}"), model));
            for (key, model) in [("model".to_owned(), agent.model.as_deref()), act].into_iter().chain(roles) {
                faults.extend(
                    model
                        .and_then(|model| self.model_problem(model))
                        .map(|problem| Fault::new(format!("agents/{name}/{key}"), problem)),
                );
            }
        }
        faults
    }

    fn model_problem(&self, model: &str) -> Option<String> {
        let names = || TIERS.into_iter().chain(self.settings.models.keys().map(String::as_str));
        if names().any(|name| name == model) {
            return None;
        }
        let providers = || self.catalogue().providers.keys().chain(self.settings.providers.keys()).map(String::as_str);
        let prefix = model
            .split_once(':')
            .map(|(prefix, _)| prefix)
            .filter(|prefix| !prefix.contains(char::is_numeric) && !providers().any(|known| known == *prefix));
        if let Some(meant) = prefix.and_then(|prefix| {
            providers().find(|known| known.len() > 4 && strsim::damerau_levenshtein(known, prefix) == 1)
        }) {
            return Some(format!("`{model}` starts with no known provider; the nearest is `{meant}`"));
        }
        // Any other word would be sent to the server as an id, and fail only there.
        let is_word = model.chars().all(|letter| letter.is_alphabetic() || letter.is_whitespace());
        match self.model(model) {
            Err(error) => Some(error.to_string()),
            // A system loads without trust, so it must not start a program by itself.
            Ok(profile) if !matches!(profile.source, Source::Server(_)) => Some(format!(
                "a system cannot name `{model}` itself; give it a name under `models:` in the settings, and use that"
            )),
            Ok(profile) if is_word && self.acting_model().is_ok_and(|acting| acting.id != profile.id) => {
                let nearest = text::nearest(model, names()).unwrap_or_default();
                Some(format!(
                    "`{model}` is no tier and no model in the settings; the nearest is `{nearest}`. If it is a model's id, write it as PROVIDER:{model}"
                ))
            }
            Ok(_) => None,
        }
    }

    /// Joins the shared text and the included files into each agent's prompt, so that a run needs the files no more.
    fn compose_prompts(&self, system: &mut System, folder: Option<&Path>) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut compose = |at: &str, shared: &str, include: &mut Vec<String>, prompt: &str| {
            let mut parts = vec![shared.to_owned()];
            for (index, name) in std::mem::take(include).iter().enumerate() {
                match self.included(folder, name) {
                    Ok(text) => parts.push(text),
                    Err(problem) => faults.push(Fault::new(format!("{at}include/{index}"), problem)),
                }
            }
            let parts = parts.iter().map(String::as_str).chain([prompt]).map(str::trim).filter(|part| !part.is_empty());
            let whole = Vec::from_iter(parts).join("\n\n").replace("\r\n", "\n");
            if whole.len() > MAX_PROMPT_BYTES {
                faults.push(Fault::new(
                    format!("{at}prompt"),
                    format!("a prompt is at most {} KB", MAX_PROMPT_BYTES >> 10),
                ));
                return String::new();
            }
            self.mask(whole)
        };
        let shared = compose("", "", &mut system.include, &std::mem::take(&mut system.prompt));
        for (name, agent) in &mut system.agents {
            let at = format!("agents/{name}/");
            agent.prompt = compose(&at, &shared, &mut agent.include, &agent.prompt);
            agent.small_prompt = compose(&format!("{at}small_"), "", &mut Vec::new(), &agent.small_prompt);
        }
        faults
    }

    /// Only text in the system's own folder, or a system from elsewhere could put any file of the user's in a prompt.
    fn included(&self, folder: Option<&Path>, name: &str) -> std::result::Result<String, String> {
        let unreadable = |error: std::io::Error| format!("cannot read {name}: {error}");
        let folder = dunce::canonicalize(folder.ok_or("a built-in system has no files")?).map_err(unreadable)?;
        let (relative, outside) = (PathBuf::from(name.replace('\\', "/")), || {
            format!("{name} is not a .md or .txt file within the system's folder")
        });
        // The same words whether or not something outside exists.
        let is_plain = relative.is_relative() && !relative.components().any(|part| part == Component::ParentDir);
        let file = dunce::canonicalize(folder.join(relative))
            .map_err(|error| if is_plain { unreadable(error) } else { outside() })?;
        if !file.starts_with(&folder) || !has_extension(&file, &["md", "txt"]) {
            return Err(outside());
        }
        let is_shared = !self.system_folders().iter().any(|own| file.starts_with(own));
        if let Some(reason) =
            self.open_workspace().ok().filter(|_| is_shared).and_then(|workspace| workspace.protection(&file))
        {
            return Err(format!("{name} is off limits: {reason}"));
        }
        Some(read_text(&file).map_err(|error| error.to_string())?)
            .filter(|text| !text.trim().is_empty())
            .ok_or(format!("{name} is empty"))
    }
}
