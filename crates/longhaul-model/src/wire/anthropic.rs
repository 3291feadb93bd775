//! Requests in Anthropic's Messages protocol.

use longhaul_core::message::{Image, Message, Reply, ToolCall, ToolSpec};
use longhaul_core::settings::{Count, ToolChoice};
use serde_json::{Value, json};

use super::{Outgoing, UNSEEN_IMAGE, cache_points};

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
    body
}

pub(super) fn tool(tool: &ToolSpec, schema: &Value) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": schema})
}

fn messages(out: &Outgoing) -> Vec<Value> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &out.prompt.messages {
        let (role, blocks) = match message {
            Message::User { text, images } => ("user", content(out, text, images)),
            Message::Assistant(reply) => ("assistant", assistant(out, reply)),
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
    let image_block = |image: &Image| match out.image(image) {
        Some(data) => {
            json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}})
        }
        None => text_block(UNSEEN_IMAGE),
    };
    text_blocks(text).into_iter().chain(images.iter().map(image_block)).collect()
}

/// An echo is the reply's blocks in their order, with a bare `tool_use` where each call stood.
fn assistant(out: &Outgoing, reply: &Reply) -> Vec<Value> {
    let write = |call: &ToolCall| json!({"type": "tool_use", "id": safe_id(&call.id), "name": call.name, "input": call.arguments});
    let mut calls = reply.calls.iter().map(write);
    // A signature covers everything before its block, so it is void once any of that has changed.
    let echo = out.echo(reply).filter(|echo| echo.lineage == out.prompt.lineage);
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
