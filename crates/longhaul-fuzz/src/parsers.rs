//! Fuzzes the parser that `PARSER` names: `streams`, `text-calls`, `rules` or `edits`. From this crate's folder:
//!
//! ```sh
//! mkdir -p corpus/rules
//! PARSER=rules cargo fuzz run --fuzz-dir . --features libfuzzer --sanitizer none parsers corpus/rules seeds/rules -- -timeout=5
//! ```
//!
//! Make what it finds a test of the crate concerned.
#![no_main]

use std::sync::LazyLock;

use longhaul_tools::{Rules, Standing};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "streams" => longhaul_model::fuzzing::assemble(&text),
        "text-calls" => longhaul_model::fuzzing::read_text_calls(&text),
        "rules" => judge(&text),
        "edits" => {
            if let [source, old, new, rest @ ..] = &Vec::from_iter(text.split('|'))[..] {
                longhaul_tools::fuzz_edit(source, old, new, !rest.is_empty());
            }
        }
        other => panic!("there is no parser `{other}`"),
    }
});

/// Nothing that follows a denied command may hide it.
fn judge(line: &str) {
    let rules = Rules { allow: vec!["cargo test".into()], deny: vec!["git push".into()], built_in: true };
    rules.judge(line);
    let standing = rules.judge(&format!("git push;\n{line}"));
    assert!(matches!(standing, Standing::Denied(_) | Standing::Unclear), "{standing:?}");
}
