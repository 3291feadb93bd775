//! `write_spreadsheet`, `write_document` and `write_slides`.

use longhaul_core::text;
use longhaul_documents::write::{self, Cell, Sheet, Slide};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::files::produce;
use crate::{Context, Failure, Plan, Workspace};

/// Of the rows that come from a CSV file. Those that the model gives are all shown.
const ROWS_PREVIEWED: usize = 40;

fn check_extension(path: &str, extension: &str) -> Result<(), Failure> {
    let wrong =
        || Failure(format!("Not done: this tool writes a {extension} file, so `path` must end in {extension}."));
    path.to_lowercase().ends_with(extension).then_some(()).ok_or_else(wrong)
}

fn not_done(problem: String) -> Failure {
    Failure(format!("Not done: {}.", problem.trim_end_matches('.')))
}

/// A picture that `document` names: beside the document, as Markdown has it, or else from the top of the workspace.
pub(super) fn picture(workspace: &Workspace, document: &str, path: &str) -> Result<Vec<u8>, String> {
    if path.contains("://") {
        return Err(format!("{path} is on the web; download it first"));
    }
    let (path, folder) = (path.replace("%20", " "), std::path::Path::new(document).parent().unwrap_or("".as_ref()));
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
    let mut doubts = String::new();
    let mut preview = String::new();
    let complete = |GivenSheet { name, csv, rows }| {
        let from_file = if csv.is_empty() {
            Vec::new()
        } else {
            longhaul_documents::table_rows(&context.workspace.read_text(&csv)?)
                .map_err(|problem| not_done(format!("{csv} {problem}")))?
        };
        let (from_file, doubt) = Cell::from_table(from_file);
        doubts.extend(doubt.map(|doubt| format!("\n{csv}: {doubt}")));
        preview.push_str(&sheet_preview(&name, &csv, &from_file, &rows));
        Ok(Sheet { name, rows: [from_file, rows].concat() })
    };
    let sheets = sheets.into_iter().map(complete).collect::<Result<Vec<_>, Failure>>()?;
    if sheets.is_empty() {
        return Err(not_done("a spreadsheet has at least one sheet".to_owned()));
    }
    let size = |sheet: &Sheet| format!("{}, {}", sheet.name, text::count(sheet.rows.len() as u64, "row"));
    let summary = format!("Wrote {path}: {}.{doubts}", Vec::from_iter(sheets.iter().map(size)).join("; "));
    produce(context, &path, write::spreadsheet(&sheets).map_err(not_done)?, preview, summary)
}

fn sheet_preview(name: &str, csv: &str, from_file: &[Vec<Cell>], given: &[Vec<Cell>]) -> String {
    let line = |row: &Vec<Cell>| format!("{}\n", Vec::from_iter(row.iter().map(Cell::to_string)).join(" | "));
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
    let (markdown, origin) = match (markdown.is_empty(), source.is_empty()) {
        (false, true) => (markdown, &path),
        (true, false) => (context.workspace.read_text(&source)?, &source),
        _ => return Err(Failure("Give either `markdown` or `source`.".to_owned())),
    };
    let bytes = write::words(&markdown, &|name| picture(context.workspace, origin, name)).map_err(not_done)?;
    produce(context, &path, bytes, markdown, format!("Wrote {path}."))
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
    let bytes = write::slides(&slides, &|name| picture(context.workspace, "", name)).map_err(not_done)?;
    let outline = |slide: &Slide| {
        let lines = slide.bullets.iter().cloned().chain(slide.table.iter().map(|row| row.join(" | ")));
        let extras = [&slide.image, &slide.notes].into_iter().filter(|extra| !extra.is_empty());
        let lines = lines.chain(extras.map(|extra| format!("({extra})")));
        format!("# {}\n{}", slide.title, String::from_iter(lines.map(|line| format!("  {line}\n"))))
    };
    produce(
        context,
        &path,
        bytes,
        slides.iter().map(outline).collect(),
        format!("Wrote {path}: {}.", text::count(slides.len() as u64, "slide")),
    )
}
