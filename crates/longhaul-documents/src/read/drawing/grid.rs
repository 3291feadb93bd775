//! Writes a table so that every value stays under its column, however its cells are merged.

use std::collections::{BTreeSet, HashMap};

use super::line::one_line;
use crate::read::colour::Colour;

/// A short row is filled up with empty cells, but no further than this.
const MAX_FILLED_COLUMNS: usize = 64;
const MAX_SPAN: usize = 256;
const MAX_REPEATED_BYTES: usize = 120;

struct Cell {
    column: usize,
    text: String,
}

#[derive(Default)]
pub(crate) struct Grid {
    rows: Vec<Vec<Cell>>,
    next_column: usize,
    /// For each column, what a cell shows that is merged with the one above it.
    continuations: HashMap<usize, String>,
}

impl Grid {
    /// Starts a row, whose first `skipped` columns have no cells.
    pub(crate) fn start_row(&mut self, skipped: usize) {
        self.rows.push(Vec::new());
        self.next_column = skipped.min(MAX_SPAN);
    }

    /// Adds a cell that is `span` columns wide. Its text stands in the first of them.
    pub(crate) fn push(&mut self, text: &str, span: usize) {
        let text = one_line(text);
        // A label is repeated in each of its rows. An amount is not, or it would be counted twice.
        let is_label = text.len() <= MAX_REPEATED_BYTES && !text.contains(char::is_numeric);
        let continuation = if is_label { text.as_str() } else { "[merged with above]" };
        self.continuations.insert(self.next_column, continuation.to_owned());
        self.place(text, span);
    }

    /// The same, for a cell that may be filled with a colour. In the first row, that only sets off the headings.
    pub(crate) fn push_filled(&mut self, text: &str, span: usize, fill: Option<Colour>) {
        match fill.and_then(Colour::as_signal) {
            Some(colour) if self.rows.len() > 1 => self.push(&format!("{text} [{colour} fill]"), span),
            _ => self.push(text, span),
        }
    }

    /// Adds a cell that is merged with the one above it.
    pub(crate) fn push_continuation(&mut self, span: usize) {
        let text = self.continuations.get(&self.next_column).cloned().unwrap_or_default();
        self.place(text, span);
    }

    fn place(&mut self, text: String, span: usize) {
        if let Some(row) = self.rows.last_mut() {
            row.push(Cell { column: self.next_column, text });
        }
        self.next_column += span.clamp(1, MAX_SPAN);
    }

    /// A Markdown table, or nothing if all its cells are empty.
    pub(crate) fn text(&self) -> String {
        let mut lines = Vec::new();
        for row in self.aligned_rows() {
            let cells: Vec<String> = row.iter().map(|text| text.replace('|', "\\|")).collect();
            lines.push(format!("| {} |", cells.join(" | ")));
            if lines.len() == 1 {
                lines.push(format!("|{}", "---|".repeat(row.len())));
            }
        }
        lines.join("\n")
    }

    /// For a table within a cell, whose bars must not be taken for those of the table around it.
    pub(crate) fn nested_text(&self) -> String {
        let rows: Vec<String> = self.aligned_rows().iter().map(|row| row.join(" ¦ ")).collect();
        if rows.is_empty() { String::new() } else { format!("[table: {}]", rows.join(" ¦¦ ")) }
    }

    /// A column in which no cell starts only serves the layout, and is dropped.
    fn aligned_rows(&self) -> Vec<Vec<&str>> {
        if self.rows.iter().flatten().all(|cell| cell.text.is_empty()) {
            return Vec::new();
        }
        let columns: BTreeSet<usize> = self.rows.iter().flatten().map(|cell| cell.column).collect();
        let columns: Vec<usize> = columns.into_iter().collect();

        let mut rows = Vec::new();
        for row in &self.rows {
            let mut texts: Vec<&str> = Vec::new();
            for cell in row {
                texts.resize(columns.partition_point(|column| *column < cell.column), "");
                texts.push(&cell.text);
            }
            let width = texts.len().max(columns.len().min(MAX_FILLED_COLUMNS));
            texts.resize(width, "");
            rows.push(texts);
        }
        rows
    }
}
