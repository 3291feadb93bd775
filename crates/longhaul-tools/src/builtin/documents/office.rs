//! `write_spreadsheet`, `write_document` and `write_slides`.

use std::path::Path;

use longhaul_core::text;
use longhaul_documents::write::{self, Cell, Sheet, Slide};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::files::plan_binary_write;
use crate::{Context, Failure, Plan, Workspace};

/// How many rows from a CSV file a preview shows. Those that the model gives are all shown.
const ROWS_PREVIEWED: usize = 40;

fn check_extension(path: &str, extension: &str) -> Result<(), Failure> {
    if path.to_lowercase().ends_with(extension) {
        return Ok(());
    }
    Err(Failure(format!("Not done: this tool writes a {extension} file, so `path` must end in {extension}.")))
}

fn not_done(problem: String) -> Failure {
    Failure(format!("Not done: {}.", problem.trim_end_matches('.')))
}

/// A picture that `document` names: beside the document, as Markdown has it, or else from the top of the workspace.
pub(super) fn load_picture(workspace: &Workspace, document: &str, path: &str) -> Result<Vec<u8>, String> {
    if path.contains("://") {
        return Err(format!("{path} is on the web; download it first"));
    }
    let path = path.replace("%20", " ");
    let folder = Path::new(document).parent().unwrap_or(Path::new(""));
    workspace
        .read_bytes(&folder.join(&path).to_string_lossy())
        .or_else(|_| workspace.read_bytes(&path))
        .map_err(|failure| failure.0)
}

/// Write an .xlsx file. A string stays text even if it starts with =, so give numbers as numbers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteSpreadsheet {
    path: String,
    sheets: Vec<GivenSheet>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GivenSheet {
    name: String,
    /// A CSV file whose rows come first. Use it for many rows.
    #[serde(default)]
    csv: String,
    /// The sheet's first row is its header.
    #[serde(default)]
    rows: Vec<Vec<Cell>>,
}

pub(super) fn write_spreadsheet(
    WriteSpreadsheet { path, sheets }: WriteSpreadsheet,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    check_extension(&path, ".xlsx")?;
    if sheets.is_empty() {
        return Err(not_done("a spreadsheet has at least one sheet".to_owned()));
    }

    let mut complete_sheets = Vec::new();
    let mut sizes = Vec::new();
    let mut warnings = String::new();
    let mut preview = String::new();
    for GivenSheet { name, csv, rows } in sheets {
        let (from_file, warning) = Cell::from_table(csv_rows(context.workspace, &csv)?);
        if let Some(warning) = warning {
            warnings.push_str(&format!("\n{csv}: {warning}"));
        }
        preview.push_str(&sheet_preview(&name, &csv, &from_file, &rows));
        let rows = [from_file, rows].concat();
        sizes.push(format!("{name}, {}", text::count(rows.len() as u64, "row")));
        complete_sheets.push(Sheet { name, rows });
    }

    let bytes = write::spreadsheet(&complete_sheets).map_err(not_done)?;
    let summary = format!("Wrote {path}: {}.{warnings}", sizes.join("; "));
    plan_binary_write(context, &path, bytes, preview, summary)
}

/// The rows of the file at `path`, or none if `path` is empty.
fn csv_rows(workspace: &Workspace, path: &str) -> Result<Vec<Vec<String>>, Failure> {
    if path.is_empty() {
        return Ok(Vec::new());
    }
    let source = workspace.read_text(path)?;
    longhaul_documents::table_rows(&source).map_err(|problem| not_done(format!("{path} {problem}")))
}

fn sheet_preview(name: &str, csv: &str, from_file: &[Vec<Cell>], given: &[Vec<Cell>]) -> String {
    let line = |row: &Vec<Cell>| {
        let cells: Vec<String> = row.iter().map(Cell::to_string).collect();
        format!("{}\n", cells.join(" | "))
    };
    let mut preview = format!("{name}, {}:\n", text::count((from_file.len() + given.len()) as u64, "row"));
    preview.extend(from_file.iter().take(ROWS_PREVIEWED).map(line));
    if from_file.len() > ROWS_PREVIEWED {
        preview.push_str(&format!("[… and the other rows of {csv}]\n"));
    }
    preview.extend(given.iter().map(line));
    preview
}

/// Write a .docx file from Markdown: headings, lists, tables, links and images.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteDocument {
    path: String,
    #[serde(default)]
    markdown: String,
    /// Or the Markdown file to convert.
    #[serde(default)]
    source: String,
}

pub(super) fn write_document(
    WriteDocument { path, markdown, source }: WriteDocument,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    check_extension(&path, ".docx")?;
    if markdown.is_empty() == source.is_empty() {
        return Err(Failure("Give either `markdown` or `source`.".to_owned()));
    }
    let markdown = if source.is_empty() { markdown } else { context.workspace.read_text(&source)? };
    // The paths of pictures start beside this file.
    let origin = if source.is_empty() { &path } else { &source };

    let bytes = write::docx(&markdown, &|name| load_picture(context.workspace, origin, name)).map_err(not_done)?;
    plan_binary_write(context, &path, bytes, markdown, format!("Wrote {path}."))
}

/// Write a .pptx file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteSlides {
    path: String,
    slides: Vec<Slide>,
}

pub(super) fn write_slides(WriteSlides { path, slides }: WriteSlides, context: &Context<'_>) -> Result<Plan, Failure> {
    check_extension(&path, ".pptx")?;
    let bytes = write::slides(&slides, &|name| load_picture(context.workspace, "", name)).map_err(not_done)?;
    let preview = slides.iter().map(slide_preview).collect();
    let summary = format!("Wrote {path}: {}.", text::count(slides.len() as u64, "slide"));
    plan_binary_write(context, &path, bytes, preview, summary)
}

fn slide_preview(slide: &Slide) -> String {
    let mut preview = format!("# {}\n", slide.title);
    for bullet in &slide.bullets {
        preview.push_str(&format!("  {bullet}\n"));
    }
    for row in &slide.table {
        preview.push_str(&format!("  {}\n", row.join(" | ")));
    }
    for extra in [&slide.image, &slide.notes] {
        if !extra.is_empty() {
            preview.push_str(&format!("  ({extra})\n"));
        }
    }
    preview
}
