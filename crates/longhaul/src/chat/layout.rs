//! The rows at the bottom of the screen: the work in progress, then the editor with its menu, then the status line.

use std::time::Instant;

use console::{measure_text_width, style};
use longhaul_core::event::Todo;
use longhaul_core::text;

use super::Chat;
use super::status::Worker;
use super::terminal::{Frame, Size, wrap};
use super::transcript::last_lines;
use crate::view::{humanize, one_line};

const PROMPT: &str = "› ";
const SPINNER: [char; 6] = ['⠋', '⠙', '⠸', '⠴', '⠦', '⠇'];
const SPINNER_STEP_MS: u128 = 150;
const PENDING_ROWS: usize = 4;
const OUTPUT_ROWS: usize = 5;
const AGENT_ROWS: usize = 5;
const TODO_ROWS: usize = 6;
const QUEUE_ROWS: usize = 4;
const EDITOR_ROWS: usize = 10;
/// Of a question that is too tall for the screen: enough to say who asks, and about which file.
const QUESTION_START_ROWS: usize = 3;
const MENU_ROWS: usize = 9;
/// A lower screen has no row to spare between the work and the editor.
const MIN_ROWS_FOR_GAP: usize = 16;
const TASK_CHARACTERS: usize = 32;

impl Chat {
    /// `output` is that of the command which is running, if one is.
    pub(super) fn frame(&self, output: &str) -> Frame {
        let size = Size::now();
        let editor = self.editor_frame(size);
        let menu_height = MENU_ROWS.min(size.rows / 2);
        let mut below = self.menu_rows(menu_height);
        below.push(dim(&self.status_line()));
        let mut prompt = self.prompt_rows(menu_height);
        if size.rows >= MIN_ROWS_FOR_GAP {
            prompt.insert(0, String::new());
        }

        // On a low screen, what the user has to act on is kept, and one row for the transcript.
        let room = size.rows.saturating_sub(prompt.len() + editor.rows.len() + below.len() + 1);
        let mut rows = self.progress_rows(output, size.columns, room);
        rows.extend(prompt);
        let cursor_row = rows.len() + editor.cursor_row;
        rows.extend(editor.rows);
        rows.extend(below);
        Frame { rows, cursor_row, cursor_column: editor.cursor_column }
    }

    fn editor_frame(&self, size: Size) -> Frame {
        let margin = measure_text_width(PROMPT);
        // One column is for the cursor at the end of a full row, and the last is never written to.
        let mut frame = self.editor.frame(size.columns.saturating_sub(margin + 2), EDITOR_ROWS.min(size.rows / 3));
        if self.editor.is_empty() {
            frame.rows = vec![dim(self.hint())];
        }
        for (index, row) in frame.rows.iter_mut().enumerate() {
            row.insert_str(0, if index == 0 { PROMPT } else { "  " });
        }
        frame.cursor_column += margin;
        frame
    }

    fn hint(&self) -> &'static str {
        match &self.questions.first {
            _ if self.picker.is_some() => "Type to narrow the list. Enter picks, Esc goes back.",
            Some(question) if question.is_approval() => "Or type what to do instead.",
            Some(_) => "Type your answer, or /skip.",
            None if !self.outgoing.queued.is_empty() => "Up takes back what is queued.",
            None if self.drive.is_some() => "Type to steer it.",
            None => "/ commands · @ files · ! shell · Shift+Tab mode",
        }
    }

    fn menu_rows(&self, height: usize) -> Vec<String> {
        match (&self.picker, &self.completion) {
            (Some(picker), _) => picker.menu.rows(height),
            (None, Some(completion)) => completion.menu.rows(height),
            (None, None) => Vec::new(),
        }
    }

    /// What stands directly above the editor: a picker's title, or an approval's choices.
    fn prompt_rows(&self, height: usize) -> Vec<String> {
        if let Some(picker) = &self.picker {
            return vec![style(picker.title()).bold().to_string()];
        }
        match &self.questions.first {
            Some(question) if question.offers_choices_at(Instant::now()) => question.choices.rows(height),
            _ => Vec::new(),
        }
    }

    /// At most `room` rows.
    fn progress_rows(&self, output: &str, columns: usize, room: usize) -> Vec<String> {
        let mut rows = pending_rows(self.transcript.pending(), columns);
        rows.extend(self.activity_row());
        rows.extend(last_lines(output, OUTPUT_ROWS).iter().map(|line| dim(&format!("  │ {line}"))));
        rows.extend(first_few(self.status.agents.values().map(agent_row).collect(), AGENT_ROWS));

        let mut kept = self.queue_rows();
        if self.questions.first.is_some() {
            let free = room.saturating_sub(kept.len());
            kept.extend(self.question_rows(columns, free, rows.len()));
        } else {
            rows.extend(self.goal_row());
            rows.extend(todo_rows(&self.status.root.todos));
        }
        rows.truncate(room.saturating_sub(kept.len()));
        rows.extend(kept);
        rows.truncate(room);
        rows
    }

    fn activity_row(&self) -> Option<String> {
        let (doing, since) = match (&self.own_command, &self.questions.first) {
            (Some(own), _) => ("running your command", own.started),
            (None, _) if self.drive.is_some() => (self.status.root.doing.as_str(), self.status.working_since?),
            (None, Some(_)) => return Some(dim(&self.waiting_text())),
            (None, None) => return None,
        };
        let elapsed = since.elapsed();
        let spinner = SPINNER[(elapsed.as_millis() / SPINNER_STEP_MS) as usize % SPINNER.len()];
        let time = if elapsed.as_secs() < 60 {
            format!("{}s", elapsed.as_secs())
        } else {
            humanize::duration(elapsed.as_secs() * 1000)
        };
        Some(format!("{} {} {}", style(spinner).cyan(), one_line(doing), dim(&format!("· {time} · Esc interrupts"))))
    }

    fn waiting_text(&self) -> String {
        match self.questions.count_later() {
            0 => "waiting for you".to_owned(),
            later => format!("waiting for you · {} after this one", text::count(later as u64, "question")),
        }
    }

    /// The open question once more, if later lines have followed it, or its start, if it is too tall to be in view.
    /// It shares `room` with `progress` other rows, of which it may displace all but the first.
    fn question_rows(&self, columns: usize, room: usize, progress: usize) -> Vec<String> {
        let lines = self.transcript.question().lines();
        let mut rows: Vec<String> = lines.flat_map(|line| rows_of_line(line, columns)).take(room + 2).collect();
        let most = room.saturating_sub(1);
        let kept = if self.transcript.is_question_displaced() {
            if rows.len() <= most {
                return rows;
            }
            most.saturating_sub(1)
        } else {
            // The row that is kept for the transcript holds some of it too.
            if rows.len() + progress <= room + 1 {
                return Vec::new();
            }
            QUESTION_START_ROWS.min(most.saturating_sub(1))
        };
        rows.truncate(kept);
        rows.push(dim("  … scroll up to read all of it"));
        rows
    }

    fn goal_row(&self) -> Option<String> {
        let goal = self.status.standing.as_ref()?.goal.as_ref()?;
        Some(dim(&format!("  goal: {goal}")))
    }

    fn queue_rows(&self) -> Vec<String> {
        let outgoing = &self.outgoing;
        let queued = outgoing.queued.iter().map(|message| format!("queued: {}", message.typed));
        let held = outgoing.reports.iter().map(|report| format!("with your next message: !{}", report.command));
        first_few(
            queued.chain(held).map(|row| style(format!("  {}", one_line(&row))).yellow().to_string()).collect(),
            QUEUE_ROWS,
        )
    }

    fn status_line(&self) -> String {
        let status = &self.status;
        let Some(standing) = &status.standing else { return "no usable model; /model chooses one".to_owned() };
        let mode = humanize::variant(&self.mode());
        let plan = if standing.awaits_plan { ", plan first" } else { "" };
        let window = status.prompt_tokens * 100 / standing.window.max(1);
        let cached = humanize::percent(status.usage.cache_share());
        let cost = humanize::cost(status.usage.cost);
        let model = humanize::model(&standing.model);
        format!(
            "{mode} mode{plan} · step {} · window {window}% · {cached} cached · cost {cost} · {model}",
            status.steps
        )
    }
}

fn dim(text: &str) -> String {
    style(one_line(text)).dim().to_string()
}

/// At most `most` rows. If some are left out, the last says how many.
fn first_few(mut rows: Vec<String>, most: usize) -> Vec<String> {
    if rows.len() > most {
        let left_out = rows.len() + 1 - most;
        rows.truncate(most.saturating_sub(1));
        rows.push(dim(&format!("  … and {left_out} more")));
    }
    rows
}

/// Rows that hold all of `line`, and of which the frame cuts none.
fn rows_of_line(line: &str, columns: usize) -> Vec<String> {
    let line = line.replace('\t', "    ");
    if measure_text_width(&line) < columns { vec![line] } else { wrap(&line, columns - 1) }
}

/// The end of the line that is still arriving, wrapped.
fn pending_rows(pending: &str, columns: usize) -> Vec<String> {
    if pending.is_empty() {
        return Vec::new();
    }
    let mut rows = rows_of_line(&one_line(text::tail(pending, (PENDING_ROWS * columns) as u64)), columns);
    rows.split_off(rows.len().saturating_sub(PENDING_ROWS))
}

fn agent_row(agent: &Worker) -> String {
    let mut parts = vec![text::brief(&agent.task, TASK_CHARACTERS)];
    if !agent.todos.is_empty() {
        let done = agent.todos.iter().filter(|todo| todo.done).count();
        parts.push(format!("{done} of {} done", agent.todos.len()));
    }
    parts.push(format!("{} {}", agent.doing, agent.detail));
    parts.retain(|part| !part.trim().is_empty());
    format!("  {} {}", style(one_line(&agent.name)).green(), dim(parts.join(" · ").trim_end()))
}

/// A long list is shown from the last item that is done. One that is all done is not shown.
fn todo_rows(todos: &[Todo]) -> Vec<String> {
    let Some(first_open) = todos.iter().position(|todo| !todo.done) else { return Vec::new() };
    let skipped = first_open.saturating_sub(1).min(todos.len().saturating_sub(TODO_ROWS));
    let row = |todo: &Todo| {
        if todo.done { dim(&format!("  [x] {}", todo.text)) } else { format!("  [ ] {}", one_line(&todo.text)) }
    };
    first_few(todos[skipped..].iter().map(row).collect(), TODO_ROWS)
}
