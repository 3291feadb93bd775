//! The terminal chat.
//!
//! One loop owns all of its state. It takes in keys and the run's events, and then draws: what is finished goes into
//! the terminal's own scrollback, and what still changes stands in a few rows below that.

mod commands;
mod completion;
mod editor;
mod keyboard;
mod keys;
mod layout;
mod markdown;
mod mentions;
mod menu;
mod own_command;
mod pickers;
mod questions;
mod sending;
mod setup;
mod status;
mod terminal;
mod terms;
mod transcript;
mod turn;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use longhaul_core::system::System;
use longhaul_engine::admin::{self, ChatHistory, Config};
use longhaul_engine::{Continue, Drive, Runtime};
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use self::commands::LateAnswer;
use self::completion::{Completion, Listing};
use self::editor::Editor;
use self::keys::Press;
use self::own_command::OwnCommand;
use self::pickers::Picker;
use self::questions::Questions;
use self::sending::Outgoing;
pub(crate) use self::setup::choose_model;
use self::status::Status;
use self::terminal::{Frame, Terminal};
use self::terms::ChosenMode;
use self::transcript::Transcript;
use self::turn::Calls;
use crate::commands::offer_trust;
use crate::context::CliContext;
use crate::view;

/// How often the screen is drawn while something is going on. A key is drawn at once.
const FRAME_TIME: Duration = Duration::from_millis(50);

struct Chat {
    cli: CliContext,
    runtime: Runtime,
    terminal: Terminal,
    transcript: Transcript,
    is_leaving: bool,

    editor: Editor,
    completion: Option<Completion>,
    listing: Listing,
    picker: Option<Picker>,
    last_press: Option<Press>,

    /// Given to every run that this chat starts or resumes.
    flags: Vec<String>,
    /// Whether the current run has had them. They are not given twice, since an answer may have changed its settings.
    run_has_flags: bool,
    /// The options that go with the next message only.
    next_request: Continue,
    chosen_mode: Option<ChosenMode>,

    run: Option<String>,
    /// The turn that is in progress.
    drive: Option<Drive>,
    status: Status,
    calls: Calls,
    questions: Questions,
    outgoing: Outgoing,
    own_command: Option<OwnCommand>,
    /// The commands that wait for a model or a service. The chat goes on meanwhile.
    slow_commands: JoinSet<Result<LateAnswer>>,
}

pub(crate) async fn chat(cli: CliContext, flags: Vec<String>) -> Result<ExitCode> {
    if !view::can_ask() || !std::io::stdout().is_terminal() || cli.json {
        bail!("The chat needs a terminal. From a script, use `longhaul run TASK`; `longhaul --help` lists the rest.");
    }
    let runtime = cli.runtime()?;
    offer_trust(&cli).await?;
    if !cli.config(&flags)?.names_a_model() {
        let has_chosen = choose_model(&cli).await?;
        if !has_chosen {
            return Ok(ExitCode::SUCCESS);
        }
    }

    let mut chat = Chat::open(cli, runtime, flags)?;
    chat.greet().await?;
    let outcome = chat.run_until_left().await;
    chat.close().await?;
    outcome?;
    Ok(ExitCode::SUCCESS)
}

impl Chat {
    fn open(cli: CliContext, runtime: Runtime, flags: Vec<String>) -> Result<Self> {
        Ok(Self {
            editor: Editor::new(ChatHistory::of_home(&cli.home).entries()),
            cli,
            runtime,
            terminal: Terminal::open()?,
            transcript: Transcript::new(),
            is_leaving: false,
            completion: None,
            listing: Listing::default(),
            picker: None,
            last_press: None,
            flags,
            run_has_flags: false,
            next_request: Continue::default(),
            chosen_mode: None,
            run: None,
            drive: None,
            status: Status::default(),
            calls: Calls::new(),
            questions: Questions::default(),
            outgoing: Outgoing::default(),
            own_command: None,
            slow_commands: JoinSet::new(),
        })
    }

    async fn greet(&mut self) -> Result<()> {
        let version = env!("CARGO_PKG_VERSION");
        let folder = std::path::absolute(&self.cli.workspace)?;
        self.transcript.print_dim(&format!("Longhaul {version} in {}. Type a task, or /help.", folder.display()));
        if let Err(error) = self.read_standing().await {
            self.transcript.print_error(&error);
        }
        self.draw().await
    }

    /// Fails only if the terminal does.
    async fn run_until_left(&mut self) -> Result<()> {
        let mut keyboard = keyboard::listen();
        let mut frames = tokio::time::interval(FRAME_TIME);
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);

        while !self.is_leaving {
            let is_moving = self.drive.is_some() || self.own_command.is_some() || self.chosen_mode.is_some();
            let needs_frames = is_moving || self.awaits_key_or_choices();
            let mut is_run_event = false;
            let outcome = tokio::select! {
                // Keys come first, so that a flood of events cannot keep Esc from being heard.
                biased;
                input = keyboard.recv() => match input {
                    Some(input) => self.handle_input(input).await,
                    None => break,
                },
                _ = frames.tick(), if needs_frames => self.tick().await,
                () = own_command::ended(&mut self.own_command) => self.finish_own_command().await,
                Some(Ok(answer)) = self.slow_commands.join_next() => answer.map(|answer| self.show_late_answer(&answer)),
                Some(Ok(paths)) = self.listing.task.join_next() => {
                    self.take_listing(paths);
                    Ok(())
                }
                event = turn::next_event(&mut self.drive) => {
                    is_run_event = true;
                    self.follow(event).await
                }
            };
            if let Err(error) = outcome {
                self.transcript.print_error(&error);
            }

            // A run's events wait for the next frame, and a burst of keys for its last.
            let can_wait = (is_run_event && self.drive.is_some()) || !keyboard.is_empty();
            if !can_wait {
                self.draw().await?;
            }
        }
        Ok(())
    }

    /// Does what has been waiting for a pause in the typing.
    async fn tick(&mut self) -> Result<()> {
        self.settle_mode().await?;
        self.settle_key().await
    }

    async fn draw(&mut self) -> Result<()> {
        let output = match (&self.own_command, &self.drive) {
            (Some(own), _) => Some(own.running.output()),
            (None, Some(drive)) => self.status.command_output(&self.runtime, drive.run()).await,
            (None, None) => None,
        };
        let frame = self.frame(&output.map(|output| output.tail()).unwrap_or_default());
        Ok(self.terminal.draw(&self.transcript.take_lines(), frame)?)
    }

    /// Cancels the turn, and shows what is left of it.
    async fn close(mut self) -> Result<()> {
        if let Some(own) = self.own_command.take() {
            own.running.finish().await;
        }
        if let Some(drive) = &self.drive {
            drive.canceller().cancel();
        }
        let shown = self.show_rest_of_drive().await;
        self.runtime.close().await;

        if let Some(run) = &self.run {
            self.transcript.print_dim(&format!("To come back to this run: /resume {run}"));
        }
        self.terminal.draw(&self.transcript.take_lines(), Frame::default())?;
        shown
    }

    fn config(&self) -> Result<Config> {
        self.cli.config(&self.flags)
    }

    fn current_run(&self) -> Result<String> {
        self.run.clone().context("There is no run yet. Type a task, or /resume an earlier one.")
    }

    async fn system(&self) -> Result<System> {
        match &self.run {
            Some(run) => Ok(admin::system(&self.runtime, run).await?),
            None => Ok(self.config()?.system(None)?),
        }
    }

    async fn read_standing(&mut self) -> Result<()> {
        let flags = self.flags_for_next_turn();
        let standing = match &self.run {
            Some(run) => admin::standing(&self.runtime, run, &flags).await?,
            None => admin::standing_of_new_run(&self.runtime, &self.cli.workspace, &flags)?,
        };
        self.status.set_standing(standing);
        Ok(())
    }

    /// Settings that have become unusable leave the status line as it is. The next turn says what is wrong with them.
    async fn refresh_standing(&mut self) {
        let _ = self.read_standing().await;
    }
}
