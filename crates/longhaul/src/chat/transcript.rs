//! What the chat shows of a run: its events in the scrollback, and its state in the status line.

use std::collections::VecDeque;
use std::time::Instant;

use console::{Style, style, truncate_str};
use longhaul_core::event::About;
use longhaul_core::event::{Seq, Status};
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::text;
use longhaul_core::usage::Usage;

use super::editor::Screen;
use super::markdown::{Markdown, columns};
use crate::view::{Wording, choices, figures, safe};

/// How much of a line that is still arriving is shown, in rows.
const PENDING_ROWS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct OpenQuestion {
    pub(super) seq: Seq,
    pub(super) is_approval: bool,
    pub(super) shown: Instant,
}

pub(super) struct Transcript {
    screen: Screen,
    wording: Wording,
    markdown: Markdown,
    /// The attempt whose text has been streaming.
    attempt: Option<String>,
    last_reply: String,
    /// The open ones of all agents, in order. Only the first has been shown, so that an answer can mean no other.
    questions: VecDeque<Event>,
    /// When that was.
    asked: Instant,
    notices: std::collections::HashSet<String>,
    has_replied: bool,
    activity: String,
    model: (String, u64),
    steps: u64,
    prompt_tokens: u64,
    usage: Usage,
}

impl Transcript {
    pub(super) fn new(screen: Screen) -> Self {
        Self {
            screen,
            wording: Wording { plain: Style::new(), in_full: false },
            markdown: Markdown::new(),
            attempt: None,
            last_reply: String::new(),
            questions: VecDeque::new(),
            asked: Instant::now(),
            notices: Default::default(),
            has_replied: false,
            activity: String::new(),
            model: ("no model".to_owned(), 1),
            steps: 0,
            prompt_tokens: 0,
            usage: Usage::default(),
        }
    }

    pub(super) fn question(&self) -> Option<OpenQuestion> {
        let first = self.questions.front()?;
        Some(OpenQuestion { seq: first.seq?, is_approval: choices(first).is_some(), shown: self.asked })
    }

    /// Takes the first question as answered, and shows the next.
    pub(super) fn next_question(&mut self) {
        self.questions.pop_front();
        self.ask();
    }

    fn ask(&mut self) {
        if let Some(first) = self.questions.front() {
            let how = choices(first).unwrap_or("Type your answer, or /skip.");
            self.print(&format!("\x07{}\n{}", self.wording.of(first).unwrap_or_default(), style(how).yellow()));
            self.asked = Instant::now();
        }
    }

    /// Keeps the queue of questions. An agent that acts, is answered or ends has none open.
    fn track_questions(&mut self, event: &Event) {
        let first = self.questions.front().map(|first| first.seq);
        match event.kind {
            Kind::Question { .. }
            | Kind::Answered { .. }
            | Kind::ToolStarted { .. }
            | Kind::ToolFinished { .. }
            | Kind::AgentFinished { .. } => {
                self.questions.retain(|open| open.instance != event.instance);
            }
            Kind::Message { role: Role::User, .. } => self.questions.clear(),
            _ => {}
        }
        self.questions.extend(matches!(event.kind, Kind::Question { .. }).then(|| event.clone()));
        if self.questions.front().map(|first| first.seq) != first {
            self.ask();
        }
    }

    pub(super) fn forget_question(&mut self) {
        (self.questions, self.activity) = Default::default();
        self.refresh();
    }

    pub(super) fn set_model(&mut self, name: String, window: u64) {
        self.model = (name, window);
        self.refresh();
    }

    pub(super) fn switch_run(&mut self, steps: u64, usage: Usage) {
        (self.steps, self.usage, self.prompt_tokens, self.last_reply) = (steps, usage, 0, String::new());
        self.forget_question();
    }

    pub(super) fn begin_work(&mut self) {
        (self.questions, self.has_replied, self.activity) = (VecDeque::new(), false, "working".to_owned());
        self.refresh();
    }

    /// Prints text that is already safe.
    pub(super) fn print(&self, text: &str) {
        self.screen.print(text);
    }

    pub(super) fn plain(&self, text: &str) {
        self.print(&safe(text));
    }

    pub(super) fn aside(&self, text: &str) {
        self.print(&style(safe(text)).dim().to_string());
    }

    pub(super) fn error(&self, error: &anyhow::Error) {
        self.print(&style(safe(&format!("{error:#}"))).red().to_string());
    }

    pub(super) fn markdown(&self, text: &str) {
        let mut markdown = Markdown::new();
        markdown.push(text).into_iter().chain(markdown.finish()).for_each(|line| self.print(&line));
    }

    pub(super) fn show(&mut self, event: &Event) {
        self.usage += event.usage().unwrap_or_default();
        // Only the agent that the user talks to streams its text; several at once could not be read.
        let is_below = event.instance.is_some();
        let is_same_attempt =
            matches!(&event.kind, Kind::Delta { attempt, .. } if self.attempt.as_ref() == Some(attempt));
        let was_streamed = !is_below && !is_same_attempt && self.attempt.take().is_some();
        if was_streamed {
            self.markdown.finish().iter().for_each(|line| self.print(line));
        }
        match &event.kind {
            Kind::Delta { .. } if is_below => {
                self.activity = format!("{} is writing", safe(event.agent.as_deref().unwrap_or_default()))
            }
            Kind::Message { role: Role::Assistant, .. } if is_below => {
                (self.steps, self.has_replied) = (self.steps + 1, true)
            }
            Kind::Delta { reasoning: true, .. } => self.activity = "thinking".to_owned(),
            Kind::Delta { attempt, text, .. } => {
                (self.attempt, self.activity) = (Some(attempt.clone()), "writing".to_owned());
                self.markdown.push(text).iter().for_each(|line| self.print(line));
            }
            Kind::Message { role: Role::Assistant, text, usage, .. } => {
                if !was_streamed {
                    self.markdown(text);
                }
                (self.steps, self.prompt_tokens) = (self.steps + 1, usage.unwrap_or_default().input_tokens);
                (self.last_reply, self.has_replied) = (text.clone(), true);
            }
            Kind::RunFinished(ending) if ending.status == Status::Waiting => {
                self.activity = "waiting for you".to_owned()
            }
            Kind::RunFinished(ending) => {
                match ending.status {
                    Status::Cancelled => self.aside("Cancelled. Type to go on, or /resume."),
                    _ if ending.result != self.last_reply => self.markdown(&ending.result),
                    _ => {}
                }
                self.aside(&format!("{}\n", figures::ending(ending)));
                self.activity.clear();
            }
            // Every turn and every answer begins with the same notices.
            Kind::Notice { about: Some(About::Resumed | About::Placed), .. } if !self.has_replied => {}
            Kind::Notice { text, about, .. }
                if !self.notices.insert(text.clone()) && (!self.has_replied || *about == Some(About::NoSandbox)) => {}
            Kind::RunStarted { .. } | Kind::Question { .. } => {}
            kind => {
                self.activity = if let Kind::ToolStarted { tool, .. } = kind {
                    format!("running {}", safe(tool))
                } else {
                    "working".to_owned()
                };
                let mark = if matches!(kind, Kind::ToolStarted { .. }) { "• " } else { "  " };
                self.wording
                    .of(event)
                    .into_iter()
                    .for_each(|line| self.print(&format!("{mark}{}", line.replace('\n', "\n  "))));
            }
        }
        self.track_questions(event);
        self.refresh();
    }

    fn refresh(&self) {
        let (width, (model, window)) = (columns(), &self.model);
        let pending =
            safe(text::tail(self.markdown.pending(), (PENDING_ROWS * width / 4) as u64)).replace('\t', "    ");
        let pending = if pending.is_empty() { String::new() } else { pending + "\n" };
        let (fill, share) = (self.prompt_tokens * 100 / window, self.usage.cache_share() * 100.0);
        let figures = format!(
            "step {} · window {fill}% · {share:.0}% cached · cost {}",
            self.steps,
            figures::cost(self.usage.cost)
        );
        // Among the progress of other agents, the question itself scrolls away.
        let asking = self.questions.front().filter(|first| first.instance.is_some()).and_then(|first| {
            let Kind::Question { tool, text, .. } = &first.kind else { return None };
            let more =
                if self.questions.len() > 1 { format!(" (+{})", self.questions.len() - 1) } else { String::new() };
            Some(safe(&format!(
                "{} asks: {}{more}",
                first.agent.as_ref()?,
                text::brief(tool.as_ref().unwrap_or(text), 40)
            )))
        });
        let parts = [asking.unwrap_or_default(), self.activity.clone(), figures, safe(model)];
        let status = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
        // The editor would otherwise draw all of this in its own prompt colour.
        let reset = if console::colors_enabled() { "\x1b[0m" } else { "" };
        self.screen.set_footer(format!("{reset}{pending}{}\n", style(truncate_str(&status, width - 1, "…")).dim()));
    }
}
