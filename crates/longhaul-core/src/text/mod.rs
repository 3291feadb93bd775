//! Decoding, measuring and cutting text.

pub mod page;
pub mod terms;

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// The detector scores some twenty encodings a byte, so it gets a sample, taken where the ASCII ends.
const DETECTION_SAMPLE: usize = 16 * 1024;
/// A word or two of Chinese fit several encodings equally well, and GBK is then preferred.
const AMBIGUOUS_BYTES: usize = 24;
pub(crate) const MAX_NAME_BYTES: usize = 64;
const QUARTERS_PER_TOKEN: u64 = 4;

/// Turns bytes into text, and says which encoding they were in. A byte order mark decides, and is removed.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let (text, encoding, _) = likely_encoding(bytes).decode(bytes);
    (text, encoding)
}

fn likely_encoding(bytes: &[u8]) -> &'static Encoding {
    // The detector rules an encoding out at its first fault, so it cannot be asked about UTF-8 with a stray byte.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() || is_mostly_utf8(bytes) {
        return UTF_8;
    }
    let sample = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(2)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample[..sample.len().min(DETECTION_SAMPLE)], false);
    let is_ambiguous = sample.len() <= AMBIGUOUS_BYTES && sample.split(u8::is_ascii).any(|run| run.len() >= 4);
    let country_domain = if is_ambiguous { Some(b"cn".as_slice()) } else { None };
    detector.guess(country_domain, Utf8Detection::Deny)
}

/// Other encodings form UTF-8 only by chance, and less often than not. One valid character outweighs the first fault,
/// and each further fault takes five valid bytes.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let mut valid_bytes = 0;
    let mut faults = 0;
    for chunk in bytes.utf8_chunks() {
        valid_bytes += chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count();
        if !chunk.invalid().is_empty() {
            faults += 1;
        }
    }
    valid_bytes + 3 >= 5 * faults
}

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
