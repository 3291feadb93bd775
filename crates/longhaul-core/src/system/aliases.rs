//! Recognises the tool or the argument that a model means when it gets the name slightly wrong.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

use super::TOOLS;
use crate::message::Arguments;
use crate::yaml;

/// Shorter names differ in one letter too easily for that to be a typo.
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

impl Meaning {
    fn without_arguments(tool: &str) -> Self {
        Self { tool: tool.to_owned(), arguments: Arguments::new() }
    }
}

/// A name without its letter case and its punctuation.
fn normalise(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The one of `candidates`, if there is exactly one.
fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    let first = candidates.next()?;
    if candidates.next().is_none() { Some(first) } else { None }
}

/// The tool that `name` is short for, or else `name` itself.
pub(crate) fn expand(name: &str) -> &str {
    ALIASES.shorthands.get(name).map_or(name, |meaning| &meaning.tool)
}

/// Which of `tools` a call of `name` means.
pub fn tool_meant<'a>(name: &str, tools: impl Iterator<Item = &'a str>) -> Option<Meaning> {
    let tools: Vec<&str> = tools.collect();
    let name = normalise(name);

    if let Some(tool) = only(tools.iter().filter(|tool| is_spelling_of(&name, tool))) {
        return Some(Meaning::without_arguments(tool));
    }
    for (alias, meaning) in &ALIASES.shorthands {
        if is_spelling_of(&name, alias) {
            return if tools.contains(&meaning.tool.as_str()) { Some(meaning.clone()) } else { None };
        }
    }
    for (tool, aliases) in &ALIASES.tools {
        if aliases.iter().any(|alias| is_spelling_of(&name, alias)) {
            return if tools.contains(&tool.as_str()) { Some(Meaning::without_arguments(tool)) } else { None };
        }
    }
    // Only among the built-in tools: the names of agents and of servers' tools may differ in one digit.
    let tool = only(tools.iter().filter(|tool| is_typo_of(&name, tool) && TOOLS.is_built_in(tool)))?;
    Some(Meaning::without_arguments(tool))
}

/// Whether the normalised `name` is `candidate`, with or without a namespace before it.
fn is_spelling_of(name: &str, candidate: &str) -> bool {
    match name.strip_suffix(normalise(candidate).as_str()) {
        Some(before) => before.is_empty() || NAMESPACES.contains(&before),
        None => false,
    }
}

/// Whether the normalised `name` is one keystroke away from `candidate`.
fn is_typo_of(name: &str, candidate: &str) -> bool {
    name.len() >= MIN_LETTERS_FOR_TYPO && strsim::damerau_levenshtein(name, &normalise(candidate)) == 1
}

/// Which of the arguments that a call has left `missing` it means by `name`.
pub fn argument_meant<'a>(name: &str, missing: &[&'a str]) -> Option<&'a str> {
    let name = normalise(name);
    if let Some(same) = only(missing.iter().copied().filter(|candidate| normalise(candidate) == name)) {
        return Some(same);
    }
    only(missing.iter().copied().filter(|candidate| are_synonyms(&name, &normalise(candidate))))
}

/// Whether one of the lists under `arguments` has both of these normalised names.
fn are_synonyms(one: &str, other: &str) -> bool {
    ALIASES.arguments.iter().any(|synonyms| {
        synonyms.iter().any(|known| normalise(known) == one) && synonyms.iter().any(|known| normalise(known) == other)
    })
}

/// Whether an argument of this name is only a remark on the call.
pub fn is_remark(name: &str) -> bool {
    ALIASES.remarks.contains(&normalise(name))
}
