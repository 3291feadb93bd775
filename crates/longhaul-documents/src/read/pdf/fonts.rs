//! Says which text each code of a PDF's font stands for, and how wide it is.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use hayro::hayro_interpret::InterpreterSettings;
use hayro::hayro_syntax::object::{Array, Dict};
use hayro_font::hayro_cmap::BfString;
use hayro_font::{CharCode, FontCache, FontGlyph, StandardFont, UNITS_PER_EM};

use super::letters::{UNKNOWN, has_name, ordinary, text_at};

/// The width of a typical letter, in ems.
const TYPICAL_WIDTH: f64 = 0.5;

/// A document's fonts, each parsed once.
#[derive(Default)]
pub(super) struct Fonts<'a> {
    cache: FontCache<'a>,
    settings: InterpreterSettings,
    by_source: HashMap<&'a [u8], Rc<Font<'a>>>,
}

pub(super) struct Font<'a> {
    dictionary: Dict<'a>,
    parsed: Option<hayro_font::Font<'a>>,
    letters: RefCell<HashMap<CharCode, Letter>>,
    /// How large its letters are at size 1. Only a font that the file draws by itself strays from 1.
    pub(super) em: f64,
    /// Whether its letters can only be guessed from their codes.
    pub(super) is_guessed: bool,
}

#[derive(Clone)]
pub(super) struct Letter {
    pub(super) text: Rc<str>,
    /// How far it moves the pen along the line, at size 1.
    pub(super) advance: f64,
    /// Whether the spacing of words applies to it.
    pub(super) is_word_gap: bool,
}

impl<'a> Fonts<'a> {
    pub(super) fn get(&mut self, dictionary: Dict<'a>) -> Rc<Font<'a>> {
        let source = dictionary.data();
        if let Some(font) = self.by_source.get(source) {
            return Rc::clone(font);
        }
        let mut parsed = self.cache.font(&dictionary, &self.settings.font_resolver, &self.settings.cmap_resolver);
        if parsed.is_none() && !has_name(&dictionary, "Subtype", "Type0") {
            // Viewers do the same for a font that is missing.
            parsed = self.cache.standard_font(StandardFont::Helvetica, &self.settings.font_resolver);
        }
        let em = drawn_font_em(&dictionary).unwrap_or(1.0);
        let is_guessed = has_own_codes(&dictionary);
        let font = Rc::new(Font { dictionary, parsed, letters: RefCell::default(), em, is_guessed });
        self.by_source.insert(source, Rc::clone(&font));
        font
    }
}

/// Whether a font is cut down to the letters in use, numbers those in its own way, and has no map for them.
fn has_own_codes(dictionary: &Dict<'_>) -> bool {
    let descriptor = dictionary.get::<Dict<'_>>("FontDescriptor").unwrap_or_default();
    let first = dictionary.get::<u32>("FirstChar");
    // One that keeps the usual codes starts at the space, and a whole one at 0.
    let is_renumbered =
        matches!(first, Some(1 | 33)) || (first == Some(0) && dictionary.get::<u32>("LastChar") < Some(126));
    let has_map = dictionary.contains_key("ToUnicode") || dictionary.contains_key("Encoding");
    descriptor.contains_key("FontFile2") && is_renumbered && !has_map
}

/// A Type 3 font may use any unit, so its size is judged by its widths.
fn drawn_font_em(dictionary: &Dict<'_>) -> Option<f64> {
    let unit = dictionary.get::<[f64; 6]>("FontMatrix")?[0].abs();
    let widths: Vec<f64> = dictionary.get::<Array<'_>>("Widths")?.iter::<f64>().filter(|width| *width > 0.0).collect();
    let em = unit * widths.iter().sum::<f64>() / widths.len() as f64 / TYPICAL_WIDTH;
    if em.is_normal() && !(0.4..=2.5).contains(&em) { Some(em) } else { None }
}

impl Font<'_> {
    pub(super) fn is_vertical(&self) -> bool {
        self.parsed.as_ref().is_some_and(|font| !font.is_horizontal())
    }

    pub(super) fn letters(&self, string: &[u8]) -> Vec<Letter> {
        let Some(font) = &self.parsed else {
            let unknown = Letter { text: UNKNOWN.into(), advance: TYPICAL_WIDTH, is_word_gap: false };
            return vec![unknown; string.len().div_ceil(2)];
        };
        let mut known = self.letters.borrow_mut();
        let mut letters = Vec::new();
        let mut offset = 0;
        while offset < string.len() {
            let code = font.read_code(string, offset);
            offset += usize::from(code.len).max(1);
            letters.push(known.entry(code).or_insert_with(|| self.letter(font, code)).clone());
        }
        letters
    }

    fn letter(&self, font: &hayro_font::Font<'_>, code: CharCode) -> Letter {
        let stated = match font.glyph(font.map_code(code), code) {
            FontGlyph::Outline(glyph) => glyph.as_unicode(),
            FontGlyph::Type3(glyph) => glyph.as_unicode(),
        };
        let stated = match stated {
            Some(BfString::Char(letter)) => letter.to_string(),
            Some(BfString::String(text)) => text,
            None => self.by_convention(code).map_or(UNKNOWN.to_owned(), String::from),
        };
        let text = self.dingbat(&stated).map_or_else(|| ordinary(&stated), String::from);
        let advance = font.code_advance(code);
        let advance = if font.is_horizontal() { advance.x } else { -advance.y };
        let is_word_gap = code.len == 1 && code.value == 32;
        Letter { text: text.into(), advance: advance / f64::from(UNITS_PER_EM), is_word_gap }
    }

    /// A code with no stated meaning is ASCII only where the font shows that it kept its codes.
    fn by_convention(&self, code: CharCode) -> Option<char> {
        let letter = char::from_u32(code.value).filter(|letter| (' '..='~').contains(letter))?;
        let drawings = self.dictionary.get::<Dict<'_>>("CharProcs").unwrap_or_default();
        let is_from_tex = drawings.contains_key(format!("a{}", code.value));
        let starts_at_space = self.dictionary.get::<u32>("FirstChar") == Some(32);
        if is_from_tex || starts_at_space { Some(letter) } else { None }
    }

    /// Wingdings gives its ticks, boxes and bullets the codes of letters, or private ones.
    fn dingbat(&self, stated: &str) -> Option<char> {
        let code = u32::from(stated.chars().next()?);
        if !matches!(code, 0x21..=0xFF | 0xF021..=0xF0FF) {
            return None;
        }
        let name = text_at(&self.dictionary, "BaseFont").replace([' ', '-'], "");
        let (_, variant) = name.split_once("Wingdings")?;
        match (variant.chars().next(), code & 0xFF) {
            (Some('2'), 0x4F) => Some('✗'),
            (Some('2'), 0x50) => Some('✓'),
            (Some('2'), 0x51..=0x54) => Some('☒'),
            (Some('2'), 0xA3) => Some('☐'),
            (Some('2' | '3'), _) => Some('•'),
            (_, 0xFB) => Some('✗'),
            (_, 0xFC) => Some('✓'),
            (_, 0x78 | 0xFD | 0xFE) => Some('☒'),
            (_, 0x6F..=0x72 | 0xA8) => Some('☐'),
            _ => Some('•'),
        }
    }
}
