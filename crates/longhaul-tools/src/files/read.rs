//! `read_file`.

use encoding_rs::Encoding;
use imagesize::ImageType;
use longhaul_core::event::Effect;
use longhaul_core::page::{Span, page};
use longhaul_core::text;
use longhaul_documents::Format;
use schemars::JsonSchema;
use serde::Deserialize;

use super::fingerprint;
use crate::tool::blocking;
use crate::{Context, Failure, Outcome, Picture, Plan, Workspace, load_document};

const MOST_PATHS: usize = 100;
/// What the strictest provider takes, once in base 64.
const MOST_IMAGE_BYTES: usize = 3_750_000;
const MOST_IMAGE_SIDE: usize = 8000;
const MOST_IMAGES: usize = 8;
/// Kept back from each file's share, for the line on how to get more.
const FOOTER_TOKENS: u64 = 36;

/// Read text files, documents or images. Long files come in pages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFile {
    paths: Vec<String>,
    /// First line, from 1.
    offset: Option<usize>,
    /// Number of lines.
    limit: Option<usize>,
    /// Where to start within a very long first line.
    column: Option<usize>,
    /// For translated calls. The guess is nearly always right, so it is not worth a place in every prompt.
    #[schemars(skip)]
    encoding: Option<String>,
}

/// It takes Python's spellings too, such as `latin-1` and `utf_8_sig`.
fn encoding_named(name: &str) -> Result<&'static Encoding, Failure> {
    let dashed = name.to_lowercase().replace('_', "-").replace("-sig", "").replace("16-", "16").replace("cp936", "gbk");
    let spellings = [name.to_owned(), dashed.replace('-', ""), dashed];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| Failure(format!("No encoding is called {name}. Leave it out, and it is detected.")))
}

pub(super) fn read_file(
    ReadFile { paths, offset, limit, column, encoding }: ReadFile,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    if paths.is_empty() || paths.len() > MOST_PATHS {
        return Err(Failure(format!("Give from 1 to {MOST_PATHS} paths.")));
    }
    let encoding = encoding.as_deref().map(encoding_named).transpose()?;
    let files = Vec::from_iter(paths.into_iter().map(|path| (context.readable(&path), path)));
    let (own, room, span) = (context.workspace.clone(), context.room, Span { offset, limit, column });
    Ok(Plan::read(async move {
        let mut outcome = Outcome { is_error: true, ..Outcome::default() };
        for (index, (workspace, path)) in files.iter().enumerate() {
            outcome.text.push_str(&format!("== {path} ==\n"));
            // What a short file leaves over goes to those after it.
            let share = room.saturating_sub(text::tokens(&outcome.text)) / (files.len() - index) as u64;
            let share = share.saturating_sub(FOOTER_TOKENS).max(FOOTER_TOKENS);
            match read_one(workspace, path, encoding, span, share).await {
                Ok(read) if outcome.pictures.len() + read.pictures.len() > MOST_IMAGES => {
                    outcome.text.push_str(&format!("Not shown: at most {MOST_IMAGES} images a call.\n"));
                }
                Ok(Outcome { text, pictures, effects, .. }) => {
                    outcome.is_error = false;
                    outcome.text.push_str(&text);
                    outcome.pictures.extend(pictures);
                    outcome.effects.extend(effects.into_iter().filter(|_| workspace.root() == own.root()));
                }
                Err(failure) => outcome.text.push_str(&format!("{failure}\n")),
            }
        }
        Ok(outcome)
    }))
}

async fn read_one(
    workspace: &Workspace,
    path: &str,
    encoding: Option<&'static Encoding>,
    span: Span,
    room: u64,
) -> Result<Outcome, Failure> {
    let (reader, name) = (workspace.clone(), path.to_owned());
    // A document comes back with no text.
    let mut outcome = blocking(move || {
        let place = reader.target(&name)?;
        let bytes = reader.read(&place)?;
        let read = [Effect::Read { path: place.name.clone(), hash: fingerprint::of_bytes(&bytes) }];
        if media_type(&bytes).is_some()
            && let Some(shown) = picture(bytes.clone())
        {
            return shown
                .map(|(picture, about)| Outcome { pictures: vec![picture], ..Outcome::text(about + "\n").with(read) });
        } else if Format::of(&name, &bytes).is_binary() {
            return Ok(Outcome::default().with(read));
        }
        let (text, encoding) = match encoding.filter(|named| *named != text::decode(&bytes).1) {
            // In the wrong encoding a key would get past the mask, so a file that holds one is refused.
            Some(named) => (reader.mask(named.decode(&reader.read_bytes(&name)?).0.into_owned()), named),
            None => reader.shown(&place, &bytes)?,
        };
        let remark =
            if encoding == encoding_rs::UTF_8 { String::new() } else { format!("[read as {}]\n", encoding.name()) };
        Ok(Outcome::text(remark + &page(&text, span, room)).with(read))
    })
    .await?;
    if outcome.text.is_empty() {
        outcome.text = page(&load_document(workspace, path).await?.text(1), span, room);
    }
    Ok(outcome)
}

/// `bytes` as a picture and a few words on it, if they are an image; an error if no provider would take that.
pub(crate) fn picture(bytes: Vec<u8>) -> Option<Result<(Picture, String), Failure>> {
    let (media_type, size) = media_type(&bytes).zip(imagesize::blob_size(&bytes).ok())?;
    if bytes.len() > MOST_IMAGE_BYTES || size.width.max(size.height) > MOST_IMAGE_SIDE {
        return Some(Err(Failure(format!(
            "The image is over {MOST_IMAGE_BYTES} bytes or {MOST_IMAGE_SIDE} pixels a side; read a smaller copy."
        ))));
    }
    Some(Ok((Picture { media_type, bytes }, format!("[image, {}×{}]", size.width, size.height))))
}

pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(bytes).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}
