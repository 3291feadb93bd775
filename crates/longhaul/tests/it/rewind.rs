//! `diff`, `rewind` and `fork`.

use std::os::unix::fs::PermissionsExt;

use longhaul_testkit::{call, say};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn start_of(finished: &Finished, call: usize) -> String {
    finished.of_type("tool_started")[call]["seq"].to_string()
}

fn rewind(trial: &Trial, to: &str) -> Value {
    trial.cli(&["rewind", "--to", to, "--json"]).exited(0).last()
}

pub(crate) fn git(trial: &Trial, arguments: &str) -> String {
    let identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"];
    let output = trial.command("git").args(identity).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) fn commit(trial: &Trial, name: &str) {
    trial.write(name, name);
    git(trial, "add -A");
    git(trial, &format!("commit -qm {name}"));
}

fn snapshot_files(trial: &Trial) -> Vec<Vec<u8>> {
    let files = std::fs::read_dir(trial.home().join("snapshots")).unwrap();
    files.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
}

fn snapshot_bytes(trial: &Trial) -> usize {
    snapshot_files(trial).iter().map(Vec::len).sum()
}

/// The paths that any snapshot has.
fn stored_paths(trial: &Trial) -> Vec<String> {
    let mut files = std::fs::read_dir(trial.home().join("snapshots")).unwrap().map(|file| file.unwrap().path());
    let file = files.find(|file| file.extension().is_some_and(|extension| extension == "db")).unwrap();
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
fn a_rewind_undoes_commands_and_can_itself_be_undone() {
    let command =
        "rm run.sh link; rmdir empty; echo 2 > first; mkdir -p 新/deep; echo 3 > 新/deep/second; mkdir link # MARK";
    let trial = Trial::in_order([write("first", "1\n"), shell(command), say("done")]);
    trial.write("run.sh", "original\n");
    std::fs::set_permissions(trial.path("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink("run.sh", trial.path("link"))
        .and_then(|()| std::fs::create_dir(trial.path("empty")))
        .unwrap();
    let run = trial.run(&[]);
    trial.cli(&["diff"]).says("--- /dev/null\n+++ b/first\n@@ -0,0 +1 @@\n+2\n").says("--- a/run.sh\n+++ /dev/null");

    let rewound = rewind(&trial, &start_of(&run, 1));
    assert_eq!(rewound["restored"], json!(["first", "link", "run.sh", "新/deep/second"]));
    assert_eq!([trial.read("link"), trial.read("first")], ["original\n", "1\n"]);
    assert_eq!(trial.path("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert!(trial.path("empty").is_dir() && !trial.path("新").exists() && !trial.path(".git").exists());

    rewind(&trial, &rewound["undo"].to_string());
    assert_eq!([trial.read("run.sh"), trial.read("first"), trial.read("新/deep/second")], ["", "2\n", "3\n"]);
    trial.cli(&["send", "And now?"]).exited(0);
    assert!(trial.provider.steps()[3].text().contains("MARK"));
}

#[test]
fn the_conversation_goes_back_too_and_stays_so_when_it_is_folded_anew() {
    let trial = Trial::in_order([say("ONE"), write("f", "TWO"), say("TWO"), say("THREE"), say("FOUR")]);
    trial.run(&["context.checkpoint_every=2"]);
    trial.cli(&["send", "SECOND"]).exited(0);
    trial.cli(&["rewind"]).exited(0).says("Restored:\n  f");
    trial.cli(&["send", "THIRD"]).exited(0);
    trial.database().execute("DELETE FROM snapshots", []).unwrap();
    trial.cli(&["send", "FOURTH"]).exited(0);
    let last = trial.provider.steps().pop().unwrap().text();
    assert!(
        ["ONE", "THIRD", "THREE"].iter().all(|kept| last.contains(kept))
            && !last.contains("SECOND")
            && !last.contains("TWO")
    );
    assert_eq!(trial.provider.refusals(), [""; 0]);
}

#[test]
fn what_the_user_changed_meanwhile_stays_and_is_named() {
    let trial = Trial::in_order([shell("printf 'A\\nb\\nc\\nd\\n' > apart; echo agent | tee same > new")]);
    trial.write("apart", "a\nb\nc\nd\n");
    trial.write("same", "first\n");
    let start = start_of(&trial.run(&[]), 0);
    trial.write("apart", "A\nb\nc\nd\nmine\n");
    for name in ["same", "new", "own"] {
        trial.write(name, "mine\n");
    }
    assert_eq!(trial.cli(&["diff", "--json"]).last().as_array().unwrap().len(), 3);

    let rewound = rewind(&trial, &start);
    let earlier = format!("same.before-event-{start}");
    assert_eq!([&rewound["overwritten"], &rewound["kept"]], [&json!(["apart"]), &json!(["new", "own"])]);
    assert!(rewound["not_restored"][0].as_str().unwrap().ends_with(&earlier), "{rewound}");
    assert_eq!([trial.read("apart"), trial.read(&earlier)], ["a\nb\nc\nd\nmine\n", "first\n"]);
    assert_eq!(["same", "new", "own"].map(|name| trial.read(name)), ["mine\n"; 3]);

    rewind(&trial, &rewound["undo"].to_string());
    assert!(trial.read("apart").starts_with('A') && !trial.path(&earlier).exists());
}

#[test]
fn ignored_large_and_secret_files_come_back_and_are_not_shown() {
    let trial = Trial::in_order([shell("rm -r build key.txt; echo more >> large; echo PASSWORD=new > .env")]);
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
    assert!(trial.read("key.txt").contains(KEY) && std::fs::read(trial.path("large")).unwrap() == large);
    assert!(!snapshot_files(&trial).iter().any(|file| String::from_utf8_lossy(file).contains(KEY)));
    assert!(snapshot_bytes(&trial) < 4_500_000, "the two versions of the large file share their chunks");
}

#[test]
fn diff_lists_what_has_no_lines_too() {
    let trial = Trial::in_order([shell("chmod 755 run.sh; mkdir empty; ln -s run.sh link; rm -r node_modules")]);
    trial.write("run.sh", "");
    trial.write("node_modules/.package-lock.json", "");
    trial.run(&[]);
    let diffs = trial.cli(&["diff", "--json"]).last();
    let paths = Vec::from_iter(diffs.as_array().unwrap().iter().map(|diff| diff["path"].as_str().unwrap()));
    assert_eq!(paths, ["empty", "link", "node_modules", "run.sh"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_unicode_comes_back() {
    let trial = Trial::in_order([shell("rm caf*")]);
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"caf\xe9.txt");
    std::fs::write(trial.path("").join(name), "menu").unwrap();
    trial.run(&[]);
    trial.cli(&["rewind"]).exited(0);
    assert_eq!(std::fs::read(trial.path("").join(name)).unwrap(), b"menu");
}

#[test]
fn a_file_tool_looks_only_at_its_paths_and_covers_them_anywhere() {
    let trial = Trial::in_order([call("delete_file", json!({"path": "node_modules/a.js"})), write("b", "new")]);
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
    let trial = Trial::in_order([write("plans/Cargo.toml", ""), remove]);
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
fn a_file_that_has_grown_too_large_makes_way_for_its_earlier_version() {
    let trial = Trial::in_order([shell("head -c 3000 /dev/zero > log")]);
    trial.write("log", "mine\n");
    let start = start_of(&trial.run(&["snapshots.max_bytes=1000"]), 0);
    let aside = format!("log.after-event-{start}");
    assert_eq!(rewind(&trial, &start)["restored"], json!(["log", aside]));
    assert_eq!(trial.read("log"), "mine\n");
    assert_eq!(trial.read(&aside).len(), 3000);
}

#[test]
fn diff_leaves_out_what_the_user_wrote_between_two_turns() {
    let trial = Trial::in_order([shell("echo first >> f"), say("done"), shell("echo second >> f")]);
    trial.write("f", "old\n");
    trial.run(&[]);
    trial.write("f", "mine\nfirst\n");
    trial.cli(&["send", "More."]).exited(0);
    let diff = trial.cli(&["diff"]).says("+first\n").says("+second\n").out;
    assert!(!diff.contains("+mine") && !diff.contains("-old"), "{diff}");
}

#[test]
fn one_big_folder_costs_only_its_own_cover() {
    let delete = call("delete_file", json!({"path": "work/photos"}));
    let trial = Trial::in_order([shell("rm work/thesis"), delete]);
    trial.write("work/thesis", "Chapter one.");
    for number in 0..5 {
        trial.write(&format!("work/photos/{number}"), "x".repeat(400));
    }
    trial.run(&["snapshots.max_bytes=1000"]).says("Snapshots do not cover work/photos").says("could not be undone");
    assert_eq!(trial.cli(&["rewind", "--json"]).exited(0).last()["restored"], json!(["work/thesis"]));
    assert!(trial.read("work/thesis") == "Chapter one." && trial.path("work/photos/0").exists());
}

#[test]
fn commits_and_stashes_come_back() {
    let trial = Trial::in_order([shell("rm -r .git; git init -q")]);
    git(&trial, "init -q");
    commit(&trial, "one");
    trial.write("one", "stashed");
    git(&trial, "stash -q");
    let log = git(&trial, "log --all --oneline");
    trial.run(&["sandbox.mode=off"]);
    assert_eq!(trial.cli(&["diff"]).out.lines().count(), 1);
    assert_eq!(trial.cli(&["rewind", "--json"]).exited(0).last()["restored"], json!([".git"]));
    assert_eq!(git(&trial, "log --all --oneline"), log);
    git(&trial, "fsck");
}

#[test]
fn the_user_s_later_commit_stays_and_so_does_what_the_run_threw_away() {
    let trial = Trial::in_order([shell("git reset -q --hard HEAD~1")]);
    git(&trial, "init -q -b main");
    commit(&trial, "one");
    commit(&trial, "two");
    let start = start_of(&trial.run(&[]), 0);
    commit(&trial, "three");
    rewind(&trial, &start);
    assert_eq!(git(&trial, "log --format=%s"), "three\none\n");
    assert_eq!(git(&trial, &format!("log --format=%s main.before-event-{start}")), "two\none\n");
    assert_eq!([trial.read("two"), trial.read("three")], ["two", "three"]);
    git(&trial, "fsck");
}

#[test]
fn a_file_that_was_moved_in_from_outside_is_not_removed() {
    let trial = Trial::in_order([shell("sleep 0.1"), shell("mv ../scan.pdf .; touch made")]);
    trial.write("../scan.pdf", "the only copy");
    let tells_age = trial.path("../scan.pdf").metadata().unwrap().created().is_ok();
    let run = trial.run(&["sandbox.mode=off"]);
    let rewound = rewind(&trial, &start_of(&run, 1));
    assert!(!trial.path("made").exists());
    if !tells_age {
        rewind(&trial, &rewound["undo"].to_string());
    }
    assert_eq!(trial.read("scan.pdf"), "the only copy");
}

#[test]
fn what_another_run_did_during_a_command_stays() {
    let wait = shell("echo > started; until [ -e go ]; do sleep 0.02; done");
    let trial = Trial::in_order([wait, write("by-tool", "theirs"), shell("echo theirs > by-command")]);
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    trial.run(&[]);
    trial.write("go", "");
    let first = running.finish().ended("completed").last();
    trial.cli(&["rewind", first["run"].as_str().unwrap()]).exited(0);
    assert_eq!([trial.read("by-tool"), trial.read("by-command"), trial.read("started")], ["theirs", "theirs\n", ""]);
}

#[test]
fn deleting_a_run_drops_only_its_own_snapshots() {
    let delete = |path: &str| call("delete_file", json!({"path": path}));
    let trial = Trial::in_order([delete("first"), say("done"), delete("second")]);
    trial.write("first", noise(2_000_000));
    trial.write("second", "kept");
    let first = trial.run(&[]).last();
    trial.run(&[]);
    trial.cli(&["delete", first["run"].as_str().unwrap()]).exited(0);
    assert_eq!(stored_paths(&trial), ["second"]);
    assert!(snapshot_bytes(&trial) < 500_000);
    trial.cli(&["rewind"]).exited(0);
    assert_eq!(trial.read("second"), "kept");
    trial.cli(&["delete", "-y"]).exited(0);
    assert!(snapshot_files(&trial).is_empty());
}

#[test]
fn a_fork_can_rewind_what_its_deleted_source_did_unless_it_has_its_own_folder() {
    let trial = Trial::in_order([shell("echo new > f")]);
    trial.write("f", "old\n");
    let source = trial.run(&[]).last();
    let source = source["run"].as_str().unwrap();
    let apart = trial.cli(&["fork", source, "--into", "../copy"]).exited(0).out;
    trial.cli(&["rewind", apart.trim()]).exited(0).says("has no snapshot of that time");
    let beside = trial.cli(&["fork", source]).exited(0).out;
    trial.cli(&["delete", source]).exited(0);
    trial.cli(&["rewind", beside.trim()]).exited(0);
    assert_eq!([trial.read("f"), trial.read("../copy/f")], ["old\n", "new\n"]);
}

#[test]
fn old_snapshots_are_dropped_and_a_rewind_to_them_changes_nothing() {
    let trial = Trial::in_order(["1", "2", "3", "4"].map(|content| write("f", content)));
    let run = trial.run(&["snapshots.keep_last=3"]);
    trial.cli(&["rewind", "--to", &start_of(&run, 1)]).exited(1).says("has been dropped");
    trial.cli(&["rewind", "--to", "9999"]).exited(1).says("Choose an event");
    assert_eq!(trial.read("f"), "4");
    rewind(&trial, &start_of(&run, 3));
    assert_eq!(trial.read("f"), "3");
}

#[test]
fn a_fork_goes_its_own_way_here_or_in_a_copy() {
    let trial = Trial::in_order([write("f", "EARLY"), write("f", "LATE"), say("done"), read("f")]);
    let run = trial.run(&[]);
    let (source, at) = (run.last()["run"].as_str().unwrap().to_owned(), run.of_type("message")[2]["seq"].to_string());
    let fork = trial.cli(&["fork", "--at", &at, "--into", "../copy"]).exited(0).out;
    trial.cli(&["send", fork.trim(), "Otherwise.", "--json"]).ended("completed");
    let last = trial.provider.steps().pop().unwrap();
    assert!(last.results()[1].contains("EARLY") && !last.text().contains("LATE") && trial.read("f") == "LATE");
    trial.cli(&["fork", &source, "--into", "../copy"]).exited(1).says("is not empty");
    let whole = trial.cli(&["fork", &source]).exited(0).out;
    trial.cli(&["delete", &source]).exited(0);
    trial.cli(&["send", whole.trim(), "On."]).exited(0);
    assert!(trial.provider.steps().pop().unwrap().text().contains("LATE"));
}

#[test]
fn the_user_s_work_during_a_turn_or_after_a_crash_is_told_from_the_run_s() {
    let slow = || longhaul_testkit::error(503, "", "Down").with_header("retry-after", "600");
    let trial = Trial::in_order([
        shell("touch by-run"),
        slow(),
        shell("echo > started; until [ -e go ]; do sleep 0.02; done; touch late"),
    ]);
    let running = trial.start(&[]);
    wait_for("the wait", || trial.provider.count() == 2);
    trial.write("while-thinking", "");
    running.kill();
    let running = trial.spawn(&["resume"]);
    trial.wait_for_file("started");
    running.kill();
    trial.write("go", "");
    wait_for("the command to end", || commands_have_ended(&trial));
    // Files' times tick coarsely.
    std::thread::sleep(std::time::Duration::from_millis(50));
    trial.write("next-morning", "");
    trial.resume(&[]).ended("completed");
    let rewound = trial.cli(&["rewind", "--json"]).exited(0).last();
    assert_eq!(rewound["kept"], json!(["next-morning", "while-thinking"]));
    assert_eq!(rewound["restored"], json!(["by-run", "go", "late", "started"]));
}

#[test]
fn what_a_command_replaced_before_a_crash_is_put_beside_the_user_s_later_edit() {
    let trial = Trial::in_order([shell("echo > started; until [ -e go ]; do sleep 0.02; done; echo run > f")]);
    trial.write("f", "original\n");
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    running.kill();
    trial.write("go", "");
    wait_for("the command to end", || commands_have_ended(&trial));
    // Files' times tick coarsely.
    std::thread::sleep(std::time::Duration::from_millis(50));
    trial.write("f", "run\nmine\n");
    trial.cli(&["diff"]).says("-original\n");
    let rewound = trial.cli(&["rewind", "--json"]).exited(0).last();
    let beside = rewound["not_restored"][0].as_str().unwrap().rsplit(' ').next().unwrap();
    assert_eq!([trial.read("f"), trial.read(beside)], ["run\nmine\n", "original\n"]);
}

fn commands_have_ended(trial: &Trial) -> bool {
    let run = std::fs::read_dir(trial.home().join("jobs")).unwrap().next().unwrap().unwrap();
    let files = std::fs::read_dir(run.path()).unwrap().map(|file| file.unwrap().path());
    let mut statuses = files.filter(|file| file.extension().is_some_and(|extension| extension == "status"));
    statuses.all(|file| std::fs::read_to_string(file).unwrap().contains("ending"))
}

#[test]
fn while_a_server_runs_the_user_s_files_stay_and_deleted_ones_come_back() {
    let server = call("shell", json!({"command": "rm data; echo > started; sleep 600", "background": true}));
    let trial = Trial::in_order([server, call("ask_user", json!({"question": "Does it work?"}))]);
    trial.write("data", "rows");
    trial.write("app", "first");
    let start = start_of(&trial.start(&[]).finish().ended("waiting"), 0);
    trial.wait_for_file("started");
    trial.write("app", "mine");
    trial.write("notes", "mine");
    rewind(&trial, &start);
    assert_eq!(["data", "app", "notes"].map(|name| trial.read(name)), ["rows", "mine", "mine"]);
    assert_eq!(trial.read(&format!("app.before-event-{start}")), "first");
}

#[test]
fn a_new_ignore_file_neither_loses_files_nor_makes_them_look_deleted() {
    let trial = Trial::in_order([shell("echo '!*.db' > sub/.gitignore; echo '*' > data/.gitignore")]);
    for (name, content) in [(".gitignore", "*.db\n"), ("sub/x.db", "kept"), ("data/a", "kept")] {
        trial.write(name, content);
    }
    let run = trial.run(&[]);
    assert!(!trial.cli(&["diff"]).out.contains("data/a"));
    let rewound = rewind(&trial, &start_of(&run, 0));
    assert!(
        trial.read("sub/x.db") == "kept" && trial.read("data/a") == "kept" && !trial.path("sub/.gitignore").exists(),
        "{rewound}"
    );
}
