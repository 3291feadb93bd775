//! A file or an artifact on its way to a browser, where nothing in it may run.

use std::io::{self, Read};

use axum::body::Body;
use axum::http::header;
use longhaul_core::text;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Like;
use crate::app::blocking;
use crate::error::{Outcome, Problem};
use crate::markdown;

const MOST_PREVIEW_BYTES: usize = 256 << 10;
const CHUNK_BYTES: u64 = 256 << 10;
const PDF: &str = "application/pdf";
/// All else is sent as bare bytes, which a browser neither shows nor runs.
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

pub(super) struct Content {
    pub(super) name: String,
    pub(super) bytes: u64,
    pub(super) source: Box<dyn Read + Send>,
}

pub(super) type Download = Like<Vec<u8>>;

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
    /// `markdown`, `text`, `image`, `pdf` or `binary`.
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The Markdown, rendered and sanitised.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    /// Whether `text` is only the first 256 KB.
    truncated: bool,
}

impl Content {
    fn extension(&self) -> String {
        self.name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
    }

    fn media_type(&self) -> Option<&'static str> {
        VIEWABLE.iter().find(|(extension, _)| *extension == self.extension()).map(|(_, media_type)| *media_type)
    }

    /// `picture` gives the address of an image that Markdown refers to.
    pub(super) fn preview(self, picture: &dyn Fn(&str) -> Option<String>) -> Outcome<Preview> {
        let (media_type, extension, Self { name, bytes, source }) = (self.media_type(), self.extension(), self);
        let plain = Preview { name, bytes, kind: "binary", text: None, html: None, truncated: false };
        if let Some(media_type) = media_type {
            return Ok(Preview { kind: if media_type == PDF { "pdf" } else { "image" }, ..plain });
        }
        // The encoding is told from more than is shown, so that a character cut in two does not mislead.
        let mut start = Vec::new();
        source
            .take(64 << 20)
            .read_to_end(&mut start)
            .map_err(|error| Problem::bad_request(format!("It cannot be read: {error}")))?;
        let whole = text::decode(&start).0;
        let shown = &whole[..whole.floor_char_boundary(MOST_PREVIEW_BYTES)];
        if shown.contains('\0') {
            return Ok(plain);
        }
        let html = matches!(&*extension, "md" | "markdown").then(|| markdown::render(shown, picture));
        let kind = if html.is_some() { "markdown" } else { "text" };
        Ok(Preview { kind, text: Some(shown.to_owned()), html, truncated: shown.len() < whole.len(), ..plain })
    }

    pub(super) fn download(self, how: &Disposition) -> Download {
        let media_type = self.media_type().filter(|_| how.inline);
        let name = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let ascii = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"._- ".contains(letter), "_");
        let disposition = format!(
            "{}; filename=\"{ascii}\"; filename*=UTF-8''{}",
            if media_type.is_some() { "inline" } else { "attachment" },
            utf8_percent_encode(name, NON_ALPHANUMERIC)
        );
        // Browsers show no PDF in a sandbox; their viewers run apart from the page in any case.
        let policy = match media_type {
            Some(PDF) => "frame-ancestors 'self'",
            _ => "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'",
        };
        let headers = [
            (header::CONTENT_TYPE, media_type.unwrap_or("application/octet-stream").to_owned()),
            (header::CONTENT_LENGTH, self.bytes.to_string()),
            (header::CONTENT_DISPOSITION, disposition),
            (header::CONTENT_SECURITY_POLICY, policy.to_owned()),
        ];
        let next_chunk = |mut source: Box<dyn Read + Send>| {
            blocking(move || {
                let mut chunk = Vec::new();
                source.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
                Ok::<_, io::Error>((!chunk.is_empty()).then_some((chunk, source)))
            })
        };
        Like::new((headers, Body::from_stream(futures_util::stream::try_unfold(self.source, next_chunk))))
    }
}
