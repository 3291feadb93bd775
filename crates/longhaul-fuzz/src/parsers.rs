//! Fuzzes the parser that `PARSER` names: `streams`, `text-calls`, `rules` or `edits`. From this crate's folder:
//!
//! ```sh
//! mkdir -p corpus/rules
//! PARSER=rules cargo fuzz run --fuzz-dir . --features parsers --sanitizer none parsers corpus/rules seeds/rules -- -timeout=5
//! ```
//!
//! Built without `cargo fuzz`, it takes the files that it is given as inputs. Make what it finds a test of the crate
//! concerned.
#![cfg_attr(fuzzing, no_main)]

use std::sync::LazyLock;

use longhaul_tools::{RuleMatch, Rules};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap_or_default());

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| parse(bytes));

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    for path in std::env::args_os().skip(1) {
        parse(&std::fs::read(path)?);
    }
    Ok(())
}

fn parse(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "streams" => longhaul_model::fuzzing::assemble(&text),
        "text-calls" => longhaul_model::fuzzing::read_text_calls(&text),
        "rules" => judge(&text),
        "edits" => edit(&text),
        other => panic!("there is no parser `{other}`"),
    }
}

/// `input` is `SOURCE|OLD|NEW`. A further `|` replaces every match.
fn edit(input: &str) {
    let fields: Vec<&str> = input.split('|').collect();
    if let [source, old, new, rest @ ..] = fields.as_slice() {
        longhaul_tools::fuzz_edit(source, old, new, !rest.is_empty());
    }
}

/// Nothing that follows a denied command may hide it.
fn judge(line: &str) {
    let rules = Rules { allow: vec!["cargo test".into()], deny: vec!["git push".into()], built_in: true };
    rules.judge(line);
    let rule_match = rules.judge(&format!("git push;\n{line}"));
    assert!(matches!(rule_match, RuleMatch::Denied(_) | RuleMatch::Unclear), "{rule_match:?}");
}
