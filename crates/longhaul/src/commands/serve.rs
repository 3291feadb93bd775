//! `serve` and `worker`.

use std::process::ExitCode;

use anyhow::Result;
use longhaul_server::{Options, Server};
use serde_json::json;

use super::Place;
use crate::args::{ServeFlags, WorkerFlags};
use crate::view;

pub(super) async fn serve(place: &Place, flags: ServeFlags) -> Result<ExitCode> {
    let mut options = Options::new(place.home.clone(), place.workspace.clone());
    (options.host, options.port, options.public_urls) = (flags.host, flags.port, flags.public_url);
    (options.reset_owner, options.flags) = (flags.reset_owner, place.with_deployment(&flags.settings.into_flags()));
    options.owner_token =
        std::env::var("LONGHAUL_TOKEN").ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    allow_more_files();
    let (stop, server) = (stop_signal()?, Server::bind(options).await?);
    if place.json {
        view::print_json(
            &json!({"url": server.url(), "address": server.address(), "setup_link": server.setup_link()}),
        )?;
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
    server.run(stop).await?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(feature = "cluster")]
pub(super) async fn worker(place: &Place, flags: WorkerFlags) -> Result<ExitCode> {
    let mut options = Options::new(place.home.clone(), place.workspace.clone());
    options.flags = place.with_deployment(&flags.settings.into_flags());
    let queues = Vec::from_iter(std::collections::BTreeSet::from_iter(flags.queue));
    let text = format!(
        "Working on {}, {} runs at a time. Ctrl+C hands them to other workers.",
        queues.join(", "),
        flags.slots
    );
    let greeting = json!({"queues": queues, "slots": flags.slots});
    let duty = longhaul_cluster::Duty { queues, slots: flags.slots.into(), drain: flags.drain.0 };
    allow_more_files();
    longhaul_cluster::work(options, duty, || drop(place.acknowledge(&text, &greeting)), stop_signal()?).await?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(feature = "cluster"))]
pub(super) async fn worker(_: &Place, _: WorkerFlags) -> Result<ExitCode> {
    anyhow::bail!("This build has no worker. Take a released binary, or add `--features cluster` to `cargo install`.")
}

/// Listens from now on, so that a signal during the start is not lost.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(windows)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close};
    let (mut interrupt, mut close) = (ctrl_c()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = close.recv() => {} }
    })
}

/// Each live run holds a lock, a folder and a connection, and the usual limit is 256 or 1,024.
fn allow_more_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        // macOS refuses more than the second.
        let wanted = [65_536, 10_240].map(|wanted| wanted.min(limit.maximum.unwrap_or(u64::MAX)));
        let raise = |current: &u64| setrlimit(Resource::Nofile, Rlimit { current: Some(*current), ..limit }).is_ok();
        let _ = wanted.iter().filter(|wanted| limit.current.is_some_and(|current| current < **wanted)).any(raise);
    }
}
