//! Recognises claims and requests by the patterns in `data/claims.yaml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexBuilder};

use crate::{text, yaml};

/// Claims and requests stand at the start of a text. The rest, such as a pasted file, is not read.
pub(super) const MAX_TOKENS_READ: u64 = 2_000;

/// One entry of `data/claims.yaml`. It is compiled when it is first needed, since most answers need few.
struct Pattern {
    source: String,
    compiled: OnceLock<Regex>,
}

static PATTERNS: LazyLock<BTreeMap<String, Pattern>> = LazyLock::new(|| {
    let entries: BTreeMap<String, Vec<String>> =
        yaml::parse("claims.yaml", include_str!("../../../data/claims.yaml")).expect("the built-in wordings are valid");
    let mut patterns = BTreeMap::new();
    for (name, alternatives) in entries {
        patterns.insert(name, Pattern { source: alternatives.join("|"), compiled: OnceLock::new() });
    }
    patterns
});

pub(super) fn pattern(name: &str) -> &'static Regex {
    let Pattern { source, compiled } = &PATTERNS[name];
    compiled.get_or_init(|| {
        RegexBuilder::new(source).case_insensitive(true).build().expect("the built-in wordings are valid")
    })
}

/// Whether `text` matches the pattern `name`.
pub(super) fn says(text: &str, name: &str) -> bool {
    pattern(name).is_match(text)
}

pub(super) fn mentions_file(text: &str) -> bool {
    says(text, "file_name") || says(text, "file_word")
}

/// The sentences of `answer` that are the agent's own words, and not code or quotations.
pub(super) fn own_sentences(answer: &str) -> Vec<&str> {
    let prose = text::head(answer, MAX_TOKENS_READ).split("```").step_by(2);
    let lines = prose.flat_map(str::lines).map(str::trim).filter(|line| !line.starts_with(['>', '"', '“']));
    let sentences = lines.flat_map(|line| line.split(". ")).flat_map(|part| part.split('。'));
    sentences.map(|sentence| sentence.trim_start_matches(['-', '*', '#', '_', ' '])).collect()
}
