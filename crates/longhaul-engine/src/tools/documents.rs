//! `ask_document`. The text goes into requests of its own, and only the answer into the agent's prompt.

use std::sync::LazyLock;

use longhaul_tools::{Failure, Outcome, Workspace, load_document};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use super::{CallContext, PlannedCall, ToolEntry, non_blank};

const MAX_FILES: usize = 50;

/// Matches questions that the best passages alone cannot answer, such as a request for a summary.
static NEEDS_WHOLE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)summar|overview|outline|main (point|idea|finding)s|(whole|entire) (doc|paper|text|report|book)|list (all|every)|总结|摘要|概括|概述|全文|主要内容|列出所有").expect("a valid pattern")
});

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
    if let Some(path) = non_blank(path)
        && !paths.contains(&path)
    {
        paths.insert(0, path);
    }
    if !(1..=MAX_FILES).contains(&paths.len()) {
        return Err(Failure(format!(
            "Give a `path`, or up to {MAX_FILES} `paths`. For more, or for an answer from each, use for_each."
        )));
    }

    let context = call.builtin_context()?;
    let files = paths.into_iter().map(|path| (context.readable(&path), path)).collect();
    let reads_whole = whole.unwrap_or_else(|| NEEDS_WHOLE_TEXT.is_match(&question));
    let (reader, requests) = Reader::new(question, call)?;
    let planned = PlannedCall::read(answer_from_files(reader, files, reads_whole));
    Ok(PlannedCall { requests: Some(requests), ..planned })
}

/// Each of `files` is a path, with the workspace through which it may be read. One that cannot be read gets a remark.
async fn answer_from_files(
    reader: Reader,
    files: Vec<(Workspace, String)>,
    reads_whole: bool,
) -> Result<Outcome, Failure> {
    let mut passages = Vec::new();
    let mut remarks = String::new();
    for (workspace, path) in files {
        match load_document(&workspace, &path).await {
            Ok(document) => {
                for remark in &document.remarks {
                    remarks += &format!("\n[{path}: {remark}]");
                }
                passages.extend(document.passages(&path));
            }
            Err(problem) => remarks += &format!("\n[Not read: {problem}]"),
        }
    }
    if passages.is_empty() {
        return Err(Failure(remarks.trim().to_owned()));
    }

    let answer = reader.answer_from_passages(passages, reads_whole).await?;
    Ok(Outcome::text(answer + &remarks))
}
