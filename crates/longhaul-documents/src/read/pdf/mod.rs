//! PDF. `pdf-extract` keeps columns in order best; `pdf_oxide` reads the pages that it cannot.

mod pages;

use std::panic::{AssertUnwindSafe, catch_unwind};

use longhaul_core::text;
use pdf_oxide::PdfDocument;
use unicode_normalization::UnicodeNormalization;

use self::pages::in_content_order;
use super::{ENCRYPTED, damaged};
use crate::{Document, Part};

const PAGES_NAMED: usize = 12;

pub(super) fn read(bytes: &[u8], is_second_try: bool) -> Result<Document, String> {
    let mut pages = if is_second_try { Vec::new() } else { survive(|| in_content_order(bytes)).unwrap_or_default() };
    if pages.is_empty() || pages.iter().any(|page| !is_legible(page)) {
        let filled = survive(|| Some(fill_in(bytes, &mut pages))).unwrap_or_else(|| Err(damaged("its parser gave up")));
        if !pages.iter().any(|page| is_legible(page)) {
            filled?;
            if pages.is_empty() {
                return Err(damaged("it has no pages"));
            }
            return Err(format!(
                "has {} but no text: it is scanned, or damaged. Make images of its pages (`pdftoppm -png`) and read those, or run OCR on it",
                text::count(pages.len() as u64, "page")
            ));
        }
    }
    let blank = Vec::from_iter(
        (1..).zip(&pages).filter(|(_, page)| page.trim().is_empty()).map(|(number, _): (usize, _)| number.to_string()),
    );
    let more =
        if blank.len() > PAGES_NAMED { format!(" and {} more", blank.len() - PAGES_NAMED) } else { String::new() };
    let remark = format!(
        "No text on page {}{more}: blank, scanned or damaged.",
        blank[..blank.len().min(PAGES_NAMED)].join(", ")
    );
    let part = |(number, page): (usize, String)| Part {
        label: format!("page {number}"),
        text: tidy(&page),
        ..Part::default()
    };
    Ok(Document {
        parts: (1..).zip(pages).map(part).collect(),
        remarks: Vec::from_iter((!blank.is_empty()).then_some(remark)),
    })
}

fn survive<T>(parse: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(parse)).ok().flatten()
}

/// A font without a usable map gives control characters for letters.
fn is_legible(page: &str) -> bool {
    let is_noise =
        |letter: &char| (letter.is_control() && !letter.is_whitespace()) || *letter == char::REPLACEMENT_CHARACTER;
    page.chars().filter(|letter| letter.is_alphanumeric()).count() > 4 * page.chars().filter(is_noise).count()
}

fn fill_in(bytes: &[u8], pages: &mut Vec<String>) -> Result<(), String> {
    let document = PdfDocument::from_bytes(bytes.to_vec()).map_err(damaged)?;
    if document.is_encrypted() && !document.authenticate(b"").unwrap_or(false) {
        return Err(ENCRYPTED.to_owned());
    }
    pages.resize(document.page_count().map_err(damaged)?.max(pages.len()), String::new());
    for (index, page) in pages.iter_mut().enumerate().filter(|(_, page)| !is_legible(page)) {
        if let Some(text) = survive(|| document.extract_text(index).ok()).filter(|text| is_legible(text)) {
            *page = text;
        }
    }
    Ok(())
}

/// Without empty lines and runs of spaces, and with ligatures and the radicals that fonts use for characters undone.
fn tidy(page: &str) -> String {
    // Unicode's normal forms leave these radicals alone.
    const RADICALS: &str = "⻓⻅⻉⻋⻔⻙⻚⻛⻜⻢⻥⻦⻧⻨⻩⻬⻮⻰⻳⺠⻄⻆⻘⻝⻣⻤⺟⻁⻑";
    const CHARACTERS: &str = "长见贝车门韦页风飞马鱼鸟卤麦黄齐齿龙龟民西角青食骨鬼母虎長";
    let mut plain = String::with_capacity(page.len());
    for letter in page.chars().filter(|letter| !letter.is_control() || letter.is_whitespace()) {
        match letter {
            '\u{FB00}'..='\u{FB06}' | '\u{2F00}'..='\u{2FDF}' | '\u{F900}'..='\u{FAFF}' => {
                plain.extend(std::iter::once(letter).nfkc())
            }
            '\u{2E80}'..='\u{2EFF}' => plain.push(
                RADICALS
                    .chars()
                    .position(|radical| radical == letter)
                    .and_then(|at| CHARACTERS.chars().nth(at))
                    .unwrap_or(letter),
            ),
            _ => plain.push(letter),
        }
    }
    let lines = plain.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n")
}
