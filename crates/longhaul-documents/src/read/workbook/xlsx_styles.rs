//! Reads the tables of styles of an XLSX file.

use super::palette::Paint;
use super::stream::{Tag, Visitor};
use super::styles::{Font, Style, StyleTables};
use crate::read::colour::Colour;
use crate::xml::is_true;

#[derive(Default)]
pub(super) struct StyleReader {
    pub(super) tables: StyleTables,
    /// The same elements stand in several lists.
    list: String,
    /// Some programs store a style twice: in their own form, and then in the usual one.
    is_in_own_form: bool,
    /// The font and the fill that are being read.
    font: Font,
    fill: Paint,
    is_in_fill: bool,
    has_pattern: bool,
}

impl Visitor for StyleReader {
    fn open(&mut self, name: &str, tag: &Tag<'_>) -> Result<(), String> {
        let number = |attribute: &str| tag.number(attribute).unwrap_or(0);
        match (self.list.as_str(), name) {
            (_, "Choice") => self.is_in_own_form = true,
            _ if self.is_in_own_form => {}
            ("", "numFmts" | "fonts" | "fills" | "cellXfs" | "dxfs" | "indexedColors") => self.list = name.to_owned(),
            ("numFmts", "numFmt") => {
                self.tables.codes.insert(number("numFmtId"), tag.text("formatCode"));
            }
            ("cellXfs", "xf") => {
                let style = Style { format: number("numFmtId"), font: number("fontId"), fill: number("fillId") };
                self.tables.styles.push(style);
            }
            ("indexedColors", "rgbColor") => {
                let index = self.tables.palette.indexed.len() as u32;
                self.tables.palette.indexed.insert(index, Colour::parse(&tag.text("rgb")).unwrap_or(Colour::BLACK));
            }
            ("fonts", "font") | ("fills", "fill") | ("dxfs", "dxf") => {
                self.font = Font::default();
                self.fill = Paint::Automatic;
                self.is_in_fill = name == "fill";
            }
            ("dxfs", "fill") => self.is_in_fill = true,
            // A border's colour is neither the font's nor the fill's.
            ("dxfs", "border") => self.list = name.to_owned(),
            ("fonts" | "dxfs", "strike") => self.font.is_struck = is_true(tag.get("val").as_deref().or(Some("1"))),
            ("fonts" | "dxfs", "color") if !self.is_in_fill => self.font.paint = paint(tag),
            ("fills", "patternFill") => {
                self.has_pattern = tag.get("patternType").is_some_and(|kind| kind != "none");
                // A solid fill that names no colour is black.
                if tag.is("patternType", "solid") {
                    self.fill = Paint::Own(Colour::BLACK);
                }
            }
            ("fills", "fgColor") if self.has_pattern => self.fill = paint(tag),
            // A gradient goes by its last colour. A conditional format calls its fill the background.
            ("fills" | "dxfs", "color") | ("dxfs", "bgColor") => self.fill = paint(tag),
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, _: &str) {}

    fn close(&mut self, name: &str) -> Result<(), String> {
        match (self.list.as_str(), name) {
            (_, "Choice") => self.is_in_own_form = false,
            _ if self.is_in_own_form => {}
            ("fonts", "font") => self.tables.fonts.push(self.font),
            ("fills", "fill") => self.tables.fills.push(self.fill),
            ("dxfs", "fill") => self.is_in_fill = false,
            ("dxfs", "dxf") => self.tables.conditional.push((self.font, self.fill)),
            ("border", "border") => self.list = "dxfs".to_owned(),
            _ if name == self.list => self.list.clear(),
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn paint(tag: &Tag<'_>) -> Paint {
    if let Some(number) = tag.number("theme") {
        return Paint::Theme { number, tint: tag.text("tint").parse().unwrap_or(0.0) };
    }
    match Colour::parse(&tag.text("rgb")) {
        Some(colour) => Paint::Own(colour),
        None => tag.number("indexed").map_or(Paint::Automatic, Paint::Indexed),
    }
}
