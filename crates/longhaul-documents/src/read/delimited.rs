//! Reads CSV files, with whatever separator they have.

use std::collections::BTreeMap;

use super::rows::{ROWS_SAMPLED, table_part};
use crate::Document;

/// On a tie the first wins: a comma may be a decimal one, and the others are never in a number.
const SEPARATORS: [u8; 4] = *b"\t;|,";

pub(super) fn read(text: &str) -> Result<Document, String> {
    let numbered_rows = (1..).zip(table_rows(text)?);
    Ok(Document { parts: vec![table_part(String::new(), numbered_rows)], remarks: Vec::new() })
}

/// The cells of a CSV file, with whatever separator it has.
pub fn table_rows(text: &str) -> Result<Vec<Vec<String>>, String> {
    let rows = match declared_separator(text) {
        Some((separator, rest)) => split(rest, separator, usize::MAX),
        None => split(text, guess_separator(text), usize::MAX),
    };

    let last_cell = rows.last().and_then(|row| row.last());
    if last_cell.is_some_and(|cell| cell.contains('\n')) && !text.trim_end().ends_with('"') {
        let row = rows.len();
        return Err(format!(
            "has a quotation mark in row {row} that is never closed, so the later rows cannot be told apart"
        ));
    }
    Ok(rows)
}

fn split(text: &str, separator: u8, max_rows: usize) -> Vec<Vec<String>> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.into_records().flatten().take(max_rows) {
        let cells: Vec<String> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        rows.push(cells);
    }
    rows
}

/// Excel names the separator in a first line such as `sep=;`. Returns it with the text after that line.
fn declared_separator(text: &str) -> Option<(u8, &str)> {
    let (first_line, rest) = text.split_once('\n')?;
    let declared = first_line.trim_matches(['"', '\r']).strip_prefix("sep=")?;
    let &[separator] = declared.as_bytes() else { return None };
    Some((separator, rest))
}

/// The right separator splits the most rows into the same number of cells. A title or a note is the odd one out.
fn guess_separator(text: &str) -> u8 {
    if is_one_column_of_numbers(text) {
        return b'\t';
    }
    // Of equals, `max_by_key` takes the last.
    SEPARATORS.into_iter().rev().max_by_key(|separator| rows_of_equal_width(text, *separator)).unwrap_or(b',')
}

/// Whether the lines are numbers, perhaps with decimal commas, under a header that has no comma.
fn is_one_column_of_numbers(text: &str) -> bool {
    let mut lines = text.lines();
    let Some(header) = lines.next() else { return false };
    !header.contains(',') && lines.all(is_one_number)
}

fn is_one_number(line: &str) -> bool {
    line.trim().bytes().all(|byte| b"0123456789-.,".contains(&byte)) && line.matches(',').count() < 2
}

/// The most rows that `separator` splits into one same number of cells, which must be two or more.
fn rows_of_equal_width(text: &str, separator: u8) -> usize {
    let mut rows_by_width: BTreeMap<usize, usize> = BTreeMap::new();
    for row in split(text, separator, ROWS_SAMPLED) {
        if row.len() > 1 {
            *rows_by_width.entry(row.len()).or_default() += 1;
        }
    }
    rows_by_width.into_values().max().unwrap_or(0)
}
