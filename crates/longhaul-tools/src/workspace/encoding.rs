//! A text file's encoding, byte order mark and line endings, so that it can be written back as it was found.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use longhaul_core::text;

use crate::Failure;
use crate::workspace::WorkspacePath;

const BINARY_SNIFF_BYTES: usize = 8192;

/// The text in `bytes`, unless they are not text.
pub(crate) fn decode<'a>(file: &WorkspacePath, bytes: &'a [u8]) -> Result<(Cow<'a, str>, TextFormat), Failure> {
    let (text, encoding) = text::decode(bytes);
    // After decoding, because UTF-16 is full of zero bytes.
    if text.as_bytes().iter().take(BINARY_SNIFF_BYTES).any(|byte| *byte == 0) || text.starts_with("%PDF-") {
        return Err(Failure(format!(
            "{} is not text ({} bytes); a program run with shell may read it.",
            file.name,
            bytes.len()
        )));
    }
    let format = TextFormat { encoding, bom: Encoding::for_bom(bytes).is_some(), crlf: mostly_crlf(&text) };
    Ok((text, format))
}

pub(crate) fn mostly_crlf(text: &str) -> bool {
    2 * text.matches("\r\n").count() > text.matches('\n').count()
}

/// `text` with every line ending made CRLF, or LF.
pub(crate) fn with_endings(text: &str, crlf: bool) -> String {
    let plain = text.replace("\r\n", "\n");
    if crlf { plain.replace('\n', "\r\n") } else { plain }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TextFormat {
    pub(crate) encoding: &'static Encoding,
    pub(crate) bom: bool,
    pub(crate) crlf: bool,
}

impl TextFormat {
    /// `text` in this encoding, or `None` if that lacks one of its characters.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        let text = if self.bom { Cow::Owned(format!("\u{feff}{text}")) } else { Cow::Borrowed(text) };
        // `encoding_rs` reads UTF-16 but does not write it.
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Some(text.encode_utf16().flat_map(bytes).collect());
        }
        let (bytes, _, lossy) = self.encoding.encode(&text);
        if lossy { None } else { Some(bytes.into_owned()) }
    }
}
