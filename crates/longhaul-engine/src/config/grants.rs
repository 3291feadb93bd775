//! What the user has allowed in a workspace for good. It is kept in the home, where no command can reach it.

use std::io::Write;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::disk::workspace_key;
use crate::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grants {
    /// Those of the workspace's own settings that were trusted, as they stood then.
    pub trusted: Vec<String>,
    /// Those that the user has said no to, so that runs go on without them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<String>,
    /// Whole command lines.
    pub commands: Vec<String>,
    /// Whole command lines that may leave the sandbox.
    pub unconfined: Vec<String>,
    pub prefixes: Vec<String>,
    pub network: bool,
    /// Hosts, and MCP servers' tools.
    pub outside: Vec<String>,
    /// Files and folders that are otherwise closed.
    pub readable: Vec<String>,
}

fn file(home: &Path, workspace: &Path) -> PathBuf {
    home.join("grants").join(format!("{}.json", workspace_key(workspace)))
}

impl Grants {
    pub(crate) fn load(home: &Path, workspace: &Path) -> Result<Self> {
        let file = file(home, workspace);
        if !file.exists() {
            return Ok(Self::default());
        }
        let damaged =
            |error| Error::Setup(format!("{} cannot be read ({error}). Mend it, or delete it.", file.display()));
        serde_json::from_str(&crate::disk::read_text(&file)?).map_err(damaged)
    }

    pub(crate) fn change(home: &Path, workspace: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let (file, folder) = (file(home, workspace), home.join("grants"));
        let failed = |error: std::io::Error| Error::Setup(format!("Cannot write {}: {error}", file.display()));
        let turn = std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::File::create(folder.join("lock")))
            .map_err(failed)?;
        turn.lock().map_err(failed)?;
        let mut grants = Self::load(home, workspace)?;
        change(&mut grants);
        let mut staged = tempfile::NamedTempFile::new_in(&folder).map_err(failed)?;
        staged
            .write_all(&serde_json::to_vec_pretty(&grants).unwrap_or_default())
            .and_then(|()| staged.as_file().sync_all())
            .map_err(failed)?;
        staged.persist(&file).map(drop).map_err(|error| failed(error.error))
    }
}
