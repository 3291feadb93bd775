//! Writes XLSX files. Only a cell that is marked as a formula is one, so text from data stays text.

use std::sync::LazyLock;

use regex::Regex;
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use schemars::JsonSchema;
use serde::Deserialize;

/// A spreadsheet keeps no more digits than this, so a longer number is an identifier.
const MAX_DIGITS: usize = 15;
const MAX_COLUMN_PIXELS: u32 = 420;
/// A spreadsheet's calendar starts in this year.
const FIRST_YEAR: i16 = 1900;

/// Such as `1,234.5`.
static DECIMAL_POINT_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?$").expect("a valid pattern"));
/// Such as `1.234,5`.
static DECIMAL_COMMA_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^-?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?$").expect("a valid pattern"));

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
        let mark = DecimalMark::of(&rows);
        let doubt = if mark == DecimalMark::Unknown { doubt_about_mark(&rows) } else { None };

        let mut table = Vec::new();
        for row in rows {
            let cells: Vec<Self> = row.into_iter().map(|text| Self::from_text(text, mark)).collect();
            table.push(cells);
        }
        (table, doubt)
    }

    fn from_text(text: String, mark: DecimalMark) -> Self {
        let plain = match mark {
            DecimalMark::Point if DECIMAL_POINT_NUMBER.is_match(&text) => text.replace(',', ""),
            DecimalMark::Comma if DECIMAL_COMMA_NUMBER.is_match(&text) => text.replace('.', "").replace(',', "."),
            _ => return Self::guess(text),
        };
        match Self::guess(plain) {
            Self::Number(number) => Self::Number(number),
            _ => Self::Text(text),
        }
    }

    /// A number or a date if it is plainly one. `007` stays text.
    fn guess(text: String) -> Self {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        if !is_plain {
            return Self::Text(text);
        }
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        if digits <= MAX_DIGITS
            && let Ok(number) = text.parse::<serde_json::Number>()
        {
            return Self::Number(number);
        }
        if is_date(&text) { Self::Date { date: text } } else { Self::Text(text) }
    }
}

fn is_date(text: &str) -> bool {
    text.len() == "2030-01-31".len() && text.parse::<jiff::civil::Date>().is_ok_and(|date| date.year() >= FIRST_YEAR)
}

#[derive(Clone, Copy, PartialEq)]
enum DecimalMark {
    Point,
    Comma,
    /// No cell settles it, or cells disagree.
    Unknown,
}

impl DecimalMark {
    /// Judges by the cells that are numbers under one mark only.
    fn of(rows: &[Vec<String>]) -> Self {
        let needs_point = any_matches_only(rows, &DECIMAL_POINT_NUMBER, &DECIMAL_COMMA_NUMBER);
        let needs_comma = any_matches_only(rows, &DECIMAL_COMMA_NUMBER, &DECIMAL_POINT_NUMBER);
        if needs_point == needs_comma {
            Self::Unknown
        } else if needs_point {
            Self::Point
        } else {
            Self::Comma
        }
    }
}

fn any_matches_only(rows: &[Vec<String>], pattern: &Regex, other: &Regex) -> bool {
    rows.iter().flatten().any(|cell| pattern.is_match(cell) && !other.is_match(cell))
}

/// A remark on the first cell that a decimal comma would give another value.
fn doubt_about_mark(rows: &[Vec<String>]) -> Option<String> {
    let cell = rows.iter().flatten().find(|cell| cell.contains([',', '.']) && DECIMAL_COMMA_NUMBER.is_match(cell))?;
    Some(format!(
        "Its decimal mark is in doubt, as in {cell}. Points were taken as decimal, and cells with commas kept as text."
    ))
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
    let mut book = Workbook::new();
    // The date is fixed, so that the same sheets always make the same file.
    let created = ExcelDateTime::from_ymd(2000, 1, 1).map_err(explain)?;
    book.set_properties(&DocProperties::new().set_creation_datetime(&created));
    for sheet in sheets {
        write_sheet(book.add_worksheet(), sheet)?;
    }
    book.save_to_buffer().map_err(explain)
}

fn explain(error: XlsxError) -> String {
    error.to_string()
}

fn write_sheet(worksheet: &mut Worksheet, sheet: &Sheet) -> Result<(), String> {
    let Sheet { name, rows } = sheet;
    worksheet.set_name(name).map_err(explain)?;
    // With no stored value, LibreOffice works a formula out as Excel does, instead of showing 0.
    worksheet.set_formula_result_default("");

    for (row, cells) in (0_u32..).zip(rows) {
        for (column, cell) in (0..=u16::MAX).zip(cells) {
            write_cell(worksheet, row, column, cell)
                .map_err(|error| format!("sheet {name}, row {}, column {}: {error}", row + 1, column + 1))?;
        }
    }

    worksheet.set_freeze_panes(1, 0).map_err(explain)?;
    worksheet.set_autofit_max_width(MAX_COLUMN_PIXELS).autofit();
    Ok(())
}

fn write_cell(sheet: &mut Worksheet, row: u32, column: u16, cell: &Cell) -> Result<(), XlsxError> {
    let format = if row == 0 { Format::new().set_bold().set_background_color("#E8ECF1") } else { Format::new() };
    match cell {
        Cell::Empty(()) => return Ok(()),
        Cell::Text(text) => sheet.write_string_with_format(row, column, text, &format)?,
        Cell::Number(number) if !number.is_f64() && number.to_string().len() > MAX_DIGITS => {
            sheet.write_string_with_format(row, column, number.to_string(), &format)?
        }
        Cell::Number(number) => {
            // In the general format, a whole number of twelve digits is shown with an exponent.
            let format = if number.is_f64() { format } else { format.set_num_format("0") };
            sheet.write_number_with_format(row, column, number.as_f64().unwrap_or_default(), &format)?
        }
        Cell::Truth(truth) => sheet.write_boolean_with_format(row, column, *truth, &format)?,
        Cell::Formula { formula } => sheet.write_formula_with_format(row, column, formula.as_str(), &format)?,
        Cell::Date { date } => {
            let value = ExcelDateTime::parse_from_str(date)?;
            let shown_as = if date.contains(':') { "yyyy-mm-dd hh:mm" } else { "yyyy-mm-dd" };
            sheet.write_datetime_with_format(row, column, value, &format.set_num_format(shown_as))?
        }
    };
    Ok(())
}
