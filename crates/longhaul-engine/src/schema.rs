//! Compiling a JSON Schema, such as that of a tool's arguments or of a run's result.

use serde_json::Value;

const SCHEMA_NAME: &str = "urn:longhaul:output";

/// The schema, compiled. It can refer only to itself: nothing is fetched.
pub(crate) fn compile(schema: &Value) -> Result<(boon::Schemas, boon::SchemaIndex), String> {
    let mut compiler = boon::Compiler::new();
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    compiler.add_resource(SCHEMA_NAME, schema.clone()).map_err(|error| format!("{error:#}"))?;

    let mut schemas = boon::Schemas::new();
    let index = compiler.compile(SCHEMA_NAME, &mut schemas).map_err(|error| format!("{error:#}"))?;
    Ok((schemas, index))
}
