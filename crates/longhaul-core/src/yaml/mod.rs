//! Reading the YAML files that users write.

mod layout;
mod lines;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Error;
use serde_saphyr::granit_parser::{ErrorKind, Parser};

pub(crate) use self::layout::{Located, layout};
pub use self::lines::line_of;
use crate::text;

/// Says what is wrong and where, but never quotes the file, which may hold keys.
#[derive(Debug, thiserror::Error)]
#[error("{origin}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct YamlError {
    pub origin: String,
    pub line: Option<u64>,
    pub problem: String,
}

impl YamlError {
    /// For a source that was made from a flag or a variable, where a line would mean nothing to the user.
    pub(crate) fn without_line(self) -> Self {
        Self { line: None, ..self }
    }
}

/// Parses `source`, which errors call `origin`.
pub fn parse<T: DeserializeOwned>(origin: &str, source: &str) -> Result<T, YamlError> {
    parse_with(serde_saphyr::options! { strict_booleans: true }, origin, source)
}

/// For files that were written for PyYAML: `yes` and `off` are booleans, and of a repeated key the last counts.
pub fn parse_as_python_does<T: DeserializeOwned>(origin: &str, source: &str) -> Result<T, YamlError> {
    parse_with(serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins }, origin, source)
}

/// `value` as YAML that reads back as the same.
pub fn write(value: &Value) -> String {
    if let Ok(text) = serde_saphyr::to_string(value)
        && parse::<Value>("", &text).is_ok_and(|read| read == *value)
    {
        return text;
    }
    // JSON is YAML too, only harder to read.
    format!("{value:#}\n")
}

/// Whether `source` is YAML, with any number of documents and any tags. An error with no line is a limit of the parser.
pub fn check_syntax(source: &str) -> Result<(), YamlError> {
    let Some(error) = Parser::new_from_str(source).find_map(Result::err) else { return Ok(()) };
    let is_limit = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
    let line = if is_limit { None } else { Some(error.marker().line() as u64) };
    Err(YamlError { origin: String::new(), line, problem: error.info() })
}

fn parse_with<T: DeserializeOwned>(options: serde_saphyr::Options, origin: &str, source: &str) -> Result<T, YamlError> {
    serde_saphyr::from_str_with_options(source, options).map_err(|error| YamlError {
        origin: origin.to_owned(),
        line: error.location().map(|location| exact_line(source, location.line(), error.without_snippet())),
        problem: describe(error.without_snippet()),
    })
}

/// In a mapping whose `kind` decides its keys, an unknown key is reported at the start of the mapping.
fn exact_line(source: &str, reported: u64, error: &Error) -> u64 {
    let Error::SerdeUnknownField { field, .. } = error else { return reported };
    for (number, line) in (1..).zip(source.lines()) {
        if number >= reported && line.contains(field.as_str()) {
            return number;
        }
    }
    reported
}

fn describe(error: &Error) -> String {
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            let nearest = text::nearest(field, expected.iter().copied()).unwrap_or_default();
            // `key:value` without a space reads as one key, and the value may be a secret.
            let key = field.split([':', '：', '=']).next().unwrap_or_default();
            format!("unknown key `{key}`; the nearest valid key is `{nearest}`")
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            format!("`{variant}` is not valid here; use one of {}", expected.join(", "))
        }
        other => {
            let message = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = message.split(" at line ").next().unwrap_or_default();
            if message.contains("mapping start") {
                return "expected `key: value` pairs, with a plain colon and a space after each key".to_owned();
            }
            if message.contains("sequence start") {
                return "expected a list, such as [a, b]".to_owned();
            }
            message.to_owned()
        }
    }
}
