//! Requests in OpenAI's Responses protocol. Nothing is stored at the provider: the journal is the only memory.

use longhaul_core::message::{Image, Message, Reply, ToolCall, ToolSpec};
use longhaul_core::settings::Dialect;
use serde_json::{Value, json};

use super::{Outgoing, call_arguments, tools};

pub(super) fn body(out: &Outgoing) -> Value {
    let settings = &out.profile.settings;
    let mut body = json!({
        "model": out.profile.id,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "instructions": out.prompt.system,
        "tool_choice": out.tool_choice(),
        "prompt_cache_key": out.cache_key(),
        "max_output_tokens": settings.max_output,
        "reasoning": settings.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
    });
    body["input"] = input(out).into();
    if let Some(schema) = &out.schema {
        body["text"] = json!({"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": false}});
        if out.dialect() == Dialect::Generic {
            // llama.cpp passes over `text.format`, and obeys this.
            body["response_format"] = super::chat::response_format(schema);
        }
    }
    body
}

pub(super) fn tool(tool: &ToolSpec, schema: &Value) -> Value {
    // Unless told otherwise, this API makes every optional argument required.
    json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": schema, "strict": false})
}

fn input(out: &Outgoing) -> Vec<Value> {
    let mut input = Vec::new();
    for (position, message) in out.prompt.messages.iter().enumerate() {
        input.extend(addition(tools::appended(out, position..=position)));
        input.extend(items(out, message));
    }
    input.extend(addition(tools::appended(out, out.prompt.messages.len()..)));
    input
}

/// The item that brings these tools in, if there are any.
fn addition(tools: Vec<Value>) -> Option<Value> {
    if tools.is_empty() { None } else { Some(json!({"type": "additional_tools", "role": "developer", "tools": tools})) }
}

fn items(out: &Outgoing, message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => {
            vec![json!({"type": "message", "role": "user", "content": content(out, text, images)})]
        }
        Message::Assistant(reply) => assistant(out, reply),
        Message::Tool { call_id, text, images, .. } => {
            let output = if images.is_empty() { json!(text) } else { content(out, text, images) };
            vec![json!({"type": "function_call_output", "call_id": call_id, "output": output})]
        }
    }
}

fn content(out: &Outgoing, text: &str, images: &[Image]) -> Value {
    let text_part = json!({"type": "input_text", "text": text});
    let urls = images.iter().filter_map(|image| out.image_url(image));
    std::iter::once(text_part).chain(urls.map(|url| json!({"type": "input_image", "image_url": url}))).collect()
}

pub(super) fn assistant_text(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

/// The server may file an appended tool under a namespace, and then wants that back with each call. Once the tool is
/// in the list at the start, it has none.
fn with_namespace(out: &Outgoing, mut call: Value, echoed: &Value) -> Value {
    if let Some(namespace) = echoed.get("namespace")
        && tools::appended_names(out, ..).iter().any(|name| call["name"] == *name)
    {
        call["namespace"] = namespace.clone();
    }
    call
}

/// An echo is the reply's items in their order, with a bare `function_call` where each call stood.
fn assistant(out: &Outgoing, reply: &Reply) -> Vec<Value> {
    let write = |call: &ToolCall| json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call_arguments(call)});
    let mut calls = reply.calls.iter().map(write);
    let mut items: Vec<Value> = match out.echo(reply).and_then(|echo| echo.data.as_array()) {
        Some(layout) => layout
            .iter()
            .filter_map(|item| {
                if item["type"] == "function_call" {
                    calls.next().map(|call| with_namespace(out, call, item))
                } else {
                    Some(item.clone())
                }
            })
            .collect(),
        None => Vec::from_iter((!reply.text.is_empty()).then(|| assistant_text(&reply.text))),
    };
    items.extend(calls);
    items
}
