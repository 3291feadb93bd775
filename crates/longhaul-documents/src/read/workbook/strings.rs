//! The texts of an XLSX file, which are made of runs that can be struck out, red or raised.

use super::palette::Palette;
use super::sheet::{in_red, struck};
use super::stream::{Tag, Visitor};
use super::xlsx_styles::paint;
use crate::read::colour::Colour;
use crate::xml::is_true;

/// Collects the text of one `si` or `is` element.
#[derive(Default)]
pub(super) struct RichText {
    whole: String,
    run: String,
    is_in_text: bool,
    /// A Japanese name's pronunciation is stored with it, but is no part of it.
    is_in_pronunciation: bool,
    is_struck: bool,
    is_red: bool,
    is_raised: bool,
}

impl RichText {
    pub(super) fn take(&mut self) -> String {
        unescape(std::mem::take(&mut self.whole))
    }
}

impl Visitor for RichText {
    fn open(&mut self, name: &str, tag: &Tag<'_>) -> Result<(), String> {
        match name {
            "t" => self.is_in_text = !self.is_in_pronunciation,
            "rPh" => self.is_in_pronunciation = true,
            "strike" => self.is_struck = is_true(tag.get("val").as_deref().or(Some("1"))),
            "color" => self.is_red = Palette::default().colour(paint(tag)).is_some_and(Colour::is_red),
            "vertAlign" => self.is_raised = tag.is("val", "superscript"),
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if self.is_in_text {
            self.run.push_str(text);
        }
    }

    fn close(&mut self, name: &str) -> Result<(), String> {
        match name {
            "t" => {
                if self.is_raised && !self.run.trim().is_empty() {
                    self.whole.push('^');
                }
                if self.is_struck {
                    self.run = struck(&self.run);
                }
                if self.is_red {
                    self.run = in_red(&self.run);
                }
                self.whole.push_str(&self.run);
                self.run.clear();
                self.is_in_text = false;
                self.is_struck = false;
                self.is_red = false;
                self.is_raised = false;
            }
            "rPh" => self.is_in_pronunciation = false,
            _ => {}
        }
        Ok(())
    }
}

/// The texts that cells name by number.
#[derive(Default)]
pub(super) struct SharedStrings {
    pub(super) all: Vec<String>,
    current: RichText,
}

impl Visitor for SharedStrings {
    fn open(&mut self, name: &str, tag: &Tag<'_>) -> Result<(), String> {
        self.current.open(name, tag)
    }

    fn text(&mut self, text: &str) {
        self.current.text(text);
    }

    fn close(&mut self, name: &str) -> Result<(), String> {
        if name == "si" {
            self.all.push(self.current.take());
        }
        self.current.close(name)
    }
}

/// Excel writes a character that XML cannot hold in the form `_x000D_`.
pub(super) fn unescape(text: String) -> String {
    if !text.contains("_x") {
        return text;
    }
    let mut plain = String::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once("_x") {
        plain.push_str(before);
        if let Some(letter) = escaped_letter(after) {
            plain.push(if letter.is_control() && !letter.is_whitespace() { ' ' } else { letter });
            rest = &after[5..];
        } else {
            plain.push_str("_x");
            rest = after;
        }
    }
    plain.push_str(rest);
    plain
}

fn escaped_letter(text: &str) -> Option<char> {
    let digits = text.get(..5)?.strip_suffix('_')?;
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}
