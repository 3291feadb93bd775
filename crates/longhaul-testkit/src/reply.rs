//! What the provider answers.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{Request, streams};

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
    let mut frames = String::new();
    for event in events {
        let data = match event {
            Value::String(text) => text,
            other => other.to_string(),
        };
        frames.push_str(&format!("data: {data}\n\n"));
    }
    frames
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

    /// This reply as bytes, in the protocol of `request`.
    pub(crate) fn render(self, request: &Request) -> Self {
        match self {
            Self::Model { text, calls } => sse(streams::events(request, &text, calls)),
            Self::Raw { .. } => self,
            Self::Late(pause, reply) => {
                let mut rendered = reply.render(request);
                if let Self::Raw { pieces, .. } = &mut rendered {
                    pieces.insert(0, (pause, Vec::new()));
                }
                rendered
            }
        }
    }
}
