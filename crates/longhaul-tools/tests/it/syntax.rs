//! The warning that a change has broken a file's syntax.

use longhaul_core::event::Effect;
use longhaul_tools::Outcome;
use serde_json::json;

use crate::support::*;

fn write(fixture: &mut Fixture, path: &str, content: &str) -> Outcome {
    let outcome = fixture.call("write_file", json!({"path": path, "content": content}));
    assert!(!outcome.is_error, "{}", outcome.text);
    assert_eq!(fixture.text(path), content);
    outcome
}

/// For each `Effect::Parsed`, whether it has an error.
fn alarms(outcome: &Outcome) -> Vec<bool> {
    let alarm = |effect: &Effect| match effect {
        Effect::Parsed { error, .. } => Some(error.is_some()),
        _ => None,
    };
    outcome.effects.iter().filter_map(alarm).collect()
}

#[test]
fn breaking_a_file_is_reported_once_and_so_is_mending_it() {
    let cases = [
        ("a.json", "{\"a\": 1}", "{\"a\" 1}"),
        ("a.yaml", "a: !Ref b\n---\nc: 1\n", "a: [1\nb: 2\n"),
        ("a.toml", "a = 1\n", "a = \n"),
        ("a.svg", "<svg><g/></svg>", "<svg><g></svg>"),
        ("a.sh", "if true; then\n  echo a\nfi\n", "if true; then\n  echo a\n"),
        ("a.py", "x = (1)\n", "x = (1\n"),
        ("empty.py", "def f():\n    return 1\n", "def f():\nreturn 1\n"),
        ("deep.py", "if a: b; c\nx = 1; \\\n  y = 2\n", "def f():\n    a = 1\n      b = 2\n"),
        ("else.py", "if a:\n    b\nelse:\n    c\n", "if a:\n    b\n  else:\n    c\n"),
        ("a.js", "f(1);", "f(1;"),
        ("a.ts", "let a: number = 1;", "let a: = ;"),
        ("a.tsx", "let a = <b>c</b>;", "let a = <b>c;"),
        ("a.rs", "fn f() {}", "fn f() {"),
        ("a.go", "package a\nfunc f() {}", "package a\nfunc f( {}"),
    ];
    let mut fixture = Fixture::new();
    for (path, sound, broken) in cases {
        assert!(alarms(&write(&mut fixture, path, sound)).is_empty(), "{path}");
        let outcome = write(&mut fixture, path, broken);
        assert!(outcome.text.contains(&format!("This broke the syntax of {path}: line ")), "{}", outcome.text);
        assert_eq!(alarms(&outcome), [true], "{path}");
        assert!(alarms(&write(&mut fixture, path, &format!("\n{broken}"))).is_empty(), "{path}");
        assert_eq!(alarms(&write(&mut fixture, path, sound)), [false], "{path}");
    }
}

#[test]
fn the_faulty_line_is_quoted_with_keys_masked() {
    let mut fixture = Fixture::new();
    fixture.write("a.json", format!("{{\n\"key\": \"{KEY}\"\n}}\n"));
    let result = fixture.ok("edit_file", json!({"path": "a.json", "edits": [{"old": "\"key\":", "new": "\"key\""}]}));
    assert!(result.contains("a.json: line 2: ") && result.ends_with("\n2: \"key\" \"[secret]\""), "{result}");
    assert!(write(&mut fixture, "new.json", "{").text.contains("new.json has a syntax error: line 1"));
}

#[test]
fn what_may_be_sound_raises_no_alarm() {
    let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    let huge = "{".repeat(2 << 20);
    let cases = [
        ("tsconfig.json", "{\n// strict\n\"a\": 1,\n}"),
        ("chart.yaml", "{{- if .Values.a }}\na: 1\n{{- end }}\n"),
        ("part.xml", "<x:a/>"),
        ("empty.json", ""),
        ("notes.txt", "{"),
        ("deep.json", deep.as_str()),
        ("huge.json", huge.as_str()),
    ];
    let mut fixture = Fixture::new();
    for (path, content) in cases {
        assert!(alarms(&write(&mut fixture, path, content)).is_empty(), "{path}");
    }
}
