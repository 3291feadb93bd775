//! Reading the YAML files that users write.

use std::ops::Range;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::granit_parser::{Event, Parser};
use serde_saphyr::{Error, Spanned};

use crate::text;

/// Says what is wrong and where, but never quotes the file, which may hold keys.
#[derive(Debug, thiserror::Error)]
#[error("{origin}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct YamlError {
    pub origin: String,
    pub line: Option<u64>,
    pub problem: String,
}

/// Parses `source`, which errors call `origin`.
pub fn parse<T: DeserializeOwned>(origin: &str, source: &str) -> Result<T, YamlError> {
    parse_with(serde_saphyr::options! { strict_booleans: true }, origin, source)
}

/// For files that were written for PyYAML: `yes` and `off` are booleans, and of a repeated key the last counts.
pub fn parse_as_python_does<T: DeserializeOwned>(origin: &str, source: &str) -> Result<T, YamlError> {
    parse_with(serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins }, origin, source)
}

pub fn write(value: &serde_json::Value) -> String {
    // JSON is YAML too, only harder to read.
    let reads_back = |text: &String| parse::<serde_json::Value>("", text).is_ok_and(|read| read == *value);
    serde_saphyr::to_string(value).ok().filter(reads_back).unwrap_or_else(|| format!("{value:#}\n"))
}

fn parse_with<T: DeserializeOwned>(options: serde_saphyr::Options, origin: &str, source: &str) -> Result<T, YamlError> {
    serde_saphyr::from_str_with_options(source, options).map_err(|error| YamlError {
        origin: origin.to_owned(),
        line: error.location().map(|location| exact_line(source, location.line(), error.without_snippet())),
        problem: describe(error.without_snippet()),
    })
}

/// The bytes of each value that is written out, with the keys above it; and the bytes of each comment.
pub(crate) type Layout = (Vec<(Range<usize>, Vec<String>)>, Vec<Range<usize>>);

pub(crate) fn layout(origin: &str, source: &str) -> Result<Layout, YamlError> {
    enum Level {
        Sequence,
        /// With the key whose value comes next.
        Mapping(Option<String>),
    }
    parse::<serde::de::IgnoredAny>(origin, source)?;
    let (mut levels, mut values, mut scalars) = (Vec::new(), Vec::new(), Vec::new());
    for (event, span) in Parser::new_from_str(source).map_while(Result::ok) {
        let mut text = String::new();
        match event {
            Event::SequenceStart { .. } => levels.push(Level::Sequence),
            Event::MappingStart { .. } => levels.push(Level::Mapping(None)),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => drop(levels.pop()),
            Event::Alias { .. } => {}
            Event::Scalar { ref value, .. } => {
                let bytes = span.byte_range().unwrap_or_default();
                let bytes = bytes.start..bytes.start + source[bytes].trim_end().len();
                let key = |level: &Level| if let Level::Mapping(key) = level { key.clone() } else { None };
                if !bytes.is_empty() && !matches!(levels.last(), Some(Level::Mapping(None))) {
                    values.push((bytes.clone(), levels.iter().filter_map(key).collect()));
                }
                scalars.push(bytes);
                text = value.to_string();
            }
            _ => continue,
        }
        let is_whole = !matches!(event, Event::SequenceStart { .. } | Event::MappingStart { .. });
        if let Some(Level::Mapping(key)) = levels.last_mut().filter(|_| is_whole) {
            *key = key.is_none().then_some(text);
        }
    }
    let (mut comments, mut from) = (Vec::new(), 0);
    for next in scalars.into_iter().filter(|bytes| !bytes.is_empty()).chain(std::iter::once(source.len()..source.len()))
    {
        while let Some(start) = source.get(from..next.start).and_then(|gap| gap.find('#')).map(|at| from + at) {
            from = source[start..].find(['\r', '\n']).map_or(source.len(), |length| start + length);
            comments.push(start..from);
        }
        from = from.max(next.end);
    }
    Ok((values, comments))
}

/// In a mapping whose `kind` decides its keys, an unknown key is reported at the start of the mapping.
fn exact_line(source: &str, reported: u64, error: &Error) -> u64 {
    let Error::SerdeUnknownField { field, .. } = error else { return reported };
    let mut lines = (1..).zip(source.lines()).skip_while(|(number, _)| *number < reported);
    lines.find(|(_, line)| line.contains(field.as_str())).map_or(reported, |(number, _)| number)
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

/// The line of what `path` leads to in `source`, or of as much of it as is there. `path` is keys and indexes,
/// joined by `/`.
pub fn line_of(source: &str, path: &str) -> Option<u64> {
    let (mut node, mut line) = (&parse::<Node>("", source).ok()?, None);
    for step in path.split('/') {
        let Some((_, at, inner)) = node.0.iter().find(|(key, ..)| key == step) else { break };
        (node, line) = (inner, Some(*at));
    }
    line
}

/// A document's shape: each key or index, with its line and what lies below it.
#[derive(Default)]
struct Node(Vec<(String, u64, Node)>);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($visit:ident($($kind:ty)?)),*) => { $(fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })* };
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any YAML")
    }

    leaves!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_unit(),
        visit_none()
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, inner)) = fields.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line(), inner));
        }
        Ok(self)
    }
}

/// Whether `source` is YAML, with any number of documents and any tags. An error with no line is a limit of the parser.
pub fn check_syntax(source: &str) -> Result<(), YamlError> {
    let Some(error) = Parser::new_from_str(source).find_map(Result::err) else { return Ok(()) };
    let is_limit = matches!(error.kind(), serde_saphyr::granit_parser::ErrorKind::RecursionLimitExceeded);
    let line = (!is_limit).then_some(error.marker().line() as u64);
    Err(YamlError { origin: String::new(), line, problem: error.info() })
}
