//! What becomes of a line: a command, an answer, or a message that is sent at once or queued.

use std::collections::VecDeque;

use anyhow::{Context, Result, bail};
use longhaul_core::attachments;
use longhaul_core::event::Consent;
use longhaul_engine::Input;
use longhaul_engine::admin::{self, ChatHistory};

use super::editor::Line;
use super::own_command::{self, Report};
use super::{Chat, commands, mentions};

/// What the agent has yet to read.
#[derive(Default)]
pub(super) struct Outgoing {
    /// The messages that the engine holds for the agent's next step, oldest first.
    pub(super) queued: VecDeque<Message>,
    /// Of the user's own commands. They go with the next message.
    pub(super) reports: Vec<Report>,
}

pub(super) struct Message {
    pub(super) typed: String,
    /// As the agent gets it.
    text: String,
    /// Those that are part of `text`. They are held again if it is taken back.
    reports: Vec<Report>,
}

impl Chat {
    pub(super) async fn submit(&mut self, line: Line) -> Result<()> {
        if line.text.trim().is_empty() {
            return Ok(());
        }
        self.remember(&line.text);

        if own_command::parse(&line.shown).is_some()
            && let Some(command) = own_command::parse(&line.text)
        {
            self.transcript.print_typed(&line.shown);
            return self.start_own_command(command).await;
        }
        if commands::parse(&line.shown).is_some()
            && let Some((name, argument)) = commands::parse(&line.text)
        {
            if let Some(skill) = self.skill_called(&name) {
                let request = format!("{argument}\n\nLoad the skill `{skill}`, and follow it.");
                return self.send_message(&line, request.trim_start()).await;
            }
            self.transcript.print_typed(&line.shown);
            return self.run_command(&name, argument, &line).await;
        }

        let addressed = self.turn_to_addressee(line.text.trim()).await;
        let text = addressed.inspect_err(|_| self.transcript.print_typed(&line.shown))?;
        if text.is_empty() {
            return Ok(());
        }
        // A line that was started before a question appeared cannot be its answer.
        let question = self.questions.first.as_ref().filter(|question| question.shown_at < line.started);
        match question {
            Some(question) if let Some(answer) = question.answer_for(text) => self.choose(answer.to_owned()).await,
            Some(question) if !question.is_approval() || Consent::parse(text).is_some() => {
                self.transcript.print_typed(&line.shown);
                self.answer(self.with_attachments(&line, text)).await
            }
            _ => self.send_message(&line, text).await,
        }
    }

    /// A key that was typed stays off the disk.
    fn remember(&self, text: &str) {
        if let Ok(config) = self.config() {
            // A history that cannot be saved is no reason to hold the message back.
            let _ = ChatHistory::of_home(&self.cli.home).add(&config.mask(text.to_owned()));
        }
    }

    /// A command hides a skill of the same name.
    fn skill_called(&self, name: &str) -> Option<String> {
        let mut skills = self.status.skills().map(|(skill, _)| skill);
        let skill = skills.find(|skill| skill.to_lowercase() == name[1..])?;
        if commands::find(name).is_some() { None } else { Some(skill.clone()) }
    }

    /// If `text` starts with `@name`, switches to that agent and returns the rest. A bare `@`, or the system's own
    /// name, switches back to the system as a whole.
    async fn turn_to_addressee<'a>(&mut self, text: &'a str) -> Result<&'a str> {
        let Some((name, rest)) = mentions::addressee(text) else { return Ok(text) };
        let system = self.system().await?;
        let agent = mentions::find_agent(&system, name);
        if agent.is_none() && mentions::path_at_start(text, &self.cli.workspace).is_some() {
            return Ok(text);
        }
        let means_system = name.is_empty() || system.name.eq_ignore_ascii_case(name);
        if agent.is_none() && !means_system {
            let names: Vec<&str> = system.agents.keys().map(String::as_str).collect();
            bail!(
                "There is no file or agent {name}. The agents are: {}. `@` alone turns back to the system as a whole.",
                names.join(", ")
            );
        }

        self.require_idle()?;
        self.set_for_next_request("agent", agent.unwrap_or_default());
        self.transcript.print_dim(&format!("You are talking to {}.", agent.unwrap_or(&system.name)));
        self.refresh_standing().await;
        Ok(rest)
    }

    pub(super) fn with_attachments(&self, line: &Line, text: &str) -> String {
        attachments::append(text, &mentions::paths_in(&line.shown, &self.cli.workspace))
    }

    /// `text` with the held reports and the line's attachments.
    pub(super) fn compose(&self, line: &Line, text: &str) -> String {
        let reports = self.outgoing.reports.iter().map(|report| report.text.as_str());
        let paragraphs: Vec<&str> = std::iter::once(text).chain(reports).collect();
        self.with_attachments(line, &paragraphs.join("\n\n"))
    }

    async fn send_message(&mut self, line: &Line, text: &str) -> Result<()> {
        let reports = self.outgoing.reports.clone();
        let message = Message { typed: line.shown.clone(), text: self.compose(line, text), reports };
        self.deliver(message).await?;
        self.outgoing.reports.clear();
        Ok(())
    }

    async fn deliver(&mut self, message: Message) -> Result<()> {
        self.apply_chosen_mode().await?;
        if let Some(drive) = &self.drive
            && admin::queue_message(&self.runtime, drive.run(), &message.text).await?
        {
            self.outgoing.queued.push_back(message);
            return Ok(());
        }
        self.transcript.print_typed(&message.typed);
        self.send(Input::Message(message.text)).await
    }

    /// Answers the question that is on show.
    pub(super) async fn answer(&mut self, text: String) -> Result<()> {
        let question = self.questions.first.as_ref().context("No question is open.")?;
        self.send(Input::Answer { text, to: question.seq() }).await
    }

    /// Moves the queued messages that the agent has read into the scrollback. `unread` is how many it has not.
    pub(super) fn print_delivered(&mut self, unread: usize) {
        let delivered = self.outgoing.queued.len().saturating_sub(unread);
        for message in self.outgoing.queued.drain(..delivered) {
            self.transcript.print_typed(&message.typed);
        }
    }

    fn withdraw_queued(&mut self) -> VecDeque<Message> {
        let unread = self.run.as_ref().map_or(0, |run| admin::take_back_queued(&self.runtime, run));
        self.print_delivered(unread);
        std::mem::take(&mut self.outgoing.queued)
    }

    /// Puts the queued messages back in the editor.
    pub(super) fn take_back(&mut self) {
        let messages = self.withdraw_queued();
        self.return_to_editor(messages);
    }

    /// They go before whatever it holds.
    fn return_to_editor(&mut self, messages: VecDeque<Message>) {
        let mut texts = Vec::new();
        for message in messages {
            texts.push(message.typed);
            self.outgoing.reports.extend(message.reports);
        }
        if texts.is_empty() {
            return;
        }
        if !self.editor.is_empty() {
            texts.push(self.editor.text());
        }
        self.editor.set_text(&texts.join("\n"));
    }

    /// Sends what was queued too late for the turn that has just stopped. If one is refused, the user gets the rest back.
    pub(super) async fn send_leftovers(&mut self) -> Result<()> {
        let mut leftovers = self.withdraw_queued();
        while let Some(message) = leftovers.pop_front() {
            if let Err(error) = self.deliver(message).await {
                self.return_to_editor(leftovers);
                return Err(error);
            }
        }
        Ok(())
    }
}
