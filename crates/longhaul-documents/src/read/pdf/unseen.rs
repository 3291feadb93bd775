//! Sets apart the text that a page holds but does not show, such as an old price under a white box.

use hayro::kurbo::{Affine, Point, Rect};

use super::glyphs::Glyph;
use super::paint::Patch;

/// Glyphs that follow each other lie close together, so this many are compared with a patch at once.
const GLYPHS_PER_BATCH: usize = 32;

#[derive(Default)]
pub(super) struct Unseen {
    pub(super) painted_over: Vec<Glyph>,
    /// Drawn with no paint, or in white on the bare paper.
    pub(super) invisible: Vec<Glyph>,
}

/// Takes them out of `glyphs`, which are in the order of drawing.
///
/// Invisible text on a picture or a shape stays, since it mostly spells out the words that those show.
pub(super) fn take_unseen(glyphs: &mut Vec<Glyph>, patches: &[Patch]) -> Unseen {
    let cores: Vec<Rect> = glyphs.iter().map(core_of).collect();
    let mut is_covered = vec![false; glyphs.len()];
    let mut is_on_patch = vec![false; glyphs.len()];
    for (number, batch) in cores.chunks(GLYPHS_PER_BATCH).enumerate() {
        let whole = batch.iter().fold(batch[0], |whole, one| whole.union(*one));
        for patch in patches.iter().filter(|patch| patch.area.overlaps(whole)) {
            for (index, one) in (number * GLYPHS_PER_BATCH..).zip(batch) {
                is_covered[index] |= patch.is_opaque && index < patch.glyphs_before && patch.area.contains_rect(*one);
                is_on_patch[index] |= !patch.is_white && patch.area.overlaps(*one);
            }
        }
    }

    let mut unseen = Unseen::default();
    for (index, glyph) in std::mem::take(glyphs).into_iter().enumerate() {
        let apart = if is_covered[index] && !glyph.is_invisible {
            &mut unseen.painted_over
        } else if (glyph.is_invisible || glyph.is_white) && !is_on_patch[index] {
            &mut unseen.invisible
        } else {
            glyphs.push(glyph);
            continue;
        };
        // A space may still part the words that show.
        if glyph.is_space() {
            glyphs.push(glyph.clone());
        }
        apart.push(glyph);
    }
    unseen
}

/// The middle of a glyph, without which it cannot be read.
fn core_of(glyph: &Glyph) -> Rect {
    let place = Affine::translate(glyph.origin.to_vec2()) * Affine::rotate(f64::from(glyph.degrees).to_radians());
    let foot = place * Point::new(glyph.width / 2.0, -0.1 * glyph.size);
    let head = place * Point::new(glyph.width / 2.0, -0.55 * glyph.size);
    Rect::from_points(foot, head)
}
