//! Reads PDF files. `pdf-extract` keeps columns in order best; `pdf_oxide` reads the pages that it cannot.

mod pages;

use std::panic::{AssertUnwindSafe, catch_unwind};

use longhaul_core::text;
use pdf_oxide::PdfDocument;
use unicode_normalization::UnicodeNormalization;

use self::pages::in_content_order;
use super::{ENCRYPTED, damaged};
use crate::{Document, Part};

/// How many blank pages a remark lists by number.
const PAGES_NAMED: usize = 12;

pub(super) fn read(bytes: &[u8], is_second_try: bool) -> Result<Document, String> {
    let mut pages = Vec::new();
    if !is_second_try {
        pages = unless_it_panics(|| in_content_order(bytes)).unwrap_or_default();
    }
    if pages.is_empty() || pages.iter().any(|page| !is_legible(page)) {
        let fallback = unless_it_panics(|| Some(reread_illegible_pages(bytes, &mut pages)));
        let fallback = fallback.unwrap_or_else(|| Err(damaged("its parser gave up")));
        // The second parser's error matters only if no page at all can be read.
        if !pages.iter().any(|page| is_legible(page)) {
            fallback?;
            return Err(no_text_error(pages.len()));
        }
    }

    let mut document = Document::default();
    for (index, page) in pages.iter().enumerate() {
        document.parts.push(Part { label: format!("page {}", index + 1), text: tidy(page), ..Part::default() });
    }
    if let Some(remark) = blank_pages_remark(&pages) {
        document.remarks.push(remark);
    }
    Ok(document)
}

fn no_text_error(page_count: usize) -> String {
    if page_count == 0 {
        return damaged("it has no pages");
    }
    format!(
        "has {} but no text: it is scanned, or damaged. Make images of its pages (`pdftoppm -png`) and read those, or run OCR on it",
        text::count(page_count as u64, "page")
    )
}

fn blank_pages_remark(pages: &[String]) -> Option<String> {
    let blank = pages.iter().enumerate().filter(|(_, page)| page.trim().is_empty());
    let numbers: Vec<String> = blank.map(|(index, _)| (index + 1).to_string()).collect();
    if numbers.is_empty() {
        return None;
    }
    let mut list = numbers[..numbers.len().min(PAGES_NAMED)].join(", ");
    if numbers.len() > PAGES_NAMED {
        list.push_str(&format!(" and {} more", numbers.len() - PAGES_NAMED));
    }
    Some(format!("No text on page {list}: blank, scanned or damaged."))
}

/// What `parse` returns, or `None` if it panics.
fn unless_it_panics<T>(parse: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(parse)).ok().flatten()
}

/// A font without a usable map gives control characters for letters.
fn is_legible(page: &str) -> bool {
    const LETTERS_PER_NOISE: usize = 4;
    let letters = page.chars().filter(|letter| letter.is_alphanumeric()).count();
    let noise = page.chars().filter(|letter| is_unprintable(*letter) || *letter == char::REPLACEMENT_CHARACTER).count();
    letters > LETTERS_PER_NOISE * noise
}

fn is_unprintable(letter: char) -> bool {
    letter.is_control() && !letter.is_whitespace()
}

/// Tries `pdf_oxide` on each page that is missing from `pages`, or is not legible there.
fn reread_illegible_pages(bytes: &[u8], pages: &mut Vec<String>) -> Result<(), String> {
    let document = PdfDocument::from_bytes(bytes.to_vec()).map_err(damaged)?;
    if document.is_encrypted() && !document.authenticate(b"").unwrap_or(false) {
        return Err(ENCRYPTED.to_owned());
    }
    let page_count = document.page_count().map_err(damaged)?;
    pages.resize(page_count.max(pages.len()), String::new());

    for (index, page) in pages.iter_mut().enumerate() {
        if !is_legible(page)
            && let Some(text) = unless_it_panics(|| document.extract_text(index).ok())
            && is_legible(&text)
        {
            *page = text;
        }
    }
    Ok(())
}

/// The page's text in ordinary characters, without empty lines and runs of spaces.
fn tidy(page: &str) -> String {
    let mut lines = Vec::new();
    for line in with_ordinary_characters(page).lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        if !words.is_empty() {
            lines.push(words.join(" "));
        }
    }
    lines.join("\n")
}

/// Undoes ligatures, and the radicals and compatibility forms that fonts use for Chinese characters.
fn with_ordinary_characters(page: &str) -> String {
    let mut plain = String::with_capacity(page.len());
    for letter in page.chars().filter(|letter| !is_unprintable(*letter)) {
        match letter {
            '\u{FB00}'..='\u{FB06}' | '\u{2F00}'..='\u{2FDF}' | '\u{F900}'..='\u{FAFF}' => {
                plain.extend(std::iter::once(letter).nfkc());
            }
            '\u{2E80}'..='\u{2EFF}' => plain.push(character_for_radical(letter).unwrap_or(letter)),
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
