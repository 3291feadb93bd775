//! A request, in one shape whichever protocol carried it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    pub text: String,
    /// Each call's id, name and arguments.
    pub calls: Vec<(String, String, String)>,
    /// The id of the call that a tool message answers.
    pub answers: String,
}

#[derive(Debug, Clone)]
pub struct Request {
    /// The last part of the path: `completions`, `responses` or `messages`.
    pub endpoint: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub messages: Vec<Message>,
    pub arrived: Instant,
}

fn string(value: &Value) -> String {
    match value {
        Value::Array(parts) => parts.iter().map(|part| string(&part["text"])).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn plain(role: &str, content: &Value) -> Message {
    Message { role: role.to_owned(), text: string(content), ..Message::default() }
}

fn result(id: &Value, content: &Value) -> Message {
    Message { answers: string(id), ..plain("tool", content) }
}

fn chat(body: &Value) -> Vec<Message> {
    let call =
        |call: &Value| (string(&call["id"]), string(&call["function"]["name"]), string(&call["function"]["arguments"]));
    let message = |message: &Value| Message {
        calls: items(&message["tool_calls"]).map(call).collect(),
        answers: string(&message["tool_call_id"]),
        ..plain(&string(&message["role"]), &message["content"])
    };
    items(&body["messages"]).map(message).collect()
}

fn responses(body: &Value) -> Vec<Message> {
    let mut messages = vec![plain("system", &body["instructions"])];
    for item in items(&body["input"]) {
        match item["type"].as_str() {
            Some("function_call") => {
                if messages.last().is_none_or(|last| last.role != "assistant") {
                    messages.push(plain("assistant", &Value::Null));
                }
                let call = (string(&item["call_id"]), string(&item["name"]), string(&item["arguments"]));
                messages.last_mut().expect("just pushed").calls.push(call);
            }
            Some("function_call_output") => messages.push(result(&item["call_id"], &item["output"])),
            Some("message") => messages.push(plain(&string(&item["role"]), &item["content"])),
            _ => {}
        }
    }
    messages
}

fn anthropic(body: &Value) -> Vec<Message> {
    let mut messages = vec![plain("system", &body["system"])];
    for turn in items(&body["messages"]) {
        // Only results that lead their turn count.
        let results = items(&turn["content"]).take_while(|block| block["type"] == "tool_result");
        messages.extend(results.map(|block| result(&block["tool_use_id"], &block["content"])));
        let uses = items(&turn["content"]).filter(|block| block["type"] == "tool_use");
        let calls =
            uses.map(|block| (string(&block["id"]), string(&block["name"]), block["input"].to_string())).collect();
        let message = Message { calls, ..plain(&string(&turn["role"]), &turn["content"]) };
        messages.extend((!message.text.is_empty() || !message.calls.is_empty()).then_some(message));
    }
    messages
}

impl Request {
    pub(crate) fn new(path: &str, headers: BTreeMap<String, String>, body: Value) -> Self {
        let endpoint = path.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default().to_owned();
        let messages = match endpoint.as_str() {
            "responses" => responses(&body),
            "messages" => anthropic(&body),
            _ => chat(&body),
        };
        Self { endpoint, headers, body, messages, arrived: Instant::now() }
    }

    pub fn purpose(&self) -> &str {
        self.headers.get("x-longhaul-purpose").map_or("", String::as_str)
    }

    pub fn agent(&self) -> &str {
        self.headers.get("x-longhaul-agent").map_or("", String::as_str)
    }

    /// How many of the model's own replies the prompt holds.
    pub fn step(&self) -> usize {
        self.messages.iter().filter(|message| message.role == "assistant").count()
    }

    pub fn tools(&self) -> Vec<&str> {
        items(&self.body["tools"])
            .filter_map(|tool| tool["function"]["name"].as_str().or(tool["name"].as_str()))
            .collect()
    }

    /// All messages, as one text.
    pub fn text(&self) -> String {
        let calls = |message: &Message| {
            message.calls.iter().map(|(_, name, arguments)| format!("{name}{arguments}")).collect::<String>()
        };
        self.messages.iter().map(|message| format!("<{}>{}{}", message.role, message.text, calls(message))).collect()
    }

    pub fn results(&self) -> Vec<&str> {
        self.messages.iter().filter(|message| message.role == "tool").map(|message| message.text.as_str()).collect()
    }

    /// At four bytes a token.
    pub fn tokens(&self) -> u64 {
        (self.body["tools"].to_string().len() + self.text().len()) as u64 / 4
    }

    /// What a strict provider would refuse this request for.
    pub(crate) fn fault(&self) -> Option<String> {
        let (mut open, mut used) = (BTreeSet::new(), BTreeSet::new());
        for (position, message) in self.messages.iter().enumerate() {
            if (message.role == "system") != (position == 0) {
                return Some("there must be one system message, and it must come first".to_owned());
            } else if message.role == "tool" && !open.remove(&message.answers) {
                return Some(format!("result {:?} answers no open call", message.answers));
            } else if message.role != "tool" && !open.is_empty() {
                break;
            }
            for (id, name, arguments) in &message.calls {
                let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
                if id.is_empty() || !used.insert(id) || name.is_empty() || !name.chars().all(is_safe) {
                    return Some(format!("call {id:?} of {name:?} has a bad name, or a missing or repeated id"));
                } else if !serde_json::from_str::<Value>(arguments).is_ok_and(|arguments| arguments.is_object()) {
                    return Some(format!("the arguments of call {id:?} are not a JSON object"));
                }
                open.insert(id);
            }
        }
        let ends_with_model = self.messages.last().is_none_or(|last| last.role == "assistant" || last.role == "system");
        (!open.is_empty() || ends_with_model)
            .then(|| format!("the prompt ends too soon; calls without a result: {open:?}"))
    }
}
