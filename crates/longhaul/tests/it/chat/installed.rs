//! The chat in tmux, which has a scrollback, and wraps its lines anew when it is resized.

use std::time::Duration;

use longhaul_testkit::say;

use crate::many_agents::until_exists;
use crate::support::*;

/// For 250 ms after a resize, tmux wraps its lines for the next one without telling the program of the new size.
const RESIZE_PAUSE: Duration = Duration::from_millis(400);

/// A tmux server of the trial's own.
struct Tmux<'a>(&'a Trial);

impl Tmux<'_> {
    fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.0.command("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path("../tmux")).args(arguments);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The scrollback and the screen, once they hold `text`.
    fn with(&self, text: &str) -> String {
        let capture = || self.run(&["capture-pane", "-p", "-J", "-S", "-"]);
        wait_for(text, || capture().contains(text));
        capture()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn the_scrollback_has_each_line_once_however_the_window_is_resized() {
    let lines: Vec<String> = (1..=60).map(|number| format!("第{number}条。")).collect();
    let trial = Trial::in_order([say(&lines.join("\n")), shell(&format!("seq -f '%060g' 3; {}", until_exists("go")))]);
    let tmux = Tmux(&trial);
    let folder = trial.path("");
    tmux.run(&[
        "new-session",
        "-d",
        "-x",
        "90",
        "-y",
        "30",
        "-c",
        folder.to_str().unwrap(),
        BINARY,
        "--approve",
        "all",
    ]);
    tmux.with("step 0");
    tmux.run(&["send-keys", "List them.", "Enter"]);
    tmux.with("completed");
    tmux.run(&["send-keys", "Build.", "Enter"]);
    tmux.with("0003");
    tmux.run(&["send-keys", "还没有写完的一句很长很长的话，窗口变窄时它会折行"]);
    tmux.with("折行");

    for (columns, letter) in [("37", "甲"), ("120", "乙"), ("61", "丙")] {
        std::thread::sleep(RESIZE_PAUSE);
        tmux.run(&["resize-window", "-x", columns, "-y", "30"]);
        tmux.run(&["send-keys", letter]);
        tmux.with(letter);
    }
    trial.write("go", "");
    let all = tmux.with("completed · 2 requests");
    for once in lines.iter().map(String::as_str).chain(["› Build.", "• shell", "还没有写完", "all mode"]) {
        assert_eq!(all.matches(once).count(), 1, "{once} in:\n{all}");
    }
    assert!(!all.contains("Esc interrupts"), "{all}");
}

#[test]
fn a_chat_that_gets_no_signal_still_ends_with_its_terminal() {
    let trial = Trial::in_order([]);
    let tmux = Tmux(&trial);
    let folder = trial.path("");
    let script = r#"trap '' HUP; echo $$ > pid; exec "$0""#;
    tmux.run(&["new-session", "-d", "sleep", "600"]);
    tmux.run(&["new-window", "-c", folder.to_str().unwrap(), "sh", "-c", script, BINARY]);
    tmux.with("step 0");
    tmux.run(&["kill-window"]);
    wait_for("the chat to end", || !trial.is_alive("pid"));
}
