//! Edits whose `old` matches only loosely, and what a model is told when one fails.

use longhaul_core::text::tokens;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::*;

/// The file after the edit, and the tool's result.
#[track_caller]
fn edited(source: &str, old: &str, new: &str) -> (String, String) {
    let mut fixture = Fixture::new();
    fixture.write("f", source);
    let result = fixture.ok("edit_file", edit(old, new));
    (fixture.text("f"), result)
}

#[track_caller]
fn refusal(source: &str, old: &str, new: &str) -> String {
    let mut fixture = Fixture::new();
    fixture.write("f", source);
    let outcome = fixture.call("edit_file", edit(old, new));
    assert!(outcome.is_error, "{}", outcome.text);
    assert_eq!(fixture.text("f"), source);
    outcome.text
}

#[test]
fn wrong_white_space_is_forgiven_and_new_lines_get_the_file_s_own() {
    let cases = [
        ("    if a:\n        b\nc\n", "if a:\n    b", "if a:\n    x\n    y", "    if a:\n        x\n        y\nc\n"),
        ("{\n\treturn 1\n}\n", "    return 1", "    if a {\n        b\n    }", "{\n\tif a {\n\t\tb\n\t}\n}\n"),
        ("a:\n  b\n", "a:\n    b", "a:\n    c:\n        d", "a:\n  c:\n    d\n"),
        ("a:\n  b\n", "\tb", "\tc:\n\t\td", "a:\n  c:\n    d\n"),
        ("a  \r\nb\r\nc", "a\nb\nc", "a\nb\nc\nd", "a  \r\nb\r\nc\r\nd"),
        ("  a \n  b\n", "a\n  b", "x\n  b\n  c", "  x\n  b\n  c\n"),
        ("a:\n  b\n", "a:\nb", "a:\nc", "a:\n  c\n"),
        ("a\n  b\nc\n", "    b\n", "", "a\nc\n"),
    ];
    for (source, old, new, expected) in cases {
        let (text, result) = edited(source, old, new);
        assert_eq!(text, expected);
        assert!(result.contains("loosely"), "{result}");
    }
}

#[test]
fn copied_line_numbers_are_removed() {
    for style in ["N: ", "N\t", "  N | ", "N→", "src/f:N:", "N:"] {
        let line = |number: &str, text: &str| format!("{}{text}\n", style.replace('N', number));
        let old = line("2", "  b") + &line("3", "  c");
        for new in [line("2", "  b") + &line("3", "  x"), "  b\n  x\n".to_owned()] {
            let (text, result) = edited("a\n  b\n  c\n", &old, &new);
            assert_eq!(text, "a\n  b\n  x\n", "{style}");
            assert!(result.contains("line numbers"), "{result}");
        }
    }
    assert_eq!(edited("a\nb\n", "2: b", "2: b\n404: gone").0, "a\nb\n404: gone\n");
    assert!(refusal("11:30 lunch\n", "12:30 lunch", "12:30 tea").contains("not in the file"));
}

#[test]
fn what_could_mean_two_things_is_refused() {
    let twice = "if a:\n    if b:\n        go()\nwhile c:\n  if b:\n      go()\n";
    let result = refusal(twice, "if b:\n    go()", "if b:\n    stop()");
    assert!(result.contains("2 places, at lines 2, 5") && result.ends_with(twice), "{result}");
    assert!(refusal("a:\n  b\nc\n", "a:\nb\nc", "a:\nb\nx\nc").contains("not indented as in the file"));
}

#[test]
fn an_exact_match_is_replaced_exactly_as_typed() {
    let (text, _) = edited("def f():\n    return 1\n", "return 1", "return 2\nprint(f())");
    assert_eq!(text, "def f():\n    return 2\nprint(f())\n");
}

#[test]
fn an_edit_that_changes_nothing_fails() {
    assert!(refusal("a\n", "a", "a").contains("are the same"));
    assert!(refusal("a\n", "  a", "  a\n").contains("changes nothing"));
    let mut fixture = Fixture::new();
    fixture.write("f", "a");
    let edits = json!([{"old": "a", "new": "b"}, {"old": "b", "new": "a"}]);
    fixture.refuses("edit_file", json!({"path": "f", "edits": edits}), "undo each other");
}

#[test]
fn a_miss_shows_a_short_file_whole_and_a_long_one_in_part() {
    assert!(refusal(&format!("key = {KEY}\n"), "port", "x").ends_with("key = [secret]\n"));
    let long = format!("{}\treturn total\n", "filler\n".repeat(500));
    assert!(refusal(&long, "return totals", "x").ends_with("501: →return total"));
    assert!(refusal(&long, "###", "x").contains("grep"));
}

#[test]
fn a_change_is_shown_as_it_now_stands() {
    let (_, result) = edited(&format!("a\n{KEY}\nc\nd\ne\n"), "c\n", "x\n");
    assert_eq!(result, "Made 1 edit in f. It now reads:\n2: [secret]\n3: x\n4: d");
    let (_, result) = edited("a\n", "a", &"line\n".repeat(1000));
    assert!(tokens(&result) < 170 && result.ends_with("not shown]"), "{result}");
    let (_, result) = edited(&format!("{0}OLD{0}", "word ".repeat(1000)), "OLD", "NEW");
    assert!(tokens(&result) < 170 && result.contains("NEW"), "{result}");
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_loose_edit_gives_what_the_exact_one_would(
        own in prop::sample::select(vec!["\t", "  ", "    "]),
        given in prop::sample::select(vec!["\t", "  ", "    "]),
        ending in prop::sample::select(vec!["\n", "\r\n", " \n"]),
        base in 2..5_usize,
        depths in prop::collection::vec(0..4_usize, 1..6),
    ) {
        let head = format!("start{ending}{}if a:{ending}", own.repeat(base));
        let tail = format!("end{ending}");
        let added = |unit: &str, base: usize| -> String {
            depths.iter().map(|depth| format!("{}new\n", unit.repeat(base + depth))).collect()
        };
        let source = format!("{head}{}old{ending}{tail}", own.repeat(base + 1));
        let (text, _) = edited(&source, &format!("if a: \t\n{given}old\n"), &format!("if a: \t\n{}", added(given, 0)));
        let body = added(own, base).replace('\n', ending.trim_start_matches(' '));
        prop_assert_eq!(text, format!("{head}{body}{tail}"));
    }
}

#[test]
fn a_line_number_chooses_among_exact_matches() {
    let mut fixture = Fixture::new();
    fixture.write("f", "a = 1\r\nb = 1\r\nc = 1 1\r\n");
    for line in [0, 3, 9] {
        fixture.refuses("edit_file", json!({"path": "f", "old": "1", "new": "2", "line": line}), "matches 4 places");
    }
    fixture.ok("edit_file", json!({"path": "f", "old": "1", "new": "2", "line": 2}));
    assert_eq!(fixture.text("f"), "a = 1\r\nb = 2\r\nc = 1 1\r\n");
}
