//! Reads PDF files. A PDF has no words, lines or tables, only glyphs at places, so the text is rebuilt from those.
//!
//! `content` finds the glyphs, `phrases` joins them, `flow` separates columns of prose, and `table` lines up cells.

mod annotations;
mod columns;
mod content;
mod crowded;
pub(crate) mod fields;
mod flow;
mod fonts;
mod glyphs;
mod layers;
pub(crate) mod letters;
mod page;
mod paint;
mod phrases;
mod picture;
mod right_to_left;
mod table;
mod unseen;

use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro::hayro_syntax::object::{Array, Dict};
use hayro::hayro_syntax::{LoadPdfError, Pdf};

use self::page::{PageReader, PageText, Source};
pub use self::picture::page_picture;
use super::{ENCRYPTED, damaged};
use crate::listing::first_few;
use crate::{Document, Part};

/// A damaged file's tree of attachments may be a ring.
const MAX_TREE_NODES: usize = 1000;

/// The second try leaves out embedded figures, which are what can make a page take too long.
pub(super) fn read(bytes: &[u8], is_second_try: bool) -> Result<Document, String> {
    let pdf = open(bytes)?;
    let mut reader = PageReader::new(&catalog(&pdf), is_second_try);
    let mut document = Document::default();
    let mut sources = Vec::new();
    for (index, page) in pdf.pages().iter().enumerate() {
        let read = catch_unwind(AssertUnwindSafe(|| reader.read(page)));
        let PageText { text, source } = read.unwrap_or(PageText { text: String::new(), source: Source::Damaged });
        let is_scan = source == Source::Scan;
        document.parts.push(Part { label: format!("page {}", index + 1), text, is_scan, ..Part::default() });
        sources.push(source);
    }
    if sources.iter().all(|source| *source == Source::Damaged) && document.parts.iter().all(|part| part.text.is_empty())
    {
        return Err(damaged("none of its pages can be read"));
    }

    document.remarks = page_remarks(&sources);
    document.remarks.extend(catalog_remarks(&catalog(&pdf)));
    let stated_pages = catalog(&pdf).get::<Dict<'_>>("Pages").and_then(|tree| tree.get::<usize>("Count"));
    if let Some(stated) = stated_pages.filter(|stated| *stated > sources.len()) {
        document.remarks.push(format!("It is damaged: only {} of its {stated} pages were found.", sources.len()));
    }
    if is_second_try {
        document.remarks.push("The first try at this file failed, so the text of its figures is left out.".to_owned());
    }
    Ok(document)
}

/// A file that has only an owner's password opens. The error follows the file's name.
pub(crate) fn open(bytes: &[u8]) -> Result<Pdf, String> {
    match Pdf::new(bytes.to_vec()) {
        Ok(pdf) if pdf.pages().is_empty() => Err(damaged("it has no pages")),
        Ok(pdf) => Ok(pdf),
        Err(LoadPdfError::Decryption(_)) => Err(ENCRYPTED.to_owned()),
        Err(LoadPdfError::Invalid) => Err(damaged("no pages were found in it")),
    }
}

/// The dictionary from which all else in the file is reached.
pub(crate) fn catalog(pdf: &Pdf) -> Dict<'_> {
    pdf.xref().get::<Dict<'_>>(pdf.xref().root_id()).unwrap_or_default()
}

fn page_remarks(sources: &[Source]) -> Vec<String> {
    let mut remarks = Vec::new();
    for (kind, remark) in [
        (Source::Scan, "scanned, or in a font that cannot be decoded"),
        (Source::Recognised, "a scan with text that was recognised earlier (OCR), which may have mistakes"),
        (Source::Blank, "blank"),
        (Source::Damaged, "damaged or too complex, so text may be missing"),
    ] {
        let pages = sources.iter().enumerate().filter(|(_, source)| **source == kind);
        let numbers: Vec<String> = pages.map(|(index, _)| (index + 1).to_string()).collect();
        if !numbers.is_empty() {
            remarks.push(format!("Page {}: {remark}.", first_few(&numbers)));
        }
    }
    remarks
}

fn catalog_remarks(catalog: &Dict<'_>) -> Vec<String> {
    let mut remarks = Vec::new();
    let attachments = attachments(catalog);
    if !attachments.is_empty() {
        remarks.push(format!("Attached files, which were not read: {}.", first_few(&attachments)));
    }
    if catalog.get::<Dict<'_>>("AcroForm").is_some_and(|form| form.contains_key("XFA")) {
        remarks.push("It has an XFA form, which was not read. Only its ordinary pages and fields are here.".to_owned());
    }
    remarks
}

fn attachments(catalog: &Dict<'_>) -> Vec<String> {
    let root = catalog.get::<Dict<'_>>("Names").and_then(|names| names.get::<Dict<'_>>("EmbeddedFiles"));
    let mut nodes: Vec<Dict<'_>> = root.into_iter().collect();
    let mut names = Vec::new();
    let mut next = 0;
    while let Some(node) = nodes.get(next).cloned() {
        next += 1;
        for file in node.get::<Array<'_>>("Names").unwrap_or_default().filter_iter::<Dict<'_>>() {
            names.push(annotations::file_name(&file));
        }
        let room = MAX_TREE_NODES.saturating_sub(nodes.len());
        nodes.extend(node.get::<Array<'_>>("Kids").unwrap_or_default().filter_iter::<Dict<'_>>().take(room));
    }
    names
}
