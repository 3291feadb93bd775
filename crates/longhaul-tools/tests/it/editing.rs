//! Writing, editing, moving and copying files: encodings, concurrent changes and crashes.

use longhaul_core::event::Recovery;
use longhaul_tools::{Access, Verdict, verify};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_edit_keeps_the_encoding_the_mark_and_the_line_endings() {
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| encoding_rs::GBK.encode(text).0.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for form in forms {
        let mut fixture = Fixture::new();
        fixture.write("f", form("// 这是中文注释\none\ntwo\nend"));
        assert!(fixture.ok("read_file", json!({"paths": ["f"]})).ends_with("// 这是中文注释\none\ntwo\nend\n"));
        fixture.ok("edit_file", edit("one\ntwo", "一\n2\n3"));
        fixture.ok("write_file", json!({"path": "f", "content": "\nmore\n", "append": true}));
        assert_eq!(fixture.read("f"), form("// 这是中文注释\n一\n2\n3\nend\nmore\n"));
        fixture.ok("write_file", json!({"path": "f", "content": "全新的内容\n"}));
        assert_eq!(fixture.read("f"), form("全新的内容\n"));
    }
}

#[test]
fn an_edit_that_would_damage_the_file_is_refused() {
    let mut fixture = Fixture::new();
    let cases: [(&[u8], Value, &str); 10] = [
        (b"// \xd6\xd0\xce\xc4\xd7\xa2\xca\xcd\nx", edit("x", "🙂"), "lacks a character"),
        (b"\xff\xfe\x00\xd8x\x00", edit("x", "y"), "not valid UTF-16LE"),
        (b"price\xa0: x\n", edit("x", "Crêpe"), "might be written wrongly"),
        // This is 提交 in GBK, and also a stray byte before a Greek letter in UTF-8.
        (b"// \xcc\xe1\xbd\xbb\nx", edit("x", "完成"), "might be written wrongly"),
        (b"a\nb\na\n", edit("a", "c"), "matches 2 places, at lines 1, 3"),
        (b"aaa", edit("aa", "b"), "matches 2 places"),
        (b"func f() {\n\treturn 1\n}\n", edit("return 3", "return 2"), "\treturn 1"),
        (b"a b", json!({"path": "f", "edits": [{"old": "a", "new": "c"}, {"old": "z", "new": ""}]}), "Edit 2"),
        (
            b"aa",
            json!({"path": "f", "edits": vec![json!({"old": "a", "new": "a".repeat(20_000), "all": true}); 2]}),
            "too large",
        ),
        (b"\0\x01", edit("a", "b"), "not text"),
    ];
    for (bytes, arguments, because) in cases {
        fixture.write("f", bytes);
        fixture.refuses("edit_file", arguments, because);
        assert_eq!(fixture.read("f"), bytes);
    }
}

#[test]
fn stray_bytes_stay_as_they_are_until_they_are_edited_out() {
    let mut fixture = Fixture::new();
    let file = |first: &str, stray: &[u8], last: &str| {
        [first.as_bytes(), b"\xa0", "水电".as_bytes(), stray, last.as_bytes()].concat()
    };
    fixture.write("f", file("房租 1\n", b"\xe4\xbd", "合计 1\n"));
    fixture.ok("edit_file", json!({"path": "f", "edits": [{"old": "1", "new": "二", "all": true}]}));
    fixture.ok("write_file", json!({"path": "f", "content": "Crêpe\n", "append": true}));
    assert_eq!(fixture.read("f"), file("房租 二\n", b"\xe4\xbd", "合计 二\nCrêpe\n"));
    fixture.ok("edit_file", edit("电\u{fffd}", "电"));
    assert_eq!(fixture.read("f"), file("房租 二\n", b"", "合计 二\nCrêpe\n"));
}

#[test]
fn a_weakly_guessed_encoding_takes_only_the_characters_that_the_file_has() {
    let mut fixture = Fixture::new();
    fixture.write("f", b"name;town\nM\xfcller;Bonn\n");
    fixture.ok("edit_file", edit("Bonn", "Zürich"));
    fixture.refuses("edit_file", edit("name", "prénom"), "convert the file to UTF-8");
    assert_eq!(fixture.read("f"), b"name;town\nM\xfcller;Z\xfcrich\n");
}

#[test]
fn a_question_shows_each_change_in_a_long_line_and_what_replaces_a_long_file() {
    let preview = |fixture: &Fixture, tool: &str, arguments: Value| {
        let Access::Edit(preview) = fixture.plan(tool, arguments).unwrap().access else { panic!("{tool}") };
        preview()
    };
    let mut fixture = Fixture::new();
    let numbers: String = (0..3000).map(|number| format!("{number},")).collect();
    fixture.ok("write_file", json!({"path": "f", "content": format!("{numbers}\n{numbers}欧元{numbers}EUR{numbers}")}));
    let edits = json!({"path": "f", "edits": [{"old": "欧元", "new": "日元"}, {"old": "EUR", "new": "JPY"}]});
    let shown = preview(&fixture, "edit_file", edits);
    assert!(shown.len() < 1000 && ["欧元", "日元", "EUR", "JPY"].iter().all(|word| shown.contains(word)), "{shown}");
    let shown = preview(&fixture, "write_file", json!({"path": "f", "content": "short\n"}));
    assert!(shown.len() < 30_000 && shown.ends_with("+short\n"));
}

#[test]
fn changes_that_are_made_at_the_same_time_lose_nothing() {
    const WRITERS: usize = 8;
    let fixture = Fixture::new();
    let at_once = |tool: &str, arguments: &dyn Fn(usize) -> Value| -> Vec<bool> {
        let plans: Vec<_> = (0..WRITERS).map(|writer| fixture.plan(tool, arguments(writer)).unwrap()).collect();
        let threads: Vec<_> = plans.into_iter().map(|plan| std::thread::spawn(|| perform(plan))).collect();
        threads.into_iter().map(|thread| !thread.join().unwrap().is_error).collect()
    };
    let added =
        at_once("write_file", &|writer| json!({"path": "f", "content": format!("<{writer}>\n"), "append": true}));
    assert_eq!(added, [true; WRITERS]);
    assert_eq!(fixture.text("f").lines().count(), WRITERS);

    let edited = at_once("edit_file", &|writer| edit(&format!("<{writer}>"), &format!("[{writer}]")));
    assert!(edited.contains(&true));
    for (writer, was_made) in edited.into_iter().enumerate() {
        assert_eq!(fixture.text("f").contains(&format!("[{writer}]")), was_made);
    }
    let names = std::fs::read_dir(fixture.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let names: Vec<_> = names.filter(|name| name != "home").collect();
    assert_eq!(names, ["f"]);
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
    let mut fixture = Fixture::new();
    fixture.write("f", "one");
    fixture.ok("read_file", json!({"paths": ["./f"]}));
    let planned = fixture.plan("edit_file", edit("one", "two")).unwrap();
    fixture.write("f", "one, and the user's");
    assert!(perform(planned).is_error);
    fixture.refuses("edit_file", edit("one", "two"), "changed since you last read it");
    fixture.refuses("write_file", json!({"path": "f", "content": ""}), "changed since you last read it");
    fixture.ok("read_file", json!({"paths": ["f"]}));
    fixture.ok("edit_file", edit("one", "two"));
    assert_eq!(fixture.read("f"), b"two, and the user's");
}

#[cfg(unix)]
#[test]
fn modes_and_links_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mut fixture = Fixture::new();
    fixture.write("bin/run.sh", "old");
    symlink("bin/run.sh", fixture.path("f")).unwrap();
    std::fs::set_permissions(fixture.path("bin/run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::set_permissions(fixture.path("bin"), PermissionsExt::from_mode(0o700)).unwrap();
    fixture.ok("edit_file", edit("old", "new"));
    fixture.ok("copy_file", json!({"from": "bin", "to": "copy"}));
    let mode = |name: &str| fixture.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("bin/run.sh"), mode("copy/run.sh"), mode("copy")], [0o755, 0o755, 0o700]);
    assert!(fixture.path("f").is_symlink() && fixture.read("copy/run.sh") == b"new");
    fixture.ok("delete_file", json!({"path": "f"}));
    assert!(!fixture.path("f").is_symlink() && fixture.path("bin/run.sh").exists());
}

#[test]
fn every_change_can_be_told_apart_after_a_crash() {
    let changes = [
        ("write_file", json!({"path": "d/a", "content": "more", "append": true}), "+amore"),
        ("edit_file", json!({"path": "d/a", "edits": "[{\"old\": \"a\", \"new\": \"b\"}]"}), "+b"),
        ("move_file", json!({"from": "d", "to": "new/d"}), "Move d/ (1 file) to new/d"),
        ("copy_file", json!({"from": "d/a", "to": "b"}), "Copy d/a to b"),
        ("delete_file", json!({"path": "d"}), "Delete d/ (1 file)"),
    ];
    for (tool, arguments, shown) in changes {
        let fixture = Fixture::new();
        fixture.write("d/a", "a");
        let Access::Edit(preview) = fixture.plan(tool, arguments.clone()).unwrap().access else { panic!("{tool}") };
        assert!(preview().contains(shown), "{tool}");
        let plan = fixture.plan(tool, arguments).unwrap();
        let Recovery::Verify { changes } = plan.recovery.clone() else { panic!("{tool}") };
        assert_eq!(verify(&fixture.workspace, &changes), Verdict::NotDone, "{tool}");
        assert!(!perform(plan).is_error, "{tool}");
        assert!(matches!(verify(&fixture.workspace, &changes), Verdict::Done(_)), "{tool}");
        fixture.write(&changes[0].path, "someone else's");
        assert_eq!(verify(&fixture.workspace, &changes), Verdict::Unknown, "{tool}");
    }
}

#[test]
fn nothing_is_moved_or_copied_over_something_else() {
    let mut fixture = Fixture::new();
    fixture.write("d/a", "a");
    fixture.write("b", "b");
    fixture.refuses("move_file", json!({"from": "d/a", "to": "b"}), "exists");
    fixture.refuses("copy_file", json!({"from": "d", "to": "d/inner"}), "lies inside");
    fixture.refuses("delete_file", json!({"path": "d/.."}), "the workspace itself");
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn bytes_around_an_edit_never_change(before in "(a|中|\r\n|\n|\t){0,20}", after in "(a|中|\r\n|\n|\t){0,20}", new in "[b文]{0,5}") {
        let mut fixture = Fixture::new();
        fixture.write("f", format!("{before}<\r\nOLD\n>{after}"));
        fixture.ok("edit_file", edit("<\nOLD\n>", &format!("<\n{new}\n>")));
        prop_assert_eq!(String::from_utf8(fixture.read("f")).unwrap(), format!("{before}<\r\n{new}\n>{after}"));
    }
}
