//! The default limit on what a turn may spend.

use longhaul_testkit::{Provider, Reply, Request, call, chunk, say, sse};
use serde_json::{Value, json};

use crate::many_agents::*;
use crate::schedules::backdate_schedules;
use crate::small_models::llama_cpp;
use crate::support::*;

/// With this, a costly reply costs $40. At the assumed price it is counted as $30.
const PRICE: &str = "model.price={input: 0, output: 20}";

/// A reply of two million output tokens.
fn costly(request: &Request, delta: Value) -> Reply {
    let usage = json!({"prompt_tokens": request.tokens(), "completion_tokens": 2_000_000});
    sse([chunk(delta, None), chunk(json!({}), Some("stop")), json!({"choices": [], "usage": usage}), json!("[DONE]")])
}

fn costly_step(request: &Request) -> Reply {
    let arguments = json!({"expression": request.step().to_string()}).to_string();
    let function = json!({"name": "calculate", "arguments": arguments});
    costly(request, json!({"tool_calls": [{"index": 0, "id": "call", "function": function}]}))
}

/// Eight costly steps, and then the answer.
fn costly_model() -> Provider {
    Provider::new(|request| if request.step() < 8 { costly_step(request) } else { say("done") })
}

#[test]
fn a_turn_pauses_at_the_limit_and_each_resume_allows_as_much_again() {
    let trial = Trial::new(costly_model());
    let paused = trial.start(&[PRICE, "budget.requests=50"]).finish().ended("paused");
    assert_eq!(paused.last()["usage"]["cost"], 120.0);
    paused.says("spending limit of $100").says("longhaul resume").says("longhaul config set budget.cost unlimited");
    assert_eq!(trial.resume(&[]).ended("paused").last()["usage"]["cost"], 240.0);
    trial.resume(&[]).ended("completed");
}

#[test]
fn a_cost_budget_replaces_the_limit_and_unlimited_lifts_it() {
    let trial = Trial::new(costly_model());
    let stopped = trial.start(&[PRICE, "budget.cost=200"]).finish().ended("budget_exhausted");
    assert_eq!(stopped.last()["usage"]["cost"], 200.0);
    trial.start(&["budget.cost=lots"]).finish().exited(1).says("or as unlimited");
    trial.cli(&["config", "set", "budget.cost", "unlimited"]).exited(0);
    trial.run(&[]);
}

#[test]
fn an_unknown_price_is_assumed_and_never_shown_as_a_cost() {
    let trial = Trial::new(costly_model());
    let paused = trial.start(&[]).finish().ended("paused").says("real cost is unknown").says("$15 for output");
    assert_eq!(paused.last()["usage"]["requests"], 4);
    assert_eq!(paused.last()["usage"]["cost"], Value::Null);
}

#[test]
fn a_model_that_runs_on_this_machine_is_not_counted() {
    Trial::new(llama_cpp(costly_model(), 120, true)).run(&[]);
}

#[test]
fn a_model_that_ollama_only_passes_on_is_counted() {
    let provider = costly_model().with_pages(|path| match path {
        "/api/ps" => Some(json!({"models": []})),
        "/api/show" => Some(json!({"remote_host": "https://ollama.test"})),
        _ => None,
    });
    Trial::new(provider).start(&[]).finish().ended("paused").says("spending limit");
}

#[test]
fn another_role_s_model_is_counted_unless_it_runs_on_this_machine() {
    for (is_on_this_machine, status) in [(false, "paused"), (true, "completed")] {
        let mut writer = Provider::new(|request| costly(request, json!({"content": "Work is under way."})));
        if is_on_this_machine {
            writer = llama_cpp(writer, 120, true);
        }
        let trial = Trial::in_order((0..8).map(|step| call("calculate", json!({"expression": step.to_string()}))));
        let models = json!({"writer": {"id": "writer", "base_url": writer.url()}});
        trial.configure(&json!({"models": models, "roles": {"checkpoint": "writer"}}).to_string());
        trial.start(&["context.checkpoint_every=1"]).finish().ended(status);
        assert_eq!(writer.count() > 4, is_on_this_machine);
    }
}

#[test]
fn all_of_a_run_s_agents_share_the_limit() {
    let trial = with_system("agents: {chief: {tools: [agents]}}", |agent, step, request| match (agent, step) {
        ("chief", 0) => call("for_each", json!({"task": "Do {item}.", "items": ["a", "b", "c", "d", "e"]})),
        ("chief", _) => say("done"),
        _ => costly(request, json!({"content": "done"})),
    });
    trial.start(&[PRICE, "concurrency=1"]).finish().ended("paused").says("spending limit");
    assert_eq!(trial.steps_of("helper").len(), 3);
    trial.resume(&[]).ended("completed");
    assert_eq!(trial.steps_of("helper").len(), 5);
}

#[test]
fn a_crash_does_not_renew_the_limit() {
    let trial = Trial::new(Provider::new(|request| match request.step() {
        2 => shell(&format!("echo started > log; {}", until_exists("go"))),
        _ => costly_step(request),
    }));
    let running = trial.start(&[PRICE]);
    trial.wait_for_file("log");
    running.kill();
    trial.write("go", "");
    trial.resume(&[]).ended("paused");
    assert_eq!(trial.provider.count(), 4);
}

#[test]
fn an_untrusted_folder_can_lower_the_limit_but_not_raise_it() {
    for (cost, status, spent) in
        [("unlimited", "paused", 120.0), ("5000", "paused", 120.0), ("50", "budget_exhausted", 80.0)]
    {
        let trial = Trial::new(costly_model());
        trial.write(".longhaul/config.yaml", format!("budget: {{cost: {cost}}}"));
        assert_eq!(trial.start(&[PRICE]).finish().ended(status).last()["usage"]["cost"], spent, "{cost}");
    }
}

#[test]
fn a_schedule_starts_no_new_run_while_its_last_is_paused_at_the_limit() {
    let trial = Trial::new(costly_model());
    let fire = || {
        backdate_schedules(&trial, 90);
        trial.cli(&["schedule", "run", "--once"])
    };
    trial.cli(&["schedule", "add", "Go.", "--every", "1h", "--missed", "once"]).exited(0);
    fire().says("started run");
    fire().says("is held up");
    assert_eq!(trial.provider.count(), 4);
    trial.cli(&["cancel"]).exited(0);
    fire().says("started run");
}
