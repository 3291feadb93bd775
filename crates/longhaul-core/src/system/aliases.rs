//! The names that can mean only one tool or argument, although they are not its own.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::message::Arguments;
use crate::yaml;

/// Shorter names differ in one letter too easily for that to be a slip.
const MIN_LETTERS_FOR_TYPO: usize = 7;
/// What some models put before a tool's name.
const NAMESPACES: [&str; 4] = ["functions", "defaultapi", "tools", "tool"];

/// `data/aliases.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Aliases {
    tools: IndexMap<String, Vec<String>>,
    shorthands: IndexMap<String, Meaning>,
    arguments: Vec<Vec<String>>,
    remarks: Vec<String>,
}

static ALIASES: LazyLock<Aliases> = LazyLock::new(|| {
    yaml::parse("aliases.yaml", include_str!("../../data/aliases.yaml")).expect("the built-in aliases are valid")
});

/// A tool, and the arguments that the name used for it implies.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Meaning {
    pub tool: String,
    pub arguments: Arguments,
}

/// A name without its letter case and its punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The one of `candidates`, if there is exactly one.
fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    let first = candidates.next()?;
    candidates.next().is_none().then_some(first)
}

/// The tool that `name` is short for, or else `name` itself.
pub(crate) fn expand(name: &str) -> &str {
    ALIASES.shorthands.get(name).map_or(name, |meaning| &meaning.tool)
}

/// Which of `tools` a call of `name` means.
pub fn tool_meant<'a>(name: &str, tools: impl Iterator<Item = &'a str>) -> Option<Meaning> {
    let tools = Vec::from_iter(tools);
    let name = plain(name);
    let bare = NAMESPACES.iter().filter_map(|namespace| name.strip_prefix(namespace));
    let spellings = Vec::from_iter(std::iter::once(name.as_str()).chain(bare));
    let is_spelt = |candidate: &str| spellings.contains(&plain(candidate).as_str());
    let meaning = |tool: &&str| Meaning { tool: (*tool).to_owned(), arguments: Arguments::new() };

    if let Some(tool) = only(tools.iter().filter(|tool| is_spelt(tool))) {
        return Some(meaning(tool));
    }
    if let Some((_, shorthand)) = ALIASES.shorthands.iter().find(|(alias, _)| is_spelt(alias)) {
        return tools.contains(&shorthand.tool.as_str()).then(|| shorthand.clone());
    }
    if let Some((tool, _)) = ALIASES.tools.iter().find(|(_, aliases)| aliases.iter().any(|alias| is_spelt(alias))) {
        return tools.iter().find(|known| *known == tool).map(meaning);
    }
    // Only among the built-in tools: the names of agents and of servers' tools may differ in one digit.
    let is_typo = |tool: &&&str| {
        let is_near = name.len() >= MIN_LETTERS_FOR_TYPO && strsim::damerau_levenshtein(&name, &plain(tool)) == 1;
        is_near && crate::system::TOOLS.is_built_in(tool)
    };
    only(tools.iter().filter(is_typo)).map(meaning)
}

/// Which of the arguments that a call has left `missing` it means by `name`.
pub fn argument_meant<'a>(name: &str, missing: &[&'a str]) -> Option<&'a str> {
    let name = plain(name);
    let same = missing.iter().copied().filter(|candidate| plain(candidate) == name);
    let is_synonym = |candidate: &&str| {
        let has = |line: &[String], word: &str| line.iter().any(|known| plain(known) == word);
        ALIASES.arguments.iter().any(|line| has(line, &name) && has(line, &plain(candidate)))
    };
    only(same).or_else(|| only(missing.iter().copied().filter(is_synonym)))
}

/// Whether an argument of this name is only a remark on the call.
pub fn is_remark(name: &str) -> bool {
    ALIASES.remarks.contains(&plain(name))
}
