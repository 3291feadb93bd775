//! `serve` and `worker`: the processes that run until they are stopped.

use std::process::ExitCode;

use anyhow::Result;
use longhaul_server::{Options, Server};
use serde_json::json;

use crate::args::{ServeFlags, WorkerFlags};
use crate::context::CliContext;
use crate::view;

pub(super) async fn serve(cli: &CliContext, flags: ServeFlags) -> Result<ExitCode> {
    let mut options = Options::new(cli.home.clone(), cli.workspace.clone());
    options.host = flags.host;
    options.port = flags.port;
    options.public_urls = flags.public_url;
    options.reset_owner = flags.reset_owner;
    options.flags = cli.with_deployment(&flags.settings.into_flags());
    options.owner_token = owner_token();

    raise_open_file_limit();
    let stop = stop_signal()?;
    let server = Server::bind(options).await?;
    announce(&server, cli.json)?;
    server.run(stop).await?;
    Ok(ExitCode::SUCCESS)
}

fn owner_token() -> Option<String> {
    let variable = std::env::var("LONGHAUL_TOKEN").ok()?;
    let token = variable.trim();
    if token.is_empty() { None } else { Some(token.to_owned()) }
}

fn announce(server: &Server, as_json: bool) -> Result<()> {
    if as_json {
        let addresses = json!({"url": server.url(), "address": server.address(), "setup_link": server.setup_link()});
        view::print_json(&addresses)?;
    } else {
        let then = if server.is_clustered() { "on the workers" } else { "at the next start" };
        view::remark(&format!("Longhaul is at {}. Ctrl+C stops it; its runs carry on {then}.", server.url()));
        if let Some(link) = server.setup_link() {
            view::remark(&format!("Open this link to choose the owner's name and password. It works once:\n  {link}"));
        }
    }
    if !server.address().ip().is_loopback() {
        view::remark("Other machines can reach this port, and it has no encryption. Put a proxy with HTTPS in front.");
    }
    Ok(())
}

#[cfg(feature = "cluster")]
pub(super) async fn worker(cli: &CliContext, flags: WorkerFlags) -> Result<ExitCode> {
    let mut options = Options::new(cli.home.clone(), cli.workspace.clone());
    options.flags = cli.with_deployment(&flags.settings.into_flags());
    let mut queues = flags.queue;
    queues.sort();
    queues.dedup();

    let text = format!(
        "Working on {}, {} runs at a time. Ctrl+C hands them to other workers.",
        queues.join(", "),
        flags.slots
    );
    let as_json = json!({"queues": queues, "slots": flags.slots});
    let on_ready = || {
        let _ = cli.acknowledge(&text, &as_json);
    };

    let duty = longhaul_cluster::WorkerConfig { queues, slots: flags.slots.into(), drain: flags.drain.0 };
    raise_open_file_limit();
    let stop = stop_signal()?;
    longhaul_cluster::work(options, duty, on_ready, stop).await?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(feature = "cluster"))]
pub(super) async fn worker(_: &CliContext, _: WorkerFlags) -> Result<ExitCode> {
    anyhow::bail!("This build has no worker. Take a released binary, or add `--features cluster` to `cargo install`.")
}

/// Listens from now on, so that a signal during the start is not lost.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close};

    let mut interrupt = ctrl_c()?;
    let mut close = ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = close.recv() => {}
        }
    })
}

/// Each live run holds a lock, a folder and a connection, and the usual limit is 256 or 1,024.
#[cfg(unix)]
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    const PREFERRED: u64 = 65_536;
    const MAX_ON_MACOS: u64 = 10_240;

    let limit = getrlimit(Resource::Nofile);
    let Some(current) = limit.current else { return };
    for wanted in [PREFERRED, MAX_ON_MACOS] {
        let wanted = wanted.min(limit.maximum.unwrap_or(u64::MAX));
        if wanted <= current {
            continue;
        }
        if setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok() {
            break;
        }
    }
}

/// Windows has no such limit.
#[cfg(windows)]
fn raise_open_file_limit() {}
