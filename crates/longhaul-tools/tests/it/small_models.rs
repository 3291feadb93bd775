//! What the file tools do differently for a small model.

use longhaul_core::event::Effect;
use serde_json::json;

use crate::support::*;

fn small_model_fixture() -> Fixture {
    let mut fixture = Fixture::new();
    fixture.small_prompt = true;
    fixture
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
        let mut fixture = Fixture::new();
        fixture.small_prompt = small_prompt;
        fixture.write("f", source);
        let result = fixture.ok("write_file", json!({"path": "f", "content": content, "append": true}));
        assert_eq!(fixture.text("f"), expected);
        assert!(result.contains("It now reads:") && result.ends_with('b'), "{result}");
    }
}

#[test]
fn an_unread_file_is_shown_instead_of_replaced() {
    let mut fixture = small_model_fixture();
    fixture.write("f", format!("one\n{KEY}\n"));
    let write = json!({"path": "f", "content": "two\n"});
    let outcome = fixture.call("write_file", write.clone());
    assert!(outcome.is_error && outcome.text.contains("one\n[secret]\n"), "{}", outcome.text);
    assert!(matches!(outcome.effects[..], [Effect::Read { lines: Some((1, 2)), .. }]));
    assert!(fixture.text("f").starts_with("one"));
    fixture.ok("write_file", write);
    assert_eq!(fixture.text("f"), "two\n");
}

#[test]
fn a_header_counts_the_lines() {
    let mut fixture = small_model_fixture();
    fixture.write("f", "a\nb\n");
    assert_eq!(fixture.ok("read_file", json!({"paths": ["f"]})), "== f (2 lines) ==\na\nb\n");
}

#[test]
fn an_edit_waits_for_a_read_and_removes_an_emptied_line_whole() {
    let mut fixture = small_model_fixture();
    fixture.write("f", "one\r\ntwo\r\nthree\r\n");
    let edit = json!({"path": "f", "edits": [{"old": "two", "new": ""}]});
    assert!(fixture.call("edit_file", edit.clone()).is_error);
    assert!(fixture.text("f").contains("two"));
    fixture.ok("edit_file", edit);
    assert_eq!(fixture.text("f"), "one\r\nthree\r\n");
}

#[test]
fn a_search_counts_its_matches() {
    let mut fixture = small_model_fixture();
    fixture.write("f", "a\nb\na\n");
    assert_eq!(fixture.ok("grep", json!({"pattern": "a"})), "f:1:a\nf:3:a\n[2 matching lines in all]\n");
}

#[test]
fn a_made_up_absolute_path_is_answered_with_the_relative_one() {
    let mut fixture = small_model_fixture();
    fixture.write("f", "a\n");
    let outcome = fixture.call("read_file", json!({"paths": ["/path/to/f"]}));
    assert!(outcome.is_error && outcome.text.ends_with("relative, such as f\n"), "{}", outcome.text);
}
