//! The lines that commands have themselves written into key files. They are not kept from later commands.
//!
//! Each run lists their digests among its job files, which no command can reach. The list holds for the whole workspace.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::job_files::State;
use super::jobs::Jobs;
use super::sandbox::Withheld;
use super::writes::Writes;
use crate::Workspace;
use crate::reading::resolve;
use crate::workspace::ProjectScan;

const LIST_NAME: &str = "own-keys";
/// During a longer command, the user may well have saved a key file that the command line does not name.
const MAX_SHORT_COMMAND: SignedDuration = SignedDuration::from_secs(3);

impl Jobs {
    /// The scan of `workspace`, without the key files in which there is nothing of the user's to hide.
    pub(crate) fn scan(&self, workspace: &Workspace) -> ProjectScan {
        let mut scan = workspace.scan();
        if scan.key_files.is_empty() && scan.changed_key_files.is_empty() {
            return scan;
        }
        let own = self.own_digests();
        let is_users = |line: &String| !own.contains(&digest(workspace, line));
        scan.key_files.retain(|_, file| file.lines.iter().any(is_users));
        for changed in scan.changed_key_files.values_mut() {
            changed.lines.retain(is_users);
        }
        scan.changed_key_files.retain(|_, changed| !changed.lines.is_empty());
        scan
    }

    fn own_digests(&self) -> HashSet<String> {
        let mut digests = HashSet::new();
        let Some(all_runs) = self.folder().parent() else { return digests };
        for run in std::fs::read_dir(all_runs).into_iter().flatten().flatten() {
            let list = std::fs::read_to_string(run.path().join(LIST_NAME)).unwrap_or_default();
            digests.extend(list.lines().map(str::to_owned));
        }
        digests
    }
}

fn digest(workspace: &Workspace, line: &str) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(workspace.read_rule().workspace().as_os_str().as_encoded_bytes());
    hasher.update(line.as_bytes());
    hasher.finalize().to_hex().to_string()
}

/// Finds the lines that one command writes into key files.
pub(crate) struct KeyWatch {
    workspace: Workspace,
    writes: Writes,
    /// The files that hold the user's keys before it starts, resolved.
    users_files: BTreeSet<PathBuf>,
}

impl KeyWatch {
    /// `None` if `command` plainly writes no file.
    pub(crate) fn new(command: &str, workspace: &Workspace, scan: &ProjectScan, withheld: &Withheld) -> Option<Self> {
        let writes = Writes::parse(command, workspace.root());
        if writes.is_complete && writes.targets.is_empty() {
            return None;
        }
        let mut users_files: BTreeSet<PathBuf> = scan.key_files.keys().filter_map(resolve).collect();
        for path in scan.changed_key_files.keys() {
            if withheld.contains_key(path) || workspace.read_rule().is_allowed(path) {
                users_files.insert(path.clone());
            }
        }
        Some(Self { workspace: workspace.clone(), writes, users_files })
    }

    /// Stores what was there before job `id`, since another process may see it end.
    pub(crate) fn begin(&self, jobs: &Jobs, id: &str) -> io::Result<()> {
        let files = jobs.files(id);
        if files.state() != State::Unstarted {
            return Ok(());
        }
        std::fs::write(&files.users_keys, serde_json::to_vec(&self.users_files)?)
    }

    /// Lists the lines that job `id`, which has ended, wrote.
    pub(crate) fn finish(&self, jobs: &Jobs, id: &str) -> io::Result<()> {
        let files = jobs.files(id);
        let users_files: BTreeSet<PathBuf> = serde_json::from_slice(&std::fs::read(&files.users_keys)?)?;
        let Some(end) = files.ended_at() else { return Ok(()) };
        let Some(start) = modified_at(&files.users_keys) else { return Ok(()) };

        let scan = jobs.scan(&self.workspace);
        let untracked = scan.key_files.iter().map(|(path, file)| (path, &file.lines));
        let tracked = scan.changed_key_files.iter().map(|(path, changed)| (path, &changed.lines));
        let mut digests = String::new();
        for (path, lines) in untracked.chain(tracked) {
            let Some(path) = resolve(path) else { continue };
            if users_files.contains(&path) || !self.has_written(&path, start, end) {
                continue;
            }
            for line in lines {
                digests.push_str(&digest(&self.workspace, line));
                digests.push('\n');
            }
        }
        if digests.is_empty() {
            return Ok(());
        }
        let mut list = File::options().create(true).append(true).open(jobs.folder().join(LIST_NAME))?;
        list.write_all(digests.as_bytes())
    }

    /// A file that is older than the command was only moved there, and a newer one was saved by the user.
    fn has_written(&self, path: &Path, start: Timestamp, end: Timestamp) -> bool {
        let Ok(inside) = path.strip_prefix(self.workspace.root()) else { return false };
        if !modified_at(path).is_some_and(|modified| (start..=end).contains(&modified)) {
            return false;
        }

        let name = inside.to_string_lossy();
        let is_target = self.writes.targets.iter().any(|target| target.explains(&name, false));
        let is_short = end.duration_since(start) <= MAX_SHORT_COMMAND;
        is_target || (is_short && !self.writes.is_complete)
    }
}

fn modified_at(path: &Path) -> Option<Timestamp> {
    let modified = path.metadata().ok()?.modified().ok()?;
    Timestamp::try_from(modified).ok()
}
