//! The parameters of a client's requests. A type's name appears in the error for parameters that do not fit it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::program::Options;

pub(super) fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).context("The parameters are not valid")
}

/// The `_meta` field, which carries the extension's options.
#[derive(Deserialize)]
pub(super) struct Meta<T: Default> {
    #[serde(default)]
    pub(super) longhaul: T,
}

/// For `session/new` and `session/load`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opening {
    pub(super) cwd: PathBuf,
    #[serde(default)]
    pub(super) mcp_servers: Vec<Value>,
    #[serde(rename = "_meta")]
    pub(super) meta: Option<Meta<Options>>,
}

/// For `session/list`.
#[derive(Deserialize)]
pub(super) struct Listing {
    pub(super) cwd: Option<PathBuf>,
    pub(super) cursor: Option<String>,
}

/// For `session/prompt`.
#[derive(Deserialize)]
pub(super) struct Prompt {
    /// Content blocks.
    pub(super) prompt: Vec<Value>,
    #[serde(rename = "_meta")]
    pub(super) meta: Option<Meta<PromptOptions>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PromptOptions {
    pub(super) answer: Option<Answer>,
}

#[derive(Deserialize)]
pub(super) struct Answer {
    pub(super) text: String,
    pub(super) to: Option<u64>,
}

/// For `_longhaul/complete`.
#[derive(Deserialize)]
pub(super) struct Completion {
    pub(super) cwd: PathBuf,
    #[serde(default)]
    pub(super) settings: Vec<String>,
    pub(super) text: String,
}

/// The editor's MCP servers, as the `mcp_servers` setting.
pub(super) fn mcp_servers_flag(servers: &[Value]) -> String {
    let mut by_name = Map::new();
    for server in servers {
        let Some(name) = server["name"].as_str() else { continue };
        let settings = json!({
            "command": server["command"],
            "args": server["args"],
            "env": pairs_as_object(&server["env"]),
            "url": server["url"],
            "headers": pairs_as_object(&server["headers"]),
        });
        by_name.insert(name.to_owned(), settings);
    }
    format!("mcp_servers={}", Value::Object(by_name))
}

/// ACP writes a map as a list of `{"name": …, "value": …}`.
fn pairs_as_object(pairs: &Value) -> Map<String, Value> {
    let mut object = Map::new();
    for pair in pairs.as_array().into_iter().flatten() {
        if let Some(name) = pair["name"].as_str() {
            object.insert(name.to_owned(), pair["value"].clone());
        }
    }
    object
}

/// A prompt's content blocks as one message.
pub(super) fn prompt_text(blocks: &[Value]) -> Result<String> {
    let texts = blocks.iter().map(block_text).collect::<Result<Vec<_>>>()?;
    Ok(texts.join(" "))
}

fn block_text(block: &Value) -> Result<String> {
    match block["type"].as_str() {
        Some("text") => Ok(block["text"].as_str().unwrap_or_default().to_owned()),
        Some("resource_link") => Ok(resource_location(block)),
        Some("resource") => {
            let resource = &block["resource"];
            let location = resource_location(resource);
            match resource["text"].as_str() {
                Some(text) => Ok(format!("\n<file path=\"{location}\">\n{text}\n</file>\n")),
                None => Ok(location),
            }
        }
        _ => bail!("A prompt can hold only text and files. Save an image in the workspace, and name it."),
    }
}

/// A resource's path if it is a file, and otherwise its URI.
fn resource_location(resource: &Value) -> String {
    let uri = resource["uri"].as_str().unwrap_or_default();
    if let Ok(url) = url::Url::parse(uri)
        && let Ok(path) = url.to_file_path()
    {
        return path.display().to_string();
    }
    uri.to_owned()
}
