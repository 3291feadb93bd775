//! A tracked file in which the user has filled in keys. Commands see git's version of it, so git finds nothing to commit.
//!
//! A masked copy would not do, since `git commit -a` would commit that.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::Sandbox;
use super::withheld::{Reason, StandIn};
use crate::reading::TrackedFile;

/// With the filters, since git compares a file with what it would check out.
const PRINT_VERSION: &str = r#"exec git -c safe.directory='*' -C "$1" cat-file --filters "$2""#;
const MAX_VERSION_BYTES: u64 = 1 << 20;
/// A pipe in the place of one of git's files would make it wait for ever.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// What git has printed so far, by the file's path and the object's id.
pub(super) type KnownVersions = HashMap<(PathBuf, Vec<u8>), Vec<u8>>;

impl Sandbox {
    /// What commands see in the place of `file`. `None` if git has all these `lines`, so that covering it would hide nothing.
    pub(super) fn stand_in_for_tracked(
        &self,
        file: &TrackedFile,
        lines: &[String],
        covered: &[PathBuf],
    ) -> Option<StandIn> {
        let Some(versions) = self.versions_in_git(file, covered) else {
            return Some(StandIn { content: None, reason: Reason::UncommittedKeys });
        };
        let all_versions = versions.join(&b'\n');
        let in_git = String::from_utf8_lossy(&all_versions);
        if lines.iter().all(|line| in_git.lines().any(|known| known.trim() == line)) {
            return None;
        }
        // During a conflict, `git add` would take any one side for the resolution.
        let content = match versions.as_slice() {
            [only] => Some(only.clone()),
            _ => None,
        };
        Some(StandIn { content, reason: Reason::UncommittedKeys })
    }

    /// `None` if git fails.
    fn versions_in_git(&self, file: &TrackedFile, covered: &[PathBuf]) -> Option<Vec<Vec<u8>>> {
        let mut known = self.known_versions.lock();
        let mut versions = Vec::new();
        for entry in &file.versions {
            let key = (file.top.join(&file.name), entry.object_id.clone());
            if let Some(version) = known.get(&key) {
                versions.push(version.clone());
                continue;
            }
            let mut command = self.own_git(PRINT_VERSION, covered.to_vec())?;
            command.arg("sh").arg(&file.top).arg(format!(":{}:{}", entry.stage, file.name));
            let version = output_of(command)?;
            known.insert(key, version.clone());
            versions.push(version);
        }
        versions.dedup();
        Some(versions)
    }
}

/// `None` if it fails, or passes a limit.
fn output_of(mut command: Command) -> Option<Vec<u8>> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (sender, receiver) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stdout.take(MAX_VERSION_BYTES).read_to_end(&mut bytes);
            let _ = sender.send(bytes);
        });
    }
    let output = receiver.recv_timeout(MAX_WAIT).ok();
    if output.is_none() {
        let _ = child.kill();
    }
    let status = child.wait().ok()?;
    let output = output?;
    let is_whole = (output.len() as u64) < MAX_VERSION_BYTES;
    if status.success() && is_whole { Some(output) } else { None }
}
