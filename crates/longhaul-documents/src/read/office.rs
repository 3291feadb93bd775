//! Reads Word's and PowerPoint's older, binary formats, and cuts a text into sections.

use std::collections::BTreeSet;
use std::io::Cursor;

use longhaul_core::text;
use office_oxide::format::DocumentFormat;
use office_oxide::ir::DocumentIR;

use super::damaged;
use crate::{Document, Part};

const HEADING_CHARACTERS: usize = 60;
const LAYOUT_TEXT_CHARACTERS: usize = 1_000;
const LEFT_OUT_OF_DOC: &str = "In this older format, tracked changes are shown as accepted, and hidden text and the \
    content of pictures, charts and equations are left out. Paragraphs' numbers may be missing or differ from \
    Word's, and merged cells and colours are not marked. A copy saved as .docx is read more fully.";
const LEFT_OUT_OF_PPT: &str = "In this older format, the content of pictures, charts and equations is left out, and \
    comments may be. A table may come as one cell to a line, without its empty cells, so that its columns cannot be \
    told. A copy saved as .pptx is read more fully.";

pub(super) fn read_text(bytes: &[u8], format: DocumentFormat) -> Result<Document, String> {
    let file = open(bytes, format)?;
    let remarks = remarks(&file, LEFT_OUT_OF_DOC);
    Ok(Document { parts: sections(&file.to_markdown()), remarks })
}

pub(super) fn read_slides(bytes: &[u8], format: DocumentFormat) -> Result<Document, String> {
    let file = open(bytes, format)?;
    let remarks = remarks(&file, LEFT_OUT_OF_PPT);
    let slides = std::mem::take(&mut file.to_ir().sections);

    let mut parts = Vec::new();
    for (index, slide) in slides.into_iter().enumerate() {
        let label = slide_label(index + 1, slide.hidden);
        let markdown = DocumentIR { sections: vec![slide], ..DocumentIR::default() }.to_markdown();
        parts.push(Part { label, text: markdown.trim().to_owned(), ..Part::default() });
    }
    Ok(Document { parts, remarks })
}

pub(super) fn slide_label(number: usize, is_hidden: bool) -> String {
    if is_hidden { format!("slide {number} (hidden)") } else { format!("slide {number}") }
}

/// Tells of the `texts` that layouts and masters show on their slides.
pub(super) fn layout_remark(texts: BTreeSet<String>) -> Option<String> {
    if texts.is_empty() {
        return None;
    }
    let texts: Vec<String> = texts.into_iter().collect();
    Some(format!("The slides' layouts add this text: {}", text::brief(&texts.join("; "), LAYOUT_TEXT_CHARACTERS)))
}

fn open(bytes: &[u8], format: DocumentFormat) -> Result<office_oxide::Document, String> {
    office_oxide::Document::from_reader(Cursor::new(bytes.to_vec()), format).map_err(damaged)
}

fn remarks(file: &office_oxide::Document, left_out: &str) -> Vec<String> {
    let mut remarks = vec![left_out.to_owned()];
    if !file.damage().is_empty() {
        remarks.push("The file is damaged in part, so text may be missing.".to_owned());
    }
    remarks
}

/// Pages exist only once a word processor has laid the text out, so each heading starts a part instead.
pub(super) fn sections(markdown: &str) -> Vec<Part> {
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

pub(super) fn heading_in(line: &str) -> Option<&str> {
    line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')
}
