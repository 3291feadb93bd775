//! Reads XLS files. The records' names and fields are those of the specification MS-XLS.

use std::io::Cursor;

use calamine::{Reader, SheetType, SheetVisible, Xls};
use longhaul_core::text;
use office_oxide::cfb::CfbReader;
use office_oxide::xls::XlsDocument;

use super::Book;
use super::address::Address;
use super::binary::{Cells, Record, STRUCK_FONT, add_unread_input_rules, add_unread_rule, remark_on_runs};
use super::colours::Area;
use super::margins::add_margin;
use super::palette::{FIRST_INDEX, Paint};
use super::sheet::Sheet;
use super::styles::{Font, Style, StyleTables, Styles};
use crate::read::colour::Colour;
use crate::read::damaged;
use crate::read::drawing::by_author;

const FORMULA: u32 = 0x06;
const EOF: u32 = 0x0A;
const HEADER: u32 = 0x14;
const FOOTER: u32 = 0x15;
const FILE_PASS: u32 = 0x2F;
const FONT: u32 = 0x31;
const CONTINUE: u32 = 0x3C;
const OBJ: u32 = 0x5D;
const COL_INFO: u32 = 0x7D;
const BOUND_SHEET: u32 = 0x85;
const PALETTE: u32 = 0x92;
const MUL_RK: u32 = 0xBD;
const MUL_BLANK: u32 = 0xBE;
const XF: u32 = 0xE0;
const LABEL_SST: u32 = 0xFD;
const COND_FMT: u32 = 0x1B0;
const DVAL: u32 = 0x1B2;
const TXO: u32 = 0x1B6;
const BLANK: u32 = 0x201;
const NUMBER: u32 = 0x203;
const LABEL: u32 = 0x204;
const BOOL_ERR: u32 = 0x205;
const ROW: u32 = 0x208;
const RK: u32 = 0x27E;
const FORMAT: u32 = 0x41E;
const BOF: u32 = 0x809;
const COND_FMT_12: u32 = 0x879;

/// The version that Excel 97 and all later ones write.
const BIFF8: u32 = 0x600;
const CHART_OBJECT: u32 = 0x05;
const PICTURE_OBJECT: u32 = 0x08;
const TICK_BOX_OBJECT: u32 = 0x0B;
const OPTION_BUTTON_OBJECT: u32 = 0x0C;
const NOTE_OBJECT: u32 = 0x19;

pub(super) fn read(bytes: &[u8], book: &mut Book) -> Result<(), String> {
    let mut values = Xls::new(Cursor::new(bytes)).map_err(damaged)?;
    let stream = workbook_stream(bytes).unwrap_or_default();
    let (tables, starts) = read_globals(&stream);
    let styles = Styles::new(tables, values.has_1904_epoch());
    if starts.is_empty() {
        book.remark("Number formats, hidden rows and columns, and drawings are not shown. Save it as .xlsx for those.");
    }
    remark_on_runs(&styles, book);
    let extras = XlsDocument::from_reader(Cursor::new(bytes)).ok();
    match &extras {
        Some(extras) if extras.has_macros() => book.remark("Its macros are not shown."),
        Some(_) => {}
        None => book.remark("Notes, links and merged cells are not shown. Save it as .xlsx for those."),
    }

    let entries = values.sheets_metadata().to_vec();
    for (place, entry) in entries.iter().enumerate() {
        let mut sheet = Sheet::new(&entry.name, entry.visible != SheetVisible::Visible);
        let own_records = starts.get(place).and_then(|start| stream.get(*start..)).unwrap_or_default();
        let mut outcome = if entry.typ == SheetType::ChartSheet {
            sheet.aside("chart", "");
            Ok(())
        } else {
            let cells = read_records(own_records, &styles, &mut sheet);
            add_values(&mut values, cells, &styles, &mut sheet)
        };
        if let Some(extra) = extras.iter().flat_map(|extras| &extras.sheets).find(|extra| extra.name == entry.name) {
            outcome = outcome.and(add_extras(extra, &mut sheet));
        }
        book.add(sheet, outcome);
    }
    book.define(values.defined_names());
    Ok(())
}

fn workbook_stream(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut file = CfbReader::new(Cursor::new(bytes)).ok()?;
    let name = if file.has_stream("Workbook") { "Workbook" } else { "Book" };
    file.open_stream(name).ok()
}

fn records(mut rest: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let (head, after) = rest.split_first_chunk::<4>()?;
        let (body, after) = after.split_at_checked(usize::from(u16::from_le_bytes([head[2], head[3]])))?;
        rest = after;
        Some(Record { kind: u32::from(u16::from_le_bytes([head[0], head[1]])), body })
    })
}

/// The styles, and where each sheet's records start.
fn read_globals(stream: &[u8]) -> (StyleTables, Vec<usize>) {
    let mut tables = StyleTables::default();
    let mut starts = Vec::new();
    let mut is_biff8 = true;
    for record in records(stream) {
        match record.kind {
            EOF | FILE_PASS => break,
            BOF => is_biff8 = record.number(0, 2) == BIFF8,
            BOUND_SHEET => starts.push(record.number(0, 4) as usize),
            XF => {
                // Each style holds its own fill.
                let fill = tables.fills.len() as u32;
                tables.fills.push(fill_of(record, is_biff8));
                tables.styles.push(Style { format: record.number(2, 2), font: record.number(0, 2), fill });
            }
            PALETTE => {
                let (colours, _) = record.bytes(2, usize::MAX).as_chunks::<4>();
                for (index, [red, green, blue, _]) in (FIRST_INDEX..).zip(colours) {
                    tables.palette.indexed.insert(index, Colour([*red, *green, *blue]));
                }
            }
            FONT => {
                // No font has the number 4.
                if tables.fonts.len() == 4 {
                    tables.fonts.push(Font::default());
                }
                let is_struck = record.number(2, 2) & STRUCK_FONT != 0;
                tables.fonts.push(Font { is_struck, paint: Paint::Indexed(record.number(4, 2)) });
            }
            FORMAT => {
                let code = if is_biff8 {
                    flagged_text(record, 4, record.number(2, 2) as usize)
                } else {
                    text::decode(record.bytes(3, record.number(2, 1) as usize)).0.into_owned()
                };
                tables.codes.insert(record.number(0, 2), code);
            }
            _ => {}
        }
    }
    (tables, starts)
}

fn fill_of(style: Record<'_>, is_biff8: bool) -> Paint {
    let pattern = if is_biff8 { style.number(14, 4) >> 26 } else { style.number(10, 1) & 0x3F };
    let index = style.number(if is_biff8 { 18 } else { 8 }, 1) & 0x7F;
    if pattern == 0 { Paint::Automatic } else { Paint::Indexed(index) }
}

/// A range is stored as its first and last row, and its first and last column.
fn area(record: Record<'_>, at: usize) -> Area {
    Area {
        first: Address { row: record.number(at, 2), column: record.number(at + 4, 2) },
        last: Address { row: record.number(at + 2, 2), column: record.number(at + 6, 2) },
    }
}

/// A text after a byte that says whether its letters have two bytes or one.
fn flagged_text(record: Record<'_>, at: usize, letters: usize) -> String {
    if record.number(at, 1) & 1 == 1 {
        record.utf16(at + 1, letters)
    } else {
        record.bytes(at + 1, letters).iter().map(|byte| char::from(*byte)).collect()
    }
}

fn read_records(stream: &[u8], styles: &Styles, sheet: &mut Sheet) -> Cells {
    let mut cells = Cells::default();
    let mut records = records(stream).peekable();
    let mut is_biff8 = true;
    let mut depth = 0;
    let mut object = 0;
    while let Some(record) = records.next() {
        let at = Address { row: record.number(0, 2), column: record.number(2, 2) };
        match record.kind {
            BOF => {
                is_biff8 &= depth > 0 || record.number(0, 2) == BIFF8;
                depth += 1;
            }
            EOF if depth <= 1 => break,
            EOF => depth -= 1,
            // A chart's records lie within the sheet's.
            _ if depth > 1 => {}
            NUMBER | RK | LABEL | LABEL_SST | BOOL_ERR => cells.add(at, record.number(4, 2), styles, sheet),
            BLANK => sheet.colours.add_cell(at, styles.look(record.number(4, 2)).without_text()),
            MUL_BLANK => {
                for place in 0..record.body.len().saturating_sub(6) / 2 {
                    let look = styles.look(record.number(4 + place * 2, 2)).without_text();
                    sheet.colours.add_cell(Address { row: at.row, column: at.column + place as u32 }, look);
                }
            }
            COND_FMT => add_unread_rule(area(record, 4), sheet),
            DVAL if record.number(14, 4) > 0 => add_unread_input_rules(sheet),
            COND_FMT_12 => add_unread_rule(area(record, 16), sheet),
            HEADER | FOOTER if is_biff8 => add_margin(sheet, &flagged_text(record, 2, record.number(0, 2) as usize)),
            FORMULA => {
                cells.add(at, record.number(4, 2), styles, sheet);
                cells.formulas.insert(at);
            }
            MUL_RK => {
                for place in 0..record.body.len().saturating_sub(6) / 6 {
                    let column = at.column + place as u32;
                    cells.add(Address { row: at.row, column }, record.number(4 + place * 6, 2), styles, sheet);
                }
            }
            ROW if record.number(12, 1) & 0x20 != 0 => sheet.hidden_rows.add(at.row, at.row),
            COL_INFO if record.number(8, 1) & 1 != 0 => {
                sheet.hidden_columns.add(record.number(0, 2), record.number(2, 2));
            }
            OBJ => {
                object = record.number(4, 2);
                match object {
                    CHART_OBJECT => sheet.aside("chart", ""),
                    PICTURE_OBJECT => sheet.aside("picture", ""),
                    TICK_BOX_OBJECT | OPTION_BUTTON_OBJECT => sheet.aside("tick box, whose state is not shown", ""),
                    _ if !is_biff8 && object != NOTE_OBJECT => sheet.aside("drawing, not shown", ""),
                    _ => {}
                }
            }
            TXO if object != NOTE_OBJECT => {
                let mut missing = record.number(10, 2) as usize;
                let mut words = String::new();
                while missing > 0
                    && let Some(more) = records.next_if(|next| next.kind == CONTINUE)
                {
                    let piece = flagged_text(more, 0, missing);
                    missing = missing.saturating_sub(piece.encode_utf16().count());
                    words.push_str(&piece);
                }
                if !words.trim().is_empty() {
                    sheet.aside("text box", &words);
                }
            }
            _ => {}
        }
    }
    cells
}

fn add_values(values: &mut Xls<Cursor<&[u8]>>, cells: Cells, styles: &Styles, sheet: &mut Sheet) -> Result<(), String> {
    let range = values.worksheet_range(&sheet.name).map_err(damaged)?;
    for (row, column, value) in range.used_cells() {
        let at = address(range.start(), row, column);
        sheet.put(at, &cells.text(at, value, styles))?;
    }

    let formulas = values.worksheet_formula(&sheet.name).unwrap_or_default();
    let mut decoded = Vec::new();
    for (row, column, text) in formulas.used_cells() {
        decoded.push((address(formulas.start(), row, column), text.clone()));
    }
    cells.add_formulas(sheet, decoded);
    Ok(())
}

fn address(corner: Option<(u32, u32)>, row: usize, column: usize) -> Address {
    let (top, left) = corner.unwrap_or_default();
    Address { row: top + row as u32, column: left + column as u32 }
}

fn add_extras(extra: &office_oxide::xls::Sheet, sheet: &mut Sheet) -> Result<(), String> {
    let at = |row: u16, column: u16| Address { row: u32::from(row), column: u32::from(column) };
    for &(top, bottom, left, right) in &extra.merged_cells {
        sheet.merged.insert(at(top, left), at(bottom, right));
    }
    for link in &extra.hyperlinks {
        sheet.mark(at(link.row_first, link.col_first), "link", &link.target)?;
    }
    for note in &extra.comments {
        sheet.mark(at(note.row, note.col), &by_author("note", note.author.as_deref()), &note.text)?;
    }
    Ok(())
}
