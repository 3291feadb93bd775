//! What each command does.

mod artifacts;
mod ask;
mod attendance;
mod blame;
mod chatgpt;
mod config;
mod demo;
mod doctor;
mod export;
mod history;
mod interrupts;
mod live;
mod mcp;
mod notify;
mod packages;
mod recap;
mod rewind;
mod schedule;
mod serve;
mod setup;
mod shown;
mod sign_in;
mod skills;
mod stats;
mod storage;
mod systems;
mod tasks;
mod trust;
mod turn;

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap::error::ErrorKind;
use longhaul_core::text;
use longhaul_engine::{Continue, Input};

pub(crate) use self::attendance::attendance_flag;
pub(crate) use self::config::show_config;
pub(crate) use self::doctor::doctor;
pub(crate) use self::notify::NO_CHANNEL;
pub(crate) use self::trust::offer_trust;
pub(crate) use self::turn::{follow_in_terminal, is_question_open};
use crate::args::{Cli, Command, ContinueFlags, LoginService, McpAction};
use crate::context::{CliContext, is_detached};
use crate::{protocols, view};

/// More than a message may hold, so that a longer one reaches the engine, which says why it is refused.
const MAX_INPUT_BYTES: u64 = 4 << 20;

pub(crate) async fn dispatch(args: Cli) -> Result<ExitCode> {
    let workspace_is_given = args.workspace.is_some();
    let cli = CliContext {
        home: longhaul_engine::default_home()?,
        workspace: args.workspace.unwrap_or_else(|| ".".into()),
        json: args.json,
        deployment: args.deployment,
    };

    let chat_flags = args.settings.into_flags();
    let Some(command) = args.command else {
        if args.setup {
            return setup::setup(&cli, &chat_flags).await;
        }
        return crate::chat::chat(cli, chat_flags).await;
    };
    if args.setup || !chat_flags.is_empty() {
        Cli::command().error(ErrorKind::ArgumentConflict, "flags follow the command").exit();
    }
    if command.detaches() && !is_detached() {
        offer_trust(&cli).await?;
        return live::detach(&cli);
    }

    match command {
        Command::Demo { name, settings } => demo::demo(cli, &name, workspace_is_given, settings.into_flags()).await,
        Command::Run { task, flags } => {
            let task = text_or_stdin(task.or_else(|| flags.settings.goal.clone()).unwrap_or_default())?;
            turn::start(&cli, &task, &flags.settings.into_flags()).await
        }
        Command::Resume { run, flags } => turn::resume(&cli, run, continue_with(Input::Nothing, flags)).await,
        Command::Send { message, flags } => {
            let (run, text) = message.split();
            let input = Input::Message(text_or_stdin(text)?);
            turn::resume(&cli, run, continue_with(input, flags)).await
        }
        Command::Answer { message, to, flags } => {
            let (run, text) = message.split();
            let input = Input::Answer { text: text_or_stdin(text)?, to };
            turn::resume(&cli, run, Continue::new(input).with_flags(flags.settings.into_flags())).await
        }
        Command::Questions { run } => live::questions(&cli, run).await,
        Command::Artifacts { run, flags } => artifacts::artifacts(&cli, run, flags).await,
        Command::Systems { action } => systems::systems(&cli, action),
        Command::Skills { action } => skills::skills(&cli, action),
        Command::Acp { settings, setup: true } => setup::setup(&cli, &settings.into_flags()).await,
        Command::Acp { settings, setup: false } => protocols::acp::serve(&cli, settings.into_flags()).await,
        Command::Mla(flags) => protocols::mla::mla(cli, flags).await,
        Command::Eval(flags) => crate::eval::eval(&cli, flags).await,
        Command::Mcp { action: Some(McpAction::Serve { settings }) } => {
            protocols::mcp::serve(&cli, settings.into_flags()).await
        }
        Command::Mcp { action } => mcp::mcp(&cli, action).await,
        Command::Login { service: LoginService::Chatgpt, no_browser, new_account } => {
            chatgpt::login(&cli, !no_browser, new_account).await
        }
        Command::Logout { service: LoginService::Chatgpt } => chatgpt::logout(&cli).await,
        Command::Tasks { action } => tasks::tasks(&cli, action).await,
        Command::Schedule { action } => schedule::schedule(&cli, action).await,
        Command::Serve(flags) => serve::serve(&cli, flags).await,
        Command::Worker(flags) => serve::worker(&cli, flags).await,
        Command::Backup { folder, .. } => storage::backup(&cli, folder).await,
        Command::Migrate(_) => storage::migrate(&cli).await,
        Command::Stats(flags) => stats::stats(&cli, flags).await,
        Command::Watch { run } => live::watch(&cli, run).await,
        Command::Cancel { run } => live::cancel(&cli, run).await,
        Command::Reload { run, settings } => live::reload(&cli, run, &settings.into_flags()).await,
        Command::Recap { run } => recap::recap(&cli, run).await,
        Command::Blame { place } => blame::blame(&cli, &place).await,
        Command::Ask { question, settings } => {
            let (run, text) = question.split();
            ask::ask(&cli, run, &text_or_stdin(text)?, &settings.into_flags()).await
        }
        Command::Notify { action } => notify::notify(&cli, action).await,
        Command::Diff { run, from, stat } => rewind::diff(&cli, run, from, stat).await,
        Command::Rewind { run, to } => rewind::rewind(&cli, run, to).await,
        Command::Fork { run, at, into } => rewind::fork(&cli, run, at, into.as_deref()).await,
        Command::Export { run, format } => export::export(&cli, run, format).await,
        Command::Trust { list, revoke } => trust::trust(&cli, list, revoke),
        Command::Runs { all, limit } => history::runs(&cli, all, limit).await,
        Command::Show { run, context: true, agent, .. } => history::show_context(&cli, run, agent.as_deref()).await,
        Command::Show { run, event, .. } => history::show(&cli, run, event).await,
        Command::Search { words, limit } => history::search(&cli, &words.join(" "), limit).await,
        Command::Delete { run, yes } => history::delete(&cli, run, yes).await,
        Command::Config { action, settings } => config::config(&cli, action, settings.into_flags()),
        Command::Doctor { online, settings } => doctor(&cli, &settings.into_flags(), online).await,
        Command::Completions { shell } => completions(shell),
    }
}

fn continue_with(input: Input, flags: ContinueFlags) -> Continue {
    Continue::new(input)
        .with_flags(flags.drive.settings.into_flags())
        .dropping_last(flags.drop_last)
        .dropping_hooks(flags.drop_hooks)
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "longhaul", &mut script);
    view::print_line(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}

/// The argument itself, or all of standard input if the argument is `-`.
fn text_or_stdin(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).context("Cannot read standard input")?;
    let (decoded, _) = text::decode(&bytes);
    Ok(decoded.trim_end().to_owned())
}
