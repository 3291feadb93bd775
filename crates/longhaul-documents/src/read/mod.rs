//! Which parser a file gets.

mod html;
mod office;
mod pdf;
mod tables;

use longhaul_core::text;
use serde::{Deserialize, Serialize};

pub use self::tables::table_rows;
use crate::Document;

const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Pdf,
    Words,
    Slides,
    Sheets,
    Table,
    Html,
    Text,
}

impl Format {
    /// By the content where that tells, and else by the name. Many an `.xls` is really a web page or a CSV file.
    pub fn of(name: &str, bytes: &[u8]) -> Self {
        let extension = name.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_lowercase());
        let start = &bytes[..bytes.len().min(1024)];
        let is_markup = text::decode(start).0.trim_start().starts_with('<');
        match extension.as_str() {
            _ if start.starts_with(b"%PDF-") => Self::Pdf,
            "pdf" | "doc" | "xls" if is_markup => Self::Html,
            "pdf" => Self::Pdf,
            "docx" | "docm" | "doc" => Self::Words,
            "pptx" | "pptm" | "ppt" => Self::Slides,
            "xls" if !start.starts_with(COMPOUND_FILE) && !start.starts_with(b"PK") => Self::Table,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Sheets,
            "csv" | "tsv" if start.starts_with(b"PK\x03\x04") => Self::Sheets,
            "csv" | "tsv" => Self::Table,
            "html" | "htm" | "xhtml" => Self::Html,
            _ => Self::Text,
        }
    }

    /// Whether its bytes mean nothing as text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Pdf | Self::Words | Self::Slides | Self::Sheets)
    }
}

/// How to read a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub format: Format,
    /// Where a web page came from. Only its article is then read, and its links are made whole.
    pub url: Option<String>,
    /// The first parser has crashed on it, so use the other, if there is one.
    pub is_second_try: bool,
}

/// The error says why it cannot be read, in words that follow the file's name.
pub fn read(bytes: &[u8], reading: &Reading) -> Result<Document, String> {
    if bytes.is_empty() {
        return Err("is empty".to_owned());
    }
    let decoded = || {
        let is_text = |text: &String| !text.contains('\0');
        Some(text::decode(bytes).0.into_owned())
            .filter(is_text)
            .ok_or("is not text, or is UTF-16 without a byte order mark, and is no format that can be read")
    };
    // Office encrypts a file by putting it in a stream of this name.
    let marker = Vec::from_iter("EncryptedPackage".bytes().flat_map(|letter| [letter, 0]));
    if bytes.starts_with(COMPOUND_FILE) && bytes.windows(marker.len()).any(|window| window == marker) {
        return Err(ENCRYPTED.to_owned());
    }
    let document = match reading.format {
        Format::Pdf => pdf::read(bytes, reading.is_second_try)?,
        Format::Words | Format::Slides => {
            office::read(bytes, reading.format == Format::Slides, bytes.starts_with(COMPOUND_FILE))?
        }
        Format::Sheets => tables::workbook(bytes)?,
        Format::Table => tables::delimited(&decoded()?)?,
        Format::Html => html::read(&decoded()?, reading.url.as_deref())?,
        Format::Text => Document::plain(decoded()?),
    };
    if document.parts.iter().all(|part| part.text.trim().is_empty()) {
        return Err("has no text; what it shows may be pictures, or need a browser".to_owned());
    }
    Ok(document)
}

const ENCRYPTED: &str = "is encrypted with a password. Ask the user for a copy without one";

fn damaged(problem: impl std::fmt::Display) -> String {
    let problem = text::brief(&problem.to_string(), 200);
    let is_locked = ["password", "encrypt"].iter().any(|word| problem.to_lowercase().contains(word));
    if is_locked { ENCRYPTED.to_owned() } else { format!("is damaged, or is not what its name says ({problem})") }
}
