//! XLSX. Only a cell that is marked as a formula is one, so text from data stays text.

use std::sync::LazyLock;

use regex::Regex;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use schemars::JsonSchema;
use serde::Deserialize;

/// A spreadsheet keeps no more digits than this, so a longer number is an identifier.
const MOST_DIGITS: usize = 15;
const WIDEST_COLUMN_PIXELS: u32 = 420;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "a cell is text, a number, true or false, {formula} or {date}")]
pub enum Cell {
    Text(String),
    Number(serde_json::Number),
    Truth(bool),
    Formula {
        /// Like =SUM(B2:B9).
        formula: String,
    },
    Date {
        /// Like 2030-01-31.
        date: String,
    },
    #[schemars(skip)]
    Empty(()),
}

impl Cell {
    /// A CSV file's cells, with numbers read by the decimal mark that the file uses, and a remark where that is in doubt.
    pub fn from_table(rows: Vec<Vec<String>>) -> (Vec<Vec<Self>>, Option<String>) {
        static STYLES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"^-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?$", r"^-?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?$"]
                .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
        });
        let ([point, comma], cells) = (&*STYLES, || rows.iter().flatten());
        let only = |one: &Regex, other: &Regex| cells().any(|cell| one.is_match(cell) && !other.is_match(cell));
        let marks = (only(point, comma), only(comma, point));
        let doubt = cells().find(|cell| marks.0 == marks.1 && cell.contains([',', '.']) && comma.is_match(cell));
        let doubt = doubt.map(|cell| format!("Its decimal mark is in doubt, as in {cell}. Points were taken as decimal, and cells with commas kept as text."));
        let cell = |text: String| {
            let plain = match marks {
                (true, false) if point.is_match(&text) => text.replace(',', ""),
                (false, true) if comma.is_match(&text) => text.replace('.', "").replace(',', "."),
                _ => return Self::guess(text),
            };
            Some(Self::guess(plain)).filter(|cell| matches!(cell, Self::Number(_))).unwrap_or(Self::Text(text))
        };
        (rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect(), doubt)
    }

    /// A number or a date if it is plainly one. `007` stays text.
    fn guess(text: String) -> Self {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        match text.parse::<serde_json::Number>() {
            Ok(number) if is_plain && text.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS => {
                Self::Number(number)
            }
            _ if is_plain
                && text.len() == 10
                && text.parse::<jiff::civil::Date>().is_ok_and(|date| date.year() >= 1900) =>
            {
                Self::Date { date: text }
            }
            _ => Self::Text(text),
        }
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) | Self::Date { date: text } => text.fmt(formatter),
            Self::Formula { formula } => write!(formatter, "[formula {formula}]"),
            Self::Number(number) => number.fmt(formatter),
            Self::Truth(truth) => truth.fmt(formatter),
            Self::Empty(()) => Ok(()),
        }
    }
}

pub struct Sheet {
    pub name: String,
    /// The first is the header.
    pub rows: Vec<Vec<Cell>>,
}

pub fn spreadsheet(sheets: &[Sheet]) -> Result<Vec<u8>, String> {
    let (mut book, explain) = (Workbook::new(), |error: XlsxError| error.to_string());
    book.set_properties(
        &DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1).map_err(explain)?),
    );
    for Sheet { name, rows } in sheets {
        let sheet = book.add_worksheet().set_name(name).map_err(explain)?;
        // With no stored value, LibreOffice works a formula out as Excel does, instead of showing 0.
        sheet.set_formula_result_default("");
        for (row, cells) in (0..).zip(rows) {
            for (column, cell) in (0..=u16::MAX).zip(cells) {
                put(sheet, row, column, cell)
                    .map_err(|error| format!("sheet {name}, row {}, column {}: {error}", row + 1, column + 1))?;
            }
        }
        sheet.set_freeze_panes(1, 0).map_err(explain)?.set_autofit_max_width(WIDEST_COLUMN_PIXELS).autofit();
    }
    book.save_to_buffer().map_err(explain)
}

fn put(sheet: &mut Worksheet, row: u32, column: u16, cell: &Cell) -> Result<(), XlsxError> {
    let format = if row == 0 { Format::new().set_bold().set_background_color("#E8ECF1") } else { Format::new() };
    match cell {
        Cell::Empty(()) => return Ok(()),
        Cell::Text(text) => sheet.write_string_with_format(row, column, text, &format),
        Cell::Number(number) if !number.is_f64() && number.to_string().len() > MOST_DIGITS => {
            sheet.write_string_with_format(row, column, number.to_string(), &format)
        }
        // In the general format, a number of twelve digits is shown with an exponent.
        Cell::Number(number) if !number.is_f64() => sheet.write_number_with_format(
            row,
            column,
            number.as_f64().unwrap_or_default(),
            &format.set_num_format("0"),
        ),
        Cell::Number(number) => {
            sheet.write_number_with_format(row, column, number.as_f64().unwrap_or_default(), &format)
        }
        Cell::Truth(truth) => sheet.write_boolean_with_format(row, column, *truth, &format),
        Cell::Formula { formula } => sheet.write_formula_with_format(row, column, formula.as_str(), &format),
        Cell::Date { date } => {
            let shown = if date.contains(':') { "yyyy-mm-dd hh:mm" } else { "yyyy-mm-dd" };
            sheet.write_datetime_with_format(
                row,
                column,
                ExcelDateTime::parse_from_str(date)?,
                &format.set_num_format(shown),
            )
        }
    }
    .map(drop)
}
