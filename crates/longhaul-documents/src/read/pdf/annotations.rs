//! Describes what lies on top of a page: fields, typed-on text, comments and links.

use hayro::hayro_interpret::RectExt;
use hayro::hayro_syntax::object::{self, Array, Dict, Object};
use hayro::kurbo::{Affine, Point, Rect, Vec2};
use longhaul_core::text;

use super::fields::{Node, Widget};
use super::glyphs::Glyph;
use super::letters::{on_one_line, text_at};
use super::phrases::Joiner;
use super::right_to_left;
use crate::read::drawing::bracketed;

/// The flags Hidden and NoView.
const UNSEEN_FLAGS: u32 = (1 << 1) | (1 << 5);
const MAX_QUOTED_CHARACTERS: usize = 200;
/// How many marked stretches of a page are looked up among its glyphs.
const MAX_AREAS_QUOTED: usize = 2000;

/// Text that is read where it stands.
pub(super) struct Inset {
    pub(super) text: String,
    pub(super) area: Rect,
}

/// Collects the annotations of one page.
pub(super) struct Annotations<'g> {
    glyphs: &'g [Glyph],
    transform: Affine,
    areas_quoted: usize,
    pub(super) insets: Vec<Inset>,
    /// Lines that follow the page's text.
    pub(super) notes: Vec<String>,
}

impl<'g> Annotations<'g> {
    pub(super) fn new(glyphs: &'g [Glyph], transform: Affine) -> Self {
        Self { glyphs, transform, areas_quoted: 0, insets: Vec::new(), notes: Vec::new() }
    }

    /// `drawn_text` gives the words of its appearance.
    pub(super) fn add(&mut self, node: &Node<'_>, drawn_text: impl FnOnce() -> String) {
        let annotation = &node.dictionary;
        if annotation.get::<u32>("F").is_some_and(|flags| flags & UNSEEN_FLAGS != 0) {
            self.add_hidden(node);
            return;
        }
        let area = annotation.get::<object::Rect>("Rect").map_or(Rect::ZERO, |area| area.to_kurbo());
        let area = self.transform.transform_rect_bbox(area);
        if let Some(widget) = Widget::new(node) {
            self.insets.push(Inset { text: widget.describe(), area });
            return;
        }

        let contents = on_one_line(&text_at(annotation, "Contents"));
        let kind = text_at(annotation, "Subtype");
        match kind.as_str() {
            "Widget" | "Popup" => {}
            "Link" => self.add_link(annotation, area),
            "FreeText" => {
                let typed = if contents.is_empty() { drawn_text() } else { contents };
                self.insets.push(Inset { text: format!("[typed on: {typed}]"), area });
            }
            "Stamp" | "Watermark" => {
                let mut words = drawn_text();
                if words.is_empty() {
                    words = text_at(annotation, "Name");
                }
                self.add_note("stamp", annotation, &words, &contents);
            }
            "FileAttachment" => {
                let name = file_name(&annotation.get::<Dict<'_>>("FS").unwrap_or_default());
                self.add_note("attached file, not read", annotation, &name, &contents);
            }
            "Highlight" | "Underline" | "Squiggly" | "StrikeOut" | "Redact" => {
                let what = match kind.as_str() {
                    "StrikeOut" => "struck out",
                    "Redact" => "marked for removal",
                    _ => "highlighted",
                };
                let quoted = self.marked_words(annotation, area);
                self.add_note(what, annotation, &quoted, &contents);
            }
            "Ink" => self.add_note("handwriting, not read", annotation, "", &contents),
            _ if contents.is_empty() => self.add_note("drawn mark", annotation, "", ""),
            _ => {
                let line = self.words_in(Rect::new(f64::MIN, area.y0, f64::MAX, area.y1));
                self.add_note("comment", annotation, &line, &contents);
            }
        }
    }

    /// Only one that holds something is told of, since a form may have many empty fields in waiting.
    fn add_hidden(&mut self, node: &Node<'_>) {
        if let Some(widget) = Widget::new(node) {
            if !matches!(widget.shown_value().trim(), "" | "Off") {
                self.notes.push(bracketed("hidden", &widget.describe()));
            }
            return;
        }
        let annotation = &node.dictionary;
        let contents = on_one_line(&text_at(annotation, "Contents"));
        let is_comment = !matches!(text_at(annotation, "Subtype").as_str(), "Widget" | "Popup" | "Link");
        if is_comment && !contents.is_empty() {
            self.add_note("hidden comment", annotation, "", &contents);
        }
    }

    fn add_note(&mut self, what: &str, annotation: &Dict<'_>, quoted: &str, contents: &str) {
        let mut note = format!("[{what}");
        let author = on_one_line(&text_at(annotation, "T"));
        if !author.is_empty() {
            note.push_str(&format!(" by {author}"));
        }
        if !quoted.is_empty() {
            note.push_str(&format!(" (\"{}\")", text::brief(quoted, MAX_QUOTED_CHARACTERS)));
        }
        if !contents.is_empty() {
            note.push_str(&format!(": {contents}"));
        }
        self.notes.push(note + "]");
    }

    /// A link within the file adds nothing, and nor does one whose words are its address.
    fn add_link(&mut self, annotation: &Dict<'_>, area: Rect) {
        let address = on_one_line(&text_at(&annotation.get::<Dict<'_>>("A").unwrap_or_default(), "URI"));
        if address.is_empty() {
            return;
        }
        let words = self.words_in(area);
        let bare = address.split_once(':').map_or(address.as_str(), |(_, rest)| rest).trim_matches('/');
        if !words.contains(bare) {
            self.add_note("link", &Dict::empty(), &words, &address);
        }
    }

    fn marked_words(&mut self, annotation: &Dict<'_>, whole: Rect) -> String {
        let numbers: Vec<f64> = annotation.get::<Array<'_>>("QuadPoints").unwrap_or_default().iter::<f64>().collect();
        let mut lines = Vec::new();
        for [x0, y0, x1, y1, x2, y2, x3, y3] in numbers.as_chunks::<8>().0.iter().copied() {
            let area = Rect::from_points((x0, y0), (x1, y1)).union_pt(Point::new(x2, y2)).union_pt(Point::new(x3, y3));
            lines.push(self.words_in(self.transform.transform_rect_bbox(area)));
        }
        if lines.is_empty() { self.words_in(whole) } else { lines.join(" ") }
    }

    fn words_in(&mut self, area: Rect) -> String {
        self.areas_quoted += 1;
        if self.areas_quoted > MAX_AREAS_QUOTED {
            return String::new();
        }
        let middle = |glyph: &Glyph| glyph.origin + Vec2::new(glyph.width / 2.0, -glyph.size / 3.0);
        let inside: Vec<Glyph> = self.glyphs.iter().filter(|glyph| area.contains(middle(glyph))).cloned().collect();
        words(&inside)
    }
}

/// A few glyphs as one line.
pub(super) fn words(glyphs: &[Glyph]) -> String {
    let mut words = Vec::new();
    for direction in super::glyphs::by_direction(glyphs) {
        for phrase in Joiner::new(&direction.glyphs, &[], direction.turn).phrases(&direction.glyphs) {
            words.push(right_to_left::as_read(&phrase.text, false));
        }
    }
    words.join(" ")
}

pub(super) fn file_name(file: &Dict<'_>) -> String {
    let key = if file.get::<Object<'_>>("UF").is_some() { "UF" } else { "F" };
    on_one_line(&text_at(file, key))
}
