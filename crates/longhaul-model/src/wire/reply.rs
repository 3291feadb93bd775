//! The [`Assembler`] that each protocol implements, and the parts of reading a reply that all protocols share.

use longhaul_core::event::Flaw;
use longhaul_core::message::{Arguments, Echo, Reply, ToolCall};
use longhaul_core::text;
use longhaul_core::usage::Usage;
use serde_json::Value;

use crate::provider_error::ProviderError;
use crate::{Completion, ModelError, OnDelta};

const MAX_NAME_CHARACTERS: usize = 64;
/// Well under the depth at which the JSON parser would refuse to read the journal back.
const MAX_ARGUMENT_DEPTH: usize = 64;
/// How much of its malformed arguments the model is shown again.
const QUOTED_ARGUMENT_CHARACTERS: usize = 200;

/// Puts a reply together from a stream's events.
pub(crate) trait Assembler: Send {
    fn take_event(&mut self, event: Value, on_delta: OnDelta<'_>) -> Result<(), ProviderError>;
    /// Takes the body from a server that answered without streaming.
    fn take_body(&mut self, body: Value, on_delta: OnDelta<'_>) -> Result<(), ProviderError>;
    /// Takes the `[DONE]` line.
    fn take_done(&mut self) {}
    /// Whether the server has said that the reply is complete. Its usage may still follow.
    fn is_complete(&self) -> bool;
    /// Whether nothing more will come.
    fn is_closed(&self) -> bool;
    fn finish(self: Box<Self>) -> Result<Completion, ModelError>;
}

/// Fails if `event` carries an error, as events can in a stream that began with 200.
pub(super) fn check_for_error(event: &Value) -> Result<(), ProviderError> {
    let has_error = !matches!(event["error"], Value::Null | Value::Bool(false));
    if has_error || event["type"] == "error" {
        return Err(ProviderError::in_stream(event.clone()));
    }
    Ok(())
}

/// A string that is there and not empty. Servers send `""`, `null` and nothing for the same thing.
pub(super) fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A string field of `object`, or `""` if there is none.
pub(super) fn string_field<'a>(object: &'a Value, name: &str) -> &'a str {
    object[name].as_str().unwrap_or_default()
}

/// Arguments as text, although some servers send the object itself.
pub(super) fn arguments_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A call whose `arguments` may be anything. They are never repaired: a guess could turn a cut command into another.
pub(crate) fn parse_tool_call(id: &str, name: &str, arguments: &str) -> ToolCall {
    let mut call = ToolCall { id: id.to_owned(), name: safe_name(name), ..ToolCall::default() };
    match parse_arguments(arguments) {
        Ok(parsed) => call.arguments = parsed,
        Err(problem) => {
            let quoted = text::brief(arguments, QUOTED_ARGUMENT_CHARACTERS);
            call.malformed = Some(format!("{problem}, in: {quoted}"));
        }
    }
    call
}

/// The name goes back to the provider in every later request, so it must be one that the provider accepts.
fn safe_name(name: &str) -> String {
    let name = name.trim();
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    name.chars()
        .map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' })
        .take(MAX_NAME_CHARACTERS)
        .collect()
}

fn parse_arguments(text: &str) -> Result<Arguments, String> {
    if text.trim().is_empty() {
        return Ok(Arguments::new());
    }
    let mut parsed: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    // Some servers encode the arguments twice.
    if let Value::String(inner) = &parsed {
        parsed = serde_json::from_str::<Value>(inner).map_err(|error| error.to_string())?;
    }

    let is_too_deep = depth(&parsed) > MAX_ARGUMENT_DEPTH;
    match parsed {
        Value::Null => Ok(Arguments::new()),
        Value::Object(_) if is_too_deep => Err(format!("they nest deeper than {MAX_ARGUMENT_DEPTH} levels")),
        Value::Object(fields) => Ok(fields),
        _ => Err("they are not an object".to_owned()),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Reasoning to send back with later requests. The client fills in its author and lineage.
pub(super) fn new_echo(data: Value) -> Echo {
    Echo { author: String::new(), lineage: String::new(), data }
}

/// The tokens that a server reports for one request.
pub(super) struct TokenCounts {
    /// All of the prompt, with what was read from the cache or written to it.
    pub(super) input: u64,
    pub(super) cached: u64,
    pub(super) cache_write: u64,
    pub(super) output: u64,
}

impl TokenCounts {
    /// `None` for the zeros that stand for "not counted".
    pub(super) fn usage(&self) -> Option<Usage> {
        if self.input == 0 {
            return None;
        }
        Some(Usage {
            requests: 1,
            input_tokens: self.input,
            cached_tokens: self.cached.min(self.input),
            cache_write_tokens: self.cache_write.min(self.input),
            output_tokens: self.output,
            cost: None,
        })
    }
}

/// Judges a finished reply by why it stopped. All three protocols' words are here, because gateways mix them.
/// A word that is not known is an ordinary end.
pub(super) fn completion_for(stop_reason: &str, reply: Reply, usage: Option<Usage>) -> Result<Completion, ModelError> {
    let message = format!("the reply stopped with `{stop_reason}`");
    // Gemini gives a kind and then a detail, as in `content_filter: RECITATION`.
    let kind = stop_reason.split_once(':').map_or(stop_reason, |(kind, _)| kind);
    match kind.trim().to_lowercase().as_str() {
        "model_context_window_exceeded" => Err(ModelError::Overflow { message, limit: None, counted: None }),
        "content_filter" | "sensitive" | "refusal" | "safety" | "prohibited_content" | "recitation" | "blocklist"
        | "spii" => Err(ModelError::Moderated(message)),
        "function_call_filter" | "malformed_function_call" => {
            Ok(Completion { reply, usage, flaw: Some(Flaw::MalformedCall) })
        }
        "network_error" | "error" | "abort" | "insufficient_system_resource" => Err(ModelError::transient(message)),
        "length" | "max_tokens" | "max_output_tokens" => Ok(Completion { reply, usage, flaw: Some(Flaw::CutOff) }),
        _ => Ok(Completion { reply, usage, flaw: None }),
    }
}

pub(super) fn ended_early() -> ModelError {
    ModelError::transient("the stream ended before the reply did")
}
