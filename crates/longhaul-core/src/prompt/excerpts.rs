//! Chooses the lines that come back after a checkpoint: the weightiest blocks of the working set that fit.

use std::collections::BTreeMap;

use crate::event::Excerpt;
use crate::state::{FileLines, LinesInView, Places};
use crate::text;

/// A block ends when it has reached either of these. In prose, a line is often a whole paragraph.
const BLOCK_LINES: usize = 20;
const BLOCK_TOKENS: u64 = 400;
/// For the tags around a block, in case it stands alone.
const TAG_TOKENS: u64 = 12;
/// A block with a line so long is nearly always generated data, and would crowd out the rest.
const MAX_BLOCK_TOKENS: u64 = 2_400;

/// Some lines of a file as it is now.
#[derive(Debug, Clone)]
pub struct Block {
    lines: FileLines,
    text: String,
    weight: f64,
}

impl Block {
    fn tokens(&self) -> u64 {
        text::tokens(&self.text) + TAG_TOKENS
    }
}

impl Places {
    /// The blocks of the file's present `content` that lie in these places. `hash` is the file's.
    pub fn blocks(&self, content: &str, hash: &str) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut rest = content.lines().peekable();
        let mut start = 0;
        while rest.peek().is_some() {
            let chunk = next_block(&mut rest);
            let end = start + chunk.len();
            if let Some(weight) = self.weight_of(&(start..end)) {
                let lines = FileLines { path: self.path.clone(), hash: hash.to_owned(), first: start + 1, last: end };
                let block = Block { lines, text: chunk.join("\n") + "\n", weight };
                if block.tokens() <= MAX_BLOCK_TOKENS {
                    blocks.push(block);
                }
            }
            start = end;
        }
        blocks
    }
}

fn next_block<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut block = Vec::new();
    let mut tokens = 0;
    for line in lines.take(BLOCK_LINES) {
        block.push(line);
        tokens += text::tokens(line);
        if tokens >= BLOCK_TOKENS {
            break;
        }
    }
    block
}

/// The best of `blocks` within `room` tokens, joined where they touch. Lines that stay `in_view` are left out.
pub(super) fn choose(mut blocks: Vec<Block>, room: u64, in_view: &LinesInView) -> Vec<Excerpt> {
    blocks.retain(|block| !in_view.covers(&block.lines));
    blocks.sort_by(|one, other| other.weight.total_cmp(&one.weight));

    let mut chosen = BTreeMap::new();
    let mut room_left = room;
    for block in blocks {
        let Some(rest) = room_left.checked_sub(block.tokens()) else { continue };
        room_left = rest;
        chosen.insert((block.lines.path.clone(), block.lines.first), block);
    }

    let mut excerpts: Vec<Excerpt> = Vec::new();
    for Block { lines, text, .. } in chosen.into_values() {
        if let Some(previous) = excerpts.last_mut()
            && previous.path == lines.path
            && let Some((_, last)) = &mut previous.lines
            && *last + 1 == lines.first
        {
            *last = lines.last;
            previous.text.push_str(&text);
        } else {
            excerpts.push(Excerpt { path: lines.path, hash: lines.hash, lines: Some((lines.first, lines.last)), text });
        }
    }
    excerpts
}
