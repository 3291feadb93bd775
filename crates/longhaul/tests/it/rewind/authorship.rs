//! A rewind keeps the work of the user and of other runs.

use std::time::{Duration, Instant};

use longhaul_testkit::{call, error, say};
use serde_json::json;

use super::helpers::*;
use crate::support::*;

/// More than the tick of files' times.
const TICK: Duration = Duration::from_millis(50);

fn commands_have_ended(trial: &Trial) -> bool {
    let run = std::fs::read_dir(trial.home().join("jobs")).unwrap().next().unwrap().unwrap();
    let statuses = files_with_extension(&run.path(), "status");
    statuses.iter().all(|file| std::fs::read_to_string(file).unwrap().contains("ending"))
}

/// Opens the gate of a command whose run was killed. What is written after this is plainly later than its end.
fn let_orphaned_command_end(trial: &Trial) {
    trial.write("go", "");
    wait_for("the command to end", || commands_have_ended(trial));
    std::thread::sleep(TICK);
}

#[test]
fn what_the_user_changed_meanwhile_stays_and_is_named() {
    let trial = in_order([shell("printf 'A\\nb\\nc\\nd\\n' > apart; echo agent | tee same > new")]);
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
    assert!(trial.read("apart").starts_with('A'));
    assert!(!trial.path(&earlier).exists());
}

#[test]
fn diff_leaves_out_what_the_user_wrote_between_two_turns() {
    let trial = in_order([shell("echo first >> f"), say("done"), shell("echo second >> f")]);
    trial.write("f", "old\n");
    trial.run(&[]);
    trial.write("f", "mine\nfirst\n");
    trial.cli(&["send", "More."]).exited(0);
    let diff = trial.cli(&["diff"]).says("+first\n").says("+second\n").out;
    assert!(!diff.contains("+mine") && !diff.contains("-old"), "{diff}");
}

#[test]
fn a_file_that_was_moved_in_from_outside_is_not_removed() {
    let trial = in_order([shell("sleep 0.1"), shell("mv ../scan.pdf .; touch made")]);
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
    let wait = shell(GATE);
    let trial = in_order([wait, write("by-tool", "theirs"), shell("echo theirs > by-command")]);
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    trial.run(&[]);
    trial.write("go", "");
    let first = run_id(&running.finish().ended("completed"));
    trial.cli(&["rewind", &first]).exited(0);
    assert_eq!([trial.read("by-tool"), trial.read("by-command"), trial.read("started")], ["theirs", "theirs\n", ""]);
}

#[test]
fn the_user_s_work_during_a_turn_or_after_a_crash_is_told_from_the_run_s() {
    let outage = error(503, "", "Down").with_header("retry-after", "600");
    let trial = in_order([shell("touch by-run"), outage, shell(&format!("{GATE}; touch late"))]);
    let running = trial.start(&[]);
    wait_for("the wait", || trial.provider.count() == 2);
    trial.write("while-thinking", "");
    running.kill();
    let running = trial.spawn(&["resume"]);
    trial.wait_for_file("started");
    running.kill();
    let_orphaned_command_end(&trial);
    trial.write("next-morning", "");
    trial.resume(&[]).ended("completed");
    let rewound = rewind_turn(&trial);
    assert_eq!(rewound["kept"], json!(["go", "next-morning", "while-thinking"]));
    assert_eq!(rewound["restored"], json!(["by-run", "late", "started"]));
}

#[test]
fn what_a_command_replaced_before_a_crash_is_put_beside_the_user_s_later_edit() {
    let trial = in_order([shell(&format!("{GATE}; echo run > f"))]);
    trial.write("f", "original\n");
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    running.kill();
    let_orphaned_command_end(&trial);
    trial.write("f", "run\nmine\n");
    trial.cli(&["diff"]).says("-original\n");
    let rewound = rewind_turn(&trial);
    let beside = rewound["not_restored"][0].as_str().unwrap().rsplit(' ').next().unwrap();
    assert_eq!([trial.read("f"), trial.read(beside)], ["run\nmine\n", "original\n"]);
}

#[test]
fn while_a_server_runs_the_user_s_files_stay_and_deleted_ones_come_back() {
    let server = call("shell", json!({"command": "rm data; echo > started; sleep 600", "background": true}));
    let trial = in_order([server, call("ask_user", json!({"question": "Does it work?"}))]);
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
fn what_the_user_saves_during_a_long_command_is_kept_and_named() {
    let trial = in_order([shell(&format!("sed -i.bak s/old/new/ *.c; {GATE}; {PROGRAM} src > log"))]);
    trial.write("a.c", "old\n");
    trial.write("named.c", "old\n");
    trial.write("src/b.c", "first\n");
    let began = Instant::now();
    let start = run_beside_user(&trial, || {
        // However long the way to the gate took, `sed` wrote near the start, and the user saves in the middle.
        let short = began.elapsed() + TICK;
        set_short_command(&trial, &format!("{}ms", short.as_millis()));
        std::thread::sleep(short + TICK);
        for name in ["named.c", "src/b.c", "ideas/notes.md"] {
            trial.write(name, "mine\n");
        }
        std::thread::sleep(short + TICK);
    });
    trial.cli(&["diff"]).says("+++ b/src/b.c").says("+++ b/ideas/notes.md");

    let rewound = rewind(&trial, &start);
    let later = format!("src/b.c.after-event-{start}");
    let later_named = format!("named.c.after-event-{start}");
    assert_eq!(rewound["restored"], json!(["a.c", "log", "named.c", "src/b.c", "started"]));
    assert_eq!(rewound["copies"], json!([later_named, later]));
    assert_eq!(rewound["inferred"], json!(["a.c", "log", "started"]));
    assert_eq!(rewound["overwritten"], json!(["named.c", "src/b.c"]));
    assert_eq!(rewound["kept"], json!(["a.c.bak", "go", "ideas/notes.md", "named.c.bak"]));
    assert_eq!([trial.read("named.c"), trial.read(&later_named)], ["old\n", "mine\n"]);
    assert_eq!([trial.read("a.c"), trial.read("src/b.c")], ["old\n", "first\n"]);
    assert_eq!([trial.read(&later), trial.read("ideas/notes.md")], ["mine\n", "mine\n"]);
}

#[test]
fn an_early_save_to_a_long_command_s_target_is_named_and_gets_a_copy_if_the_file_is_in_use() {
    let first = shell("sleep 0.05; echo > early; until [ -e saved ]; do sleep 0.02; done");
    let trial = in_order([first, shell(&format!("sed -i.bak s/old/new/ a.py open.py; {GATE}; {PROGRAM}"))]);
    trial.write("a.py", "old\n");
    let running = trial.start(&[]);
    trial.wait_for_file("early");
    trial.write("open.py", "old\n");
    let began = Instant::now();
    trial.write("saved", "");
    trial.wait_for_file("started");
    for name in ["a.py", "open.py"] {
        trial.write(name, "new\nmine\n");
    }
    // However long all this took, the saves are near the start of a long command.
    let short = began.elapsed() + TICK;
    set_short_command(&trial, &format!("{}ms", short.as_millis()));
    std::thread::sleep(short + TICK);
    trial.write("go", "");
    let start = start_of(&running.finish().ended("completed"), 1);

    let copy = format!("open.py.after-event-{start}");
    let report = trial.cli(&["rewind"]).exited(0).says("beside it):\n  open.py\n");
    let report = report.says(&format!("then delete:\n  {copy}\n")).says("undo this):\n  a.py\n").out;
    for name in ["a.py", "open.py", copy.as_str()] {
        assert_eq!(report.lines().filter(|line| line.trim() == name).count(), 1, "{name} in {report}");
    }
    assert_eq!([trial.read("open.py"), trial.read(&copy)], ["old\n", "new\nmine\n"]);
}

#[test]
fn a_file_that_is_restored_in_part_is_listed_once() {
    let trial = in_order([shell("echo one > f"), say("done"), shell("echo two > f")]);
    trial.write("f", "first\n");
    let start = start_of(&trial.run(&[]), 0);
    trial.write("f", "mine\n");
    trial.cli(&["send", "More."]).exited(0);

    let report = trial.cli(&["rewind", "--to", &start]).exited(0).says("so it is restored only in part. ").out;
    assert!(!report.contains("\n  f\n"), "{report}");
    assert_eq!(trial.read("f"), "mine\n");
}

#[test]
fn a_save_during_a_short_command_is_named_beside_the_way_to_get_it_back() {
    let trial = in_order([shell(&format!("{GATE}; {PROGRAM}"))]);
    trial.write("notes.md", "first\n");
    run_beside_user(&trial, || trial.write("notes.md", "mine\n"));

    let report = trial.cli(&["rewind"]).exited(0).says("Restored:\n  started\n");
    let report = report.says("undo this):\n  go\n  notes.md\nTo undo this: ").out;
    assert_eq!(trial.read("notes.md"), "first\n");
    rewind(&trial, report.trim_end().rsplit(' ').next().unwrap());
    assert_eq!(trial.read("notes.md"), "mine\n");
}

#[test]
fn a_file_that_the_user_has_been_saving_gets_a_copy_even_after_a_short_command() {
    let first = shell("sleep 0.05; echo > early; until [ -e saved ]; do sleep 0.02; done");
    let trial = in_order([first, shell(&format!("{GATE}; sh -c 'echo run > generated; sleep 0.05'"))]);
    trial.write("generated", "first\n");
    let running = trial.start(&[]);
    trial.wait_for_file("early");
    trial.write("notes.md", "one\n");
    trial.write("saved", "");
    trial.wait_for_file("started");
    trial.write("notes.md", "two\n");
    trial.write("go", "");
    let start = start_of(&running.finish().ended("completed"), 1);

    let rewound = rewind_turn(&trial);
    assert_eq!(rewound["overwritten"], json!(["notes.md"]));
    assert_eq!(trial.read(&format!("notes.md.after-event-{start}")), "two\n");
    assert_eq!([trial.read("notes.md"), trial.read("generated")], ["one\n", "first\n"]);
}

#[test]
fn a_save_between_two_turns_leaves_no_copy() {
    let trial = in_order([shell("touch other"), say("done"), shell("sh -c 'echo run > f'")]);
    let start = start_of(&trial.run(&[]), 0);
    trial.write("f", "mine\n");
    trial.cli(&["send", "More."]).exited(0);

    assert_eq!(rewind(&trial, &start)["restored"], json!(["f", "other"]));
    assert_eq!(trial.read("f"), "mine\n");
}

#[test]
fn a_line_that_can_write_only_what_it_names_owns_nothing_else() {
    let trial = in_order([shell(&format!("{GATE}; echo run >> log"))]);
    trial.write("notes.md", "first\n");
    let start = run_beside_user(&trial, || trial.write("notes.md", "mine\n"));
    assert!(!trial.cli(&["diff"]).says("+run").out.contains("notes.md"));

    let rewound = rewind(&trial, &start);
    assert_eq!(rewound["restored"], json!(["log", "started"]));
    assert_eq!(rewound["kept"], json!(["go", "notes.md"]));
    assert_eq!(trial.read("notes.md"), "mine\n");
}

#[test]
fn what_a_command_wrote_through_a_link_comes_back() {
    let trial = in_order([shell("echo run > soft"), shell("echo run > hard")]);
    trial.write("a", "first\n");
    trial.write("b", "first\n");
    std::os::unix::fs::symlink("a", trial.path("soft")).unwrap();
    std::fs::hard_link(trial.path("b"), trial.path("hard")).unwrap();
    trial.run(&[]);
    assert_eq!([trial.read("a"), trial.read("b")], ["run\n"; 2]);

    rewind_turn(&trial);
    assert_eq!([trial.read("a"), trial.read("b"), trial.read("hard")], ["first\n"; 3]);
}

#[test]
fn a_long_build_leaves_no_copies_behind() {
    let trial = in_order([shell("sh build.sh")]);
    trial.write("build.sh", "mkdir gen; for n in $(seq 30); do echo new | tee gen/$n > dist/$n; done");
    trial.write("dist/1", "old\n");
    set_short_command(&trial, ALL_LONG);
    let at_start = tree(&trial.path(""));
    trial.run(&[]);
    assert_eq!(trial.read("gen/30"), "new\n");

    rewind_turn(&trial);
    assert_eq!(tree(&trial.path("")), at_start);
}

#[test]
fn a_long_formatter_leaves_a_copy_only_of_what_changed_in_more_than_layout() {
    let trial = in_order([shell(&format!("{GATE}; sh format.sh"))]);
    set_short_command(&trial, ALL_LONG);
    trial.write("format.sh", "for file in *.js; do sed 's/(/( /; s/$/;/' $file > new; mv new $file; done");
    let names = ["a.js", "b.js", "c.js", "edited.js"];
    for name in names {
        trial.write(name, "call(1)\n");
    }
    let start = run_beside_user(&trial, || trial.write("edited.js", "call(2)\n"));

    let rewound = rewind(&trial, &start);
    assert_eq!(rewound["overwritten"], json!(["edited.js"]));
    assert_eq!(names.map(|name| trial.read(name)), ["call(1)\n"; 4]);
    assert_eq!(trial.read(&format!("edited.js.after-event-{start}")), "call( 2);\n");
}

#[test]
fn a_change_of_layout_in_one_file_may_be_the_user_s() {
    let trial = in_order([shell(&format!("{GATE}; {PROGRAM}"))]);
    set_short_command(&trial, ALL_LONG);
    trial.write("a.py", "if x:\n  a()\nb()\n");
    let start = run_beside_user(&trial, || trial.write("a.py", "if x:\n  a()\n  b()\n"));

    rewind(&trial, &start);
    assert_eq!(trial.read(&format!("a.py.after-event-{start}")), "if x:\n  a()\n  b()\n");
}

#[test]
fn a_save_during_one_long_command_survives_the_next() {
    let first = shell(&format!("{GATE}; {PROGRAM}"));
    let trial = in_order([first, shell("sh -c 'echo run > notes.md'")]);
    set_short_command(&trial, ALL_LONG);
    trial.write("notes.md", "first\n");
    let start = run_beside_user(&trial, || trial.write("notes.md", "mine\n"));

    rewind(&trial, &start);
    assert_eq!(trial.read("notes.md"), "first\n");
    assert_eq!(trial.read(&format!("notes.md.after-event-{start}")), "mine\n");
}

#[test]
fn a_copy_gets_a_number_if_its_name_is_taken() {
    let trial = in_order([shell("echo run > f")]);
    trial.write("f", "first\n");
    let start = start_of(&trial.run(&[]), 0);
    let taken = format!("f.before-event-{start}");
    trial.write(&taken, "from the rewind of another run\n");
    trial.write("f", "mine\n");

    rewind(&trial, &start);
    assert_eq!(trial.read(&taken), "from the rewind of another run\n");
    assert_eq!(trial.read(&format!("{taken}-2")), "first\n");
}

#[test]
fn the_receipt_doubts_a_save_during_a_long_command_as_the_diff_does() {
    let trial = Trial::in_order([write("own.txt", "own\n"), shell(&format!("{PROGRAM}; {GATE}")), say("done")]);
    set_short_command(&trial, ALL_LONG);
    trial.write("mine.txt", "before\n");
    run_beside_user(&trial, || trial.write("mine.txt", "saved\n"));

    let receipt = trial.cli(&["recap", "--json"]).exited(0).last();
    let files = receipt["files"].as_array().unwrap();
    let is_uncertain = |path: &str| files.iter().find(|file| file["path"] == path).unwrap()["is_uncertain"].clone();
    assert_eq!(is_uncertain("mine.txt"), true);
    assert_eq!(is_uncertain("own.txt"), false);
    trial.cli(&["recap"]).says("+1 −1, maybe by others");
}

#[test]
fn the_receipt_leaves_out_a_save_that_the_command_s_line_cannot_have_made() {
    let trial = in_order([shell(GATE), say("done")]);
    trial.write("mine.txt", "before\n");
    run_beside_user(&trial, || trial.write("mine.txt", "saved\n"));

    let receipt = trial.cli(&["recap", "--json"]).exited(0).last();
    let paths: Vec<&str> =
        receipt["files"].as_array().unwrap().iter().filter_map(|file| file["path"].as_str()).collect();
    assert_eq!(paths, ["started"]);
}
