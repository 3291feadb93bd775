//! Recognises claims and requests by the patterns in `data/claims.yaml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexBuilder};

use crate::{text, yaml};

/// Claims and requests stand at the start of a text. The rest is material.
pub(super) const TOKENS_READ: u64 = 2_000;

/// One entry of `data/claims.yaml`. Each is compiled when it is first needed, since most answers need few.
pub(super) fn wording(name: &str) -> &'static Regex {
    type Wordings = BTreeMap<String, (String, OnceLock<Regex>)>;
    static WORDINGS: LazyLock<Wordings> = LazyLock::new(|| {
        let lists: BTreeMap<String, Vec<String>> =
            yaml::parse("claims.yaml", include_str!("../../../data/claims.yaml"))
                .expect("the built-in wordings are valid");
        lists.into_iter().map(|(name, patterns)| (name, (patterns.join("|"), OnceLock::new()))).collect()
    });
    let (pattern, compiled) = &WORDINGS[name];
    compiled.get_or_init(|| {
        RegexBuilder::new(pattern).case_insensitive(true).build().expect("the built-in wordings are valid")
    })
}

pub(super) fn says(text: &str, name: &str) -> bool {
    wording(name).is_match(text)
}

pub(super) fn mentions_file(text: &str) -> bool {
    says(text, "file_name") || says(text, "file_word")
}

/// The sentences of `answer` that are the agent's own words, and not code or quotations.
pub(super) fn own_sentences(answer: &str) -> Vec<&str> {
    let prose = text::head(answer, TOKENS_READ).split("```").step_by(2);
    let lines = prose.flat_map(str::lines).map(str::trim).filter(|line| !line.starts_with(['>', '"', '“']));
    let sentences = lines.flat_map(|line| line.split(". ")).flat_map(|part| part.split('。'));
    sentences.map(|sentence| sentence.trim_start_matches(['-', '*', '#', '_', ' '])).collect()
}
