//! `!command`: a command of the user's own, whose output the agent is shown.

use std::time::Instant;

use anyhow::{Result, bail};
use longhaul_engine::Input;
use longhaul_engine::admin::{UserCommand, UserCommandResult};

use super::Chat;
use super::transcript::last_lines;

const PRINTED_LINES: usize = 200;

pub(super) struct OwnCommand {
    line: String,
    pub(super) started: Instant,
    pub(super) running: UserCommand,
}

/// What the agent is told of a command.
#[derive(Clone)]
pub(super) struct Report {
    pub(super) command: String,
    pub(super) text: String,
}

/// The command that `line` runs. A Chinese input method's `！` counts only before a Latin word.
pub(super) fn parse(line: &str) -> Option<&str> {
    let after_wide_mark =
        line.strip_prefix('！').filter(|rest| rest.starts_with(|letter: char| letter.is_ascii_alphabetic()));
    line.strip_prefix('!').or(after_wide_mark).map(str::trim)
}

/// Never returns while there is no command.
pub(super) async fn ended(command: &mut Option<OwnCommand>) {
    match command {
        Some(command) => command.running.wait().await,
        None => std::future::pending().await,
    }
}

impl Chat {
    pub(super) async fn start_own_command(&mut self, line: &str) -> Result<()> {
        if line.is_empty() {
            bail!("Type a command after the !, as in `!git status`.");
        }
        if self.own_command.is_some() {
            bail!("Your last command is still running. Esc stops it.");
        }
        let running = UserCommand::start(&self.config()?, line).await?;
        self.own_command = Some(OwnCommand { line: line.to_owned(), started: Instant::now(), running });
        Ok(())
    }

    /// Stops the command if it still runs. An agent at work gets its output at once, and an idle one with the next
    /// message, so that a command alone costs no request.
    pub(super) async fn finish_own_command(&mut self) -> Result<()> {
        let Some(command) = self.own_command.take() else { return Ok(()) };
        let UserCommandResult { output, report } = command.running.finish().await;
        let left_out = output.trim_end().lines().count().saturating_sub(PRINTED_LINES);
        if left_out > 0 {
            self.transcript.print_dim(&format!("… {left_out} earlier lines"));
        }
        self.transcript.print_plain(&last_lines(&output, PRINTED_LINES).join("\n"));

        // A message would also pass over an open approval.
        if self.drive.is_some() && self.questions.first.is_none() {
            return self.send(Input::Message(report)).await;
        }
        self.outgoing.reports.push(Report { command: command.line, text: report });
        Ok(())
    }
}
