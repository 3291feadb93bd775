//! Editing a server in the home's `mcp.json` by a form, which shows no key and only some of the fields.

use std::collections::BTreeMap;

use longhaul_core::settings::{McpFile, PLACEHOLDER};
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::settings::{change_mcp_servers, read_mcp_file};
use crate::disk::revision_of;
use crate::{Error, Result, Runtime};

const FIELDS: [&str; 5] = ["command", "args", "env", "url", "headers"];

/// How a server is started or reached. Of its values, only `command` can be read back. Each other is a placeholder such
/// as `saved-secret-1`, which keeps its value if it is saved with the `revision`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpDefinition {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    /// Of the version that was read. If it is given, no other version is replaced.
    revision: Option<String>,
}

impl McpDefinition {
    /// The fields of the form in a file's `entry`.
    fn of(entry: &Value) -> Self {
        let mut fields = translated(entry);
        fields.retain(|key, _| FIELDS.contains(&key.as_str()));
        let revision = Some(revision_of(&Value::Object(fields.clone()).to_string()));
        Self { revision, ..serde_json::from_value(Value::Object(fields)).unwrap_or_default() }
    }

    /// Each value that may be a key, with the name of its field.
    fn hidden_values(&mut self) -> Vec<(&'static str, &mut String)> {
        let mut values = Vec::new();
        values.extend(self.args.iter_mut().map(|value| ("args", value)));
        values.extend(self.env.values_mut().map(|value| ("env", value)));
        values.extend(self.url.iter_mut().map(|value| ("url", value)));
        values.extend(self.headers.values_mut().map(|value| ("headers", value)));
        values
    }

    /// Gives each placeholder the value that it stands for in `saved`.
    fn restore_from(&mut self, mut saved: Self) -> Result<()> {
        let keeps_headers = self.headers.values().any(|value| value.contains(PLACEHOLDER));
        let old_origin = saved.origin();
        let has_revision = self.revision.is_some();

        let saved_values = saved.hidden_values();
        for (field, value) in self.hidden_values() {
            if !value.contains(PLACEHOLDER) {
                continue;
            }
            let index = (0..saved_values.len()).find(|index| *value == placeholder(*index));
            match index.map(|index| &saved_values[index]) {
                Some((saved_field, saved_value)) if has_revision && *saved_field == field => {
                    *value = String::clone(saved_value);
                }
                _ => {
                    return Err(Error::Input(format!(
                        "A placeholder in `{field}` stands for no saved value. Leave it as it was, or type the whole value."
                    )));
                }
            }
        }

        if keeps_headers && self.origin() != old_origin {
            return Err(Error::Input(
                "The saved headers were meant for the old address. Type them again, or remove them.".to_owned(),
            ));
        }
        Ok(())
    }

    /// The scheme, host and port of its address. One that has a variable for those is taken whole.
    fn origin(&self) -> Option<String> {
        let url = self.url.as_ref()?;
        Some(Url::parse(url).map_or_else(|_| url.clone(), |parsed| parsed.origin().ascii_serialization()))
    }
}

fn placeholder(index: usize) -> String {
    format!("{PLACEHOLDER}{}", index + 1)
}

/// The fields of a file's `entry` by Longhaul's names, since it may have been written for another client.
fn translated(entry: &Value) -> Map<String, Value> {
    let file = McpFile::parse(&json!({"mcpServers": {"server": entry}}).to_string());
    file.servers.get("server").and_then(Value::as_object).cloned().unwrap_or_default()
}

/// The server `name` in the home's `mcp.json`, with placeholders.
pub fn mcp_definition(runtime: &Runtime, name: &str) -> Result<McpDefinition> {
    let file = read_mcp_file(runtime)?;
    let Some(entry) = file.servers.get(name) else {
        return Err(Error::NotFound(format!("There is no MCP server {name} in mcp.json.")));
    };
    let mut definition = McpDefinition::of(entry);
    for (index, (_, value)) in definition.hidden_values().into_iter().enumerate() {
        *value = placeholder(index);
    }
    Ok(definition)
}

/// Adds the server `name`, or changes it. Every field that is not part of a definition stays as it is.
pub fn define_mcp_server(runtime: &Runtime, name: &str, mut given: McpDefinition) -> Result<()> {
    given.command.take_if(|text| text.trim().is_empty());
    given.url.take_if(|text| text.trim().is_empty());
    if given.command.is_some() == given.url.is_some() {
        return Err(Error::Input("Give either a `command` or a `url`.".to_owned()));
    }

    let in_use = read_mcp_file(runtime)?.servers.get(name).cloned();
    let saved = in_use.as_ref().map(McpDefinition::of).unwrap_or_default();
    if given.revision.is_some() && given.revision != saved.revision {
        return Err(Error::Conflict(format!("{name} has been changed since you opened it. Open it again.")));
    }
    given.restore_from(saved.clone())?;

    change_mcp_servers(runtime, |servers| {
        // An entry that is skipped for a mistake is replaced whole, since keeping the mistake would hide the new one.
        let entry = in_use.as_ref().and(servers.get(name));
        let mut fields = entry.and_then(Value::as_object).cloned().unwrap_or_default();
        write_changes(&mut fields, &saved, &given);
        servers.insert(name.to_owned(), Value::Object(fields));
    })
}

/// Writes only what differs, so that the rest stays as another client may need it.
fn write_changes(fields: &mut Map<String, Value>, saved: &McpDefinition, given: &McpDefinition) {
    if saved.url.is_some() != given.url.is_some() {
        fields.shift_remove("type");
    }

    let old = json!(saved);
    let new = json!(given);
    let empty_values = [Value::Null, json!([]), json!({})];
    for field in FIELDS {
        if old[field] == new[field] {
            continue;
        }
        // The field may stand there under another client's name for it.
        fields.retain(|key, value| !translated(&json!({key.as_str(): value.clone()})).contains_key(field));
        if !empty_values.contains(&new[field]) {
            fields.insert(field.to_owned(), new[field].clone());
        }
    }
}
