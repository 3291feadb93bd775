//! The terminal chat.
//!
//! The line editor is always open, on a thread of its own. What happens is printed above it, and what is typed
//! starts a turn, steers one or answers a question.

mod commands;
mod completion;
mod editor;
mod markdown;
mod setup;
mod transcript;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail};
use longhaul_core::event::Consent;
use longhaul_core::public::{Event, Kind};
use longhaul_core::system::System;
use longhaul_engine::{Config, Continue, Drive, Error, Input, Runtime, StoreError};

use self::editor::{Editor, Typed};
use self::transcript::{OpenQuestion, Transcript};
use crate::commands::{self as outside, Place};
use crate::view::{self, figures};

struct Chat {
    place: Place,
    runtime: Runtime,
    transcript: Transcript,
    /// Given to every run that this chat starts or takes up.
    flags: Vec<String>,
    /// Whether the current run has had them. An answer may have changed its settings since.
    run_has_flags: bool,
    /// What goes with the next message alone.
    next: Continue,
    run: Option<String>,
    drive: Option<Drive>,
}

pub(crate) async fn chat(place: Place, flags: Vec<String>) -> Result<ExitCode> {
    if !view::can_ask() || !std::io::stdout().is_terminal() || place.json {
        bail!("The chat needs a terminal. From a script, use `longhaul run TASK`; `longhaul --help` lists the rest.");
    }
    let runtime = place.runtime()?;
    outside::offer_trust(&place).await?;
    if !place.config(&flags)?.names_a_model() && !setup::choose_model(&place).await? {
        return Ok(ExitCode::SUCCESS);
    }
    let mut editor = Editor::open(&place);
    let mut chat = Chat {
        transcript: Transcript::new(editor.screen()),
        place,
        runtime,
        flags,
        run_has_flags: false,
        next: Continue::default(),
        run: None,
        drive: None,
    };
    let folder = std::path::absolute(&chat.place.workspace)?;
    chat.transcript.aside(&format!(
        "Longhaul {} in {}. Type a task, or /help.",
        env!("CARGO_PKG_VERSION"),
        folder.display()
    ));
    chat.show_model().unwrap_or_else(|error| chat.transcript.error(&error));
    loop {
        let outcome = tokio::select! {
            event = next_event(&mut chat.drive) => chat.take(event),
            typed = editor.next() => match typed {
                Typed::Line { text, at } => chat.submit(text.trim(), at).await,
                Typed::Interrupt => { chat.interrupt(); continue; }
                Typed::Leave => break,
            },
        };
        outcome.unwrap_or_else(|error| chat.transcript.error(&error));
    }
    chat.drive.iter().for_each(|drive| drive.canceller().cancel());
    chat.drain().await?;
    chat.runtime.close().await;
    if let Some(run) = &chat.run {
        chat.transcript.aside(&format!("To come back to this run: /resume {run}"));
    }
    editor.close()?;
    Ok(ExitCode::SUCCESS)
}

async fn next_event(drive: &mut Option<Drive>) -> longhaul_engine::Result<Option<Event>> {
    match drive {
        Some(drive) => drive.next().await,
        None => std::future::pending().await,
    }
}

impl Chat {
    fn config(&self) -> Result<Config> {
        self.place.config(&self.flags)
    }

    fn show_model(&mut self) -> Result<()> {
        let model = self.config()?.acting_model()?;
        self.transcript.set_model(figures::model(&model.name), model.capacity().window);
        Ok(())
    }

    fn take(&mut self, event: longhaul_engine::Result<Option<Event>>) -> Result<()> {
        match &event {
            Ok(Some(event)) => self.transcript.show(event),
            Ok(None) | Err(_) => self.drive = None,
        }
        Ok(event.map(drop)?)
    }

    /// Shows what is left of the current drive.
    async fn drain(&mut self) -> Result<()> {
        while let Some(drive) = &mut self.drive {
            let event = drive.next().await;
            self.take(event)?;
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        match &self.drive {
            Some(drive) => drive.canceller().cancel(),
            None => self.transcript.aside("Ctrl+D or /quit leaves."),
        }
    }

    async fn submit(&mut self, text: &str, typed_at: Instant) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        } else if let Some((name, argument)) = commands::parse(text) {
            return self.command(name, argument, typed_at).await;
        }
        let text = self.address(text).await?;
        if text.is_empty() {
            return Ok(());
        }
        let input = match self.question_seen_at(typed_at) {
            Some(question) if !question.is_approval || Consent::parse(text).is_some() => {
                Input::Answer { text: text.to_owned(), to: Some(question.seq) }
            }
            _ => Input::Message(text.to_owned()),
        };
        self.give(input).await
    }

    /// A line that was begun before a question appeared cannot be its answer.
    fn question_seen_at(&self, typed_at: Instant) -> Option<OpenQuestion> {
        self.transcript.question().filter(|question| question.shown < typed_at)
    }

    async fn system(&self) -> Result<System> {
        Ok(match &self.run {
            Some(run) => self.runtime.system(run).await?,
            None => self.config()?.system(None)?,
        })
    }

    /// Turns to the agent that `text` starts with as `@name`, if it does, and returns the rest. The system's own name
    /// turns back to its entry or its topology.
    async fn address<'a>(&mut self, text: &'a str) -> Result<&'a str> {
        let Some(addressed) = text.strip_prefix(['@', '＠']) else { return Ok(text) };
        let end = addressed.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
        let ((word, rest), system) = (addressed.split_at(end.unwrap_or(addressed.len())), self.system().await?);
        let agent = system
            .agents
            .keys()
            .find(|name| *name == word)
            .or_else(|| system.agents.keys().find(|name| name.eq_ignore_ascii_case(word)));
        // As in `@types/node is out of date`.
        if rest.starts_with(['/', '.']) {
            return Ok(text);
        } else if agent.is_none() && !word.is_empty() && !system.name.eq_ignore_ascii_case(word) {
            bail!(
                "There is no agent {word}. There are: {}. `@` alone turns back to the system as a whole.",
                Vec::from_iter(system.agents.keys().map(String::as_str)).join(", ")
            );
        }
        self.require_rest()?;
        self.next.flags.retain(|flag| !flag.starts_with("agent="));
        self.next.flags.push(format!("agent={}", agent.map_or("", String::as_str)));
        self.transcript.aside(&format!("You are talking to {}.", agent.unwrap_or(&system.name)));
        Ok(rest.trim_start_matches([' ', ':', ',', '：', '，', '\n']))
    }

    /// Starts a run, continues this one, or steers it if it is at work.
    async fn give(&mut self, input: Input) -> Result<()> {
        let is_answer = matches!(input, Input::Answer { .. });
        let drive = match (&self.run, input) {
            (None, Input::Message(task)) => Some(
                self.runtime.start(&self.place.workspace, &task, &[&self.flags[..], &self.next.flags].concat()).await?,
            ),
            (None, _) => bail!("There is no run yet. Type a task."),
            (Some(run), input) => {
                let is_due =
                    |flag: &&String| self.drive.is_none() && (!self.run_has_flags || outside::may_need_repeating(flag));
                let flags = self.flags.iter().filter(is_due).chain(&self.next.flags).cloned().collect();
                let mut how = self.next.clone().with_flags(flags);
                how.input = input;
                // The chat names the question that a line answers, so a message answers none.
                how.seen = Some(0);
                let resumed = self.runtime.resume(run, how).await;
                if matches!(resumed, Err(Error::Overtaken | Error::Store(StoreError::Busy(_)))) {
                    self.transcript.forget_question();
                }
                resumed?
            }
        };
        let Some(drive) = drive else {
            if is_answer {
                self.transcript.next_question()
            } else {
                self.transcript.aside("The agent will read that before its next step.")
            }
            return Ok(());
        };
        // The new drive asks whatever is still open.
        while let Some(old) = &mut self.drive {
            let event = old.next().await;
            if !matches!(&event, Ok(Some(Event { kind: Kind::Question { .. }, .. }))) {
                self.transcript.forget_question();
                self.take(event)?;
            }
        }
        (self.run_has_flags, self.next) = (true, Continue::default());
        self.transcript.begin_work();
        (self.run, self.drive) = (Some(drive.run().to_owned()), Some(drive));
        Ok(())
    }
}
