//! All three APIs against a real `llama-server`, with the tiny model that `scripts/prepare-llama.sh` makes.
//!
//! The model is too small to follow instructions, but it follows examples. So a script plays a run's first turns, and
//! the real model takes the next.

use std::net::TcpStream;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const WINDOW: u64 = 3072;
const APIS: [&str; 3] = ["chat", "responses", "anthropic"];
/// Much the fastest on a processor, for a model this small. More threads would spin while other tests hold one up.
const TUNING: [(&str, &str); 4] = [
    ("LLAMA_ARG_THREADS", "1"),
    ("LLAMA_ARG_FLASH_ATTN", "off"),
    ("LLAMA_ARG_CACHE_TYPE_K", "f32"),
    ("LLAMA_ARG_CACHE_TYPE_V", "f32"),
];

fn required_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run these tests with scripts/test.sh"))
}

/// A run in which a script has read three files.
fn after_examples() -> Trial {
    let trial = Trial::without_model();
    let examples = [("a.txt", "alpha"), ("b.txt", "bravo"), ("d.txt", "delta")];
    let replies = examples.map(|(name, word)| {
        [
            json!({"calls": [{"tool": "read_file", "arguments": {"paths": [name]}}]}),
            json!({"say": format!("It says {word}.")}),
        ]
    });
    trial.write("../script.yaml", json!({"replies": replies.concat()}).to_string());
    trial.write("c.txt", "charlie");
    for ((name, word), command) in examples.into_iter().zip(["run", "send", "send"]) {
        trial.write(name, word);
        trial.cli(&[command, &format!("Read {name}"), "--model", "script:../script.yaml"]).exited(0);
    }
    trial
}

fn send(trial: &Trial, text: &str, model: &str, settings: &[&str]) -> Finished {
    // The examples are of native calls to the full tools.
    let usual = [
        "model.temperature=0",
        "model.max_output=64",
        "budget.requests=6",
        "model.prompt=full",
        "model.tool_mode=native",
        // Each tool in the prompt costs the processor a second.
        "allowed_tools=read",
    ];
    let mut arguments = vec!["send", text, "--json", "--model", model];
    for &setting in usual.iter().chain(settings) {
        arguments.extend(["--set", setting]);
    }
    trial.cli(&arguments)
}

#[track_caller]
fn assert_read_by_the_model(turn: Finished) -> Value {
    let turn = turn.ended("completed");
    assert_eq!(turn.of_type("tool_started")[0]["arguments"], json!({"paths": ["c.txt"]}));
    assert_eq!(turn.of_type("tool_finished")[0]["output"], "== c.txt ==\ncharlie\n");
    let streamed: String = turn.of_type("delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect();
    assert!(!streamed.is_empty(), "{streamed}");
    assert_eq!(turn.last()["result"], streamed, "{streamed}");
    turn.of_type("message").pop().unwrap()["usage"].clone()
}

/// One test, so that all share a server and its cache.
#[test]
fn every_api_streams_calls_tools_caches_and_recovers_from_an_overflow() {
    let host = Trial::without_model();
    let port = longhaul_testkit::free_port().to_string();
    let arguments = [
        "-m",
        &required_variable("LONGHAUL_TEST_MODEL"),
        "-c",
        &WINDOW.to_string(),
        "--parallel",
        "1",
        "--host",
        "127.0.0.1",
        "--port",
        &port,
    ];
    let _server =
        host.launch(host.command(required_variable("LONGHAUL_TEST_LLAMA_SERVER")).args(arguments).envs(TUNING));
    wait_for("llama-server", || TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
    let url = format!("model.base_url=http://127.0.0.1:{port}/v1");

    // A message has the minute in which it was sent. Made together, the runs share more of the server's cache.
    let trials = APIS.map(|api| (api, after_examples(), after_examples()));
    for (api, trial, overflowing) in trials {
        let api = format!("model.api={api}");
        let usage = assert_read_by_the_model(send(&trial, "Read c.txt", "llamacpp:small", &[&url, &api]));
        let input = usage["input_tokens"].as_u64().unwrap();
        let cached = usage["cached_tokens"].as_u64().unwrap();
        assert!(cached > input * 9 / 10, "{api}: {usage}");
        assert!(cached < input, "{api}: {usage}");

        // A hosted provider is not asked for its window. It is taken to be 128,000 tokens, so this file goes in whole.
        overflowing.write("c.txt", "The quick brown fox jumps over the lazy dog.\n".repeat(600));
        let turn = send(&overflowing, "Read c.txt", "llamacpp:small", &[&url, &api, "model.dialect=qwen"])
            .says(&format!("Working within {WINDOW} tokens"));
        let events = turn.events();
        let after = events
            .iter()
            .skip_while(|event| !event["text"].as_str().is_some_and(|text| text.contains("Working within")));
        let steps: Vec<u64> = after
            .filter(|event| event["role"] == "assistant")
            .filter_map(|event| event["usage"]["input_tokens"].as_u64())
            .collect();
        assert!(!steps.is_empty(), "{api}: {}", turn.out);
        assert!(steps.iter().all(|tokens| *tokens < WINDOW), "{api}: {}", turn.out);
    }
    let in_text = send(&after_examples(), "Read c.txt", "llamacpp:small", &[&url, "model.tool_mode=text"]);
    assert_read_by_the_model(in_text);

    // With nothing set, the server's report chooses the small prompt, and its schema holds even this model to a read.
    let trial = Trial::without_model();
    trial.write("c.txt", "charlie");
    let settings =
        ["--set", &url, "--set", "model.temperature=0", "--set", "budget.requests=4", "--set", "model.max_output=200"];
    let run = trial.cli(&[&["run", "Read c.txt", "--json", "--model", "llamacpp:small"], &settings[..]].concat());
    let run = run.says("gets the small prompt, since it has 0.1 billion").says(&format!("window of {WINDOW} tokens"));
    assert_eq!(run.of_type("tool_started")[0]["tool"], "read_file");
}

#[test]
fn a_local_model_s_server_starts_and_ends_with_longhaul() {
    let mut trial = after_examples();
    // A wrapper that comes first on the path notes the process id of the real server.
    let real = required_variable("LONGHAUL_TEST_LLAMA_SERVER");
    trial.write("bin/llama-server", format!("#!/bin/sh\necho $$ > server\nexec '{real}' \"$@\"\n"));
    std::fs::set_permissions(trial.path("bin/llama-server"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    trial.variables.push(("PATH", format!("{}:{}", trial.path("bin").display(), std::env::var("PATH").unwrap())));
    trial.variables.extend(TUNING.map(|(name, value)| (name, value.to_owned())));
    let model = format!("local:{}", Path::new(&required_variable("LONGHAUL_TEST_MODEL")).display());

    let usage = assert_read_by_the_model(send(&trial, "Read c.txt", &model, &["model.context_window=8192"]));
    assert_eq!(usage["cost"], 0.0);
    assert!(!trial.is_alive("server"));

    trial.write("server", "");
    let running = trial.spawn(&["send", "Read a.txt"]);
    trial.wait_for_file("server");
    running.kill();
    wait_for("the server to follow", || !trial.is_alive("server"));

    trial.write("broken.gguf", "not a model");
    trial.resume(&["--model", "local:broken.gguf"]).ended("paused").says("llama-server did not start");
}
