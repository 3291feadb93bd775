//! Paging through long text by line, for `read_file` and `recall`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::text;

/// No line takes more of a page than this many tokens: a longer one is nearly always generated data.
const MAX_LINE_TOKENS: u64 = 2000;

/// Which part of a text to show. Lines and columns count from 1, and 0 is the same as none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    pub offset: Option<usize>,
    pub limit: Option<usize>,
    /// The character at which the first line starts.
    pub column: Option<usize>,
}

/// A character's place in a text, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub const START: Position = Position { line: 1, column: 1 };
/// Past the end of any text.
pub const END: Position = Position { line: u32::MAX as usize, column: 1 };

#[derive(Debug)]
pub struct Page {
    pub text: String,
    /// The first and the last line shown, unless there is none or one is shown only in part.
    pub lines: Option<(usize, usize)>,
    /// The parts of the text that it does not show, in order.
    pub left_out: Vec<Range<Position>>,
}

/// The lines of `source` that `span` asks for, within about `room` tokens, and how to get the rest.
pub fn page(source: &str, span: Span, room: u64) -> String {
    page_with_lines(source, span, room).text
}

/// The same as [`page`], with which lines it shows.
pub fn page_with_lines(source: &str, span: Span, room: u64) -> Page {
    let total = source.lines().count();
    let first = span.offset.unwrap_or(1).max(1);
    if total == 0 {
        return Page { text: "[empty]\n".to_owned(), lines: None, left_out: Vec::new() };
    }
    if first > total {
        let text = format!("[offset {first} is past the end: there are {total} lines]\n");
        return Page { text, lines: None, left_out: Vec::from([START..END]) };
    }

    let limit = span.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let first_column = span.column.unwrap_or(1).max(1);
    let mut left_out = Vec::new();
    if first > 1 || first_column > 1 {
        left_out.push(START..Position { line: first, column: first_column });
    }

    let mut shown = String::new();
    let mut room_left = room.max(1);
    let mut last = first - 1;
    let mut are_lines_whole = first_column == 1;
    for line in source.lines().skip(first - 1).take(limit) {
        let is_first = last < first;
        let skipped = if is_first { first_column - 1 } else { 0 };
        let rest = line.char_indices().nth(skipped).map_or("", |(at, _)| &line[at..]);
        let mut part = text::head(rest, MAX_LINE_TOKENS);
        if text::tokens(part) >= room_left {
            // A later line can wait for the next page. The first must be cut, or paging would never get past it.
            if !is_first {
                break;
            }
            part = text::head(part, room_left);
        }

        last += 1;
        let start = shown.len();
        shown.push_str(part);
        if part.len() < rest.len() {
            are_lines_whole = false;
            let column = skipped + part.chars().count() + 1;
            shown.push_str(&format!(" [… this line goes on: offset={last} column={column}]"));
            left_out.push(Position { line: last, column }..Position { line: last + 1, column: 1 });
        }
        shown.push('\n');
        room_left = room_left.saturating_sub(text::tokens(&shown[start..]));
    }

    if last < total {
        shown.push_str(&format!("[lines {first}-{last} of {total}; more with offset={}]\n", last + 1));
        left_out.push(Position { line: last + 1, column: 1 }..END);
    } else if first > 1 {
        shown.push_str(&format!("[lines {first}-{last} of {total}]\n"));
    }
    let lines = if are_lines_whole { Some((first, last)) } else { None };
    Page { text: shown, lines, left_out }
}

/// The part of a long `line` around byte `at`, or all of a short one.
pub fn around(line: &str, at: usize) -> String {
    const SIDE_TOKENS: u64 = 60;
    let (before, after) = line.split_at(line.floor_char_boundary(at));
    let left = text::tail(before, SIDE_TOKENS);
    let right = text::head(after, 2 * SIDE_TOKENS);
    if left.len() + right.len() == line.len() {
        return line.to_owned();
    }
    let column = before[..before.len() - left.len()].chars().count() + 1;
    format!("[part of a long line, from column={column}] {left}{right}")
}
