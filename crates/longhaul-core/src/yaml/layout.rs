//! Where the values and the comments stand in a YAML text, so that it can be changed in place.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{Event, Parser};

use super::{YamlError, parse};

pub(crate) struct Layout {
    /// Each value that is written out.
    pub(crate) values: Vec<Located>,
    /// The bytes of each comment.
    pub(crate) comments: Vec<Range<usize>>,
}

/// A piece of a YAML text.
pub(crate) struct Located {
    pub(crate) bytes: Range<usize>,
    /// The keys above it.
    pub(crate) path: Vec<String>,
}

/// A collection that the parser has entered and not yet left.
enum Level {
    Sequence,
    /// With the key whose value comes next, or `None` if a key does.
    Mapping(Option<String>),
}

pub(crate) fn layout(origin: &str, source: &str) -> Result<Layout, YamlError> {
    parse::<IgnoredAny>(origin, source)?;

    let mut levels = Vec::new();
    let mut values = Vec::new();
    let mut scalars = Vec::new();
    for (event, span) in Parser::new_from_str(source).map_while(Result::ok) {
        match &event {
            Event::SequenceStart { .. } => levels.push(Level::Sequence),
            Event::MappingStart { .. } => levels.push(Level::Mapping(None)),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                levels.pop();
                end_node(&mut levels, String::new());
            }
            Event::Alias { .. } => end_node(&mut levels, String::new()),
            Event::Scalar { value, .. } => {
                let bytes = without_trailing_space(source, span.byte_range().unwrap_or_default());
                if !bytes.is_empty() {
                    let is_key = matches!(levels.last(), Some(Level::Mapping(None)));
                    if !is_key {
                        values.push(Located { bytes: bytes.clone(), path: current_path(&levels) });
                    }
                    scalars.push(bytes);
                }
                end_node(&mut levels, value.to_string());
            }
            _ => {}
        }
    }
    Ok(Layout { values, comments: find_comments(source, scalars) })
}

/// In a mapping, keys and values take turns. `text` is that of the node that has just ended.
fn end_node(levels: &mut [Level], text: String) {
    if let Some(Level::Mapping(key)) = levels.last_mut() {
        *key = if key.is_none() { Some(text) } else { None };
    }
}

fn current_path(levels: &[Level]) -> Vec<String> {
    let mut path = Vec::new();
    for level in levels {
        if let Level::Mapping(Some(key)) = level {
            path.push(key.clone());
        }
    }
    path
}

fn without_trailing_space(source: &str, bytes: Range<usize>) -> Range<usize> {
    let start = bytes.start;
    start..start + source[bytes].trim_end().len()
}

/// A comment starts at any `#` that is outside the `scalars`, and runs to the end of its line.
fn find_comments(source: &str, mut scalars: Vec<Range<usize>>) -> Vec<Range<usize>> {
    // This one stands for the end, so that the gap after the last is searched too.
    scalars.push(source.len()..source.len());

    let mut comments = Vec::new();
    let mut position: usize = 0;
    for scalar in scalars {
        while let Some(gap) = source.get(position..scalar.start)
            && let Some(offset) = gap.find('#')
        {
            let start = position + offset;
            position = source[start..].find(['\r', '\n']).map_or(source.len(), |length| start + length);
            comments.push(start..position);
        }
        position = position.max(scalar.end);
    }
    comments
}
