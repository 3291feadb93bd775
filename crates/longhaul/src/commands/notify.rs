//! `notify`: trying the channels, pairing a chat, and listening to paired chats.

use std::process::ExitCode;

use anyhow::{Result, bail};
use longhaul_engine::Runtime;
use longhaul_engine::admin::{self, Config, Heard, Pairing};
use serde_json::json;
use tokio::sync::mpsc;

use crate::args::NotifyAction;
use crate::context::CliContext;
use crate::{exit, view};

pub(crate) const NO_CHANNEL: &str =
    "No channel is set up. For example: longhaul config set notify.ntfy.url https://ntfy.sh/YOUR-TOPIC";

pub(super) async fn notify(cli: &CliContext, action: NotifyAction) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    match action {
        NotifyAction::Test => try_channels(cli).await,
        NotifyAction::Pair { channel } => pair(cli, &runtime, &channel).await,
        NotifyAction::Unpair { channel } => {
            let count = Pairing::revoke_all(&cli.home, &channel)?;
            cli.acknowledge(
                &format!("Chats of {channel} that are no longer paired: {count}."),
                &json!({"unpaired": count}),
            )
        }
        NotifyAction::Listen { settings } => {
            let flags = settings.into_flags();
            view::remark("Listening to paired chats. Ctrl+C stops that, and `longhaul resume` continues a run.");
            listen(&runtime, &cli.config(&flags)?, &flags, true).await?;
            bail!(NO_CHANNEL)
        }
    }
}

async fn try_channels(cli: &CliContext) -> Result<ExitCode> {
    let outcomes = admin::try_channels(&cli.config(&[])?).await?;
    if outcomes.is_empty() {
        bail!(NO_CHANNEL);
    }
    for (channel, problem) in &outcomes {
        if cli.json {
            view::print_json(&json!({"channel": channel, "problem": problem}))?;
        } else {
            view::print_text(&format!("{channel}: {}", problem.as_deref().unwrap_or("sent")))?;
        }
    }
    Ok(exit::success_if(outcomes.iter().all(|(_, problem)| problem.is_none())))
}

/// It listens itself, unless a server already does.
async fn pair(cli: &CliContext, runtime: &Runtime, channel: &str) -> Result<ExitCode> {
    let config = cli.config(&[])?;
    let pairing = Pairing::offer(&config, channel)?;
    view::remark("Within ten minutes, send this to your bot. Whoever does so can then run agents on this machine:");
    view::print_line(&pairing.command)?;

    let is_paired = tokio::select! {
        accepted = pairing.accepted() => accepted?,
        stopped = listen(runtime, &config, &[], false) => stopped.map(|()| false)?,
    };
    if !is_paired {
        bail!("No chat has sent that. Run this command again for a new code.");
    }
    view::remark("Paired. Replies are heard while `longhaul serve` or `longhaul notify listen` runs.");
    Ok(ExitCode::SUCCESS)
}

async fn listen(runtime: &Runtime, config: &Config, flags: &[String], takes_orders: bool) -> Result<()> {
    let (sender, mut news) = mpsc::unbounded_channel();
    let log = async {
        while let Some(heard) = news.recv().await {
            match heard {
                Heard::Drive(drive) => view::remark(&format!("Run {} is at work.", drive.run())),
                Heard::Remark(text) => view::remark(&text),
            }
        }
    };
    let (outcome, ()) = tokio::join!(admin::listen(runtime, config, flags, takes_orders, sender), log);
    Ok(outcome?)
}
