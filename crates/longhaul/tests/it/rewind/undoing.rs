//! `diff`, `rewind` and `fork` in a workspace that only the run changes.

use std::os::unix::fs::PermissionsExt;

use longhaul_testkit::say;
use serde_json::json;

use super::helpers::*;
use crate::support::*;

#[test]
fn a_rewind_undoes_commands_and_can_itself_be_undone() {
    let command =
        "rm run.sh link; rmdir empty; echo 2 > first; mkdir -p 新/deep; echo 3 > 新/deep/second; mkdir link # MARK";
    let trial = in_order([write("first", "1\n"), shell(command), say("done")]);
    trial.write("run.sh", "original\n");
    std::fs::set_permissions(trial.path("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink("run.sh", trial.path("link")).unwrap();
    std::fs::create_dir(trial.path("empty")).unwrap();
    let run = trial.run(&[]);
    trial.cli(&["diff"]).says("--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+2\n").says("--- a/run.sh\n+++ /dev/null");

    let rewound = rewind(&trial, &start_of(&run, 1));
    assert_eq!(rewound["restored"], json!(["first", "link", "run.sh", "新/deep/second"]));
    assert_eq!([trial.read("link"), trial.read("first")], ["original\n", "1\n"]);
    assert_eq!(trial.path("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert!(trial.path("empty").is_dir());
    assert!(!trial.path("新").exists());
    assert!(!trial.path(".git").exists());

    rewind(&trial, &rewound["undo"].to_string());
    assert_eq!([trial.read("run.sh"), trial.read("first"), trial.read("新/deep/second")], ["", "2\n", "3\n"]);
    trial.cli(&["send", "And now?"]).exited(0);
    assert!(trial.provider.steps()[3].text().contains("MARK"));
}

#[test]
fn the_conversation_goes_back_too_and_stays_so_when_it_is_folded_anew() {
    let trial = in_order([say("ONE"), write("f", "TWO"), say("TWO"), say("THREE"), say("FOUR")]);
    trial.run(&["context.checkpoint_every=2"]);
    trial.cli(&["send", "SECOND"]).exited(0);
    trial.cli(&["rewind"]).exited(0).says("Restored:\n  f");
    trial.cli(&["send", "THIRD"]).exited(0);
    trial.database().execute("DELETE FROM snapshots", []).unwrap();
    trial.cli(&["send", "FOURTH"]).exited(0);
    let last = trial.provider.steps().pop().unwrap().text();
    for kept in ["ONE", "THIRD", "THREE"] {
        assert!(last.contains(kept), "{kept}");
    }
    for rewound in ["SECOND", "TWO"] {
        assert!(!last.contains(rewound), "{rewound}");
    }
    assert_eq!(trial.provider.refusals(), [""; 0]);
}

#[test]
fn diff_lists_what_has_no_lines_too() {
    let trial = in_order([shell("chmod 755 run.sh; mkdir empty; ln -s run.sh link; rm -r node_modules")]);
    trial.write("run.sh", "");
    trial.write("node_modules/.package-lock.json", "");
    trial.run(&[]);
    let diffs = trial.cli(&["diff", "--json"]).last();
    let paths: Vec<&str> = diffs.as_array().unwrap().iter().map(|diff| diff["path"].as_str().unwrap()).collect();
    assert_eq!(paths, ["empty", "link", "node_modules", "run.sh"]);
}

#[test]
fn a_fork_can_rewind_what_its_deleted_source_did_unless_it_has_its_own_folder() {
    let trial = in_order([shell("echo new > f")]);
    trial.write("f", "old\n");
    let source = run_id(&trial.run(&[]));
    let apart = trial.cli(&["fork", &source, "--into", "../copy"]).exited(0).out;
    trial.cli(&["rewind", apart.trim()]).exited(0).says("has no snapshot of that time");
    let beside = trial.cli(&["fork", &source]).exited(0).out;
    trial.cli(&["delete", &source]).exited(0);
    trial.cli(&["rewind", beside.trim()]).exited(0);
    assert_eq!([trial.read("f"), trial.read("../copy/f")], ["old\n", "new\n"]);
}

#[test]
fn a_fork_goes_its_own_way_here_or_in_a_copy() {
    let trial = in_order([write("f", "EARLY"), write("f", "LATE"), say("done"), read("f")]);
    let run = trial.run(&[]);
    let source = run_id(&run);
    let at = run.of_type("message")[2]["seq"].to_string();

    let fork = trial.cli(&["fork", "--at", &at, "--into", "../copy"]).exited(0).out;
    trial.cli(&["send", fork.trim(), "Otherwise.", "--json"]).ended("completed");
    let last = trial.provider.steps().pop().unwrap();
    assert!(last.results()[1].contains("EARLY"));
    assert!(!last.text().contains("LATE"));
    assert_eq!(trial.read("f"), "LATE");

    trial.cli(&["fork", &source, "--into", "../copy"]).exited(1).says("is not empty");
    let whole = trial.cli(&["fork", &source]).exited(0).out;
    trial.cli(&["delete", &source]).exited(0);
    trial.cli(&["send", whole.trim(), "On."]).exited(0);
    assert!(trial.provider.steps().pop().unwrap().text().contains("LATE"));
}
