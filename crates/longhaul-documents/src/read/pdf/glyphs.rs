//! Prepares a page's glyphs for reading: turns them upright, and undoes what was drawn only for the look.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use hayro::kurbo::{Affine, Point, Rect};

use super::letters::{BULLETS, with_accent};
use crate::read::colour::Colour;

/// The lines of a scan lean by up to this many degrees.
const MAX_LEAN: i32 = 5;
/// How far, in ems, a glyph is drawn again to make it bold or give it a shadow.
const MAX_OVERPRINT_SHIFT: f64 = 0.12;
/// The side, in points, of the squares in which a glyph's twin is looked for.
const SQUARE: f64 = 4.0;
/// The gaps, in ems, between the letters of a spaced heading.
const LETTER_GAPS: Range<f64> = 0.1..0.5;
const MIN_SPACED_LETTERS: usize = 4;

#[derive(Clone)]
pub(super) struct Glyph {
    pub(super) text: Rc<str>,
    /// Where its baseline starts.
    pub(super) origin: Point,
    /// The direction of its line, clockwise.
    pub(super) degrees: i32,
    pub(super) width: f64,
    pub(super) size: f64,
    pub(super) is_invisible: bool,
    /// `None` if it is not known, or the glyph has an outline.
    pub(super) colour: Option<Colour>,
    /// Whether it lies outside the frame that it is drawn in.
    pub(super) is_clipped: bool,
    /// Whether it is the first that one instruction shows.
    pub(super) starts_piece: bool,
    /// Whether it is the first of several that were placed apart from the text before.
    pub(super) starts_text: bool,
}

impl Glyph {
    pub(super) fn right(&self) -> f64 {
        self.origin.x + self.width
    }

    /// Its middle, without which it cannot be read.
    pub(super) fn core(&self) -> Rect {
        let place = Affine::translate(self.origin.to_vec2()) * Affine::rotate(f64::from(self.degrees).to_radians());
        let foot = place * Point::new(self.width / 2.0, -0.1 * self.size);
        let head = place * Point::new(self.width / 2.0, -0.55 * self.size);
        Rect::from_points(foot, head)
    }

    pub(super) fn is_space(&self) -> bool {
        !self.text.is_empty() && self.text.trim().is_empty()
    }
}

/// Glyphs whose lines run the same way.
#[derive(Default)]
pub(super) struct Direction {
    /// What was done to the page to make them upright.
    pub(super) turn: Affine,
    pub(super) glyphs: Vec<Glyph>,
}

/// The direction with the most glyphs comes first.
pub(super) fn by_direction(glyphs: &[Glyph]) -> Vec<Direction> {
    let mut groups: BTreeMap<i32, Vec<Glyph>> = BTreeMap::new();
    for glyph in glyphs {
        let right_angle = (glyph.degrees + 45).div_euclid(90) * 90;
        let degrees = if (glyph.degrees - right_angle).abs() <= MAX_LEAN { right_angle } else { glyph.degrees };
        groups.entry(degrees.rem_euclid(360)).or_default().push(glyph.clone());
    }

    let mut directions = Vec::new();
    for (degrees, mut glyphs) in groups {
        let turn = Affine::rotate(-f64::from(degrees).to_radians());
        for glyph in &mut glyphs {
            glyph.origin = turn * glyph.origin;
        }
        let mut glyphs = with_accents_joined(without_overprint(glyphs));
        close_spaced_letters(&mut glyphs);
        directions.push(Direction { turn, glyphs });
    }
    directions.sort_by_key(|direction| Reverse(direction.glyphs.len()));
    directions
}

fn without_overprint(glyphs: Vec<Glyph>) -> Vec<Glyph> {
    let mut twins = earlier_twins(&glyphs);
    keep_numbers_whole(&glyphs, &mut twins);
    let mut kept = Vec::new();
    for (index, glyph) in glyphs.into_iter().enumerate() {
        // Where two texts overlap, a lone letter may fall on its like by chance. A bullet does not.
        let is_overprint = twins[index].is_some_and(|twin| {
            let is_in_run = twins[index - 1].is_some() || twins.get(index + 1).is_some_and(Option::is_some);
            index - twin <= 2 || is_in_run || BULLETS.contains(&&*glyph.text)
        });
        if !is_overprint {
            kept.push(glyph);
        }
    }
    kept
}

/// A number that is drawn over another one may share some of its digits, and must not lose them.
fn keep_numbers_whole(glyphs: &[Glyph], twins: &mut [Option<usize>]) {
    let is_of_number =
        |glyph: &Glyph| glyph.text.starts_with(|letter: char| letter.is_numeric() || ".,".contains(letter));
    let continues = |before: &Glyph, after: &Glyph| {
        let touches = (after.origin.x - before.right()).abs() < before.width / 2.0;
        touches && !after.starts_text && is_of_number(before) && is_of_number(after)
    };
    let mut end = 0;
    for number in glyphs.chunk_by(continues) {
        let start = end;
        end += number.len();
        // Where each glyph is struck several times, the last stroke leads on to the next digit.
        let is_struck_again =
            start > 0 && twins[start].is_some_and(|twin| twin == twins[start - 1].unwrap_or(start - 1));
        if !is_struck_again && twins[start..end].contains(&None) {
            twins[start..end].fill(None);
        }
    }
}

/// For each glyph, an earlier one with the same text in the same place.
fn earlier_twins(glyphs: &[Glyph]) -> Vec<Option<usize>> {
    let mut squares: HashMap<(&str, i64, i64), usize> = HashMap::with_capacity(glyphs.len());
    let square = |coordinate: f64| (coordinate / SQUARE).floor() as i64;
    let mut twins = Vec::new();
    for (index, glyph) in glyphs.iter().enumerate() {
        let Point { x, y } = glyph.origin;
        let reach_y = (MAX_OVERPRINT_SHIFT * glyph.size).min(SQUARE);
        let reach_x = reach_y.min(glyph.width / 2.0);
        let mut twin = None;
        for column in square(x - reach_x)..=square(x + reach_x) {
            for row in square(y - reach_y)..=square(y + reach_y) {
                if let Some(&other) = squares.get(&(&*glyph.text, column, row))
                    && (glyphs[other].origin.x - x).abs() <= reach_x
                    && (glyphs[other].origin.y - y).abs() <= reach_y
                {
                    twin = Some(other);
                }
            }
        }
        if twin.is_none() {
            squares.insert((&*glyph.text, square(x), square(y)), index);
        }
        twins.push(twin);
    }
    twins
}

fn with_accents_joined(glyphs: Vec<Glyph>) -> Vec<Glyph> {
    let mut joined: Vec<Glyph> = Vec::with_capacity(glyphs.len());
    for glyph in glyphs {
        if let Some(last) = joined.last_mut()
            && let Some(accented) = accented(&glyph, last).or_else(|| accented(last, &glyph))
        {
            *last = accented;
        } else {
            joined.push(glyph);
        }
    }
    joined
}

fn accented(letter: &Glyph, accent: &Glyph) -> Option<Glyph> {
    let is_over = (letter.origin.x..letter.right()).contains(&(accent.origin.x + accent.width / 2.0));
    if !is_over || (letter.origin.y - accent.origin.y).abs() > letter.size / 2.0 {
        return None;
    }
    Some(Glyph { text: with_accent(&letter.text, &accent.text)?.into(), ..letter.clone() })
}

/// Widens letters that are evenly spaced apart, so that they make a word again.
fn close_spaced_letters(glyphs: &mut [Glyph]) {
    let is_spaced = |before: &Glyph, after: &Glyph| {
        LETTER_GAPS.contains(&((after.origin.x - before.right()) / before.size))
            && (after.origin.y - before.origin.y).abs() < 0.1 * before.size
    };
    for run in glyphs.chunk_by_mut(is_spaced) {
        let letters = run.iter().filter(|glyph| glyph.text.chars().all(char::is_alphabetic)).count();
        if letters < MIN_SPACED_LETTERS || 3 * letters < 2 * run.len() {
            continue;
        }
        let gaps = run.windows(2).map(|pair| pair[1].origin.x - pair[0].right());
        let mut gaps: Vec<f64> = gaps.collect();
        gaps.sort_by(f64::total_cmp);
        for glyph in run {
            glyph.width += gaps[gaps.len() / 2];
        }
    }
}
