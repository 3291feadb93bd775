use longhaul_core::event::Effect;
use serde_json::json;

use crate::support::*;

fn small_desk() -> Desk {
    let mut desk = Desk::new();
    desk.small_prompt = true;
    desk
}

#[test]
fn appended_text_gets_its_own_lines_only_for_a_small_model() {
    let cases = [
        (true, "a", "b", "a\nb"),
        (true, "a", "\nb", "a\nb"),
        (true, "a\r\n", "b", "a\r\nb\r\n"),
        (true, "", "b", "b"),
        (false, "a", "b", "ab"),
        (false, "a\n", "b", "a\nb"),
    ];
    for (small_prompt, source, content, expected) in cases {
        let mut desk = Desk::new();
        desk.small_prompt = small_prompt;
        desk.write("f", source);
        let result = desk.ok("write_file", json!({"path": "f", "content": content, "append": true}));
        assert_eq!(desk.text("f"), expected);
        assert!(result.contains("It now reads:") && result.ends_with('b'), "{result}");
    }
}

#[test]
fn an_unread_file_is_shown_instead_of_replaced() {
    let mut desk = small_desk();
    desk.write("f", format!("one\n{KEY}\n"));
    let write = json!({"path": "f", "content": "two\n"});
    let outcome = desk.call("write_file", write.clone());
    assert!(outcome.is_error && outcome.text.contains("one\n[secret]\n"), "{}", outcome.text);
    assert!(matches!(outcome.effects[..], [Effect::Read { lines: Some((1, 2)), .. }]));
    assert!(desk.text("f").starts_with("one"));
    desk.ok("write_file", write);
    assert_eq!(desk.text("f"), "two\n");
}

#[test]
fn a_header_counts_the_lines() {
    let mut desk = small_desk();
    desk.write("f", "a\nb\n");
    assert_eq!(desk.ok("read_file", json!({"paths": ["f"]})), "== f (2 lines) ==\na\nb\n");
}

#[test]
fn an_edit_waits_for_a_read_and_removes_an_emptied_line_whole() {
    let mut desk = small_desk();
    desk.write("f", "one\r\ntwo\r\nthree\r\n");
    let edit = json!({"path": "f", "edits": [{"old": "two", "new": ""}]});
    assert!(desk.call("edit_file", edit.clone()).is_error && desk.text("f").contains("two"));
    desk.ok("edit_file", edit);
    assert_eq!(desk.text("f"), "one\r\nthree\r\n");
}

#[test]
fn a_search_counts_its_matches() {
    let mut desk = small_desk();
    desk.write("f", "a\nb\na\n");
    assert_eq!(desk.ok("grep", json!({"pattern": "a"})), "f:1:a\nf:3:a\n[2 matching lines in all]\n");
}

#[test]
fn a_made_up_absolute_path_is_answered_with_the_relative_one() {
    let mut desk = small_desk();
    desk.write("f", "a\n");
    let outcome = desk.call("read_file", json!({"paths": ["/path/to/f"]}));
    assert!(outcome.is_error && outcome.text.ends_with("relative, such as f\n"), "{}", outcome.text);
}
