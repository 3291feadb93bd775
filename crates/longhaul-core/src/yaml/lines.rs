//! Finding the line of a key in a YAML text, for a fault that is seen only after parsing.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::parse;

/// The line of what `path` leads to in `source`, or of as much of it as is there. `path` is keys and indexes,
/// joined by `/`.
pub fn line_of(source: &str, path: &str) -> Option<u64> {
    let root = parse::<Node>("", source).ok()?;
    let mut node = &root;
    let mut line = None;
    for key in path.split('/') {
        let Some(child) = node.children.iter().find(|child| child.key == key) else { break };
        line = Some(child.line);
        node = &child.node;
    }
    line
}

/// A part of a document, without its values.
#[derive(Default)]
struct Node {
    children: Vec<Child>,
}

struct Child {
    /// In a sequence, its index.
    key: String,
    line: u64,
    node: Node,
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Self::default())
    }
}

/// Defines visitor methods that take a scalar as a node without children.
macro_rules! leaves {
    ($($visit:ident($($kind:ty)?)),*) => { $(fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })* };
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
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
            let key = self.children.len().to_string();
            self.children.push(Child { key, line: item.referenced.line(), node: item.value });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, node)) = fields.next_entry::<Spanned<String>, Self>()? {
            self.children.push(Child { key: key.value, line: key.referenced.line(), node });
        }
        Ok(self)
    }
}
