//! Assembles replies in the Responses protocol. Deltas are only shown; the reply is read from finished items.

use longhaul_core::message::Reply;
use longhaul_core::usage::Usage;
use serde_json::{Value, json};

use super::request::assistant_text;
use crate::provider_error::ProviderError;
use crate::wire::reply::{
    Assembler, TokenCounts, arguments_text, check_for_error, completion_for, ended_early, new_echo, non_empty,
    parse_tool_call, string_field,
};
use crate::{Completion, Delta, ModelError, OnDelta};

#[derive(Default)]
pub(crate) struct ResponsesAssembler {
    items: Vec<Value>,
    response: Option<Value>,
}

impl Assembler for ResponsesAssembler {
    fn take_event(&mut self, mut event: Value, on_delta: OnDelta<'_>) -> Result<(), ProviderError> {
        check_for_error(&event)?;
        let piece = event["delta"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => on_delta(Delta::Text(piece)),
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
                on_delta(Delta::Reasoning(piece));
            }
            "response.function_call_arguments.delta" => on_delta(Delta::Call(piece)),
            "response.output_item.done" => self.items.push(event["item"].take()),
            "response.completed" | "response.incomplete" => return self.take_body(event["response"].take(), on_delta),
            "response.failed" => return Err(ProviderError::in_stream(event["response"].take())),
            _ => {}
        }
        Ok(())
    }

    fn take_body(&mut self, body: Value, _: OnDelta<'_>) -> Result<(), ProviderError> {
        check_for_error(&body)?;
        // Some servers list the items only here, and some only before.
        if let Some(items) = body["output"].as_array()
            && items.len() > self.items.len()
        {
            self.items = items.clone();
        }
        self.response = Some(body);
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.response.is_some()
    }

    fn is_closed(&self) -> bool {
        self.is_complete()
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        let response = self.response.ok_or_else(ended_early)?;
        let reply = read_reply(self.items);
        completion_for(stop_reason(&response), reply, read_usage(&response["usage"]))
    }
}

fn read_reply(items: Vec<Value>) -> Reply {
    let mut reply = Reply::default();
    // The items as they will be sent back, with a placeholder for each call.
    let mut layout = Vec::new();
    for mut item in items {
        match string_field(&item, "type") {
            "function_call" => {
                let id = string_field(&item, "call_id");
                let name = string_field(&item, "name");
                reply.calls.push(parse_tool_call(id, name, &arguments_text(&item["arguments"])));

                let mut placeholder = json!({"type": "function_call"});
                if let Some(namespace) = non_empty(&item["namespace"]) {
                    placeholder["namespace"] = json!(namespace);
                }
                layout.push(placeholder);
            }
            "message" => {
                let text = message_text(&item);
                if !reply.text.is_empty() {
                    reply.text.push_str("\n\n");
                }
                reply.text.push_str(&text);

                let mut message = assistant_text(&text);
                if let Some(phase) = non_empty(&item["phase"]) {
                    message["phase"] = json!(phase);
                }
                layout.push(message);
            }
            "reasoning" if has_payload(&item) => {
                if let Some(fields) = item.as_object_mut() {
                    fields.shift_remove("status");
                }
                layout.push(item);
            }
            _ => {}
        }
    }

    if layout.iter().any(needs_echo) {
        reply.echo = Some(new_echo(Value::Array(layout)));
    }
    reply
}

fn message_text(message: &Value) -> String {
    let parts = message["content"].as_array().into_iter().flatten();
    parts.filter_map(|part| non_empty(&part["text"]).or(non_empty(&part["refusal"]))).collect()
}

/// The provider stores nothing, so it would refuse a reasoning item that is only an id.
fn has_payload(reasoning: &Value) -> bool {
    non_empty(&reasoning["encrypted_content"]).is_some() || reasoning["content"].get(0).is_some()
}

/// Whether `item` holds something that the reply's text and calls do not.
fn needs_echo(item: &Value) -> bool {
    item["type"] == "reasoning" || item.get("phase").is_some() || item.get("namespace").is_some()
}

fn read_usage(reported: &Value) -> Option<Usage> {
    let details = &reported["input_tokens_details"];
    let counts = TokenCounts {
        input: reported["input_tokens"].as_u64().unwrap_or(0),
        cached: details["cached_tokens"].as_u64().unwrap_or(0),
        cache_write: details["cache_write_tokens"].as_u64().unwrap_or(0),
        output: reported["output_tokens"].as_u64().unwrap_or(0),
    };
    counts.usage()
}

/// Why the response ended, in the words of Chat Completions.
fn stop_reason(response: &Value) -> &'static str {
    match non_empty(&response["incomplete_details"]["reason"]) {
        Some("content_filter") => "content_filter",
        Some(_) => "length",
        None if response["status"] == "incomplete" => "length",
        None => "stop",
    }
}
