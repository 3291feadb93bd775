//! What the chat adds to the terminal's scrollback.

use std::collections::HashSet;

use console::{Style, style};
use longhaul_core::event::{About, Ending, Status};
use longhaul_core::public::{Event, Kind, Role};
use longhaul_core::system::PROPOSE_PLAN;
use longhaul_core::text;

use super::markdown::Markdown;
use crate::view::{EventFormatter, coloured_diff, humanize, sanitize};

const DIFF_LINES: usize = 40;
const RESULT_LINES: usize = 3;
const RESULT_CHARACTERS: usize = 160;

pub(super) struct Transcript {
    /// Those that have yet to be drawn. They are sanitized.
    lines: Vec<String>,
    formatter: EventFormatter,
    markdown: Markdown,
    /// The attempt whose text has been streaming.
    attempt: Option<String>,
    last_reply: String,
    /// The latest question, as it was printed.
    question: String,
    is_question_displaced: bool,
    seen_notices: HashSet<String>,
    /// Whether a model has replied in this turn.
    has_replied: bool,
}

impl Transcript {
    pub(super) fn new() -> Self {
        Self {
            lines: Vec::new(),
            formatter: EventFormatter { base_style: Style::new(), in_full: false },
            markdown: Markdown::new(),
            attempt: None,
            last_reply: String::new(),
            question: String::new(),
            is_question_displaced: false,
            seen_notices: HashSet::new(),
            has_replied: false,
        }
    }

    pub(super) fn take_lines(&mut self) -> Vec<String> {
        std::mem::take(&mut self.lines)
    }

    /// The line of a reply that is still arriving.
    pub(super) fn pending(&self) -> &str {
        self.markdown.pending()
    }

    pub(super) fn question(&self) -> &str {
        &self.question
    }

    /// Whether the latest question may have left the screen.
    pub(super) fn is_question_displaced(&self) -> bool {
        self.is_question_displaced
    }

    pub(super) fn note_cleared_screen(&mut self) {
        self.is_question_displaced = true;
    }

    pub(super) fn switch_run(&mut self) {
        self.last_reply.clear();
    }

    pub(super) fn begin_turn(&mut self) {
        self.has_replied = false;
    }

    /// Prints text that is already sanitized.
    pub(super) fn print(&mut self, text: &str) {
        self.lines.push(text.to_owned());
        self.is_question_displaced = true;
    }

    pub(super) fn print_plain(&mut self, text: &str) {
        self.print(&sanitize(text));
    }

    pub(super) fn print_dim(&mut self, text: &str) {
        self.print(&style(sanitize(text)).dim().to_string());
    }

    pub(super) fn print_error(&mut self, error: &anyhow::Error) {
        self.print(&style(sanitize(&format!("{error:#}"))).red().to_string());
    }

    /// Prints what the user has sent.
    pub(super) fn print_typed(&mut self, text: &str) {
        self.print(&style(format!("› {}", sanitize(text.trim()).replace('\n', "\n  "))).bold().to_string());
    }

    pub(super) fn print_markdown(&mut self, text: &str) {
        self.print_lines(&Markdown::render_whole(text));
    }

    fn print_lines(&mut self, lines: &[String]) {
        for line in lines {
            self.print(line);
        }
    }

    pub(super) fn print_question(&mut self, question: &Event) {
        let text = match &question.kind {
            Kind::Question { tool: Some(tool), text, .. } if tool == PROPOSE_PLAN => {
                let plan = Markdown::render_whole(text).join("\n");
                format!("{}\n{plan}", style("The agent proposes this plan:").bold())
            }
            _ => self.formatter.format(question).unwrap_or_default(),
        };
        self.print(&text);
        self.question = text;
        self.is_question_displaced = false;
    }

    /// Prints the start of what a call has changed.
    pub(super) fn print_diff(&mut self, diff: &str) {
        let lines: Vec<&str> = diff.lines().collect();
        for line in lines.iter().take(DIFF_LINES) {
            self.print(&format!("  {}", coloured_diff(&Style::new(), line)));
        }
        if lines.len() > DIFF_LINES {
            let rest = text::count((lines.len() - DIFF_LINES) as u64, "more line");
            self.print_dim(&format!("  … and {rest}, which /diff shows"));
        }
    }

    pub(super) fn print_cancelled(&mut self) {
        self.print_dim("Cancelled. Type to go on, or /resume.");
    }

    /// `account` is what follows the result, such as the receipt.
    pub(super) fn print_ending(&mut self, ending: &Ending, account: Option<&str>) {
        if ending.status == Status::Waiting {
            return;
        }
        if ending.status == Status::Cancelled {
            self.print_cancelled();
        } else if ending.result != self.last_reply {
            self.print_markdown(&ending.result);
        }
        if let Some(account) = account {
            self.print(account);
        }
        self.print_dim(&format!("{}\n", humanize::ending(ending)));
    }

    /// Prints any event but a question and the turn's end.
    pub(super) fn show(&mut self, event: &Event) {
        // Only the agent that the user talks to streams its text; several at once could not be read.
        let is_subagent = event.instance.is_some();
        let was_streamed = self.end_stream_before(event);

        match &event.kind {
            Kind::Delta { attempt, text, reasoning: false } if !is_subagent => {
                self.attempt = Some(attempt.clone());
                let ready = self.markdown.push(text);
                self.print_lines(&ready);
            }
            Kind::Message { role: Role::Assistant, text, .. } => {
                self.has_replied = true;
                if !is_subagent {
                    if !was_streamed {
                        self.print_markdown(text);
                    }
                    self.last_reply.clone_from(text);
                }
            }
            Kind::Notice { text, about, .. } => self.show_notice(event, text, about.as_ref()),
            // To-dos stand above the editor, where they are kept up to date.
            Kind::ToolStarted { tool, .. } if tool == "todo" => {}
            Kind::ToolFinished { todos: Some(_), ok: true, .. } => {}
            Kind::ToolStarted { .. } => self.print_event("• ", event),
            Kind::ToolFinished { tool, ok: true, output, .. } if tool == "shell" && !is_subagent => {
                self.print_result(output)
            }
            Kind::RunStarted { .. } | Kind::Delta { .. } | Kind::Question { .. } | Kind::RunFinished(_) => {}
            _ => self.print_event("  ", event),
        }
    }

    /// Prints the rest of the streamed text, if `event` shows that no more of it will come. Returns whether it did.
    fn end_stream_before(&mut self, event: &Event) -> bool {
        let Some(streaming) = &self.attempt else { return false };
        let is_subagent = event.instance.is_some();
        let continues_stream = matches!(&event.kind, Kind::Delta { attempt, .. } if attempt == streaming);
        if is_subagent || continues_stream {
            return false;
        }

        self.attempt = None;
        let rest = self.markdown.finish();
        self.print_lines(&rest);
        true
    }

    /// Every turn and every answer begins with the same notices, and those are left out.
    fn show_notice(&mut self, event: &Event, text: &str, about: Option<&About>) {
        let turn_is_starting = !self.has_replied;
        if turn_is_starting && matches!(about, Some(About::Resumed | About::Placed)) {
            return;
        }
        let is_new = self.seen_notices.insert(text.to_owned());
        let shows_only_once = turn_is_starting || matches!(about, Some(About::NoSandbox));
        if is_new || !shows_only_once {
            self.print_event("  ", event);
        }
    }

    /// Prints the last lines of a command that has succeeded.
    fn print_result(&mut self, output: &str) {
        for line in last_lines(output.strip_suffix("[exit 0]").unwrap_or(output), RESULT_LINES) {
            self.print_dim(&format!("  │ {}", text::brief(&line, RESULT_CHARACTERS)));
        }
    }

    fn print_event(&mut self, margin: &str, event: &Event) {
        if let Some(text) = self.formatter.format(event) {
            self.print(&format!("{margin}{}", text.replace('\n', "\n  ")));
        }
    }
}

/// Up to `count` of the last lines of a command's `output`, as a terminal would have left them, but without colours.
pub(super) fn last_lines(output: &str, count: usize) -> Vec<String> {
    let plain = console::strip_ansi_codes(output.trim_end());
    // A progress bar draws itself anew after each carriage return.
    let as_left = |line: &str| line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().to_owned();
    let mut lines: Vec<String> = plain.lines().rev().take(count).map(as_left).collect();
    lines.reverse();
    lines
}
