//! Finding a system's file, and making a checked system of it.

mod editing;
mod needs;
mod prompts;
mod removal;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longhaul_core::system::{BUILT_IN, Fault, System};
use longhaul_core::text::is_name;
use longhaul_core::yaml::{self, YamlError};

use self::prompts::compose_prompts;
pub use self::removal::Removal;
use crate::config::Config;
use crate::config::packages::PackageKind;
use crate::disk::{paths_in, read_text, write_atomically};
use crate::infiagent::{LibraryHost, find_library, read_library};
use crate::{Error, Result};

pub(super) const DEFAULT_SYSTEM: &str = "cowork";
pub(crate) const TIERS: [&str; 3] = ["fast", "default", "strong"];
const EXTENSIONS: [&str; 2] = ["yaml", "yml"];
const MAX_FAULTS_SHOWN: usize = 20;

/// Where a system is defined.
#[derive(Debug, Clone, PartialEq)]
pub enum SystemOrigin {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl SystemOrigin {
    /// The YAML.
    pub fn source(&self) -> Result<String> {
        match self {
            Self::BuiltIn(source) => Ok((*source).to_owned()),
            Self::File(file) => read_text(file),
        }
    }
}

/// Whether the models, skills and MCP servers that a system names must be there already.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Check,
    Ignore,
}

/// The text that a system was read from.
struct SystemText<'a> {
    /// What messages call it.
    origin: &'a str,
    yaml: &'a str,
    /// `None` for a built-in system, and for one of InfiAgent's.
    file: Option<&'a Path>,
}

/// The file that defines the system at `path`, which is that file or its folder.
fn definition(path: &Path) -> Option<PathBuf> {
    let in_folder = EXTENSIONS.iter().map(|extension| path.join("system").with_extension(extension));
    in_folder.chain([path.to_owned()]).find(|file| file.is_file())
}

/// The files that define the systems in `folder`.
fn definitions_in(folder: &Path) -> Vec<PathBuf> {
    let paths = paths_in(folder);
    paths.iter().filter_map(|path| definition(path)).filter(|file| has_extension(file, &EXTENSIONS)).collect()
}

/// A system's name where it gives none: its file's, or its folder's.
fn name_of(file: &Path) -> String {
    let name = match file.file_stem() {
        Some(stem) if stem != "system" => Some(stem),
        _ => file.parent().and_then(Path::file_name),
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The name of the system that `path` is, as a folder or as a file that has agents.
pub(super) fn name_at(path: &Path) -> Option<String> {
    let file = definition(path).filter(|file| has_extension(file, &EXTENSIONS))?;
    let source = read_text(&file).ok()?;
    let has_agents = yaml::line_of(&source, "agents").is_some();
    if has_agents || path.is_dir() { Some(name_of(&file)) } else { None }
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

fn includes_files(system: &System) -> bool {
    !system.include.is_empty() || system.agents.values().any(|agent| !agent.include.is_empty())
}

/// One error that lists `faults` in the order of their lines.
fn report_faults(faults: Vec<Fault>, text: &SystemText<'_>) -> Error {
    let mut errors = Vec::new();
    for Fault { path, problem } in faults.into_iter().take(MAX_FAULTS_SHOWN) {
        errors.push(YamlError { origin: text.origin.to_owned(), line: yaml::line_of(text.yaml, &path), problem });
    }
    errors.sort_by_key(|error| error.line);

    let lines: Vec<String> = errors.iter().map(YamlError::to_string).collect();
    Error::Setup(lines.join("\n"))
}

impl Config {
    /// The folders in which systems are found by name: the home's, and the workspace's.
    pub fn system_folders(&self) -> [PathBuf; 2] {
        self.package_folders(PackageKind::System)
    }

    /// Every system that can be named. The workspace's hide the home's, and those the built-in ones.
    pub fn systems(&self) -> BTreeMap<String, SystemOrigin> {
        let mut systems: BTreeMap<String, SystemOrigin> =
            BUILT_IN.iter().map(|(name, source)| ((*name).to_owned(), SystemOrigin::BuiltIn(source))).collect();
        for folder in self.system_folders() {
            for file in definitions_in(&folder) {
                systems.insert(name_of(&file).to_lowercase(), SystemOrigin::File(file));
            }
        }
        systems
    }

    /// The system with this name or path, or else the one that the settings choose, with its prompts put together.
    pub fn system(&self, named: Option<&str>) -> Result<System> {
        let named = named.or(self.settings.system.as_deref()).unwrap_or(DEFAULT_SYSTEM);
        let known = self.systems();
        if let Some(origin) = self.find_system(&known, named) {
            return self.load_system(&origin, Needs::Check);
        }
        if self.membership.is_none()
            && let Some(folder) = find_library(&self.workspace.join(named))?
        {
            return self.load_library(&folder);
        }

        let names = known.into_keys().collect::<Vec<_>>().join(", ");
        Err(Error::Setup(format!(
            "`{named}` is neither a system's name nor a file, or a folder with a system.yaml. The systems are: {names}."
        )))
    }

    /// Takes `named` first as the name of a file among the `known`, then as a path, and last as the `name:` in a file.
    fn find_system(&self, known: &BTreeMap<String, SystemOrigin>, named: &str) -> Option<SystemOrigin> {
        if let Some(origin) = known.get(&named.to_lowercase()) {
            return Some(origin.clone());
        }
        // A member could reach any of the server's files by a path.
        if self.membership.is_none()
            && let Some(file) = definition(&self.workspace.join(named))
        {
            return Some(SystemOrigin::File(file));
        }
        for origin in known.values() {
            if self.load_system(origin, Needs::Ignore).is_ok_and(|system| system.name.eq_ignore_ascii_case(named)) {
                return Some(origin.clone());
            }
        }
        None
    }

    /// Fails if the system at `path` cannot be installed. The models, skills and servers that it needs can follow.
    pub(super) fn check_installable_system(&self, path: &Path) -> Result<()> {
        let file = definition(path).unwrap_or_else(|| path.to_owned());
        let is_single_file = file == path;
        if is_single_file && yaml::parse::<System>("", &read_text(path)?).is_ok_and(|system| includes_files(&system)) {
            return Err(Error::Input(format!(
                "{} includes other files. Put them in one folder with it as system.yaml, and add that.",
                path.display()
            )));
        }
        self.load_system(&SystemOrigin::File(file), Needs::Ignore)?;
        Ok(())
    }

    /// Checks `source` as the system `name` in the home, or for a server's member in their own. With `saves`, stores it there.
    pub fn submit_system(&self, name: &str, source: &str, saves: bool) -> Result<()> {
        if !is_name(name) {
            return Err(Error::Input(
                "A system's name is ASCII letters, digits, _ and -, starting with a letter.".to_owned(),
            ));
        }
        let file_name = format!("{name}.yaml");
        let folder = self.own_packages(PackageKind::System);
        let existing = definitions_in(&folder).into_iter().find(|file| name_of(file).eq_ignore_ascii_case(name));
        let file = match existing {
            Some(file) => file,
            // On its own, `system.yaml` would take its folder's name.
            None if name == "system" => folder.join("system/system.yaml"),
            None => folder.join(&file_name),
        };

        let text = SystemText { origin: &file_name, yaml: source, file: Some(file.as_path()) };
        self.parse_system(&text, Needs::Check)?;
        if saves {
            write_atomically(&file, source)?;
        }
        Ok(())
    }

    fn load_system(&self, origin: &SystemOrigin, needs: Needs) -> Result<System> {
        let source = origin.source()?;
        let (shown, file) = match origin {
            SystemOrigin::BuiltIn(_) => ("a built-in system".to_owned(), None),
            SystemOrigin::File(file) => (file.display().to_string(), Some(file.as_path())),
        };
        self.parse_system(&SystemText { origin: &shown, yaml: &source, file }, needs)
    }

    /// Reads a folder of InfiAgent's agents as a system.
    fn load_library(&self, folder: &Path) -> Result<System> {
        let workspace = self.open_workspace()?;
        let host = LibraryHost { settings: &self.settings, extensions: &self.extensions, workspace: &workspace };
        let system = read_library(folder, &host)?;

        let origin = folder.to_string_lossy();
        self.complete_system(system, &SystemText { origin: &origin, yaml: "", file: None }, Needs::Check)
    }

    fn parse_system(&self, text: &SystemText<'_>, needs: Needs) -> Result<System> {
        let system: System = yaml::parse(text.origin, text.yaml)?;
        if system.foreign.is_some() {
            return Err(Error::Setup(format!("{}: `foreign` is not a key of a system.", text.origin)));
        }
        self.complete_system(system, text, needs)
    }

    /// Fills in the system's defaults, checks it, and puts its prompts together.
    fn complete_system(&self, mut system: System, text: &SystemText<'_>, needs: Needs) -> Result<System> {
        if system.name.is_empty()
            && let Some(file) = text.file
        {
            system.name = name_of(file).replace('@', "-");
        }
        if system.entry.is_empty()
            && system.topology.is_none()
            && let Some(first) = system.agents.keys().next()
        {
            system.entry = first.clone();
        }

        let program_tools: Vec<&str> = self.extensions.tools.keys().map(String::as_str).collect();
        let mut faults = system.faults(&program_tools);
        if needs == Needs::Check {
            faults.extend(self.unmet_needs(&system));
        }
        faults.extend(compose_prompts(self, &mut system, text.file.and_then(Path::parent)));
        if faults.is_empty() { Ok(system) } else { Err(report_faults(faults, text)) }
    }
}
