//! Tool calls as JSON in plain text, for models whose calls a server cannot parse.
//!
//! Under the full prompt a reply is `{"say", "calls"}`. Under the small one it is a single `{"thought", "name",
//! "arguments"}`, and the final answer is a call like the others. So a small model cannot write a file in the same breath
//! as it reads one, or talk instead of acting. Without the thought, it picks tools by habit and seldom sees that it is done.

use longhaul_core::message::{ANSWER, Arguments, Message, Prompt, Purpose, Reply, ToolCall, ToolSpec};
use longhaul_core::prompt::template;
use longhaul_core::reply::is_quoted;
use serde_json::{Value, json};

use crate::Request;
use crate::wire::tool_call;

fn answer_tool() -> ToolSpec {
    ToolSpec {
        name: ANSWER.to_owned(),
        description: "Reply to the user. This ends your turn.".to_owned(),
        parameters: object(json!({"text": {"type": "string"}})),
    }
}

/// The schema of an object that has all these properties, and no other.
fn object(properties: Value) -> Value {
    let names: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

/// The request's prompt, with the tools described in the system message, and calls and results written out as text.
pub(crate) fn prompt(request: &Request<'_>) -> Prompt {
    let native = request.prompt;
    let is_small = request.style.small_prompt;
    let mut calls: &[ToolCall] = &[];
    let messages = native.messages.iter().map(|message| match message {
        Message::User { .. } => message.clone(),
        Message::Assistant(reply) => {
            calls = &reply.calls;
            let text = if is_small { write_single_calls(reply) } else { write_reply(reply) };
            Message::Assistant(Reply { text, ..Reply::default() })
        }
        Message::Tool { call_id, text, images, .. } => {
            let tool = calls.iter().find(|call| call.id == *call_id).map_or("", |call| &call.name);
            let text = if is_small { text.trim_end() } else { text };
            Message::User { text: format!("<result tool=\"{tool}\">\n{text}\n</result>"), images: images.clone() }
        }
    });
    Prompt {
        system: format!("{}\n\n{}", native.system, describe(&native.tools, is_small)),
        messages: messages.collect(),
        lineage: native.lineage.clone(),
        ..Prompt::default()
    }
}

fn describe(tools: &[ToolSpec], is_small: bool) -> String {
    let describe_one = |tool: &ToolSpec| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters.to_string(),
            "signature": signature(&tool.parameters),
        })
    };
    let mut described = Vec::from_iter(tools.iter().map(describe_one));
    if is_small {
        described.push(describe_one(&answer_tool()));
    }
    template(if is_small { "small_text_mode" } else { "text_mode" }, &json!({"tools": described}))
}

/// A tool's arguments in few tokens, such as `path, limit?: integer`. One that has a default is left out, since a
/// small model fills in every argument that it knows of.
fn signature(schema: &Value) -> String {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name));
    let argument = |(name, schema): (&String, &Value)| {
        let mark = if is_required(name) { "" } else { "?" };
        match type_name(schema).as_str() {
            "string" => format!("{name}{mark}"),
            kind => format!("{name}{mark}: {kind}"),
        }
    };
    Vec::from_iter(
        schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, schema)| schema.get("default").is_none())
            .map(argument),
    )
    .join(", ")
}

fn type_name(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return Vec::from_iter(choices.iter().map(|choice| choice.to_string().replace('"', ""))).join("|");
    }
    match schema["type"].as_str() {
        Some("array") => format!("[{}]", type_name(&schema["items"])),
        Some("object") => format!("{{{}}}", signature(schema)),
        kind => kind.unwrap_or("any").to_owned(),
    }
}

fn write_reply(reply: &Reply) -> String {
    let calls = Vec::from_iter(reply.calls.iter().map(|call| json!({"tool": call.name, "arguments": call.arguments})));
    json!({"say": reply.text, "calls": calls}).to_string()
}

/// Spaced as models write it, so that the server finds the reply in its cache.
fn write_single_calls(reply: &Reply) -> String {
    let write = |thought: &str, name: &str, arguments: &Arguments| {
        let fields = Vec::from_iter(arguments.iter().map(|(name, value)| format!("{}: {value}", json!(name))));
        format!(r#"{{"thought": {}, "name": {}, "arguments": {{{}}}}}"#, json!(thought), json!(name), fields.join(", "))
    };
    if reply.calls.is_empty() {
        return write("I can answer now.", ANSWER, &Arguments::from_iter([("text".to_owned(), json!(reply.text))]));
    }
    Vec::from_iter(reply.calls.iter().map(|call| write(&reply.text, &call.name, &call.arguments))).join("\n")
}

/// What a server that can constrain its output should hold the reply to.
pub(crate) fn schema(request: &Request<'_>) -> Option<Value> {
    let may_call = matches!(request.purpose, Purpose::Act | Purpose::Probe);
    let arguments_of = |tool: &ToolSpec| {
        let mut arguments = tool.parameters.clone();
        if let Some(fields) = arguments.as_object_mut().filter(|fields| fields.contains_key("properties")) {
            fields.entry("additionalProperties").or_insert(json!(false));
        }
        arguments
    };
    let tools = request.prompt.tools.iter();
    if !request.style.small_prompt {
        let calls = Vec::from_iter(
            tools.map(|tool| object(json!({"tool": {"const": tool.name}, "arguments": arguments_of(tool)}))),
        );
        let reply = object(json!({"say": {"type": "string"}, "calls": {"type": "array", "items": {"anyOf": calls}}}));
        return may_call.then_some(reply);
    }
    let call = |tool: &ToolSpec| {
        object(json!({"thought": {"type": "string"}, "name": {"const": tool.name}, "arguments": arguments_of(tool)}))
    };
    let answer = answer_tool();
    let allowed = tools.chain([&answer]).filter(|tool| !request.prompt.barred.contains(&tool.name));
    let calls = Vec::from_iter(allowed.map(call));
    Some(if may_call && !calls.is_empty() { json!({"anyOf": calls}) } else { call(&answer) })
}

/// Reads the calls out of a reply that begins with them. JSON further down may be a quotation, and is left as text.
/// So is JSON that stands word for word in a message of `prompt`.
pub(crate) fn read(reply: &mut Reply, prompt: &Prompt) {
    // Models that think aloud may try the format out before they use it.
    let whole = reply.text.trim();
    let after_thought = whole.split_once("</think>").filter(|_| !whole.starts_with(['{', '`']));
    let text = after_thought.map_or(whole, |(_, answer)| answer.trim()).to_owned();
    let openings = ["```json", "```", "<tool_call>"];
    let body = openings.iter().find_map(|opening| text.strip_prefix(opening)).unwrap_or(&text).trim_start();

    // Whatever follows the object, such as a closing fence or results that the model made up, is dropped.
    match serde_json::Deserializer::from_str(body).into_iter::<Value>().next() {
        Some(Ok(Value::Object(_))) if is_quoted(body, prompt) => reply.text = text,
        Some(Ok(object)) if name_of_call(&object) == Some(ANSWER) => {
            let answer = &object["arguments"]["text"];
            reply.text = answer.as_str().map_or_else(|| object["arguments"].to_string(), str::to_owned);
        }
        Some(Ok(object))
            if object["say"].is_string() || object["calls"].is_array() || name_of_call(&object).is_some() =>
        {
            reply.text = object["say"].as_str().or(object["thought"].as_str()).unwrap_or_default().to_owned();
            let lone = [&object, &object["calls"]].into_iter().filter(|value| name_of_call(value).is_some());
            reply.calls.extend(object["calls"].as_array().into_iter().flatten().chain(lone).map(read_call));
        }
        Some(Err(_)) if is_attempt(body) => {
            reply.calls.push(tool_call("", "unreadable_reply", body));
            reply.text = String::new();
        }
        _ => reply.text = text,
    }
}

fn name_of_call(value: &Value) -> Option<&str> {
    value.get("arguments")?;
    value["tool"].as_str().or(value["name"].as_str())
}

fn read_call(call: &Value) -> ToolCall {
    let name = call["tool"].as_str().or(call["name"].as_str()).unwrap_or_default();
    tool_call("", name, &call["arguments"].to_string())
}

/// Whether text that is not valid JSON was meant to be in the format.
fn is_attempt(body: &str) -> bool {
    body.starts_with('{') && ["\"calls\"", "\"say\"", "\"arguments\""].iter().any(|key| body.contains(key))
}
