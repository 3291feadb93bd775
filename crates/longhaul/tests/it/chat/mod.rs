//! The chat and the terminal's questions, through a real pseudo-terminal.

#[cfg(feature = "system-tests")]
mod installed;
mod keys;
mod menus;
mod screen;
mod terminal;

use std::time::Duration;

use longhaul_testkit::{Reply, call, calls, chunk, say};
use serde_json::json;

use self::terminal::Terminal;
use crate::many_agents::*;
use crate::support::*;

#[test]
fn replies_stream_as_markdown_with_right_widths_and_no_escape_sequences() {
    let piece = |pause, text: &str, finish| {
        (Duration::from_millis(pause), format!("data: {}\n\n", chunk(json!({"content": text}), finish)).into_bytes())
    };
    let table = "\n\n| 名称 | n |\n|---|---|\n| 苹果汁 | 1 |\n| pear | 2 |\n\x1b]0;title\x07";
    let opening = "# Fruit\n- **bold** first, 2*3*4, 5 * 6, a/*.rs, b/*.rs, then more";
    let pausing_for = |milliseconds: u64| {
        let pieces = vec![piece(0, opening, None), piece(milliseconds, table, Some("stop"))];
        Trial::in_order([Reply::stream(pieces)])
    };

    // The opening is shown although the rest never comes.
    let stalled = pausing_for(600_000);
    let terminal = Terminal::chat(&stalled, &[]);
    terminal.enter("水果", "then more");
    assert!(!terminal.screen().contains("pear"));
    drop(terminal);

    let trial = pausing_for(500);
    let mut terminal = Terminal::chat(&trial, &[]);
    terminal.enter("水果", "completed · 1 request");
    terminal.sees("step 1 · window 1% · 0% cached");
    let screen = terminal.screen();
    assert!(screen.contains("• bold first, 2*3*4, 5 * 6, a/*.rs, b/*.rs,"), "{screen}");
    assert!(!screen.contains("# Fruit"), "{screen}");

    let width =
        |name: &str| console::measure_text_width(screen.lines().find(|line| line.contains(name)).unwrap().trim_end());
    assert_eq!(width("苹果汁"), width("pear"));
    assert!(!terminal.bytes().contains("\x1b]0;title"));
    assert!(screen.contains("\\u{1b}]0;title"));
    terminal.press("\x04");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.echoes());
}

#[test]
fn a_question_rings_the_bell_and_a_turn_can_be_shown_and_undone() {
    let trial = Trial::in_order([
        call("edit_file", json!({"path": "a.txt", "edits": [{"old": "old", "new": "new"}]})),
        call("ask_user", json!({"question": "Which one?"})),
        shell("touch b"),
    ]);
    trial.write("a.txt", "old\n");
    let mut terminal = Terminal::chat(&trial, &[]);
    terminal.enter("Change it.", "+new");
    assert!(terminal.bytes().contains('\x07'));
    assert!(terminal.bytes().contains("\x1b[32m+new"));
    terminal.enter("y", "Which one?");
    terminal.enter("/skip", "shell needs approval");
    terminal.enter("no not now", "completed");
    assert_eq!(trial.read("a.txt"), "new\n");
    assert!(trial.provider.result(1).contains("skipping"));
    assert!(trial.provider.result(2).contains("not now"));
    terminal.sees("shell touch b  by you");
    terminal.enter("/diff", "+++ b/a.txt");
    terminal.enter("/cost", "4 steps · 4 requests");
    terminal.enter("/context", "results: edit_file");
    terminal.enter("/undo", "To undo this");
    assert_eq!(trial.read("a.txt"), "old\n");
    for (command, expected) in [
        ("/runs", "  completed  "),
        ("/agents", "tools: read, edit"),
        ("/checkpoint", "no checkpoint yet"),
        ("/hlep", "mean /help"),
        ("/help", "change the approval mode"),
    ] {
        terminal.enter(command, expected);
    }
    terminal.enter("/model other", "The model is other.");
    terminal.enter("Anew.", "completed · 1 request");
    assert_eq!(trial.provider.requests().pop().unwrap().body["model"], "other");
    terminal.press("/quit\r");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn typing_steers_and_ctrl_c_cancels_the_turn_but_stays() {
    let trial = Trial::in_order([shell("until [ -e go ]; do sleep 0.02; done"), shell("echo $$ > second; sleep 600")]);
    let terminal = Terminal::chat(&trial, &["--approve", "all"]);
    terminal.enter("Work.", "running shell");
    terminal.enter("Only section three.", "queued: Only section three.");
    trial.write("go", "");
    trial.wait_for_file("second");
    assert!(trial.provider.steps()[1].text().ends_with("Only section three."));
    terminal.press("\x03");
    terminal.sees("cancelled ·");
    assert!(!trial.is_alive("second"));
    terminal.enter("/resume", "Resume a run");
    terminal.enter("", "completed ·");
}

/// Whether the text after an `ESC [` begins with a code that sets the text's colour.
fn sets_colour(text: &str) -> bool {
    let Some((code, _)) = text.split_once('m') else { return false };
    code.starts_with(['3', '9']) && code.chars().all(|letter| letter.is_ascii_digit() || letter == ';')
}

#[test]
fn a_paste_is_one_message_tab_completes_and_history_outlasts_the_chat() {
    let mut trial = Trial::in_order([say("**first**"), say("second")]);
    trial.variables.push(("NO_COLOR", "1".into()));
    trial.write("报告/summary.md", "");
    let terminal = Terminal::chat(&trial, &[]);
    terminal.press(&format!("\x1b[200~one {KEY}\ntwo \x1b[201~报\t"));
    terminal.sees("two 报告/");
    terminal.press("s\t");
    terminal.sees("summary.md");
    terminal.enter("", "completed");
    assert!(trial.provider.steps()[0].text().ends_with("one [secret]\ntwo 报告/summary.md"));
    terminal.press("/ag\t");
    terminal.sees("/agents");

    assert!(!terminal.bytes().split("\x1b[").any(sets_colour));
    drop(terminal);

    let again = Terminal::chat(&trial, &[]);
    again.press("\x1b[A");
    again.sees("one [secret]");
}

#[test]
fn with_no_model_it_asks_for_one_and_for_trust() {
    let trial = Trial::without_model();
    trial.write(".longhaul/config.yaml", "approve: all");
    let terminal = Terminal::open(&trial, &[]);
    terminal.sees("Trust them?");
    terminal.enter("yes", "Number or name:");
    let menu = terminal.screen();
    let entry = menu.lines().find(|line| line.contains("OpenAI-compatible")).unwrap();
    let number = entry.split_whitespace().next().unwrap();
    terminal.enter(number, "Base URL");
    terminal.enter(&trial.provider.url(), "Model:");
    terminal.enter("chosen", "API key");
    // Turning the echo off discards what has been typed until then.
    wait_for("the echo to be off", || !terminal.echoes());
    terminal.enter("typed-key", "step 0");
    terminal.enter("Hello.", "completed");
    assert_eq!(trial.provider.requests()[0].headers["authorization"], "Bearer typed-key");
    assert!(!terminal.bytes().contains("typed-key"));
    assert_eq!(trial.cli(&["config", "get", "approve"]).out, "all\n");
}

#[test]
fn run_asks_at_the_terminal_and_takes_no_answer_that_was_typed_before() {
    let trial = Trial::in_order([shell("touch first; until [ -e go ]; do sleep 0.02; done"), shell("touch second")]);
    let mut terminal = Terminal::open(&trial, &["run", "Go."]);
    terminal.sees("Allow?");
    terminal.enter("yes", "step 1");
    wait_for("the command", || trial.path("first").exists());
    terminal.press("yes\r");
    trial.write("go", "");
    wait_for("the second question", || terminal.screen().matches("Allow?").count() == 2);
    terminal.enter("no", "completed");
    assert_eq!(terminal.exit_code(), 0);
    assert!(!trial.path("second").exists());
}

#[test]
fn a_new_run_keeps_the_chat_s_flags() {
    let trial = Trial::in_order([say("one"), write("made", "")]);
    trial.configure("approve: all");
    let terminal = Terminal::chat(&trial, &["--approve", "read-only"]);
    terminal.enter("/tmp is full", "completed · 1 request");
    terminal.enter("/new", "starts a new run");
    terminal.enter("Write.", "completed · 2 requests");
    assert!(!trial.path("made").exists());
}

const OFFICE: &str = "agents: {chief: {tools: [clerk]}, clerk: {description: Files things., tools: [edit, shell]}}";

/// One clerk needs an approval while another is at work until the approved file exists.
fn office() -> Trial {
    let trial = with_system(OFFICE, |agent, step, request| match (agent, step, own_task(request)) {
        ("chief", 0, _) => calls(["Wait", "Write"].map(|part| ("clerk", json!({"task": part})))),
        ("clerk", 0, "Wait") => shell("sh wait.sh"),
        ("clerk", 0, "Write") => write("approved", "x"),
        _ => say(&format!("{agent} has finished")),
    });
    trial.write("wait.sh", until_exists("approved"));
    trial
}

#[test]
fn a_terminal_is_asked_a_child_s_question_while_other_agents_work() {
    let trial = office();
    let mut terminal = Terminal::open(&trial, &["run", "Go.", "--set", "rules.allow=sh wait.sh"]);
    terminal.sees("] write_file needs approval");
    terminal.sees("Allow?");
    terminal.enter("yes", "chief has finished");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn the_chat_queues_questions_from_any_depth_and_turns_to_an_agent_by_name() {
    let trial = office();
    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("Go.", "needs approval");
    terminal.sees("waiting for you");
    assert_eq!(terminal.screen().matches("needs approval").count(), 1);
    terminal.enter("yes", "shell needs approval");
    terminal.sees("write_file needs approval");
    terminal.enter("yes", "chief has finished");
    terminal.sees("completed ·");
    terminal.enter("/agents", "└─ clerk: Files things.");
    terminal.enter("@nobody hello", "The agents are: chief, clerk");
    terminal.enter("@Clerk，你好", "You are talking to clerk");
    wait_for("the clerk's reply", || trial.shown("clerk").contains("你好"));
    assert_has(&trial.shown("clerk"), &["Go.", "chief has finished"]);
}
