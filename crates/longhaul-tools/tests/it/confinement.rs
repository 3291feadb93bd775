//! File tools stay inside the workspace, and away from keys.

use serde_json::json;

use crate::support::*;

fn every_tool_refuses(fixture: &mut Fixture, path: &str, because: &str) {
    fixture.write("plain", "x");
    fixture.refuses("read_file", json!({"paths": [path]}), because);
    fixture.refuses("write_file", json!({"path": path, "content": "x"}), because);
    fixture.refuses("edit_file", json!({"path": path, "edits": [{"old": "H", "new": "x"}]}), because);
    fixture.refuses("grep", json!({"pattern": ".", "path": path}), because);
    fixture.refuses("copy_file", json!({"from": path, "to": "copy"}), because);
}

#[test]
fn secrets_and_git_s_own_files_are_off_limits() {
    let mut fixture = Fixture::new();
    for name in [
        ".env",
        "app/.ENV.local",
        ".git/config",
        "keys/id_ed25519",
        "home/journal.db",
        ".longhaul/config.yaml",
        "private/deep/notes",
        "hr/2026.salary",
        "site.pem",
    ] {
        fixture.write(name, if name == "site.pem" { "-----BEGIN RSA PRIVATE KEY-----\nHIDDEN" } else { "HIDDEN" });
        every_tool_refuses(&mut fixture, name, "off limits");
        fixture.refuses("move_file", json!({"from": name, "to": "moved"}), "off limits");
    }
    fixture.refuses("move_file", json!({"from": "plain", "to": ".git/hooks/pre-commit"}), "off limits");
    fixture.refuses("delete_file", json!({"path": "app"}), "off limits");
    assert!(fixture.ok("grep", json!({"pattern": "HIDDEN", "ignored": true})).starts_with("No matches."));
    fixture.ok("write_file", json!({"path": ".env.example", "content": "KEY="}));
}

#[test]
fn a_known_key_is_masked_before_text_is_cut_and_is_never_overwritten_by_its_mask() {
    let mut fixture = Fixture::new();
    fixture.write("long", format!("{}{KEY}\nMATCH{}{KEY}", "a".repeat(7971), "a".repeat(450)));
    let shown = fixture.ok("read_file", json!({"paths": ["long"]})) + &fixture.ok("grep", json!({"pattern": "MATCH"}));
    assert!(!shown.contains("sk-0") && shown.contains("[secret]"));
    fixture.refuses("write_file", json!({"path": "long", "content": "KEY=[secret]"}), "holds a key");
}

#[cfg(unix)]
#[test]
fn no_path_or_link_leads_out() {
    use std::os::unix::fs::symlink;
    let mut fixture = Fixture::new();
    let outside = fixture.outside.path().to_owned();
    let secret = outside.join("secret");
    std::fs::write(&secret, "HIDDEN").unwrap();
    for (target, link) in [(&outside, "folder"), (&secret, "file"), (&outside.join("absent"), "dangling")] {
        symlink(target, fixture.path(link)).unwrap();
    }
    for path in ["../secret", secret.to_str().unwrap(), "folder/secret", "folder/new/deep", "file", "dangling"] {
        every_tool_refuses(&mut fixture, path, "outside the workspace");
    }
    fixture.refuses("delete_file", json!({"path": "folder/secret"}), "outside the workspace");
    assert_eq!(fixture.ok("grep", json!({"pattern": "HIDDEN"})), "No matches.\n");

    fixture.write(".env", "HIDDEN");
    symlink(".env", fixture.path("innocent")).unwrap();
    every_tool_refuses(&mut fixture, "innocent", "off limits");

    // A link that is swapped in between the check and the write.
    let planned = fixture.plan("write_file", json!({"path": "later/new", "content": "x"})).unwrap();
    symlink(&outside, fixture.path("later")).unwrap();
    assert!(perform(planned).is_error);
    assert!(!outside.join("new").exists() && !outside.join("absent").exists());
}
