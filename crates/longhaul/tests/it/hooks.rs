//! Hooks that were written for Claude Code, and text that must not get past a hook.

use longhaul_testkit::{call, say};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn configure_hooks(trial: &Trial, hooks: Value) {
    trial.configure(&json!({"hooks": hooks}).to_string());
}

/// A hook's command that prints `reply`.
fn replying(reply: &Value) -> String {
    format!("echo '{reply}'")
}

#[test]
fn a_refusal_in_any_terms_keeps_the_call_from_running() {
    let decision = |decision: &str| {
        let output = json!({"permissionDecision": decision, "permissionDecisionReason": "Not now."});
        json!({"hookSpecificOutput": output})
    };
    let cases = [
        (decision("deny"), "blocked it: Not now."),
        (decision("ask"), "wants the user to decide. Not now."),
        (json!({"decision": "block", "reason": "Not now."}), "blocked it: Not now."),
        (json!({"continue": false, "stopReason": "Not now."}), "blocked it: Not now."),
        (json!({"block": true}), "blocked it"),
        (json!({"permission": "deny"}), "its reply has `permission`"),
        (decision("allow"), "[exit 0]"),
    ];
    for (reply, told) in cases {
        let trial = Trial::in_order([shell("touch ran")]);
        configure_hooks(&trial, json!({"PreToolUse": [{"tools": ["Bash"], "command": replying(&reply)}]}));
        trial.run(&[]);
        assert!(trial.provider.result(0).contains(told), "{reply}: {}", trial.provider.result(0));
        assert_eq!(trial.path("ran").exists(), told == "[exit 0]");
    }
}

#[test]
fn a_guard_of_files_sees_each_file_by_its_whole_path() {
    let trial = Trial::in_order([
        call("read_file", json!({"paths": ["open.txt", "sub/../kept.txt"]})),
        call("edit_file", json!({"path": "kept.txt", "edits": [{"old": "KEPT", "new": "x"}]})),
        call("move_file", json!({"from": "kept.txt", "to": "moved.txt"})),
        read("open.txt"),
    ]);
    trial.write("open.txt", "OPEN");
    trial.write("kept.txt", "KEPT");
    let guard = r#"! grep -qF "\"file_path\":\"$CLAUDE_PROJECT_DIR/kept.txt\"" || exit 2"#;
    configure_hooks(&trial, json!({"PreToolUse": [{"tools": ["Read|Edit|Write"], "command": guard}]}));
    trial.run(&[]);
    assert!((0..3).all(|step| trial.provider.result(step).contains("hook blocked it")));
    assert!(trial.provider.result(3).contains("OPEN"));
    assert_eq!(trial.read("kept.txt"), "KEPT");
}

#[test]
fn claude_code_s_replies_rewrite_a_call_and_add_to_a_result_and_a_stop_hook_objects_once() {
    let trial = Trial::in_order([shell("echo old"), say("early"), say("late")]);
    let update = json!({"hookSpecificOutput": {"updatedInput": {"command": "echo new"}}});
    let context = json!({"hookSpecificOutput": {"additionalContext": "Mind the style."}});
    let hooks = json!({
        "PreToolUse": [{"tools": ["^Ba"], "command": replying(&update)}],
        "PostToolUse": [{"tools": ["*"], "command": replying(&context)}],
        "Stop": [{"command": "grep -q '\"stop_hook_active\":true' || exit 2"}],
    });
    configure_hooks(&trial, hooks);
    assert_eq!(trial.run(&[]).last()["result"], "late");
    assert_eq!(trial.provider.result(0), "new\n[exit 0]\n\nMind the style.");
}

#[test]
fn a_hook_for_a_tool_that_there_is_not_is_refused() {
    let trial = Trial::in_order([]);
    configure_hooks(&trial, json!({"PreToolUse": [{"tools": ["shel"], "command": "exit 2"}]}));
    trial.cli(&["run", "Go."]).exited(1).says("the nearest is `shell`");
}

#[test]
fn hooks_see_the_output_of_a_background_job_and_the_answer_to_a_question() {
    let job = json!({"command": "cat patients; echo > ended", "background": true});
    let trial = Trial::in_order([
        call("shell", job),
        shell("until [ -e ended ]; do sleep 0.02; done"),
        call("ask_user", json!({"question": "Who?"})),
    ]);
    trial.write("patients", "Ada-Lovelace");
    let redact = json!([{"command": "sed s/Ada-Lovelace/REDACTED/g"}]);
    configure_hooks(&trial, json!({"PostToolUse": redact, "UserPromptSubmit": redact}));
    trial.start(&[]).finish().ended("waiting");
    trial.cli(&["answer", "It is Ada-Lovelace.", "--json"]).ended("completed");
    let last = trial.provider.steps().pop().unwrap().text();
    assert!(last.contains("It is REDACTED."));
    assert!(!last.contains("Ada-Lovelace"));
}
