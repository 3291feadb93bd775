//! `mla`: InfiAgent's command line, for the scripts and plug-ins that were written against it.

mod jsonl;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use longhaul_core::text;
use longhaul_engine::events::Seq;
use longhaul_engine::infiagent::{Import, data_root, system_named};
use longhaul_engine::{Continue, Drive, Error, Input, RunSummary, Runtime, Status, StoreError, admin};

use self::jsonl::Printer;
use crate::args::{MlaAction, MlaFlags};
use crate::commands::{doctor, follow_in_terminal, show_config};
use crate::context::CliContext;
use crate::{exit, view};

/// InfiAgent's usual entry agent, which stands for the entry of whatever system is chosen.
const DEFAULT_AGENT: &str = "alpha_agent";
/// The keys that `--config-set` takes for those of the default model.
const MODEL_KEYS: [&str; 3] = ["api_key", "base_url", "temperature"];
/// The event that holds a run's first message.
const FIRST_MESSAGE_SEQ: Seq = 3;
/// Another process drives the run.
const EXIT_BUSY: u8 = 2;

pub(crate) async fn mla(mut cli: CliContext, args: MlaFlags) -> Result<ExitCode> {
    if let Some(folder) = &args.task_id {
        std::fs::create_dir_all(folder).with_context(|| format!("Cannot make {}", folder.display()))?;
        cli.workspace = folder.clone();
    }

    if let Some(MlaAction::Respond { hil_id, text }) = &args.action {
        respond(&cli, hil_id, text).await
    } else if let [key, value] = args.config_set.as_slice() {
        set_config(&cli, key, value)
    } else if args.config_show {
        show_config(&cli, settings(&cli, &args)?)
    } else if args.test {
        doctor(&cli, &settings(&cli, &args)?, true).await
    } else if args.cli {
        let flags = settings(&cli, &args)?;
        crate::chat::chat(cli, flags).await
    } else if args.jsonl {
        Ok(run_as_jsonl(&cli, &args).await)
    } else {
        Ok(run_in_terminal(&cli, &args).await)
    }
}

async fn respond(cli: &CliContext, hil_id: &str, text: &str) -> Result<ExitCode> {
    let (run, seq) = hil_id.rsplit_once('-').context("Give the hil_id of a human_in_loop event.")?;
    let answer = Input::Answer { text: text.to_owned(), to: Some(seq.parse()?) };
    admin::post_answer(&cli.runtime()?, run, answer).await?;
    Ok(ExitCode::SUCCESS)
}

fn set_config(cli: &CliContext, key: &str, value: &str) -> Result<ExitCode> {
    let key = if MODEL_KEYS.contains(&key) { format!("model.{key}") } else { key.to_owned() };
    admin::settings_file(&cli.runtime()?).set([(key.as_str(), value)])?;
    view::remark(&format!("Set {key}."));
    Ok(ExitCode::SUCCESS)
}

/// The system, the agent and the approvals that `args` ask for, as `KEY=VALUE`. If no model is set up, the models come
/// from InfiAgent's data root.
fn settings(cli: &CliContext, args: &MlaFlags) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    if !cli.config(&[])?.names_a_model() {
        flags = Import::read(Import::files_at(&data_root()))?.flags();
    }
    if args.agent_name != DEFAULT_AGENT {
        flags.push(format!("agent={}", args.agent_name));
    }
    flags.push(format!("system={}", system_named(&args.agent_system)));
    match args.auto_mode {
        Some(true) => flags.push("approve=all".to_owned()),
        Some(false) => flags.push("approve=ask".to_owned()),
        None if args.jsonl => flags.push("approve=all".to_owned()),
        None => {}
    }
    if args.auto_resume_attempts > 0 {
        flags.push("retry.wait=true".to_owned());
    }
    Ok(flags)
}

async fn run_in_terminal(cli: &CliContext, args: &MlaFlags) -> ExitCode {
    match drive_in_terminal(cli, args).await {
        // InfiAgent has no exit code for a run that has only stopped.
        Ok(code) if code == ExitCode::from(exit::STOPPED) => ExitCode::FAILURE,
        Ok(code) => code,
        Err(error) => {
            view::remark(&format!("{error:#}"));
            exit_code_for(&error)
        }
    }
}

async fn drive_in_terminal(cli: &CliContext, args: &MlaFlags) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let flags = settings(cli, args)?;
    let drive = start_or_resume(cli, &runtime, args, &flags).await?;
    follow_in_terminal(&runtime, drive, &flags).await
}

/// The events close with `end`, whatever happens.
async fn run_as_jsonl(cli: &CliContext, args: &MlaFlags) -> ExitCode {
    let printer = Printer::new();
    let started = Instant::now();
    let code = match drive_as_jsonl(cli, args, &printer).await {
        Ok(Status::Completed) => ExitCode::SUCCESS,
        Ok(Status::Cancelled) => ExitCode::from(exit::CANCELLED),
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            printer.print_error(&error);
            exit_code_for(&error)
        }
    };
    printer.print_end(code == ExitCode::SUCCESS, started.elapsed());
    code
}

async fn drive_as_jsonl(cli: &CliContext, args: &MlaFlags, printer: &Printer) -> Result<Status> {
    let runtime = cli.runtime()?;
    let flags = settings(cli, args)?;
    let drive = start_or_resume(cli, &runtime, args, &flags).await?;

    printer.print_start(&cli.workspace, args, drive.run());
    let status = jsonl::follow(printer, &runtime, drive, &flags).await;
    runtime.close().await;
    status
}

fn exit_code_for(error: &anyhow::Error) -> ExitCode {
    match error.downcast_ref::<Error>() {
        Some(Error::Store(StoreError::Busy(_))) => ExitCode::from(EXIT_BUSY),
        _ => ExitCode::FAILURE,
    }
}

/// Resumes the workspace's latest run if the task is `/resume`, or if that run is unfinished and has the same task.
async fn start_or_resume(cli: &CliContext, runtime: &Runtime, args: &MlaFlags, flags: &[String]) -> Result<Drive> {
    let mut task = args.user_input.clone().context("Give the task with --user_input, or open the chat with --cli.")?;
    let asks_to_resume = task.trim() == "/resume";
    let latest = runtime.runs(Some(&cli.workspace), 1).await?.pop();
    if let Some(path) = &args.system_add_path {
        task += &format!("\n\n{}", read_system_add(path)?);
    }

    if let Some(latest) = latest
        && !args.force_new
        && (asks_to_resume || is_continued_by(runtime, &latest, &task).await?)
    {
        // A run keeps the system and the agent that it has.
        let mut flags = flags.to_vec();
        flags.retain(|flag| !flag.starts_with("system=") && !flag.starts_with("agent="));
        let drive = runtime.resume(&latest.id, Continue::default().with_flags(flags)).await?;
        return drive.context("The run is at work.");
    }
    if asks_to_resume {
        bail!("This workspace has no run to resume.");
    }
    Ok(runtime.start(&cli.workspace, &task, flags).await?)
}

/// A run that is at work counts whatever its task, so that a second one is not started beside it.
async fn is_continued_by(runtime: &Runtime, run: &RunSummary, task: &str) -> Result<bool> {
    if run.status.is_final() {
        return Ok(false);
    }
    if run.status == Status::Running {
        return Ok(true);
    }
    let first_message = runtime.text(&run.id, FIRST_MESSAGE_SEQ).await?;
    Ok(first_message.as_deref() == Some(task))
}

/// The text that `--system-add-path` adds to the task.
fn read_system_add(path: &Path) -> Result<String> {
    let file = if path.is_dir() { path.join("system-add.md") } else { path.to_owned() };
    let bytes = std::fs::read(&file).with_context(|| format!("Cannot read {}", file.display()))?;
    let (decoded, _) = text::decode(&bytes);
    Ok(decoded.into_owned())
}
