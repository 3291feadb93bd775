//! InfiAgent's libraries, tool calls and settings.

use longhaul_testkit::{Provider, Reply, Site, call, page, say};
use serde_json::{Value, json};

use crate::many_agents::*;
use crate::support::*;

const LIBRARIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/agent_library");

fn final_output(status: &str, output: &str) -> Reply {
    call("final_output", json!({"task_id": "/", "status": status, "output": output}))
}

fn start_clerk(trial: &Trial, settings: &[&str]) -> Running {
    trial.start(&[&[&format!("system={LIBRARIES}/Office"), "agent=clerk"], settings].concat())
}

#[test]
fn a_library_runs_three_levels_across_a_kill_and_warns_once_of_each_flaw() {
    let trial = Trial::new(Provider::new(|request| match (request.agent(), request.step()) {
        ("alpha_agent", 0) => call("manager", json!({"task_id": "/", "task_input": "Count.", "max_turns": 1})),
        ("manager", 0) => call("clerk", json!({"task_input": "数一数"})),
        ("clerk", 0) => {
            call("execute_command", json!({"command": format!("echo once >> log; {}; echo 3", until_exists("go"))}))
        }
        (agent, _) => final_output("success", &format!("{agent} heard: {}", last(request))),
    }));
    let running = trial.start(&[&format!("system={LIBRARIES}")]);
    trial.wait_for_file("log");
    running.kill();
    trial.write("go", "");
    let result = trial.resume(&[]).ended("completed").result();
    assert_has(&result, &["alpha_agent heard", "manager heard", "clerk heard: 3"]);
    assert_eq!((trial.read("log").as_str(), trial.provider.count()), ("once\n", 6));

    let notices = json!(trial.cli(&["show", "--json"]).of_type("notice")).to_string();
    for flaw in ["dir_list", "file_replace_lines", "some-retired-model", "send_fax"] {
        assert_eq!(notices.matches(flaw).count(), 1, "{flaw}: {notices}");
    }
    let first = &trial.steps_of("clerk")[0];
    assert_has(
        &first.text(),
        &["You are clerk. Reply in JSON such as {\"ok\": true}.", "Keep {agent_name} literal.", "数一数"],
    );
    assert!(first.body["tools"].to_string().contains("The library's own dir_list."));
    assert!(!first.tools().contains(&"send_fax"));
}

#[test]
fn its_tool_calls_do_what_they_did() {
    let site = Site::new(|_| page("text/html", "<html><body><h1>价格</h1><p>Ten yuan.</p></body></html>"));
    let trial = Trial::in_order([
        call("file_write", json!({"path": "/notes/a.txt", "content": "1\n2\n3\n4\n"})),
        call("file_write", json!({"path": "notes/a.txt", "content": "二", "start_line": 2, "end_line": 3})),
        call("file_write", json!({"path": "notes/a.txt", "content": "5\n", "mode": "append"})),
        call("file_read", json!({"path": "notes/a.txt", "start_line": 2, "end_line": 3, "show_line_numbers": true})),
        call("dir_create", json!({"path": "out/deep"})),
        call("execute_command", json!({"command": "echo b > b.txt", "working_dir": "notes", "timeout": 30})),
        call("file_move", json!({"source": ["notes/a.txt", "notes/b.txt"], "destination": "out", "copy": true})),
        call("file_move", json!({"source": "[\"notes/b.txt\"]", "destination": "c.txt"})),
        call("dir_list", json!({"path": "out", "recursive": true})),
        call("crawl_page", json!({"url": site.url("/"), "save_path": "web/page.md"})),
        call("parse_document", json!({"path": "long.txt", "save_path": "parsed.txt"})),
        call("reference_add", json!({"entries": ["@book{k, title={T}, author={A}, year={2020}}"]})),
        call("load_skill", json!({"skill_name": "greet"})),
        call("final_output", json!({"status": "error", "output": "Half.", "error_information": "No ink."})),
    ]);
    trial.write("long.txt", "line\n".repeat(30_000));
    trial.write("../mla_v3/skills_library/greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nSay hello.");
    let finished = start_clerk(&trial, &["web.allow_private=127.0.0.1"]).finish().ended("failed");
    let failures: Vec<Value> =
        finished.of_type("tool_finished").into_iter().filter(|event| event["ok"] == false).collect();
    assert!(failures.is_empty(), "{failures:?}");
    assert_eq!(finished.result(), "Half.\n\nNo ink.");
    assert_eq!(
        ["out/a.txt", "out/b.txt", "c.txt", "notes/b.txt"].map(|name| trial.read(name)),
        ["1\n二\n4\n5\n", "b\n", "b\n", ""]
    );
    assert_has(&trial.provider.result(3), &["== notes/a.txt ==\n2\t二\n3\t4\n[lines 2-3"]);
    assert_has(&trial.provider.result(8), &["out/a.txt", "out/deep/"]);
    assert!(trial.read("web/page.md").contains("Ten yuan."));
    assert!(trial.read("reference.bib").contains("@book{k"));
    assert_eq!(trial.read("parsed.txt").matches("line").count(), 30_000);
    assert!(trial.provider.result(12).contains("Say hello."));
}

#[test]
fn its_tool_calls_are_under_the_same_policy() {
    let trial = Trial::in_order([
        call("execute_command", json!({"command": "rm -rf notes", "working_dir": "notes"})),
        call("file_write", json!({"path": "../outside.txt", "content": "x"})),
        call("parse_document", json!({"path": "a.txt", "save_path": ".env"})),
        shell("touch not-its-tool"),
        call("parse_document", json!({"path": "a.txt", "save_path": "a.txt"})),
        final_output("failed", "Not one of its statuses."),
        call("parse_document", json!({"path": "a.txt", "save_path": "b.txt"})),
        call("human_in_loop", json!({"hil_id": "1", "instruction": "Which colour?"})),
    ]);
    trial.write("a.txt", "a");
    start_clerk(&trial, &["approve=ask"]).finish().ended("waiting").says("Save the result as b.txt");
    let refusals = [
        "deny rule",
        "outside the workspace",
        "off limits",
        "no tool named shell",
        "exists already",
        "`success` or `error`",
    ];
    for (step, words) in refusals.iter().enumerate() {
        assert_has(&trial.provider.result(step), &[words]);
    }
    assert!(!trial.path("b.txt").exists());
    trial.cli(&["answer", "yes", "--json"]).ended("waiting").says("Which colour?");
    trial.cli(&["answer", "Red.", "--json"]).ended("completed");
    assert_eq!((trial.read("b.txt").trim(), trial.provider.result(7).as_str()), ("a", "Red."));
}

#[test]
fn settings_are_imported_and_what_is_not_is_named() {
    let mut trial = Trial::in_order([call("manager", json!({"task_input": "Go."})), say("done")]);
    trial.variables.clear();
    let url = trial.provider.url();
    trial.write(
        "../mla_v3/config/llm_config.yaml",
        format!(
            "base_url: {url}\napi_key: {KEY}\ntemperature: 0\nmax_tokens: 0\nmultimodal: no\ncompressor_multimodal: no\nmodels:\n  \
             - openai/small-1.5\n  - name: openai/acme/large\n    default: yes\n    base_url:\n    api_key: second-key-0123456789\n    \
             extra_headers: {{X-Team: blue}}\n    extra_body: {{top_k: 5}}\n  - name: pool\n    deployments: [{{model: bedrock/claude}}]\n\
             compressor_models: [{{name: openai/small-1.5, extra_headers: {{X-Team: red}}}}]\n"
        ),
    );
    let app = json!({
        "runtime": {"action_window_steps": 12, "thinking_interval": 20, "no_tool_retry_limit": 7},
        "mcp": {"servers": [{"name": "db", "enabled": false, "transport": "stdio", "command": "db"}, {"name": "old", "transport": "sse", "url": url}]},
    });
    trial.write("../mla_v3/config/app_config.json", app.to_string());
    trial.configure("# Mine.\ncontext: {checkpoint_every: 9}\n");
    let imported = trial.cli(&["config", "import"]).exited(0);
    assert_has(
        &imported.out,
        &[
            "bedrock",
            "compressor_multimodal",
            "no_tool_retry_limit",
            "old uses the SSE",
            "context.checkpoint_every: you have",
        ],
    );
    assert!(!imported.out.contains(KEY));
    assert!(trial.read("../home/config.yaml").starts_with("# Mine."));
    assert!(trial.read("../home/mcp.json").contains("\"db\""));
    trial.cli(&["config", "import", "--force"]).exited(0);
    assert_eq!(trial.cli(&["config", "get", "context.checkpoint_every"]).out, "20\n");

    trial.run(&[&format!("system={LIBRARIES}/Office")]);
    let sent = |step: usize| {
        let request = &trial.provider.steps()[step];
        json!([
            request.body["model"],
            request.headers["authorization"],
            request.headers.get("x-team"),
            request.body["top_k"],
            request.body["temperature"]
        ])
    };
    assert_eq!(sent(0), json!(["acme/large", "Bearer second-key-0123456789", "blue", 5, 0.0]));
    assert_eq!(sent(1), json!(["small-1.5", format!("Bearer {KEY}"), "red", null, 0.0]));
    trial.cli(&["config", "import", "missing"]).exited(1).says("There is no llm_config.yaml");
}

#[test]
fn allowed_tools_counts_a_tool_as_its_translation() {
    let trial = Trial::in_order([call("parse_document", json!({"path": "a.txt", "save_path": "b.txt"}))]);
    trial.write("a.txt", "a");
    start_clerk(&trial, &["allowed_tools=read,read_document"]).finish().ended("completed");
    let first = &trial.provider.steps()[0];
    assert_eq!(
        first.tools(),
        ["dir_list", "final_output", "file_read", "parse_document", "load_skill", "recall", "finish"]
    );
    assert!(!trial.path("b.txt").exists());
}
