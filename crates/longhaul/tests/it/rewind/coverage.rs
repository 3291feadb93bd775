//! What snapshots keep, what they leave out, and when they are dropped.

use std::time::Duration;

use longhaul_testkit::{call, say};
use serde_json::json;

use super::helpers::*;
use crate::support::*;

fn snapshot_files(trial: &Trial) -> Vec<Vec<u8>> {
    let files = entries(&trial.home().join("snapshots"));
    files.iter().map(|file| std::fs::read(file).unwrap()).collect()
}

fn snapshot_bytes(trial: &Trial) -> usize {
    snapshot_files(trial).iter().map(Vec::len).sum()
}

/// The paths that any snapshot has.
fn stored_paths(trial: &Trial) -> Vec<String> {
    let file = files_with_extension(&trial.home().join("snapshots"), "db").remove(0);
    let database = rusqlite::Connection::open(file).unwrap();
    let mut query = database.prepare("SELECT DISTINCT path FROM file_versions ORDER BY path").unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise
}

#[test]
fn ignored_large_and_secret_files_come_back_and_are_not_shown() {
    let trial = in_order([shell("rm -r build key.txt; echo more >> large; echo PASSWORD=new > .env")]);
    let large = noise(3_000_000);
    trial.write(".gitignore", "build\n.env\n");
    trial.write("build/out", "old");
    trial.write("large", &large);
    trial.write("key.txt", format!("key = {KEY}\n"));
    trial.write(".env", "PASSWORD=old\n");
    let run = trial.run(&["sandbox.mode=off"]);
    let diff = trial.cli(&["diff"]).says("a/build/out").says("a/key.txt").says(".env was changed").out;
    assert!(!diff.contains(KEY) && !diff.contains("PASSWORD"), "{diff}");

    assert_eq!(rewind(&trial, &start_of(&run, 0))["restored"], json!([".env", "build/out", "key.txt", "large"]));
    assert_eq!([trial.read("build/out"), trial.read(".env")], ["old", "PASSWORD=old\n"]);
    assert!(trial.read("key.txt").contains(KEY));
    assert!(std::fs::read(trial.path("large")).unwrap() == large);
    assert!(!snapshot_files(&trial).iter().any(|file| String::from_utf8_lossy(file).contains(KEY)));
    assert!(snapshot_bytes(&trial) < 4_500_000, "the two versions of the large file share their chunks");
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_unicode_comes_back() {
    let trial = in_order([shell("rm caf*")]);
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"caf\xe9.txt");
    std::fs::write(trial.path("").join(name), "menu").unwrap();
    trial.run(&[]);
    trial.cli(&["rewind"]).exited(0);
    assert_eq!(std::fs::read(trial.path("").join(name)).unwrap(), b"menu");
}

#[test]
fn a_file_tool_looks_only_at_its_paths_and_covers_them_anywhere() {
    let trial = in_order([call("delete_file", json!({"path": "node_modules/a.js"})), write("b", "new")]);
    trial.write("node_modules/a.js", "patched by hand");
    trial.write("node_modules/.package-lock.json", "");
    trial.write("other", "");
    trial.run(&[]);
    trial.cli(&["rewind"]).exited(0);
    assert_eq!(trial.read("node_modules/a.js"), "patched by hand");
    assert_eq!(stored_paths(&trial), ["b", "node_modules", "node_modules/a.js"]);
}

#[test]
fn a_folder_is_left_out_only_if_it_is_known_to_be_rebuilt() {
    let remove = shell("rm -r plans/target build src/node_modules lib/site-packages");
    let trial = in_order([write("plans/Cargo.toml", ""), remove]);
    let own = ["plans/target/list", "build/release.sh", "src/node_modules/a.js", "lib/site-packages/a.py"];
    let rebuilt = ["app/target/CACHEDIR.TAG", "app/target/debug", "app/__pycache__/a.pyc"];
    for name in own.iter().chain(&rebuilt).chain(&["build.gradle"]) {
        trial.write(name, name);
    }
    trial.run(&[]);
    assert!(!trial.path("build").exists());
    trial.cli(&["rewind"]).exited(0);
    assert_eq!(own.map(|name| trial.read(name)), own);
    assert!(!stored_paths(&trial).iter().any(|path| rebuilt.contains(&path.as_str())));
}

#[test]
fn a_rebuilt_folder_moves_back_with_the_folder_around_it() {
    let trial = in_order([shell("mv app web"), shell("rm -r old; mkdir -p new/node_modules/.bin")]);
    let lock = "node_modules/.package-lock.json";
    trial.write("app/index.js", "");
    trial.write(&format!("app/{lock}"), "text");
    // The two folders must not be made within one tick of the clock.
    std::thread::sleep(Duration::from_millis(50));
    trial.write(&format!("old/{lock}"), "");
    if trial.path("app").metadata().unwrap().created().is_err() {
        return;
    }
    trial.run(&[]);

    let rewound = rewind_turn(&trial);
    assert_eq!(trial.read(&format!("app/{lock}")), "text");
    assert!(!trial.path("web").exists());
    assert!(trial.path("new/node_modules").exists() && !trial.path("old/node_modules").exists(), "{rewound}");

    rewind(&trial, &rewound["undo"].to_string());
    assert_eq!(trial.read(&format!("web/{lock}")), "text");
    assert!(!trial.path("app").exists());
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn attributes_that_the_run_removed_come_back_beside_the_user_s_new_ones() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    for short_command in [ALL_SHORT, ALL_LONG] {
        let trial = in_order([shell("sh -c 'cat photo > copy; mv copy photo'")]);
        set_short_command(&trial, short_command);
        let photo = trial.path("photo");
        let has = |name: &str| getxattr(&photo, name, [0_u8; 8].as_mut_slice()).is_ok();
        trial.write("photo", "pixels");
        setxattr(&photo, "user.rating", b"5", XattrFlags::empty()).unwrap();
        trial.run(&[]);
        setxattr(&photo, "user.later", b"1", XattrFlags::empty()).unwrap();
        assert_eq!(trial.cli(&["diff"]).out, "The extended attributes of photo were changed\n");

        let rewound = rewind_turn(&trial);
        assert_eq!(rewound["restored"], json!(["photo"]));
        assert_eq!([has("user.rating"), has("user.later")], [true, true]);

        rewind(&trial, &rewound["undo"].to_string());
        assert_eq!([has("user.rating"), has("user.later")], [false, true]);
    }
}

#[test]
fn a_file_that_has_grown_too_large_makes_way_for_its_earlier_version() {
    let trial = in_order([shell("head -c 3000 /dev/zero > log")]);
    trial.write("log", "mine\n");
    let start = start_of(&trial.run(&["snapshots.max_bytes=1000"]), 0);
    let aside = format!("log.after-event-{start}");
    let rewound = rewind(&trial, &start);
    assert_eq!(rewound["restored"], json!(["log"]));
    assert_eq!(rewound["copies"], json!([aside]));
    assert_eq!(trial.read("log"), "mine\n");
    assert_eq!(trial.read(&aside).len(), 3000);
}

#[test]
fn one_big_folder_costs_only_its_own_cover() {
    let delete = call("delete_file", json!({"path": "work/photos"}));
    let trial = in_order([shell("rm work/thesis"), delete]);
    trial.write("work/thesis", "Chapter one.");
    for number in 0..5 {
        trial.write(&format!("work/photos/{number}"), "x".repeat(400));
    }
    trial.run(&["snapshots.max_bytes=1000"]).says("Snapshots do not cover work/photos").says("could not be undone");
    assert_eq!(rewind_turn(&trial)["restored"], json!(["work/thesis"]));
    assert_eq!(trial.read("work/thesis"), "Chapter one.");
    assert!(trial.path("work/photos/0").exists());
}

#[test]
fn a_new_ignore_file_neither_loses_files_nor_makes_them_look_deleted() {
    let trial = in_order([shell("echo '!*.db' > sub/.gitignore; echo '*' > data/.gitignore")]);
    for (name, content) in [(".gitignore", "*.db\n"), ("sub/x.db", "kept"), ("data/a", "kept")] {
        trial.write(name, content);
    }
    let run = trial.run(&[]);
    assert!(!trial.cli(&["diff"]).out.contains("data/a"));
    let rewound = rewind(&trial, &start_of(&run, 0));
    assert_eq!([trial.read("sub/x.db"), trial.read("data/a")], ["kept", "kept"], "{rewound}");
    assert!(!trial.path("sub/.gitignore").exists(), "{rewound}");
}

#[test]
fn deleting_a_run_drops_only_its_own_snapshots() {
    let delete = |path: &str| call("delete_file", json!({"path": path}));
    let trial = in_order([delete("first"), say("done"), delete("second")]);
    trial.write("first", noise(2_000_000));
    trial.write("second", "kept");
    let first = run_id(&trial.run(&[]));
    trial.run(&[]);
    trial.cli(&["delete", &first]).exited(0);
    assert_eq!(stored_paths(&trial), ["second"]);
    assert!(snapshot_bytes(&trial) < 500_000);
    trial.cli(&["rewind"]).exited(0);
    assert_eq!(trial.read("second"), "kept");
    trial.cli(&["delete", "-y"]).exited(0);
    assert!(snapshot_files(&trial).is_empty());
}

#[test]
fn old_snapshots_are_dropped_and_a_rewind_to_them_changes_nothing() {
    let trial = in_order(["1", "2", "3", "4"].map(|content| write("f", content)));
    let run = trial.run(&["snapshots.keep_last=3"]);
    trial.cli(&["rewind", "--to", &start_of(&run, 1)]).exited(1).says("has been dropped");
    trial.cli(&["rewind", "--to", "9999"]).exited(1).says("Choose an event");
    assert_eq!(trial.read("f"), "4");
    rewind(&trial, &start_of(&run, 3));
    assert_eq!(trial.read("f"), "3");
}
