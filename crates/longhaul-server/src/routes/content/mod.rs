//! Previews and downloads of files and artifacts, sent so that nothing in them can run in a browser.

mod office;
mod sheet;

use std::io::{self, Read};

use axum::body::Body;
use axum::http::header;
use longhaul_core::text;
use longhaul_store::blocking;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::office::PreviewPart;
use super::DocumentedAs;
use crate::error::{ApiError, ApiResult};
use crate::markdown;

const MAX_PREVIEW_BYTES: usize = 256 << 10;
/// The encoding is guessed from much more than is shown, so that a character which is cut in two does not mislead.
const MAX_DECODED_BYTES: u64 = 64 << 20;
const CHUNK_BYTES: u64 = 256 << 10;
const PDF: &str = "application/pdf";
/// The extensions that a browser may show, with their media types. All else is sent as
/// `application/octet-stream`, which a browser neither shows nor runs.
const VIEWABLE: [(&str, &str); 8] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("bmp", "image/bmp"),
    ("svg", "image/svg+xml"),
    ("pdf", PDF),
];

/// A file or an artifact that is open for reading.
pub(super) struct Content {
    pub(super) name: String,
    pub(super) bytes: u64,
    pub(super) source: Source,
}

type Source = Box<dyn Read + Send>;

pub(super) type Download = DocumentedAs<Vec<u8>>;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Disposition {
    /// Let the browser show it, if it is an image or a PDF.
    #[serde(default)]
    inline: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Preview {
    name: String,
    bytes: u64,
    /// `markdown`, `text`, `image`, `pdf`, `office` or `binary`.
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The Markdown, rendered and sanitised.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    /// An office file's sheets, slides or sections.
    #[serde(skip_serializing_if = "Option::is_none")]
    parts: Option<Vec<PreviewPart>>,
    /// What is left out of an office file, or why it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    remarks: Option<Vec<String>>,
    /// Whether `text` is only the first 256 KB, or `parts` are cut short.
    truncated: bool,
}

impl Preview {
    fn binary(name: String, bytes: u64) -> Self {
        Self { name, bytes, kind: "binary", text: None, html: None, parts: None, remarks: None, truncated: false }
    }
}

impl Content {
    fn extension(&self) -> String {
        self.name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
    }

    fn media_type(&self) -> Option<&'static str> {
        let extension = self.extension();
        VIEWABLE.iter().find(|(known, _)| *known == extension).map(|(_, media_type)| *media_type)
    }

    /// `image_url` gives the address of an image that Markdown refers to.
    pub(super) fn preview(self, image_url: &dyn Fn(&str) -> Option<String>) -> ApiResult<Preview> {
        let media_type = self.media_type();
        let is_markdown = matches!(self.extension().as_str(), "md" | "markdown");
        let Self { name, bytes, source } = self;
        let binary = Preview::binary(name, bytes);
        if let Some(media_type) = media_type {
            return Ok(Preview { kind: if media_type == PDF { "pdf" } else { "image" }, ..binary });
        }

        let start = read_start(source)?;
        let whole = text::decode(&start).0;
        let shown = &whole[..whole.floor_char_boundary(MAX_PREVIEW_BYTES)];
        if shown.contains('\0') {
            return Ok(binary);
        }

        let truncated = shown.len() < whole.len();
        let mut preview = Preview { kind: "text", text: Some(shown.to_owned()), truncated, ..binary };
        if is_markdown {
            preview.kind = "markdown";
            preview.html = Some(markdown::render(shown, image_url));
        }
        Ok(preview)
    }

    pub(super) fn download(self, disposition: &Disposition) -> Download {
        let media_type = if disposition.inline { self.media_type() } else { None };
        // Browsers do not show a PDF in a sandbox, but their viewers run apart from the page in any case.
        let policy = match media_type {
            Some(PDF) => "frame-ancestors 'self'",
            _ => "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'",
        };
        let headers = [
            (header::CONTENT_TYPE, media_type.unwrap_or("application/octet-stream").to_owned()),
            (header::CONTENT_LENGTH, self.bytes.to_string()),
            (header::CONTENT_DISPOSITION, content_disposition(&self.name, media_type.is_some())),
            (header::CONTENT_SECURITY_POLICY, policy.to_owned()),
        ];
        let chunks = futures_util::stream::try_unfold(self.source, |source| blocking(move || read_chunk(source)));
        DocumentedAs::new((headers, Body::from_stream(chunks)))
    }
}

fn read_start(source: Source) -> ApiResult<Vec<u8>> {
    let mut start = Vec::new();
    source
        .take(MAX_DECODED_BYTES)
        .read_to_end(&mut start)
        .map_err(|error| ApiError::bad_request(format!("It cannot be read: {error}")))?;
    Ok(start)
}

/// The header gives the file's name twice: in ASCII for old clients, and percent-encoded in full.
fn content_disposition(path: &str, is_inline: bool) -> String {
    let kind = if is_inline { "inline" } else { "attachment" };
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let ascii = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"._- ".contains(letter), "_");
    let encoded = utf8_percent_encode(name, NON_ALPHANUMERIC);
    format!("{kind}; filename=\"{ascii}\"; filename*=UTF-8''{encoded}")
}

/// Returns the next chunk and the source to read on from, or `None` at the end.
fn read_chunk(mut source: Source) -> io::Result<Option<(Vec<u8>, Source)>> {
    let mut chunk = Vec::new();
    source.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
    if chunk.is_empty() {
        return Ok(None);
    }
    Ok(Some((chunk, source)))
}
