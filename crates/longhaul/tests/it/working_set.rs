//! What stays in view of the files that an agent works on, and of what has gone wrong.

use longhaul_testkit::{Provider, Reply, Request, call, error, say};
use serde_json::json;

use crate::support::*;

/// Lines such as `main 7 ........`, each of about 12 tokens.
fn source(name: &str, lines: usize) -> String {
    (1..=lines).map(|number| format!("{name} {number} {}\n", ".".repeat(36))).collect()
}

fn read_lines(path: &str, offset: usize, limit: usize) -> Reply {
    call("read_file", json!({"paths": [path], "offset": offset, "limit": limit}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "edits": [{"old": old, "new": new}]}))
}

/// Steps that push the earlier ones out of the three that a checkpoint keeps.
fn then_three_sums(steps: impl IntoIterator<Item = Reply>) -> Vec<Reply> {
    let sums = (1..=3).map(|number| call("calculate", json!({"expression": number.to_string()})));
    steps.into_iter().chain(sums).collect()
}

fn last_prompt(trial: &Trial) -> String {
    trial.provider.steps().pop().unwrap().text()
}

#[test]
fn a_checkpoint_brings_back_the_places_worked_on_as_they_are_now() {
    let trial = Trial::in_order(then_three_sums([
        read_lines("main.txt", 490, 20),
        edit("main.txt", "main 500 ", "FIRST EDIT "),
        // This moves the first place down by more than the lines that come back around it.
        edit("main.txt", "main 2 ", &"padding\n".repeat(200)),
        write("gone.txt", "DELETED TEXT"),
        shell("sed -i.old 's/FIRST EDIT/FORMATTED/' main.txt; rm gone.txt"),
    ]));
    trial.write("main.txt", source("main", 1000));
    trial.run(&["context.checkpoint_every=8"]);

    let prompt = last_prompt(&trial);
    for shown in ["FORMATTED", "main 490 ", "main 525 ", "main 1 "] {
        assert!(prompt.contains(shown), "no {shown:?} in {prompt}");
    }
    for left_out in ["FIRST EDIT", "DELETED TEXT", "main 300 ", "main 900 "] {
        assert!(!prompt.contains(left_out), "{left_out:?} in {prompt}");
    }
    assert!(prompt.contains("path=\"main.txt\" lines=\"641-740\">\nmain 441 "), "{prompt}");
}

#[test]
fn files_read_once_come_back_only_for_an_agent_that_returns_to_its_files() {
    for (notes, comes_back) in [(1, true), (6, false)] {
        let reads = (0..notes).map(|number| read(&format!("note{number}")));
        let changes = [write("report", "DRAFT"), edit("report", "DRAFT", "REPORT")];
        let trial = Trial::in_order(then_three_sums(reads.chain(changes)));
        for number in 0..notes {
            trial.write(&format!("note{number}"), "A NOTE");
        }
        trial.run(&[&format!("context.checkpoint_every={}", notes + 5)]);

        let prompt = last_prompt(&trial);
        assert!(prompt.contains("REPORT"));
        assert_eq!(prompt.contains("A NOTE"), comes_back, "{notes}");
    }
}

#[test]
fn of_a_pile_of_finished_summaries_only_the_last_come_back() {
    let summaries = (1..=4).map(|number| write(&format!("summary{number}"), &format!("SUMMARY {number}")));
    let trial = Trial::in_order(then_three_sums(summaries));
    trial.run(&["context.checkpoint_every=7"]);

    let prompt = last_prompt(&trial);
    assert_eq!([1, 2, 3, 4].map(|number| prompt.contains(&format!("SUMMARY {number}"))), [false, false, true, true]);
}

#[test]
fn long_paragraphs_come_back_and_do_not_make_every_cold_step_a_checkpoint() {
    let sums = (0..8).map(|number| call("calculate", json!({"expression": format!("{number}+1")})));
    let steps = [read("book.md"), edit("book.md", "chapter 60 ", "REVISED "), read("book.md")].into_iter().chain(sums);
    let trial = Trial::in_order(steps);
    trial.write(
        "book.md",
        (1..=100).map(|number| format!("chapter {number} {}\n", "字".repeat(110))).collect::<String>(),
    );
    trial.run(&["model.cache_lifetime=0"]);

    assert!(last_prompt(&trial).contains("chapter 30 "));
    assert!(trial.provider.count() - trial.provider.steps().len() <= 2);
}

#[test]
fn nothing_comes_back_of_withdrawn_steps_or_of_files_that_the_agent_may_not_read() {
    let filtered = error(400, "content_filter", "The prompt was filtered.");
    let steps = [write("mine", "DRAFT"), edit("mine", "DRAFT", "MINE"), read("bad"), filtered];
    let trial = Trial::in_order(then_three_sums(steps));
    trial.write("bad", "FILTERED TEXT");
    trial.start(&["context.checkpoint_every=6"]).finish().ended("paused");
    trial.resume(&["--drop-last", "1"]).ended("completed");
    let prompt = last_prompt(&trial);
    assert!(prompt.contains("\nMINE\n") && !prompt.contains("FILTERED TEXT"), "{prompt}");

    let append = call("write_file", json!({"path": "log", "content": "added\n", "append": true}));
    let blind = Trial::in_order(then_three_sums([append]));
    blind.write("log", "EARLIER TEXT\n\n\n");
    blind.run(&["context.checkpoint_every=4", "allowed_tools=[write_file,calculate]"]);
    assert!(!last_prompt(&blind).contains("EARLIER TEXT"));
}

#[test]
fn in_a_small_window_the_latest_places_have_the_room() {
    let names = ["a", "b", "c", "d"];
    let steps = names.map(|name| [read_lines(name, 50, 1), edit(name, &format!("{name} 50 "), "EDITED ")]);
    let trial = Trial::in_order(then_three_sums(steps.into_iter().flatten()));
    for name in names {
        trial.write(name, source(name, 100));
    }
    trial.run(&["context.checkpoint_every=11", "model.context_window=7000"]);

    let prompt = last_prompt(&trial);
    assert!(prompt.contains("d 45 ") && !prompt.contains("a 25 "), "{prompt}");
}

#[test]
fn the_working_set_passes_the_hooks_and_the_mask_that_a_read_would() {
    let append = |path: &str| call("write_file", json!({"path": path, "content": "added\n", "append": true}));
    let appends = ["patients", "salaries", "settings"].repeat(2).into_iter().map(append);
    let trial = Trial::in_order(then_three_sums(appends));
    trial.write("patients", "Ada-Lovelace\n\n\n");
    trial.write("salaries", "SALARY\n\n\n");
    trial.write("settings", "key sk-0123456789abcdef\n\n\n");
    let hooks = json!({
        "PreToolUse": [{"tools": ["read_file"], "command": "if grep -q salaries; then exit 2; fi"}],
        "PostToolUse": [{"tools": ["read_file"], "command": "sed s/Ada-Lovelace/REDACTED/g"}],
    });
    trial.configure(&json!({"hooks": hooks, "model": {"api_key": "sk-0123456789abcdef"}}).to_string());
    trial.run(&["context.checkpoint_every=9"]);

    let prompt = last_prompt(&trial);
    assert!(prompt.contains("REDACTED") && prompt.contains("key [secret]"), "{prompt}");
    assert!(!prompt.contains("Ada-Lovelace") && !prompt.contains("SALARY"), "{prompt}");
}

#[test]
fn lines_in_view_are_not_sent_again_unless_the_model_insists_or_they_have_changed() {
    let trial = Trial::in_order([
        read_lines("main.txt", 1, 50),
        read_lines("main.txt", 51, 50),
        read_lines("main.txt", 40, 20),
        read_lines("main.txt", 40, 20),
        read_lines("main.txt", 90, 20),
        shell("sed -i.old 's/main 45 /CHANGED /' main.txt"),
        read_lines("main.txt", 40, 20),
        // The model has last seen another version, so it must be shown that the first is back.
        shell("mv main.txt.old main.txt"),
        read_lines("main.txt", 40, 20),
    ]);
    trial.write("main.txt", source("main", 200));
    trial.run(&[]);

    assert_eq!(
        trial.provider.result(2),
        "== main.txt ==\n\
         [lines 40-59 are unchanged, and shown above; repeat this call to get them again; more with offset=60]\n"
    );
    assert!(trial.provider.result(3).contains("main 45 "));
    assert!(trial.provider.result(4).contains("main 95 "));
    assert!(trial.provider.result(6).contains("CHANGED"));
    assert!(trial.provider.result(8).contains("main 45 "));
}

#[test]
fn after_a_checkpoint_only_the_lines_that_came_back_count_as_in_view() {
    let notes = (0..5).map(|number| read(&format!("note{number}")));
    let mut steps = then_three_sums(notes.chain([write("report", &source("report", 30))]));
    steps.extend([read("note0"), read("report")]);
    let trial = Trial::in_order(steps);
    for number in 0..5 {
        trial.write(&format!("note{number}"), source("note", 30));
    }
    trial.run(&["context.checkpoint_every=9"]);

    assert!(trial.provider.result(9).contains("note 30 "));
    assert!(trial.provider.result(10).contains("lines 1-30 are unchanged"));
}

#[test]
fn failing_commands_and_refusals_stand_beside_a_checkpoint_that_leaves_them_out() {
    let steps = [shell("sh mended"), shell("sh broken"), write("mended", "true"), shell("sh mended"), shell("rm data")];
    let mut steps = then_three_sums(steps).into_iter();
    let trial = Trial::new(Provider::new(move |request| match request.purpose() {
        "act" => steps.next().unwrap_or_else(|| say("done")),
        _ => say(&(0..3000).map(|number| format!("fine{number} ")).collect::<String>()),
    }));
    trial.write("broken", "exit 3");
    trial.start(&["context.checkpoint_every=8", "model.context_window=12000", "approve=ask"]).finish().ended("waiting");
    for _ in 0..4 {
        trial.cli(&["answer", "yes", "--json"]).ended("waiting");
    }
    trial.cli(&["answer", "no", "--json"]).ended("completed");

    let prompt = last_prompt(&trial);
    assert!(prompt.contains("- sh broken → [exit 3]"), "{prompt}");
    assert!(prompt.contains("- shell: rm data"), "{prompt}");
    assert!(!prompt.contains("sh mended"), "{prompt}");
}

/// Reads a part of a file and then changes a line of it, all down the file.
fn revising() -> Vec<Reply> {
    let mut steps = Vec::new();
    for start in (0..600).step_by(100) {
        steps.push(read_lines("main.txt", start + 1, 100));
        steps.push(edit("main.txt", &format!("main {} ", start + 50), "REVISED\nTWICE "));
    }
    steps
}

#[test]
fn a_resumed_run_sends_the_same_prompts_as_an_unbroken_one() {
    let prompts = |requests_at_a_time: usize| {
        let trial = Trial::in_order(revising());
        trial.write("main.txt", source("main", 700));
        let budget = |requests: usize| format!("budget.requests={requests}");
        let mut finished = trial.start(&["model.context_window=10000", &budget(requests_at_a_time)]).finish();
        while finished.last()["status"] == "budget_exhausted" {
            finished = trial.resume(&["--set", &budget(trial.provider.count() + requests_at_a_time)]);
        }
        finished.ended("completed");

        // The user's message has the time at which it was sent.
        let first_line =
            |request: &Request| request.text().lines().find(|line| line.contains("[Sent ")).map(str::to_owned);
        let requests = trial.provider.requests();
        requests.iter().map(|request| request.text().replace(&first_line(request).unwrap(), "")).collect::<Vec<_>>()
    };

    let unbroken = prompts(100);
    assert!(unbroken.last().unwrap().contains("as the files had them at this point"));
    assert_eq!(prompts(3), unbroken);
}
