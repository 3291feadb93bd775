//! Reads Word and PowerPoint files.

use std::io::Cursor;

use longhaul_core::text;
use office_oxide::format::DocumentFormat;
use office_oxide::ir::DocumentIR;

use super::damaged;
use crate::{Document, Part};

const HEADING_CHARACTERS: usize = 60;

pub(super) fn read_text(bytes: &[u8], format: DocumentFormat) -> Result<Document, String> {
    let file = open(bytes, format)?;
    let remarks = damage_remarks(&file);
    Ok(Document { parts: sections(&file.to_markdown()), remarks })
}

pub(super) fn read_slides(bytes: &[u8], format: DocumentFormat) -> Result<Document, String> {
    let file = open(bytes, format)?;
    let remarks = damage_remarks(&file);
    let slides = std::mem::take(&mut file.to_ir().sections);

    let mut parts = Vec::new();
    for (index, slide) in slides.into_iter().enumerate() {
        let markdown = DocumentIR { sections: vec![slide], ..DocumentIR::default() }.to_markdown();
        parts.push(Part { label: format!("slide {}", index + 1), text: markdown.trim().to_owned(), ..Part::default() });
    }
    Ok(Document { parts, remarks })
}

fn open(bytes: &[u8], format: DocumentFormat) -> Result<office_oxide::Document, String> {
    office_oxide::Document::from_reader(Cursor::new(bytes.to_vec()), format).map_err(damaged)
}

fn damage_remarks(file: &office_oxide::Document) -> Vec<String> {
    if file.damage().is_empty() {
        return Vec::new();
    }
    vec!["The file is damaged in part, so text may be missing.".to_owned()]
}

/// Pages exist only once a word processor has laid the text out, so each heading starts a part instead.
fn sections(markdown: &str) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for line in markdown.trim().lines() {
        let heading = heading_in(line);
        if heading.is_some() || parts.is_empty() {
            let mut label = format!("section {}", parts.len() + 1);
            if let Some(heading) = heading {
                label.push_str(": ");
                label.push_str(&text::brief(heading.trim_matches('*'), HEADING_CHARACTERS));
            }
            parts.push(Part { label, ..Part::default() });
        }
        if let Some(part) = parts.last_mut() {
            part.text.push_str(line);
            part.text.push('\n');
        }
    }
    parts
}

fn heading_in(line: &str) -> Option<&str> {
    line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')
}
