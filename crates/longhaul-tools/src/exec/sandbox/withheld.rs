//! The files that commands can read only if the user allows it, and what they see instead.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longhaul_core::settings::Mechanism;

use super::{Rights, Sandbox};
use crate::reading::resolve;
use crate::workspace::ProjectScan;

/// The folder, among a run's job files, with what commands see in the place of files that hold keys.
pub(crate) const MASKED_COPIES_FOLDER: &str = "stand-ins";

/// The resolved paths that commands can read only if the user allows exactly that.
pub(crate) type Withheld = BTreeMap<PathBuf, StandIn>;

pub(crate) struct StandIn {
    /// What commands see. `None` if they cannot open the path.
    pub(super) content: Option<Vec<u8>>,
    pub(crate) reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    /// It holds keys, or what the user has hidden.
    Private,
    /// It is named like a key file, and has values that are not plainly harmless. None of them looks like a key.
    Precaution,
    /// Git tracks it, and lacks some of its lines that may be keys.
    UncommittedKeys,
}

impl StandIn {
    fn masked(text: &str, reason: Reason) -> Self {
        Self { content: Some(text.as_bytes().to_vec()), reason }
    }
}

impl Sandbox {
    /// The toolchains' settings that hold logins, the project's key files, and a history that holds a hidden file.
    pub(crate) fn withheld(&self, scan: &ProjectScan) -> Withheld {
        let mut withheld = Withheld::new();
        if self.is_sealed() {
            return withheld;
        }
        let rule = self.workspace.read_rule();
        for (path, text) in rule.logins() {
            withheld.insert(path.clone(), StandIn::masked(text, Reason::Private));
        }
        for path in scan.key_folders.iter().filter_map(resolve) {
            withheld.insert(path, StandIn { content: None, reason: Reason::Private });
        }
        for (path, file) in &scan.key_files {
            let Some(path) = resolve(path) else { continue };
            let reason = if file.has_key { Reason::Private } else { Reason::Precaution };
            withheld.insert(path, StandIn::masked(&file.masked_text, reason));
        }
        let objects = self.objects_with_hidden_file.get_or_init(|| self.find_objects_with_hidden_file());
        if let Some(objects) = objects.as_ref().and_then(resolve) {
            withheld.insert(objects, StandIn { content: None, reason: Reason::Private });
        }
        withheld.retain(|path, _| !rule.is_allowed(path));

        self.withhold_uncommitted_keys(scan, &mut withheld);
        withheld
    }

    fn withhold_uncommitted_keys(&self, scan: &ProjectScan, withheld: &mut Withheld) {
        // `git diff` fails on a file that it cannot open, which would bring a second question about the same keys.
        if self.mechanism() == Ok(Mechanism::Landlock) && self.is_whole_workspace_allowed() {
            return;
        }
        // A repository's filter is any program, and commands get to see what it prints.
        let covered: Vec<PathBuf> =
            scan.hidden.iter().chain(withheld.keys()).chain(scan.changed_key_files.keys()).cloned().collect();
        for (path, changed) in &scan.changed_key_files {
            if !self.workspace.read_rule().is_allowed(path)
                && let Some(stand_in) = self.stand_in_for_tracked(&changed.file, &changed.lines, &covered)
            {
                withheld.insert(path.clone(), stand_in);
            }
        }
    }

    /// The hidden files and keys that a command with these `rights` could read although the user has not allowed it.
    ///
    /// Landlock can only allow, and for a whole folder. To read the files that it makes, a command must be able to read
    /// all that is in the folders that it can write to.
    pub(crate) fn exposed(&self, rights: &Rights, scan: &ProjectScan, withheld: &Withheld) -> Vec<PathBuf> {
        if self.mechanism() != Ok(Mechanism::Landlock) || self.is_whole_workspace_allowed() {
            return Vec::new();
        }
        let mut private = scan.hidden.clone();
        for (path, stand_in) in withheld {
            if stand_in.reason != Reason::Precaution && !rights.reads.contains(path) {
                private.push(path.clone());
            }
        }
        let writable = self.writable_with(rights);
        let mut exposed = self.hidden_paths(&private);
        exposed.retain(|path| writable.iter().any(|folder| path.starts_with(folder)));
        exposed
    }

    /// The workspace is open anyway, so naming it in the settings or by an answer can only mean all that is in it.
    fn is_whole_workspace_allowed(&self) -> bool {
        let rule = self.workspace.read_rule();
        rule.is_allowed(rule.workspace())
    }
}

/// Stores what commands see in the place of each withheld file, and says where.
pub(super) fn store_masked_copies(
    withheld: Withheld,
    jobs_folder: &Path,
) -> std::io::Result<BTreeMap<PathBuf, PathBuf>> {
    let folder = jobs_folder.join(MASKED_COPIES_FOLDER);
    let mut copies = BTreeMap::new();
    for (path, stand_in) in withheld {
        let Some(content) = stand_in.content else { continue };
        let Ok(metadata) = path.metadata() else { continue };
        // Each file has a copy of its own, with its mode, since git would commit a change of that.
        let mut name = blake3::Hasher::new();
        name.update(path.as_os_str().as_encoded_bytes());
        name.update(&content);
        let copy = folder.join(name.finalize().to_hex().as_str());

        // A good copy is not written again, since a command that is running may have it open.
        let stored = std::fs::read(&copy).ok();
        if stored.as_ref() != Some(&content) {
            std::fs::create_dir_all(&folder)?;
            std::fs::write(&copy, content)?;
        }
        // Setting it needlessly would change the copy's times, which git remembers.
        if copy.metadata()?.permissions() != metadata.permissions() {
            std::fs::set_permissions(&copy, metadata.permissions())?;
        }
        copies.insert(path, copy);
    }
    Ok(copies)
}
