//! The tools that read and make documents.

mod bibliography;
mod cache;
mod latex;
mod office;
mod parser;
mod pdf;

use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::cache::document_cache;
pub use self::latex::latex_engine;
pub(crate) use self::parser::parse;
pub use self::parser::{PARSER_ARGUMENT, load_document, parse_on_request};
use crate::{BuiltinTool, Context, Failure, Outcome, Plan};

/// Kept back for the heading and the line on how to get more.
const MARGIN_TOKENS: u64 = 60;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![
        BuiltinTool::new("read_document", read_document),
        BuiltinTool::new("write_spreadsheet", office::write_spreadsheet),
        BuiltinTool::new("write_document", office::write_document),
        BuiltinTool::new("write_slides", office::write_slides),
        BuiltinTool::new("build_pdf", pdf::build_pdf),
        BuiltinTool::new("bibliography", bibliography::bibliography),
    ]
}

/// Read a PDF, Word, PowerPoint, spreadsheet, CSV or HTML file as text. For a question, ask_document costs far less.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadDocument {
    path: String,
    /// Start at this page, slide, sheet or section.
    page: Option<usize>,
    /// First line, counted from there.
    offset: Option<usize>,
    /// Number of lines.
    limit: Option<usize>,
    column: Option<usize>,
}

fn read_document(
    ReadDocument { path, page: first, offset, limit, column }: ReadDocument,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let workspace = context.readable(&path);
    let room = context.room.saturating_sub(MARGIN_TOKENS);
    Ok(Plan::read(async move {
        let document = load_document(&workspace, &path).await?;
        let first = first.unwrap_or(1).max(1);
        if first > document.parts.len() {
            return Err(Failure(format!("{path} has only {}.", text::count(document.parts.len() as u64, "part"))));
        }

        let last = document.parts.last().map_or("", |part| part.label.as_str());
        let extent = if last.is_empty() { String::new() } else { format!(", which ends with {last}") };
        let shown = page(&document.text(first), Span { offset, limit, column }, room);
        Ok(Outcome::text(format!("== {path}{extent} ==\n{shown}")))
    }))
}
