//! Confines commands with what the operating system offers. `docs/security.md` says what each mechanism holds.

pub(crate) mod guard;
mod history;
#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod seal;
mod seatbelt;
mod sight;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, OnceLock};

use longhaul_core::settings::{self, Mechanism, SandboxMode};
use longhaul_core::yaml;
use serde::Deserialize;

pub use self::guard::guarded_in;
#[cfg(target_os = "linux")]
pub use self::linux::confine;
use self::policy::Policy;
pub(crate) use self::policy::{Rights, STAND_INS};
pub use self::seal::Seal;
use self::seal::View;
use self::sight::Sight;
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
    yaml::parse("safety.yaml", include_str!("../../../data/safety.yaml")).expect("the built-in lists are valid")
});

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

    /// Each run has its own within the workspace's `scratch`, so that deleting the run can remove it.
    pub fn temporary_folder(scratch: &Path, run: &str) -> PathBuf {
        scratch.join(format!("tmp-{run}"))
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

    /// `launch`, confined. It fails rather than run a command unconfined.
    pub(crate) fn confine(
        &self,
        launch: Launch,
        mut rights: Rights,
        private: &Private,
        jobs_folder: &Path,
    ) -> Result<Launch, String> {
        let mut withheld = self.withheld(private);
        withheld.retain(|path, _| !rights.reads.contains(path));
        let covered = private.hidden.iter().chain(withheld.keys()).cloned().collect();
        rights.reads.push(launch.program.clone());
        let mut policy = self.policy(self.mechanism()?, &rights, covered, jobs_folder)?;
        policy.stand_ins = policy::store_stand_ins(withheld, jobs_folder)
            .map_err(|error| format!("cannot write to {}: {error}", jobs_folder.display()))?;
        let (program, arguments) = wrapped(&policy, &launch.program, &launch.arguments)?;
        // What the mechanism cannot make read-only is watched instead.
        let is_held =
            |path: &PathBuf| policy.mechanism != Mechanism::Landlock && path.exists() && !guard::is_git_settings(path);
        let watched = policy.sensitive.iter().filter(|path| !is_held(path)).cloned();
        let temporary =
            Self::temporary_folder(&self.scratch, &jobs_folder.file_name().unwrap_or_default().to_string_lossy());
        std::fs::create_dir_all(&temporary).map_err(|error| format!("cannot make {}: {error}", temporary.display()))?;
        let own = self
            .cache_variables(policy.network)
            .into_iter()
            .chain([("TMPDIR".to_owned(), temporary.to_string_lossy().into_owned())])
            .chain(self.seal.iter().flat_map(|_| seal::variables(&self.scratch)));
        let variables = launch.variables.iter().cloned().chain(own).collect();
        Ok(Launch { program, arguments, variables, watched: watched.collect(), ..launch })
    }

    /// The user's own caches stay read-only: what is put there is later run outside the sandbox.
    fn cache_variables(&self, network: bool) -> Vec<(String, String)> {
        let mut folders = vec![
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
