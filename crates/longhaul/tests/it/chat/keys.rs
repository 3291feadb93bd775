//! Keys that steer a turn: approvals, Esc, the mode, and the queue.

use longhaul_testkit::{call, say};
use serde_json::json;

use super::terminal::*;
use crate::many_agents::{assert_has, until_exists};
use crate::support::*;

#[test]
fn one_key_answers_an_approval_whose_diff_is_in_view() {
    let trial =
        Trial::in_order([write("a.txt", "first\n"), shell("touch refused"), shell("touch b"), shell("touch c")]);
    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("Go.", CHOICES);
    terminal.sees("+first");
    terminal.presses("y", "touch refused");
    terminal.sees(CHOICES);
    assert_eq!(terminal.screen().matches("+first").count(), 1);
    terminal.presses("n", "touch b");
    terminal.sees(CHOICES);
    terminal.presses("4", "› always");
    terminal.enter("touch", "completed ·");
    assert!(!trial.path("refused").exists());
    assert!(trial.path("a.txt").exists() && trial.path("b").exists() && trial.path("c").exists());
}

#[test]
fn arrows_and_enter_choose_too_and_auto_shows_in_the_status_line() {
    let trial = Trial::in_order([write("a.txt", "first\n"), write("b.txt", "second\n")]);
    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("Go.", CHOICES);
    terminal.presses(UP, "> 3  Yes, and switch to auto");
    terminal.enter("", "completed ·");
    terminal.sees("auto mode");
    terminal.sees("+++ b/b.txt");
    terminal.sees("+second");
}

#[test]
fn neither_a_sentence_that_starts_with_y_nor_a_key_from_before_approves() {
    let trial = Trial::in_order([shell("sh wait.sh"), write("a.txt", ""), write("b.txt", "")]);
    trial.write("wait.sh", until_exists("go"));
    let terminal = Terminal::chat(&trial, &["--set", "rules.allow=sh wait.sh"]);
    terminal.enter("Go.", "running shell");
    terminal.presses("y", "› y");
    trial.write("go", "");
    terminal.sees(CHOICES);
    terminal.enter("ou should write b.txt", "+++ b.txt");
    terminal.sees(CHOICES);
    terminal.enter("yes, but first explain", "completed ·");
    assert!(trial.provider.steps()[2].text().contains("you should write b.txt"));
    assert!(!trial.path("a.txt").exists() && !trial.path("b.txt").exists());
}

#[test]
fn esc_interrupts_a_command_and_an_approval() {
    let trial = Trial::in_order([shell("sh long.sh"), write("a.txt", "")]);
    trial.write("long.sh", "echo $$ > pid; exec sleep 600");
    let terminal = Terminal::chat(&trial, &["--set", "rules.allow=sh long.sh"]);
    terminal.enter("Go.", "Esc interrupts");
    trial.wait_for_file("pid");
    terminal.enter("Too late.", "queued: Too late.");
    terminal.presses(ESC, "cancelled ·");
    assert!(!trial.is_alive("pid"));

    // The queued message is back in the editor, and has not been sent.
    terminal.enter(" Or not.", CHOICES);
    assert_eq!(trial.provider.steps()[1].text().matches("Too late.").count(), 1);
    terminal.press(ESC);
    terminal.loses(CHOICES);
    assert!(trial.cli(&["runs"]).out.contains("cancelled"));
    assert!(!trial.path("a.txt").exists());
}

#[test]
fn a_queued_message_can_be_taken_back_until_the_next_step() {
    let trial = Trial::in_order([shell(&until_exists("go"))]);
    let terminal = Terminal::chat(&trial, &["--approve", "all"]);
    terminal.enter("Go.", "running shell");
    terminal.enter("Delete everything.", "queued: Delete everything.");
    terminal.presses(UP, "› Delete everything.");
    terminal.enter("\x15Keep it all.", "queued: Keep it all.");
    trial.write("go", "");
    terminal.sees("completed ·");
    terminal.sees("› Keep it all.");
    assert!(trial.provider.steps()[1].text().ends_with("Keep it all."));
    assert!(!trial.cli(&["show", "--json"]).out.contains("Delete everything"));
}

#[test]
fn a_message_that_is_taken_back_keeps_its_paste_and_its_command_s_output() {
    let trial = Trial::in_order([shell(&until_exists("go"))]);
    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("Go.", CHOICES);
    terminal.enter("!echo $((6 * 7))", "with your next message");
    terminal.presses("y", "running shell");
    terminal.paste(&"log line\n".repeat(20));
    terminal.enter("Why?", "queued: [Paste 1: 20 lines]Why?");
    terminal.presses(UP, "with your next message");
    terminal.enter(" Really.", "queued: [Paste 1: 20 lines]Why? Really.");
    trial.write("go", "");
    terminal.sees("completed ·");
    assert_has(&trial.provider.steps()[1].text(), &["log line\nWhy? Really.", "\n42\n"]);
}

#[test]
fn shift_tab_changes_the_mode_before_and_during_a_turn() {
    let trial = Trial::in_order([write("a.txt", "x\n"), shell("sh wait.sh"), write("b.txt", "x\n")]);
    trial.write("wait.sh", until_exists("go"));
    let terminal = Terminal::chat(&trial, &["--set", "rules.allow=sh wait.sh"]);
    terminal.sees("ask mode");
    terminal.presses(SHIFT_TAB, "auto mode");
    terminal.enter("Go.", "running shell");
    terminal.presses(SHIFT_TAB, "read-only mode");
    terminal.sees("changes to: approve");
    trial.write("go", "");
    terminal.sees("completed ·");
    assert!(trial.path("a.txt").exists());
    assert!(trial.provider.result(2).contains("read-only"));
    terminal.enter("/new", "starts a new run");
    terminal.sees("read-only mode · step 0");
}

#[test]
fn a_plan_is_shown_as_markdown_and_approved_with_a_key() {
    let plan = call("propose_plan", json!({"plan": "# Steps\n- write **a.txt**"}));
    let trial = Trial::in_order([plan, write("a.txt", "x\n"), say("Written.")]);
    let terminal = Terminal::chat(&trial, &["--approve", "auto"]);
    terminal.enter("/plan Write it.", "Yes, carry it out");
    terminal.sees("• write a.txt");
    terminal.sees("auto mode, plan first");
    terminal.presses("1", "completed ·");
    terminal.sees("auto mode · step 3");
    assert!(trial.path("a.txt").exists());
}

#[test]
fn a_second_ctrl_c_leaves() {
    let trial = Trial::in_order([]);
    let mut terminal = Terminal::chat(&trial, &[]);
    terminal.presses("draft\x03\x03", "again to leave");
    terminal.press("\x03");
    assert_eq!(terminal.exit_code(), 0);
}
