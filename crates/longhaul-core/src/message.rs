//! A conversation, in terms that belong to no provider.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text;

/// Roughly what providers charge for an image of ordinary size.
pub(crate) const IMAGE_TOKENS: u64 = 1500;
/// What a message or a call takes beyond its text, for role markers and the like.
pub(crate) const MESSAGE_TOKENS: u64 = 4;
/// What a tool takes beyond its description and its schema.
const TOOL_TOKENS: u64 = 3 * MESSAGE_TOKENS;

/// Where every reply is one call, the final answer is a call of this name.
pub const ANSWER: &str = "answer";

/// The argument that carries the reflection in the ReAct cadence.
pub const REFLECTION: &str = "reflection";

pub type Arguments = Map<String, Value>;

/// Why a request is made. It is sent as `X-Longhaul-Purpose`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Act,
    Checkpoint,
    Plan,
    Estimate,
    Report,
    Vision,
    Read,
    Draw,
    Transcribe,
    Probe,
    /// A program asks for some text, outside any run.
    Complete,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Act => "act",
            Self::Checkpoint => "checkpoint",
            Self::Plan => "plan",
            Self::Estimate => "estimate",
            Self::Report => "report",
            Self::Vision => "vision",
            Self::Read => "read",
            Self::Draw => "draw",
            Self::Transcribe => "transcribe",
            Self::Probe => "probe",
            Self::Complete => "complete",
        }
    }
}

/// A tool, as the model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Empty when the call is `malformed`, so that the history stays acceptable to strict providers.
    pub arguments: Arguments,
    /// Why the arguments that the model sent could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    /// Provider data that must come back with the call, such as Gemini's signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Value>,
}

/// Reasoning in the provider's own form, kept to be sent back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    /// The API and model that wrote it. No other can read it.
    pub author: String,
    /// The [`Prompt::lineage`] that it answered.
    pub lineage: String,
    pub data: Value,
}

/// One whole reply from a model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo: Option<Echo>,
}

impl Reply {
    pub fn tokens(&self) -> u64 {
        let calls: u64 = self.calls.iter().map(call_tokens).sum();
        // Much of an echo is signatures and ciphertext, which count for less than their length.
        let echo = self.echo.as_ref().map_or(0, |echo| json_tokens(&echo.data) / 2);
        text::tokens(&self.text) + calls + echo
    }
}

/// An image in a run's blobs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub blob: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User { text: String, images: Vec<Image> },
    Assistant(Reply),
    Tool { call_id: String, text: String, is_error: bool, images: Vec<Image> },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } | Self::Tool { images, .. } => images,
            Self::Assistant(_) => &[],
        }
    }

    pub fn tokens(&self) -> u64 {
        let body = match self {
            Self::User { text, .. } | Self::Tool { text, .. } => text::tokens(text),
            Self::Assistant(reply) => reply.tokens(),
        };
        MESSAGE_TOKENS + body + IMAGE_TOKENS * self.images().len() as u64
    }
}

/// Everything that a model is shown in one request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    pub system: String,
    pub tools: Arc<[ToolSpec]>,
    pub messages: Vec<Message>,
    /// Stays the same for as long as the prompt is only appended to. Signed reasoning is valid within one lineage.
    pub lineage: String,
    /// The tools that were loaded within this lineage, oldest first. They are the last of `tools`, in the same order.
    pub additions: Vec<Addition>,
    /// What the next reply may not be, where a reply is held to a schema: calls of these tools, or the [`ANSWER`].
    pub barred: Vec<String>,
}

/// Tools that joined a prompt part of the way through. Some providers take them at that point, and keep their cache.
#[derive(Debug, Clone, PartialEq)]
pub struct Addition {
    /// How many of the prompt's messages came before. The last of those is a tool's result.
    pub after: usize,
    pub tools: Vec<String>,
}

impl Prompt {
    pub fn tokens(&self) -> u64 {
        let messages: u64 = self.messages.iter().map(Message::tokens).sum();
        text::tokens(&self.system) + tools_tokens(&self.tools) + messages
    }
}

pub fn tools_tokens(tools: &[ToolSpec]) -> u64 {
    tools.iter().map(|tool| TOOL_TOKENS + text::tokens(&tool.description) + json_tokens(&tool.parameters)).sum()
}

fn call_tokens(call: &ToolCall) -> u64 {
    MESSAGE_TOKENS + text::tokens(&call.name) + fields_tokens(&call.arguments)
}

fn fields_tokens(fields: &Arguments) -> u64 {
    fields.iter().map(|(key, value)| 1 + text::tokens(key) + json_tokens(value)).sum()
}

fn json_tokens(value: &Value) -> u64 {
    match value {
        Value::String(text) => 1 + text::tokens(text),
        Value::Array(items) => 1 + items.iter().map(json_tokens).sum::<u64>(),
        Value::Object(fields) => 1 + fields_tokens(fields),
        Value::Null | Value::Bool(_) | Value::Number(_) => 1,
    }
}

/// Calls `visit` on every string inside `value`.
pub fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                for_each_string(item, visit);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                for_each_string(field, visit);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
