//! A model's reply as the events of each protocol. Text and arguments come in two halves, so that clients have to join
//! pieces, and half of the prompt's tokens count as cached.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::{Request, chunk};

const OUTPUT_TOKENS: u64 = 10;

struct Call {
    id: String,
    name: String,
    arguments: String,
}

impl Call {
    /// Each call gets an id that no other in this process has.
    fn new(name: String, arguments: String) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self { id: format!("call_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed)), name, arguments }
    }
}

/// Each of `calls` is a tool's name and its arguments.
pub(crate) fn events(request: &Request, text: &str, calls: Vec<(String, String)>) -> Vec<Value> {
    let calls: Vec<Call> = calls.into_iter().map(|(name, arguments)| Call::new(name, arguments)).collect();
    let tokens = request.tokens();
    match request.endpoint.as_str() {
        "responses" => responses(text, &calls, tokens),
        "messages" => anthropic(text, &calls, tokens),
        _ => chat(text, &calls, tokens),
    }
}

fn halves(text: &str) -> [&str; 2] {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first, second]
}

fn chat(text: &str, calls: &[Call], tokens: u64) -> Vec<Value> {
    let mut events = Vec::new();
    for half in halves(text) {
        events.push(chunk(json!({"content": half}), None));
    }
    for (index, call) in calls.iter().enumerate() {
        let opening = json!({"index": index, "id": call.id, "function": {"name": call.name, "arguments": ""}});
        events.push(chunk(json!({"tool_calls": [opening]}), None));
        for half in halves(&call.arguments) {
            events.push(chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}), None));
        }
    }

    let usage = json!({
        "prompt_tokens": tokens,
        "completion_tokens": OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": tokens / 2},
    });
    events.push(chunk(json!({}), Some("stop")));
    events.push(json!({"choices": [], "usage": usage}));
    events.push(json!("[DONE]"));
    events
}

fn responses(text: &str, calls: &[Call], tokens: u64) -> Vec<Value> {
    let mut events = Vec::new();
    for half in halves(text) {
        events.push(json!({"type": "response.output_text.delta", "delta": half}));
    }
    if !text.is_empty() {
        let item = json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    for call in calls {
        let item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments});
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }

    let usage = json!({
        "input_tokens": tokens,
        "output_tokens": OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": tokens / 2},
    });
    events.push(json!({"type": "response.completed", "response": {"usage": usage}}));
    events
}

fn anthropic(text: &str, calls: &[Call], tokens: u64) -> Vec<Value> {
    let usage = json!({"input_tokens": tokens - tokens / 2, "cache_read_input_tokens": tokens / 2});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];

    events.extend(anthropic_block(0, json!({"type": "text", "text": ""}), "text", text));
    for (position, call) in calls.iter().enumerate() {
        let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}});
        events.extend(anthropic_block(position + 1, block, "partial_json", &call.arguments));
    }

    let usage = json!({"output_tokens": OUTPUT_TOKENS});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

/// The events that start `block`, and then send `content` in the deltas' `field`.
fn anthropic_block(index: usize, block: Value, field: &str, content: &str) -> Vec<Value> {
    let mut events = vec![json!({"type": "content_block_start", "index": index, "content_block": block})];
    for half in halves(content) {
        events.push(json!({"type": "content_block_delta", "index": index, "delta": {field: half}}));
    }
    events
}
