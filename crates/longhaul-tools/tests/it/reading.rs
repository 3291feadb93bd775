//! Reading, listing and searching files, and `calculate`.

use longhaul_core::event::Effect;
use longhaul_core::text::tokens;
use serde_json::json;

use crate::support::*;

#[test]
fn many_files_are_read_in_one_call_and_long_ones_in_pages() {
    let mut fixture = Fixture::new();
    fixture.write("short", "hi\n");
    fixture.write("long", (1..=5000).map(|line| format!("line {line}\n")).collect::<String>());
    let text = fixture.ok("read_file", json!({"paths": "[\"short\", \"absent\", \"long\"]", "limit": null}));
    assert!(text.starts_with("== short ==\nhi\n== absent ==\nabsent does not exist."));
    assert!(text.contains("\n== long ==\nline 1\n"));
    assert!(text.contains("of 5000; more with offset=") && tokens(&text) <= 3000);
    let part = fixture.ok("read_file", json!({"paths": "long", "offset": 4999, "limit": 1}));
    assert_eq!(part, "== long ==\nline 4999\n[lines 4999-4999 of 5000; more with offset=5000]\n");
    fixture.refuses("read_file", json!({"what": "short"}), "expected one of `paths`");
}

#[test]
fn a_string_argument_is_never_taken_for_json() {
    let mut fixture = Fixture::new();
    fixture.ok("write_file", json!({"path": "a.json", "content": "[1,  2]"}));
    assert_eq!(fixture.read("a.json"), b"[1,  2]");
}

#[test]
fn one_huge_line_is_shown_in_part_with_the_way_to_more() {
    let mut fixture = Fixture::new();
    fixture.write("data", format!("{0}NEEDLE{0}", "QUJD".repeat(130_000)));
    let read = fixture.ok("read_file", json!({"paths": ["data"]}));
    let found = fixture.ok("grep", json!({"pattern": "NEEDLE"}));
    assert!(read.len() < 9000 && read.contains("offset=1 column=8001"));
    assert!(found.len() < 1000 && found.contains("NEEDLE") && found.contains("column=519761"));
    assert!(fixture.ok("read_file", json!({"paths": ["data"], "column": 520_001})).starts_with("== data ==\nNEEDLE"));
}

#[test]
fn listing_and_searching_follow_globs_ignore_files_and_encodings() {
    let mut fixture = Fixture::new();
    fixture.write(".git/HEAD", "运行");
    fixture.write(".gitignore", "build/\n");
    fixture.write("build/out.md", "运行");
    fixture.write("docs/a.MD", "before\n运行\nafter\nfar\n");
    fixture.write("docs/gbk.txt", encoding_rs::GBK.encode("程序正在运行").0);
    fixture.write("picture.bin", b"\0\0");
    assert_eq!(fixture.ok("list_files", json!({})), ".gitignore\t7\nbuild/\ndocs/\npicture.bin\t2\n");
    assert_eq!(fixture.ok("list_files", json!({"glob": "*.md"})), "docs/a.MD\t24\n");
    assert_eq!(fixture.ok("list_files", json!({"glob": "*.md", "ignored": true})), "build/out.md\t6\ndocs/a.MD\t24\n");
    let expected =
        "docs/a.MD-1-before\ndocs/a.MD:2:运行\ndocs/a.MD-3-after\ndocs/gbk.txt:1:程序正在运行\n[not searched: 1 file";
    assert!(fixture.ok("grep", json!({"pattern": "运行", "context": 1})).starts_with(expected));
}

#[test]
fn arithmetic_is_exact_and_bounded() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.ok("calculate", json!({"expression": "0.1 + 0.2"})), "0.3");
    assert_eq!(fixture.ok("calculate", json!({"expression": vec!["1.01"; 500].join("+")})), "505");
    for (expression, because) in [
        ("1/0", "zero"),
        ("1 << 99999999999", "shifts"),
        ("(x: x x) (x: x x)", "one expression"),
        (&"(".repeat(5000), "nested"),
    ] {
        fixture.refuses("calculate", json!({"expression": expression}), because);
    }
    assert!(fixture.ok("current_time", json!({"zone": "Asia/Shanghai"})).ends_with("+08:00 (Asia/Shanghai)"));
}

#[test]
fn zero_and_the_empty_string_count_as_left_out() {
    let mut fixture = Fixture::new();
    fixture.write("f", "a\nb\n");
    let read = json!({"paths": ["f"], "offset": 0, "limit": 0, "column": 0, "encoding": ""});
    assert_eq!(fixture.ok("read_file", read), "== f ==\na\nb\n");
    assert_eq!(fixture.ok("list_files", json!({"path": "", "glob": "", "offset": 0})), "f\t4\n");
    let grep = json!({"pattern": ".", "path": "", "glob": "", "depth": 0, "most": 0});
    assert_eq!(fixture.ok("grep", grep), "f:1:a\nf:2:b\n");
}

#[test]
fn a_read_records_the_lines_that_it_showed_whole() {
    let mut fixture = Fixture::new();
    fixture.write("f", format!("one\ntwo\nthree\n{}\n", "x".repeat(20_000)));
    let cases = [
        (json!({"paths": ["f"], "offset": 2, "limit": 2}), Some((2, 3))),
        (json!({"paths": ["f"], "limit": 1, "column": 2}), None),
        (json!({"paths": ["f"], "offset": 4}), None),
        (json!({"paths": ["f"], "offset": 9}), None),
    ];
    for (arguments, expected) in cases {
        let outcome = fixture.call("read_file", arguments);
        assert!(matches!(outcome.effects[..], [Effect::Read { lines, .. }] if lines == expected), "{expected:?}");
    }
}
