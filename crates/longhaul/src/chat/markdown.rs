//! Renders Markdown as it streams: each line once it is whole, and a table once it has ended.

use console::style;
use pulldown_cmark::{Event, Options, Parser, Tag};
use termimad::crossterm::style::{Attribute, Color};
use termimad::{Alignment, CompoundStyle, MadSkin};

use super::terminal::Size;
use crate::view::sanitize;

const MIN_COLUMNS: usize = 20;
/// The renderer takes a list item that is indented further for code.
const MAX_BULLET_INDENT: usize = 3;

pub(super) struct Markdown {
    skin: MadSkin,
    /// The text since the last line break.
    pending: String,
    /// The lines of a table that has not ended yet.
    table: String,
    in_code: bool,
}

impl Markdown {
    pub(super) fn new() -> Self {
        Self { skin: skin(), pending: String::new(), table: String::new(), in_code: false }
    }

    pub(super) fn render_whole(text: &str) -> Vec<String> {
        let mut markdown = Self::new();
        let mut lines = markdown.push(text);
        lines.extend(markdown.finish());
        lines
    }

    /// Takes more text, and returns the lines that are now ready.
    pub(super) fn push(&mut self, text: &str) -> Vec<String> {
        let Some((finished, rest)) = text.rsplit_once('\n') else {
            self.pending.push_str(text);
            return Vec::new();
        };
        let whole_lines = format!("{}{finished}\n", self.pending);
        self.pending = rest.to_owned();

        let mut ready = Vec::new();
        for line in sanitize(&whole_lines).lines() {
            self.push_line(line, &mut ready);
        }
        ready
    }

    /// Returns all that is left, and is ready for another text.
    pub(super) fn finish(&mut self) -> Vec<String> {
        let mut ready = if self.pending.is_empty() { Vec::new() } else { self.push("\n") };
        self.end_table(&mut ready);
        self.in_code = false;
        ready
    }

    /// The text that is not ready yet.
    pub(super) fn pending(&self) -> &str {
        &self.pending
    }

    fn push_line(&mut self, line: &str, ready: &mut Vec<String>) {
        if !self.in_code && line.trim_start().starts_with('|') {
            self.table.push_str(&escape_literal_marks(line));
            self.table.push('\n');
            return;
        }

        self.end_table(ready);
        if line.trim_start().starts_with("```") {
            self.in_code = !self.in_code;
            ready.push(style(line).dim().to_string());
        } else if self.in_code {
            ready.push(style(line).cyan().to_string());
        } else {
            let line = normalize_bullet(&escape_literal_marks(line));
            ready.push(self.render(&line));
        }
    }

    fn end_table(&mut self, ready: &mut Vec<String>) {
        if !self.table.is_empty() {
            ready.push(self.render(&self.table));
            self.table.clear();
        }
    }

    fn render(&self, text: &str) -> String {
        let rendered = self.skin.text(text, Some(Size::now().columns.max(MIN_COLUMNS) - 1)).to_string();
        rendered.trim_end().to_owned()
    }
}

fn skin() -> MadSkin {
    let mut skin = MadSkin::no_style();
    if console::colors_enabled() {
        skin.bold.add_attr(Attribute::Bold);
        skin.italic.add_attr(Attribute::Italic);
        skin.strikeout.add_attr(Attribute::CrossedOut);
        skin.inline_code = CompoundStyle::with_fg(Color::DarkCyan);
        for header in &mut skin.headers {
            header.add_attr(Attribute::Bold);
        }
    }
    for header in &mut skin.headers {
        header.align = Alignment::Left;
    }
    skin
}

/// Writes a list item as the renderer expects it: with `*` for its bullet, and one space for each level.
fn normalize_bullet(line: &str) -> String {
    let unindented = line.trim_start_matches(' ');
    let Some(item) = unindented.strip_prefix("- ").or(unindented.strip_prefix("* ")) else { return line.to_owned() };
    let level = (line.len() - unindented.len()) / 2;
    format!("{}* {item}", " ".repeat(level.min(MAX_BULLET_INDENT)))
}

/// The renderer takes every `*` for emphasis and drops it. This escapes the marks that CommonMark would leave as
/// text, and those inside a word or a path, as in `2*3*4` and `src/*.rs`.
fn escape_literal_marks(line: &str) -> String {
    let mut is_literal = vec![false; line.len()];
    for (event, range) in Parser::new_ext(line, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let is_text = matches!(event, Event::Text(_) | Event::Html(_) | Event::InlineHtml(_));
        let is_emphasis = matches!(event, Event::Start(Tag::Emphasis));
        let is_in_word = line[..range.start].ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '/');
        if is_text || (is_emphasis && is_in_word) {
            is_literal[range].fill(true);
        }
    }

    let mut escaped = String::with_capacity(line.len());
    for (at, letter) in line.char_indices() {
        if is_literal[at] && "*~`".contains(letter) && !line[..at].ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
