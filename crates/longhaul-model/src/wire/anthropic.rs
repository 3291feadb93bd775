//! Requests in Anthropic's Messages protocol.

use longhaul_core::message::{Image, Message, Reply, ToolCall, ToolSpec};
use longhaul_core::settings::{Count, ToolChoice};
use serde_json::{Value, json};

use super::{Outgoing, cache_points, tools};
use crate::lessons::Feature;

const BETA_HEADER: &str = "anthropic-beta";
const BETAS: [(Feature, &str); 2] = [
    (Feature::ThinkingUpdates, "thinking-display-updates-2026-08-18"),
    (Feature::ToolAdditions, "inline-tools-2026-09-15"),
];

pub(super) fn body(out: &Outgoing) -> Value {
    let settings = &out.profile.settings;
    let (mut system, mut messages) = (text_block(&out.prompt.system), messages(out));
    if let Some(mark) = out.cache_mark(true) {
        for at in cache_points(&messages) {
            if let Some(block) = messages[at]["content"].as_array_mut().and_then(|blocks| blocks.last_mut()) {
                block["cache_control"] = mark.clone();
            }
        }
        // Tools come before the system message, so this covers them too.
        system["cache_control"] = mark;
    }
    let tool_choice = out.tool_choice().map(|choice| match choice {
        ToolChoice::Auto => json!({"type": "auto"}),
        ToolChoice::Required => json!({"type": "any"}),
        ToolChoice::None => json!({"type": "none"}),
    });
    let mut body = json!({
        "model": out.profile.id,
        "stream": true,
        "max_tokens": settings.max_output.map_or(out.request.reply_room, Count::get).min(out.lessons.most_output.unwrap_or(u64::MAX)),
        "tool_choice": tool_choice,
        "system": [system],
    });
    body["messages"] = messages.into();
    if let Some(effort) = &settings.reasoning_effort {
        body["thinking"] = json!({"type": "adaptive"});
        body["output_config"] = json!({"effort": effort});
    }
    if out.uses(Feature::ThinkingUpdates) {
        body["thinking"] = json!({"type": "adaptive", "display": "updates"});
    } else if out.uses(Feature::ThinkingSummaries) {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    }
    body
}

pub(super) fn beta_header(out: &Outgoing) -> Option<(&'static str, String)> {
    let mut betas: Vec<&str> = BETAS.iter().filter(|(feature, _)| out.uses(*feature)).map(|(_, beta)| *beta).collect();
    if betas.is_empty() {
        return None;
    }
    // A request's header replaces the standing one, so it must carry the user's betas too.
    let own = out.profile.settings.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(BETA_HEADER));
    betas.extend(own.map(|(_, value)| value.expose()));
    Some((BETA_HEADER, betas.join(",")))
}

pub(super) fn tool(out: &Outgoing, tool: &ToolSpec, schema: &Value) -> Value {
    let mut written = json!({"name": tool.name, "description": tool.description, "input_schema": schema});
    if out.uses(Feature::EagerInput) {
        written["eager_input_streaming"] = json!(true);
    }
    written
}

/// The turn that brings these tools in, if there are any.
fn addition(tools: Vec<Value>) -> Option<(&'static str, Vec<Value>)> {
    let block = |tool: Value| json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}});
    if tools.is_empty() { None } else { Some(("system", tools.into_iter().map(block).collect())) }
}

fn messages(out: &Outgoing) -> Vec<Value> {
    let mut turns: Vec<(&'static str, Vec<Value>)> = Vec::new();
    // A system turn must come last or just before the model's, so an addition waits for the user's turn to end.
    let mut waiting_from = 0_usize;
    for (position, message) in out.prompt.messages.iter().enumerate() {
        let (role, blocks) = match message {
            Message::User { text, images } => ("user", content(out, text, images)),
            Message::Assistant(reply) => {
                turns.extend(addition(tools::appended(out, waiting_from..=position)));
                waiting_from = position + 1;
                ("assistant", assistant(out, reply, position))
            }
            Message::Tool { call_id, text, is_error, images } => {
                let mut result = json!({"type": "tool_result", "tool_use_id": safe_id(call_id), "is_error": is_error});
                result["content"] = content(out, text, images).into();
                ("user", vec![result])
            }
        };
        match turns.last_mut().filter(|(last, _)| *last == role) {
            Some((_, earlier)) => earlier.extend(blocks),
            None => turns.push((role, blocks)),
        }
    }
    turns.extend(addition(tools::appended(out, waiting_from..)));
    let turn =
        |(role, blocks): (&str, Vec<Value>)| Value::from_iter([("role", json!(role)), ("content", blocks.into())]);
    turns.into_iter().map(turn).collect()
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// The API refuses a block of nothing but white space.
fn text_blocks(text: &str) -> Vec<Value> {
    Vec::from_iter((!text.trim().is_empty()).then(|| text_block(text)))
}

fn content(out: &Outgoing, text: &str, images: &[Image]) -> Vec<Value> {
    let image_block = |image: &Image| {
        let data = out.image(image)?;
        Some(json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}}))
    };
    text_blocks(text).into_iter().chain(images.iter().filter_map(image_block)).collect()
}

/// An echo is the reply's blocks in their order, with a bare `tool_use` where each call stood.
fn assistant(out: &Outgoing, reply: &Reply, position: usize) -> Vec<Value> {
    let write = |call: &ToolCall| json!({"type": "tool_use", "id": safe_id(&call.id), "name": call.name, "input": call.arguments});
    let mut calls = reply.calls.iter().map(write);
    let echo = out.signed_echo(reply, position);
    let mut blocks: Vec<Value> = match echo.and_then(|echo| echo.data.as_array()) {
        Some(layout) => layout
            .iter()
            .filter_map(|block| if block["type"] == "tool_use" { calls.next() } else { Some(block.clone()) })
            .collect(),
        None => text_blocks(&reply.text),
    };
    blocks.extend(calls);
    blocks
}

/// Another provider's ids, such as Kimi's `functions.grep:3`, may hold characters that this one refuses.
fn safe_id(id: &str) -> String {
    id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}
