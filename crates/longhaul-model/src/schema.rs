//! Fits tool schemas to the subsets of JSON Schema that providers take.

use longhaul_core::settings::Dialect;
use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// A schema that accepts at least what `schema` does. Arguments are checked against the real one before a tool runs.
pub(crate) fn adapt(schema: &Value, dialect: Dialect) -> Value {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    flatten_root(&mut schema);
    if dialect == Dialect::Kimi {
        fit_kimi(&mut schema);
    }
    schema
}

/// Hardly any provider takes alternatives at the root, so their properties are pooled.
fn flatten_root(schema: &mut Value) {
    schema["type"] = json!("object");
    let mut properties = match schema["properties"].take() {
        Value::Object(own) => own,
        _ => Map::new(),
    };
    for combinator in COMBINATORS {
        let branches = schema.as_object_mut().and_then(|fields| fields.shift_remove(combinator)).unwrap_or_default();
        for branch in branches.as_array().into_iter().flatten() {
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        }
    }
    schema["properties"] = Value::Object(properties);
}

/// Kimi takes no `type` beside `anyOf`, and no required name that is not defined.
fn fit_kimi(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    if fields.contains_key("anyOf")
        && let Some(kind) = fields.shift_remove("type")
    {
        for branch in fields["anyOf"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            branch.entry("type").or_insert_with(|| kind.clone());
        }
    }

    let defined = fields.get("properties").cloned().unwrap_or_default();
    for (keyword, value) in fields {
        match (keyword.as_str(), value) {
            ("required", Value::Array(names)) => {
                names.retain(|name| name.as_str().is_some_and(|name| defined.get(name).is_some()));
            }
            ("properties" | "$defs", Value::Object(named)) => {
                for schema in named.values_mut() {
                    fit_kimi(schema);
                }
            }
            (keyword, Value::Array(branches)) if COMBINATORS.contains(&keyword) => {
                for branch in branches {
                    fit_kimi(branch);
                }
            }
            ("items", items) => fit_kimi(items),
            _ => {}
        }
    }
}
