//! `mla`: InfiAgent's command line and its JSONL events, for the scripts and plug-ins that were written against them.

use std::io::BufRead;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use longhaul_core::text;
use longhaul_engine::events::{About, Event, Kind, QuestionKind};
use longhaul_engine::infiagent::{Import, data_root, system_named};
use longhaul_engine::{Continue, Drive, Ending, Error, Input, Runtime, Status, StoreError};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::attend::{Audience, attend};
use crate::commands::{Place, attend_in_terminal, may_need_repeating};
use crate::view;

const PREVIEW_CHARACTERS: usize = 500;

#[derive(Args)]
pub(crate) struct MlaFlags {
    #[command(subcommand)]
    action: Option<Action>,
    /// The workspace; it is made if it is missing
    #[arg(long = "task_id", value_name = "DIR")]
    task_id: Option<PathBuf>,
    /// The task; the same again, or /resume, continues an unfinished run
    #[arg(long = "user_input", value_name = "TEXT", allow_hyphen_values = true)]
    user_input: Option<String>,
    /// A library in the data root's agent_library, or one of Longhaul's systems
    #[arg(long = "agent_system", value_name = "NAME", default_value = "Researcher")]
    agent_system: String,
    #[arg(long = "agent_name", value_name = "NAME", default_value = "alpha_agent")]
    agent_name: String,
    /// Print events as JSON Lines, and read responses from standard input
    #[arg(long)]
    jsonl: bool,
    /// Open the chat
    #[arg(long)]
    cli: bool,
    /// Start a new run even if the last is unfinished
    #[arg(long)]
    force_new: bool,
    /// Whether tools run without asking, within the sandbox and the rules [default: true with --jsonl]
    #[arg(long, value_name = "true|false", value_parser = clap::builder::BoolishValueParser::new())]
    auto_mode: Option<bool>,
    /// Print the settings
    #[arg(long)]
    config_show: bool,
    /// Change one of Longhaul's settings; api_key and base_url are the default model's
    #[arg(long, num_args = 2, value_names = ["KEY", "VALUE"])]
    config_set: Vec<String>,
    /// Check the set-up, with one request to the model
    #[arg(long)]
    test: bool,
    /// A file, or a folder with system-add.md, whose text is added to the task
    #[arg(long, value_name = "PATH")]
    system_add_path: Option<PathBuf>,
    /// Above 0, an outage of the provider is waited out
    #[arg(long, value_name = "N", default_value_t = 0)]
    auto_resume_attempts: u32,
    #[arg(long, hide = true)]
    auto_resume_delay_sec: Option<String>,
    #[arg(long, hide = true)]
    config_file: Option<String>,
    #[arg(long, hide = true)]
    direct_tools: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Answer a question
    Respond { hil_id: String, text: String },
}

/// The system, the agent and the approvals that the flags ask for; and the data root's models, unless one is set up.
fn settings(place: &Place, given: &MlaFlags) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    if !place.config(&[])?.names_a_model() {
        flags = Import::read(Import::files_at(&data_root()))?.flags();
    }
    if given.agent_name != "alpha_agent" {
        flags.push(format!("agent={}", given.agent_name));
    }
    flags.push(format!("system={}", system_named(&given.agent_system)));
    flags.extend(
        given
            .auto_mode
            .or(given.jsonl.then_some(true))
            .map(|is_auto| format!("approve={}", if is_auto { "all" } else { "ask" })),
    );
    flags.extend((given.auto_resume_attempts > 0).then(|| "retry.wait=true".to_owned()));
    Ok(flags)
}

async fn begin(place: &Place, runtime: &Runtime, given: &MlaFlags, flags: &[String]) -> Result<Drive> {
    let mut task = given.user_input.clone().context("Give the task with --user_input, or open the chat with --cli.")?;
    let (is_resume, last) = (task.trim() == "/resume", runtime.runs(Some(&place.workspace), 1).await?.pop());
    if let Some(path) = &given.system_add_path {
        let file = if path.is_dir() { path.join("system-add.md") } else { path.clone() };
        task += &format!(
            "\n\n{}",
            text::decode(&std::fs::read(&file).with_context(|| format!("Cannot read {}", file.display()))?).0
        );
    }
    if let Some(last) = last.filter(|last| !given.force_new && (is_resume || !last.status.is_final())) {
        // The third event is the first message.
        if is_resume
            || last.status == Status::Running
            || runtime.text(&last.id, 3).await?.is_some_and(|first| first == task)
        {
            let flags = flags
                .iter()
                .filter(|flag| !flag.starts_with("system=") && !flag.starts_with("agent="))
                .cloned()
                .collect();
            return runtime
                .resume(&last.id, Continue::default().with_flags(flags))
                .await?
                .context("The run is at work.");
        }
    }
    if is_resume {
        bail!("This workspace has no run to resume.");
    }
    Ok(runtime.start(&place.workspace, &task, flags).await?)
}

pub(crate) async fn mla(mut place: Place, given: MlaFlags) -> Result<ExitCode> {
    if let Some(folder) = &given.task_id {
        std::fs::create_dir_all(folder).with_context(|| format!("Cannot make {}", folder.display()))?;
        place.workspace = folder.clone();
    }
    if let Some(Action::Respond { hil_id, text }) = given.action {
        let (run, seq) = hil_id.rsplit_once('-').context("Give the hil_id of a human_in_loop event.")?;
        let answer = Input::Answer { text, to: Some(seq.parse()?) };
        return Ok(place.runtime()?.post_answer(run, answer).await.map(|()| ExitCode::SUCCESS)?);
    } else if let [key, value] = &given.config_set[..] {
        let key = if ["api_key", "base_url", "temperature"].contains(&key.as_str()) {
            format!("model.{key}")
        } else {
            key.clone()
        };
        place.runtime()?.settings_file().set([(key.as_str(), value.as_str())])?;
        view::remark(&format!("Set {key}."));
        return Ok(ExitCode::SUCCESS);
    } else if given.config_show {
        return crate::commands::show_config(&place, settings(&place, &given)?);
    } else if given.test {
        return crate::commands::doctor(&place, &settings(&place, &given)?, true).await;
    } else if given.cli {
        let flags = settings(&place, &given)?;
        return crate::chat::chat(place, flags).await;
    }
    let (mut printer, start) = (Printer::new(), Instant::now());
    let outcome = async {
        let (runtime, flags) = (place.runtime()?, settings(&place, &given)?);
        let drive = begin(&place, &runtime, &given, &flags).await?;
        if !given.jsonl {
            return attend_in_terminal(&runtime, drive, &flags)
                .await
                .map(|code| if code == ExitCode::from(3) { ExitCode::FAILURE } else { code });
        }
        printer.print(json!({"type": "start", "project": place.workspace, "agent": given.agent_name, "task": given.user_input, "run": drive.run()}));
        printer.print(json!({"type": "progress", "phase": "execution", "pct": 0}));
        let ending = printer.follow(&runtime, drive, &flags).await;
        if let Ok(Ending { status, result, .. }) = &ending {
            printer.print(json!({"type": "result", "ok": *status == Status::Completed, "summary": result, "artifacts": printer.artifacts}));
            if *status != Status::Cancelled {
                printer.cancel.run_until_cancelled(runtime.finish_background_runs()).await;
            }
        }
        runtime.close().await;
        Ok(ExitCode::from(match ending?.status {
            Status::Completed => 0,
            Status::Cancelled => 130,
            _ => 1,
        }))
    };
    let code = outcome.await.unwrap_or_else(|error: anyhow::Error| {
        let text = format!("{error:#}");
        if given.jsonl {
            printer.print(json!({"type": "error", "text": text, "message": text}))
        } else {
            view::remark(&text)
        }
        ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Store(StoreError::Busy(_)))) { 2 } else { 1 })
    });
    if given.jsonl {
        let status = if code == ExitCode::SUCCESS { "ok" } else { "error" };
        printer.print(json!({"type": "end", "status": status, "duration_ms": start.elapsed().as_millis() as u64}));
    }
    Ok(code)
}

struct Printer {
    call_id: String,
    artifacts: Vec<String>,
    /// The run, and the responses on standard input.
    link: Option<(Runtime, mpsc::UnboundedReceiver<Value>)>,
    cancel: CancellationToken,
}

/// Names a question to whoever answers it, in this process or another.
fn question_id(question: &Event) -> String {
    format!("{}-{}", question.run, question.seq.unwrap_or_default())
}

impl Printer {
    fn new() -> Self {
        let call_id = format!("c-{}-{}", jiff::Timestamp::now().as_second(), &longhaul_engine::new_run_id()[..6]);
        Self { call_id, artifacts: Vec::new(), link: None, cancel: CancellationToken::new() }
    }

    /// With nobody left to read it, the turn is cancelled.
    fn print(&self, mut event: Value) {
        event["call_id"] = self.call_id.clone().into();
        if view::print_json(&event).is_err() {
            self.cancel.cancel();
        }
    }

    async fn follow(&mut self, runtime: &Runtime, drive: Drive, flags: &[String]) -> Result<Ending> {
        let ((sender, responses), cancel) = (mpsc::unbounded_channel(), self.cancel.clone());
        let (reloader, run, executor) = (runtime.clone(), drive.run().to_owned(), tokio::runtime::Handle::current());
        std::thread::spawn(move || {
            for message in std::io::stdin()
                .lock()
                .lines()
                .map_while(Result::ok)
                .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
            {
                if message["type"] == "fresh_request" {
                    let _ = executor.block_on(reloader.reload(&run, &[]));
                } else {
                    let _ = sender.send(message);
                }
            }
        });
        let interrupted = cancel.clone();
        tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| interrupted.cancel()) });
        self.link = Some((runtime.clone(), responses));
        let repeated = || flags.iter().filter(|flag| may_need_repeating(flag)).cloned().collect();
        Ok(attend(runtime, drive, &repeated, &cancel, self).await?)
    }
}

impl Audience for Printer {
    async fn show(&mut self, event: &Event) {
        let agent = &event.agent;
        self.print(match &event.kind {
            Kind::Delta { text, reasoning, .. } => json!({"type": if *reasoning { "reasoning_token" } else { "token" }, "agent": agent, "text": text}),
            Kind::AgentStarted { task, .. } => json!({"type": "agent_start", "agent": agent, "task": task}),
            Kind::AgentFinished { status, .. } => json!({"type": "agent_end", "agent": agent, "status": if *status == Status::Completed { "success" } else { "error" }}),
            Kind::Message { usage: Some(usage), .. } => json!({"type": "llm_end", "agent": agent, "usage": usage}),
            Kind::Checkpoint { text, usage, .. } => json!({"type": "thinking_end", "agent": agent, "result": text, "usage": usage}),
            Kind::ToolStarted { tool, arguments, .. } => {
                // Clients of the earlier format learn of calls only from the text.
                self.print(json!({"type": "token", "agent": agent, "text": format!("\n[{}] {tool}\n", agent.as_deref().unwrap_or_default())}));
                json!({"type": "tool_call", "agent": agent, "name": tool, "tool_name": tool, "arguments": arguments})
            }
            Kind::ToolFinished { tool, ok, output, .. } => {
                let (preview, status) = (text::brief(output, PREVIEW_CHARACTERS), if *ok { "success" } else { "error" });
                json!({"type": "tool_result", "agent": agent, "name": tool, "tool_name": tool, "status": status, "output_preview": preview, "error": (!ok).then_some(output)})
            }
            Kind::Artifact { name, .. } => return self.artifacts.push(name.clone()),
            Kind::Notice { text, about: None | Some(About::NoSandbox | About::ClockJumped), .. } | Kind::Error { text } => json!({"type": "warn", "text": text}),
            _ => return,
        });
    }

    async fn ask(&mut self, question: &Event, _: Option<&str>) -> Option<String> {
        let (Kind::Question { kind, text, .. }, id) = (&question.kind, question_id(question)) else {
            return None;
        };
        let runtime = &self.link.as_ref()?.0;
        let (tool, arguments) = runtime.call_in_question(question).await.ok()?.unwrap_or_default();
        let workspace = runtime.find("".as_ref(), Some(&question.run)).await.ok()?.workspace;
        self.print(if *kind == QuestionKind::Ask {
            json!({"type": "human_in_loop", "hil_id": id, "title": question.agent, "message": text, "ui": {"type": "text"}, "timeout_sec": null})
        } else {
            json!({"type": "tool_confirmation", "confirm_id": id, "tool_name": tool, "arguments": arguments, "preview": text, "task_id": workspace})
        });
        let (runtime, responses) = self.link.as_mut()?;
        loop {
            match tokio::time::timeout(std::time::Duration::from_millis(300), responses.recv()).await {
                Ok(Some(given)) if given["hil_id"] == id => return given["response"].as_str().map(str::to_owned),
                Ok(Some(given)) if given["confirm_id"] == id => {
                    return Some(if given["approved"] == true { "yes" } else { "no" }.to_owned());
                }
                Ok(Some(_)) => {}
                Ok(None) => return None,
                // `respond` has answered it from another process.
                Err(_) if !crate::commands::is_open(runtime, question).await.ok()? => return Some(String::new()),
                Err(_) => {}
            }
        }
    }
}
