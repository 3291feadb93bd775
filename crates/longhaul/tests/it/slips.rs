//! What real models get wrong in a reply, and what becomes of it.

use std::time::Duration;

use longhaul_testkit::{Provider, Reply, call, chunk, say, sse};
use serde_json::json;

use crate::support::*;

const CALL: &str = r#"{"name": "shell", "arguments": {"command": "touch ran"}}"#;

#[test]
fn a_call_written_as_text_is_neither_run_nor_the_result() {
    let forms = [
        CALL.to_owned(),
        format!("```json\n{CALL}\n```"),
        format!("<tool_call>\n{CALL}\n</tool_call>"),
        format!("I'll make the file.\n<tool_call>{CALL}</tool_call>"),
        format!("Let me do that:\n```json\n{CALL}\n```\nThat creates it."),
        format!("I need more information. Let me see what it contains.\n{CALL}"),
        format!("让我读取文件内容。\n{CALL}"),
        r#"{"type": "function", "name": "shell", "parameters": {"command": "touch ran"}}"#.to_owned(),
        r#"{"arguments": {"command": "touch ran"}, "name": "shell"}"#.to_owned(),
        format!("[TOOL_CALLS][{CALL}]"),
        "<function=shell>\n<parameter=command>touch ran</parameter>\n</function>".to_owned(),
        "<invoke name=\"Bash\"><parameter name=\"command\">touch ran</parameter></invoke>".to_owned(),
        "shell(command=\"touch ran\")".to_owned(),
    ];
    for form in forms {
        let trial = Trial::in_order([say(&form)]);
        assert_eq!(trial.run(&[]).last()["result"], "done", "{form}");
        assert!(!trial.path("ran").exists());
        assert!(trial.provider.steps()[1].text().contains("written out as text"));
    }
    let trial = Trial::new(Provider::new(|_| say(CALL)));
    trial.start(&["model.tool_mode=native"]).finish().ended("paused").says("could not be used");
}

#[test]
fn a_quoted_call_is_part_of_the_answer_in_either_mode() {
    let answers = [
        format!("A call looks like this:\n```json\n{CALL}\n```"),
        format!("The model writes `<tool_call>{CALL}</tool_call>`, and the server parses it."),
        format!("The last line of log.txt:\n{}", CALL.replace("ran", "ran too")),
        format!("```json\n{}\n```", CALL.replace("ran", "ran too")),
        "Qwen wraps each call in <tool_call> tags.".to_owned(),
        r#"{"name": "Widget", "price": 3}"#.to_owned(),
    ];
    for answer in answers {
        for mode in ["model.tool_mode=native", "model.tool_mode=text"] {
            let trial = Trial::in_order([read("log.txt"), say(&answer)]);
            trial.write("log.txt", CALL.replace("ran", "ran too"));
            assert_eq!(trial.run(&[mode]).last()["result"], answer, "{mode}");
            assert!(!trial.path("ran").exists());
        }
    }
}

#[test]
fn near_names_are_taken_as_meant() {
    let trial = Trial::in_order([
        call("Write", json!({"file_path": "a.txt", "contents": "one\ntwo\n"})),
        call(
            "functions.edit_file",
            json!({"filePath": "a.txt", "old_string": "two", "new_string": 2, "replace_all": "true"}),
        ),
        call("append_file", json!({"path": ["a.txt"], "text": "three\n"})),
        call("bash", json!({"cmd": "cp a.txt b.txt", "timeout": "0", "description": "Copy it"})),
        call("raed_file", json!({"path": "b.txt", "limit": 0, "offset": 1.0})),
        call("write_file", json!({"path": "c.txt", "file": "d.txt", "content": ""})),
        call("read_minds", json!({})),
    ]);
    let run = trial.run(&[]);
    let tools: Vec<_> = run.of_type("tool_started").into_iter().map(|started| started["tool"].clone()).collect();
    assert_eq!(tools, ["write_file", "edit_file", "write_file", "shell", "read_file"]);
    assert_eq!(trial.provider.result(4), "== b.txt ==\none\n2\nthree\n");
    assert!(trial.provider.result(5).contains("unknown field `file`"));
    assert!(trial.provider.result(6).contains("no tool named"));
}

#[test]
fn a_near_name_gets_round_no_rule() {
    let trial = Trial::in_order([call("bash", json!({"cmd": "touch ran"}))]);
    trial.run(&["allowed_tools=[read]"]);
    assert!(trial.provider.result(0).contains("no tool named bash"));

    let trial = Trial::in_order([call("bash", json!({"cmd": "touch ran"}))]);
    let question = trial.start(&["approve=ask"]).finish().ended("waiting").of_type("question").remove(0);
    assert_eq!([&question["tool"], &question["text"]], ["shell", "touch ran"]);
    trial.cli(&["answer", "yes", "--json"]).ended("completed");
    assert!(trial.path("ran").exists());
}

#[test]
fn a_reply_that_repeats_itself_is_cut_short_and_paid_for() {
    let sentence = format!("data: {}\n\n", chunk(json!({"content": "I will now check the file again. "}), None));
    let endless =
        Reply::stream(vec![(Duration::ZERO, sentence.repeat(100).into_bytes()), (Duration::from_secs(600), vec![])]);
    let trial = Trial::in_order([endless]);
    let run = trial.run(&[]).says("kept repeating itself");
    assert_eq!(run.last()["result"], "done");
    assert!(run.last()["usage"]["output_tokens"].as_u64().unwrap() > 200);
    assert!(!trial.provider.steps()[1].text().contains("check the file again"));
}

#[test]
fn a_file_of_many_like_lines_is_no_repetition() {
    let piece =
        |arguments: &str| chunk(json!({"tool_calls": [{"index": 0, "function": {"arguments": arguments}}]}), None);
    let start = chunk(json!({"tool_calls": [{"index": 0, "id": "1", "function": {"name": "write_file"}}]}), None);
    let rows = std::iter::repeat_n(piece("0,0,0\\n"), 500);
    let events = [start, piece(r#"{"path": "zeros.csv", "content": ""#)].into_iter().chain(rows);
    let trial = Trial::in_order([sse(events.chain([piece("\"}"), json!("[DONE]")]))]);
    trial.run(&[]);
    assert_eq!(trial.read("zeros.csv").lines().count(), 500);
}

#[test]
fn the_runtime_s_notes_do_not_come_back_in_an_answer() {
    let trial = Trial::new(Provider::new(|request| {
        let stamp = request.messages[1].text.lines().find(|line| line.starts_with("[Sent")).unwrap();
        say(&format!("{stamp}\n[x] The list is ready.\n<runtime>All is well.</runtime>"))
    }));
    assert_eq!(trial.run(&[]).last()["result"], "[x] The list is ready.");
}

#[test]
fn reading_the_same_lines_in_ever_new_pieces_is_a_loop() {
    let part =
        |offset: usize, limit: usize| call("read_file", json!({"paths": ["a.txt"], "offset": offset, "limit": limit}));
    let text: String = (1..=60).map(|line| format!("line {line}\n")).collect();

    let trial = Trial::in_order((0..20).map(|page| part(1 + 3 * page, 3)));
    trial.write("a.txt", &text);
    assert!(trial.run(&[]).of_type("message").iter().all(|message| message["role"] != "runtime"));

    let trial = Trial::in_order([part(1, 60)].into_iter().chain((1..40).map(|offset| part(offset, 10))));
    trial.write("a.txt", &text);
    trial.start(&[]).finish().ended("paused").says("You are repeating").says("stuck in a loop");
    assert_eq!(trial.provider.count(), 13);
}

#[test]
fn replies_that_break_off_count_against_the_budget() {
    let text: String = (0..2000).map(|number| format!("{number} ")).collect();
    let trial = Trial::new(Provider::new(move |_| sse([chunk(json!({"content": text}), None)])));
    let prices = ["model.price.input=100", "model.price.output=100", "budget.cost=1", "retry.max_delay=1ms"];
    let usage = trial.start(&prices).finish().ended("budget_exhausted").says("broke off").last()["usage"].clone();
    assert_eq!(trial.provider.count(), 3, "{usage}");
    assert_eq!(usage["requests"], 3, "{usage}");
    assert!(usage["cost"].as_f64().unwrap() >= 1.0, "{usage}");
}

#[test]
fn an_export_shows_the_call_of_an_edit_that_failed() {
    let trial =
        Trial::in_order([call("edit_file", json!({"path": "a.txt", "edits": [{"old": "absent", "new": "x"}]}))]);
    trial.write("a.txt", "present\n");
    assert_eq!(trial.run(&[]).of_type("tool_finished")[0]["arguments"]["edits"][0]["old"], "absent");
    trial.cli(&["export"]).says("**`edit_file`**").says("\"old\": \"absent\"");
    assert!(!trial.cli(&["export", "--format", "trace"]).out.contains("absent"));
}

#[test]
fn loading_tools_only_adds_to_the_end_of_the_list() {
    let load = |group: &str| call("load_tools", json!({"group": group}));
    let trial = Trial::in_order([load("web"), load("documents"), load("web")]);
    trial.run(&[]);
    for pair in trial.provider.steps().windows(2) {
        assert!(pair[1].tools().starts_with(&pair[0].tools()));
        assert!(pair[1].text().starts_with(&pair[0].text()));
    }
    assert_eq!(trial.provider.result(2), "You already have web.");
}

#[test]
fn a_script_that_is_not_executable_is_not_blamed_on_the_sandbox() {
    let trial = Trial::in_order([write("a.sh", "echo hi\n"), shell("./a.sh")]);
    trial.run(&[]);
    assert!(trial.provider.result(1).starts_with("[The file is not executable."));
    assert!(!trial.provider.result(1).contains("sandbox"));
}
