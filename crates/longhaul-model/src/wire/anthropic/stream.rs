//! Assembles replies in Anthropic's Messages protocol.

use std::collections::BTreeMap;

use longhaul_core::message::{Reply, ToolCall};
use longhaul_core::text;
use longhaul_core::usage::Usage;
use serde_json::{Map, Value, json};

use crate::provider_error::{MAX_EXPLANATION_CHARACTERS, ProviderError};
use crate::wire::reply::{
    Assembler, TokenCounts, arguments_text, check_for_error, completion_for, ended_early, new_echo, non_empty,
    parse_tool_call, string_field,
};
use crate::{Completion, Delta, ModelError, OnDelta};

/// Sets a note apart from what follows it.
const AFTER_NOTE: &str = "\n\n";
const MAX_CATEGORY_CHARACTERS: usize = 60;

#[derive(Default)]
pub(crate) struct AnthropicAssembler {
    /// The reasoning is hidden, so any text in a thinking block is a note on progress, written for the user.
    has_notes: bool,
    /// By index.
    blocks: BTreeMap<u64, Map<String, Value>>,
    usage: BTreeMap<String, u64>,
    stop_reason: Option<String>,
    /// The category and explanation of a refusal.
    stop_details: Value,
    stopped: bool,
}

impl Assembler for AnthropicAssembler {
    fn take_event(&mut self, event: Value, on_delta: OnDelta<'_>) -> Result<(), ProviderError> {
        check_for_error(&event)?;
        let index = event["index"].as_u64().unwrap_or_default();
        match string_field(&event, "type") {
            "message_start" => self.take_usage(&event["message"]["usage"]),
            "content_block_start" => {
                let block = event["content_block"].as_object().cloned().unwrap_or_default();
                self.blocks.insert(index, block);
            }
            "content_block_delta" => self.take_delta(index, &event["delta"], on_delta),
            "content_block_stop" => {
                let thinking = self.blocks.get(&index).and_then(|block| block.get("thinking"));
                if self.has_notes && thinking.and_then(non_empty).is_some() {
                    on_delta(Delta::Text(AFTER_NOTE));
                }
            }
            "message_delta" => {
                self.take_usage(&event["usage"]);
                self.take_stop(&event["delta"]);
            }
            "message_stop" => self.stopped = true,
            _ => {}
        }
        Ok(())
    }

    fn take_body(&mut self, body: Value, _: OnDelta<'_>) -> Result<(), ProviderError> {
        let Some(blocks) = body["content"].as_array() else { return Err(ProviderError::in_stream(body)) };
        self.blocks = (0..).zip(blocks.iter().filter_map(Value::as_object).cloned()).collect();
        self.take_usage(&body["usage"]);
        self.take_stop(&body);
        self.stopped = true;
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.stopped || self.stop_reason.is_some()
    }

    fn is_closed(&self) -> bool {
        self.stopped
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        if !self.is_complete() {
            return Err(ended_early());
        }
        let usage = self.read_usage();
        let blocks = self.blocks.into_values().map(Value::Object).collect();
        let reply = read_reply(blocks, self.has_notes);
        match completion_for(&self.stop_reason.unwrap_or_default(), reply, usage) {
            Err(ModelError::Moderated(message)) => {
                Err(ModelError::Moderated(with_stop_details(message, &self.stop_details)))
            }
            other => other,
        }
    }
}

impl AnthropicAssembler {
    pub(crate) fn with_notes() -> Self {
        Self { has_notes: true, ..Self::default() }
    }

    fn take_stop(&mut self, fields: &Value) {
        if let Some(reason) = non_empty(&fields["stop_reason"]) {
            self.stop_reason = Some(reason.to_owned());
        }
        if fields["stop_details"].is_object() {
            self.stop_details = fields["stop_details"].clone();
        }
    }

    /// Figures are running totals. A later zero is a gateway's blank.
    fn take_usage(&mut self, reported: &Value) {
        for (name, figure) in reported.as_object().into_iter().flatten() {
            if let Some(count) = figure.as_u64()
                && count > 0
            {
                self.usage.insert(name.clone(), count);
            }
        }
    }

    fn read_usage(&self) -> Option<Usage> {
        let count = |name: &str| self.usage.get(name).copied().unwrap_or(0);
        let cached = count("cache_read_input_tokens");
        let cache_write = count("cache_creation_input_tokens");
        // Here `input_tokens` counts only what did not touch the cache.
        let input = count("input_tokens").saturating_add(cached).saturating_add(cache_write);
        TokenCounts { input, cached, cache_write, output: count("output_tokens") }.usage()
    }

    fn take_delta(&mut self, index: u64, delta: &Value, on_delta: OnDelta<'_>) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(piece) = non_empty(&delta[field]) else { continue };
            match block.get_mut(field) {
                Some(Value::String(earlier)) => earlier.push_str(piece),
                _ => {
                    block.insert(field.to_owned(), json!(piece));
                }
            }
            match field {
                "text" => on_delta(Delta::Text(piece)),
                "thinking" if self.has_notes => on_delta(Delta::Text(piece)),
                "thinking" => on_delta(Delta::Reasoning(piece)),
                "partial_json" => on_delta(Delta::Call(piece)),
                // A signature is not shown, but counts as a sign that the reply has begun.
                _ => on_delta(Delta::Call("")),
            }
        }
    }
}

fn read_reply(blocks: Vec<Value>, has_notes: bool) -> Reply {
    // A reply without calls is the answer, which notes are no part of.
    let has_calls = blocks.iter().any(|block| block["type"] == "tool_use");
    let keeps_notes = has_notes && has_calls;

    let mut reply = Reply::default();
    // The blocks as they will be sent back, with a placeholder for each call.
    let mut layout = Vec::new();
    let mut has_thinking = false;
    for block in blocks {
        match string_field(&block, "type") {
            "text" => {
                let text = string_field(&block, "text");
                reply.text.push_str(text);
                if !text.trim().is_empty() {
                    layout.push(json!({"type": "text", "text": text}));
                }
            }
            "tool_use" => {
                reply.calls.push(read_call(&block));
                layout.push(json!({"type": "tool_use"}));
            }
            "thinking" | "redacted_thinking" => {
                if keeps_notes && let Some(note) = non_empty(&block["thinking"]) {
                    reply.text.push_str(note);
                    reply.text.push_str(AFTER_NOTE);
                }
                has_thinking = true;
                layout.push(block);
            }
            _ => {}
        }
    }

    if has_thinking {
        reply.echo = Some(new_echo(Value::Array(layout)));
    }
    reply
}

fn read_call(block: &Value) -> ToolCall {
    let arguments = match non_empty(&block["partial_json"]) {
        Some(streamed) => streamed.to_owned(),
        None => arguments_text(&block["input"]),
    };
    parse_tool_call(string_field(block, "id"), string_field(block, "name"), &arguments)
}

fn with_stop_details(mut message: String, stop_details: &Value) -> String {
    if let Some(category) = non_empty(&stop_details["category"]) {
        message.push_str(&format!(" (category: {})", text::brief(category, MAX_CATEGORY_CHARACTERS)));
    }
    if let Some(explanation) = non_empty(&stop_details["explanation"]) {
        message.push_str(": ");
        message.push_str(text::brief(explanation, MAX_EXPLANATION_CHARACTERS).trim_end_matches('.'));
    }
    message
}
