//! Turning bytes of an unknown encoding into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// The detector scores some twenty encodings a byte, so it gets a sample, taken where the ASCII ends.
const MAX_SAMPLE_BYTES: usize = 16 * 1024;
/// A word or two of Chinese fit several encodings equally well.
const MAX_AMBIGUOUS_BYTES: usize = 24;

/// Turns bytes into text, and says which encoding they were in. A byte order mark decides, and is removed.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    let likely = if is_mostly_utf8(bytes) { UTF_8 } else { legacy_encoding(bytes) };
    let (text, encoding, _) = likely.decode(bytes);
    (text, encoding)
}

/// The detector rules an encoding out at its first fault, so it cannot be asked about UTF-8 with a stray byte.
///
/// Other encodings form UTF-8 only by chance, and less often than not. One valid character outweighs the first fault,
/// and each further fault takes five valid bytes.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return true;
    }
    let valid_bytes: usize = bytes.utf8_chunks().map(|chunk| non_ascii_count(chunk.valid().as_bytes())).sum();
    let faults = bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    valid_bytes + 3 >= 5 * faults
}

/// The detector's guess. Where it has none to speak of and the text has two bytes a character, GBK is preferred.
fn legacy_encoding(bytes: &[u8]) -> &'static Encoding {
    let sample = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(2)..];
    let sample = &sample[..sample.len().min(MAX_SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    let guess = detector.guess(None, Utf8Detection::Deny);

    let non_ascii = non_ascii_count(sample);
    // Windows-1252 is also the detector's answer when nothing fits, as with GBK that has a stray byte.
    let is_unsure = sample.len() <= MAX_AMBIGUOUS_BYTES || guess == WINDOWS_1252;
    // In Western text such bytes stand alone, or repeat, as in a row of dashes.
    let pairs = sample.windows(2).filter(|pair| non_ascii_count(pair) == 2 && pair[0] != pair[1]).count();
    if is_unsure && 2 * pairs > non_ascii { detector.guess(Some(b"cn".as_slice()), Utf8Detection::Deny) } else { guess }
}

fn non_ascii_count(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| !byte.is_ascii()).count()
}
