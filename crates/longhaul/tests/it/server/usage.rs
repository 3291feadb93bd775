//! What the Anthropic and Responses APIs report of their usage, as the server counts it.

use longhaul_testkit::{Provider, Reply, sse};
use serde_json::{Value, json};

use super::client::*;
use crate::support::*;

/// Each reply reports 1,000 fresh, 6,000 cached, 2,000 newly cached and 500 output tokens, priced as in `serve`.
const COST_OF_REPLY: f64 = (1_000.0 * 2.0 + 6_000.0 * 0.2 + 2_000.0 * 2.5 + 500.0 * 10.0) / 1e6;

/// Its `input_tokens` leave the cache out, and the later count of the output replaces the earlier.
fn anthropic_reply() -> Reply {
    let usage = json!({
        "input_tokens": 1_000,
        "cache_read_input_tokens": 6_000,
        "cache_creation_input_tokens": 2_000,
        "output_tokens": 1,
    });
    sse([
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "done"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 500}}),
        json!({"type": "message_stop"}),
    ])
}

/// Its `input_tokens` include the cache, and its `output_tokens` the reasoning.
fn responses_reply() -> Reply {
    let usage = json!({
        "input_tokens": 9_000,
        "input_tokens_details": {"cached_tokens": 6_000, "cache_write_tokens": 2_000},
        "output_tokens": 500,
        "output_tokens_details": {"reasoning_tokens": 300},
    });
    let item = json!({"type": "message", "content": [{"type": "output_text", "text": "done"}]});
    sse([
        json!({"type": "response.output_text.delta", "delta": "done"}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"usage": usage}}),
    ])
}

fn serve(trial: &Trial, api: &str) -> Served {
    let price = json!({"input": 2, "cached": 0.2, "cache_write": 2.5, "output": 10});
    trial.configure(&json!({"model": {"api": api, "price": price}}).to_string());
    trial.serve(&[])
}

#[track_caller]
fn assert_cost(cost: &Value, replies: u32) {
    let expected = COST_OF_REPLY * f64::from(replies);
    assert!((cost.as_f64().unwrap() - expected).abs() < 1e-9, "{cost} is not {expected}");
}

#[track_caller]
fn assert_usage(usage: &Value, replies: u32) {
    let counts = ["requests", "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens"];
    let expected = [1, 9_000, 6_000, 2_000, 500].map(|count: u32| json!(count * replies));
    assert_eq!(counts.map(|name| usage[name].clone()), expected);
    assert_cost(&usage["cost"], replies);
}

fn check_figures(api: &str, endpoint: &str, reply: Reply) {
    let trial = Trial::new(Provider::new(move |_| reply.clone()));
    let server = serve(&trial, api);
    let mei = server.member("mei");
    // Enough for two replies only if the cached tokens are charged at their own price.
    server.json("PATCH", "/api/users/2", json!({"budget": {"cost": 1.5 * COST_OF_REPLY}})).ok();

    assert_usage(&server.stopped(&server.start(json!({})), "completed")["usage"], 1);
    for _ in 0..2 {
        assert_usage(&mei.stopped(&mei.start(json!({})), "completed")["usage"], 1);
    }
    mei.stopped(&mei.start(json!({})), "budget_exhausted");
    let endpoints: Vec<String> = trial.provider.requests().into_iter().map(|request| request.endpoint).collect();
    assert_eq!(endpoints, [endpoint; 3]);

    assert_usage(&server.get("/api/stats").ok()["total"]["usage"], 1);
    let dashboard = mei.get("/api/stats?by=model").ok();
    assert_usage(&dashboard["total"]["usage"], 2);
    assert_usage(&dashboard["rows"][0]["usage"], 2);
    assert!((dashboard["total"]["cache_share"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-9);

    let spent = || server.items("/api/users").into_iter().find(|user| user["name"] == "mei").unwrap()["spent"].clone();
    poll("the charges to be stored", || spent()["tokens"] == 2 * 9_500);
    assert_cost(&spent()["cost"], 2);
}

#[test]
fn anthropic_s_usage_reaches_the_run_the_dashboard_and_a_member_s_spending() {
    check_figures("anthropic", "messages", anthropic_reply());
}

#[test]
fn the_responses_api_s_usage_reaches_the_run_the_dashboard_and_a_member_s_spending() {
    check_figures("responses", "responses", responses_reply());
}
