//! Detached runs, reloading, hooks and exports.

use longhaul_testkit::{call, say};
use serde_json::json;

use crate::hooks::configure_hooks;
use crate::support::*;

const WAIT: &str = "echo $$ > started; until [ -e go ]; do sleep 0.02; done";

#[test]
fn a_detached_run_is_watched_and_cancelled_from_other_processes() {
    let trial = Trial::in_order([shell(WAIT), say("the result")]);
    trial.cli(&["run", "Go.", "--detach", "--set", "nonsense=1"]).exited(1).says("unknown key");
    let run = trial.cli(&["run", "Go.", "--detach", "--approve", "all"]).exited(0).out;
    trial.wait_for_file("started");
    let watcher = trial.spawn(&["watch", run.trim(), "--json"]);
    trial.cli(&["cancel"]).exited(0).says("Cancelled");
    assert_eq!(watcher.finish().ended("cancelled").events()[0]["seq"], 1);
    assert!(!trial.is_alive("started"));
    trial.cli(&["resume", "--detach"]).exited(0);
    assert_eq!(trial.cli(&["watch"]).exited(0).out, "the result\n");
    trial.cli(&["cancel"]).exited(0).says("already finished");
}

#[test]
fn cancel_ends_the_command_of_a_run_whose_process_has_died() {
    let trial = Trial::in_order([shell(WAIT)]);
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    running.kill();
    trial.cli(&["watch"]).exited(1).says("was interrupted");
    trial.cli(&["cancel"]).exited(0);
    assert!(!trial.is_alive("started"));
    assert!(trial.cli(&["runs"]).out.contains("cancelled"));
}

#[test]
fn a_live_run_takes_new_settings_by_hand_or_on_an_interval() {
    for by_hand in [true, false] {
        let trial = Trial::in_order([shell(WAIT)]);
        let running = trial.start(if by_hand { &[] } else { &["reload_every=1ms"] });
        trial.wait_for_file("started");
        trial.write("AGENTS.md", "NEW RULE");
        trial.configure("model: {temperature: 0.5}");
        if by_hand {
            trial.cli(&["reload"]).exited(0);
        }
        trial.write("go", "");
        running.finish().ended("completed").says("model.temperature, AGENTS.md");
        let last = trial.provider.steps().pop().unwrap();
        assert!(last.text().contains("NEW RULE"));
        assert_eq!(last.body["temperature"], 0.5);
    }
}

#[test]
fn broken_settings_do_not_stop_a_live_run() {
    let trial = Trial::in_order([shell(WAIT)]);
    let running = trial.start(&["reload_every=1ms"]);
    trial.wait_for_file("started");
    trial.configure("nonsense: 1");
    trial.write("go", "");
    running.finish().ended("completed").says("were not reloaded");
}

#[test]
fn hooks_rewrite_messages_calls_results_and_prompts() {
    let trial = Trial::in_order([shell("echo old"), shell("echo worse")]);
    let rewrite = |script: &str| json!([{"command": format!("sed '{script}'")}]);
    let hooks = json!({
        "UserPromptSubmit": rewrite("s/the work/the hooked work/"),
        "PreToolUse": rewrite("s/echo old/echo new/; s/echo worse/rm -rf x/"),
        "PostToolUse": rewrite("s/new/newer/g"),
        "PreModel": rewrite("s/You are Longhaul/You are Renamed/"),
    });
    configure_hooks(&trial, hooks);
    assert_eq!(trial.run(&[]).of_type("tool_started")[0]["arguments"]["command"], "echo new");
    assert_eq!(trial.provider.result(0), "newer\n[exit 0]");
    assert!(trial.provider.result(1).contains("deny rule"));
    assert!(
        ["Do the hooked work.", "You are Renamed"].iter().all(|text| trial.provider.steps()[0].text().contains(text))
    );
}

#[test]
fn hooks_block_and_one_that_breaks_blocks_too() {
    let trial =
        Trial::in_order([write("a", ""), shell("touch b"), call("delete_file", json!({"path": "x"})), say("early")]);
    trial.write("x", "");
    let hooks = json!({
        "PreToolUse": [
            {"tools": ["write_file"], "command": "echo 'Not on Fridays.' >&2; exit 2"},
            {"tools": ["shell"], "command": "exit 1"},
            {"tools": ["delete_file"], "command": "sleep 600", "timeout": "200ms"},
        ],
        "Stop": [{"command": "if grep -q early; then echo '{\"block\": \"Run the tests.\"}'; fi"}],
    });
    configure_hooks(&trial, hooks);
    assert_eq!(trial.run(&[]).last()["result"], "done");
    let last = trial.provider.steps().pop().unwrap().text();
    assert!(
        ["Not on Fridays.", "`exit 1` failed", "took over 200ms", "Run the tests."]
            .iter()
            .all(|told| last.contains(told))
    );
    assert!(!trial.path("a").exists());
    assert!(!trial.path("b").exists());
    assert!(trial.path("x").exists());

    let hooks = json!({
        "UserPromptSubmit": [{"command": "! grep -q password || exit 2"}],
        "PreModel": [{"command": "exit 2"}],
        "Notification": [{"command": "cat > told"}],
    });
    configure_hooks(&trial, hooks);
    trial.cli(&["send", "my password"]).exited(1).says("blocked it");
    trial.cli(&["send", "Go on.", "--json"]).ended("paused");
    assert!(trial.read("told").contains("\"status\":\"paused\""));
}

#[test]
fn a_run_is_exported_whole_or_with_none_of_its_content() {
    let trial = Trial::in_order([
        write("PRIVATE.md", "```\nPRIVATE"),
        call("PRIVATE_tool", json!({})),
        read("PRIVATE.md"),
        say("PRIVATE <script>"),
    ]);
    trial.cli(&["run", "PRIVATE task", "--approve", "all"]).exited(0);
    trial
        .cli(&["export"])
        .says("## User")
        .says("````\n== PRIVATE.md ==\n```\nPRIVATE\n````")
        .says("PRIVATE &lt;script>");
    assert_eq!(trial.cli(&["export", "--format", "jsonl"]).out, trial.cli(&["show", "--json"]).out);
    let trace = trial.cli(&["export", "--format", "trace"]).says("\"tool\":\"write_file\"").says("input_tokens");
    assert!(!trace.out.contains("PRIVATE"));
    assert!(!trace.out.contains("space"));
}

#[test]
fn completions_are_printed_and_a_closed_pipe_is_no_error() {
    let trial = Trial::without_model();
    trial.cli(&["completions", "zsh"]).exited(0).says("rewind");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = trial.command(BINARY).args(["completions", "bash"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    trial.cli(&[]).exited(1).says("needs a terminal");
}

#[test]
fn an_accepted_reload_holds_after_a_crash() {
    let trial = Trial::in_order([say("late").after(std::time::Duration::from_secs(600)), write("a.txt", "x")]);
    let running = trial.start(&[]);
    wait_for("the first request", || !trial.provider.steps().is_empty());
    // The reload waits behind this message, which waits for the request.
    trial.cli(&["send", "Change nothing."]).exited(0);
    trial.cli(&["reload", "--approve", "read-only"]).exited(0);
    running.kill();
    trial.resume(&[]);
    assert!(trial.provider.result(1).contains("read-only"));
    assert!(!trial.path("a.txt").exists());
}

#[test]
fn a_run_pauses_if_it_cannot_take_the_flags_of_a_reload() {
    let trial = Trial::in_order([shell(WAIT), write("a.txt", "x")]);
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    trial.cli(&["reload", "--approve", "read-only", "--system", "missing"]).exited(0);
    trial.write("go", "");
    running.finish().ended("paused").says("give the flags again");
    assert!(!trial.path("a.txt").exists());
}
