//! Which tools a hook is for. An entry of its `tools` is a name, names with `|` between them, or a regular expression.

use longhaul_core::system::{Fault, TOOLS, is_mcp};
use regex::Regex;

use super::claude_code;

const EVERY_TOOL: [&str; 2] = ["*", ""];

/// `None` if `entry` is a regular expression.
fn listed_names(entry: &str) -> Option<Vec<&str>> {
    let is_list = entry.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-|, ".contains(letter));
    if !is_list {
        return None;
    }
    Some(entry.split(['|', ',']).map(str::trim).collect())
}

/// Whether `name` is `tool`, its group or its MCP server.
fn stands_for(name: &str, tool: &str) -> bool {
    let is_group = TOOLS.groups.get(name).is_some_and(|group| group.tools.iter().any(|member| member == tool));
    let is_server = is_mcp(name) && tool.starts_with(&format!("{name}__"));
    claude_code::usual_name(name) == tool || is_group || is_server
}

pub(super) fn matches(entries: &[String], tool: &str) -> bool {
    entries.iter().any(|entry| entry_matches(entry, tool))
}

fn entry_matches(entry: &str, tool: &str) -> bool {
    if EVERY_TOOL.contains(&entry) {
        return true;
    }
    match listed_names(entry) {
        Some(names) => names.iter().any(|name| stands_for(name, tool)),
        None => Regex::new(entry).is_ok_and(|pattern| pattern.is_match(tool)),
    }
}

/// Refuses an entry that can match nothing. `own_tools` are those that the run has besides the built-in ones.
pub(super) fn check(entry: &str, own_tools: &[&str]) -> Result<(), String> {
    if EVERY_TOOL.contains(&entry) {
        return Ok(());
    }
    let Some(names) = listed_names(entry) else {
        return match Regex::new(entry) {
            Ok(_) => Ok(()),
            Err(_) => Err(format!("`{entry}` is not a regular expression")),
        };
    };

    let mut known: Vec<&str> = own_tools.to_vec();
    known.extend(TOOLS.names());
    known.extend(TOOLS.groups.keys().map(String::as_str));
    known.extend(claude_code::tool_names());

    for name in names {
        if !known.contains(&name) && !is_mcp(name) && !TOOLS.is_built_in(name) {
            let problem = Fault::unknown(String::new(), "tool", name, known).problem;
            return Err(format!("{problem}. For a tool that only some runs have, write `^{name}$`"));
        }
    }
    Ok(())
}
