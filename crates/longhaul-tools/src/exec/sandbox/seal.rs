//! The sandbox of a server's member, in which nothing exists but the system's programs and the member's workspace.

use std::path::{Path, PathBuf};

use longhaul_core::settings::{self, Mechanism};

use super::{Policy, Rights, SAFETY, Sight};
use crate::reading::matching;

/// No command can rename or replace any of these folders, so none can be made to lead elsewhere.
#[derive(Debug, Clone)]
pub struct Seal {
    /// The whole of it, also for an agent that works in a worktree within it.
    pub workspace: PathBuf,
    /// The copies of skills.
    pub skills: PathBuf,
    /// What stays out of view even if it lies within the system's folders.
    pub private: Vec<PathBuf>,
}

/// In the order in which they are laid over each other.
#[derive(Debug, Clone)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(super) struct View {
    pub(super) shared: Vec<PathBuf>,
    pub(super) covered: Vec<PathBuf>,
    pub(super) own: Vec<PathBuf>,
}

impl Seal {
    /// Nothing in the workspace is ever run outside the sandbox, so nothing in it needs guarding.
    pub(super) fn policy(&self, settings: &settings::Sandbox, scratch: &Path, rights: &Rights) -> Policy {
        let user = std::env::home_dir().unwrap_or_default();
        let given = settings.readable.iter().map(|path| user.join(path.strip_prefix("~/").unwrap_or(path)));
        let shared = Vec::from_iter(SAFETY.system.iter().flat_map(|entry| matching(Path::new(entry))).chain(given));
        let within = |folder: &PathBuf, private: &Path| {
            Some(folder.join(private.strip_prefix(dunce::canonicalize(folder).ok()?).ok()?))
        };
        let covered =
            self.private.iter().flat_map(|private| shared.iter().filter_map(|folder| within(folder, private)));
        let view = View { covered: covered.collect(), own: vec![self.skills.clone(), self.workspace.clone()], shared };
        Policy {
            mechanism: Mechanism::Bubblewrap,
            writable: [scratch.to_owned()]
                .into_iter()
                .chain((!rights.read_only).then(|| self.workspace.clone()))
                .collect(),
            guarded: rights.frozen.clone(),
            sensitive: Vec::new(),
            pinned: Vec::new(),
            sight: Sight::default(),
            hidden: Vec::new(),
            stand_ins: Default::default(),
            view: Some(view),
            network: settings.network,
            meeting_place: PathBuf::new(),
        }
    }
}

/// A member has no home folder, and so no name for git.
pub(super) fn variables(scratch: &Path) -> Vec<(String, String)> {
    let (name, address) = ("Longhaul", "agent@longhaul.invalid");
    [("HOME", &*scratch.to_string_lossy()), ("GIT_AUTHOR_NAME", name), ("GIT_COMMITTER_NAME", name), ("EMAIL", address)]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
}
