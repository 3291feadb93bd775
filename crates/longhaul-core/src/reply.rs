//! What a reply's text may hold that is no part of an answer: the runtime's own notes, and calls that were only written.

use std::sync::LazyLock;

use regex::Regex;

use crate::message::{Message, Prompt};
use crate::system::aliases;

const STAMP: &str = "[Sent ";
/// The least of a call's text that is looked for in the prompt, to tell whether it is a quotation.
const QUOTED_BYTES: usize = 60;

/// The user's words, under the time at which they were sent.
pub(crate) fn stamped(text: &str, sent: &str) -> String {
    format!("{STAMP}{sent}]\n{text}")
}

pub(crate) fn unstamped(words: &str) -> &str {
    let rest = words.strip_prefix(STAMP).and_then(|rest| rest.split_once("]\n"));
    rest.map_or(words, |(_, text)| text)
}

/// `text` without the runtime's notes that the model has copied to its start or its end.
pub fn without_runtime_notes<'a>(text: &'a str, prompt: &Prompt) -> &'a str {
    let mut rest = text;
    loop {
        let trimmed = rest.trim();
        if let Some(note) = leading_note(trimmed).filter(|note| is_from_runtime(note, prompt)) {
            rest = trimmed[note.len()..].trim_start();
        } else if let Some(note) = trailing_note(trimmed).filter(|note| is_from_runtime(note, prompt)) {
            rest = trimmed[..trimmed.len() - note.len()].trim_end();
        } else {
            return rest;
        }
    }
}

const NOTE_MARKS: [(&str, &str); 2] = [("[", "]"), ("<runtime>", "</runtime>")];

fn leading_note(text: &str) -> Option<&str> {
    let (_, close) = NOTE_MARKS.iter().find(|(open, _)| text.starts_with(open))?;
    Some(&text[..text.find(close)? + close.len()])
}

fn trailing_note(text: &str) -> Option<&str> {
    let (open, _) = NOTE_MARKS.iter().find(|(_, close)| text.ends_with(close))?;
    Some(&text[text.rfind(open)?..])
}

fn is_from_runtime(note: &str, prompt: &Prompt) -> bool {
    const LABELS: [&str; 3] = ["[The user, ", "[Your task", "[Message from "];
    if let Some(time) = note.strip_prefix(STAMP) {
        // Models also make up a later time in the same form: a day of the week, then a date.
        return time.split(' ').nth(1).is_some_and(|date| date.parse::<jiff::civil::Date>().is_ok());
    }
    let is_label = LABELS.iter().any(|label| note.starts_with(label));
    let is_in_prompt =
        || prompt.messages.iter().any(|said| matches!(said, Message::User { text, .. } if text.contains(note)));
    note.starts_with("<runtime>") || (is_label && is_in_prompt())
}

/// The ways in which models and their templates write a call. The name of the tool is the group that matches.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#"\{\s*(?:"[a-z_]+"\s*:\s*"(?:[^"\\]|\\.)*"\s*,\s*)*?"(?:name|tool|tool_name|function|action)"\s*:\s*"([A-Za-z0-9_.-]+)"\s*,\s*"(?:arguments|parameters|args|input|action_input)"\s*:"#,
        r#"\{\s*"(?:arguments|parameters)"\s*:\s*\{(?s:.)*?\}\s*,\s*"name"\s*:\s*"([A-Za-z0-9_.-]+)"\s*\}"#,
        r"<function=([A-Za-z0-9_.-]+)",
        r#"<(?:[a-z]+:)?invoke name="([A-Za-z0-9_.-]+)""#,
        r"<tool_call>\s*([A-Za-z0-9_.-]+)",
        r"\[TOOL_CALLS\]\s*([A-Za-z0-9_.-]+)",
        r"to=functions\.([A-Za-z0-9_.-]+)",
        r"<｜tool▁sep｜>([A-Za-z0-9_.-]+)",
        r"<｜tool▁call▁begin｜>([A-Za-z0-9_.-]+)<｜tool▁sep｜>",
        r#"\A\s*(?:```[a-z_]*\s*)?\[?([A-Za-z0-9_.-]+)\([a-z_]+ ?= ?["'\[]"#,
    ];
    Regex::new(&forms.join("|")).expect("valid patterns")
});

/// The start of a call of any name, in the tags that most open models use.
static TAGGED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<tool_call>\s*[{<]").expect("valid pattern"));

/// Words by which a sentence says that it shows a call, and does not make one.
static QUOTING: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b(?:example|e\.g|for instance|looks? like|such as|format|shape|could send|would (?:be|send|write))\b|例如|比如|示例|格式";
    Regex::new(words).expect("valid pattern")
});

/// Whether `text` is a tool call that the server should have parsed. Such a call is never run from here: it cannot be
/// told for certain from a quotation, so the model is asked to make it again.
pub fn is_written_call(text: &str, prompt: &Prompt) -> bool {
    // Most replies are passed without the cost of compiling the patterns.
    if prompt.tools.is_empty() || !text.contains(['{', '<', '[', '=']) {
        return false;
    }
    let has_tool = |name: &str| prompt.tools.iter().any(|tool| tool.name == name);
    let names_tool = |found: &regex::Captures<'_>| {
        let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
        has_tool(name) || aliases::tool_meant(name, prompt.tools.iter().map(|tool| tool.name.as_str())).is_some()
    };
    let by_name = CALL.captures_iter(text).find(names_tool).map(|found| found.get_match().start());
    let Some(start) = by_name.or_else(|| TAGGED.find(text).map(|tag| tag.start())) else { return false };
    let (before, call) = text.split_at(start);

    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    let is_inline_code = before[line_start..].replace("```", "").matches('`').count() % 2 == 1;
    let is_prose = |line: &&str| line.replace("```json", "").replace("<tool_call>", "").contains(char::is_alphabetic);
    let last_line = before.lines().rfind(is_prose).unwrap_or_default();
    let last_sentence = last_line.trim_end_matches([' ', '.']).rsplit(". ").next().unwrap_or_default();
    // Bare tags at the very start are how a model calls, even if a file has shown it that same call.
    let is_tagged_start = text.trim_start().starts_with("<tool_call>");
    is_tagged_start || !(is_inline_code || QUOTING.is_match(last_sentence) || is_quoted(call, prompt))
}

/// Whether the user, a file or a tool has the JSON that `text` begins with, or else its first words.
pub fn is_quoted(text: &str, prompt: &Prompt) -> bool {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let quotation = match values.next() {
        Some(Ok(_)) => &text[..values.byte_offset()],
        _ => text[..text.floor_char_boundary(QUOTED_BYTES)].split("```").next().unwrap_or_default().trim_end(),
    };
    prompt.messages.iter().any(|message| match message {
        Message::User { text, .. } | Message::Tool { text, .. } => text.contains(quotation),
        Message::Assistant(_) => false,
    })
}
