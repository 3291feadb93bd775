//! What a sheet holds, whatever its format, and how that is written as text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::address::{Address, Spans};
use super::colours::{Area, Colours};
use super::formulas::{Formula, Formulas};
use crate::Part;
use crate::column::column_name;
use crate::number_format::ANY_CURRENCY;
use crate::read::drawing::bracketed;
use crate::read::rows::Table;

/// After more empty cells than this, a cell is given with its column, so that a stray one far out costs nothing.
const MAX_EMPTY_CELLS: u32 = 40;
/// More lines of formulas than this would push the rows off a reader's first page.
const MAX_FORMULAS_ABOVE: usize = 20;
/// A file can repeat a long text or a cell without growing, so its size bounds neither of these.
const MAX_TEXT_BYTES: usize = 128 << 20;
const MAX_CELLS: usize = 30_000_000;

/// A cell's value, or a mark that follows it.
struct Entry {
    at: Address,
    /// Where it is in the sheet's `texts`.
    text: Range<u32>,
}

#[derive(Default)]
pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) is_hidden: bool,
    pub(super) hidden_rows: Spans,
    pub(super) hidden_columns: Spans,
    /// The rows that a filter decides on.
    pub(super) filtered_rows: Spans,
    /// The last cell of each merged range, by its first.
    pub(super) merged: HashMap<Address, Address>,
    pub(super) formulas: Formulas,
    pub(super) colours: Colours,
    /// What belongs to no cell, such as a text box.
    asides: Vec<String>,
    has_formula_without_value: bool,
    entries: Vec<Entry>,
    /// All the entries' texts in one piece, which takes far less memory than a string for each.
    texts: String,
}

impl Sheet {
    pub(super) fn new(name: &str, is_hidden: bool) -> Self {
        Self { name: name.to_owned(), is_hidden, ..Self::default() }
    }

    /// Adds `text` to what the cell shows.
    pub(super) fn put(&mut self, at: Address, text: &str) -> Result<(), String> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(());
        }
        if self.texts.len() + text.len() > MAX_TEXT_BYTES || self.entries.len() >= MAX_CELLS {
            return Err("is too large to read. Split it".to_owned());
        }
        let start = self.texts.len() as u32;
        self.texts.push_str(text);
        self.entries.push(Entry { at, text: start..self.texts.len() as u32 });
        Ok(())
    }

    /// Shows a formula in the place of the value that it lacks.
    pub(super) fn put_formula(&mut self, at: Address, formula: &Formula) -> Result<(), String> {
        self.has_formula_without_value = true;
        self.put(at, &format!("={}", formula.at(at)))
    }

    /// Adds a note, a link or the like after the cell's value.
    pub(super) fn mark(&mut self, at: Address, kind: &str, text: &str) -> Result<(), String> {
        self.put(at, &one_line_mark(kind, text))
    }

    pub(super) fn aside(&mut self, kind: &str, text: &str) {
        self.asides.push(one_line_mark(kind, text));
    }

    pub(super) fn into_part(mut self, number: usize) -> Part {
        // The sort is stable, so a cell's marks stay behind its value.
        self.entries.sort_by_key(|entry| entry.at);
        let formulas = std::mem::take(&mut self.formulas).into_lines();
        let (above, below) = formulas.split_at(if formulas.len() > MAX_FORMULAS_ABOVE { 0 } else { formulas.len() });

        let first_row = self.entries.chunk_by(|one, next| one.at.row == next.at.row).next();
        let heading = first_row.map(|row| Area { first: row[0].at, last: row[row.len() - 1].at });
        let colours = std::mem::take(&mut self.colours).into_lines(heading);

        let mut table = Table::default();
        for line in self.asides.iter().chain(&colours.above).chain(above) {
            table.line(line);
        }
        if self.texts.contains(ANY_CURRENCY) {
            table.line(&format!("[{ANY_CURRENCY} is a currency that the file does not name]"));
        }
        if !below.is_empty() {
            table.line("[formulas are listed after the rows]");
        }
        if self.has_formula_without_value {
            table.line("[formulas that the file has no value for are shown in their cells]");
        }
        let used: BTreeSet<u32> = self.used_columns();
        let columns = self.columns_line(&used);
        if !used.is_empty() {
            table.line(&columns);
        }
        for row in self.entries.chunk_by(|one, next| one.at.row == next.at.row) {
            table.row(&self.row_name(row[0].at), &self.cells(row));
        }
        for line in colours.below.iter().chain(below) {
            table.line(line);
        }

        let state = if self.is_hidden { " (hidden)" } else { "" };
        let mut part = table.into_part(format!("sheet {number}: {}{state}", self.name));
        // A passage from further down comes with the header, and has to tell of hidden columns too.
        if used.iter().any(|column| self.hidden_columns.contains(*column)) {
            part.header = format!("{columns}\n{}", part.header);
        }
        part
    }

    /// Inserted one by one, since collecting would first copy every cell's column.
    fn used_columns(&self) -> BTreeSet<u32> {
        let mut used = BTreeSet::new();
        for entry in &self.entries {
            used.insert(entry.at.column);
        }
        used
    }

    fn columns_line(&self, used: &BTreeSet<u32>) -> String {
        let mut names = Vec::new();
        let mut next = 0;
        for &column in used {
            if column - next > MAX_EMPTY_CELLS {
                names.push("…".to_owned());
                next = column;
            }
            for shown in next..=column {
                let state = if self.hidden_columns.contains(shown) { " (hidden)" } else { "" };
                names.push(format!("{}{state}", column_name(shown)));
            }
            next = column.saturating_add(1);
        }
        format!("columns: {}", names.join(" | "))
    }

    fn row_name(&self, at: Address) -> String {
        let state = match self.hidden_rows.contains(at.row) {
            true if self.filtered_rows.contains(at.row) => " (hidden by a filter)",
            true => " (hidden)",
            false => "",
        };
        format!("{}{state}", at.row_number())
    }

    fn cells(&self, row: &[Entry]) -> Vec<String> {
        let mut cells = Vec::new();
        let mut next = 0;
        for entries in row.chunk_by(|one, other| one.at == other.at) {
            let at = entries[0].at;
            let mut cell = String::new();
            let gap = at.column - next;
            if gap > MAX_EMPTY_CELLS {
                cell = format!("[in column {}]", column_name(at.column));
            } else {
                cells.resize(cells.len() + gap as usize, String::new());
            }
            for entry in entries {
                if !cell.is_empty() {
                    cell.push(' ');
                }
                cell.push_str(&self.texts[entry.text.start as usize..entry.text.end as usize]);
            }
            if let Some(last) = self.merged.get(&at) {
                cell.push_str(&format!(" [merged to {last}]"));
            }
            cells.push(cell);
            next = at.column.saturating_add(1);
        }
        cells
    }
}

pub(super) fn one_line_mark(kind: &str, text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    bracketed(kind, &lines.join(" / "))
}

/// `text` as struck out. The marks go inside any spaces at its ends.
pub(super) fn struck(text: &str) -> String {
    let words = text.trim();
    if words.is_empty() {
        text.to_owned()
    } else {
        text.replacen(words, &format!("~~{}~~", words.replace("~~", "")), 1)
    }
}

/// `text` as a red part of a cell's text. The mark goes inside any spaces at its ends.
pub(super) fn in_red(text: &str) -> String {
    let words = text.trim();
    if words.is_empty() { text.to_owned() } else { text.replacen(words, &format!("[in red: {words}]"), 1) }
}
