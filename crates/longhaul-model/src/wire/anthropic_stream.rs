//! Replies in Anthropic's Messages protocol.

use std::collections::BTreeMap;

use longhaul_core::message::Reply;
use longhaul_core::text;
use serde_json::{Map, Value, json};

use super::{Assembler, arguments_text, conclude, echo, present, refuse_error, tool_call, unfinished, usage};
use crate::error::Complaint;
use crate::{Completion, Delta, ModelError, OnDelta};

/// Sets a note apart from what follows it.
const AFTER_NOTE: &str = "\n\n";

#[derive(Default)]
pub(super) struct Stream {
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

impl Assembler for Stream {
    fn take_event(&mut self, event: Value, on_delta: OnDelta<'_>) -> Result<(), Complaint> {
        refuse_error(&event)?;
        let index = event["index"].as_u64().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.take_usage(&event["message"]["usage"]),
            "content_block_start" => {
                drop(self.blocks.insert(index, event["content_block"].as_object().cloned().unwrap_or_default()))
            }
            "content_block_delta" => self.take_delta(index, &event["delta"], on_delta),
            "content_block_stop" => {
                let thinking = self.blocks.get(&index).and_then(|block| block.get("thinking"));
                if self.has_notes && thinking.and_then(present).is_some() {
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

    fn take_whole(&mut self, body: Value, _: OnDelta<'_>) -> Result<(), Complaint> {
        let Some(blocks) = body["content"].as_array() else { return Err(Complaint::in_stream(body)) };
        self.blocks = (0..).zip(blocks.iter().filter_map(Value::as_object).cloned()).collect();
        self.take_usage(&body["usage"]);
        self.take_stop(&body);
        self.stopped = true;
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.stopped || self.stop_reason.is_some()
    }

    fn is_closed(&self) -> bool {
        self.stopped
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        if !self.is_whole() {
            return Err(unfinished());
        }
        let (mut reply, mut layout, mut has_thinking) = (Reply::default(), Vec::new(), false);
        // A reply without calls is the answer, which notes are no part of.
        let has_calls = self.blocks.values().any(|block| block.get("type").is_some_and(|kind| kind == "tool_use"));
        let keeps_notes = self.has_notes && has_calls;
        for block in self.blocks.into_values().map(Value::Object) {
            let field = |name: &str| block[name].as_str().unwrap_or_default();
            match field("type") {
                "text" => {
                    reply.text.push_str(field("text"));
                    layout.extend(
                        (!field("text").trim().is_empty()).then(|| json!({"type": "text", "text": field("text")})),
                    );
                }
                "tool_use" => {
                    let arguments =
                        present(&block["partial_json"]).map_or_else(|| arguments_text(&block["input"]), str::to_owned);
                    reply.calls.push(tool_call(field("id"), field("name"), &arguments));
                    layout.push(json!({"type": "tool_use"}));
                }
                "thinking" | "redacted_thinking" => {
                    if keeps_notes && !field("thinking").is_empty() {
                        reply.text.push_str(field("thinking"));
                        reply.text.push_str(AFTER_NOTE);
                    }
                    has_thinking = true;
                    layout.push(block);
                }
                _ => {}
            }
        }
        reply.echo = has_thinking.then(|| echo(layout.into()));
        let figure = |name: &str| self.usage.get(name).copied().unwrap_or(0);
        let (cached, written) = (figure("cache_read_input_tokens"), figure("cache_creation_input_tokens"));
        let input = figure("input_tokens").saturating_add(cached).saturating_add(written);
        let usage = usage(input, cached, written, figure("output_tokens"));
        match conclude(&self.stop_reason.unwrap_or_default(), reply, usage) {
            Err(ModelError::Moderated(message)) => Err(ModelError::Moderated(explained(message, &self.stop_details))),
            other => other,
        }
    }
}

fn explained(mut message: String, stop_details: &Value) -> String {
    if let Some(category) = present(&stop_details["category"]) {
        message.push_str(&format!(" (category: {})", text::brief(category, 60)));
    }
    if let Some(explanation) = present(&stop_details["explanation"]) {
        message.push_str(": ");
        message.push_str(text::brief(explanation, 600).trim_end_matches('.'));
    }
    message
}

impl Stream {
    pub(super) fn with_notes() -> Self {
        Self { has_notes: true, ..Self::default() }
    }

    fn take_stop(&mut self, fields: &Value) {
        if let Some(reason) = present(&fields["stop_reason"]) {
            self.stop_reason = Some(reason.to_owned());
        }
        if fields["stop_details"].is_object() {
            self.stop_details = fields["stop_details"].clone();
        }
    }

    /// Figures are running totals. A later zero is a gateway's blank.
    fn take_usage(&mut self, reported: &Value) {
        let figures = reported.as_object().into_iter().flatten();
        self.usage.extend(
            figures.filter_map(|(name, figure)| Some((name.clone(), figure.as_u64().filter(|figure| *figure > 0)?))),
        );
    }

    fn take_delta(&mut self, index: u64, delta: &Value, on_delta: OnDelta<'_>) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(piece) = present(&delta[field]) else { continue };
            match block.get_mut(field) {
                Some(Value::String(earlier)) => earlier.push_str(piece),
                _ => drop(block.insert(field.to_owned(), json!(piece))),
            }
            match field {
                "text" => on_delta(Delta::Text(piece)),
                "thinking" if self.has_notes => on_delta(Delta::Text(piece)),
                "thinking" => on_delta(Delta::Reasoning(piece)),
                "partial_json" => on_delta(Delta::Call(piece)),
                _ => on_delta(Delta::Call("")),
            }
        }
    }
}
