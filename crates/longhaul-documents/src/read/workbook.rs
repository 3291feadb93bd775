//! Reads spreadsheet files, each sheet as one part.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{Data, Reader, Sheets, Xlsx, XlsxError};

use super::damaged;
use super::rows::table_part;
use crate::Document;

const SECONDS_PER_DAY: f64 = 86_400.0;

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?;
    let mut document = Document::default();
    for (number, name) in (1..).zip(book.sheet_names()) {
        let mut grid = Grid::default();
        let outcome = match &mut book {
            Sheets::Xlsx(book) => grid.take_cells(book, &name).map_err(damaged),
            other => grid.take_ranges(other, &name).map_err(damaged),
        };
        if let Err(problem) = outcome {
            document.remarks.push(format!("Sheet {name} {problem}."));
        }
        document.parts.push(table_part(format!("sheet {number}: {name}"), grid.0.into_iter()));
    }

    if let Some(remark) = document.remarks.first()
        && document.parts.iter().all(|part| part.text.is_empty())
    {
        return Err(format!("cannot be read. {}", remark.trim_end_matches('.')));
    }
    Ok(document)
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

    /// Reads the cells one by one, since a range takes memory for every empty cell between its corners.
    fn take_cells(&mut self, book: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Result<(), XlsxError> {
        let mut cells = match book.worksheet_cells_reader(sheet) {
            Err(XlsxError::NotAWorksheet(_)) => return Ok(()),
            other => other?,
        };
        while let Some(found) = cells.next_cell()? {
            let (row, column) = found.get_position();
            let value: Data = found.get_value().clone().into();
            self.put(row as usize, column as usize, cell_text(&value));
        }
        drop(cells);

        // Formulas get a pass of their own, so that one that cannot be read costs no values.
        let mut formulas = book.worksheet_cells_reader(sheet)?;
        while let Ok(Some(found)) = formulas.next_formula() {
            let (row, column) = found.get_position();
            let formula = found.get_value();
            if !formula.is_empty() {
                self.put(row as usize, column as usize, format!("={formula}"));
            }
        }
        Ok(())
    }

    /// For the formats other than XLSX, which can be read only as whole ranges.
    fn take_ranges(&mut self, book: &mut Sheets<Cursor<&[u8]>>, sheet: &str) -> Result<(), calamine::Error> {
        let values = book.worksheet_range(sheet)?;
        let (top, left) = values.start().unwrap_or_default();
        for (row, column, value) in values.used_cells() {
            self.put(top as usize + row, left as usize + column, cell_text(value));
        }

        let formulas = book.worksheet_formula(sheet).unwrap_or_default();
        let (top, left) = formulas.start().unwrap_or_default();
        for (row, column, formula) in formulas.used_cells() {
            self.put(top as usize + row, left as usize + column, format!("={formula}"));
        }
        Ok(())
    }
}

fn cell_text(value: &Data) -> String {
    match value {
        Data::DateTime(time) if time.is_duration() => {
            let seconds = (time.as_f64() * SECONDS_PER_DAY).round() as i64;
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
