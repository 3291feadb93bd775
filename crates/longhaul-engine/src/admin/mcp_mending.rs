//! Mending the home's `mcp.json` as text, while a mistake in it keeps servers from being used.

use longhaul_core::settings::McpFile;
use schemars::JsonSchema;
use serde::Serialize;

use super::settings::MCP_FILE;
use crate::disk::{read_if_there, revision_of, write_atomically};
use crate::{Error, Result, Runtime};

#[derive(Serialize, JsonSchema)]
pub struct McpMistakes {
    /// Which servers are skipped, and why.
    problems: Vec<String>,
    /// The file, if it has problems. Each word that may be a key is a placeholder such as `saved-secret-1`.
    text: Option<String>,
    revision: String,
}

pub fn mcp_mistakes(runtime: &Runtime) -> Result<McpMistakes> {
    let source = read_if_there(&runtime.services.home.path.join(MCP_FILE))?;
    let problems = McpFile::parse(&source).problems;
    let text = if problems.is_empty() { None } else { Some(McpFile::with_placeholders(&source)) };
    Ok(McpMistakes { problems, text, revision: revision_of(&source) })
}

/// Replaces this `revision` of the file with `masked`, whose placeholders become their words again.
pub fn mend_mcp_file(runtime: &Runtime, masked: &str, revision: &str) -> Result<()> {
    let file = runtime.services.home.path.join(MCP_FILE);
    let old = read_if_there(&file)?;
    if revision_of(&old) != revision {
        return Err(Error::Conflict(format!("{MCP_FILE} has been changed since you opened it. Open it again.")));
    }

    let new = McpFile::with_keys(MCP_FILE, masked, &old)?;
    let problems = McpFile::parse(&new).problems;
    if !problems.is_empty() {
        return Err(Error::Input(format!("{MCP_FILE} still has a mistake. {}", problems.join(" "))));
    }
    write_atomically(&file, &new)
}
