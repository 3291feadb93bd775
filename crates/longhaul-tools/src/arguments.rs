//! From an argument type to a small schema, and from a model's arguments back to the type.

use longhaul_core::aliases;
use longhaul_core::message::{Arguments, ToolSpec};
use longhaul_core::prompt::REFLECTION;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Failure;

pub fn spec<A: JsonSchema>(name: &str) -> ToolSpec {
    let settings =
        SchemaSettings::default().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.with_transform(RecursiveTransform(shrink)).into_generator().into_root_schema_for::<A>();
    let description =
        schema.remove("description").and_then(|text| text.as_str().map(str::to_owned)).unwrap_or_default();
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
    /// It refuses the call, as every built-in tool does, so such a name can only be a slip.
    Refused,
    /// It may take it, unless the schema says otherwise.
    MaybeTaken,
}

/// `given`, with the slips undone that can only mean one thing. This is what is approved and journalled.
pub fn tidy(mut given: Arguments, schema: &Value, unlisted: Unlisted) -> Arguments {
    given.retain(|_, value| !value.is_null());
    let is_closed = unlisted == Unlisted::Refused || schema["additionalProperties"] == false;
    if is_closed && schema["properties"].is_object() {
        given = rename(given, schema, unlisted == Unlisted::Refused);
        given = gather_into_list(given, schema);
    }
    let tidy_one = |(name, value): (String, Value)| {
        let value = tidy_value(value, &schema["properties"][&name], unlisted);
        (name, value)
    };
    given.into_iter().map(tidy_one).collect()
}

fn has_property(schema: &Value, name: &str) -> bool {
    schema["properties"].get(name).is_some()
}

/// Gives each argument that the tool lacks the name of the missing one that it means.
fn rename(given: Arguments, schema: &Value, drops_remarks: bool) -> Arguments {
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let mut missing = Vec::from_iter(properties.map(String::as_str).filter(|name| !given.contains_key(*name)));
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

/// Where a list of objects is required and missing, takes the stray arguments for its one item, if they make one:
/// `old` and `new` beside `path` are one edit.
fn gather_into_list(mut given: Arguments, schema: &Value) -> Arguments {
    let required = |schema: &Value| {
        let names = schema["required"].as_array().into_iter().flatten();
        Vec::from_iter(names.filter_map(Value::as_str).map(str::to_owned))
    };
    for list in required(schema).into_iter().filter(|name| !given.contains_key(name)).collect::<Vec<_>>() {
        let item_schema = &schema["properties"][&list]["items"];
        let is_stray = |name: &str| !has_property(schema, name) && name != REFLECTION;
        let strays = given.iter().filter(|(name, _)| is_stray(name));
        let item = rename(strays.map(|(name, value)| (name.clone(), value.clone())).collect(), item_schema, false);
        let fits = item.keys().all(|name| has_property(item_schema, name));
        if !item.is_empty() && fits && required(item_schema).iter().all(|name| item.contains_key(name)) {
            given.retain(|name, _| !is_stray(name));
            given.insert(list, Value::from(vec![item]));
        }
    }
    given
}

/// Gives a value the type that the schema wants, where it spells one. Where a string is wanted, a string is never
/// reinterpreted.
fn tidy_value(value: Value, schema: &Value, unlisted: Unlisted) -> Value {
    let decoded = |text: &str, wanted: fn(&Value) -> bool| serde_json::from_str(text).ok().filter(wanted);
    match (value, schema["type"].as_str()) {
        (Value::String(text), Some("array")) => match decoded(&text, Value::is_array) {
            Some(items) => tidy_value(items, schema, unlisted),
            None if schema["items"]["type"] == "string" => Value::from(vec![text]),
            None => {
                decoded(&text, Value::is_object).map_or(Value::String(text), |item| tidy_value(item, schema, unlisted))
            }
        },
        (Value::String(text), Some("object")) => {
            decoded(&text, Value::is_object).map_or(Value::String(text), |fields| tidy_value(fields, schema, unlisted))
        }
        (Value::String(text), Some("integer" | "number")) => {
            decoded(&text, Value::is_number).map_or(Value::String(text), |number| tidy_value(number, schema, unlisted))
        }
        (Value::String(text), Some("boolean")) => {
            decoded(&text.to_lowercase(), Value::is_boolean).unwrap_or(Value::String(text))
        }
        (Value::String(text), Some("string")) => {
            let mut choices = schema["enum"].as_array().into_iter().flatten();
            let is_meant = |choice: &&Value| choice.as_str().is_some_and(|choice| choice.eq_ignore_ascii_case(&text));
            let exact = choices.clone().find(|choice| **choice == text);
            exact.or_else(|| choices.find(is_meant)).cloned().unwrap_or(Value::String(text))
        }
        (Value::Number(number), Some("integer")) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15);
            whole.map_or(Value::Number(number), |whole| Value::from(whole as i64))
        }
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
