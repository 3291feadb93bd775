//! What a cell's style changes about its meaning: the format of its number, its colours, and whether it is struck out.

use std::collections::{HashMap, HashSet};

use super::colours::Look;
use super::palette::{Paint, Palette};
use super::sheet::struck;
use crate::number_format::{NumberFormat, built_in_code, general};

#[derive(Clone, Copy, Default)]
pub(super) struct Font {
    pub(super) is_struck: bool,
    pub(super) paint: Paint,
}

/// Each field is a number in one of the [`StyleTables`].
pub(super) struct Style {
    pub(super) format: u32,
    pub(super) font: u32,
    pub(super) fill: u32,
}

/// A workbook's tables of styles, as all of Excel's formats store them.
#[derive(Default)]
pub(super) struct StyleTables {
    pub(super) codes: HashMap<u32, String>,
    pub(super) fonts: Vec<Font>,
    pub(super) fills: Vec<Paint>,
    pub(super) styles: Vec<Style>,
    /// The fonts and fills that conditional formats apply.
    pub(super) conditional: Vec<(Font, Paint)>,
    pub(super) palette: Palette,
}

impl StyleTables {
    fn look(&self, font: Font, fill: Paint) -> Look {
        Look { fill: self.palette.colour(fill), text: self.palette.colour(font.paint), is_struck: font.is_struck }
    }
}

pub(super) struct Styles {
    tables: StyleTables,
    formats: HashMap<u32, NumberFormat>,
    /// One for each style.
    looks: Vec<Look>,
}

impl Styles {
    pub(super) fn new(tables: StyleTables, is_1904: bool) -> Self {
        let mut formats = HashMap::new();
        let mut looks = Vec::new();
        for style in &tables.styles {
            let code = tables.codes.get(&style.format).map_or(built_in_code(style.format), String::as_str);
            formats.entry(style.format).or_insert_with(|| NumberFormat::new(code, is_1904));
            let font = tables.fonts.get(style.font as usize).copied().unwrap_or_default();
            let fill = tables.fills.get(style.fill as usize).copied().unwrap_or_default();
            looks.push(tables.look(font, fill));
        }
        Self { tables, formats, looks }
    }

    pub(super) fn number(&self, style: u32, value: f64) -> String {
        let format = self.tables.styles.get(style as usize).and_then(|style| self.formats.get(&style.format));
        format.map_or_else(|| general(value), |format| format.unambiguous(value))
    }

    pub(super) fn look(&self, style: u32) -> Look {
        self.looks.get(style as usize).copied().unwrap_or_default()
    }

    pub(super) fn conditional_look(&self, number: u32) -> Look {
        let found = self.tables.conditional.get(number as usize);
        found.map(|(font, fill)| self.tables.look(*font, *fill)).unwrap_or_default()
    }

    /// `text` as the style's font shows it.
    pub(super) fn in_font(&self, style: u32, text: String) -> String {
        // Runs have fonts of their own, so a text with a struck run is marked already.
        if self.look(style).is_struck && !text.contains("~~") { struck(&text) } else { text }
    }

    /// In the binary formats, a font that no style has is there for a part of some cell's text.
    pub(super) fn has_struck_runs(&self) -> bool {
        let used: HashSet<usize> = self.tables.styles.iter().map(|style| style.font as usize).collect();
        self.tables.fonts.iter().enumerate().any(|(number, font)| font.is_struck && !used.contains(&number))
    }
}
