//! Reads one page of a PDF, and judges whether its words are text or a picture.

use std::collections::HashSet;

use hayro::hayro_interpret::TransformExt;
use hayro::hayro_syntax::object::{Dict, Stream};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, Line, Rect};
use longhaul_core::text;

use super::annotations::{Annotations, Inset, words};
use super::content::{Interpreter, Marks};
use super::fonts::Fonts;
use super::glyphs::{Direction, Glyph, by_direction};
use super::layers::Layers;
use super::letters::UNKNOWN;
use super::phrases::{Joiner, Phrase};
use super::table::Tables;
use super::unseen::{Unseen, take_unseen};
use super::{fields, flow, right_to_left};
use crate::read::drawing::bracketed;

/// Pictures that cover this share of a page may be a scan.
const SCAN_COVER: f64 = 0.4;
/// A scanner's stamp, a page number or a fax's header has fewer letters.
const MAX_STAMP_LETTERS: usize = 200;
/// The share of a page's height, at its top and at its bottom, where a stamp may be of any length.
const STAMP_MARGIN: f64 = 0.08;
/// So many curves are a drawing, or text that was turned into outlines.
const MIN_DRAWING_CURVES: usize = 300;
/// A page cannot be read if more than one letter in this many is unknown.
const LETTERS_PER_UNKNOWN: usize = 5;
/// The size, in points, that a field's text is taken to have.
const INSET_SIZE: f64 = 10.0;
/// A leader of dots or a line to write on is cut to this length.
const MAX_FILLER: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Text,
    /// Its words have to be recognised.
    Scan,
    /// A scan with a hidden layer of text.
    Recognised,
    Blank,
    Damaged,
}

pub(super) struct PageText {
    pub(super) text: String,
    pub(super) source: Source,
}

/// Reads a document's pages in order.
pub(super) struct PageReader<'a> {
    fonts: Fonts<'a>,
    layers: Layers,
    tables: Tables,
    skips_figures: bool,
}

impl<'a> PageReader<'a> {
    pub(super) fn new(catalog: &Dict<'_>, skips_figures: bool) -> Self {
        Self { fonts: Fonts::default(), layers: Layers::new(catalog), tables: Tables::default(), skips_figures }
    }

    pub(super) fn read(&mut self, page: &Page<'a>) -> PageText {
        let transform = page.initial_transform(true).to_kurbo();
        let mut interpreter = Interpreter::new(&mut self.fonts, &self.layers, transform, self.skips_figures);
        match page.page_stream() {
            Some(content) => interpreter.run(content, page.resources()),
            None => interpreter.marks.is_incomplete = page.raw().contains_key("Contents"),
        }
        let mut marks = interpreter.marks;

        let (width, height) = page.render_dimensions();
        let paper = Rect::new(0.0, 0.0, f64::from(width), f64::from(height));
        let mut source = source_of(&marks, paper);
        // What lies beyond the page's edge is only mentioned, since it may be a whole other page.
        for glyph in &mut marks.glyphs {
            glyph.is_clipped &= is_on(paper, glyph);
        }
        // Without its figures, a page may lack the ground that its white text stands on.
        let is_fully_known = source == Source::Text && marks.has_all_patches() && !self.skips_figures;
        let unseen = if is_fully_known { take_unseen(&mut marks.glyphs, &marks.patches) } else { Unseen::default() };
        let all_letters = letter_count(&marks.glyphs);
        marks.glyphs.retain(|glyph| is_on(paper, glyph));
        let has_text_outside = letter_count(&marks.glyphs) < all_letters;
        if is_undecodable(&marks.glyphs) {
            marks.glyphs.retain(|glyph| &*glyph.text != UNKNOWN);
        }

        let mut annotations = Annotations::new(&marks.glyphs, transform);
        for node in fields::annotations(page.raw()) {
            annotations.add(&node, || self.appearance_text(&node.dictionary, page));
        }
        annotations.notes.dedup();

        let mut lines = self.text_lines(&marks.glyphs, &marks.rules, &annotations.insets);
        let painted_over = self.unseen_text("painted over", &unseen.painted_over, &lines);
        let cut_off = self.unseen_text("cut off", &unseen.cut_off, &lines);
        let invisible = self.unseen_text("invisible", &unseen.invisible, &lines);
        lines.extend(painted_over.into_iter().chain(cut_off).chain(invisible));
        lines.append(&mut annotations.notes);
        if source == Source::Text {
            lines.extend(omissions(&marks));
        }
        if has_text_outside {
            lines.push("[text beyond the page's edge is left out]".to_owned());
        }
        if marks.has_hidden_layer {
            lines.push("[a hidden layer is left out]".to_owned());
        }
        if source == Source::Blank && !lines.is_empty() {
            source = Source::Text;
        }
        PageText { text: lines.join("\n"), source }
    }

    fn appearance_text(&mut self, annotation: &Dict<'a>, page: &Page<'a>) -> String {
        let appearance = annotation.get::<Dict<'a>>("AP").and_then(|looks| looks.get::<Stream<'a>>("N"));
        let Some(appearance) = appearance else {
            return String::new();
        };
        let mut interpreter = Interpreter::new(&mut self.fonts, &self.layers, Affine::FLIP_Y, self.skips_figures);
        interpreter.draw_object(&appearance, page.resources());
        words(&interpreter.marks.glyphs)
    }

    /// Lines that say nothing new are dropped, since some programs draw a text, cover it and draw it again.
    fn unseen_text(&mut self, label: &str, glyphs: &[Glyph], shown: &[String]) -> Option<String> {
        if glyphs.is_empty() {
            return None;
        }
        // Its tables must not be taken for those that the next page continues.
        let tables = std::mem::take(&mut self.tables);
        let mut lines = self.text_lines(glyphs, &[], &[]);
        self.tables = tables;
        let known: HashSet<&str> = shown.iter().flat_map(|line| line.split_whitespace()).chain(["|"]).collect();
        lines.retain(|line| !line.split_whitespace().all(|word| known.contains(word)));
        if lines.is_empty() { None } else { Some(bracketed(label, &lines.join("\n"))) }
    }

    fn text_lines(&mut self, glyphs: &[Glyph], rules: &[Line], insets: &[Inset]) -> Vec<String> {
        let mut directions = by_direction(glyphs).into_iter();
        let mut lines = self.lines_of(&directions.next().unwrap_or_default(), rules, insets);
        let mut turned = Vec::new();
        for direction in directions {
            turned.extend(self.lines_of(&direction, rules, &[]));
        }
        if !turned.is_empty() {
            lines.push("[text at another angle:]".to_owned());
            lines.extend(turned);
        }
        lines
    }

    fn lines_of(&mut self, direction: &Direction, rules: &[Line], insets: &[Inset]) -> Vec<String> {
        let mut joiner = Joiner::new(&direction.glyphs, rules, direction.turn);
        let mut phrases = joiner.phrases(&direction.glyphs);
        let is_right_to_left = right_to_left::prevails(phrases.iter().flat_map(|phrase| phrase.text.chars()));
        for phrase in phrases.iter_mut().filter(|phrase| right_to_left::is_present(&phrase.text)) {
            phrase.text = right_to_left::as_read(&phrase.text, is_right_to_left);
            phrase.seam = None;
            phrase.gaps.clear();
        }
        let placed: Vec<Phrase> = insets.iter().map(|inset| place(inset, direction.turn, &phrases)).collect();
        phrases.extend(placed);

        // In a mirror, such a page's first column and its labels are on the left, where the layout expects them.
        if is_right_to_left {
            joiner.mirror();
            for phrase in &mut phrases {
                let left = -phrase.right;
                phrase.right = -phrase.left;
                phrase.left = left;
                phrase.follows_rule = false;
                phrase.seam = None;
                phrase.gaps.clear();
            }
        }

        let mut lines = Vec::new();
        for region in flow::regions(phrases) {
            let rows = region.into_iter().map(|row| joiner.join(row)).collect();
            lines.extend(self.tables.lines(rows).iter().map(|line| with_short_fillers(line)));
        }
        lines
    }
}

/// The inset as a phrase, on the line of the nearest text beside it.
fn place(inset: &Inset, turn: Affine, phrases: &[Phrase]) -> Phrase {
    let area = turn.transform_rect_bbox(inset.area);
    let first_line = area.y0 + 2.0..=(area.y1 + 2.0).min(area.y0 + 2.5 * INSET_SIZE);
    let apart = |phrase: &Phrase| (area.x0 - phrase.right).max(phrase.left - area.x1);
    let beside = phrases.iter().filter(|phrase| first_line.contains(&phrase.baseline));
    let nearest = beside.min_by(|a, b| apart(a).total_cmp(&apart(b)));
    Phrase {
        text: inset.text.clone(),
        left: area.x0,
        right: area.x1,
        baseline: nearest.map_or(area.y1.min(area.y0 + INSET_SIZE), |phrase| phrase.baseline),
        size: INSET_SIZE,
        ..Phrase::default()
    }
}

fn is_on(paper: Rect, glyph: &Glyph) -> bool {
    paper.inflate(glyph.size, glyph.size).contains(glyph.origin)
}

fn letter_count<'g>(glyphs: impl IntoIterator<Item = &'g Glyph>) -> usize {
    glyphs.into_iter().map(|glyph| glyph.text.trim().chars().count()).sum()
}

fn is_undecodable(glyphs: &[Glyph]) -> bool {
    LETTERS_PER_UNKNOWN * glyphs.iter().filter(|glyph| &*glyph.text == UNKNOWN).count() > letter_count(glyphs)
}

fn source_of(marks: &Marks, paper: Rect) -> Source {
    let share = |area: Rect| area.intersect(paper).area() / paper.area();
    let cover: f64 = marks.pictures.iter().map(|picture| share(picture.area)).sum();
    let whole_page = marks.pictures.iter().filter(|picture| share(picture.area) > 0.9);
    let beneath = whole_page.map(|picture| picture.glyphs_beneath).max().unwrap_or(0);
    let (covered, on_top) = marks.glyphs.split_at(beneath.min(marks.glyphs.len()));
    let unseen = covered.iter().chain(on_top.iter().filter(|glyph| glyph.is_invisible));
    let hidden = letter_count(unseen.filter(|glyph| is_on(paper, glyph)));
    let visible = letter_count(on_top.iter().filter(|glyph| !glyph.is_invisible && is_on(paper, glyph)));
    let has_pictures = !marks.pictures.is_empty();

    if is_undecodable(&marks.glyphs) {
        return Source::Scan;
    }
    if has_pictures && hidden > visible {
        return Source::Recognised;
    }
    // A letter's outline has about ten curves.
    let is_outlined = marks.curves > MIN_DRAWING_CURVES.max(50 * visible);
    let is_wordless = visible + hidden == 0 && (has_pictures || marks.curves > 0);
    let body = paper.inflate(0.0, -STAMP_MARGIN * paper.height());
    let is_stamped = cover > 0.9 && letter_count(on_top.iter().filter(|glyph| body.contains(glyph.origin))) == 0;
    if is_wordless || is_stamped || (visible < MAX_STAMP_LETTERS && (cover >= SCAN_COVER || is_outlined)) {
        return Source::Scan;
    }
    if marks.is_incomplete {
        return Source::Damaged;
    }
    if visible + hidden == 0 && marks.rules.is_empty() { Source::Blank } else { Source::Text }
}

/// What the page has beside its text.
fn omissions(marks: &Marks) -> Vec<String> {
    let mut notes = Vec::new();
    // Thin pictures are rules and shadows.
    let pictures =
        marks.pictures.iter().filter(|picture| picture.area.width().min(picture.area.height()) > 8.0).count();
    if pictures > 0 {
        notes.push(format!("[{}, not read]", text::count(pictures as u64, "picture")));
    }
    if marks.curves > MIN_DRAWING_CURVES || (marks.glyphs.is_empty() && !marks.rules.is_empty()) {
        notes.push("[a drawing, not read]".to_owned());
    }
    if marks.glyphs.iter().any(|glyph| glyph.is_invisible && !glyph.text.trim().is_empty()) {
        notes.push("[some of this page's text is invisible]".to_owned());
    }
    if marks.glyphs.iter().any(|glyph| &*glyph.text == UNKNOWN) {
        notes.push(format!("[{UNKNOWN} stands for a letter or sign that its font does not name]"));
    }
    if marks.has_guessed_letters {
        notes
            .push("[a font does not name its letters, so words and numbers may be wrong: look at the page]".to_owned());
    }
    notes
}

fn with_short_fillers(line: &str) -> String {
    let mut short = String::with_capacity(line.len());
    let mut repeats = 0;
    for letter in line.chars() {
        repeats = if matches!(letter, '.' | '_' | '…') && short.ends_with(letter) { repeats + 1 } else { 0 };
        if repeats < MAX_FILLER {
            short.push(letter);
        }
    }
    short
}
