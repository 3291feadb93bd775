//! What one command may touch, from the settings, the rule for reading and the files as they are now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use longhaul_core::settings::Mechanism;
use serde::{Deserialize, Serialize};

use super::{Sandbox, Sight, View, guard};
use crate::reading::{expand_home, resolve};
use crate::workspace::Private;

/// The folder, among a run's job files, with what commands see in the place of files that hold keys.
pub(crate) const STAND_INS: &str = "stand-ins";

/// What one command may touch. All paths are resolved, and exist.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub(super) mechanism: Mechanism,
    pub(super) writable: Vec<PathBuf>,
    /// Within the writable: read-only.
    pub(super) guarded: Vec<PathBuf>,
    /// Within the writable: what should be read-only, whether or not it exists.
    #[serde(skip)]
    pub(super) sensitive: Vec<PathBuf>,
    /// Within the writable: cannot be renamed or replaced.
    pub(super) pinned: Vec<PathBuf>,
    pub(super) sight: Sight,
    /// Covered, whatever `sight` says.
    pub(super) hidden: Vec<PathBuf>,
    /// For some of the hidden files, a copy without keys to show instead. Programs fail on a file that they cannot open.
    pub(super) stand_ins: BTreeMap<PathBuf, PathBuf>,
    /// Under a seal, all that exists besides the writable.
    #[serde(skip)]
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only bubblewrap can seal"))]
    pub(super) view: Option<View>,
    pub(super) network: bool,
    /// The folder through which a run's commands find each other's private network.
    pub(super) meeting_place: PathBuf,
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

impl Sandbox {
    /// Commands leave the user's data in it, so it is as private as the home.
    fn make_scratch(&self) -> std::io::Result<()> {
        std::fs::create_dir_all(&self.scratch)?;
        #[cfg(unix)]
        std::fs::set_permissions(&self.scratch, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        Ok(())
    }

    pub(super) fn policy(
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
            stand_ins: BTreeMap::new(),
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

    /// What commands can read only if the user allows exactly that, resolved, each with what they see in its place.
    pub(crate) fn withheld(&self, private: &Private) -> BTreeMap<PathBuf, String> {
        if self.is_sealed() {
            return BTreeMap::new();
        }
        let rule = self.workspace.read_rule();
        let mut withheld = rule.logins().clone();
        withheld.extend(private.keys.iter().filter_map(|(path, stand_in)| Some((resolve(path)?, stand_in.clone()))));
        let history = self.private_history.get_or_init(|| self.find_private_history());
        withheld.extend(history.iter().filter_map(resolve).map(|objects| (objects, String::new())));
        withheld.retain(|path, _| !rule.is_allowed(path));
        withheld
    }
}

/// Stores each of the `texts`, and says where.
pub(super) fn store_stand_ins(
    texts: BTreeMap<PathBuf, String>,
    jobs_folder: &Path,
) -> std::io::Result<BTreeMap<PathBuf, PathBuf>> {
    let folder = jobs_folder.join(STAND_INS);
    let mut stand_ins = BTreeMap::new();
    for (path, text) in texts.into_iter().filter(|(path, _)| path.is_file()) {
        let copy = folder.join(blake3::hash(text.as_bytes()).to_hex().as_str());
        // A command that is running may have it open.
        if !std::fs::read(&copy).is_ok_and(|stored| stored == text.as_bytes()) {
            std::fs::create_dir_all(&folder)?;
            std::fs::write(&copy, text)?;
        }
        stand_ins.insert(path, copy);
    }
    Ok(stand_ins)
}
