//! The `longhaul` command.

mod args;
mod chat;
mod commands;
mod context;
mod eval;
mod exit;
mod protocols;
mod view;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::args::Cli;

/// A debug build needs more than the usual 2 MB. Only the part of a stack that is used takes memory.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    longhaul_engine::supervise_if_asked();

    let args = parse_arguments();
    let json = args.json;
    match run(args) {
        Ok(code) => code,
        Err(error) if view::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            view::print_error(&error, json);
            ExitCode::FAILURE
        }
    }
}

fn parse_arguments() -> Cli {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    // Started through a link with InfiAgent's name, this is the `mla` command.
    let program_name = arguments.first().and_then(|program| Path::new(program).file_stem());
    if program_name.is_some_and(|name| name == "mla-agent") {
        arguments.insert(1, "mla".into());
    }

    let matches = Cli::command().get_matches_from(arguments);
    let mut args = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    args.deployment = args::deployment_flags(&matches);
    // The process that started a detached one reads its first event.
    if context::is_detached() {
        args.json = true;
    }
    args
}

fn run(args: Cli) -> anyhow::Result<ExitCode> {
    // This thread prints, and may block on a slow terminal. One worker drives the run, and the other handles Ctrl+C
    // even while the first is busy.
    let executor = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let outcome = executor.block_on(Box::pin(commands::dispatch(args)));
    // A read of the terminal, or a search that was cancelled, must not keep the process alive.
    executor.shutdown_background();
    outcome
}
