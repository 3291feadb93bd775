//! Joins glyphs into phrases, and phrases into rows. A phrase is a line of prose, or a line of one cell.
//!
//! Distances are in ems unless they are said to be in points.

use hayro::kurbo::{Affine, Line, Point, Rect};
use unicode_normalization::char::is_combining_mark;

use super::glyphs::Glyph;
use super::right_to_left;

/// A wider gap is a space.
const WORD_GAP: f64 = 0.14;
/// A wider gap ends a phrase.
const CELL_GAP: f64 = 0.8;
/// The same where a space would have been drawn, had the gap been one.
const TIGHT_CELL_GAP: f64 = 0.45;
/// Even crowded cells have this much between them.
const MIN_CELL_GAP: f64 = 0.08;
/// Less than this is the rounding of positions.
const NO_GAP: f64 = 0.03;
/// Where a number is drawn in pieces, each starts this near to the end of the last.
const MAX_DRIFT: f64 = 0.05;
const MAX_KERNING: f64 = 0.35;
/// Smaller letters off the baseline are a superscript or a subscript.
const SCRIPT_SIZE: f64 = 0.85;
const MIN_PROSE_WIDTH: f64 = 9.0;
/// How much baselines may differ within a phrase, and within a row.
const PHRASE_TOLERANCE: f64 = 0.2;
pub(super) const ROW_TOLERANCE: f64 = 0.4;

/// Phrases side by side, from the left. It is never empty.
pub(super) type Row = Vec<Phrase>;

/// Its positions are in points.
#[derive(Clone, Default)]
pub(super) struct Phrase {
    pub(super) text: String,
    pub(super) left: f64,
    pub(super) right: f64,
    pub(super) baseline: f64,
    pub(super) size: f64,
    /// When it was drawn. Fields and typed-on text have no place in that order.
    pub(super) order: Option<usize>,
    /// The width of the space that was drawn after it.
    pub(super) space: Option<f64>,
    /// Whether a rule stands just before it.
    pub(super) follows_rule: bool,
    /// Its widest gap, if that is wide enough to be between two crowded cells.
    pub(super) seam: Option<Seam>,
    /// Its gaps in which no space was drawn, from the left.
    pub(super) gaps: Vec<Seam>,
}

#[derive(Clone, Copy)]
pub(super) struct Seam {
    /// Where the space is in the text.
    pub(super) offset: usize,
    pub(super) left: f64,
    pub(super) right: f64,
}

impl Phrase {
    pub(super) fn is_number(&self) -> bool {
        is_mostly_digits(self.text.chars())
    }

    pub(super) fn is_prose(&self) -> bool {
        self.right - self.left >= MIN_PROSE_WIDTH * self.size
            && 2 * self.text.chars().filter(|letter| letter.is_alphabetic()).count() > self.text.chars().count()
    }

    /// Whether `next` would put a digit after one of its own.
    fn meets_digit(&self, next: &str) -> bool {
        self.text.ends_with(char::is_numeric) && next.starts_with(char::is_numeric)
    }

    /// Whether it and `next` cannot be one amount that has spaces between its thousands.
    fn is_amount_beside(&self, next: &Self) -> bool {
        let starts_like_thousands = next.text.chars().take_while(char::is_ascii_digit).count() == 3;
        let are_numbers = self.is_number() && next.is_number() && self.meets_digit(&next.text);
        are_numbers && (has_cents(&self.text) || (has_cents(&next.text) && !starts_like_thousands))
    }

    /// Keeps the gap before what starts at `next_left`, if a cell may end there.
    fn note_gap(&mut self, next_left: f64) {
        if self.space.is_none() && next_left - self.right > MIN_CELL_GAP * self.size {
            self.gaps.push(Seam { offset: self.text.len(), left: self.right, right: next_left });
        }
    }

    /// Adds `next`, after a space if `is_spaced`.
    pub(super) fn append(&mut self, next: &Self, is_spaced: bool) {
        self.note_gap(next.left);
        if is_spaced {
            self.text.push(' ');
        }
        let start = self.text.len();
        self.gaps.extend(next.gaps.iter().map(|gap| Seam { offset: start + gap.offset, ..*gap }));
        self.text.push_str(&next.text);
        self.right = self.right.max(next.right);
        self.space = next.space;
    }

    /// Keeps the gap before what starts at `next_left` as the seam, if it is the widest.
    fn note_seam(&mut self, next_left: f64) {
        let widest = self.seam.map_or(TIGHT_CELL_GAP * self.size, |seam| seam.right - seam.left);
        if next_left - self.right > widest {
            self.seam = Some(Seam { offset: self.text.len(), left: self.right, right: next_left });
        }
    }
}

fn has_cents(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'.' | b',', b'0'..=b'9', b'0'..=b'9'])
}

fn is_mostly_digits(letters: impl Iterator<Item = char> + Clone) -> bool {
    let digits = letters.clone().filter(|letter| letter.is_numeric()).count();
    digits > letters.filter(|letter| letter.is_alphabetic()).count()
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Raised,
    Normal,
    Lowered,
}

/// A phrase that may still grow.
struct Open {
    phrase: Phrase,
    level: Level,
    /// That of its latest ordinary glyph, since a scan's lines lean.
    baseline: f64,
    last_left: f64,
    /// Whether one instruction showed all of it.
    is_one_piece: bool,
}

/// Decides what belongs together on one page.
pub(super) struct Joiner {
    /// The upright rules, from the left.
    rules: Vec<Rect>,
    /// Whether the page draws its spaces as glyphs. TeX only leaves gaps.
    draws_spaces: bool,
}

impl Joiner {
    pub(super) fn new(glyphs: &[Glyph], rules: &[Line], turn: Affine) -> Self {
        let bounds = rules.iter().map(|rule| Rect::from_points(turn * rule.p0, turn * rule.p1));
        let mut rules: Vec<Rect> = bounds.filter(|rule| rule.width() < 0.5 && rule.height() > 4.0).collect();
        rules.sort_by(|a, b| a.x0.total_cmp(&b.x0));
        let spaces = glyphs.iter().filter(|glyph| glyph.is_space()).count();
        Self { rules, draws_spaces: 20 * spaces > glyphs.len() }
    }

    /// Glyphs are first joined in the order of drawing, so that texts which overlap are not shuffled together.
    pub(super) fn phrases(&self, glyphs: &[Glyph]) -> Vec<Phrase> {
        let mut drawn: Vec<Open> = Vec::new();
        for (index, glyph) in glyphs.iter().enumerate() {
            let is_taken = drawn
                .last_mut()
                .is_some_and(|open| !self.is_new_number(open, &glyphs[index..]) && self.extend(open, glyph));
            if is_taken || glyph.text.trim().is_empty() {
                continue;
            }
            let phrase = Phrase {
                text: right_to_left::as_drawn(&glyph.text).into_owned(),
                left: glyph.origin.x,
                right: glyph.right(),
                baseline: glyph.origin.y,
                size: glyph.size,
                order: Some(index),
                ..Phrase::default()
            };
            let Point { x, y } = glyph.origin;
            drawn.push(Open { phrase, level: Level::Normal, baseline: y, last_left: x, is_one_piece: true });
        }
        let phrases = drawn.into_iter().map(|open| open.phrase).collect();
        rows(phrases, PHRASE_TOLERANCE).into_iter().flat_map(|row| self.join(row)).collect()
    }

    /// Whether `rest` starts with a number of its own, though it may touch the one that the phrase ends with.
    fn is_new_number(&self, open: &Open, rest: &[Glyph]) -> bool {
        let phrase = &open.phrase;
        let first = &rest[0];
        if !first.starts_piece || phrase.space.is_some() || !phrase.meets_digit(&first.text) {
            return false;
        }
        let margin = 0.1 * first.size;
        if self.has_rule(phrase.right - margin, first.origin.x + margin, first.origin.y, first.size) {
            return true;
        }
        let is_level = (first.origin.y - open.baseline).abs() < margin;
        // A fraction below 1 often has more than two decimals.
        let is_fraction = matches!(phrase.text.trim_start_matches(['-', '−']).as_bytes(), [b'0', b'.' | b',', ..]);
        if !is_level || !open.is_one_piece || !has_cents(&phrase.text) || is_fraction {
            return false;
        }
        let mut piece = first.text.to_string();
        for glyph in rest[1..].iter().take_while(|glyph| !glyph.starts_piece).take(4) {
            piece.push_str(&glyph.text);
        }
        // One more digit could make the cents a group of thousands, but no number has the same mark again after that.
        let mark = phrase.text.as_bytes()[phrase.text.len() - 3];
        match piece.as_bytes() {
            [_, b'0'..=b'9', ..] => true,
            [_, next_mark, b'0'..=b'9', b'0'..=b'9'] => *next_mark == mark,
            _ => false,
        }
    }

    /// Adds the glyph if it continues the phrase, and says whether it did.
    fn extend(&self, open: &mut Open, glyph: &Glyph) -> bool {
        let phrase = &mut open.phrase;
        let left = glyph.origin.x;
        let gap = left - phrase.right;
        let drop = glyph.origin.y - open.baseline;
        let size = glyph.size.max(phrase.size);
        if glyph.is_space() {
            if phrase.space.is_none() && drop.abs() < size / 2.0 && gap.abs() < size / 2.0 {
                phrase.space = Some(glyph.width);
            }
            return true;
        }
        if phrase.space.is_none() && glyph.text.chars().all(is_combining_mark) && gap.abs().max(drop.abs()) < size {
            phrase.text.push_str(&glyph.text);
            phrase.right = phrase.right.max(glyph.right());
            return true;
        }

        if glyph.starts_text
            && phrase.space.is_none()
            && phrase.meets_digit(&glyph.text)
            && gap.abs() > MAX_DRIFT * size
            && drop.abs() < 0.1 * size
        {
            return false;
        }

        let is_small = glyph.size < SCRIPT_SIZE * phrase.size;
        let max_drop = if is_small { 0.6 } else { 0.25 };
        let continues = drop.abs() < max_drop * phrase.size
            && glyph.size < 1.3 * phrase.size
            && left >= open.last_left - NO_GAP * size
            && (-MAX_KERNING * size..self.widest_gap(phrase, &glyph.text, size)).contains(&gap);
        if !continues || (gap > NO_GAP * size && self.has_rule(phrase.right, left, glyph.origin.y, glyph.size)) {
            return false;
        }

        let is_spaced = phrase.space.is_some() && (gap > NO_GAP * size || phrase.meets_digit(&glyph.text));
        phrase.note_gap(left);
        if is_spaced || gap > WORD_GAP * size {
            phrase.note_seam(left);
            phrase.text.push(' ');
        }
        let level = if !is_small || drop.abs() < 0.1 * size {
            open.baseline = glyph.origin.y;
            Level::Normal
        } else if drop < 0.0 {
            Level::Raised
        } else {
            Level::Lowered
        };
        if level != open.level {
            phrase.text.push_str(change_of_level(phrase, level, &glyph.text));
        }
        phrase.text.push_str(&right_to_left::as_drawn(&glyph.text));
        phrase.right = phrase.right.max(glyph.right());
        phrase.space = None;
        open.level = level;
        open.last_left = left;
        open.is_one_piece &= !glyph.starts_piece;
        true
    }

    /// Joins the phrases of a row that stand close together.
    pub(super) fn join(&self, row: Row) -> Row {
        let mut joined: Row = Vec::new();
        for mut next in row {
            let Some(phrase) = joined.last_mut() else {
                joined.push(next);
                continue;
            };
            let gap = next.left - phrase.right;
            let size = phrase.size.min(next.size);
            let margin = 0.1 * size;
            next.follows_rule |= self.has_rule(phrase.right - margin, next.left + margin, next.baseline, next.size);
            if next.follows_rule || !(-size / 2.0..self.widest_gap(phrase, &next.text, size)).contains(&gap) {
                joined.push(next);
                continue;
            }

            // Some files draw each digit by itself. Longer numbers that were drawn apart stay apart.
            let is_another_number = phrase.meets_digit(&next.text)
                && (phrase.space.is_some()
                    || (phrase.baseline - next.baseline).abs() > margin
                    || gap < -2.0 * margin
                    || (phrase.text.chars().nth(1).is_some() && next.text.chars().nth(1).is_some()));
            let is_overrun = is_another_number && gap < -MAX_DRIFT * size;
            let is_crowded = phrase.space.is_none() && gap > WORD_GAP * size && phrase.is_amount_beside(&next);
            if is_overrun || is_crowded {
                joined.push(next);
                continue;
            }
            let is_spaced =
                is_another_number || gap > WORD_GAP * size || (phrase.space.is_some() && gap > NO_GAP * size);
            if is_spaced {
                phrase.note_seam(next.left);
            }
            if next.right - next.left > phrase.right - phrase.left {
                phrase.baseline = next.baseline;
                phrase.size = next.size;
            }
            phrase.append(&next, is_spaced);
        }
        joined
    }

    /// The widest gap, in points, across which `next` still continues `phrase`.
    fn widest_gap(&self, phrase: &Phrase, next: &str, size: f64) -> f64 {
        match phrase.space {
            Some(space) if is_mostly_digits(phrase.text.chars().rev().take(12)) => {
                (space + size / 4.0).min(CELL_GAP * size)
            }
            None if self.draws_spaces || phrase.meets_digit(next) => TIGHT_CELL_GAP * size,
            _ => CELL_GAP * size,
        }
    }

    fn has_rule(&self, left: f64, right: f64, baseline: f64, size: f64) -> bool {
        let first = self.rules.partition_point(|rule| rule.x0 < left);
        let mut between = self.rules[first..].iter().take_while(|rule| rule.x0 <= right);
        between.any(|rule| rule.y0 <= baseline - 0.6 * size && rule.y1 >= baseline)
    }

    /// The same page, seen in a mirror.
    pub(super) fn mirror(&mut self) {
        self.rules.reverse();
        for rule in &mut self.rules {
            *rule = Rect::new(-rule.x0, rule.y0, -rule.x0, rule.y1);
        }
    }
}

/// What goes before `next`, so that 10 with a raised 2 does not read as 102.
fn change_of_level(phrase: &Phrase, level: Level, next: &str) -> &'static str {
    let is_ordinal = phrase.text.ends_with(char::is_numeric) && next.starts_with(char::is_alphabetic);
    let is_exponent = next.starts_with(char::is_alphanumeric) || next.starts_with(['-', '−', '+']);
    match level {
        Level::Raised if is_exponent && !is_ordinal => "^",
        Level::Lowered if phrase.meets_digit(next) => "_",
        Level::Normal if phrase.meets_digit(next) => " ",
        _ => "",
    }
}

/// The rows from the top.
pub(super) fn rows(mut phrases: Vec<Phrase>, tolerance: f64) -> Vec<Row> {
    phrases.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut rows: Vec<Row> = Vec::new();
    // Those of the last row's first phrase, or of a clearly larger one, since a superscript comes first.
    let mut baseline = f64::NEG_INFINITY;
    let mut size = 0.0;
    for phrase in phrases {
        let reach = tolerance * phrase.size.max(size).min(1.5 * phrase.size.min(size));
        let is_new_row = phrase.baseline - baseline > reach;
        if is_new_row || phrase.size > 1.15 * size {
            baseline = phrase.baseline;
            size = phrase.size;
        }
        match rows.last_mut() {
            Some(row) if !is_new_row => row.push(phrase),
            _ => rows.push(vec![phrase]),
        }
    }
    for row in &mut rows {
        row.sort_by(|a, b| a.left.total_cmp(&b.left));
    }
    rows
}

/// From one row's baseline to the next.
pub(super) fn distance(above: &[Phrase], below: &[Phrase]) -> f64 {
    (below[0].baseline - above[0].baseline) / above[0].size.max(below[0].size)
}
