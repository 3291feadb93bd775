//! Replies in the Responses protocol. Deltas are only shown; the reply is read from finished items.

use longhaul_core::message::Reply;
use serde_json::{Value, json};

use super::responses::assistant_text;
use super::{Assembler, arguments_text, conclude, echo, present, refuse_error, tool_call, unfinished, usage};
use crate::error::Complaint;
use crate::{Completion, Delta, ModelError, OnDelta};

#[derive(Default)]
pub(super) struct Stream {
    items: Vec<Value>,
    response: Option<Value>,
}

impl Assembler for Stream {
    fn take_event(&mut self, mut event: Value, on_delta: OnDelta<'_>) -> Result<(), Complaint> {
        refuse_error(&event)?;
        let piece = event["delta"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => on_delta(Delta::Text(piece)),
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
                on_delta(Delta::Reasoning(piece))
            }
            "response.function_call_arguments.delta" => on_delta(Delta::Call(piece)),
            "response.output_item.done" => self.items.push(event["item"].take()),
            "response.completed" | "response.incomplete" => return self.take_whole(event["response"].take(), on_delta),
            "response.failed" => return Err(Complaint::in_stream(event["response"].take())),
            _ => {}
        }
        Ok(())
    }

    fn take_whole(&mut self, body: Value, _: OnDelta<'_>) -> Result<(), Complaint> {
        refuse_error(&body)?;
        // Some servers list the items only here, and some only before.
        if let Some(items) = body["output"].as_array().filter(|items| items.len() > self.items.len()) {
            self.items = items.clone();
        }
        self.response = Some(body);
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.response.is_some()
    }

    fn is_closed(&self) -> bool {
        self.is_whole()
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        let response = self.response.ok_or_else(unfinished)?;
        let (mut reply, mut layout) = (Reply::default(), Vec::new());
        for mut item in self.items {
            let field = |name: &str| item[name].as_str().unwrap_or_default();
            match field("type") {
                "function_call" => {
                    reply.calls.push(tool_call(field("call_id"), field("name"), &arguments_text(&item["arguments"])));
                    let mut place = json!({"type": "function_call"});
                    if let Some(namespace) = present(&item["namespace"]) {
                        place["namespace"] = json!(namespace);
                    }
                    layout.push(place);
                }
                "message" => {
                    let parts = item["content"].as_array().into_iter().flatten();
                    let text: String =
                        parts.filter_map(|part| present(&part["text"]).or(present(&part["refusal"]))).collect();
                    let mut message = assistant_text(&text);
                    if let Some(phase) = present(&item["phase"]) {
                        message["phase"] = json!(phase);
                    }
                    layout.push(message);
                    reply.text.extend([if reply.text.is_empty() { "" } else { "\n\n" }, &text]);
                }
                // With nothing stored, an item that is only an id points at nothing, and is refused.
                "reasoning" if present(&item["encrypted_content"]).is_some() || item["content"].get(0).is_some() => {
                    item.as_object_mut().map(|fields| fields.shift_remove("status"));
                    layout.push(item);
                }
                _ => {}
            }
        }
        let worth_keeping = layout
            .iter()
            .any(|item| item["type"] == "reasoning" || item.get("phase").is_some() || item.get("namespace").is_some());
        reply.echo = worth_keeping.then(|| echo(layout.into()));

        let figure = |pointer: &str| response["usage"].pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
        let (cached, written) =
            (figure("/input_tokens_details/cached_tokens"), figure("/input_tokens_details/cache_write_tokens"));
        let usage = usage(figure("/input_tokens"), cached, written, figure("/output_tokens"));
        let reason = match present(&response["incomplete_details"]["reason"]) {
            Some("content_filter") => "content_filter",
            Some(_) => "length",
            None if response["status"] == "incomplete" => "length",
            None => "stop",
        };
        conclude(reason, reply, usage)
    }
}
