//! A turn as it happens: a line for each action, above a status line if there is a terminal.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use console::Style;
use indicatif::{ProgressBar, ProgressStyle};
use longhaul_core::event::About;
use longhaul_core::event::{Ending, Status};
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::text;
use longhaul_core::usage::Usage;

use super::lines::{Wording, gist, in_margin};
use super::{figures, safe};

const STREAM_TAIL_TOKENS: u64 = 16;

pub(crate) struct Progress {
    json: bool,
    wording: Wording,
    status_line: Option<ProgressBar>,
    step: u64,
    usage: Usage,
    /// The attempt whose text is arriving, and the end of that text.
    streaming: (String, String),
    /// The text of the latest reply. It is shown once it is known not to be the result.
    held: Option<String>,
    notices: HashSet<String>,
    /// Whether the run has been resumed from this terminal, and has had no reply since.
    was_answered: bool,
}

impl Progress {
    /// `steps` is how many the run has taken so far.
    pub(crate) fn new(json: bool, steps: u64) -> Self {
        let wording = Wording { plain: Style::new().for_stderr(), in_full: false };
        Self {
            json,
            wording,
            status_line: None,
            step: steps,
            usage: Usage::default(),
            streaming: Default::default(),
            held: None,
            notices: HashSet::new(),
            was_answered: false,
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    /// Fails if standard output has been closed.
    pub(crate) fn show(&mut self, event: &Event) -> Result<()> {
        if self.json {
            // A question is put to the terminal in any case.
            if matches!(event.kind, Kind::Question { .. }) && super::can_ask() {
                self.print("", self.wording.of(event));
            }
            return super::print_json(event);
        }
        self.usage += event.usage().unwrap_or_default();
        let mut line = self.wording.of(event);
        if let Kind::Notice { text, about, .. } = &event.kind {
            // Each answer resumes the run, which would say the same things again.
            let is_repeat = !self.notices.insert(text.clone()) || *about == Some(About::Resumed);
            line = line.filter(|_| !(self.was_answered && is_repeat));
        }
        self.was_answered =
            matches!(event.kind, Kind::RunFinished(_)) || (self.was_answered && event.usage().is_none());
        if line.is_some() {
            let held = self.held.take();
            self.print("", held);
        }
        let mut activity = "waiting for the model".to_owned();
        match &event.kind {
            Kind::Message { role: Role::Assistant, .. } if event.instance.is_some() => self.step += 1,
            Kind::Message { role: Role::Assistant, .. } => (self.step, self.held) = (self.step + 1, line),
            Kind::Delta { attempt, text, .. } => {
                let earlier = if self.streaming.0 == *attempt { self.streaming.1.as_str() } else { "" };
                self.streaming =
                    (attempt.clone(), text::tail(&format!("{earlier}{text}"), STREAM_TAIL_TOKENS).to_owned());
                activity = safe(&text::brief(&self.streaming.1, usize::MAX));
            }
            Kind::ToolStarted { tool, arguments, .. } => {
                self.print(&self.step.to_string(), line);
                activity = format!("{} {}", safe(tool), gist(arguments));
            }
            Kind::Checkpoint { .. } if !io::stderr().is_terminal() => {
                self.print("", line.map(|line| format!("{line}\n{}", figures::usage(&self.usage))));
            }
            Kind::RunFinished(ending) => self.usage = ending.usage,
            _ => self.print("", line),
        }
        if io::stderr().is_terminal() {
            let who = event
                .instance
                .as_ref()
                .and(event.agent.as_ref())
                .map(|name| format!("{}: ", safe(name)))
                .unwrap_or_default();
            let status = format!("step {} · {} · {who}{activity}", self.step.max(1), figures::spend(&self.usage));
            self.status_line.get_or_insert_with(status_line).set_message(status);
        }
        Ok(())
    }

    /// Clears the status line, until the next event.
    pub(crate) fn pause(&mut self) {
        if let Some(line) = self.status_line.take() {
            line.finish_and_clear();
        }
    }

    /// Prints the result, and what the turn took.
    pub(crate) fn conclude(&mut self, run: &str, ending: &Ending) -> Result<()> {
        self.pause();
        (self.held, self.usage) = (None, Usage::default());
        if ending.status == Status::Completed && !self.json {
            super::print_text(&ending.result)?;
        } else if ending.status != Status::Completed {
            super::remark(&ending.result);
        }
        if !self.json {
            let summary = self.wording.plain.clone().dim().apply_to(format!("{} · run {run}", figures::ending(ending)));
            let _ = writeln!(io::stderr(), "{summary}");
        }
        Ok(())
    }

    fn print(&self, label: &str, text: Option<String>) {
        let Some(text) = text else { return };
        let write = || drop(writeln!(io::stderr(), "{}", in_margin(&self.wording.plain, label, &text)));
        self.status_line.as_ref().map_or_else(write, |line| line.suspend(write));
    }
}

fn status_line() -> ProgressBar {
    let line = ProgressBar::new_spinner();
    line.set_style(
        ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3.dim} {wide_msg:.dim}").expect("a valid template"),
    );
    line.enable_steady_tick(Duration::from_millis(120));
    line
}
