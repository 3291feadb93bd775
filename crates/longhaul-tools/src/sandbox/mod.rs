//! Confines commands with what the operating system offers. `docs/security.md` says what each mechanism holds.

pub(crate) mod guard;
mod history;
#[cfg(target_os = "linux")]
mod linux;
mod seal;
mod seatbelt;
mod sight;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, OnceLock};

use longhaul_core::settings::{self, Mechanism, SandboxMode};
use longhaul_core::yaml;
use serde::{Deserialize, Serialize};

pub use self::guard::guarded_in;
#[cfg(target_os = "linux")]
pub use self::linux::confine;
pub use self::seal::Seal;
use self::seal::View;
use self::sight::Sight;
use crate::reading::{expand_home, resolve};
use crate::workspace::Private;
use crate::{Launch, Workspace};

pub const CONFINE_ARGUMENT: &str = "__confine";

#[derive(Deserialize)]
pub(crate) struct Safety {
    pub(crate) read_only: Vec<String>,
    pub(crate) deny: Vec<String>,
    system: Vec<String>,
    git_settings: Vec<String>,
    pub(crate) blocked: Vec<String>,
}

pub(crate) static SAFETY: LazyLock<Safety> = LazyLock::new(|| {
    yaml::parse("safety.yaml", include_str!("../../data/safety.yaml")).expect("the built-in lists are valid")
});

/// What one command may touch. All paths are resolved, and exist.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Policy {
    mechanism: Mechanism,
    writable: Vec<PathBuf>,
    /// Within the writable: read-only.
    guarded: Vec<PathBuf>,
    /// Within the writable: what should be read-only, whether or not it exists.
    #[serde(skip)]
    sensitive: Vec<PathBuf>,
    /// Within the writable: cannot be renamed or replaced.
    pinned: Vec<PathBuf>,
    sight: Sight,
    /// Covered, whatever `sight` says.
    hidden: Vec<PathBuf>,
    /// Under a seal, all that exists besides the writable.
    #[serde(skip)]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only bubblewrap can seal"))]
    view: Option<View>,
    network: bool,
    /// The folder through which a run's commands find each other's private network.
    meeting_place: PathBuf,
}

/// What a command is given, beyond the usual.
#[derive(Debug, Clone, Default)]
pub(crate) struct Rights {
    pub(crate) network: bool,
    pub(crate) read_only: bool,
    /// What it can read although the rule closes it.
    pub(crate) reads: Vec<PathBuf>,
    /// What it cannot change although that lies in the workspace.
    pub(crate) frozen: Vec<PathBuf>,
}

pub struct Sandbox {
    settings: settings::Sandbox,
    workspace: Workspace,
    /// The workspace's private temporary files and caches.
    scratch: PathBuf,
    seal: Option<Seal>,
    mechanism: OnceLock<Result<Mechanism, String>>,
    /// The repository, if its history has a file that the user has hidden.
    private_history: OnceLock<Option<PathBuf>>,
}

impl Sandbox {
    pub fn new(settings: settings::Sandbox, workspace: Workspace, scratch: PathBuf) -> Self {
        Self { settings, workspace, scratch, seal: None, mechanism: OnceLock::new(), private_history: OnceLock::new() }
    }

    pub fn under(self, seal: Option<Seal>) -> Self {
        Self { seal, ..self }
    }

    pub(crate) fn is_sealed(&self) -> bool {
        self.seal.is_some()
    }

    pub(crate) fn scratch(&self) -> &Path {
        &self.scratch
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.settings.mode != SandboxMode::Off
    }

    pub(crate) fn has_network(&self) -> bool {
        self.settings.network
    }

    /// The strongest mechanism that works here, or why there is none. It is found by trying.
    pub fn mechanism(&self) -> Result<Mechanism, String> {
        let find = || {
            if !self.is_wanted() {
                return Err("sandbox.mode is off".to_owned());
            } else if self.workspace.root().starts_with(self.workspace.home()) {
                return Err("the workspace lies inside Longhaul's home, which commands must not see".to_owned());
            }
            let known: &[Mechanism] = match std::env::consts::OS {
                // Only this gives a command a root and a process list of its own.
                "linux" if self.is_sealed() => &[Mechanism::Bubblewrap],
                _ if self.is_sealed() => &[],
                "linux" => &[Mechanism::Namespaces, Mechanism::Bubblewrap, Mechanism::Landlock],
                "macos" => &[Mechanism::Seatbelt],
                _ => &[],
            };
            let mut problems = Vec::new();
            for mechanism in known.iter().filter(|known| self.settings.mechanism.is_none_or(|wanted| wanted == **known))
            {
                match self.try_out(*mechanism) {
                    Ok(()) => return Ok(*mechanism),
                    Err(problem) => problems.push(format!("{}: {}", mechanism.name(), problem.trim())),
                }
            }
            Err(if problems.is_empty() {
                "this operating system offers none that Longhaul can use".to_owned()
            } else {
                problems.join("; ")
            })
        };
        self.mechanism.get_or_init(find).clone()
    }

    fn try_out(&self, mechanism: Mechanism) -> Result<(), String> {
        if mechanism == Mechanism::Landlock && self.workspace.home().starts_with(self.workspace.root()) {
            return Err("it cannot hide Longhaul's home, which lies inside the workspace".to_owned());
        }
        let output = self.own_command(mechanism, &Rights::default(), ":")?.output();
        let output = output.map_err(|error| error.to_string())?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }

    /// A line of shell that Longhaul itself runs in the sandbox.
    fn own_command(&self, mechanism: Mechanism, rights: &Rights, line: &str) -> Result<Command, String> {
        let policy = self.policy(mechanism, rights, Vec::new(), &self.scratch.join("nobody"))?;
        let (program, arguments) = wrapped(&policy, Path::new("/bin/sh"), &["-c".to_owned(), line.to_owned()])?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().current_dir(self.workspace.root()).stdin(Stdio::null());
        Ok(command)
    }

    /// Commands leave the user's data in it, so it is as private as the home.
    fn make_scratch(&self) -> std::io::Result<()> {
        std::fs::create_dir_all(self.scratch.join("tmp"))?;
        #[cfg(unix)]
        std::fs::set_permissions(&self.scratch, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(())
    }

    fn policy(
        &self,
        mechanism: Mechanism,
        rights: &Rights,
        covered: Vec<PathBuf>,
        meeting_place: &Path,
    ) -> Result<Policy, String> {
        self.make_scratch().map_err(|error| format!("cannot make {}: {error}", self.scratch.display()))?;
        let root = self.workspace.root();
        let existing = |paths: Vec<PathBuf>| Vec::from_iter(paths.into_iter().filter_map(resolve));
        let expand = |path: &String| root.join(expand_home(path));
        if let Some(seal) = &self.seal {
            return Ok(seal.policy(&self.settings, &self.scratch, rights));
        } else if existing(vec![root.to_owned()]) != [root] {
            return Err(format!("{} has been moved, or a link put in its place", root.display()));
        }
        let changeable = existing(
            self.settings.writable.iter().map(expand).chain([root.to_owned()]).filter(|_| !rights.read_only).collect(),
        );
        let sensitive: Vec<PathBuf> = changeable.iter().flat_map(|folder| guard::guarded_in(folder)).collect();
        let rule = self.workspace.read_rule();
        let mut hidden = existing([rule.secret(), &covered].concat());
        hidden.retain(|path| !root.starts_with(path));
        // What lies in a covered folder cannot be covered again.
        hidden.sort();
        hidden.dedup_by(|later, earlier| later.starts_with(earlier));

        let mut also_open = rights.reads.clone();
        also_open.push(self.scratch.clone());
        // Under bubblewrap this program runs inside the sandbox.
        also_open.extend(std::env::current_exe());
        let sight = Sight::new(rule, &also_open);
        hidden.retain(|path| sight.shows(path));
        let mut guarded = existing(sensitive.iter().filter(|path| !guard::is_git_settings(path)).cloned().collect());
        guarded.extend(rights.frozen.iter().filter(|path| sight.shows(path)).cloned());
        // Renaming a folder would take what is in it out from under its rule.
        let is_within = |path: &&Path| changeable.iter().any(|folder| path.starts_with(folder) && path != folder);
        let pinned: BTreeSet<&Path> = guarded
            .iter()
            .chain(&hidden)
            .chain(sight.closed())
            .flat_map(|path| path.ancestors().skip(1))
            .filter(is_within)
            .collect();
        let pinned = pinned.into_iter().map(Path::to_owned).collect();
        Ok(Policy {
            mechanism,
            pinned,
            writable: changeable.iter().cloned().chain(existing(vec![self.scratch.clone()])).collect(),
            guarded,
            sensitive,
            sight,
            hidden,
            view: None,
            network: rights.network || self.settings.network,
            meeting_place: meeting_place.to_owned(),
        })
    }

    /// Those of the resolved `paths` that the user has not listed as writable.
    pub fn not_listed_as_writable(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let root = self.workspace.root();
        let listed =
            Vec::from_iter(self.settings.writable.iter().filter_map(|path| resolve(root.join(expand_home(path)))));
        paths.iter().filter(|path| !listed.iter().any(|folder| path.starts_with(folder))).cloned().collect()
    }

    /// What in the project commands can read only if the user allows exactly that. These paths are resolved.
    pub(crate) fn withheld(&self, private: &Private) -> Vec<PathBuf> {
        if self.is_sealed() {
            return Vec::new();
        }
        let history = self.private_history.get_or_init(|| self.find_private_history());
        let paths = private.keys.iter().chain(history).filter_map(resolve);
        paths.filter(|path| !self.workspace.read_rule().is_allowed(path)).collect()
    }

    /// `launch`, confined. It fails rather than run a command unconfined.
    pub(crate) fn confine(
        &self,
        launch: Launch,
        mut rights: Rights,
        private: &Private,
        jobs_folder: &Path,
    ) -> Result<Launch, String> {
        let mut covered = private.hidden.clone();
        covered.extend(self.withheld(private).into_iter().filter(|path| !rights.reads.contains(path)));
        rights.reads.push(launch.program.clone());
        let policy = self.policy(self.mechanism()?, &rights, covered, jobs_folder)?;
        let (program, arguments) = wrapped(&policy, &launch.program, &launch.arguments)?;
        // What the mechanism cannot make read-only is watched instead.
        let is_held =
            |path: &PathBuf| policy.mechanism != Mechanism::Landlock && path.exists() && !guard::is_git_settings(path);
        let watched = policy.sensitive.iter().filter(|path| !is_held(path)).cloned();
        let own = self
            .cache_variables(policy.network)
            .into_iter()
            .chain(self.seal.iter().flat_map(|_| seal::variables(&self.scratch)));
        let variables = launch.variables.iter().cloned().chain(own).collect();
        Ok(Launch { program, arguments, variables, watched: watched.collect(), ..launch })
    }

    /// The user's own caches stay read-only: what is put there is later run outside the sandbox.
    fn cache_variables(&self, network: bool) -> Vec<(String, String)> {
        let mut folders = vec![
            ("TMPDIR", "tmp"),
            ("XDG_CACHE_HOME", "cache"),
            ("npm_config_cache", "npm"),
            ("PIP_CACHE_DIR", "pip"),
            ("GOMODCACHE", "go"),
        ];
        // Until it has something to download, cargo is better off reading the crates that the user already has.
        let cargo = self.scratch.join("cargo");
        if !self.is_sealed() && (network || cargo.join("registry").exists()) {
            let own = std::env::var_os("CARGO_HOME")
                .map_or_else(|| std::env::home_dir().unwrap_or_default().join(".cargo"), PathBuf::from);
            #[cfg(unix)]
            if own.join("config.toml").exists() && !cargo.is_symlink() {
                let _ = std::fs::create_dir_all(&cargo)
                    .and_then(|()| std::os::unix::fs::symlink(own.join("config.toml"), cargo.join("config.toml")));
            }
            drop(own);
            folders.push(("CARGO_HOME", "cargo"));
        }
        folders
            .into_iter()
            .map(|(name, folder)| (name.to_owned(), self.scratch.join(folder).to_string_lossy().into_owned()))
            .collect()
    }
}

fn wrapped(policy: &Policy, program: &Path, arguments: &[String]) -> Result<(PathBuf, Vec<String>), String> {
    let (wrapper, mut own) = match policy.mechanism {
        Mechanism::Seatbelt => seatbelt::wrapper(policy),
        #[cfg(target_os = "linux")]
        _ => linux::wrapper(policy)?,
        #[cfg(not(target_os = "linux"))]
        _ => return Err("it needs Linux".to_owned()),
    };
    own.extend(std::iter::once(program.to_string_lossy().into_owned()).chain(arguments.iter().cloned()));
    Ok((wrapper, own))
}
