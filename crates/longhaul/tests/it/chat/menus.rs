//! `/`, `@`, `!` and the pickers.

use longhaul_testkit::{call, say};
use serde_json::json;

use super::terminal::*;
use crate::many_agents::assert_has;
use crate::support::*;

#[test]
fn slash_offers_commands_and_skills_and_an_unknown_one_is_never_sent() {
    let trial = Trial::in_order([]);
    trial.write("../home/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies notes.\n---\nSort them.");
    let terminal = Terminal::chat(&trial, &[]);
    terminal.presses("/", "> /help");
    terminal.enter("age", "tools: read, edit");
    for (line, name) in [("/hlep me", "/hlep"), ("/clear", "/clear"), ("／新建 任务", "/新建"), ("/run it", "/run")]
    {
        terminal.enter(line, &format!("There is no command {name}."));
    }
    assert!(trial.provider.requests().is_empty());

    terminal.presses("/ti", "skill: Tidies notes.");
    terminal.enter("\tthe inbox", "completed ·");
    assert!(trial.provider.steps()[0].text().ends_with("the inbox\n\nLoad the skill `tidy`, and follow it."));
    terminal.enter(" /clear", "step 2");
    assert!(trial.provider.steps()[1].text().ends_with("/clear"));
}

#[test]
fn a_line_that_is_refused_does_nothing_and_stays_in_view() {
    let trial = Trial::in_order([write("a.txt", "kept\n")]);
    let terminal = Terminal::chat(&trial, &["--approve", "auto"]);
    terminal.enter("Go.", "completed ·");
    terminal.enter("/undo only the heading", "/undo takes no more words");
    assert_eq!(trial.read("a.txt"), "kept\n");
    terminal.enter("@nobody a long request", "› @nobody a long request\nThere is no file or agent");
}

#[test]
fn at_finds_a_file_by_a_few_letters_and_the_agent_has_it_at_once() {
    let edit = call("edit_file", json!({"path": "docs/季度 报告.md", "edits": [{"old": "4711", "new": "4712"}]}));
    let trial = Trial::in_order([edit]);
    trial.write("docs/季度 报告.md", "Sales were 4711.\n");
    trial.write("shots/login-page.png", PIXEL);
    trial.write("notes.txt", "Not this one.\n");
    let terminal = Terminal::chat(&trial, &["--approve", "auto"]);
    terminal.presses("看看@报告", "> docs/季度 报告.md");
    terminal.presses("\t和 @lgnpg", "> shots/login-page.png");
    terminal.enter("", "@shots/login-page.png");
    terminal.enter("then mail me@notes.txt", "completed ·");

    let first = &trial.provider.steps()[0];
    assert_has(&first.text(), &["Attached:\n- docs/季度 报告.md\n- shots/login-page.png", "Sales were 4711."]);
    assert!(first.body.to_string().contains("data:image/png;base64,"));
    assert!(!first.text().contains("Not this one."));
    // It counts as read, so the edit needs no `read_file` before it.
    assert_eq!(trial.read("docs/季度 报告.md"), "Sales were 4712.\n");
}

#[test]
fn an_attachment_shows_nothing_that_the_agent_may_not_read() {
    let trial = Trial::in_order([]);
    trial.write(".env", "PASSWORD=hunter2hunter2hunter2\n");
    trial.write("../outside.txt", "Private words.\n");
    trial.write("a.txt", "Open words.\n");
    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("@a.txt的内容, @.env and @../outside.txt please", "completed ·");
    let prompt = trial.provider.steps()[0].text();
    assert_has(&prompt, &["Open words.", "- ../outside.txt"]);
    assert!(!prompt.contains("hunter2") && !prompt.contains("Private words."));
}

#[test]
fn a_command_of_the_user_s_own_goes_with_the_next_message_and_is_erased_with_it() {
    let trial = Trial::in_order([]);
    trial.write(".env", "DB_PASSWORD=hunter2hunter2hunter2\n");
    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("!echo $((6 * 7)) '```'; cat .env; exit 3", "with your next message");
    terminal.sees("[exit 3]");
    assert!(trial.provider.requests().is_empty());
    terminal.enter("Why?", "completed ·");
    let prompt = trial.provider.steps()[0].text();
    assert_has(&prompt, &["Why?\n\nI ran this command myself.", "````\n$ echo", "42 ```", "[exit 3]\n````"]);
    assert!(!prompt.contains("hunter2"));

    terminal.enter("!echo $$ > pid; echo wait$((1 + 1)); exec sleep 600", "│ wait2");
    terminal.presses(ESC, "with your next message: !echo $$");
    assert!(!trial.is_alive("pid"));

    drop(terminal);
    let run: String = trial.database().query_row("SELECT id FROM runs", [], |row| row.get(0)).unwrap();
    trial.cli(&["delete", &run]).exited(0);
    assert_eq!(trial.read("../home/chat-history.txt"), "!echo $$ > pid; echo wait$((1 + 1)); exec sleep 600\n");
}

#[test]
fn resume_offers_the_runs_and_shows_where_the_chosen_one_stands() {
    let todos =
        call("todo", json!({"items": [{"text": "Count pears", "done": true}, {"text": "Weigh pears", "done": false}]}));
    let trial = Trial::in_order([todos, write("pears.txt", "7\n"), say("Apples done.")]);
    trial.cli(&["run", "About pears."]);
    trial.cli(&["run", "About apples."]);

    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("/resume", "> About apples.");
    terminal.presses("pear", "> About pears.");
    terminal.enter("", CHOICES);
    terminal.sees("step 2 · window 1%");
    terminal.sees("+7");
    terminal.presses(ESC, "[ ] Weigh pears");
}

#[test]
fn model_offers_a_list_and_the_history_can_be_searched() {
    let trial = Trial::in_order([]);
    let terminal = Terminal::chat(&trial, &["--set", "tiers.fast=quick-one"]);
    terminal.enter("/model", "in use");
    terminal.presses(DOWN, "> quick-one");
    terminal.enter("", "The model is quick-one.");
    terminal.enter("Count the pears.", "completed ·");
    assert_eq!(trial.provider.requests().pop().unwrap().body["model"], "quick-one");

    terminal.presses("\x12cnt", "> Count the pears.");
    terminal.press("\r");
    terminal.loses("Search what");
    terminal.enter(" Again.", "step 2");
    assert!(trial.provider.steps()[1].text().ends_with("Count the pears. Again."));
}
