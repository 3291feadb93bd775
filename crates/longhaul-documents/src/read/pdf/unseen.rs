//! Sets apart the text that a page holds but does not show, such as an old price under a white box.

use hayro::kurbo::Rect;

use super::glyphs::Glyph;
use super::paint::Patch;
use crate::read::colour::Colour;

/// Glyphs that follow each other lie close together, so this many are compared with a patch at once.
const GLYPHS_PER_BATCH: usize = 32;

#[derive(Default)]
pub(super) struct Unseen {
    pub(super) painted_over: Vec<Glyph>,
    /// Outside the frame that it is drawn in.
    pub(super) cut_off: Vec<Glyph>,
    /// Drawn with no paint, or in the colour of what is behind it.
    pub(super) invisible: Vec<Glyph>,
}

/// Takes them out of `glyphs`, which are in the order of drawing.
///
/// Invisible text on a picture or a shape stays, since it mostly spells out the words that those show.
pub(super) fn take_unseen(glyphs: &mut Vec<Glyph>, patches: &[Patch]) -> Unseen {
    let cores: Vec<Rect> = glyphs.iter().map(Glyph::core).collect();
    let mut is_covered = vec![false; glyphs.len()];
    let mut is_on_patch = vec![false; glyphs.len()];
    let mut is_on_own_colour = vec![false; glyphs.len()];
    for (number, batch) in cores.chunks(GLYPHS_PER_BATCH).enumerate() {
        let whole = batch.iter().fold(batch[0], |whole, one| whole.union(*one));
        for patch in patches.iter().filter(|patch| patch.area.overlaps(whole)) {
            for (index, one) in (number * GLYPHS_PER_BATCH..).zip(batch) {
                if !patch.area.overlaps(*one) {
                    continue;
                }
                is_on_patch[index] |= patch.colour != Some(Colour::WHITE);
                let fills_core = patch.is_opaque && patch.area.contains_rect(*one);
                if index < patch.glyphs_before {
                    is_covered[index] |= fills_core;
                } else {
                    // Only the latest patch beneath it counts.
                    is_on_own_colour[index] =
                        fills_core && patch.colour.is_some() && patch.colour == glyphs[index].colour;
                }
            }
        }
    }

    let is_cut_off = in_clipped_lines(glyphs);
    let mut unseen = Unseen::default();
    for (index, glyph) in std::mem::take(glyphs).into_iter().enumerate() {
        let needs_ground = glyph.is_invisible || glyph.colour == Some(Colour::WHITE);
        let apart = if is_cut_off[index] {
            &mut unseen.cut_off
        } else if is_covered[index] && !glyph.is_invisible {
            &mut unseen.painted_over
        } else if is_on_own_colour[index] || (needs_ground && !is_on_patch[index]) {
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

/// For each glyph, whether its whole line is clipped.
///
/// A line that shows in part stays whole, or a number would lose digits.
fn in_clipped_lines(glyphs: &[Glyph]) -> Vec<bool> {
    let follows = |before: &Glyph, after: &Glyph| before.origin.distance(after.origin) < before.width + before.size;
    let mut answers = Vec::with_capacity(glyphs.len());
    for line in glyphs.chunk_by(follows) {
        let is_clipped = line.iter().all(|glyph| glyph.is_clipped);
        answers.resize(answers.len() + line.len(), is_clipped);
    }
    answers
}
