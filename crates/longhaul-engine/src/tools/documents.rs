//! `ask_document`. The text goes into requests of its own, and only the answer into the agent's prompt.

use std::sync::LazyLock;

use longhaul_core::message::{Message, Prompt};
use longhaul_core::templates::template;
use longhaul_core::text;
use longhaul_documents::{Passage, best_passages};
use longhaul_tools::{Failure, Outcome, load_document};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::{CallContext, PlannedCall, ToolEntry, given, worded};

const MAX_FILES: usize = 50;
const QUESTION_TOKENS: u64 = 1_000;
/// Of the best passages. Models read a short text more closely than a long one, even where that would fit.
const SELECTION_TOKENS: u64 = 10_000;
const PART_TOKENS: u64 = 48_000;
const MAX_PARTS: usize = 100;
/// Kept back for the instructions.
const MARGIN_TOKENS: u64 = 250;
const MIN_ROOM: u64 = 800;

/// A request that a tool wants made, and where its answer goes. The driver makes it, under the run's budget.
pub(crate) type ModelRequest = (Prompt, oneshot::Sender<Result<String, Failure>>);

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("ask_document", ask)]
}

/// Ask a question of a PDF, Office, CSV, HTML or text file of any length. You get the answer with page references.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskDocument {
    path: Option<String>,
    /// Or several files.
    #[serde(default)]
    paths: Vec<String>,
    /// Best in the document's own words and language.
    question: String,
    /// Read all of it, as for a summary or a full list, and not only the best passages.
    whole: Option<bool>,
}

fn ask(
    AskDocument { path, mut paths, question, whole }: AskDocument,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    static ABOUT_ALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)summar|overview|outline|main (point|idea|finding)s|(whole|entire) (doc|paper|text|report|book)|list (all|every)|总结|摘要|概括|概述|全文|主要内容|列出所有").expect("a valid pattern")
    });
    paths.splice(..0, given(path).filter(|path| !paths.contains(path)));
    if !(1..=MAX_FILES).contains(&paths.len()) {
        return Err(Failure(format!(
            "Give a `path`, or up to {MAX_FILES} `paths`. For more, or for an answer from each, use for_each."
        )));
    }
    let context = call.builtin.as_ref().map_err(Clone::clone)?;
    let files = Vec::from_iter(paths.into_iter().map(|path| (context.readable(&path), path)));
    let is_about_all = whole.unwrap_or_else(|| ABOUT_ALL.is_match(&question));
    let (reader, requests) = Reader::new(question, call)?;
    let work = async move {
        let (mut passages, mut remarks) = (Vec::new(), String::new());
        for (workspace, path) in files {
            match load_document(&workspace, &path).await {
                Ok(document) => {
                    remarks.extend(document.remarks.iter().map(|remark| format!("\n[{path}: {remark}]")));
                    passages.extend(document.passages(&path));
                }
                Err(problem) => remarks += &format!("\n[Not read: {problem}]"),
            }
        }
        if passages.is_empty() {
            return Err(Failure(remarks.trim().to_owned()));
        }
        Ok(Outcome::text(reader.answer(passages, is_about_all).await? + &remarks))
    };
    Ok(PlannedCall { requests: Some(requests), ..PlannedCall::read(work) })
}

pub(super) struct Reader {
    asker: mpsc::Sender<ModelRequest>,
    question: String,
    /// The tokens of text that one request can take.
    room: u64,
}

impl Reader {
    /// With it, the requests that it will want made.
    pub(super) fn new(
        question: String,
        call: &CallContext<'_>,
    ) -> Result<(Self, mpsc::Receiver<ModelRequest>), Failure> {
        let question = worded("question", question, QUESTION_TOKENS)?;
        let room = call.reading_room.saturating_sub(MARGIN_TOKENS + text::tokens(&question)).min(PART_TOKENS);
        if room < MIN_ROOM {
            return Err(Failure(
                "The reading model's window is too small for that. Use grep and read_file.".to_owned(),
            ));
        }
        let (asker, requests) = mpsc::channel(1);
        Ok((Self { asker, question, room }, requests))
    }

    /// The answer from all of a text that has no passages.
    pub(super) async fn read_plain(&self, mut rest: &str) -> Result<String, Failure> {
        let mut parts = Vec::new();
        while !rest.is_empty() {
            let part = text::head(rest, self.room);
            parts.push(part.to_owned());
            rest = &rest[part.len()..];
        }
        if parts.is_empty() { Err(Failure("There is no text.".to_owned())) } else { self.read_all(parts).await }
    }

    async fn answer(&self, passages: Vec<Passage>, is_about_all: bool) -> Result<String, Failure> {
        let (selection, all) = (self.room.min(SELECTION_TOKENS), passages.len());
        if is_about_all || passages.iter().map(|passage| text::tokens(&passage.quoted())).sum::<u64>() <= selection {
            return Ok(self.read_all(passages.iter().map(Passage::quoted).collect()).await?
                + "\n\n[All of the text was read.]");
        }
        let question = self.question.clone();
        let choose = move || {
            Vec::from_iter(best_passages(&passages, &question, selection).into_iter().map(|at| passages[at].quoted()))
        };
        let chosen = tokio::task::spawn_blocking(choose).await.unwrap_or_default();
        if chosen.is_empty() {
            return Err(Failure("No passage has any word of that question. Ask in the document's own language and terms, or set `whole`.".to_owned()));
        }
        let answer = self.read(&chosen, json!({"is_selection": true})).await?;
        Ok(format!(
            "{answer}\n\n[The best {} of {all} passages were read. Other words find others; `whole` reads all.]",
            chosen.len()
        ))
    }

    /// Reads part by part, and then the notes on the parts in the same way, until one answer is left.
    async fn read_all(&self, mut texts: Vec<String>) -> Result<String, Failure> {
        let mut joins = false;
        loop {
            let (mut parts, mut left) = (Vec::<Vec<String>>::new(), 0);
            for text in texts {
                let size = text::tokens(&text);
                if size > left || parts.is_empty() {
                    parts.push(Vec::new());
                    left = self.room;
                }
                left = left.saturating_sub(size);
                parts.last_mut().into_iter().for_each(|part| part.push(text.clone()));
            }
            if let [only] = &parts[..] {
                return self.read(only, json!({"joins": joins})).await;
            } else if parts.len() > MAX_PARTS {
                return Err(Failure(format!(
                    "Reading all of that would take {} requests, and the limit is {MAX_PARTS}. Ask something narrower, or use shell.",
                    parts.len()
                )));
            }
            texts = Vec::new();
            for part in parts {
                // A third each, so that every round at least halves the number of parts.
                let note = self.read(&part, json!({"joins": joins, "is_part": true})).await?;
                texts.push(format!("{}\n", text::head(&note, self.room / 3)));
            }
            joins = true;
        }
    }

    async fn read(&self, texts: &[String], mut values: serde_json::Value) -> Result<String, Failure> {
        values["words"] = json!((self.room / 6).min(600));
        let messages = vec![Message::user(format!("{}\nThe question: {}", texts.join("\n"), self.question))];
        let (reply, answer) = oneshot::channel();
        let _ = self
            .asker
            .send((Prompt { system: template("reading", &values), messages, ..Prompt::default() }, reply))
            .await;
        answer.await.unwrap_or_else(|_| Err(Failure("The reading was interrupted.".to_owned())))
    }
}
