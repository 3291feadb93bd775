//! Hands a file to the reader for its format.

mod attachments;
mod colour;
mod delimited;
mod drawing;
mod epub;
mod format;
mod html;
mod mail;
mod ofd;
mod office;
mod open_document;
pub(crate) mod pdf;
mod rows;
mod rtf;
mod signatures;
mod slides;
mod word;
mod workbook;

use longhaul_core::text;
use office_oxide::format::DocumentFormat;
use serde::{Deserialize, Serialize};

pub use self::delimited::table_rows;
pub use self::format::Format;
pub use self::pdf::page_picture;
use self::signatures::COMPOUND_FILE;
use crate::{Document, Part};

const MAX_PROBLEM_CHARACTERS: usize = 200;
/// Text has at most one control character in this many bytes. Compressed data has one in nine.
const BYTES_PER_CONTROL: usize = 50;
const ENCRYPTED: &str = "is encrypted with a password. Ask the user for a copy without one";

/// How to read a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReadOptions {
    pub format: Format,
    /// Where a web page came from. Only its article is then read, and its links are made absolute.
    pub url: Option<String>,
    /// The parser has crashed on it, so leave out a PDF's figures.
    pub is_second_try: bool,
}

/// The error says why it cannot be read, in words that follow the file's name.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Document, String> {
    read_at_depth(bytes, options, 0)
}

/// `depth` counts the files that this one is attached within.
fn read_at_depth(bytes: &[u8], options: &ReadOptions, depth: usize) -> Result<Document, String> {
    if bytes.is_empty() {
        return Err("is empty".to_owned());
    }
    // A message is not encrypted because a file that is attached to it is.
    if options.format != Format::Outlook && is_encrypted_office_file(bytes) {
        return Err(ENCRYPTED.to_owned());
    }

    let is_old_format = bytes.starts_with(COMPOUND_FILE);
    let document = match options.format {
        Format::Pdf => pdf::read(bytes, options.is_second_try)?,
        Format::Words if is_old_format => office::read_text(bytes, DocumentFormat::Doc)?,
        Format::Words if signatures::is_rtf(bytes) => rtf::read(bytes)?,
        Format::Words => word::read(bytes)?,
        Format::Slides if is_old_format => office::read_slides(bytes, DocumentFormat::Ppt)?,
        Format::Slides => slides::read(bytes)?,
        Format::Sheets => workbook::read(bytes)?,
        Format::OpenDocument => open_document::read(bytes)?,
        Format::Rtf => rtf::read(bytes)?,
        Format::Epub => epub::read(bytes)?,
        Format::Ofd => ofd::read(bytes, depth)?,
        Format::Mail => mail::mime::read(bytes, depth)?,
        Format::Outlook => mail::outlook::read(bytes, depth)?,
        Format::Picture => Document { parts: vec![Part { is_scan: true, ..Part::default() }], remarks: Vec::new() },
        Format::Table => read_despite_nuls(bytes, delimited::read)?,
        Format::Html => read_despite_nuls(bytes, |page| html::read(page, options.url.as_deref()))?,
        Format::Text => Document::plain(decode_text(bytes)?),
    };
    if document.parts.iter().all(|part| !part.is_scan && part.text.trim().is_empty()) {
        // A remark may name the true cause.
        let mut sentences = vec!["has no text; what it shows may be pictures, or need a browser"];
        sentences.extend(document.remarks.iter().map(|remark| remark.trim_end_matches('.')));
        return Err(sentences.join(". "));
    }
    Ok(document)
}

/// Office encrypts a file by putting it in a stream named `EncryptedPackage`. Names of streams are in UTF-16.
fn is_encrypted_office_file(bytes: &[u8]) -> bool {
    let marker: Vec<u8> = "EncryptedPackage".bytes().flat_map(|letter| [letter, 0]).collect();
    bytes.starts_with(COMPOUND_FILE) && bytes.windows(marker.len()).any(|window| window == marker)
}

fn decode_text(bytes: &[u8]) -> Result<String, String> {
    let (decoded, _) = text::decode(bytes);
    if decoded.contains('\0') {
        return Err(signatures::why_unreadable(bytes));
    }
    Ok(decoded.into_owned())
}

/// Databases leave NUL bytes in their exports, and pad them with more. Those inside are shown, so that no digits join.
fn read_despite_nuls(bytes: &[u8], reader: impl Fn(&str) -> Result<Document, String>) -> Result<Document, String> {
    let (decoded, _) = text::decode(bytes);
    if !decoded.contains('\0') {
        return reader(&decoded);
    }
    let unpadded = decoded.trim_end_matches('\0');
    let controls = unpadded.bytes().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    if unpadded.is_empty() || controls > 1 + unpadded.len() / BYTES_PER_CONTROL {
        return Err(signatures::why_unreadable(bytes));
    }
    let mut document = reader(&unpadded.replace('\0', "␀"))?;
    document.remarks.push("The file has NUL bytes, so it may be damaged. Any in its text are shown as ␀.".to_owned());
    Ok(document)
}

/// The encoding that Windows knows by this number.
fn code_page(number: i32) -> Option<&'static encoding_rs::Encoding> {
    codepage::to_encoding_no_replacement(u16::try_from(number).ok()?)
}

/// A parser's error, in words that follow the file's name.
pub(crate) fn damaged(problem: impl std::fmt::Display) -> String {
    let problem = text::brief(&problem.to_string(), MAX_PROBLEM_CHARACTERS);
    let is_locked = ["password", "encrypt"].iter().any(|word| problem.to_lowercase().contains(word));
    if is_locked { ENCRYPTED.to_owned() } else { format!("is damaged, or is not what its name says ({problem})") }
}
