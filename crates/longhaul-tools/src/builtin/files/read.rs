//! `read_file`.

use encoding_rs::Encoding;
use longhaul_core::event::Effect;
use longhaul_core::page::{Span, page_with_lines};
use longhaul_core::text;
use longhaul_documents::Format;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::missing::{self, Missing};
use super::{SHORT_FILE_TOKENS, fingerprint, picture, search};
use crate::tool::blocking;
use crate::{Context, Failure, Outcome, Plan, Workspace, load_document};

const MOST_PATHS: usize = 100;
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
    let encoding = encoding.as_deref().filter(|name| !name.is_empty()).map(encoding_named).transpose()?;
    let files = Vec::from_iter(paths.into_iter().map(|path| (context.readable(&path), path)));
    let span = Span { offset, limit, column };
    let own = context.workspace.clone();
    let cancel = context.cancel.clone();
    let room = context.room;
    let counts_lines = context.small_prompt;
    Ok(Plan::read(async move {
        let mut outcome = Outcome { is_error: true, ..Outcome::default() };
        let count = files.len();
        for (index, (workspace, path)) in files.into_iter().enumerate() {
            // What a short file leaves over goes to those after it.
            let used = text::tokens(&outcome.text) + text::tokens(&header(&path, None));
            let share = room.saturating_sub(used) / (count - index) as u64;
            let share = share.saturating_sub(FOOTER_TOKENS).max(FOOTER_TOKENS);
            let is_own = workspace.root() == own.root();
            let request =
                Request { workspace, path: path.clone(), encoding, span, room: share, cancel: cancel.clone() };
            let Reading { outcome: read, line_count } = request.read().await.unwrap_or_else(Reading::without_lines);
            outcome.text.push_str(&header(&path, if counts_lines { line_count } else { None }));
            if outcome.pictures.len() + read.pictures.len() > MOST_IMAGES {
                outcome.text.push_str(&format!("Not shown: at most {MOST_IMAGES} images a call.\n"));
                continue;
            }
            outcome.is_error &= read.is_error;
            outcome.text.push_str(&read.text);
            if !outcome.text.ends_with('\n') {
                outcome.text.push('\n');
            }
            outcome.pictures.extend(read.pictures);
            if is_own {
                outcome.effects.extend(read.effects);
            }
        }
        Ok(outcome)
    }))
}

/// Reads the workspace's file `path` as `read_file` would.
pub(super) fn one_file(
    context: &Context<'_>,
    path: &str,
    span: Span,
    room: u64,
) -> impl Future<Output = Result<Outcome, Failure>> + Send + use<> {
    let request = Request {
        workspace: context.workspace.clone(),
        path: path.to_owned(),
        encoding: None,
        span,
        room,
        cancel: context.cancel.clone(),
    };
    async move { request.read().await.map(|reading| reading.outcome) }
}

fn header(path: &str, line_count: Option<usize>) -> String {
    match line_count {
        Some(count) => format!("== {path} ({}) ==\n", text::count(count as u64, "line")),
        None => format!("== {path} ==\n"),
    }
}

/// One path of a call.
#[derive(Clone)]
struct Request {
    workspace: Workspace,
    path: String,
    encoding: Option<&'static Encoding>,
    span: Span,
    room: u64,
    cancel: CancellationToken,
}

struct Reading {
    outcome: Outcome,
    /// Of the whole file, if it is plain text.
    line_count: Option<usize>,
}

impl Reading {
    fn without_lines(outcome: impl Into<Outcome>) -> Self {
        Self { outcome: outcome.into(), line_count: None }
    }
}

enum Content {
    Ready(Reading),
    /// Another process has to parse it.
    Document {
        name: String,
        hash: String,
    },
}

impl Request {
    async fn read(self) -> Result<Reading, Failure> {
        let request = self.clone();
        match blocking(move || request.load()).await? {
            Content::Ready(reading) => Ok(reading),
            Content::Document { name, hash } => {
                let document = load_document(&self.workspace, &self.path).await?;
                let page = page_with_lines(&document.text(1), self.span, self.room);
                let read = Effect::Read { path: name, hash, lines: page.lines, unread: page.left_out };
                Ok(Reading::without_lines(Outcome::text(page.text).with([read])))
            }
        }
    }

    fn load(&self) -> Result<Content, Failure> {
        let workspace = &self.workspace;
        let ready = |outcome: Outcome| Content::Ready(Reading::without_lines(outcome));
        let place = workspace.target(&self.path)?;
        if let Some(missing) = missing::check(workspace, &place) {
            return Ok(ready(self.instead(missing)));
        } else if workspace.handle().is_dir(&place.path) {
            let listing = search::list_folder(workspace, &self.cancel, &self.path, self.span, self.room)?;
            return Ok(ready(Outcome::text(format!("[a folder; sizes are in bytes]\n{listing}"))));
        }
        let bytes = workspace.read(&place)?;
        let hash = fingerprint::of_bytes(&bytes);
        if let Some(prepared) = picture(&bytes) {
            let (picture, about) = prepared?;
            let read = Effect::Read { path: place.name, hash, lines: None, unread: Vec::new() };
            return Ok(ready(Outcome { pictures: vec![picture], ..Outcome::text(about) }.with([read])));
        } else if Format::of(&self.path, &bytes).is_binary() {
            return Ok(Content::Document { name: place.name, hash });
        }
        let (text, encoding) = match self.encoding.filter(|named| *named != text::decode(&bytes).1) {
            // In the wrong encoding a key would get past the mask, so a file that holds one is refused.
            Some(named) => (workspace.mask(named.decode(&workspace.read_bytes(&self.path)?).0.into_owned()), named),
            None => workspace.shown(&place, &bytes)?,
        };
        let remark =
            if encoding == encoding_rs::UTF_8 { String::new() } else { format!("[read as {}]\n", encoding.name()) };
        let page = page_with_lines(&text, self.span, self.room);
        let read = Effect::Read { path: place.name, hash, lines: page.lines, unread: page.left_out };
        let outcome = Outcome::text(format!("{remark}{}", page.text)).with([read]);
        Ok(Content::Ready(Reading { outcome, line_count: Some(text.lines().count()) }))
    }

    /// The answer to a path that does not exist. It is an error even if it shows the file that was likely meant.
    fn instead(&self, missing: Missing) -> Outcome {
        let room = self.room.saturating_sub(text::tokens(&missing.failure.0)).min(SHORT_FILE_TOKENS);
        let mut outcome = Outcome::from(missing.failure);
        if let Some(name) = missing.namesake
            && let Some((text, read)) = whole_text(&self.workspace, &name, room)
        {
            outcome.text.push_str(&format!("\nThis is the text of that other file, {name}:\n{text}"));
            outcome.effects.push(read);
        }
        outcome
    }
}

/// The text of the file at `path`, and the effect of having read it, if it is plain text that fits in `room` tokens.
fn whole_text(workspace: &Workspace, path: &str, room: u64) -> Option<(String, Effect)> {
    let place = workspace.target(path).ok()?;
    let bytes = workspace.read(&place).ok()?;
    let (text, _) = workspace.shown(&place, &bytes).ok()?;
    if text::tokens(&text) > room {
        return None;
    }
    let page = page_with_lines(&text, Span::default(), u64::MAX);
    Some((
        page.text,
        Effect::Read {
            path: place.name,
            hash: fingerprint::of_bytes(&bytes),
            lines: page.lines,
            unread: page.left_out,
        },
    ))
}
