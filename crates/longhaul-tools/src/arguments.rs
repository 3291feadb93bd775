//! From an argument type to a small schema, and from a model's arguments back to the type.

use longhaul_core::message::{Arguments, REFLECTION, ToolSpec};
use longhaul_core::system::aliases;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Failure;

/// Below this, a float holds every whole number exactly.
const EXACT_FLOAT_LIMIT: f64 = 1e15;

/// The spec of the tool `name`. Its schema is `A`'s, and its description is `A`'s doc comment.
pub fn spec<A: JsonSchema>(name: &str) -> ToolSpec {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(shrink)).into_generator();
    let mut schema = generator.into_root_schema_for::<A>();

    let description = match schema.remove("description") {
        Some(Value::String(text)) => text,
        _ => String::new(),
    };
    schema.ensure_object().entry("properties").or_insert_with(|| Arguments::new().into());
    ToolSpec { name: name.to_owned(), description, parameters: schema.to_value() }
}

/// Schemas are in every prompt, so they keep only what helps a model.
fn shrink(schema: &mut Schema) {
    for keyword in ["title", "format", "default", "minimum", "additionalProperties"] {
        schema.remove(keyword);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    // An optional argument is one that is left out, not one that is null.
    if let Some(kind @ Value::Array(_)) = schema.get_mut("type") {
        *kind = kind[0].take();
    }
}

pub fn parse<A: DeserializeOwned>(given: Arguments) -> Result<A, Failure> {
    serde_path_to_error::deserialize(Value::Object(given))
        .map_err(|error| Failure(format!("Not run: the arguments do not fit the tool's schema: {error}")))
}

/// What a tool makes of an argument that its schema does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    /// It refuses the call, as every built-in tool does, so such a name can only be a mistake.
    Refused,
    /// It may take it, unless the schema says otherwise.
    MaybeTaken,
}

/// Corrects the mistakes in `given` that can only mean one thing. The result is what is approved and journalled.
pub fn tidy(mut given: Arguments, schema: &Value, unlisted: Unlisted) -> Arguments {
    given.retain(|_, value| !value.is_null());
    let is_closed = unlisted == Unlisted::Refused || schema["additionalProperties"] == false;
    if is_closed && schema["properties"].is_object() {
        given = rename(given, schema, unlisted == Unlisted::Refused);
        given = gather_into_list(given, schema);
    }

    let mut tidied = Arguments::new();
    for (name, value) in given {
        let value = tidy_value(value, &schema["properties"][&name], unlisted);
        tidied.insert(name, value);
    }
    tidied
}

fn has_property(schema: &Value, name: &str) -> bool {
    schema["properties"].get(name).is_some()
}

fn required_names(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Renames each argument that the schema does not list to the missing one that the model meant.
fn rename(given: Arguments, schema: &Value, drops_remarks: bool) -> Arguments {
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let mut missing: Vec<&str> = properties.map(String::as_str).filter(|name| !given.contains_key(*name)).collect();
    let mut renamed = Arguments::new();
    for (name, value) in given {
        if has_property(schema, &name) {
            renamed.insert(name, value);
        } else if let Some(meant) = aliases::argument_meant(&name, &missing) {
            missing.retain(|name| *name != meant);
            renamed.insert(meant.to_owned(), value);
        } else if !(drops_remarks && aliases::is_remark(&name)) {
            renamed.insert(name, value);
        }
    }
    renamed
}

/// If a required list of objects is missing, and the unlisted arguments form one valid item, wraps them in that list.
/// For example, `old` and `new` beside `path` become the one item of `edits`.
fn gather_into_list(mut given: Arguments, schema: &Value) -> Arguments {
    let is_unlisted = |name: &str| !has_property(schema, name) && name != REFLECTION;
    let missing: Vec<&str> = required_names(schema).filter(|name| !given.contains_key(*name)).collect();
    for list in missing {
        let item_schema = &schema["properties"][list]["items"];
        let unlisted = given.iter().filter(|(name, _)| is_unlisted(name));
        let item: Arguments = unlisted.map(|(name, value)| (name.clone(), value.clone())).collect();
        let item = rename(item, item_schema, false);

        let has_only_known = item.keys().all(|name| has_property(item_schema, name));
        let has_all_required = required_names(item_schema).all(|name| item.contains_key(name));
        if !item.is_empty() && has_only_known && has_all_required {
            given.retain(|name, _| !is_unlisted(name));
            given.insert(list.to_owned(), Value::from(vec![item]));
        }
    }
    given
}

/// Converts a value to the type that the schema wants, if it clearly stands for one. Where a string is wanted, a string
/// is never parsed.
fn tidy_value(value: Value, schema: &Value, unlisted: Unlisted) -> Value {
    match (value, schema["type"].as_str()) {
        (Value::String(text), Some(wanted)) => {
            let converted = convert_string(&text, wanted, schema, unlisted);
            converted.unwrap_or(Value::String(text))
        }
        (Value::Number(number), Some("integer")) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < EXACT_FLOAT_LIMIT => Value::from(float as i64),
            _ => Value::Number(number),
        },
        // A fraction is left alone: its text, such as `1.10`, has been lost.
        (Value::Number(number), Some("string")) if !number.is_f64() => number.to_string().into(),
        (Value::Bool(truth), Some("string")) => truth.to_string().into(),
        (Value::Array(mut items), Some("string")) if matches!(items[..], [Value::String(_)]) => items.remove(0),
        (Value::Array(items), Some("array")) => {
            items.into_iter().map(|item| tidy_value(item, &schema["items"], unlisted)).collect()
        }
        (item @ Value::Object(_), Some("array")) if schema["items"]["type"] == "object" => {
            Value::from(vec![tidy_value(item, &schema["items"], unlisted)])
        }
        (Value::Object(fields), Some("object")) => tidy(fields, schema, unlisted).into(),
        (value, _) => value,
    }
}

/// The value of the type `wanted` that `text` stands for, if there is one.
fn convert_string(text: &str, wanted: &str, schema: &Value, unlisted: Unlisted) -> Option<Value> {
    let parsed = match wanted {
        "array" => match parse_json_if(text, Value::is_array) {
            Some(items) => items,
            None if schema["items"]["type"] == "string" => return Some(Value::from(vec![text])),
            None => parse_json_if(text, Value::is_object)?,
        },
        "object" => parse_json_if(text, Value::is_object)?,
        "integer" | "number" => parse_json_if(text, Value::is_number)?,
        "boolean" => return parse_json_if(&text.to_lowercase(), Value::is_boolean),
        "string" => return enum_choice(text, schema).map(Value::from),
        _ => return None,
    };
    Some(tidy_value(parsed, schema, unlisted))
}

fn parse_json_if(text: &str, is_wanted: fn(&Value) -> bool) -> Option<Value> {
    serde_json::from_str(text).ok().filter(is_wanted)
}

/// The choice in the schema's `enum` that equals `text`, or else one that differs from it only in letter case.
fn enum_choice<'a>(text: &str, schema: &'a Value) -> Option<&'a str> {
    let choices: Vec<&str> = schema["enum"].as_array()?.iter().filter_map(Value::as_str).collect();
    let exact = choices.iter().copied().find(|choice| *choice == text);
    exact.or_else(|| choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(text)))
}
