//! A run as spans, named by OpenTelemetry's conventions for generative AI.
//!
//! A span's id is the `seq` of the event that opens it, so it is the same in every process that takes the run up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::View;
use crate::event::{Event, Record, Seq, Spend, Status};
use crate::ids::{ROOT, split_label};
use crate::system::TOOLS;
use crate::text;

const CONTENT_TOKENS: u64 = 4000;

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
    /// Those that have ended, for the reader to take.
    #[serde(skip)]
    pub ended: Vec<Span>,
    system: String,
    turn: Option<Span>,
    agents: BTreeMap<String, Open>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Open {
    span: Span,
    /// The time of its last event, at which its next request began.
    since: i64,
    calls: BTreeMap<String, Span>,
}

impl Span {
    fn new(seq: Seq, parent: Option<u64>, operation: &str, subject: &str, start: i64) -> Self {
        // One event can open a turn and an agent.
        let id = 2 * seq + u64::from(parent.is_none());
        let span = Self { id, parent, name: format!("{operation} {subject}"), start, ..Self::default() };
        span.with("gen_ai.operation.name", operation).with("longhaul.seq", seq)
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.attributes.push((key.to_owned(), value.into()));
        self
    }

    fn saying(mut self, key: &str, role: &str, said: &str) -> Self {
        let part = json!({"type": "text", "content": text::head(said, CONTENT_TOKENS)});
        let mut message = json!({"role": role, "parts": [part]});
        if role == "assistant" {
            message["finish_reason"] = "stop".into();
        }
        self.content.extend((!said.is_empty()).then(|| (key.to_owned(), json!([message]).to_string())));
        self
    }

    fn closed(self, end: i64, error: Option<&str>) -> Self {
        let span = Self { end: end.max(self.start), failed: error.is_some(), ..self };
        error.into_iter().fold(span, |span, error| span.with("error.type", error))
    }

    fn concluded(self, end: i64, status: Status, result: &str) -> Self {
        let span = self.with("longhaul.status", status.name()).saying("gen_ai.output.messages", "assistant", result);
        span.closed(end, (status != Status::Completed).then(|| status.name()))
    }
}

fn request(seq: Seq, open: &Open, Spend { model, usage, .. }: &Spend) -> Span {
    let (provider, model) = match model.split_once(':') {
        // The rest is a path.
        Some((kind @ ("script" | "local"), _)) => (kind, kind),
        Some(("gemini", id)) => ("gcp.gemini", id),
        Some(named) => named,
        None => ("openai", model.as_str()),
    };
    let span = Span { is_client: true, ..Span::new(seq, Some(open.span.id), "chat", model, open.since) }
        .with("gen_ai.provider.name", provider)
        .with("gen_ai.request.model", model)
        .with("gen_ai.usage.input_tokens", usage.input_tokens)
        .with("gen_ai.usage.output_tokens", usage.output_tokens)
        .with("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens)
        .with("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens);
    usage.cost.into_iter().fold(span, |span, cost| span.with("longhaul.cost", cost))
}

fn call(seq: Seq, open: &Open, tool: &str, id: &str, start: i64) -> Span {
    Span::new(seq, Some(open.span.id), "execute_tool", tool, start)
        .with("gen_ai.tool.name", tool)
        .with("gen_ai.tool.call.id", id)
}

impl Trace {
    fn turn(&mut self, seq: Seq, now: i64) -> &mut Span {
        let system = &self.system;
        self.turn.get_or_insert_with(|| {
            Span::new(seq, None, "invoke_workflow", system, now).with("gen_ai.workflow.name", system.as_str())
        })
    }

    fn close_agent(&mut self, key: &str, now: i64, status: Status, result: &str) {
        if let Some(Open { span, calls, .. }) = self.agents.remove(key) {
            self.ended.extend(calls.into_values().map(|call| call.closed(now, Some("cancelled"))));
            self.ended.push(span.concluded(now, status, result));
        }
    }

    /// An agent that a cancellation has closed is opened again by its next event.
    fn agent(&mut self, seq: Seq, now: i64, label: &str, event: &Event) -> &mut Open {
        let ((name, key), turn) = (split_label(label), self.turn(seq, now).id);
        let assignment = if let Event::AgentStarted { assignment, .. } = event { assignment.as_deref() } else { None };
        let above = assignment.map_or(ROOT, |given| &given.parent);
        let parent = self.agents.get(above).filter(|_| key != ROOT).map_or(turn, |above| above.span.id);
        self.agents.entry(key.to_owned()).or_insert_with(|| {
            // Apart from the ids of requests and calls, which the same event may open.
            let span = Span { id: 2 * seq + (1 << 62), ..Span::new(seq, Some(parent), "invoke_agent", name, now) };
            let span = span.with("gen_ai.agent.name", name).with("gen_ai.agent.id", label);
            let span = span.saying("gen_ai.input.messages", "user", assignment.map_or("", |given| &given.task));
            Open { span, since: now, calls: BTreeMap::new() }
        })
    }
}

impl View for Trace {
    const NAME: &str = "trace";
    const VERSION: u32 = 1;

    fn apply(&mut self, Record { seq, time, agent, event }: &Record) {
        let (seq, now, label) = (*seq, time.as_millisecond(), agent.as_deref().unwrap_or_default());
        match event {
            Event::RunStarted { setup, .. } | Event::Reconfigured { setup, .. } => {
                self.system = setup.system.name.clone()
            }
            Event::Resumed => self.agents.values_mut().for_each(|open| open.since = now),
            Event::Said { text, .. } => {
                let turn = self.turn(seq, now);
                if turn.content.is_empty() {
                    *turn = std::mem::take(turn).saying("gen_ai.input.messages", "user", text);
                }
            }
            Event::TurnEnded(ending) if ending.status.is_final() || ending.status == Status::Cancelled => {
                for key in Vec::from_iter(self.agents.keys().cloned()) {
                    self.close_agent(&key, now, Status::Cancelled, "");
                }
                self.ended.extend(self.turn.take().map(|turn| turn.concluded(now, ending.status, &ending.result)));
            }
            Event::AgentFinished { status, result, .. } => self.close_agent(split_label(label).1, now, *status, result),
            Event::AgentStarted { .. } => drop(self.agent(seq, now, label, event)),
            Event::ToolStarted { call: id, tool, arguments, .. } => {
                let open = self.agent(seq, now, label, event);
                let mut span = call(seq, open, tool, id, now);
                let arguments = json!(arguments).to_string();
                span.content
                    .push(("gen_ai.tool.call.arguments".to_owned(), text::head(&arguments, CONTENT_TOKENS).to_owned()));
                open.calls.insert(id.clone(), span);
            }
            Event::ToolFinished { call: id, tool, output, .. } => {
                let open = self.agent(seq, now, label, event);
                // The name in a call that never started may be anything that the model made up.
                let named = if TOOLS.is_built_in(tool) { tool } else { "unknown" };
                let mut span = open.calls.remove(id).unwrap_or_else(|| call(seq, open, named, id, now));
                span.content
                    .push(("gen_ai.tool.call.result".to_owned(), text::head(&output.text, CONTENT_TOKENS).to_owned()));
                open.since = now;
                self.ended.push(span.closed(now, output.is_error.then_some("tool_error")));
            }
            _ => {}
        }
        if let Some(spend) = event.spend() {
            let open = self.agent(seq, now, label, event);
            let (said, span) = (event.recallable().unwrap_or_default().1, request(seq, open, spend));
            open.since = now;
            let error = matches!(event, Event::Discarded { .. }).then_some("unusable_reply");
            self.ended.push(span.saying("gen_ai.output.messages", "assistant", &said).closed(now, error));
        }
    }
}
