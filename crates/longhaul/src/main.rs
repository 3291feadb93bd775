//! The `longhaul` command.

mod args;
mod chat;
mod commands;
mod eval;
mod protocols;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::args::Cli;

/// Only what is used of it takes memory. A debug build needs more than the usual 2 MB.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    longhaul_engine::supervise_if_asked();
    let mut arguments = Vec::from_iter(std::env::args_os());
    if arguments
        .first()
        .and_then(|program| std::path::Path::new(program).file_stem())
        .is_some_and(|name| name == "mla-agent")
    {
        arguments.insert(1, "mla".into());
    }
    let matches = Cli::command().get_matches_from(arguments);
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.deployment = args::deployment_flags(&matches);
    cli.json |= commands::is_detached();
    let json = cli.json;
    match run(cli) {
        Ok(code) => code,
        Err(error) if view::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            view::report(&error, json);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    // This thread prints, and may block on a slow terminal; the run itself goes on in a worker, and Ctrl+C is
    // heard by the other even while that one is busy.
    let executor = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let outcome = executor.block_on(Box::pin(commands::dispatch(cli)));
    // A read of the terminal, or a search that was cancelled, must not keep the process alive.
    executor.shutdown_background();
    outcome
}
