//! What the runtime asks a supervisor to run.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::limits::Limits;

/// A program to run under a supervisor.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Set in addition to the supervisor's own.
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
    pub deadline: Duration,
    /// Whether it is a service of the runtime's own, such as a local model's server, and not an agent's command. Such
    /// a program ends when the runtime ends, keeps its priority and has no resource limits.
    pub tethered: bool,
    /// Paths whose changes the supervisor undoes.
    pub watched: Vec<PathBuf>,
    /// The top folders of repositories inside the workspace. The supervisor undoes changes to their hooks and settings.
    #[serde(default)]
    pub nested_repositories: Vec<PathBuf>,
    /// The folders that the sandbox lets it write to. It may not fill their disks, nor that of `folder`.
    #[serde(default)]
    pub writable: Vec<PathBuf>,
}

/// The one line that a supervisor reads from its standard input.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) jobs_folder: PathBuf,
    pub(super) id: String,
    pub(super) launch: Launch,
    pub(super) limits: Option<Limits>,
}

pub(super) fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).unwrap_or_default();
    line.push(b'\n');
    line
}
