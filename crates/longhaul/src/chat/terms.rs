//! The approval mode, `/goal` and `/plan`, which set the terms of the turn that is at work, or else of the next.

use std::time::{Duration, Instant};

use anyhow::Result;
use longhaul_core::settings::Approve;
use longhaul_engine::{Input, admin};

use super::Chat;
use super::editor::Line;
use crate::view::humanize;

const OFF: &str = "off";
/// A turn at work gets a new mode only after this pause, so that passing through `auto` approves nothing.
const MODE_PAUSE: Duration = Duration::from_millis(800);

/// A mode that is shown, and that the run has yet to be given.
pub(super) struct ChosenMode {
    mode: Approve,
    at: Instant,
}

impl Chat {
    pub(super) fn mode(&self) -> Approve {
        let chosen = self.chosen_mode.as_ref().map(|chosen| chosen.mode);
        chosen.or(self.status.standing.as_ref().map(|standing| standing.approve)).unwrap_or_default()
    }

    /// No key leads to `all`, which has to be asked for by name.
    pub(super) async fn choose_next_mode(&mut self) -> Result<()> {
        let mode = match self.mode() {
            Approve::Ask => Approve::Auto,
            Approve::Auto => Approve::ReadOnly,
            Approve::ReadOnly | Approve::All => Approve::Ask,
        };
        self.chosen_mode = Some(ChosenMode { mode, at: Instant::now() });
        self.settle_mode().await
    }

    pub(super) async fn settle_mode(&mut self) -> Result<()> {
        let is_fresh = self.chosen_mode.as_ref().is_some_and(|chosen| chosen.at.elapsed() < MODE_PAUSE);
        if is_fresh && self.drive.is_some() { Ok(()) } else { self.apply_chosen_mode().await }
    }

    pub(super) async fn apply_chosen_mode(&mut self) -> Result<()> {
        let Some(chosen) = self.chosen_mode.take() else { return Ok(()) };
        let mode = humanize::variant(&chosen.mode);
        set_flag(&mut self.flags, "approve", &mode);
        self.set_term("approve", &mode).await
    }

    /// A goal is a task too, so an idle agent sets to work on it.
    pub(super) async fn goal(&mut self, argument: &str, line: &Line) -> Result<()> {
        if argument.is_empty() {
            return self.show_goal().await;
        }
        if argument == OFF {
            self.set_term("goal", "").await?;
            self.transcript.print_dim("There is no goal now.");
            return Ok(());
        }
        self.set_term("goal", argument).await?;
        self.send_task(argument, line).await
    }

    pub(super) async fn plan(&mut self, argument: &str, line: &Line) -> Result<()> {
        if argument == OFF {
            self.set_term("plan", "false").await?;
            self.transcript.print_dim("The agent needs no plan now.");
            return Ok(());
        }
        self.set_term("plan", "true").await?;
        if argument.is_empty() {
            self.transcript.print_dim("The agent will only read until you have approved its plan.");
            return Ok(());
        }
        self.send_task(argument, line).await
    }

    /// It is not queued, since taking it back would leave its terms in force.
    async fn send_task(&mut self, task: &str, line: &Line) -> Result<()> {
        self.send(Input::Message(self.compose(line, task))).await?;
        self.outgoing.reports.clear();
        Ok(())
    }

    async fn show_goal(&mut self) -> Result<()> {
        let was_dropped = self.next_request.flags.iter().any(|flag| flag == "goal=");
        let goal = match &self.run {
            Some(run) if !was_dropped => self.runtime.receipt(run).await?.goal,
            _ => None,
        };
        let Some(goal) = goal else {
            self.transcript.print_dim("There is no goal. /goal TEXT sets one.");
            return Ok(());
        };
        let mut lines = vec![goal.text];
        for point in goal.points {
            lines.push(format!("{} {}: {}", if point.met { '✓' } else { '✗' }, point.text, point.evidence));
        }
        self.transcript.print_plain(&lines.join("\n"));
        Ok(())
    }

    async fn set_term(&mut self, key: &str, value: &str) -> Result<()> {
        match &self.drive {
            Some(drive) => admin::set_run_flags(&self.runtime, drive.run(), vec![format!("{key}={value}")]).await?,
            None => self.set_for_next_request(key, value),
        }
        self.refresh_standing().await;
        Ok(())
    }

    pub(super) fn set_for_next_request(&mut self, key: &str, value: &str) {
        set_flag(&mut self.next_request.flags, key, value);
    }
}

pub(super) fn set_flag(flags: &mut Vec<String>, key: &str, value: &str) {
    let start = format!("{key}=");
    flags.retain(|flag| !flag.starts_with(&start));
    flags.push(format!("{start}{value}"));
}
