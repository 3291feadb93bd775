//! Assembles replies in the Chat Completions protocol.

use longhaul_core::message::{Echo, Reply, ToolCall};
use longhaul_core::usage::Usage;
use serde_json::{Map, Value};

use crate::provider_error::ProviderError;
use crate::wire::reply::{
    Assembler, TokenCounts, arguments_text, check_for_error, completion_for, ended_early, new_echo, non_empty,
    parse_tool_call,
};
use crate::{Completion, Delta, ModelError, OnDelta};

/// The fields in which servers send reasoning as plain text.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

#[derive(Default)]
pub(crate) struct ChatAssembler {
    text: String,
    reasoning: Option<Reasoning>,
    /// OpenRouter's form of the reasoning.
    reasoning_details: Vec<Value>,
    calls: Vec<PartialCall>,
    finish_reason: Option<String>,
    done: bool,
    usage: Option<Usage>,
}

struct Reasoning {
    /// The field that it came in, which is the one it goes back in.
    field: &'static str,
    text: String,
}

/// A call, as far as it has arrived.
#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Option<Value>,
}

impl Assembler for ChatAssembler {
    fn take_event(&mut self, event: Value, on_delta: OnDelta<'_>) -> Result<(), ProviderError> {
        let choice = &event["choices"][0];
        check_for_error(&event)?;
        check_for_error(choice)?;

        // Kimi puts the usage inside the choice.
        if let Some(usage) = read_usage(&event["usage"]).or_else(|| read_usage(&choice["usage"])) {
            self.usage = Some(usage);
        }
        self.take_delta(choice.get("delta").unwrap_or(&choice["message"]), on_delta);
        // The reason can come twice, the second time as a plain `stop`.
        if let Some(reason) = non_empty(&choice["finish_reason"])
            && (self.finish_reason.is_none() || reason != "stop")
        {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    fn take_body(&mut self, body: Value, on_delta: OnDelta<'_>) -> Result<(), ProviderError> {
        if body.get("choices").is_none() {
            return Err(ProviderError::in_stream(body));
        }
        self.done = true;
        self.take_event(body, on_delta)
    }

    fn take_done(&mut self) {
        self.done = true;
    }

    fn is_complete(&self) -> bool {
        self.done || self.finish_reason.is_some()
    }

    fn is_closed(&self) -> bool {
        self.done
    }

    fn finish(self: Box<Self>) -> Result<Completion, ModelError> {
        if !self.is_complete() {
            return Err(ended_early());
        }
        let echo = reasoning_echo(self.reasoning, self.reasoning_details);
        let calls = self.calls.into_iter().filter(|call| !call.is_blank()).map(PartialCall::finish).collect();
        let reply = Reply { text: self.text, calls, echo };
        completion_for(&self.finish_reason.unwrap_or_default(), reply, self.usage)
    }
}

impl ChatAssembler {
    fn take_delta(&mut self, delta: &Value, on_delta: OnDelta<'_>) {
        for field in REASONING_FIELDS {
            if let Some(piece) = non_empty(&delta[field]) {
                let reasoning = self.reasoning.get_or_insert(Reasoning { field, text: String::new() });
                reasoning.text.push_str(piece);
                on_delta(Delta::Reasoning(piece));
                break;
            }
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.take_reasoning_detail(detail);
        }

        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for piece in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(non_empty) {
            self.text.push_str(piece);
            on_delta(Delta::Text(piece));
        }

        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.take_call_piece(CallPiece::read(piece));
            on_delta(Delta::Call(piece["function"]["arguments"].as_str().unwrap_or_default()));
        }
    }

    /// Text arrives in pieces and its signature last. They go back as one block.
    fn take_reasoning_detail(&mut self, detail: &Value) {
        let open_block = self.reasoning_details.last_mut().filter(|last| is_continued_by(last, detail));
        let Some(Value::Object(block)) = open_block else {
            self.reasoning_details.push(detail.clone());
            return;
        };
        for (field, value) in detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match (field.as_str(), block.get_mut(field)) {
                ("text" | "summary", Some(Value::String(text))) => text.push_str(value.as_str().unwrap_or_default()),
                _ => {
                    block.insert(field.clone(), value.clone());
                }
            }
        }
    }

    fn take_call_piece(&mut self, piece: CallPiece<'_>) {
        let position = match self.call_continued_by(&piece) {
            Some(position) => position,
            None => {
                self.calls.push(PartialCall { index: piece.index, ..PartialCall::default() });
                self.calls.len() - 1
            }
        };

        let call = &mut self.calls[position];
        if call.id.is_empty() {
            call.id.push_str(piece.id.unwrap_or_default());
        }
        if call.name.is_empty() {
            call.name.push_str(piece.name.unwrap_or_default());
        }
        call.arguments.push_str(&piece.arguments);
        if let Some(extra) = piece.extra {
            call.extra = Some(extra.clone());
        }
    }

    /// The position of the call that `piece` belongs to, or `None` if it starts a new one.
    fn call_continued_by(&self, piece: &CallPiece<'_>) -> Option<usize> {
        let mut position = self.calls.iter().rposition(|call| piece.fits_index(call) && piece.fits_id(call));
        // An id that is new means a new call only if a name comes with it: some servers make one up for each piece.
        if position.is_none() && piece.name.is_none() {
            position = self.calls.iter().rposition(|call| piece.fits_index(call));
        }
        position.filter(|position| !piece.starts_call_after(&self.calls[*position]))
    }
}

impl PartialCall {
    fn is_blank(&self) -> bool {
        self.name.is_empty() && self.arguments.is_empty()
    }

    fn has_whole_arguments(&self) -> bool {
        serde_json::from_str::<Map<String, Value>>(&self.arguments).is_ok()
    }

    fn finish(self) -> ToolCall {
        let mut call = parse_tool_call(&self.id, &self.name, &self.arguments);
        call.extra = self.extra;
        call
    }
}

/// One entry of a delta's `tool_calls`. Its labels cannot be relied on: servers leave out the index, give every call
/// index 0, blank the id on later pieces or send none at all.
struct CallPiece<'a> {
    index: Option<u64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    arguments: String,
    extra: Option<&'a Value>,
}

impl<'a> CallPiece<'a> {
    fn read(piece: &'a Value) -> Self {
        Self {
            index: piece["index"].as_u64(),
            id: non_empty(&piece["id"]),
            name: non_empty(&piece["function"]["name"]),
            arguments: arguments_text(&piece["function"]["arguments"]),
            extra: piece.get("extra_content").filter(|extra| extra.is_object()),
        }
    }

    fn fits_index(&self, call: &PartialCall) -> bool {
        self.index.is_none() || call.index.is_none() || call.index == self.index
    }

    fn fits_id(&self, call: &PartialCall) -> bool {
        self.id.is_none_or(|id| call.id.is_empty() || call.id == id)
    }

    /// Whether this starts a new call, although its labels fit `call`.
    fn starts_call_after(&self, call: &PartialCall) -> bool {
        let Some(name) = self.name else { return false };
        if !call.name.is_empty() && call.name != name {
            return true;
        }
        let is_unlabelled = self.id.is_none() && self.index.is_none();
        (self.arguments.starts_with('{') || is_unlabelled) && call.has_whole_arguments()
    }
}

/// Whether `detail` is a further piece of `block`. A block that is encrypted or signed is finished.
fn is_continued_by(block: &Value, detail: &Value) -> bool {
    block["type"] == detail["type"]
        && block["index"] == detail["index"]
        && block.get("data").is_none()
        && non_empty(&block["signature"]).is_none()
}

fn reasoning_echo(reasoning: Option<Reasoning>, details: Vec<Value>) -> Option<Echo> {
    let mut fields = Map::new();
    if details.is_empty() {
        let reasoning = reasoning?;
        fields.insert(reasoning.field.to_owned(), Value::String(reasoning.text));
    } else {
        // The details hold the same text, with its signature.
        fields.insert("reasoning_details".to_owned(), Value::Array(details));
    }
    Some(new_echo(Value::Object(fields)))
}

fn read_usage(reported: &Value) -> Option<Usage> {
    let details = &reported["prompt_tokens_details"];
    let input = reported["prompt_tokens"].as_u64().unwrap_or(0);
    let completion = reported["completion_tokens"].as_u64().unwrap_or(0);
    let total = reported["total_tokens"].as_u64().unwrap_or(0);
    let counts = TokenCounts {
        input,
        cached: first_count(&[
            &details["cached_tokens"],
            &reported["prompt_cache_hit_tokens"],
            &reported["cached_tokens"],
        ]),
        cache_write: first_count(&[&details["cache_write_tokens"], &details["cache_creation_input_tokens"]]),
        // Gemini counts thinking in the total but not in the completion.
        output: completion.max(total.saturating_sub(input)),
    };

    let mut usage = counts.usage()?;
    usage.cost = read_cost(reported).filter(|cost| *cost > 0.0);
    Some(usage)
}

/// The first of these fields that holds a number, or else 0.
fn first_count(fields: &[&Value]) -> u64 {
    fields.iter().find_map(|field| field.as_u64()).unwrap_or(0)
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
