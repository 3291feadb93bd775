//! Finds what is no part of an answer in a reply's text: copies of the runtime's notes, and calls written as text.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde::de::IgnoredAny;

use crate::message::{Message, Prompt};
use crate::system::aliases;

/// How the line with the time of a user's message begins.
const STAMP: &str = "[Sent ";
/// How the runtime's notes open and close.
const NOTE_MARKS: [(&str, &str); 2] = [("[", "]"), ("<runtime>", "</runtime>")];
/// How the lines begin that say who a message is from.
const SENDER_LABELS: [&str; 3] = ["[The user, ", "[Your task", "[Message from "];
/// How much of a call that is not JSON is looked for in the prompt, to tell whether it is a quotation.
const QUOTED_BYTES: usize = 60;

/// A user's message, under the time at which they were sent.
pub(crate) fn stamped(text: &str, sent: &str) -> String {
    format!("{STAMP}{sent}]\n{text}")
}

/// A user's message without the line that [`stamped`] has added.
pub(crate) fn unstamped(message: &str) -> &str {
    match message.strip_prefix(STAMP).and_then(|rest| rest.split_once("]\n")) {
        Some((_, text)) => text,
        None => message,
    }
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

fn leading_note(text: &str) -> Option<&str> {
    let (_, close) = NOTE_MARKS.iter().find(|(open, _)| text.starts_with(open))?;
    let end = text.find(close)? + close.len();
    Some(&text[..end])
}

fn trailing_note(text: &str) -> Option<&str> {
    let (open, _) = NOTE_MARKS.iter().find(|(_, close)| text.ends_with(close))?;
    let start = text.rfind(open)?;
    Some(&text[start..])
}

fn is_from_runtime(note: &str, prompt: &Prompt) -> bool {
    if let Some(time) = note.strip_prefix(STAMP) {
        // Models also make up a later time in the same form: a day of the week, then a date.
        return time.split(' ').nth(1).is_some_and(|date| date.parse::<Date>().is_ok());
    }
    if note.starts_with("<runtime>") {
        return true;
    }
    if !SENDER_LABELS.iter().any(|label| note.starts_with(label)) {
        return false;
    }
    prompt.messages.iter().any(|message| matches!(message, Message::User { text, .. } if text.contains(note)))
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
    let Some(start) = find_call(text, prompt) else { return false };

    // Bare tags at the very start are how a model calls, even if a file has shown it that same call.
    if text.trim_start().starts_with("<tool_call>") {
        return true;
    }
    let (before, call) = text.split_at(start);
    let is_only_shown = ends_in_inline_code(before) || announces_example(before) || is_quoted(call, prompt);
    !is_only_shown
}

/// Where `text` first has a call of one of the prompt's tools, or else a call of any name in tags.
fn find_call(text: &str, prompt: &Prompt) -> Option<usize> {
    for found in CALL.captures_iter(text) {
        let name = found.iter().skip(1).flatten().next().map_or("", |group| group.as_str());
        if names_tool(name, prompt) {
            return Some(found.get_match().start());
        }
    }
    TAGGED.find(text).map(|tag| tag.start())
}

/// Whether `name` is one of the prompt's tools, or would be corrected to one.
fn names_tool(name: &str, prompt: &Prompt) -> bool {
    let tool_names = prompt.tools.iter().map(|tool| tool.name.as_str());
    prompt.tools.iter().any(|tool| tool.name == name) || aliases::tool_meant(name, tool_names).is_some()
}

/// Whether the last line of `text` leaves a backtick open.
fn ends_in_inline_code(text: &str) -> bool {
    let line_start = text.rfind('\n').map_or(0, |newline| newline + 1);
    let backticks = text[line_start..].replace("```", "").matches('`').count();
    backticks % 2 == 1
}

/// Whether the last sentence of `text` says that an example follows.
fn announces_example(text: &str) -> bool {
    let last_line = text.lines().rfind(|line| is_prose(line)).unwrap_or_default();
    let last_sentence = last_line.trim_end_matches([' ', '.']).rsplit(". ").next().unwrap_or_default();
    QUOTING.is_match(last_sentence)
}

fn is_prose(line: &str) -> bool {
    line.replace("```json", "").replace("<tool_call>", "").contains(char::is_alphabetic)
}

/// Whether the user, a file or a tool has the JSON that `text` begins with, or else its first words.
pub fn is_quoted(text: &str, prompt: &Prompt) -> bool {
    let quotation = leading_json(text).unwrap_or_else(|| first_words(text));
    prompt.messages.iter().any(|message| match message {
        Message::User { text, .. } | Message::Tool { text, .. } => text.contains(quotation),
        Message::Assistant(_) => false,
    })
}

fn leading_json(text: &str) -> Option<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Some(&text[..values.byte_offset()]),
        _ => None,
    }
}

/// The start of `text`, up to any code fence.
fn first_words(text: &str) -> &str {
    let start = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    start.split("```").next().unwrap_or_default().trim_end()
}
