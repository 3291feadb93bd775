//! `mla --jsonl`: a run as InfiAgent's events on standard output, with responses read from standard input.

use std::io::BufRead;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use longhaul_core::text;
use longhaul_engine::admin::{self, new_run_id};
use longhaul_engine::events::{About, Event, Kind, QuestionKind};
use longhaul_engine::{Drive, Runtime, Status};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use crate::args::{MlaFlags, flags_to_repeat};
use crate::commands::is_question_open;
use crate::protocols::follow::{TurnClient, follow_turn};
use crate::view;

const PREVIEW_CHARACTERS: usize = 500;
const CALL_ID_RANDOM_CHARACTERS: usize = 6;
/// How often an open question is checked for an answer from another process.
const ANSWER_POLL: Duration = Duration::from_millis(300);

/// Prints the events of one invocation, each with its `call_id`.
pub(super) struct Printer {
    call_id: String,
    /// Cancels the turn, on Ctrl+C or when nobody is left to read the events.
    cancel: CancellationToken,
}

impl Printer {
    pub(super) fn new() -> Self {
        let seconds = jiff::Timestamp::now().as_second();
        let call_id = format!("c-{seconds}-{}", &new_run_id()[..CALL_ID_RANDOM_CHARACTERS]);
        Self { call_id, cancel: CancellationToken::new() }
    }

    pub(super) fn print_start(&self, workspace: &Path, args: &MlaFlags, run: &str) {
        self.print(json!({
            "type": "start",
            "project": workspace,
            "agent": args.agent_name,
            "task": args.user_input,
            "run": run,
        }));
        self.print(json!({"type": "progress", "phase": "execution", "pct": 0}));
    }

    pub(super) fn print_error(&self, error: &anyhow::Error) {
        let text = format!("{error:#}");
        self.print(json!({"type": "error", "text": text, "message": text}));
    }

    pub(super) fn print_end(&self, succeeded: bool, elapsed: Duration) {
        let status = if succeeded { "ok" } else { "error" };
        self.print(json!({"type": "end", "status": status, "duration_ms": elapsed.as_millis() as u64}));
    }

    fn print(&self, mut event: Value) {
        event["call_id"] = json!(self.call_id);
        if view::print_json(&event).is_err() {
            self.cancel.cancel();
        }
    }
}

/// Prints the turn and its result, and waits for the runs that it started in the background.
pub(super) async fn follow(printer: &Printer, runtime: &Runtime, drive: Drive, flags: &[String]) -> Result<Status> {
    let responses = spawn_stdin_reader(runtime.clone(), drive.run().to_owned());
    let cancel = printer.cancel.clone();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            cancel.cancel();
        }
    });

    let mut client = JsonlClient { printer, runtime, responses, artifacts: Vec::new() };
    let answer_flags = || flags_to_repeat(flags);
    let ending = follow_turn(runtime, drive, &answer_flags, &printer.cancel, &mut client).await?;

    let ok = ending.status == Status::Completed;
    printer.print(json!({"type": "result", "ok": ok, "summary": ending.result, "artifacts": client.artifacts}));
    if ending.status != Status::Cancelled {
        printer.cancel.run_until_cancelled(admin::finish_background_runs(runtime)).await;
    }
    Ok(ending.status)
}

/// Returns the responses that arrive on standard input.
fn spawn_stdin_reader(runtime: Runtime, run: String) -> UnboundedReceiver<Value> {
    let (sender, responses) = unbounded_channel();
    let executor = Handle::current();
    std::thread::spawn(move || read_stdin(&executor, &runtime, &run, &sender));
    responses
}

/// A `fresh_request` reloads the run. Any other JSON line is a response.
fn read_stdin(executor: &Handle, runtime: &Runtime, run: &str, responses: &UnboundedSender<Value>) {
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        let Ok(message) = serde_json::from_str::<Value>(&line) else { continue };
        if message["type"] == "fresh_request" {
            let _ = executor.block_on(runtime.reload(run, &[]));
        } else {
            let _ = responses.send(message);
        }
    }
}

struct JsonlClient<'a> {
    printer: &'a Printer,
    runtime: &'a Runtime,
    responses: UnboundedReceiver<Value>,
    /// The names of those that the turn has saved.
    artifacts: Vec<String>,
}

impl TurnClient for JsonlClient<'_> {
    async fn show(&mut self, event: &Event) {
        match &event.kind {
            Kind::Artifact { name, .. } => self.artifacts.push(name.clone()),
            // Clients of InfiAgent's earlier format learn of calls only from the text.
            Kind::ToolStarted { tool, .. } => {
                let text = format!("\n[{}] {tool}\n", event.agent.as_deref().unwrap_or_default());
                self.printer.print(json!({"type": "token", "agent": event.agent, "text": text}));
            }
            _ => {}
        }
        if let Some(translated) = translate(event) {
            self.printer.print(translated);
        }
    }

    async fn ask(&mut self, question: &Event, _: Option<&str>) -> Option<String> {
        // `respond` takes this id apart again.
        let id = format!("{}-{}", question.run, question.seq.unwrap_or_default());
        let request = translate_question(self.runtime, question, &id).await?;
        self.printer.print(request);

        loop {
            let received = tokio::time::timeout(ANSWER_POLL, self.responses.recv()).await;
            match received {
                Ok(Some(response)) if response["hil_id"] == id => {
                    return response["response"].as_str().map(str::to_owned);
                }
                Ok(Some(response)) if response["confirm_id"] == id => {
                    let answer = if response["approved"] == true { "yes" } else { "no" };
                    return Some(answer.to_owned());
                }
                Ok(Some(_)) => {}
                Ok(None) => return None,
                Err(_timeout) => {
                    // `respond` may have answered it from another process.
                    let is_open = is_question_open(self.runtime, question).await.ok()?;
                    if !is_open {
                        return Some(String::new());
                    }
                }
            }
        }
    }
}

/// The event in InfiAgent's format, if that has one for it.
fn translate(event: &Event) -> Option<Value> {
    let agent = &event.agent;
    let translated = match &event.kind {
        Kind::Delta { text, reasoning, .. } => {
            let kind = if *reasoning { "reasoning_token" } else { "token" };
            json!({"type": kind, "agent": agent, "text": text})
        }
        Kind::AgentStarted { task, .. } => json!({"type": "agent_start", "agent": agent, "task": task}),
        Kind::AgentFinished { status, .. } => {
            let status = if *status == Status::Completed { "success" } else { "error" };
            json!({"type": "agent_end", "agent": agent, "status": status})
        }
        Kind::Message { usage: Some(usage), .. } => json!({"type": "llm_end", "agent": agent, "usage": usage}),
        Kind::Checkpoint { text, usage, .. } => {
            json!({"type": "thinking_end", "agent": agent, "result": text, "usage": usage})
        }
        Kind::ToolStarted { tool, arguments, .. } => {
            json!({"type": "tool_call", "agent": agent, "name": tool, "tool_name": tool, "arguments": arguments})
        }
        Kind::ToolFinished { tool, ok, output, .. } => {
            let status = if *ok { "success" } else { "error" };
            let error = if *ok { None } else { Some(output) };
            json!({
                "type": "tool_result",
                "agent": agent,
                "name": tool,
                "tool_name": tool,
                "status": status,
                "output_preview": text::brief(output, PREVIEW_CHARACTERS),
                "error": error,
            })
        }
        Kind::Notice { text, about: None | Some(About::NoSandbox | About::ClockJumped), .. } | Kind::Error { text } => {
            json!({"type": "warn", "text": text})
        }
        _ => return None,
    };
    Some(translated)
}

async fn translate_question(runtime: &Runtime, question: &Event, id: &str) -> Option<Value> {
    let Kind::Question { kind, text, .. } = &question.kind else { return None };
    let (tool, arguments) = admin::call_asked_about(runtime, question).await.ok()?.unwrap_or_default();
    let run = runtime.find(Path::new(""), Some(&question.run)).await.ok()?;

    if *kind == QuestionKind::Ask {
        return Some(json!({
            "type": "human_in_loop",
            "hil_id": id,
            "title": question.agent,
            "message": text,
            "ui": {"type": "text"},
            "timeout_sec": null,
        }));
    }
    Some(json!({
        "type": "tool_confirmation",
        "confirm_id": id,
        "tool_name": tool,
        "arguments": arguments,
        "preview": text,
        "task_id": run.workspace,
    }))
}
