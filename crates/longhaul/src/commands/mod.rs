//! What each command does.

mod artifacts;
mod config;
mod demo;
mod doctor;
mod export;
mod history;
mod live;
mod mcp;
mod rewind;
mod schedule;
mod serve;
mod shown;
mod skills;
mod stats;
mod storage;
mod systems;
mod tasks;
mod trust;
mod turn;

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use longhaul_core::text;
use longhaul_engine::{Config, Continue, Input, Runtime};

pub(crate) use self::config::show_config;
pub(crate) use self::doctor::doctor;
pub(crate) use self::trust::offer_trust;
pub(crate) use self::turn::{attend_in_terminal, is_open};
use crate::args::{Cli, Command, ContinueFlags, DriveFlags, McpAction};
use crate::view;

/// More than any message may be, so that the refusal can say why.
const MOST_INPUT_BYTES: u64 = 4 << 20;

/// Where a command works, and how it prints.
pub(crate) struct Place {
    pub(crate) home: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) json: bool,
    is_detached: bool,
    /// The flags that choose the store and the cluster.
    deployment: Vec<String>,
}

impl Place {
    pub(crate) fn runtime(&self) -> Result<Runtime> {
        Ok(Runtime::open_with(&self.home, &self.deployment)?)
    }

    pub(crate) fn config(&self, flags: &[String]) -> Result<Config> {
        Ok(Config::load(&self.home, &self.workspace, &[self.with_deployment(flags)])?)
    }

    fn with_deployment(&self, flags: &[String]) -> Vec<String> {
        [&self.deployment, flags].concat()
    }

    /// Ends a command that has no result but that it was done.
    fn acknowledge(&self, text: &str, as_json: &serde_json::Value) -> Result<ExitCode> {
        if self.json {
            view::print_json(as_json)?
        } else {
            view::remark(text)
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub(crate) fn is_detached() -> bool {
    std::env::var_os(live::DETACHED).is_some()
}

/// Whether a flag may hold a key, which is not stored with its run and so must be given with every turn.
pub(crate) fn may_need_repeating(flag: &str) -> bool {
    ["model", "providers", "web.api_key", "mcp_servers", "traces"].iter().any(|section| flag.starts_with(section))
}

pub(crate) async fn dispatch(Cli { command, settings, workspace, json, deployment }: Cli) -> Result<ExitCode> {
    let (home, is_detached, chat_flags) = (longhaul_engine::default_home()?, is_detached(), settings.into_flags());
    let place =
        Place { home, workspace: workspace.clone().unwrap_or_else(|| ".".into()), json, is_detached, deployment };
    let Some(command) = command else { return crate::chat::chat(place, chat_flags).await };
    if !chat_flags.is_empty() {
        <Cli as clap::CommandFactory>::command()
            .error(clap::error::ErrorKind::ArgumentConflict, "flags follow the command")
            .exit();
    }
    let continuing = |input: Input, ContinueFlags { drop_last, drop_hooks, drive }| {
        Continue::new(input).with_flags(drive.settings.into_flags()).dropping_last(drop_last).dropping_hooks(drop_hooks)
    };
    match command {
        Command::Run { how: DriveFlags { detach: true, .. }, .. }
        | Command::Answer { how: DriveFlags { detach: true, .. }, .. }
        | Command::Resume { how: ContinueFlags { drive: DriveFlags { detach: true, .. }, .. }, .. }
        | Command::Send { how: ContinueFlags { drive: DriveFlags { detach: true, .. }, .. }, .. }
            if !is_detached =>
        {
            offer_trust(&place).await?;
            live::detach(&place)
        }
        Command::Demo { name, settings } => demo::demo(place, &name, workspace.is_some(), settings.into_flags()).await,
        Command::Run { task, how } => turn::start(&place, &or_standard_input(task)?, &how.settings.into_flags()).await,
        Command::Resume { run, how } => turn::resume(&place, run, continuing(Input::Nothing, how)).await,
        Command::Send { words, how } => {
            let (run, text) = words.into_run_and_text();
            turn::resume(&place, run, continuing(Input::Message(or_standard_input(text)?), how)).await
        }
        Command::Answer { words, to, how } => {
            let (run, text) = words.into_run_and_text();
            let input = Input::Answer { text: or_standard_input(text)?, to };
            turn::resume(&place, run, continuing(input, ContinueFlags { drop_last: 0, drop_hooks: false, drive: how }))
                .await
        }
        Command::Questions { run } => live::questions(&place, run).await,
        Command::Artifacts { run, flags } => artifacts::artifacts(&place, run, flags).await,
        Command::Systems { action } => systems::systems(&place, action),
        Command::Skills { action } => skills::skills(&place, action),
        Command::Acp { settings } => crate::protocols::acp::serve(&place, settings.into_flags()).await,
        Command::Mla(flags) => crate::protocols::mla::mla(place, flags).await,
        Command::Eval(flags) => crate::eval::eval(&place, flags).await,
        Command::Mcp { action: Some(McpAction::Serve { settings }) } => {
            crate::protocols::mcp::serve(&place, settings.into_flags()).await
        }
        Command::Mcp { action } => mcp::mcp(&place, action).await,
        Command::Tasks { action } => tasks::tasks(&place, action).await,
        Command::Schedule { action } => schedule::schedule(&place, action).await,
        Command::Serve(flags) => serve::serve(&place, flags).await,
        Command::Worker(flags) => serve::worker(&place, flags).await,
        Command::Backup { folder, .. } => storage::backup(&place, folder).await,
        Command::Migrate(_) => storage::migrate(&place).await,
        Command::Stats { by, days, here } => stats::stats(&place, &by, days, here).await,
        Command::Watch { run } => live::watch(&place, run).await,
        Command::Cancel { run } => live::cancel(&place, run).await,
        Command::Reload { run, settings } => live::reload(&place, run, &settings.into_flags()).await,
        Command::Diff { run, from } => rewind::diff(&place, run, from).await,
        Command::Rewind { run, to } => rewind::rewind(&place, run, to).await,
        Command::Fork { run, at, into } => rewind::fork(&place, run, at, into.as_deref()).await,
        Command::Export { run, format } => export::export(&place, run, format).await,
        Command::Trust { list, revoke } => trust::trust(&place, list, revoke),
        Command::Runs { all, limit } => history::runs(&place, all, limit).await,
        Command::Show { run, event } => history::show(&place, run, event).await,
        Command::Search { words, limit } => history::search(&place, &words.join(" "), limit).await,
        Command::Delete { run, yes } => history::delete(&place, run, yes).await,
        Command::Config { action, settings } => config::config(&place, action, settings.into_flags()),
        Command::Doctor { online, settings } => doctor(&place, &settings.into_flags(), online).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut <Cli as clap::CommandFactory>::command(), "longhaul", &mut script);
            view::print_line(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn or_standard_input(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MOST_INPUT_BYTES).read_to_end(&mut bytes).context("Cannot read standard input")?;
    Ok(text::decode(&bytes).0.trim_end().to_owned())
}
