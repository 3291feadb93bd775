//! Settings as a tree of JSON, in which a key is a path of names.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::keys;

/// A tree that holds only `value`, at `path`.
pub(super) fn nested(path: &[&str], value: Value) -> Map<String, Value> {
    let wrapped = path.iter().rev().fold(value, |inner, key| json!({*key: inner}));
    wrapped.as_object().cloned().unwrap_or_default()
}

/// Lays `upper` over `lower`.
pub(super) fn merge(lower: &mut Map<String, Value>, upper: Map<String, Value>) {
    merge_at(&[], lower, upper);
}

fn merge_at(above: &[&str], lower: &mut Map<String, Value>, upper: Map<String, Value>) {
    for (name, value) in upper {
        let path = [above, &[name.as_str()]].concat();
        match (lower.get_mut(&name), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => merge_at(&path, lower, upper),
            (Some(Value::Array(lower)), Value::Array(mut upper)) if keys::rules_for(&path).adds_up => {
                upper.retain(|item| !lower.contains(item));
                lower.extend(upper);
            }
            (_, value) => {
                lower.insert(name, value);
            }
        }
    }
}

pub(super) fn remove(fields: &mut Map<String, Value>, path: &[&str]) {
    match path {
        [] => {}
        [name] => {
            fields.shift_remove(*name);
        }
        [name, rest @ ..] => {
            if let Some(Value::Object(inner)) = fields.get_mut(*name) {
                remove(inner, rest);
            }
        }
    }
}

/// Every value in `tree` that is set, with its path. A name on the path may itself hold a dot.
pub(super) fn leaves(tree: &Value) -> Vec<(Vec<&str>, &Value)> {
    let mut found = Vec::new();
    for (name, value) in tree.as_object().into_iter().flatten() {
        match value {
            Value::Null => {}
            Value::Object(_) => {
                for (mut path, leaf) in leaves(value) {
                    path.insert(0, name.as_str());
                    found.push((path, leaf));
                }
            }
            _ => found.push((vec![name.as_str()], value)),
        }
    }
    found
}

/// Every value in `tree` that is set, by its dotted key.
pub fn flatten(tree: &Value) -> BTreeMap<String, Value> {
    leaves(tree).into_iter().map(|(path, value)| (path.join("."), value.clone())).collect()
}
