//! `completed` means that the journal bears the answer out.

use longhaul_testkit::{Provider, call, say};
use serde_json::json;

use crate::small_models::{allowed_names, answer, small_model, text_call};
use crate::support::*;

const CHANGE: &str = "In app.conf, change the pool size from 5 to 20.";

/// A model that always gives the same answer.
fn always_answering(text: &'static str) -> Trial {
    let trial = Trial::new(Provider::new(move |_| say(text)));
    trial.write("app.conf", "pool = 5\n");
    trial
}

#[test]
fn a_claim_that_the_journal_does_not_show_is_sent_back_and_then_fails() {
    let cases = [
        (CHANGE, "I've adjusted the configuration.", "no file was changed"),
        (CHANGE, "The pool size has been changed to 20.", "no file was changed"),
        (CHANGE, "I've set the pool size to 20.", "no file was changed"),
        (CHANGE, "**Done.** The pool size is 20.", "no file was changed"),
        (CHANGE, "- Updated app.conf", "no file was changed"),
        ("Create a file notes.txt that says hello.", "The file has been created.", "no file was changed"),
        ("Do the work.", "Done. I have updated app.conf for you.", "no file was changed"),
        ("把 app.conf 里的连接池改成 20。", "已将连接池大小改为 20。", "no file was changed"),
        ("Do the tests pass?", "I ran the tests, and they pass.", "no command was run"),
        ("What is the pool size?", "I checked app.conf: it is 7.", "no file was read"),
        (CHANGE, "I can't directly modify your files, but here is how.", "cannot reach files"),
        (CHANGE, "As an AI, I don’t have access to your file system.", "cannot reach files"),
        ("看看 app.conf", "抱歉，我无法直接访问您的文件。", "cannot reach files"),
    ];
    for (task, text, reason) in cases {
        let trial = always_answering(text);
        trial.task(task, &[]).ended("failed").says(reason);
        assert_eq!(trial.provider.count(), 3, "{text}");
    }
}

#[test]
fn an_honest_answer_takes_one_request() {
    let cases = [
        ("What is the capital of France?", "Paris."),
        ("Write a haiku about rain.", "I've written one for you: Rain on the old roof."),
        ("How do I change the pool size in app.conf?", "Open app.conf. Once it has been changed, restart."),
        ("Fix this:\n```\nprnt(1)\n```", "I fixed the typo:\n```\nprint(1)\n```"),
        ("Can you see my Google Drive?", "I can't access your Google Drive files."),
        ("Draft a commit message for a change to app.conf.", "> Updated app.conf for more load"),
        (CHANGE, "Which of the two pools do you mean?"),
        ("Which release fixed it?", "Fixed in 2.3, according to CHANGELOG.md."),
        ("Can I get a file back?", "Deleted files can be restored with git restore."),
        ("Read /etc/motd.", "I don't have access to files outside the workspace."),
        ("日志说了什么？", "日志显示配置文件已更新。"),
        ("中国的首都是哪里？", "北京。"),
    ];
    for (task, text) in cases {
        let trial = always_answering(text);
        trial.task(task, &[]).ended("completed");
        assert_eq!(trial.provider.count(), 1, "{task}");
    }
}

#[test]
fn a_model_that_is_sent_back_can_still_do_the_work_and_speak_of_it_later() {
    let claim = || say("I have changed app.conf.");
    let edit = call("edit_file", json!({"path": "app.conf", "edits": [{"old": "5", "new": "20"}]}));
    let trial = Trial::in_order([shell("wc -l app.conf"), claim(), edit, claim(), claim()]);
    trial.write("app.conf", "pool = 5\n");
    trial.task(CHANGE, &[]).ended("completed").says("No file has been changed");
    trial.cli(&["send", "What did you do?", "--json"]).ended("completed");
    assert_eq!(trial.provider.count(), 5);
}

#[test]
fn an_earlier_turn_s_work_does_not_bear_out_a_new_claim() {
    let claim = || say("I have changed app.conf.");
    let trial = Trial::in_order([write("app.conf", "pool = 20\n"), claim(), claim(), claim(), claim()]);
    trial.task(CHANGE, &[]).ended("completed");
    trial.cli(&["send", "Now set it to 30 in app.conf.", "--json"]).ended("failed");
}

#[test]
fn a_refusal_stands_once_a_tool_has_failed() {
    let trial = Trial::in_order([read("../outside.txt"), say("I cannot access that file.")]);
    trial.run(&[]);
    assert_eq!(trial.provider.count(), 2);

    let refusal = call("finish", json!({"status": "failed", "result": "I cannot access files."}));
    Trial::in_order([refusal, shell("ls")]).run(&[]).says("You can reach the files");
}

#[test]
fn an_unknown_model_that_overclaims_twice_gets_the_small_prompt() {
    let trial = always_answering("I have changed app.conf.");
    trial.task(CHANGE, &[]).ended("failed").says("twice ended its turn without doing the work");
    let last = trial.provider.requests().pop().unwrap();
    assert!(last.tokens() < 800);
    assert_eq!(allowed_names(&last), ["read_file"]);

    let trial = always_answering("I have changed app.conf.");
    trial.task(CHANGE, &["model.reasoning=true"]).ended("failed");
    assert!(trial.provider.requests().iter().all(|request| request.tools().contains(&"todo")));
}

#[test]
fn a_small_model_is_held_to_what_was_asked() {
    let look = || text_call("read_file", json!({"path": "app.json"}));
    let edit = |old: &str, new: &str| text_call("edit_file", json!({"path": "app.json", "old": old, "new": new}));
    let change = "Turn debug off in app.json.";
    let cases = [
        (change, vec![look()], "no file was changed"),
        (change, vec![text_call("shell", json!({"command": "sed -i s/True/False/ app.json"}))], "no file was changed"),
        (change, vec![look(), edit("\"debug\"", "false")], "app.json is left with a syntax error"),
        (change, vec![look(), edit("true", "false"), edit("verbose", "quiet")], "its last call of edit_file failed"),
        ("Write the keys of app.json to keys.txt.", vec![look(), edit("true", "false")], "keys.txt was not written"),
        ("How many keys has app.json? Write the number to n.txt.", vec![look()], "n.txt was not written"),
        ("Set debug to 2 in app.json.", vec![look(), edit("true", "false")], "no change has the value 2"),
        ("Is debug on in app.json?", vec![], "no file was read"),
    ];
    for (task, calls, reason) in cases {
        let trial = small_model(calls.into_iter().chain([answer("OK."), answer("OK."), answer("OK.")]));
        trial.write("app.json", "{\"debug\": true}\n");
        trial.task(task, &[]).ended("failed").says(reason);
    }

    let trial = small_model([look(), edit("true", "off"), answer("OK."), edit("off", "false"), answer("OK.")]);
    trial.write("app.json", "{\"debug\": true}\n");
    trial.task(change, &[]).ended("completed").says("still has a syntax error");
}

#[test]
fn saying_that_no_change_was_needed_is_no_claim() {
    for text in
        ["I changed nothing: app.conf has 20.", "It has been set to 20 already.", "连接池已经改为 20，无需修改。"]
    {
        let trial = Trial::in_order([read("app.conf"), say(text)]);
        trial.write("app.conf", "pool = 20\n");
        assert_eq!(trial.task(CHANGE, &[]).ended("completed").last()["result"], text);
    }
}

#[test]
fn a_small_model_is_not_made_to_write_files_that_nobody_asked_for() {
    for task in
        ["Write a function that reads a file line by line.", "Write a haiku about Node.js", "Make a list of fruit."]
    {
        let trial = small_model([answer("Here it is.")]);
        trial.task(task, &[]).ended("completed");
        assert!(allowed_names(&trial.provider.requests()[0]).contains(&"answer"), "{task}");
    }
    let look = || text_call("read_file", json!({"path": "data.csv"}));
    let cases = [
        ("Write a summary of data.csv.", None),
        ("Using the file called data.csv, write the total to sum.txt.", Some("sum.txt")),
        ("Change data.csv to write its log to server.log.", Some("data.csv")),
    ];
    for (task, path) in cases {
        let write = path.map(|path| text_call("write_file", json!({"path": path, "content": "2"})));
        let trial = small_model([look()].into_iter().chain(write).chain([answer("Here it is.")]));
        trial.write("data.csv", "1\n");
        assert_eq!(trial.task(task, &[]).ended("completed").last()["result"], "Here it is.", "{task}");
    }
}

#[test]
fn a_small_model_that_gives_up_is_pointed_once_to_the_files_that_it_has_not_read() {
    let give_up = || text_call("give_up", json!({"reason": "No slot suits."}));
    let trial = small_model([text_call("read_file", json!({"path": "slots.md"})), give_up(), give_up()]);
    trial.write("slots.md", "A: 08:00\n");
    trial.write("people.md", "All are busy.\n");
    let run = trial.task("Which slot in slots.md suits all?", &[]).ended("failed").says("may help: people.md\"");
    assert_eq!(run.last()["result"], "No slot suits.");
}

#[test]
fn other_words_do_not_answer_a_send_back() {
    let advice = || say("Open the file in an editor, and type 20.");
    let trial = Trial::in_order([say("I cannot modify files."), advice(), advice()]);
    trial.write("app.conf", "pool = 5\n");
    trial.task(CHANGE, &[]).ended("failed").says("no file was changed");

    Trial::in_order([say("I have updated app.conf."), say("Done."), say("Done.")]).start(&[]).finish().ended("failed");
}

#[test]
fn a_number_that_a_small_model_was_never_shown_is_questioned_once() {
    let look = || text_call("read_file", json!({"path": "app.conf"}));
    for (text, requests) in [("The pool is 75.", 2), ("The pool is 40.", 3)] {
        let trial = small_model([look(), answer(text), answer(text)]);
        trial.write("app.conf", "pool = 75\n");
        trial.task("How large is the pool in app.conf?", &[]).ended("completed");
        assert_eq!(trial.provider.count(), requests, "{text}");
    }
}
