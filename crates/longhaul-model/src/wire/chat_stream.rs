//! Replies in the Chat Completions protocol.

use longhaul_core::message::Reply;
use longhaul_core::usage::Usage;
use serde_json::{Map, Value, json};

use super::{Assembler, arguments_text, conclude, echo, present, refuse_error, tool_call, unfinished, usage};
use crate::error::Complaint;
use crate::{Completion, Delta, ModelError, OnDelta};

#[derive(Default)]
pub(super) struct Stream {
    text: String,
    /// The field that reasoning came in, which is the one it goes back in, and the reasoning.
    reasoning: Option<(&'static str, String)>,
    /// OpenRouter's form of it.
    details: Vec<Value>,
    calls: Vec<PartialCall>,
    finish_reason: Option<String>,
    done: bool,
    usage: Option<Usage>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Option<Value>,
}

impl Assembler for Stream {
    fn take_event(&mut self, event: Value, on_delta: OnDelta<'_>) -> Result<(), Complaint> {
        let choice = &event["choices"][0];
        refuse_error(&event)?;
        refuse_error(choice)?;
        // Kimi puts it inside the choice.
        self.usage = read_usage(&event["usage"]).or_else(|| read_usage(&choice["usage"])).or(self.usage);
        self.take_delta(choice.get("delta").unwrap_or(&choice["message"]), on_delta);
        if let Some(reason) = present(&choice["finish_reason"]) {
            // It can come twice, the second time as a plain `stop`.
            if self.finish_reason.is_none() || reason != "stop" {
                self.finish_reason = Some(reason.to_owned());
            }
        }
        Ok(())
    }

    fn take_whole(&mut self, body: Value, on_delta: OnDelta<'_>) -> Result<(), Complaint> {
        if body.get("choices").is_none() {
            return Err(Complaint::in_stream(body));
        }
        self.done = true;
        self.take_event(body, on_delta)
    }

    fn take_done(&mut self) {
        self.done = true;
    }

    fn is_whole(&self) -> bool {
        self.done || self.finish_reason.is_some()
    }

    fn is_closed(&self) -> bool {
        self.done
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        if !self.is_whole() {
            return Err(unfinished());
        }
        let mut reasoning = Map::from_iter(self.reasoning.map(|(field, text)| (field.to_owned(), json!(text))));
        if !self.details.is_empty() {
            // The details hold the same text, with its signature.
            reasoning = Map::from_iter([("reasoning_details".to_owned(), self.details.into())]);
        }
        let calls =
            self.calls.into_iter().filter(|call| !(call.name.is_empty() && call.arguments.is_empty())).map(|partial| {
                let mut call = tool_call(&partial.id, &partial.name, &partial.arguments);
                call.extra = partial.extra;
                call
            });
        let reply = Reply {
            text: self.text,
            calls: calls.collect(),
            echo: (!reasoning.is_empty()).then(|| echo(reasoning.into())),
        };
        conclude(&self.finish_reason.unwrap_or_default(), reply, self.usage)
    }
}

impl Stream {
    fn take_delta(&mut self, delta: &Value, on_delta: OnDelta<'_>) {
        let thought =
            ["reasoning_content", "reasoning"].into_iter().find_map(|field| Some((field, present(&delta[field])?)));
        if let Some((field, piece)) = thought {
            self.reasoning.get_or_insert((field, String::new())).1.push_str(piece);
            on_delta(Delta::Reasoning(piece));
        }
        delta["reasoning_details"].as_array().into_iter().flatten().for_each(|detail| self.take_detail(detail));
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for piece in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(present) {
            self.text.push_str(piece);
            on_delta(Delta::Text(piece));
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.take_call(piece);
            on_delta(Delta::Call(piece["function"]["arguments"].as_str().unwrap_or_default()));
        }
    }

    /// Text arrives in pieces and its signature last; they go back as one block.
    fn take_detail(&mut self, detail: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && last.get("data").is_none()
                && present(&last["signature"]).is_none()
        };
        let Some(Value::Object(last)) = self.details.last_mut().filter(continues) else {
            return self.details.push(detail.clone());
        };
        for (field, value) in detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match (field.as_str(), last.get_mut(field)) {
                ("text" | "summary", Some(Value::String(text))) => text.push_str(value.as_str().unwrap_or_default()),
                _ => drop(last.insert(field.clone(), value.clone())),
            }
        }
    }

    /// Servers leave out the index, give every call index 0, blank the id on later pieces or send none at all.
    fn take_call(&mut self, piece: &Value) {
        let (index, id, name) = (piece["index"].as_u64(), present(&piece["id"]), present(&piece["function"]["name"]));
        let arguments = arguments_text(&piece["function"]["arguments"]);
        let at_index = |call: &PartialCall| index.is_none() || call.index.is_none() || call.index == index;
        // An id that is new means a new call only if a name comes with it: some servers make one up for each piece.
        let same_id = |call: &PartialCall| id.is_none_or(|id| call.id.is_empty() || call.id == id);
        let known = self.calls.iter().rposition(|call| at_index(call) && same_id(call));
        let known = known.or_else(|| self.calls.iter().rposition(at_index).filter(|_| name.is_none()));
        let starts_another = |call: &PartialCall| {
            let renamed = name.is_some_and(|name| !call.name.is_empty() && call.name != name);
            let is_complete = || serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
            renamed
                || (name.is_some()
                    && (arguments.starts_with('{') || (id.is_none() && index.is_none()))
                    && is_complete())
        };
        let at = known.filter(|at| !starts_another(&self.calls[*at])).unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        for (slot, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if slot.is_empty() {
                slot.push_str(value.unwrap_or_default());
            }
        }
        call.arguments.push_str(&arguments);
        call.extra = piece.get("extra_content").filter(|extra| extra.is_object()).cloned().or(call.extra.take());
    }
}

fn read_usage(reported: &Value) -> Option<Usage> {
    let details = &reported["prompt_tokens_details"];
    let first = |figures: &[&Value]| figures.iter().find_map(|figure| figure.as_u64()).unwrap_or(0);
    let input = first(&[&reported["prompt_tokens"]]);
    let cached = first(&[&details["cached_tokens"], &reported["prompt_cache_hit_tokens"], &reported["cached_tokens"]]);
    let written = first(&[&details["cache_write_tokens"], &details["cache_creation_input_tokens"]]);
    // Gemini counts thinking in the total but not in the completion.
    let output =
        first(&[&reported["completion_tokens"]]).max(first(&[&reported["total_tokens"]]).saturating_sub(input));
    let cost = read_cost(reported).filter(|cost| *cost > 0.0);
    Some(Usage { cost, ..usage(input, cached, written, output)? })
}

/// With the user's own key for the provider behind it, OpenRouter's `cost` is only its fee.
fn read_cost(reported: &Value) -> Option<f64> {
    let charged = reported["cost"].as_f64();
    if reported["is_byok"] != true {
        return charged;
    }
    let upstream = reported["cost_details"]["upstream_inference_cost"].as_f64()?;
    Some(upstream + charged.unwrap_or(0.0))
}
