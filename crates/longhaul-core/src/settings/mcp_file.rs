//! The lists of MCP servers that other clients write, such as `.mcp.json`.

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value, json};

use super::McpServer;
use super::broken_file::{guess_keys, with_guessed_keys};
use super::placeholders::hide;
use crate::yaml::YamlError;

/// The names under which clients keep the list.
const SECTIONS: [&str; 2] = ["mcpServers", "servers"];

/// What can be used of such a file. A mistake in it costs only the servers that it concerns.
#[derive(Debug, Default)]
pub struct McpFile {
    /// By name, with Longhaul's keys. What only another client knows of is left out.
    pub servers: Map<String, Value>,
    /// What is skipped, and why. They quote no value, since one may be a key.
    pub problems: Vec<String>,
}

impl McpFile {
    pub fn parse(source: &str) -> Self {
        let document = match jsonc_parser::parse_to_serde_value::<Value>(source, &ParseOptions::default()) {
            Ok(document) => document,
            Err(error) => return Self::skipped(format!("it is not JSON at line {}", error.line_display())),
        };
        let mut file = Self::default();
        match Self::list_in(&document) {
            Value::Null => {}
            Value::Object(entries) => {
                for (name, entry) in entries.iter().filter(|(name, _)| !is_other_section(name)) {
                    file.add(name, entry);
                }
            }
            _ => return Self::skipped("`mcpServers` is not an object".to_owned()),
        }
        file
    }

    /// `broken`, which need not be JSON, with a placeholder for each word that may be a key.
    pub fn with_placeholders(broken: &str) -> String {
        hide(broken, guess_keys(broken))
    }

    /// `mended`, with the hidden words of `broken` put back.
    pub fn with_keys(origin: &str, mended: &str, broken: &str) -> Result<String, YamlError> {
        with_guessed_keys(origin, mended, broken, &guess_keys(mended))
    }

    /// The key under which `document` lists its servers. `None` if they stand at its top.
    pub fn section_of(document: &Value) -> Option<&'static str> {
        let section = SECTIONS.into_iter().find(|section| document.get(section).is_some());
        let has_servers_at_top = document.as_object().is_some_and(|entries| entries.values().any(Value::is_object));
        if section.is_none() && !has_servers_at_top && !document.is_array() { Some(SECTIONS[0]) } else { section }
    }

    fn list_in(document: &Value) -> &Value {
        Self::section_of(document).map_or(document, |section| &document[section])
    }

    /// The servers as settings.
    pub fn as_yaml(&self) -> String {
        let servers = if self.servers.is_empty() { None } else { Some(&self.servers) };
        // VS Code and Cursor write a variable in this way.
        json!({"mcp_servers": servers}).to_string().replace("${env:", "${")
    }

    fn skipped(reason: String) -> Self {
        Self { problems: vec![format!("All its servers are skipped, since {reason}.")], ..Self::default() }
    }

    fn add(&mut self, name: &str, entry: &Value) {
        let Value::Object(fields) = entry else {
            return self.problems.push(format!("The server {name} is skipped, since it is not an object."));
        };
        let mut server = Map::new();
        for (key, value) in fields.iter().filter_map(|(key, value)| translate_field(key, value)) {
            if serde_json::from_value::<McpServer>(json!({key: value})).is_err() {
                return self.problems.push(format!("The server {name} is skipped, since its `{key}` is not valid."));
            }
            server.insert(key.to_owned(), value);
        }
        self.servers.insert(name.to_owned(), Value::Object(server));
    }
}

/// These may stand beside servers that are at the top of a file.
fn is_other_section(name: &str) -> bool {
    matches!(name, "$schema" | "inputs")
}

/// The key and the value that a field of another client's server has here, if it has a meaning here.
fn translate_field<'a>(key: &'a str, value: &Value) -> Option<(&'a str, Value)> {
    match (key, value) {
        (_, Value::Null) => None,
        ("enabled", Value::Bool(false)) => Some(("disabled", Value::Bool(true))),
        ("args", Value::Array(items)) => Some((key, items.iter().map(as_text).collect())),
        ("env" | "headers", Value::Object(fields)) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            Some((key, given.map(|(name, value)| (name.clone(), as_text(value))).collect()))
        }
        ("serverUrl" | "httpUrl" | "baseUrl", _) => Some(("url", value.clone())),
        ("oauth" | "auth", Value::Object(fields)) => translate_oauth(fields).map(|oauth| ("oauth", oauth)),
        ("autoApprove" | "alwaysAllow", Value::Array(_)) => Some(("allow", value.clone())),
        // As a number it is seconds to some clients, and milliseconds to others.
        ("timeout", Value::Number(_)) => None,
        (
            "command" | "args" | "env" | "cwd" | "url" | "headers" | "type" | "disabled" | "allow" | "timeout"
            | "startup_timeout",
            _,
        ) => Some((key, value.clone())),
        _ => None,
    }
}

/// The `oauth` of Claude Code and Gemini CLI, or the `auth` of Cursor. `None` if nothing in it has a meaning here.
fn translate_oauth(fields: &Map<String, Value>) -> Option<Value> {
    let mut oauth = Map::new();
    for (key, value) in fields {
        let (own_key, own_value) = match (key.as_str(), value) {
            (_, Value::Null) => continue,
            ("client_id" | "clientId" | "CLIENT_ID", _) => ("client_id", as_text(value)),
            ("client_secret" | "clientSecret" | "CLIENT_SECRET", _) => ("client_secret", as_text(value)),
            ("scopes" | "scope", Value::String(scopes)) => ("scopes", scopes.split_whitespace().collect::<Value>()),
            ("scopes", _) => ("scopes", value.clone()),
            ("redirect_uri" | "redirectUri", _) => ("redirect_uri", value.clone()),
            ("callbackPort", Value::Number(port)) => {
                ("redirect_uri", json!(format!("http://localhost:{port}/callback")))
            }
            _ => continue,
        };
        oauth.insert(own_key.to_owned(), own_value);
    }
    if oauth.is_empty() { None } else { Some(Value::Object(oauth)) }
}

/// Other clients also take numbers and booleans where text is meant.
fn as_text(value: &Value) -> Value {
    if value.is_string() { value.clone() } else { Value::String(value.to_string()) }
}
