//! What keeps a file tool from destroying text by mistake.

use serde_json::{Value, json};

use crate::support::*;

fn write(path: &str, content: &str) -> Value {
    json!({"path": path, "content": content})
}

fn rules(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| format!("def rule_{number}(amount):\n    return amount * {number}\n\n")).collect()
}

#[test]
fn a_file_is_replaced_only_once_all_of_it_has_been_shown() {
    let many_lines: String = (1..=3000).map(|line| format!("line {line}\n")).collect();
    let long_line = format!("first\n{}\nlast\n", "word ".repeat(5000));
    for source in [many_lines, long_line] {
        let mut fixture = Fixture::new();
        fixture.write("f", format!("{source}THE END\n"));
        fixture.ok("read_file", json!({"paths": ["f"]}));
        let mut refusals = Vec::new();
        while fixture.text("f") != "new\n" {
            assert!(refusals.len() < 10);
            let outcome = fixture.call("write_file", write("f", "new\n"));
            if outcome.is_error {
                refusals.push(outcome.text);
            }
        }
        assert!(refusals[0].contains("only part of f") && refusals[0].contains("That is not all"), "{}", refusals[0]);
        assert!(refusals.last().unwrap().contains("THE END"));
    }
}

#[test]
fn pages_count_in_any_order() {
    let mut fixture = Fixture::new();
    fixture.write("f", "a\nb\nc\n");
    for offset in [3, 1, 2] {
        fixture.ok("read_file", json!({"paths": ["f"], "offset": offset, "limit": 1}));
    }
    fixture.ok("write_file", write("f", "new\n"));
}

#[test]
fn editing_extending_or_moving_a_file_is_not_reading_it() {
    let calls = [
        ("edit_file", edit("one", "1"), "f"),
        ("write_file", json!({"path": "f", "content": "more\n", "append": true}), "f"),
        ("move_file", json!({"from": "f", "to": "g"}), "g"),
    ];
    for (tool, arguments, path) in calls {
        let mut fixture = Fixture::new();
        fixture.write("f", "one\nprecious\n");
        fixture.ok(tool, arguments);
        fixture.refuses("write_file", write(path, "new\n"), "precious");
    }
}

#[test]
fn what_the_agent_made_is_replaced_without_a_read() {
    let mut fixture = Fixture::new();
    fixture.write("empty", "");
    fixture.ok("write_file", write("empty", "one\n"));
    fixture.ok("move_file", json!({"from": "empty", "to": "f"}));
    fixture.ok("edit_file", edit("one", "two"));
    fixture.ok("copy_file", json!({"from": "f", "to": "copy"}));
    for path in ["f", "copy"] {
        fixture.ok("write_file", write(path, "three\n"));
    }
    for markdown in ["One", "Two"] {
        fixture.ok("write_document", json!({"path": "a.docx", "markdown": markdown}));
    }
}

#[test]
fn a_file_that_cannot_be_read_has_to_be_deleted_first() {
    let mut fixture = Fixture::new();
    fixture.write("f", b"\0\x01");
    fixture.refuses("write_file", write("f", "new\n"), "delete it first");
    fixture.ok("delete_file", json!({"path": "f"}));
    fixture.ok("write_file", write("f", "new\n"));
}

#[test]
fn a_remark_does_not_take_the_place_of_code() {
    let remarks = [
        "# ... rest of the file unchanged ...",
        "// ... existing code ...",
        "/* The other functions remain the same */",
        "<!-- rest unchanged -->",
        "# (remaining rules omitted for brevity)",
        "def rule_2(amount): ...  # unchanged ...",
        "# ...",
        "# 其余代码保持不变",
        "// ……此处省略……",
        "（以下内容同上）",
        "[lines 1-2 of 30; more with offset=3]",
    ];
    for remark in remarks {
        let mut fixture = Fixture::new();
        fixture.ok("write_file", write("f", &rules(1..10)));
        fixture.refuses("write_file", write("f", &format!("{}{remark}\n", rules(1..2))), "would be lost");
        fixture.refuses("edit_file", edit(&rules(3..6), &format!("{remark}\n")), "would be lost");
        assert_eq!(fixture.text("f"), rules(1..10));
    }
}

#[test]
fn a_real_cut_an_honest_comment_and_a_remark_that_was_there_are_written() {
    let remark = "# ... rest of the file unchanged ...\n";
    let cases = [
        (rules(1..10), "def rule_1(amount):\n    ...\n".to_owned()),
        (rules(1..10), "# The rest of the file is parsed lazily.\n".to_owned()),
        (rules(1..10), "# 其余情况返回零\n".to_owned()),
        (rules(1..2), "def rule_1(row):\n    # Other fields are left unchanged.\n    return row\n".to_owned()),
        (rules(1..10), rules(1..10) + remark),
        (rules(1..10) + remark, rules(1..2) + remark),
    ];
    for (old, new) in cases {
        let mut fixture = Fixture::new();
        fixture.ok("write_file", write("f", &old));
        fixture.ok("write_file", write("f", &new));
        assert_eq!(fixture.text("f"), new);
    }
}
