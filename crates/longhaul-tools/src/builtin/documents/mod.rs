//! The tools that read and make documents.

mod bibliography;
mod cache;
mod converter;
mod edit;
mod latex;
mod look;
mod office;
mod pages;
mod parser;
mod pdf;
mod preview;
mod reading;
mod recogniser;
mod spreadsheet;
mod tesseract;
mod waiting;

use longhaul_core::text;
use longhaul_core::text::page::Span;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::cache::document_cache;
use self::converter::Converter;
pub use self::latex::latex_engine;
pub(crate) use self::parser::parse;
pub use self::parser::{PARSER_ARGUMENT, load_document, parse_on_request};
pub use self::reading::{Extent, Reading};
pub use self::recogniser::{Recogniser, Vision};
pub use self::waiting::text_to_compare;
use crate::{BuiltinTool, Context, Failure, Outcome, Plan};

/// Kept back for the heading and the line on how to get more.
const MARGIN_TOKENS: u64 = 60;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![
        BuiltinTool::new("read_document", read_document),
        BuiltinTool::new("write_spreadsheet", spreadsheet::write_spreadsheet),
        BuiltinTool::new("write_document", office::write_document),
        BuiltinTool::new("write_slides", office::write_slides),
        BuiltinTool::new("edit_spreadsheet", edit::edit_spreadsheet),
        BuiltinTool::new("edit_document", edit::edit_document),
        BuiltinTool::new("fill_form", edit::fill_form),
        BuiltinTool::new("build_pdf", pdf::build_pdf),
        BuiltinTool::new("bibliography", bibliography::bibliography),
    ]
}

/// Read a PDF, office, CSV or HTML file, a scan or a photo as text. For a question, ask_document costs far less.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadDocument {
    path: String,
    /// Start at this page, slide, sheet or section.
    page: Option<usize>,
    /// First line, counted from there.
    offset: Option<usize>,
    /// Number of lines, or of pages to look at.
    limit: Option<usize>,
    column: Option<usize>,
    /// Show the page as a picture instead.
    #[serde(default)]
    look: bool,
}

fn read_document(
    ReadDocument { path, page: first, offset, limit, column, look }: ReadDocument,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let workspace = context.readable(&path);
    let first = first.unwrap_or(1).max(1);
    if look {
        let converter = Converter::new(context);
        let count = limit.unwrap_or(1);
        return Ok(Plan::read(async move { look::look(&converter, &workspace, &path, first, count).await }));
    }

    let room = context.room.saturating_sub(MARGIN_TOKENS);
    let span = Span { offset, limit, column };
    let mut recogniser = Recogniser::new(context);
    Ok(Plan::read(async move {
        let reading = recogniser.read(&workspace, &path, Extent::shown(first, span, room)).await?;
        let parts = &reading.document.parts;
        if first > parts.len() {
            return Err(Failure(format!("{path} has only {}.", text::count(parts.len() as u64, "part"))));
        }

        let last = parts.last().map_or("", |part| part.label.as_str());
        let ending = if last.is_empty() { String::new() } else { format!(", which ends with {last}") };
        let shown = reading.page(first, span, room).text;
        Ok(Outcome::text(format!("== {path}{ending} ==\n{shown}")))
    }))
}
