//! `show --context`: what fills an agent's next prompt.

use longhaul_testkit::{call, say};
use serde_json::{Value, json};

use crate::many_agents::*;
use crate::support::*;

/// The journal rounds the ratio from which a prompt's estimate is read back.
const MAX_ROUNDING_TOKENS: f64 = 6.0;

fn context(trial: &Trial, flags: &[&str]) -> Value {
    let report = trial.listing(&[&["show", "--context"], flags].concat());
    let parts = report["parts"].as_array().unwrap();
    let sum: u64 = parts.iter().map(|part| part["tokens"].as_u64().unwrap()).sum();
    assert_eq!(report["total"], sum);
    report
}

/// The size of one part, which is 0 if it is not listed.
fn size(report: &Value, kind: &str, name: Option<&str>) -> u64 {
    let parts = report["parts"].as_array().unwrap();
    let found = parts.iter().find(|part| part["kind"] == kind && part["name"].as_str() == name);
    found.map_or(0, |part| part["tokens"].as_u64().unwrap())
}

/// Lets a run that is out of budget take its last step, and compares that step's prompt with `report`.
#[track_caller]
fn assert_foretells_next_prompt(trial: &Trial, report: &Value) {
    let steps = trial.provider.steps().len();
    trial.resume(&["--set", "budget.requests=50"]).ended("completed");
    assert_eq!(trial.provider.steps().len(), steps + 1);

    let after = context(trial, &[]);
    let counted = trial.provider.steps()[steps].tokens();
    assert_eq!(after["last_step"]["input_tokens"], counted);
    let estimate = counted as f64 / after["last_step"]["ratio"].as_f64().unwrap();
    let foretold = report["total"].as_f64().unwrap();
    assert!((estimate - foretold).abs() <= MAX_ROUNDING_TOKENS, "{estimate} were sent after {report}");
}

#[test]
fn the_parts_are_those_of_the_prompt_that_a_stopped_run_is_sent_next() {
    let trial = Trial::in_order([
        call("load_tools", json!({"group": "memory"})),
        call("load_skill", json!({"name": "sorting"})),
        read("big.txt"),
    ]);
    trial.write("AGENTS.md", "rule".repeat(100));
    trial.write("big.txt", "a line of the big file\n".repeat(100));
    trial.write(".agents/skills/sorting/SKILL.md", "---\nname: sorting\ndescription: Sorts.\n---\nSort well.\n");
    trial.start(&["budget.requests=3", "model.context_window=60000"]).finish().ended("budget_exhausted");
    let journal = trial.cli(&["show", "--json"]).out;

    let report = context(&trial, &[]);
    assert_eq!(report["window"], 60_000);
    assert_eq!(size(&report, "instructions", None), 100);
    assert!(size(&report, "tools", Some("memory")) > 0, "{report}");
    let largest = &report["largest_results"][0];
    let shown = trial.listing(&["show", "--event", &largest["seq"].to_string()]);
    assert_eq!([&largest["tool"], &largest["subject"]], ["read_file", "big.txt"]);
    assert_has(shown["text"].as_str().unwrap(), &["a line of the big file"]);

    let printed = trial.cli(&["show", "--context"]).exited(0).out;
    assert_has(&printed, &["tools: memory", "results: read_file", "free", "estimates", "the provider counted"]);
    assert_eq!(trial.provider.count(), 3);
    assert_eq!(trial.cli(&["show", "--json"]).out, journal);

    trial.write("AGENTS.md", "rule".repeat(300));
    let report = context(&trial, &[]);
    assert_eq!(size(&report, "instructions", None), 300);
    assert_foretells_next_prompt(&trial, &report);
    // A message takes four tokens beyond its text.
    let sent = trial.provider.result(2).len() as u64;
    assert_eq!(size(&report, "results", Some("read_file")), sent.div_ceil(4) + 4);
}

#[test]
fn the_opening_is_split_into_earlier_runs_skills_and_the_checkpoint() {
    let sum = |number: u32| call("calculate", json!({"expression": number.to_string()}));
    let trial = Trial::in_order([say("done"), call("load_skill", json!({"name": "sorting"})), sum(1), sum(2)]);
    let skill = format!("---\nname: sorting\ndescription: Sorts.\n---\n{}\n", "sort".repeat(500));
    trial.write(".agents/skills/sorting/SKILL.md", skill);
    trial.run(&[]);
    trial.run(&["context.checkpoint_every=1"]);

    let report = context(&trial, &[]);
    assert!(size(&report, "earlier_runs", None) > 0, "{report}");
    assert!(size(&report, "checkpoint", None) > 0, "{report}");
    assert!(size(&report, "skills", Some("sorting")) >= 500, "{report}");
    assert_eq!(size(&report, "results", Some("load_skill")), 0);
    assert_eq!(size(&report, "file_names", None), 0);
    assert!(size(&report, "user_messages", None) < 40, "{report}");
}

#[test]
fn it_needs_no_key() {
    let mut trial = Trial::in_order([]);
    trial.variables = vec![("OWN_KEY", KEY.to_owned())];
    let url = trial.provider.url();
    trial.configure(&format!("model: {{id: test, base_url: '{url}', key_env: OWN_KEY, context_window: 50000}}"));
    trial.run(&[]);
    let with_key = context(&trial, &[]);
    assert_eq!(with_key["has_earlier_settings"], false);

    trial.variables.clear();
    let without_key = context(&trial, &[]);
    assert_eq!(without_key["has_earlier_settings"], true);
    for field in ["model", "parts", "free", "window"] {
        assert_eq!(without_key[field], with_key[field], "{field}");
    }
}

#[test]
fn the_tools_of_an_mcp_server_are_sized_without_starting_it() {
    let trial = Trial::in_order([call("calculate", json!({"expression": "1 + 1"}))]);
    let tools = json!([{"name": "look", "description": "word".repeat(200), "inputSchema": {"type": "object"}}]);
    let command = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/unruly.sh");
    let server = json!({"command": command, "args": [tools.to_string()], "cwd": "."});
    trial.configure(&format!("mcp_servers: {}", json!({"notes": server})));
    trial.start(&["budget.requests=1"]).finish().ended("budget_exhausted");

    let report = context(&trial, &[]);
    assert_eq!(report["external_tools"], json!(["MCP server notes"]));
    assert!(size(&report, "external_tools", None) >= 200, "{report}");
    assert_eq!(trial.read("starts"), "started\n");
    assert_foretells_next_prompt(&trial, &report);
}

#[test]
fn any_agent_can_be_chosen_while_it_works_and_after_it_has_finished() {
    let system = "agents: {lead: {tools: [clerk]}, clerk: {tools: [shell]}}";
    let trial = with_system(system, |agent, step, _| match (agent, step) {
        ("lead", 0) => task("clerk", "Wait."),
        ("clerk", 0) => shell(&format!("echo up > up; {}", until_exists("go"))),
        _ => say("done"),
    });
    let running = trial.start(&[]);
    trial.wait_for_file("up");

    let lead = context(&trial, &[]);
    assert_eq!(lead["agent"], "lead");
    let label = lead["other_agents"][0].as_str().unwrap();
    let clerk = context(&trial, &["--agent", "clerk"]);
    assert_eq!(clerk["agent"], label);
    assert_eq!(clerk["open_calls"], 1);
    assert_eq!(clerk["finished_at"], Value::Null);

    trial.write("go", "");
    running.finish().ended("completed");
    let finished = context(&trial, &["--agent", label]);
    assert!(finished["finished_at"].is_u64(), "{finished}");
    assert_eq!(finished["open_calls"], 0);
    assert_eq!(size(&finished, "tools", None), size(&clerk, "tools", None));

    trial.cli(&["show", "--context", "--agent", "clark"]).exited(1).says("These have: clerk, lead.");
    trial.cli(&["show", "--agent", "clerk"]).exited(2).says("--context");
}
