//! Reads XLSB files. The records' names and fields are those of the specification MS-XLSB.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Data, Reader, Xlsb};

use super::Book;
use super::address::Address;
use super::attachments::Attachments;
use super::binary::{Cells, Record, STRUCK_FONT, add_unread_input_rules, add_unread_rule, remark_on_runs};
use super::colours::Area;
use super::margins::add_margin;
use super::palette::{Paint, Palette};
use super::sheet::Sheet;
use super::styles::{Font, Style, StyleTables, Styles};
use crate::package::{Package, Relationship};
use crate::read::colour::Colour;
use crate::read::damaged;

pub(super) const WORKBOOK: &str = "xl/workbook.bin";

const ROW_HDR: u32 = 0;
const CELL_BLANK: u32 = 1;
const CELL_RK: u32 = 2;
const FMLA_STRING: u32 = 8;
const FMLA_ERROR: u32 = 11;
const FONT: u32 = 43;
const FMT: u32 = 44;
const FILL: u32 = 45;
const XF: u32 = 47;
const COL_INFO: u32 = 60;
const BUNDLE_SH: u32 = 156;
const MERGE_CELL: u32 = 176;
const BEGIN_CONDITIONAL_FORMATTING: u32 = 461;
const BEGIN_HEADER_FOOTER: u32 = 479;
const H_LINK: u32 = 494;
const BEGIN_D_VALS: u32 = 573;
const BEGIN_CELL_XFS: u32 = 617;
const END_CELL_XFS: u32 = 618;
const BEGIN_COMMENT: u32 = 635;
const COMMENT_TEXT: u32 = 637;

struct Workbook<'a, 'file> {
    package: &'a Package<'file>,
    values: Xlsb<Cursor<&'a [u8]>>,
    styles: Styles,
    attachments: Attachments<'a, 'file>,
}

pub(super) fn read(bytes: &[u8], package: &Package<'_>, book: &mut Book) -> Result<(), String> {
    let values = Xlsb::new(Cursor::new(bytes)).map_err(damaged)?;
    let links = package.relationships(WORKBOOK)?;
    let mut tables = read_styles(&package.bytes("xl/styles.bin").unwrap_or_default());
    tables.palette = Palette::with_theme(package, &links);
    let styles = Styles::new(tables, values.has_1904_epoch());
    remark_on_runs(&styles, book);
    let mut workbook = Workbook { package, values, styles, attachments: Attachments::new(package, &links) };

    let main = package.bytes(WORKBOOK)?;
    for entry in records(&main).filter(|record| record.kind == BUNDLE_SH) {
        let (id, next) = counted_text(entry, 8);
        let mut sheet = Sheet::new(&counted_text(entry, next).0, entry.number(0, 4) != 0);
        let outcome = match links.iter().find(|link| link.id == id) {
            Some(link) => workbook.read_sheet(link, &mut sheet),
            None => Err(damaged("the file does not hold it")),
        };
        book.add(sheet, outcome);
    }
    book.define(workbook.values.defined_names());
    Ok(())
}

impl Workbook<'_, '_> {
    fn read_sheet(&mut self, part: &Relationship, sheet: &mut Sheet) -> Result<(), String> {
        let links = self.package.relationships(&part.target)?;
        if part.kind != "chartsheet" {
            let content = self.package.bytes(&part.target)?;
            let cells = read_records(&content, &self.styles, sheet);
            self.add_values(cells, sheet)?;
            add_links(&content, &links, sheet)?;
        }
        // A thread is stored as a note too.
        let has_threads = links.iter().any(|link| link.kind == "threadedComment");
        for link in links.iter().filter(|link| link.kind == "comments") {
            add_notes(&self.package.bytes(&link.target)?, has_threads, sheet)?;
        }
        self.attachments.add_to(sheet, &links)
    }

    fn add_values(&mut self, cells: Cells, sheet: &mut Sheet) -> Result<(), String> {
        let name = sheet.name.clone();
        let mut reader = self.values.worksheet_cells_reader(&name).map_err(damaged)?;
        while let Some(cell) = reader.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            let at = Address { row, column };
            let value: Data = cell.get_value().clone().into();
            sheet.put(at, &cells.text(at, &value, &self.styles))?;
        }
        drop(reader);

        let mut decoded = Vec::new();
        let mut reader = self.values.worksheet_cells_reader(&name).map_err(damaged)?;
        for cell in reader.formulas().unwrap_or_default() {
            let (row, column) = cell.get_position();
            decoded.push((Address { row, column }, cell.get_value().clone()));
        }
        cells.add_formulas(sheet, decoded);
        Ok(())
    }
}

fn records(mut rest: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let (kind, after) = variable_number(rest)?;
        let (length, after) = variable_number(after)?;
        let (body, after) = after.split_at_checked(length as usize)?;
        rest = after;
        Some(Record { kind, body })
    })
}

/// A number of up to four bytes, each of which gives seven bits, and what follows it.
fn variable_number(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let last = bytes.iter().take(4).position(|byte| *byte < 0x80)?;
    let number = bytes[..=last].iter().rev().fold(0, |number, byte| (number << 7) | u32::from(*byte & 0x7F));
    Some((number, &bytes[last + 1..]))
}

/// A text after its length, and the place of the next field.
fn counted_text(record: Record<'_>, at: usize) -> (String, usize) {
    let letters = match record.number(at, 4) {
        u32::MAX => 0,
        letters => (letters as usize).min(record.body.len()),
    };
    (record.utf16(at + 4, letters), at + 4 + letters * 2)
}

fn read_styles(content: &[u8]) -> StyleTables {
    let mut tables = StyleTables::default();
    let mut is_in_cell_styles = false;
    for record in records(content) {
        match record.kind {
            FMT => {
                tables.codes.insert(record.number(0, 2), counted_text(record, 2).0);
            }
            FONT => {
                let is_struck = record.number(2, 2) & STRUCK_FONT != 0;
                tables.fonts.push(Font { is_struck, paint: paint(record, 12) });
            }
            FILL if record.number(0, 4) == 0 => tables.fills.push(Paint::Automatic),
            FILL => tables.fills.push(paint(record, 4)),
            BEGIN_CELL_XFS => is_in_cell_styles = true,
            END_CELL_XFS => break,
            XF if is_in_cell_styles => {
                let style = Style { format: record.number(2, 2), font: record.number(4, 2), fill: record.number(6, 2) };
                tables.styles.push(style);
            }
            _ => {}
        }
    }
    tables
}

fn paint(record: Record<'_>, at: usize) -> Paint {
    let &[flags, number, low, high, red, green, blue] = record.bytes(at, 7) else { return Paint::Automatic };
    let tint = f64::from(i16::from_le_bytes([low, high])) / f64::from(i16::MAX);
    match flags >> 1 {
        1 => Paint::Indexed(u32::from(number)),
        2 => Paint::Own(Colour([red, green, blue])),
        3 => Paint::Theme { number: u32::from(number), tint },
        _ => Paint::Automatic,
    }
}

fn read_records(content: &[u8], styles: &Styles, sheet: &mut Sheet) -> Cells {
    let mut cells = Cells::default();
    let mut row = 0;
    for record in records(content) {
        match record.kind {
            ROW_HDR => {
                row = record.number(0, 4);
                if record.number(11, 1) & 0x10 != 0 {
                    sheet.hidden_rows.add(row, row);
                }
            }
            CELL_BLANK => {
                let at = Address { row, column: record.number(0, 4) };
                sheet.colours.add_cell(at, styles.look(record.number(4, 3)).without_text());
            }
            CELL_RK..=FMLA_ERROR => {
                let at = Address { row, column: record.number(0, 4) };
                cells.add(at, record.number(4, 3), styles, sheet);
                if record.kind >= FMLA_STRING {
                    cells.formulas.insert(at);
                }
            }
            COL_INFO if record.number(16, 1) & 1 != 0 => {
                sheet.hidden_columns.add(record.number(0, 4), record.number(4, 4));
            }
            MERGE_CELL => {
                let merged = area(record, 0);
                sheet.merged.insert(merged.first, merged.last);
            }
            BEGIN_CONDITIONAL_FORMATTING => {
                let ranges = record.body.len().saturating_sub(12) / 16;
                for place in 0..ranges {
                    add_unread_rule(area(record, 12 + place * 16), sheet);
                }
            }
            BEGIN_D_VALS => add_unread_input_rules(sheet),
            BEGIN_HEADER_FOOTER => {
                let (header, next) = counted_text(record, 2);
                add_margin(sheet, &header);
                add_margin(sheet, &counted_text(record, next).0);
            }
            _ => {}
        }
    }
    cells
}

/// A range is stored as its first and last row, and its first and last column.
fn area(record: Record<'_>, at: usize) -> Area {
    Area {
        first: Address { row: record.number(at, 4), column: record.number(at + 8, 4) },
        last: Address { row: record.number(at + 4, 4), column: record.number(at + 12, 4) },
    }
}

fn add_links(content: &[u8], links: &[Relationship], sheet: &mut Sheet) -> Result<(), String> {
    let targets: HashMap<&str, &str> = links.iter().map(|link| (link.id.as_str(), link.target.as_str())).collect();
    for record in records(content).filter(|record| record.kind == H_LINK) {
        let (id, next) = counted_text(record, 16);
        let address = targets.get(id.as_str()).copied().unwrap_or_default();
        let target = format!("{address}#{}", counted_text(record, next).0);
        sheet.mark(area(record, 0).first, "link", target.trim_end_matches('#'))?;
    }
    Ok(())
}

fn add_notes(content: &[u8], has_threads: bool, sheet: &mut Sheet) -> Result<(), String> {
    let mut at = Address::default();
    for record in records(content) {
        if record.kind == BEGIN_COMMENT {
            at = area(record, 4).first;
        } else if record.kind == COMMENT_TEXT {
            let (text, _) = counted_text(record, 1);
            if !(has_threads && text.starts_with("[Threaded comment]")) {
                sheet.mark(at, "note", &text)?;
            }
        }
    }
    Ok(())
}
