//! What the provider answers.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Request;

#[derive(Debug, Clone)]
pub enum Reply {
    /// Text and calls, streamed in the protocol of the request.
    Model { text: String, calls: Vec<(String, String)> },
    /// Another reply, after a pause.
    Late(Duration, Box<Self>),
    /// Bytes as they are, each piece after its pause. The connection is then closed.
    Raw { status: u16, headers: Vec<(String, String)>, pieces: Vec<(Duration, Vec<u8>)> },
}

pub fn say(text: &str) -> Reply {
    Reply::Model { text: text.to_owned(), calls: Vec::new() }
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    calls([(tool, arguments)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    let calls = calls.into_iter().map(|(tool, arguments)| (tool.to_owned(), arguments.to_string()));
    Reply::Model { text: String::new(), calls: calls.collect() }
}

pub fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, &json!({"error": {"message": message, "code": code}}))
}

/// A stream of these events. A string, such as `[DONE]`, is sent bare.
pub fn sse(events: impl IntoIterator<Item = Value>) -> Reply {
    Reply::stream(vec![(Duration::ZERO, frames(events).into_bytes())])
}

/// A Chat Completions event.
pub fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
}

fn frames(events: impl IntoIterator<Item = Value>) -> String {
    events
        .into_iter()
        .map(|event| format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned)))
        .collect()
}

impl Reply {
    pub fn stream(pieces: Vec<(Duration, Vec<u8>)>) -> Self {
        Self::Raw { status: 200, headers: Vec::new(), pieces }.with_header("content-type", "text/event-stream")
    }

    pub fn json(status: u16, body: &Value) -> Self {
        let pieces = vec![(Duration::ZERO, body.to_string().into_bytes())];
        Self::Raw { status, headers: Vec::new(), pieces }.with_header("content-type", "application/json")
    }

    pub fn after(self, pause: Duration) -> Self {
        Self::Late(pause, Box::new(self))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        if let Self::Raw { headers, .. } = &mut self {
            headers.retain(|(earlier, _)| earlier != name);
            headers.push((name.to_owned(), value.to_owned()));
        }
        self
    }

    /// This reply as bytes for `request`, of whose tokens half count as cached.
    pub(crate) fn render(self, request: &Request) -> Self {
        static CALLS: AtomicU64 = AtomicU64::new(1);
        let (text, calls) = match self {
            Self::Model { text, calls } => (text, calls),
            Self::Raw { .. } => return self,
            Self::Late(pause, reply) => {
                let mut rendered = reply.render(request);
                if let Self::Raw { pieces, .. } = &mut rendered {
                    pieces.insert(0, (pause, Vec::new()));
                }
                return rendered;
            }
        };
        let number = |(name, arguments)| (format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed)), name, arguments);
        let (calls, tokens): (Vec<_>, _) = (calls.into_iter().map(number).collect(), request.tokens());
        sse(match request.endpoint.as_str() {
            "responses" => responses(&text, &calls, tokens),
            "messages" => anthropic(&text, &calls, tokens),
            _ => chat(&text, &calls, tokens),
        })
    }
}

type Call = (String, String, String);

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chat(text: &str, calls: &[Call], tokens: u64) -> Vec<Value> {
    let mut deltas = Vec::from(halves(text).map(|half| json!({"content": half})));
    for (index, (id, name, arguments)) in calls.iter().enumerate() {
        deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": ""}}]}));
        deltas.extend(
            halves(arguments).map(|half| json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]})),
        );
    }
    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": tokens / 2}});
    let end = [chunk(json!({}), Some("stop")), json!({"choices": [], "usage": usage}), json!("[DONE]")];
    deltas.into_iter().map(|delta| chunk(delta, None)).chain(end).collect()
}

fn responses(text: &str, calls: &[Call], tokens: u64) -> Vec<Value> {
    let message =
        (!text.is_empty()).then(|| json!({"type": "message", "content": [{"type": "output_text", "text": text}]}));
    let call = |(id, name, arguments): &Call| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
    let done = message
        .into_iter()
        .chain(calls.iter().map(call))
        .map(|item| json!({"type": "response.output_item.done", "item": item}));
    let usage =
        json!({"input_tokens": tokens, "output_tokens": 10, "input_tokens_details": {"cached_tokens": tokens / 2}});
    let deltas = halves(text).map(|half| json!({"type": "response.output_text.delta", "delta": half}));
    deltas
        .into_iter()
        .chain(done)
        .chain([json!({"type": "response.completed", "response": {"usage": usage}})])
        .collect()
}

fn anthropic(text: &str, calls: &[Call], tokens: u64) -> Vec<Value> {
    let usage = json!({"input_tokens": tokens - tokens / 2, "cache_read_input_tokens": tokens / 2});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    let uses = calls.iter().map(|(id, name, arguments)| {
        (json!({"type": "tool_use", "id": id, "name": name, "input": {}}), "partial_json", arguments.as_str())
    });
    for (index, (block, field, content)) in
        [(json!({"type": "text", "text": ""}), "text", text)].into_iter().chain(uses).enumerate()
    {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            halves(content).map(|half| json!({"type": "content_block_delta", "index": index, "delta": {field: half}})),
        );
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    events
}
