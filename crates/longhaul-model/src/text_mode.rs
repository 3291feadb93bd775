//! Tool calls as JSON in plain text, for models whose calls a server cannot parse.
//!
//! Under the full prompt a reply is `{"say", "calls"}`. Under the small one it is a single `{"thought", "name",
//! "arguments"}`, and the final answer is a call like the others. So a small model cannot write a file in the same
//! reply that reads one, or talk instead of acting. Without the thought, it picks tools by habit and seldom sees that
//! it is done.

use longhaul_core::message::{ANSWER, Arguments, Message, Prompt, Purpose, Reply, ToolCall, ToolSpec};
use longhaul_core::reply::is_quoted;
use longhaul_core::templates::template;
use serde_json::{Value, json};

use crate::Request;
use crate::wire::parse_tool_call;

fn answer_tool() -> ToolSpec {
    ToolSpec {
        name: ANSWER.to_owned(),
        description: "Reply to the user. This ends your turn.".to_owned(),
        parameters: closed_object(json!({"text": {"type": "string"}})),
    }
}

/// The schema of an object that has all these properties, and no other.
fn closed_object(properties: Value) -> Value {
    let names: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

/// The request's prompt, with the tools described in the system message, and calls and results written out as text.
pub(crate) fn prompt(request: &Request<'_>) -> Prompt {
    let native = request.prompt;
    let is_small = request.style.small_prompt;

    let mut messages = Vec::new();
    let mut latest_calls: &[ToolCall] = &[];
    for message in &native.messages {
        match message {
            Message::User { .. } => messages.push(message.clone()),
            Message::Assistant(reply) => {
                latest_calls = &reply.calls;
                let text = if is_small { write_small_reply(reply) } else { write_full_reply(reply) };
                messages.push(Message::Assistant(Reply { text, ..Reply::default() }));
            }
            Message::Tool { call_id, text, images, .. } => {
                let call = latest_calls.iter().find(|call| call.id == *call_id);
                let tool = call.map_or("", |call| call.name.as_str());
                let result = if is_small { text.trim_end() } else { text.as_str() };
                let text = format!("<result tool=\"{tool}\">\n{result}\n</result>");
                messages.push(Message::User { text, images: images.clone() });
            }
        }
    }

    Prompt {
        system: format!("{}\n\n{}", native.system, describe_tools(&native.tools, is_small)),
        messages,
        lineage: native.lineage.clone(),
        ..Prompt::default()
    }
}

fn describe_tools(tools: &[ToolSpec], is_small: bool) -> String {
    let mut described: Vec<Value> = tools.iter().map(describe_tool).collect();
    if is_small {
        described.push(describe_tool(&answer_tool()));
    }
    let name = if is_small { "small_text_mode" } else { "text_mode" };
    template(name, &json!({"tools": described}))
}

fn describe_tool(tool: &ToolSpec) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters.to_string(),
        "signature": signature(&tool.parameters),
    })
}

/// A tool's arguments in few tokens, such as `path, limit?: integer`. One that has a default is left out, since a
/// small model fills in every argument that it knows of.
fn signature(schema: &Value) -> String {
    let mut arguments = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if property.get("default").is_some() {
            continue;
        }
        let mark = if is_required(schema, name) { "" } else { "?" };
        let argument = match type_name(property).as_str() {
            "string" => format!("{name}{mark}"),
            kind => format!("{name}{mark}: {kind}"),
        };
        arguments.push(argument);
    }
    arguments.join(", ")
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
}

fn type_name(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        let choices: Vec<String> = choices.iter().map(|choice| choice.to_string().replace('"', "")).collect();
        return choices.join("|");
    }
    match schema["type"].as_str() {
        Some("array") => format!("[{}]", type_name(&schema["items"])),
        Some("object") => format!("{{{}}}", signature(schema)),
        kind => kind.unwrap_or("any").to_owned(),
    }
}

fn write_full_reply(reply: &Reply) -> String {
    let calls: Vec<Value> =
        reply.calls.iter().map(|call| json!({"tool": call.name, "arguments": call.arguments})).collect();
    json!({"say": reply.text, "calls": calls}).to_string()
}

fn write_small_reply(reply: &Reply) -> String {
    if reply.calls.is_empty() {
        let mut arguments = Arguments::new();
        arguments.insert("text".to_owned(), json!(reply.text));
        return write_small_call("I can answer now.", ANSWER, &arguments);
    }
    let lines: Vec<String> =
        reply.calls.iter().map(|call| write_small_call(&reply.text, &call.name, &call.arguments)).collect();
    lines.join("\n")
}

/// The JSON is spaced as models write it, so that the server finds the reply in its cache.
fn write_small_call(thought: &str, name: &str, arguments: &Arguments) -> String {
    let fields: Vec<String> = arguments.iter().map(|(name, value)| format!("{}: {value}", json!(name))).collect();
    format!(r#"{{"thought": {}, "name": {}, "arguments": {{{}}}}}"#, json!(thought), json!(name), fields.join(", "))
}

/// What a server that can constrain its output should hold the reply to.
pub(crate) fn schema(request: &Request<'_>) -> Option<Value> {
    let may_call = matches!(request.purpose, Purpose::Act | Purpose::Probe);
    if request.style.small_prompt {
        Some(small_reply_schema(request.prompt, may_call))
    } else if may_call {
        Some(full_reply_schema(&request.prompt.tools))
    } else {
        None
    }
}

fn full_reply_schema(tools: &[ToolSpec]) -> Value {
    let calls: Vec<Value> = tools.iter().map(full_call_schema).collect();
    closed_object(json!({"say": {"type": "string"}, "calls": {"type": "array", "items": {"anyOf": calls}}}))
}

fn full_call_schema(tool: &ToolSpec) -> Value {
    closed_object(json!({"tool": {"const": tool.name}, "arguments": arguments_schema(tool)}))
}

fn small_reply_schema(prompt: &Prompt, may_call: bool) -> Value {
    let answer = answer_tool();
    let allowed = prompt.tools.iter().chain([&answer]).filter(|tool| !prompt.barred.contains(&tool.name));
    let calls: Vec<Value> = allowed.map(small_call_schema).collect();
    if may_call && !calls.is_empty() { json!({"anyOf": calls}) } else { small_call_schema(&answer) }
}

fn small_call_schema(tool: &ToolSpec) -> Value {
    closed_object(json!({
        "thought": {"type": "string"},
        "name": {"const": tool.name},
        "arguments": arguments_schema(tool),
    }))
}

/// The tool's own schema, which admits no unknown arguments unless it says so.
fn arguments_schema(tool: &ToolSpec) -> Value {
    let mut schema = tool.parameters.clone();
    if let Some(fields) = schema.as_object_mut()
        && fields.contains_key("properties")
    {
        fields.entry("additionalProperties").or_insert(json!(false));
    }
    schema
}

/// Reads the calls out of a reply that begins with them. JSON further down may be a quotation, and is left as text.
/// So is JSON that stands word for word in a message of `prompt`.
pub(crate) fn read(reply: &mut Reply, prompt: &Prompt) {
    let text = without_thinking(reply.text.trim()).to_owned();
    let openings = ["```json", "```", "<tool_call>"];
    let body = openings.iter().find_map(|opening| text.strip_prefix(opening)).unwrap_or(&text).trim_start();

    // Whatever follows the object, such as a closing fence or results that the model made up, is dropped.
    match serde_json::Deserializer::from_str(body).into_iter::<Value>().next() {
        Some(Ok(Value::Object(_))) if is_quoted(body, prompt) => reply.text = text,
        Some(Ok(object)) if name_of_call(&object) == Some(ANSWER) => reply.text = read_answer(&object["arguments"]),
        Some(Ok(object)) if is_reply(&object) => {
            reply.text = object["say"].as_str().or(object["thought"].as_str()).unwrap_or_default().to_owned();
            reply.calls.extend(read_calls(&object));
        }
        Some(Err(_)) if is_attempt(body) => {
            reply.calls.push(parse_tool_call("", "unreadable_reply", body));
            reply.text = String::new();
        }
        _ => reply.text = text,
    }
}

/// Models that think aloud may try the format out before they use it, so their thinking is skipped.
fn without_thinking(text: &str) -> &str {
    if text.starts_with(['{', '`']) {
        return text;
    }
    match text.split_once("</think>") {
        Some((_, answer)) => answer.trim(),
        None => text,
    }
}

/// Whether `object` is a reply in either format.
fn is_reply(object: &Value) -> bool {
    object["say"].is_string() || object["calls"].is_array() || name_of_call(object).is_some()
}

fn read_answer(arguments: &Value) -> String {
    match arguments["text"].as_str() {
        Some(text) => text.to_owned(),
        None => arguments.to_string(),
    }
}

fn read_calls(object: &Value) -> Vec<ToolCall> {
    let mut calls: Vec<ToolCall> = object["calls"].as_array().into_iter().flatten().map(read_call).collect();
    // A single call may be the whole reply, or stand in place of the list.
    for single in [object, &object["calls"]] {
        if name_of_call(single).is_some() {
            calls.push(read_call(single));
        }
    }
    calls
}

/// `None` if `value` is not a call.
fn name_of_call(value: &Value) -> Option<&str> {
    value.get("arguments")?;
    value["tool"].as_str().or(value["name"].as_str())
}

fn read_call(call: &Value) -> ToolCall {
    let name = call["tool"].as_str().or(call["name"].as_str()).unwrap_or_default();
    parse_tool_call("", name, &call["arguments"].to_string())
}

/// Whether text that is not valid JSON was meant to be in the format.
fn is_attempt(body: &str) -> bool {
    body.starts_with('{') && ["\"calls\"", "\"say\"", "\"arguments\""].iter().any(|key| body.contains(key))
}
