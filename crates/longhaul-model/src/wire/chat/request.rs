//! Writes requests in the Chat Completions protocol.

use longhaul_core::message::{Image, Message, Reply, ToolCall, ToolSpec};
use longhaul_core::settings::Dialect;
use serde_json::{Value, json};

use crate::quirks::Feature;
use crate::wire::reply::non_empty;
use crate::wire::request::{WireRequest, cache_points, call_arguments};

/// What Gemini takes in place of a signature, for a call that it did not make itself.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(crate) fn body(wire: &WireRequest) -> Value {
    let settings = &wire.profile.settings;
    let mut body = json!({
        "model": wire.profile.id,
        "stream": true,
        "stream_options": {"include_usage": true},
        "tool_choice": wire.tool_choice(),
        "prompt_cache_key": wire.cache_key(),
    });
    body["messages"] = messages(wire).into();
    body[output_limit_name(wire)] = json!(settings.max_output);
    set_reasoning(wire, &mut body);
    if wire.uses(Feature::ToolStream) {
        body["tool_stream"] = json!(true);
    }
    if let Some(schema) = &wire.schema {
        body["response_format"] = response_format(schema);
    }
    body
}

/// OpenAI wants the newer name and other servers the older, unless one has refused it.
fn output_limit_name(wire: &WireRequest) -> &'static str {
    let mut use_newer = wire.dialect() == Dialect::Openai;
    if wire.quirks.other_limit_name {
        use_newer = !use_newer;
    }
    if use_newer { "max_completion_tokens" } else { "max_tokens" }
}

fn set_reasoning(wire: &WireRequest, body: &mut Value) {
    let settings = &wire.profile.settings;
    match &settings.reasoning_effort {
        Some(effort) if wire.dialect() == Dialect::Openrouter => body["reasoning"] = json!({"effort": effort}),
        effort => body["reasoning_effort"] = json!(effort),
    }

    // In text mode a small model's reply has a thought of its own. Before it, the model would reason for minutes at
    // every step.
    let has_own_thought = wire.request.style.small_prompt && wire.schema.is_some();
    let wants_reasoning = settings.reasoning_effort.is_some() || settings.reasoning == Some(true);
    if has_own_thought && !wants_reasoning && wire.dialect() == Dialect::Generic {
        // llama.cpp and vLLM go by the first of these, and Ollama by the second.
        body["chat_template_kwargs"] = json!({"enable_thinking": false});
        body["reasoning_effort"] = json!("none");
    }
}

pub(crate) fn tool(tool: &ToolSpec, schema: &Value) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": schema}})
}

pub(crate) fn response_format(schema: &Value) -> Value {
    json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}})
}

fn messages(wire: &WireRequest) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": wire.prompt.system})];
    // A tool message cannot hold an image, and nothing may come between a step's results. So their images wait.
    let mut waiting_images: Vec<Image> = Vec::new();
    for (position, message) in wire.prompt.messages.iter().enumerate() {
        match message {
            Message::User { text, images } => add_user_message(wire, &mut messages, text, images),
            Message::Assistant(reply) => messages.push(assistant_message(wire, reply, position)),
            Message::Tool { call_id, text, images, .. } => {
                messages.push(json!({"role": "tool", "tool_call_id": call_id, "content": text}));
                waiting_images.extend_from_slice(images);
                let is_last_result = !matches!(wire.prompt.messages.get(position + 1), Some(Message::Tool { .. }));
                if is_last_result && !waiting_images.is_empty() {
                    add_user_message(wire, &mut messages, "The images from those results:", &waiting_images);
                    waiting_images.clear();
                }
            }
        }
    }

    if let Some(mark) = wire.cache_mark(wire.is_claude()) {
        add_cache_marks(&mut messages, &mark);
    }
    messages
}

fn add_cache_marks(messages: &mut [Value], mark: &Value) {
    const SYSTEM_MESSAGE: usize = 0;
    for position in cache_points(messages).into_iter().chain([SYSTEM_MESSAGE]) {
        if let Some(part) = content_parts(&mut messages[position]).last_mut() {
            part["cache_control"] = mark.clone();
        }
    }
}

/// Joins the message before if that is the user's too, since some chat templates insist that roles alternate.
fn add_user_message(wire: &WireRequest, messages: &mut Vec<Value>, text: &str, images: &[Image]) {
    let earlier_message = messages.last_mut().filter(|last| last["role"] == "user");
    match earlier_message.map(|message| &mut message["content"]) {
        Some(Value::String(earlier)) => {
            earlier.push_str("\n\n");
            earlier.push_str(text);
        }
        Some(Value::Array(earlier)) => earlier.push(json!({"type": "text", "text": text})),
        _ => messages.push(json!({"role": "user", "content": text})),
    }

    let Some(last) = messages.last_mut() else { return };
    for url in images.iter().filter_map(|image| wire.image_url(image)) {
        content_parts(last).push(json!({"type": "image_url", "image_url": {"url": url}}));
    }
}

/// A message's content as a list of parts. It is otherwise left a string, which every server takes.
fn content_parts(message: &mut Value) -> &mut Vec<Value> {
    let content = &mut message["content"];
    if !content.is_array() {
        *content = json!([{"type": "text", "text": content.as_str().unwrap_or_default()}]);
    }
    content.as_array_mut().expect("just made an array")
}

/// Whether one of OpenRouter's `reasoning_details` is text that its author would refuse for want of a signature.
fn lacks_signature(wire: &WireRequest, detail: &Value) -> bool {
    let needs_one = match detail["format"].as_str() {
        Some(format) => matches!(format, "anthropic-claude-v1" | "google-gemini-v1"),
        None => wire.is_claude(),
    };
    needs_one && detail["type"] == "reasoning.text" && non_empty(&detail["signature"]).is_none()
}

fn assistant_message(wire: &WireRequest, reply: &Reply, position: usize) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    let echo = if wire.is_claude() { wire.signed_echo(reply, position) } else { wire.echo(reply) };
    if let Some(fields) = echo.and_then(|echo| echo.data.as_object()) {
        for (field, value) in fields {
            message[field] = match value {
                Value::Array(details) => {
                    details.iter().filter(|detail| !lacks_signature(wire, detail)).cloned().collect()
                }
                other => other.clone(),
            };
        }
    }
    if reply.calls.is_empty() {
        return message;
    }

    if reply.text.is_empty() {
        message["content"] = Value::Null;
    }
    let needs_reasoning = wire.quirks.needs_reasoning || matches!(wire.dialect(), Dialect::Deepseek | Dialect::Kimi);
    if needs_reasoning && message.get("reasoning_content").is_none() {
        // Kimi refuses an empty string.
        message["reasoning_content"] = json!(" ");
    }
    message["tool_calls"] = reply.calls.iter().enumerate().map(|(index, call)| write_call(wire, call, index)).collect();
    message
}

/// `index` is the call's position in its reply.
fn write_call(wire: &WireRequest, call: &ToolCall, index: usize) -> Value {
    let mut written = json!({"id": call.id, "type": "function"});
    written["function"] = json!({"name": call.name, "arguments": call_arguments(call)});

    // Gemini's signature travels with the call, and is left out when the reasoning is.
    let extra = if wire.refuses_echo() { None } else { call.extra.as_ref() };
    match (extra, wire.dialect()) {
        (Some(extra), Dialect::Gemini | Dialect::Generic) => written["extra_content"] = extra.clone(),
        (None, Dialect::Gemini) if index == 0 => {
            written["extra_content"] = json!({"google": {"thought_signature": UNSIGNED}});
        }
        _ => {}
    }
    written
}
