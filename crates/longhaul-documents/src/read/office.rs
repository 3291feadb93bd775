//! Word and PowerPoint files.

use std::io::Cursor;

use longhaul_core::text;
use office_oxide::format::DocumentFormat;
use office_oxide::ir::DocumentIR;

use super::damaged;
use crate::{Document, Part};

const HEADING_CHARACTERS: usize = 60;

pub(super) fn read(bytes: &[u8], is_slides: bool, is_old: bool) -> Result<Document, String> {
    let format = match (is_slides, is_old) {
        (false, false) => DocumentFormat::Docx,
        (false, true) => DocumentFormat::Doc,
        (true, false) => DocumentFormat::Pptx,
        (true, true) => DocumentFormat::Ppt,
    };
    let file = office_oxide::Document::from_reader(Cursor::new(bytes.to_vec()), format).map_err(damaged)?;
    let remarks = Vec::from_iter(
        (!file.damage().is_empty()).then(|| "The file is damaged in part, so text may be missing.".to_owned()),
    );
    if !is_slides {
        return Ok(Document { parts: sections(&file.to_markdown()), remarks });
    }
    let slide = |(number, section): (usize, _)| {
        let text = DocumentIR { sections: vec![section], ..DocumentIR::default() }.to_markdown();
        Part { label: format!("slide {number}"), text: text.trim().to_owned(), ..Part::default() }
    };
    Ok(Document { parts: (1..).zip(std::mem::take(&mut file.to_ir().sections)).map(slide).collect(), remarks })
}

/// Pages exist only once a word processor has laid the text out, so its parts are what its headings start.
fn sections(markdown: &str) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for line in markdown.trim().lines() {
        let heading = line.trim_start_matches('#').strip_prefix(' ').filter(|_| line.starts_with('#'));
        if heading.is_some() || parts.is_empty() {
            let title = heading.map(|title| format!(": {}", text::brief(title.trim_matches('*'), HEADING_CHARACTERS)));
            parts.push(Part {
                label: format!("section {}{}", parts.len() + 1, title.unwrap_or_default()),
                ..Part::default()
            });
        }
        parts.last_mut().into_iter().for_each(|part| part.text.extend([line, "\n"]));
    }
    parts
}
