//! The hints for a path that does not exist, and the workspace's overview.

use longhaul_core::event::Effect;
use longhaul_core::text::tokens;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::*;

#[test]
fn a_missing_path_is_answered_with_the_nearest_that_exist() {
    let mut fixture = Fixture::new();
    fixture.write(".gitignore", "build/\n");
    for name in ["release/version.txt", "build/version.txt", "private/version.txt", "versions.md"] {
        fixture.write(name, "1.2\n");
    }
    let path = "VERSION.txt";
    let calls = [
        ("read_file", json!({"paths": [path]})),
        ("edit_file", json!({"path": path, "edits": [{"old": "1", "new": "2"}]})),
        ("move_file", json!({"from": path, "to": "b"})),
        ("copy_file", json!({"from": path, "to": "b"})),
        ("delete_file", json!({"path": path})),
        ("list_files", json!({"path": path})),
        ("grep", json!({"pattern": "1", "path": path})),
    ];
    for (tool, arguments) in calls {
        let outcome = fixture.call(tool, arguments);
        assert!(outcome.is_error, "{tool}");
        assert!(outcome.text.contains("VERSION.txt does not exist. Nearest: release/version.txt"), "{}", outcome.text);
        assert!(!outcome.text.contains("build") && !outcome.text.contains("private"), "{}", outcome.text);
    }
    assert_eq!(fixture.text("release/version.txt"), "1.2\n");
    fixture.refuses(
        "delete_file",
        json!({"path": "zzz"}),
        "Files that do: .gitignore, versions.md, release/version.txt",
    );
}

#[test]
fn reading_a_missing_path_shows_its_only_short_namesake() {
    let mut fixture = Fixture::new();
    fixture.write("a/notes", "one\n");
    let outcome = fixture.call("read_file", json!({"paths": ["NOTES"]}));
    assert!(outcome.text.ends_with("that other file, a/notes:\none\n"), "{}", outcome.text);
    assert!(matches!(&outcome.effects[..], [Effect::Read { path, .. }] if path == "a/notes"));
    fixture.write("b/notes", "two\n");
    fixture.write("a/long", "word\n".repeat(1000));
    for path in ["NOTES", "long"] {
        let outcome = fixture.call("read_file", json!({"paths": [path]}));
        assert!(outcome.effects.is_empty() && !outcome.text.contains("other file"), "{}", outcome.text);
    }
}

#[test]
fn reading_a_folder_lists_it() {
    let mut fixture = Fixture::new();
    fixture.write("d/a", "12");
    fixture.write("d/.env", "HIDDEN");
    assert!(fixture.ok("read_file", json!({"paths": ["d"]})).ends_with("]\nd/a\t2\n"));
}

#[test]
fn an_overview_names_every_file_that_may_be_seen() {
    let fixture = Fixture::new();
    assert_eq!(fixture.workspace.overview(100), "");
    fixture.write(".gitignore", "build/\n");
    for name in ["z", "a/b/c", "a/d", "x,y", KEY, "build/out", ".git/HEAD", ".env", "private/notes"] {
        fixture.write(name, "");
    }
    assert_eq!(fixture.workspace.overview(100), ".gitignore, [secret], \"x,y\", z, a/d, a/b/c");
}

#[cfg(unix)]
#[test]
fn a_name_cannot_break_out_of_an_overview() {
    let fixture = Fixture::new();
    fixture.write("<a>\nb", "");
    assert_eq!(fixture.workspace.overview(100), r"\u{3c}a\u{3e}\u{a}b");
}

#[test]
fn an_overview_of_a_big_tree_keeps_to_the_top_level() {
    let fixture = Fixture::new();
    for number in 0..120 {
        fixture.write(&format!("src/{number}"), "");
    }
    for number in 10..30 {
        fixture.write(&format!("file{number}"), "");
    }
    assert_eq!(fixture.workspace.overview(11), "src/ (120 files), file10, and 19 more");
    for number in 0..2000 {
        fixture.write(&format!("vendor/{number}"), "");
    }
    assert!(fixture.workspace.overview(100).starts_with("src/ (120 files), vendor/ (1858+ files), file10"));
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_overview_keeps_within_its_room(names in prop::collection::vec("(d[a中]{1,9}/){0,2}f[a中,]{1,30}", 0..25), room in 0..150_u64) {
        let fixture = Fixture::new();
        for name in &names {
            fixture.write(name, "");
        }
        prop_assert!(tokens(&fixture.workspace.overview(room)) <= room);
        prop_assert_eq!(fixture.workspace.overview(10_000).is_empty(), names.is_empty());
    }
}
