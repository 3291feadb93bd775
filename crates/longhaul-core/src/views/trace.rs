//! A run as spans, named by OpenTelemetry's conventions for generative AI.
//!
//! A span's id is made from the `seq` of the event that opens it, so it is the same in every process that takes the run
//! up.

use std::collections::BTreeMap;
use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::View;
use crate::event::{Assignment, Ending, Event, Output, Record, Seq, Spend, Status};
use crate::ids::{AgentKey, ROOT};
use crate::message::Arguments;
use crate::system::TOOLS;
use crate::text;

const MAX_CONTENT_TOKENS: u64 = 4000;
/// Keeps an agent's id apart from that of a request or a call, which the same event may open.
const AGENT_ID_OFFSET: u64 = 1 << 62;

const INPUT_MESSAGES: &str = "gen_ai.input.messages";
const OUTPUT_MESSAGES: &str = "gen_ai.output.messages";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub id: u64,
    pub parent: Option<u64>,
    pub name: String,
    /// Whether it is a request to another process.
    pub is_client: bool,
    /// In milliseconds since 1970.
    pub start: i64,
    pub end: i64,
    pub attributes: Vec<(String, Value)>,
    /// The attributes that hold what was said, read or written.
    pub content: Vec<(String, String)>,
    pub failed: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// The spans that have ended, for the reader to take.
    #[serde(skip)]
    pub ended: Vec<Span>,
    system: String,
    turn: Option<Span>,
    agents: BTreeMap<AgentKey, OpenAgent>,
}

/// An agent whose span has not ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct OpenAgent {
    span: Span,
    /// The time of its last event, at which its next request began.
    since: i64,
    /// The spans of its running calls, by the ids that the provider gave them.
    calls: BTreeMap<String, Span>,
}

impl Span {
    fn new(seq: Seq, parent: Option<u64>, operation: &str, subject: &str, start: i64) -> Self {
        // A turn, which alone has no parent, gets an odd id, since the same event can open another span too.
        let id = 2 * seq + u64::from(parent.is_none());
        let mut span = Self { id, parent, name: format!("{operation} {subject}"), start, ..Self::default() };
        span.set("gen_ai.operation.name", operation);
        span.set("longhaul.seq", seq);
        span
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.attributes.push((key.to_owned(), value.into()));
    }

    fn add_content(&mut self, key: &str, content: &str) {
        self.content.push((key.to_owned(), text::head(content, MAX_CONTENT_TOKENS).to_owned()));
    }

    fn add_message(&mut self, key: &str, role: &str, content: &str) {
        if content.is_empty() {
            return;
        }
        let part = json!({"type": "text", "content": text::head(content, MAX_CONTENT_TOKENS)});
        let mut message = json!({"role": role, "parts": [part]});
        if role == "assistant" {
            message["finish_reason"] = "stop".into();
        }
        self.content.push((key.to_owned(), json!([message]).to_string()));
    }

    fn closed(mut self, end: i64, error: Option<&str>) -> Self {
        self.end = end.max(self.start);
        self.failed = error.is_some();
        if let Some(error) = error {
            self.set("error.type", error);
        }
        self
    }

    /// Closes the span of an agent or a turn.
    fn closed_with_result(mut self, end: i64, status: Status, result: &str) -> Self {
        self.set("longhaul.status", status.name());
        self.add_message(OUTPUT_MESSAGES, "assistant", result);
        let error = if status == Status::Completed { None } else { Some(status.name()) };
        self.closed(end, error)
    }
}

impl OpenAgent {
    fn new(record: &Record, name: &str, parent_id: u64, assignment: Option<&Assignment>) -> Self {
        let now = record.time.as_millisecond();
        let label = record.agent.as_deref().unwrap_or_default();

        let mut span = Span::new(record.seq, Some(parent_id), "invoke_agent", name, now);
        span.id += AGENT_ID_OFFSET;
        span.set("gen_ai.agent.name", name);
        span.set("gen_ai.agent.id", label);
        if let Some(assignment) = assignment {
            span.add_message(INPUT_MESSAGES, "user", &assignment.task);
        }
        Self { span, since: now, calls: BTreeMap::new() }
    }

    fn request_span(&self, seq: Seq, spend: &Spend) -> Span {
        let (provider, model) = provider_and_model(&spend.model);
        let usage = &spend.usage;

        let mut span = Span { is_client: true, ..Span::new(seq, Some(self.span.id), "chat", model, self.since) };
        span.set("gen_ai.provider.name", provider);
        span.set("gen_ai.request.model", model);
        span.set("gen_ai.usage.input_tokens", usage.input_tokens);
        span.set("gen_ai.usage.output_tokens", usage.output_tokens);
        span.set("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens);
        span.set("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens);
        if let Some(cost) = usage.cost {
            span.set("longhaul.cost", cost);
        }
        span
    }

    fn call_span(&self, record: &Record, tool: &str, call_id: &str) -> Span {
        let mut span = Span::new(record.seq, Some(self.span.id), "execute_tool", tool, record.time.as_millisecond());
        span.set("gen_ai.tool.name", tool);
        span.set("gen_ai.tool.call.id", call_id);
        span
    }
}

/// Splits a model's name into the two that OpenTelemetry asks for.
fn provider_and_model(name: &str) -> (&str, &str) {
    match name.split_once(':') {
        // The rest is a path on this machine, which is not sent.
        Some((kind @ ("script" | "local"), _)) => (kind, kind),
        Some(("gemini", model)) => ("gcp.gemini", model),
        Some((provider, model)) => (provider, model),
        None => ("openai", name),
    }
}

impl View for Trace {
    const NAME: &str = "trace";
    const VERSION: u32 = 1;

    fn apply(&mut self, record: &Record) {
        let now = record.time.as_millisecond();
        match &record.event {
            Event::RunStarted { setup, .. } | Event::Reconfigured { setup, .. } => {
                self.system = setup.system.name.clone();
            }
            Event::Resumed => {
                for agent in self.agents.values_mut() {
                    agent.since = now;
                }
            }
            Event::Said { text, .. } => {
                let turn = self.open_turn(record);
                if turn.content.is_empty() {
                    turn.add_message(INPUT_MESSAGES, "user", text);
                }
            }
            Event::TurnEnded(ending) if ending.status.is_final() || ending.status == Status::Cancelled => {
                self.close_turn(now, ending);
            }
            Event::AgentStarted { .. } => {
                self.open_agent(record);
            }
            Event::AgentFinished { status, result, .. } => {
                let (_, key) = record.agent_name_and_key();
                if let Some(agent) = self.agents.remove(&key) {
                    self.close_agent(agent, now, *status, result);
                }
            }
            Event::ToolStarted { call, tool, arguments, .. } => self.open_call(record, call, tool, arguments),
            Event::ToolFinished { call, tool, output, .. } => self.close_call(record, call, tool, output),
            _ => {}
        }

        if let Some(spend) = record.event.spend() {
            self.add_request(record, spend);
        }
    }
}

impl Trace {
    /// The span of the turn. `record` opens it if it is not open.
    fn open_turn(&mut self, record: &Record) -> &mut Span {
        let system = self.system.as_str();
        self.turn.get_or_insert_with(|| {
            let mut span = Span::new(record.seq, None, "invoke_workflow", system, record.time.as_millisecond());
            span.set("gen_ai.workflow.name", system);
            span
        })
    }

    fn close_turn(&mut self, now: i64, ending: &Ending) {
        for agent in mem::take(&mut self.agents).into_values() {
            self.close_agent(agent, now, Status::Cancelled, "");
        }
        if let Some(turn) = self.turn.take() {
            self.ended.push(turn.closed_with_result(now, ending.status, &ending.result));
        }
    }

    /// The agent that `record` concerns. Any record opens its span, since a cancellation may have closed it.
    fn open_agent(&mut self, record: &Record) -> &mut OpenAgent {
        let (name, key) = record.agent_name_and_key();
        let assignment = match &record.event {
            Event::AgentStarted { assignment, .. } => assignment.as_deref(),
            _ => None,
        };

        let turn_id = self.open_turn(record).id;
        let parent_key = assignment.map_or(ROOT, |assignment| &assignment.parent);
        let parent_id = match self.agents.get(parent_key) {
            Some(parent) if !key.is_root() => parent.span.id,
            _ => turn_id,
        };
        self.agents.entry(key).or_insert_with(|| OpenAgent::new(record, name, parent_id, assignment))
    }

    fn close_agent(&mut self, agent: OpenAgent, now: i64, status: Status, result: &str) {
        for call in agent.calls.into_values() {
            self.ended.push(call.closed(now, Some("cancelled")));
        }
        self.ended.push(agent.span.closed_with_result(now, status, result));
    }

    fn open_call(&mut self, record: &Record, call_id: &str, tool: &str, arguments: &Arguments) {
        let agent = self.open_agent(record);
        let mut span = agent.call_span(record, tool, call_id);
        span.add_content("gen_ai.tool.call.arguments", &json!(arguments).to_string());
        agent.calls.insert(call_id.to_owned(), span);
    }

    fn close_call(&mut self, record: &Record, call_id: &str, tool: &str, output: &Output) {
        let now = record.time.as_millisecond();
        let agent = self.open_agent(record);
        let mut span = match agent.calls.remove(call_id) {
            Some(span) => span,
            None if TOOLS.is_built_in(tool) => agent.call_span(record, tool, call_id),
            // The name in a call that never started may be anything that the model made up.
            None => agent.call_span(record, "unknown", call_id),
        };
        agent.since = now;

        span.add_content("gen_ai.tool.call.result", &output.text);
        let error = if output.is_error { Some("tool_error") } else { None };
        self.ended.push(span.closed(now, error));
    }

    /// A request has only one event, so its span opens and closes at once.
    fn add_request(&mut self, record: &Record, spend: &Spend) {
        let now = record.time.as_millisecond();
        let agent = self.open_agent(record);
        let mut span = agent.request_span(record.seq, spend);
        agent.since = now;

        if let Some((_, reply)) = record.event.recallable() {
            span.add_message(OUTPUT_MESSAGES, "assistant", &reply);
        }
        let error = if matches!(record.event, Event::Discarded { .. }) { Some("unusable_reply") } else { None };
        self.ended.push(span.closed(now, error));
    }
}
