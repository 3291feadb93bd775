//! Starting, following and interrupting the turns of the chat's run.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, bail};
use console::Style;
use longhaul_core::event::{Ending, Seq, Status};
use longhaul_core::public::{AnswerKind, Event, Kind, Role};
use longhaul_engine::{Continue, Drive, Error, Input, StoreError, admin};

use super::Chat;
use super::terminal::Terminal;
use crate::args::flags_to_repeat;
use crate::view;

/// The end of a longer turn rings the bell, since the user may have turned to something else.
const LONG_TURN: Duration = Duration::from_secs(30);

/// The calls that are running, by their agent's instance and their id.
pub(super) type Calls = HashMap<(Option<String>, String), Call>;

pub(super) enum Call {
    /// The user has seen its diff already.
    Approved,
    Started(Seq),
}

/// Never returns while there is no turn.
pub(super) async fn next_event(drive: &mut Option<Drive>) -> Result<Option<Event>, Error> {
    match drive {
        Some(drive) => drive.next().await,
        None => std::future::pending().await,
    }
}

impl Chat {
    /// Shows `event`, or else deals with the end of the drive.
    pub(super) async fn follow(&mut self, event: Result<Option<Event>, Error>) -> Result<()> {
        if let Ok(Some(event)) = event {
            self.show(&event).await;
            return Ok(());
        }
        self.drive = None;
        self.refresh_standing().await;
        if let Err(error) = event {
            self.take_back();
            return Err(error.into());
        }
        self.send_leftovers().await
    }

    async fn show(&mut self, event: &Event) {
        self.status.observe(event);
        self.transcript.show(event);
        self.show_changes(event).await;
        self.questions.track(event);
        match &event.kind {
            Kind::Message { role: Role::User, .. } => {
                self.print_delivered(admin::count_queued(&self.runtime, &event.run))
            }
            Kind::RunFinished(ending) => self.show_ending(&event.run, ending).await,
            // It may tell of new settings, or of an approved plan.
            Kind::Notice { about: None, usage: None, .. } if event.instance.is_none() => self.refresh_standing().await,
            _ => {}
        }
        self.show_next_question();
    }

    /// Prints the diff of an edit that has needed no approval.
    async fn show_changes(&mut self, event: &Event) {
        let Some(seq) = event.seq else { return };
        let key = |call: &String| (event.instance.clone(), call.clone());
        match &event.kind {
            Kind::Answered { call, answer: AnswerKind::Yes, to: None, .. } => {
                self.calls.insert(key(call), Call::Approved);
            }
            Kind::ToolStarted { call, .. } => {
                self.calls.entry(key(call)).or_insert(Call::Started(seq));
            }
            Kind::ToolFinished { call, .. } if let Some(Call::Started(start)) = self.calls.remove(&key(call)) => {
                match admin::diff_of_call(&self.runtime, &event.run, start, seq).await {
                    Ok(diff) => self.transcript.print_diff(&diff),
                    Err(error) => self.transcript.print_dim(&format!("  Its changes cannot be shown: {error}")),
                }
            }
            _ => {}
        }
    }

    async fn show_ending(&mut self, run: &str, ending: &Ending) {
        let account = view::account_of_turn(&self.runtime, run, ending, &Style::new()).await;
        self.transcript.print_ending(ending, account.as_deref());
        let working_since = self.status.working_since.take();
        if ending.status == Status::Cancelled {
            self.questions.clear();
            self.take_back();
        } else if working_since.is_some_and(|since| since.elapsed() >= LONG_TURN) {
            Terminal::ring_bell();
        }
    }

    fn show_next_question(&mut self) {
        if let Some(question) = self.questions.bring_up_next() {
            self.transcript.print_question(question);
            Terminal::ring_bell();
        }
    }

    pub(super) fn can_interrupt(&self) -> bool {
        self.own_command.is_some() || self.drive.is_some() || self.questions.first.is_some()
    }

    /// Stops the user's own command, or else the turn. With neither, it drops the output that awaits a message.
    pub(super) async fn interrupt(&mut self) -> Result<()> {
        if self.own_command.is_some() {
            return self.finish_own_command().await;
        }
        if let Some(drive) = &self.drive {
            drive.canceller().cancel();
            self.take_back();
        } else if self.questions.first.is_some() {
            self.runtime.cancel(&self.current_run()?).await?;
            self.questions.clear();
            self.status.agents.clear();
            self.transcript.print_cancelled();
        } else {
            self.outgoing.reports.clear();
        }
        Ok(())
    }

    pub(super) fn require_idle(&self) -> Result<()> {
        if self.drive.is_some() {
            bail!("The agent is at work. Esc interrupts it.");
        }
        Ok(())
    }

    /// Starts a run, continues this one, or steers it if it is at work.
    pub(super) async fn send(&mut self, input: Input) -> Result<()> {
        self.apply_chosen_mode().await?;
        // Hooks may take a while, and the user should see that the line has gone.
        self.draw().await?;
        let is_answer = matches!(input, Input::Answer { .. });
        let drive = match self.run.clone() {
            Some(run) => self.continue_run(&run, input).await?,
            None => Some(self.start_run(input).await?),
        };
        match drive {
            Some(drive) => self.switch_drive(drive).await?,
            // The run is being driven already, and finds the input in its inbox.
            None if is_answer => {
                self.questions.first = None;
                self.show_next_question();
            }
            None => self.transcript.print_dim("The agent will read that before its next step."),
        }
        Ok(())
    }

    async fn start_run(&self, input: Input) -> Result<Drive> {
        let Input::Message(task) = input else { bail!("There is no run yet. Type a task.") };
        Ok(self.runtime.start(&self.cli.workspace, &task, &self.flags_for_next_turn()).await?)
    }

    /// The flags that go to the run when it is next started or continued.
    pub(super) fn flags_for_next_turn(&self) -> Vec<String> {
        let own = if self.run_has_flags { flags_to_repeat(&self.flags) } else { self.flags.clone() };
        [own, self.next_request.flags.clone()].concat()
    }

    /// The flags that go to the current run with the next input.
    pub(super) fn flags_to_continue(&self) -> Vec<String> {
        if self.drive.is_some() { self.next_request.flags.clone() } else { self.flags_for_next_turn() }
    }

    async fn continue_run(&mut self, run: &str, input: Input) -> Result<Option<Drive>> {
        let mut request = self.next_request.clone().with_flags(self.flags_to_continue());
        request.input = input;
        // The chat names the question that a line answers, so a message must not be taken for an answer.
        request.seen = Some(0);

        let resumed = self.runtime.resume(run, request).await;
        if matches!(resumed, Err(Error::Overtaken | Error::Store(StoreError::Busy(_)))) {
            self.questions.clear();
        }
        Ok(resumed?)
    }

    async fn switch_drive(&mut self, drive: Drive) -> Result<()> {
        // The new drive asks whatever is still open.
        self.show_rest_of_drive().await?;
        self.questions.clear();
        self.run_has_flags = true;
        self.next_request = Continue::default();
        self.transcript.begin_turn();
        self.status.begin_turn();
        self.run = Some(drive.run().to_owned());
        self.drive = Some(drive);
        self.refresh_standing().await;
        Ok(())
    }

    /// Shows the events that are left of a drive that is ending, but not its questions.
    pub(super) async fn show_rest_of_drive(&mut self) -> Result<()> {
        let Some(mut drive) = self.drive.take() else { return Ok(()) };
        self.questions.clear();
        while let Some(event) = drive.next().await? {
            if !matches!(event.kind, Kind::Question { .. }) {
                self.show(&event).await;
            }
        }
        Ok(())
    }
}
