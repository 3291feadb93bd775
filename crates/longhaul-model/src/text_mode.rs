//! Tool calls as JSON in plain text, for models that have no tool calling.

use longhaul_core::message::{Message, Prompt, Purpose, Reply, ToolCall, ToolSpec};
use longhaul_core::prompt::template;
use serde_json::{Value, json};

use crate::Request;
use crate::wire::tool_call;

/// `native`, with the tools described in the system message, and calls and results written out as text.
pub(crate) fn prompt(native: &Prompt) -> Prompt {
    let describe = |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters.to_string()});
    let tools: Vec<Value> = native.tools.iter().map(describe).collect();
    let mut calls: &[ToolCall] = &[];
    let messages = native.messages.iter().map(|message| match message {
        Message::User { .. } => message.clone(),
        Message::Assistant(reply) => {
            calls = &reply.calls;
            let written: Vec<Value> =
                calls.iter().map(|call| json!({"tool": call.name, "arguments": call.arguments})).collect();
            Message::Assistant(Reply {
                text: json!({"say": reply.text, "calls": written}).to_string(),
                ..Reply::default()
            })
        }
        Message::Tool { call_id, text, images, .. } => {
            let tool = calls.iter().find(|call| call.id == *call_id).map_or("", |call| &call.name);
            Message::User { text: format!("<result tool=\"{tool}\">\n{text}\n</result>"), images: images.clone() }
        }
    });
    Prompt {
        system: format!("{}\n\n{}", native.system, template("text_mode", &json!({"tools": tools}))),
        messages: messages.collect(),
        tools: [].into(),
        lineage: native.lineage.clone(),
    }
}

/// What a server that can constrain its output should hold the reply to.
pub(crate) fn schema(request: &Request<'_>) -> Option<Value> {
    let object = |properties: Value| {
        let names: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
    };
    let call = |tool: &ToolSpec| object(json!({"tool": {"const": tool.name}, "arguments": tool.parameters}));
    let calls: Vec<Value> = request.prompt.tools.iter().map(call).collect();
    let schema = object(json!({"say": {"type": "string"}, "calls": {"type": "array", "items": {"anyOf": calls}}}));
    matches!(request.purpose, Purpose::Act | Purpose::Probe).then_some(schema)
}

/// Reads the calls out of a reply's text. Text that makes no attempt at the format is a plain answer.
pub(crate) fn read(reply: &mut Reply) {
    // Models that think aloud may try the format out before they use it.
    let whole = reply.text.trim();
    let answer = whole.split_once("</think>").filter(|_| !whole.starts_with(['{', '`']));
    let text = answer.map_or(whole, |(_, answer)| answer.trim()).to_owned();
    let read_call =
        |call: &Value| tool_call("", call["tool"].as_str().unwrap_or_default(), &call["arguments"].to_string());
    let is_call = |value: &Value| value["tool"].is_string() && value.get("arguments").is_some();
    let last_key = ["\"calls\"", "\"say\"", "\"arguments\""].iter().filter_map(|key| text.rfind(key)).max();
    let mut at = 0;
    while let Some(start) = text[at..].find('{').map(|found| at + found) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        // Whatever follows the object, such as a closing fence or results that the model made up, is dropped.
        match values.next() {
            Some(Ok(object)) if object["say"].is_string() || object["calls"].is_array() || is_call(&object) => {
                reply.text = object["say"].as_str().unwrap_or_default().to_owned();
                let lone = [&object, &object["calls"]].into_iter().filter(|value| is_call(value));
                reply.calls.extend(object["calls"].as_array().into_iter().flatten().chain(lone).map(read_call));
                return;
            }
            Some(Ok(_)) => at = start + values.byte_offset(),
            _ if text[start + 1..].trim_start().starts_with('"') && last_key > Some(start) => {
                reply.text = String::new();
                return reply.calls.push(tool_call("", "unreadable_reply", &text[start..]));
            }
            _ => at = start + 1,
        }
    }
    reply.text = text;
}
