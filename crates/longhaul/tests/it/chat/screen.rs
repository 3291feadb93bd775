//! What is on the screen while a turn goes on, and on screens and with input that are out of the ordinary.

use longhaul_testkit::{call, say};
use serde_json::json;

use super::office;
use super::terminal::*;
use crate::many_agents::until_exists;
use crate::support::*;

#[test]
fn a_running_command_shows_its_last_lines_below_which_the_to_dos_stand() {
    let todos = call("todo", json!({"items": [{"text": "Build", "done": true}, {"text": "Test", "done": false}]}));
    let trial = Trial::in_order([todos, shell("sh build.sh")]);
    let progress = r"seq 101 120; printf '\033]0;title\007\033[31m10%%\r90%%\033[0m'";
    trial.write("build.sh", format!("{progress}; {}", until_exists("go")));
    let terminal = Terminal::chat(&trial, &["--approve", "all"]);
    terminal.enter("Go.", "│ 117\n  │ 118\n  │ 119\n  │ 120\n  │ 90%\n  [x] Build\n  [ ] Test");
    assert!(!terminal.screen().contains("116"));
    assert!(!terminal.bytes().contains("\x1b]0;title"));
    trial.write("go", "");
    terminal.sees("completed");
    terminal.loses("│ 117");
}

#[test]
fn the_agents_at_work_are_listed() {
    let trial = office();
    let terminal = Terminal::chat(&trial, &["--set", "rules.allow=sh wait.sh"]);
    terminal.enter("Go.", "clerk Wait · running shell sh wait.sh");
    terminal.sees("clerk Write · waiting for you");
    terminal.sees(CHOICES);
    terminal.presses("y", "completed ·");
    terminal.loses("clerk Wait ·");
}

#[test]
fn a_long_paste_is_a_label_on_the_screen_and_whole_in_the_message() {
    let trial = Trial::in_order([]);
    let terminal = Terminal::chat(&trial, &[]);
    let log: String = (1..=2000).map(|number| format!("!第 {number} 行\r\n")).collect();
    terminal.paste(&log);
    terminal.sees("[Paste 1: 2000 lines]");
    terminal.paste(&"dropped ".repeat(200));
    terminal.sees("[Paste 2: 1600 characters]");
    terminal.enter("\x7fWhy?", "completed ·");
    assert!(trial.provider.steps()[0].text().ends_with(&format!("{}Why?", log.replace('\r', ""))));
}

#[test]
fn no_key_leaves_part_of_a_paste_s_label() {
    let trial = Trial::in_order([]);
    let terminal = Terminal::chat(&trial, &[]);
    let log = "line\n".repeat(20);
    terminal.paste(&log);
    terminal.presses("\x1b[DRead: ", "› Read: [Paste 1: 20 lines]");
    terminal.press("\x1b[C");
    terminal.paste(&log);
    terminal.sees("lines][Paste 2: 20 lines]");
    terminal.press("\x17");
    terminal.paste(&log);
    terminal.press("\x1b[D\x04");
    terminal.presses("Why?", "› Read: [Paste 1: 20 lines]Why?");
    terminal.enter("", "completed ·");
    assert!(trial.provider.steps()[0].text().ends_with(&format!("Read: {log}Why?")));
}

#[test]
fn lines_from_a_terminal_that_does_not_mark_a_paste_are_not_sent_one_by_one() {
    let trial = Trial::in_order([]);
    let terminal = Terminal::chat(&trial, &[]);
    terminal.presses("first\r!touch ran\rthird", "› first\n  !touch ran\n  third");
    terminal.enter("", "completed ·");
    assert!(trial.provider.steps()[0].text().ends_with("first\n!touch ran\nthird"));

    terminal.presses("two lines\r!touch ran\r", "› two lines\n  !touch ran");
    assert!(!trial.path("ran").exists());
}

#[test]
fn an_unmarked_paste_arrives_whole_although_it_takes_several_reads() {
    let trial = Trial::in_order([]);
    let terminal = Terminal::chat(&trial, &[]);
    terminal.presses(&"a line\r".repeat(400), "[Paste 1: 400 lines]");
    terminal.presses(&"word ".repeat(600), "[Paste 2: 3000 characters]");
}

#[test]
fn chinese_wraps_on_a_narrow_screen_with_the_cursor_after_it() {
    let trial = Trial::in_order([write("表.txt", "一\n"), say("好了")]);
    let terminal = Terminal::of_size(&trial, &[], 20, 12);
    terminal.sees("ask mode");
    terminal.presses("请把这份季度报告整理成表格错\x7f", "› 请把这份季度报告\n  整理成表格\nask mode");
    wait_for("the cursor", || terminal.cursor_column() == 12);
    terminal.enter("", CHOICES);
    terminal.sees("+一");
    terminal.presses("1", "completed");
    assert!(trial.provider.steps()[0].text().ends_with("请把这份季度报告整理成表格"));
}

#[test]
fn an_approval_never_hides_part_of_its_call_without_saying_so() {
    let command = format!("echo {}; touch unseen", "a".repeat(90));
    let trial = Trial::in_order([write("tall.txt", &"line\n".repeat(60)), shell(&command)]);
    let terminal = Terminal::of_size(&trial, &[], 80, 24);
    terminal.sees("ask mode");
    terminal.enter("Go.", CHOICES);
    terminal.sees("+++ tall.txt\n  … scroll up to read all of it");
    terminal.presses("n", "Always this command");

    // Once the screen is cleared, the question stands only above the choices.
    terminal.press("\x0c");
    terminal.loses("+line");
    terminal.sees("; touch unseen\n\n> 1  Yes");
}

#[test]
fn no_keys_on_any_screen_bring_the_chat_down() {
    const KEYS: [&str; 26] = [
        "a",
        "字",
        "😀",
        "e\u{301}",
        " ",
        "/",
        "@",
        "\"",
        "\t",
        "\n",
        "\x7f",
        "\x01",
        "\x05",
        "\x0b",
        "\x0c",
        "\x12",
        "\x15",
        "\x17",
        "\x19",
        "\x1a",
        UP,
        DOWN,
        "\x1b[C",
        "\x1b[D",
        SHIFT_TAB,
        "\x1b[200~x\ty\r\x07z\x1b[201~",
    ];
    for (seed, (columns, rows)) in (1..).zip([(2, 2), (5, 3), (13, 6), (80, 24)]) {
        let trial = Trial::in_order([]);
        trial.write("a 字.txt", "");
        let mut terminal = Terminal::of_size(&trial, &[], columns, rows);
        wait_for("the chat", || !terminal.echoes());
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..300 {
            terminal.press(random.choice(KEYS).unwrap());
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        // The first Ctrl+C may close a picker, and the second then empties the editor.
        terminal.press("\x03\x03\x04");
        assert_eq!(terminal.exit_code(), 0, "seed {seed}: {}", terminal.screen());
    }
}

#[test]
fn a_chat_that_is_terminated_leaves_the_terminal_usable() {
    let trial = Trial::in_order([]);
    let mut terminal = Terminal::chat(&trial, &[]);
    terminal.terminate();
    assert_eq!(terminal.exit_code(), 143);
    assert!(terminal.echoes());
    wait_for("pastes to be unmarked again", || terminal.bytes().ends_with("\x1b[?2004l"));
}

#[test]
fn a_command_that_outlived_a_crash_shows_its_last_lines_once_resumed() {
    let trial = Trial::in_order([shell("sh build.sh")]);
    trial.write("build.sh", format!("echo compiling; echo > started; {}", until_exists("go")));
    let running = trial.start(&["approve=all"]);
    trial.wait_for_file("started");
    running.kill();

    let terminal = Terminal::chat(&trial, &[]);
    terminal.enter("/resume", "interrupted");
    terminal.enter("", "│ compiling");
    trial.write("go", "");
    terminal.sees("completed ·");
}
