//! From the names that MCP allows to those that model APIs take: up to 64 ASCII letters, digits, `_` and `-`.

const MOST_BYTES: usize = 64;
const SERVER_BYTES: usize = 24;
const HASH_DIGITS: usize = 6;

/// A name that has to be changed ends in a hash of the original, so it depends on no other name, and stays unique.
fn fit(name: &str, most: usize) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    if (1..=most).contains(&name.len())
        && name.chars().all(is_safe)
        && !name.contains("__")
        && !name.starts_with('_')
        && !name.ends_with('_')
    {
        return name.to_owned();
    }
    let words = Vec::from_iter(name.split(|letter| !is_safe(letter) || letter == '_').filter(|word| !word.is_empty()))
        .join("_");
    let start = words[..words.len().min(most - HASH_DIGITS - 1)].trim_end_matches('_');
    format!("{start}-{}", &blake3::hash(name.as_bytes()).to_hex()[..HASH_DIGITS]).trim_start_matches('-').to_owned()
}

/// The name that stands for all of `server`'s tools.
pub fn group_name(server: &str) -> String {
    format!("mcp__{}", fit(server, SERVER_BYTES))
}

pub fn tool_name(server: &str, tool: &str) -> String {
    let prefix = group_name(server) + "__";
    format!("{prefix}{}", fit(tool, MOST_BYTES - prefix.len()))
}
