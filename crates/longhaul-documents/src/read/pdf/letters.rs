//! Turns the strings of a PDF into ordinary characters.

use hayro::hayro_syntax::object::{Dict, Name, Object};
use unicode_normalization::UnicodeNormalization;

/// Stands for a glyph whose meaning the file does not give.
pub(super) const UNKNOWN: &str = "\u{FFFD}";
pub(super) const BULLETS: [&str; 6] = ["•", "◦", "▪", "●", "■", "·"];
/// Where PDF's own encoding differs from Latin-1: the codes from 0x80 to 0xA0.
const FROM_0X80: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{FFFD}€";

/// A string outside a page's content, such as a comment or a field's value.
pub(super) fn decode(bytes: &[u8]) -> String {
    match bytes {
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        _ => bytes.iter().map(|byte| from_pdf_encoding(*byte)).collect(),
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks::<2>().0.iter().map(|pair| unit(*pair)).collect();
    String::from_utf16_lossy(&units)
}

fn from_pdf_encoding(byte: u8) -> char {
    let special = byte.checked_sub(0x80).and_then(|index| FROM_0X80.chars().nth(usize::from(index)));
    special.unwrap_or(char::from(byte))
}

/// A string, a name or a stream as text. Anything else is empty.
pub(crate) fn text_of(object: &Object<'_>) -> String {
    let text = match object {
        Object::String(string) => decode(string.as_bytes()),
        Object::Name(name) => String::from_utf8(name.to_vec()).unwrap_or_else(|_| decode(name)),
        Object::Stream(stream) => decode(&stream.decoded_data().unwrap_or_default()),
        _ => String::new(),
    };
    text.replace('\0', "")
}

pub(crate) fn text_at(dictionary: &Dict<'_>, key: &str) -> String {
    dictionary.get::<Object<'_>>(key).map(|object| text_of(&object)).unwrap_or_default()
}

pub(super) fn has_name(dictionary: &Dict<'_>, key: &str, name: &str) -> bool {
    dictionary.get::<Name<'_>>(key).is_some_and(|found| found.as_str() == name)
}

pub(super) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Undoes ligatures, the joined forms of Arabic, and the radicals that fonts use for Chinese characters.
pub(super) fn ordinary(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{FEFF}' => {}
            '\u{AD}' => plain.push('-'),
            '\u{2F00}'..='\u{2FDF}' | '\u{F900}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => {
                plain.extend(std::iter::once(letter).nfkc());
            }
            '\u{2E80}'..='\u{2EFF}' => plain.push(character_for_radical(letter).unwrap_or(letter)),
            // The bullet of the font Symbol, which Word uses in lists.
            '\u{F0B7}' => plain.push('•'),
            '\u{E000}'..='\u{F8FF}' => plain.push_str(UNKNOWN),
            _ if letter.is_whitespace() => plain.push(' '),
            _ if letter.is_control() => plain.push_str(UNKNOWN),
            _ => plain.push(letter),
        }
    }
    plain
}

/// Unicode's normal forms leave these radicals alone.
fn character_for_radical(radical: char) -> Option<char> {
    const RADICALS: &str = "⻓⻅⻉⻋⻔⻙⻚⻛⻜⻢⻥⻦⻧⻨⻩⻬⻮⻰⻳⺠⻄⻆⻘⻝⻣⻤⺟⻁⻑";
    const CHARACTERS: &str = "长见贝车门韦页风飞马鱼鸟卤麦黄齐齿龙龟民西角青食骨鬼母虎長";
    let position = RADICALS.chars().position(|known| known == radical)?;
    CHARACTERS.chars().nth(position)
}

/// `letter` with `accent` on it, if that is an accent which TeX draws as a glyph of its own.
pub(super) fn with_accent(letter: &str, accent: &str) -> Option<String> {
    let mark = match accent {
        "`" => '\u{300}',
        "´" => '\u{301}',
        "ˆ" => '\u{302}',
        "˜" => '\u{303}',
        "¯" => '\u{304}',
        "˘" => '\u{306}',
        "˙" => '\u{307}',
        "¨" => '\u{308}',
        "˚" => '\u{30A}',
        "˝" => '\u{30B}',
        "ˇ" => '\u{30C}',
        "¸" => '\u{327}',
        _ => return None,
    };
    Some(letter.replace('ı', "i").chars().chain([mark]).nfc().collect())
}
