//! Spreadsheets and CSV files. Both become numbered rows with ` | ` between the cells, however they were saved.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{Data, Reader, Sheets, Xlsx, XlsxError};

use super::damaged;
use crate::{Document, Part};

/// On a tie the first wins: a comma may be a decimal one, and the others are never in a number.
const SEPARATORS: [u8; 4] = *b"\t;|,";
const ROWS_SAMPLED: usize = 200;

/// The cells of a CSV file, with whatever separator it has.
pub fn table_rows(text: &str) -> Result<Vec<Vec<String>>, String> {
    let rows = split(text);
    let last = rows.last().and_then(|row| row.last()).filter(|cell| cell.contains('\n'));
    if last.is_some() && !text.trim_end().ends_with('"') {
        let row = rows.len();
        return Err(format!(
            "has a quotation mark in row {row} that is never closed, so the later rows cannot be told apart"
        ));
    }
    Ok(rows)
}

fn split(text: &str) -> Vec<Vec<String>> {
    let rows = |text: &str, separator: u8, most: usize| {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Vec::from_iter(
            reader
                .into_records()
                .flatten()
                .take(most)
                .map(|row| Vec::from_iter(row.iter().map(|cell| cell.trim().to_owned()))),
        )
    };
    // Excel's own way of saying which it is.
    if let Some((declared, rest)) = text
        .split_once('\n')
        .and_then(|(first, rest)| Some((first.trim_matches(['"', '\r']).strip_prefix("sep=")?, rest)))
        && let &[separator] = declared.as_bytes()
    {
        return rows(rest, separator, usize::MAX);
    }
    // One column of numbers with decimal commas, under a header that has none.
    let (mut lines, is_numeric) =
        (text.lines(), |line: &str| line.trim().bytes().all(|byte| b"0123456789-.,".contains(&byte)));
    if lines.next().is_some_and(|header| !header.contains(','))
        && lines.all(|line| is_numeric(line) && line.matches(',').count() < 2)
    {
        return rows(text, b'\t', usize::MAX);
    }
    // The right one splits the most rows into the same number of cells. A title or a note is the odd one out.
    let evenness = |separator: &u8| {
        let mut widths = BTreeMap::new();
        rows(text, *separator, ROWS_SAMPLED)
            .iter()
            .filter(|row| row.len() > 1)
            .for_each(|row| *widths.entry(row.len()).or_insert(0) += 1);
        widths.into_values().max()
    };
    rows(text, SEPARATORS.into_iter().rev().max_by_key(evenness).unwrap_or(b','), usize::MAX)
}

pub(super) fn delimited(text: &str) -> Result<Document, String> {
    Ok(Document { parts: vec![part(String::new(), (1..).zip(table_rows(text)?))], remarks: Vec::new() })
}

pub(super) fn workbook(bytes: &[u8]) -> Result<Document, String> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?;
    let mut document = Document::default();
    for (number, name) in (1..).zip(book.sheet_names()) {
        let mut grid = Grid::default();
        let outcome = match &mut book {
            Sheets::Xlsx(book) => grid.take_cells(book, &name).map_err(damaged),
            other => grid.take_ranges(other, &name).map_err(damaged),
        };
        document.remarks.extend(outcome.err().map(|problem| format!("Sheet {name} {problem}.")));
        document.parts.push(part(format!("sheet {number}: {name}"), grid.0.into_iter()));
    }
    match document.remarks.first() {
        Some(remark) if document.parts.iter().all(|part| part.text.is_empty()) => {
            Err(format!("cannot be read. {}", remark.trim_end_matches('.')))
        }
        _ => Ok(document),
    }
}

/// The rows that have anything in them, by their numbers.
#[derive(Default)]
struct Grid(BTreeMap<usize, Vec<String>>);

impl Grid {
    /// A cell keeps the first text that it gets: a formula stands in until a spreadsheet program has given it a value.
    fn put(&mut self, row: usize, column: usize, text: String) {
        if text.is_empty() {
            return;
        }
        let cells = self.0.entry(row + 1).or_default();
        cells.resize(cells.len().max(column + 1), String::new());
        if cells[column].is_empty() {
            cells[column] = text;
        }
    }

    /// One by one, since a range takes memory for every empty cell between its corners.
    fn take_cells(&mut self, book: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Result<(), XlsxError> {
        let mut cells = match book.worksheet_cells_reader(sheet) {
            Err(XlsxError::NotAWorksheet(_)) => return Ok(()),
            other => other?,
        };
        while let Some(found) = cells.next_cell()? {
            let (row, column) = found.get_position();
            self.put(row as usize, column as usize, cell(&found.get_value().clone().into()));
        }
        drop(cells);
        // Apart, so that a formula that cannot be read costs no values.
        let mut formulas = book.worksheet_cells_reader(sheet)?;
        while let Ok(Some(found)) = formulas.next_formula() {
            let ((row, column), formula) = (found.get_position(), found.get_value());
            if !formula.is_empty() {
                self.put(row as usize, column as usize, format!("={formula}"));
            }
        }
        Ok(())
    }

    fn take_ranges(&mut self, book: &mut Sheets<Cursor<&[u8]>>, sheet: &str) -> Result<(), calamine::Error> {
        let mut put = |start: Option<(u32, u32)>, row: usize, column: usize, text: String| {
            let (top, left) = start.unwrap_or_default();
            self.put(top as usize + row, left as usize + column, text);
        };
        let values = book.worksheet_range(sheet)?;
        values.used_cells().for_each(|(row, column, value)| put(values.start(), row, column, cell(value)));
        let formulas = book.worksheet_formula(sheet).unwrap_or_default();
        formulas.used_cells().for_each(|(row, column, text)| put(formulas.start(), row, column, format!("={text}")));
        Ok(())
    }
}

fn cell(value: &Data) -> String {
    match value {
        Data::DateTime(time) if time.is_duration() => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => match time.to_ymd_hms_milli() {
            (.., hour, minute, second, _) if time.as_f64() < 1.0 => format!("{hour:02}:{minute:02}:{second:02}"),
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        // A spreadsheet shows 15 digits, and 0.1 + 0.2 differs from 0.3 only in the 17th.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        other => other.to_string(),
    }
}

fn part(label: String, rows: impl Iterator<Item = (usize, Vec<String>)>) -> Part {
    let line = |(number, mut cells): (usize, Vec<String>)| {
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let cells = Vec::from_iter(
            cells.iter().map(|cell| cell.trim().replace('|', "\\|").replace("\r\n", "\n").replace('\n', " / ")),
        );
        Some((filled, format!("{number}: {}", cells.join(" | "))))
    };
    let lines = Vec::from_iter(rows.filter_map(line));
    // A title above the header fills few of the columns.
    let widest = lines.iter().take(ROWS_SAMPLED).map(|(filled, _)| *filled).max().unwrap_or(0);
    let header =
        lines.iter().find(|(filled, _)| filled * 3 >= widest * 2).map(|(_, line)| line.clone()).unwrap_or_default();
    Part { label, header, text: Vec::from_iter(lines.into_iter().map(|(_, line)| line)).join("\n") }
}
