//! Measuring and cutting text.

pub mod amounts;
mod decode;
pub mod page;
pub mod terms;

use std::borrow::Cow;

pub use self::decode::decode;

pub(crate) const MAX_NAME_BYTES: usize = 64;
const QUARTERS_PER_TOKEN: u64 = 4;
const MIN_FENCE_LENGTH: usize = 3;

/// A byte's share of a token, in quarters: four ASCII characters make a token, and so does any other character.
fn quarters(byte: u8) -> u64 {
    match byte {
        0..0x80 => 1,
        // These continue a character, which was counted at its first byte.
        0x80..0xC0 => 0,
        _ => QUARTERS_PER_TOKEN,
    }
}

/// A tokenizer-free estimate. A `Gauge` corrects it with what the provider reports.
pub fn tokens(text: &str) -> u64 {
    let quarters = if text.is_ascii() { text.len() as u64 } else { text.bytes().map(quarters).sum() };
    quarters.div_ceil(QUARTERS_PER_TOKEN)
}

/// The longest start of `text` within `room` tokens.
pub fn head(text: &str, room: u64) -> &str {
    if text.len() as u64 <= room {
        return text;
    }
    let limit = room.saturating_mul(QUARTERS_PER_TOKEN);
    let mut used = 0;
    for (index, byte) in text.bytes().enumerate() {
        used += quarters(byte);
        if used > limit {
            return &text[..index];
        }
    }
    text
}

/// The longest end of `text` within `room` tokens.
pub fn tail(text: &str, room: u64) -> &str {
    let limit = room.saturating_mul(QUARTERS_PER_TOKEN);
    let mut used = 0;
    for (index, byte) in text.bytes().enumerate().rev() {
        used += quarters(byte);
        if used > limit {
            return &text[text.ceil_char_boundary(index + 1)..];
        }
    }
    text
}

/// Fits `text` into about `room` tokens as its head and tail, around a marker that gives `recall` the rest.
pub fn clip<'a>(text: &'a str, room: u64, reference: &str) -> Cow<'a, str> {
    const MARKER_TOKENS: u64 = 24;
    if head(text, room).len() == text.len() {
        return Cow::Borrowed(text);
    }
    let half = room.saturating_sub(MARKER_TOKENS) / 2;
    let mut start = head(text, half);
    let mut end = tail(text, half);
    // Whole lines read better, unless that would throw away most of what there is room for.
    if let Some(at) = start.rfind('\n')
        && at > start.len() / 2
    {
        start = &start[..at];
    }
    if let Some(at) = end.find('\n')
        && at < end.len() / 2
    {
        end = &end[at + 1..];
    }
    let left_out = text.len() - start.len() - end.len();
    Cow::Owned(format!("{start}\n[… {left_out} bytes left out; recall ref=\"{reference}\" has them …]\n{end}"))
}

/// Puts `text` in a Markdown fence that nothing in it can close, so that none of it passes for what surrounds it.
pub fn fenced(text: &str) -> String {
    let most_backticks = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(MIN_FENCE_LENGTH.max(most_backticks + 1));
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// `text` on one line of at most `limit` characters, for lists.
pub fn brief(text: &str, limit: usize) -> String {
    // A space goes before each word but the first. Only as much of the text is read as is needed.
    let mut letters = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = letters.by_ref().take(limit).collect();
    if letters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&word, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// "1 step", "2 steps".
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Whether `name` can be an agent's. It becomes a tool's name and a header, where providers take nothing else.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.len() <= MAX_NAME_BYTES
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
}
