//! From an argument type to a small schema, and from a model's arguments back to the type.

use longhaul_core::message::{Arguments, ToolSpec};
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

/// `given`, with the slips undone that can only mean one thing. This is what is approved and journalled.
pub fn tidy(mut given: Arguments, schema: &Value) -> Arguments {
    given.retain(|_, value| !value.is_null());
    given
        .into_iter()
        .map(|(name, value)| (tidy_value(value, &schema["properties"][&name]), name))
        .map(|(value, name)| (name, value))
        .collect()
}

/// Decodes JSON in a string only where the schema wants an array or an object. A string is never reinterpreted.
fn tidy_value(value: Value, schema: &Value) -> Value {
    let decoded = |text: &str, wanted: fn(&Value) -> bool| serde_json::from_str(text).ok().filter(wanted);
    match (value, schema["type"].as_str()) {
        (Value::String(text), Some("array")) => match decoded(&text, Value::is_array) {
            Some(items) => tidy_value(items, schema),
            None if schema["items"]["type"] == "string" => Value::from(vec![text]),
            None => Value::String(text),
        },
        (Value::String(text), Some("object")) => {
            decoded(&text, Value::is_object).map_or(Value::String(text), |fields| tidy_value(fields, schema))
        }
        (Value::Array(items), Some("array")) => {
            items.into_iter().map(|item| tidy_value(item, &schema["items"])).collect()
        }
        (Value::Object(fields), Some("object")) => tidy(fields, schema).into(),
        (value, _) => value,
    }
}
