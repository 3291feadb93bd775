//! Previews of office files: the text that agents read, laid out as sheets, slides and sections.

use longhaul_engine::admin::Workspace;
use longhaul_store::blocking;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::sheet::Sheet;
use super::{Content, MAX_DECODED_BYTES, Preview, read_start};
use crate::error::{ApiError, ApiResult};
use crate::{advice, markdown};

const WORKBOOKS: [&str; 7] = ["xlsx", "xlsm", "xltx", "xlsb", "xls", "ods", "et"];
const OTHER_OFFICE_FILES: [&str; 15] =
    ["docx", "docm", "dotx", "doc", "odt", "rtf", "wps", "pptx", "pptm", "potx", "ppsx", "ppt", "odp", "epub", "ofd"];
/// Each part has a limit of its own, so that one long sheet does not hide those after it.
const MAX_PART_BYTES: usize = 128 << 10;
const MAX_TOTAL_BYTES: usize = 2 << 20;

/// A parser may take gigabytes, and any user can ask for many previews at once.
static PARSERS: Semaphore = Semaphore::const_new(2);

/// A sheet, a slide, a page or a section.
#[derive(Serialize, JsonSchema)]
pub(super) struct PreviewPart {
    /// Such as `sheet 2: Sales`. It may be empty.
    label: String,
    /// The cells, if it is a sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    sheet: Option<Sheet>,
    /// Otherwise its text, rendered and sanitised.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
}

impl Content {
    pub(in crate::routes) fn is_office_file(&self) -> bool {
        let is_known = self.is_workbook() || OTHER_OFFICE_FILES.contains(&self.extension().as_str());
        is_known && self.bytes <= MAX_DECODED_BYTES
    }

    fn is_workbook(&self) -> bool {
        WORKBOOKS.contains(&self.extension().as_str())
    }

    /// A file that cannot be read is `binary`, with the reason as its remark.
    pub(in crate::routes) async fn preview_office_file(self, workspace: &Workspace) -> ApiResult<Preview> {
        let is_workbook = self.is_workbook();
        let Self { name, bytes, source } = self;
        let mut preview = Preview::binary(name, bytes);

        let _permit = PARSERS.acquire().await.map_err(ApiError::internal)?;
        let file = blocking(move || read_start(source)).await?;
        let document = match workspace.parse_document(&preview.name, &file).await {
            Ok(document) => document,
            Err(failure) => {
                preview.remarks = Some(vec![advice::reword(&failure.0)]);
                return Ok(preview);
            }
        };

        let lay_out_parts = move || {
            let mut parts = Vec::new();
            let mut total_bytes = 0;
            for part in document.parts {
                if total_bytes >= MAX_TOTAL_BYTES {
                    preview.truncated = true;
                    break;
                }
                let shown = first_lines(&part.text);
                total_bytes += part.label.len() + shown.len();
                preview.truncated |= shown.len() < part.text.len();
                let laid_out = lay_out(part.label, shown, is_workbook);
                if let Some(sheet) = &laid_out.sheet {
                    // Even an empty cell has to be sent.
                    total_bytes += sheet.cell_count;
                    preview.truncated |= sheet.is_cut;
                }
                parts.push(laid_out);
            }
            Preview { kind: "office", parts: Some(parts), remarks: Some(document.remarks), ..preview }
        };
        Ok(blocking(lay_out_parts).await)
    }
}

/// It ends with a whole line if it can, since a number that is cut short reads as another.
fn first_lines(text: &str) -> &str {
    if text.len() <= MAX_PART_BYTES {
        return text;
    }
    let start = &text[..text.floor_char_boundary(MAX_PART_BYTES)];
    start.rsplit_once('\n').map_or(start, |(lines, _)| lines)
}

fn lay_out(label: String, text: &str, is_workbook: bool) -> PreviewPart {
    // Many an `.xls` is really a web page, which has no numbered rows.
    if is_workbook && let Some(sheet) = Sheet::parse(text) {
        return PreviewPart { label, sheet: Some(sheet), html: None };
    }
    let html = markdown::render_without_images(&with_paragraphs_apart(text));
    PreviewPart { label, sheet: None, html: Some(html) }
}

/// The readers give a line to each paragraph, where Markdown wants an empty line between two.
fn with_paragraphs_apart(text: &str) -> String {
    let mut source = String::new();
    let mut previous = "";
    for line in text.lines() {
        let continues_table = previous.starts_with('|') && line.starts_with('|');
        let continues_list = is_bullet(previous) && is_bullet(line);
        source.push_str(if continues_table || continues_list { "\n" } else { "\n\n" });
        source.push_str(line);
        previous = line;
    }
    source
}

fn is_bullet(line: &str) -> bool {
    line.trim_start().starts_with("- ")
}
