//! Requests in OpenAI's Chat Completions protocol, which most providers speak with an accent.

use longhaul_core::message::{Image, Message, Reply, ToolSpec};
use longhaul_core::settings::Dialect;
use serde_json::{Value, json};

use super::{Outgoing, cache_points, call_arguments, present};
use crate::lessons::Feature;

/// What Gemini takes in place of a signature, for a call that it did not make itself.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn body(out: &Outgoing) -> Value {
    let settings = &out.profile.settings;
    let mut body = json!({
        "model": out.profile.id,
        "stream": true,
        "stream_options": {"include_usage": true},
        "tool_choice": out.tool_choice(),
        "prompt_cache_key": out.cache_key(),
    });
    body["messages"] = messages(out).into();
    let newer_name = (out.dialect() == Dialect::Openai) != out.lessons.other_limit_name;
    body[if newer_name { "max_completion_tokens" } else { "max_tokens" }] = json!(settings.max_output);
    match (&settings.reasoning_effort, out.dialect()) {
        (Some(effort), Dialect::Openrouter) => body["reasoning"] = json!({"effort": effort}),
        (effort, _) => body["reasoning_effort"] = json!(effort),
    }
    // The reply has a thought of its own. Before it, a small model would reason for minutes at every step.
    let wants_reasoning = settings.reasoning_effort.is_some() || settings.reasoning == Some(true);
    if out.request.style.small_prompt && out.schema.is_some() && !wants_reasoning && out.dialect() == Dialect::Generic {
        // llama.cpp and vLLM go by the first of these, and Ollama by the second.
        body["chat_template_kwargs"] = json!({"enable_thinking": false});
        body["reasoning_effort"] = json!("none");
    }
    if out.uses(Feature::ToolStream) {
        body["tool_stream"] = json!(true);
    }
    if let Some(schema) = &out.schema {
        body["response_format"] = response_format(schema);
    }
    body
}

pub(super) fn tool(tool: &ToolSpec, schema: &Value) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": schema}})
}

pub(super) fn response_format(schema: &Value) -> Value {
    json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}})
}

fn messages(out: &Outgoing) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": out.prompt.system})];
    // A tool message cannot hold an image, and nothing may come between a step's results.
    let mut held: Vec<Image> = Vec::new();
    let mut rest = out.prompt.messages.iter().enumerate().peekable();
    while let Some((position, message)) = rest.next() {
        match message {
            Message::User { text, images } => add_user(out, &mut messages, text, images),
            Message::Assistant(reply) => messages.push(assistant(out, reply, position)),
            Message::Tool { call_id, text, images, .. } => {
                messages.push(json!({"role": "tool", "tool_call_id": call_id, "content": text}));
                held.extend_from_slice(images);
                if !held.is_empty() && !matches!(rest.peek(), Some((_, Message::Tool { .. }))) {
                    add_user(out, &mut messages, "The images from those results:", &std::mem::take(&mut held));
                }
            }
        }
    }
    if let Some(mark) = out.cache_mark(out.is_claude()) {
        for at in cache_points(&messages).chain([0]) {
            if let Some(part) = parts(&mut messages[at]).last_mut() {
                part["cache_control"] = mark.clone();
            }
        }
    }
    messages
}

/// Joins the message before if that is the user's too, since some chat templates insist on turns.
fn add_user(out: &Outgoing, messages: &mut Vec<Value>, text: &str, images: &[Image]) {
    match messages.last_mut().filter(|last| last["role"] == "user").map(|last| &mut last["content"]) {
        Some(Value::String(earlier)) => earlier.extend(["\n\n", text]),
        Some(Value::Array(earlier)) => earlier.push(json!({"type": "text", "text": text})),
        _ => messages.push(json!({"role": "user", "content": text})),
    }
    let Some(last) = messages.last_mut() else { return };
    for url in images.iter().filter_map(|image| out.image_url(image)) {
        parts(last).push(json!({"type": "image_url", "image_url": {"url": url}}));
    }
}

/// A message's content as a list of parts. It is otherwise left a string, which every server takes.
fn parts(message: &mut Value) -> &mut Vec<Value> {
    let content = &mut message["content"];
    if !content.is_array() {
        *content = json!([{"type": "text", "text": content.as_str().unwrap_or_default()}]);
    }
    content.as_array_mut().expect("just made an array")
}

/// Whether one of OpenRouter's `reasoning_details` is text that its author would refuse for want of a signature.
fn lacks_signature(out: &Outgoing, detail: &Value) -> bool {
    let needs_one = match detail["format"].as_str() {
        Some(format) => matches!(format, "anthropic-claude-v1" | "google-gemini-v1"),
        None => out.is_claude(),
    };
    needs_one && detail["type"] == "reasoning.text" && present(&detail["signature"]).is_none()
}

fn assistant(out: &Outgoing, reply: &Reply, position: usize) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    let echo = if out.is_claude() { out.signed_echo(reply, position) } else { out.echo(reply) };
    for (field, value) in echo.and_then(|echo| echo.data.as_object()).into_iter().flatten() {
        message[field] = match value {
            Value::Array(details) => details.iter().filter(|detail| !lacks_signature(out, detail)).cloned().collect(),
            other => other.clone(),
        };
    }
    if reply.calls.is_empty() {
        return message;
    }
    if reply.text.is_empty() {
        message["content"] = Value::Null;
    }
    let needs_reasoning = out.lessons.needs_reasoning || matches!(out.dialect(), Dialect::Deepseek | Dialect::Kimi);
    if needs_reasoning && message.get("reasoning_content").is_none() {
        // Kimi refuses an empty string.
        message["reasoning_content"] = json!(" ");
    }
    let calls = reply.calls.iter().enumerate().map(|(index, call)| {
        let mut written = json!({"id": call.id, "type": "function"});
        written["function"] = json!({"name": call.name, "arguments": call_arguments(call)});
        // Gemini's signature travels with the call, and goes when the reasoning does.
        let extra = if out.refuses_echo() { None } else { call.extra.as_ref() };
        match (extra, out.dialect()) {
            (Some(extra), Dialect::Gemini | Dialect::Generic) => written["extra_content"] = extra.clone(),
            (None, Dialect::Gemini) if index == 0 => {
                written["extra_content"] = json!({"google": {"thought_signature": UNSIGNED}})
            }
            _ => {}
        }
        written
    });
    message["tool_calls"] = calls.collect();
    message
}
