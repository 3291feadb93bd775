//! What XLS and XLSB files share: calamine reads their values and formulas, and their records add the rest.

use std::collections::{HashMap, HashSet};

use calamine::Data;

use super::Book;
use super::address::Address;
use super::colours::{Area, Look};
use super::formulas::Formula;
use super::sheet::Sheet;
use super::styles::Styles;
use crate::number_format::NumberFormat;

/// The bit of a font's flags that strikes it out.
pub(super) const STRUCK_FONT: u32 = 0x08;

/// One record of either format. A field past its end reads as zero or as empty.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) kind: u32,
    pub(super) body: &'a [u8],
}

impl<'a> Record<'a> {
    pub(super) fn bytes(self, at: usize, length: usize) -> &'a [u8] {
        let rest = self.body.get(at..).unwrap_or_default();
        &rest[..length.min(rest.len())]
    }

    /// The little-endian number of up to four bytes.
    pub(super) fn number(self, at: usize, length: usize) -> u32 {
        self.bytes(at, length).iter().rev().fold(0, |number, byte| (number << 8) | u32::from(*byte))
    }

    pub(super) fn utf16(self, at: usize, letters: usize) -> String {
        let (pairs, _) = self.bytes(at, letters.saturating_mul(2)).as_chunks::<2>();
        let units: Vec<u16> = pairs.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
        String::from_utf16_lossy(&units)
    }
}

/// What a sheet's records say of its cells.
#[derive(Default)]
pub(super) struct Cells {
    styles: HashMap<Address, u32>,
    /// The cells whose formulas have not been listed yet.
    pub(super) formulas: HashSet<Address>,
}

pub(super) fn remark_on_runs(styles: &Styles, book: &mut Book) {
    if styles.has_struck_runs() {
        book.remark("A part of some cell's text may be struck out, which is not marked. Save it as .xlsx to see that.");
    }
}

/// Only where a conditional format applies is read from these formats.
pub(super) fn add_unread_rule(area: Area, sheet: &mut Sheet) {
    sheet.colours.add_rule(&area.name(), "not read", Look::default());
}

pub(super) fn add_unread_input_rules(sheet: &mut Sheet) {
    sheet.aside("input rules, not read", "");
}

impl Cells {
    /// Notes the style of a cell that has a value.
    pub(super) fn add(&mut self, at: Address, style: u32, styles: &Styles, sheet: &mut Sheet) {
        self.styles.insert(at, style);
        sheet.colours.add_cell(at, styles.look(style));
    }

    pub(super) fn text(&self, at: Address, value: &Data, styles: &Styles) -> String {
        let text = match (value, self.styles.get(&at)) {
            (Data::Float(number), Some(style)) => styles.number(*style, *number),
            (Data::Int(number), Some(style)) => styles.number(*style, *number as f64),
            (Data::DateTime(time), Some(style)) => styles.number(*style, time.as_f64()),
            (Data::DateTime(time), None) if time.is_duration() => {
                NumberFormat::new("[h]:mm", false).unambiguous(time.as_f64())
            }
            (Data::DateTime(time), None) => {
                let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
            (other, _) => other.to_string(),
        };
        match self.styles.get(&at) {
            Some(style) => styles.in_font(*style, text),
            None => text,
        }
    }

    /// Calamine does not decode every formula, so the cells of the others are at least named.
    pub(super) fn add_formulas(mut self, sheet: &mut Sheet, decoded: Vec<(Address, String)>) {
        for (at, text) in decoded {
            if !text.is_empty() && !text.starts_with("Unrecognised formula") {
                self.formulas.remove(&at);
                sheet.formulas.add(at, Formula::new(&text, at));
            }
        }
        let mut others: Vec<Address> = self.formulas.into_iter().collect();
        others.sort();
        let unknown = Formula::new("[not decoded]", Address::default());
        for at in others {
            sheet.formulas.add(at, unknown.clone());
        }
    }
}
