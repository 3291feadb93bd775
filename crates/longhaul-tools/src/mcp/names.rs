//! From the names that MCP allows to those that model APIs take: up to 64 ASCII letters, digits, `_` and `-`.

const MAX_BYTES: usize = 64;
const SERVER_BYTES: usize = 24;
const HASH_DIGITS: usize = 6;

/// A name that has to be changed ends in a hash of the original, so it depends on no other name, and stays unique.
fn safe_name(name: &str, max_bytes: usize) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    // Two underscores separate the parts of a tool's name, so a part must not contain or help to form them.
    let blurs_separator = name.contains("__") || name.starts_with('_') || name.ends_with('_');
    if (1..=max_bytes).contains(&name.len()) && name.chars().all(is_safe) && !blurs_separator {
        return name.to_owned();
    }

    let words: Vec<&str> =
        name.split(|letter| !is_safe(letter) || letter == '_').filter(|word| !word.is_empty()).collect();
    let mut start = words.join("_");
    start.truncate(max_bytes - HASH_DIGITS - 1);
    let start = start.trim_end_matches('_');
    let hash = blake3::hash(name.as_bytes()).to_hex();
    format!("{start}-{}", &hash[..HASH_DIGITS]).trim_start_matches('-').to_owned()
}

/// The name that stands for all of `server`'s tools.
pub fn group_name(server: &str) -> String {
    format!("mcp__{}", safe_name(server, SERVER_BYTES))
}

pub fn tool_name(server: &str, tool: &str) -> String {
    let prefix = group_name(server) + "__";
    format!("{prefix}{}", safe_name(tool, MAX_BYTES - prefix.len()))
}
