//! The text that is being typed, with its long pastes and its history.

use std::ops::Range;
use std::time::Instant;

use console::measure_text_width;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use longhaul_core::text;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::terminal::Frame;

/// A paste beyond either of these is shown as a label.
const MAX_PASTE_LINES: usize = 8;
const MAX_PASTE_CHARACTERS: usize = 800;

/// What the user has sent.
#[derive(Clone)]
pub(super) struct Line {
    /// As it stood in the editor. Only this decides what is a command or a mention, since the user has seen all of it.
    pub(super) shown: String,
    /// With each paste in the place of its label.
    pub(super) text: String,
    pub(super) started: Instant,
}

struct Paste {
    label: String,
    text: String,
}

pub(super) struct Editor {
    area: TextArea<'static>,
    /// They are kept for good, since a label comes back with a message that is recalled or taken back.
    pastes: Vec<Paste>,
    /// When the first letter of the present text was typed.
    started: Instant,
    /// Oldest first.
    history: Vec<String>,
    /// While the user browses the history: the entry on show, and the text that it has displaced.
    browsing: Option<(usize, String)>,
}

impl Editor {
    pub(super) fn new(history: Vec<String>) -> Self {
        Self { area: text_area(""), pastes: Vec::new(), started: Instant::now(), history, browsing: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub(super) fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub(super) fn set_text(&mut self, text: &str) {
        self.area = text_area(text);
        self.started = Instant::now();
    }

    pub(super) fn history(&self) -> &[String] {
        &self.history
    }

    /// The text from its start to the cursor.
    pub(super) fn before_cursor(&self) -> String {
        let cursor = self.area.cursor();
        let lines = self.area.lines();
        let mut before: String = lines[..cursor.0].iter().map(|line| format!("{line}\n")).collect();
        before.extend(lines[cursor.0].chars().take(cursor.1));
        before
    }

    /// Puts `new` in the place of `old`, which stands just before the cursor.
    pub(super) fn replace_before_cursor(&mut self, old: &str, new: &str) {
        self.note_start();
        for _ in old.chars() {
            self.area.delete_char();
        }
        self.area.insert_str(new);
    }

    pub(super) fn paste(&mut self, pasted: &str) {
        let text = pasted.replace("\r\n", "\n").replace('\r', "\n");
        let lines = text.lines().count();
        let characters = text.chars().count();
        if lines <= MAX_PASTE_LINES && characters <= MAX_PASTE_CHARACTERS {
            return self.replace_before_cursor("", &text);
        }
        let size = if lines > 1 { text::count(lines as u64, "line") } else { format!("{characters} characters") };
        let label = format!("[Paste {}: {size}]", self.pastes.len() + 1);
        self.replace_before_cursor("", &label);
        self.pastes.push(Paste { label, text });
    }

    /// The keys are those of Emacs and the shell.
    pub(super) fn edit(&mut self, key: KeyEvent) {
        self.note_start();
        self.browsing = None;
        let labels = self.label_ranges();
        let length = self.text().len();
        let cursor = self.before_cursor().len();
        let _has_changed = match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.area.delete_line_by_head(),
            (KeyCode::Char('z' | '_' | '7'), KeyModifiers::CONTROL) => self.area.undo(),
            // With Shift, a move would begin a selection, which is not drawn.
            (code, modifiers) => self.area.input(KeyEvent::new(code, modifiers - KeyModifiers::SHIFT)),
        };

        // Part of a label would be sent as it stands, and its paste not at all.
        match length.saturating_sub(self.text().len()) {
            0 => self.step_over_label(cursor),
            deleted => self.delete_rest_of_labels(&labels, deleted),
        }
    }

    /// Moves up a row, or from the first to the history's previous entry.
    pub(super) fn up(&mut self) {
        if self.move_cursor(CursorMove::Up) {
            return;
        }
        let (shown, draft) = self.browsing.take().unwrap_or_else(|| (self.history.len(), self.text()));
        let index = shown.saturating_sub(1);
        if let Some(entry) = self.history.get(index).cloned() {
            self.set_text(&entry);
            self.browsing = Some((index, draft));
        }
    }

    pub(super) fn down(&mut self) {
        if self.move_cursor(CursorMove::Down) {
            return;
        }
        let Some((shown, draft)) = self.browsing.take() else { return };
        let Some(entry) = self.history.get(shown + 1).cloned() else { return self.set_text(&draft) };
        self.set_text(&entry);
        self.browsing = Some((shown + 1, draft));
    }

    /// Empties the editor, and keeps its text in the history.
    pub(super) fn take(&mut self) -> Line {
        let shown = self.text();
        let line = Line { text: self.expand(&shown), shown, started: self.started };
        if !line.shown.trim().is_empty() && self.history.last() != Some(&line.shown) {
            self.history.push(line.shown.clone());
        }
        self.browsing = None;
        self.set_text("");
        line
    }

    /// At most `height` rows around the cursor, wrapped at `width` columns.
    pub(super) fn frame(&self, width: usize, height: usize) -> Frame {
        let area = Rect::new(0, 0, width.max(2) as u16, height.max(1) as u16);
        let mut buffer = Buffer::empty(area);
        self.area.render(area, &mut buffer);

        let cursor = self.area.screen_cursor();
        let (first_row, _) = self.area.scroll_offset();
        let cursor_row = cursor.row.saturating_sub(first_row.into());
        let mut rows: Vec<String> = (0..area.height).map(|row| row_text(&buffer, row)).collect();
        while rows.len() > cursor_row + 1 && rows.last().is_some_and(String::is_empty) {
            rows.pop();
        }
        Frame { rows, cursor_row, cursor_column: cursor.col }
    }

    fn note_start(&mut self) {
        if self.is_empty() {
            self.started = Instant::now();
        }
    }

    /// Returns whether the cursor could move.
    fn move_cursor(&mut self, direction: CursorMove) -> bool {
        let before = self.before_cursor().len();
        self.area.move_cursor(direction);
        self.step_over_label(before);
        self.before_cursor().len() != before
    }

    /// Where the pastes' labels stand in the text. They are ASCII, so each of their bytes is one step of the cursor.
    fn label_ranges(&self) -> Vec<Range<usize>> {
        let text = self.text();
        let found = self.pastes.iter().flat_map(|paste| text.match_indices(paste.label.as_str()));
        found.map(|(start, label)| start..start + label.len()).collect()
    }

    /// If the cursor has gone into a label from the offset `from`, moves it on to the label's other side.
    fn step_over_label(&mut self, from: usize) {
        let cursor = self.before_cursor().len();
        let Some(label) = self.label_ranges().into_iter().find(|label| is_inside(cursor, label)) else { return };
        if cursor > from {
            for _ in cursor..label.end {
                self.area.move_cursor(CursorMove::Forward);
            }
        } else {
            for _ in label.start..cursor {
                self.area.move_cursor(CursorMove::Back);
            }
        }
    }

    /// `deleted` bytes have gone at the cursor, and `labels` are as they stood before that.
    fn delete_rest_of_labels(&mut self, labels: &[Range<usize>], deleted: usize) {
        let start = self.before_cursor().len();
        let end = start + deleted;
        for label in labels {
            if is_inside(start, label) {
                for _ in label.start..start {
                    self.area.delete_char();
                }
            }
            if is_inside(end, label) {
                for _ in end..label.end {
                    self.area.delete_next_char();
                }
            }
        }
    }

    /// The earliest go first, so that a label which a later paste quotes stays as it is.
    fn expand(&self, shown: &str) -> String {
        self.pastes.iter().fold(shown.to_owned(), |text, paste| text.replace(&paste.label, &paste.text))
    }
}

fn is_inside(offset: usize, label: &Range<usize>) -> bool {
    label.start < offset && offset < label.end
}

fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::from(text.split('\n'));
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

/// The buffer holds no control characters. It has a blank cell after each wide one.
fn row_text(buffer: &Buffer, row: u16) -> String {
    let mut text = String::new();
    let mut column = 0;
    while column < buffer.area.width {
        let symbol = buffer[(column, row)].symbol();
        text.push_str(symbol);
        column += measure_text_width(symbol).max(1) as u16;
    }
    text.trim_end().to_owned()
}
