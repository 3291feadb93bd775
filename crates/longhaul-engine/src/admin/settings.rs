//! Changing the home's settings and its list of MCP servers.

use indexmap::IndexMap;
use longhaul_core::settings::McpServer;
use longhaul_core::yaml;
use serde_json::{Map, Value, json};

use crate::config::settings_file::SettingsFile;
use crate::disk::{read_if_there, write_atomically};
use crate::infiagent::Import;
use crate::{Result, Runtime};

const MCP_FILE: &str = "mcp.json";

/// The settings file of the home.
pub fn settings_file(runtime: &Runtime) -> SettingsFile {
    SettingsFile::of_home(&runtime.services.home)
}

/// Adds, replaces or removes a server in the home's `mcp.json`. Returns whether it was there.
pub fn set_mcp_server(runtime: &Runtime, name: &str, server: Option<McpServer>) -> Result<bool> {
    let mut document = read_mcp_file(runtime)?;
    let section = servers_section(&document);
    let mut servers = document[section].as_object().cloned().unwrap_or_default();
    let earlier = match server {
        Some(server) => servers.insert(name.to_owned(), without_defaults(&server)),
        None => servers.shift_remove(name),
    };
    document[section] = Value::Object(servers);

    write_atomically(&runtime.services.home.path.join(MCP_FILE), &format!("{document:#}\n"))?;
    Ok(earlier.is_some())
}

/// The names of the servers in the home's `mcp.json`.
pub fn listed_mcp_servers(runtime: &Runtime) -> Result<Vec<String>> {
    let document = read_mcp_file(runtime)?;
    let Some(servers) = document[servers_section(&document)].as_object() else { return Ok(Vec::new()) };
    Ok(servers.keys().cloned().collect())
}

/// Always an object, which is empty if there is no file.
fn read_mcp_file(runtime: &Runtime) -> Result<Value> {
    let source = read_if_there(&runtime.services.home.path.join(MCP_FILE))?;
    let document: Option<Map<String, Value>> = yaml::parse(MCP_FILE, &source)?;
    Ok(Value::Object(document.unwrap_or_default()))
}

/// Programs that write such files have two names for the list of servers.
fn servers_section(document: &Value) -> &'static str {
    if document.get("servers").is_some() && document.get("mcpServers").is_none() { "servers" } else { "mcpServers" }
}

/// The server as JSON, with only the fields that say something.
fn without_defaults(server: &McpServer) -> Value {
    let defaults = [Value::Null, json!(false), json!([]), json!({})];
    let mut entry = json!(server);
    if let Some(fields) = entry.as_object_mut() {
        fields.retain(|_, value| !defaults.contains(value));
    }
    entry
}

/// Saves `import` in the home, and returns the keys. A different value that is there stays, unless it `replaces`.
pub fn import(runtime: &Runtime, import: &mut Import, replaces: bool) -> Result<Vec<String>> {
    let file = settings_file(runtime);
    let conflicts = file.conflicts(&import.settings)?;
    let listed = listed_mcp_servers(runtime)?;

    if !replaces {
        for key in &conflicts {
            import.settings.shift_remove(key);
            import.skip(format!("{key}: you have set it otherwise; --force replaces it"));
        }
    }
    if import.settings.contains_key("tiers.default") && sets_model_id(&file)? {
        import.skip("tiers.default: your own model.id goes first; remove that to use the imported model".to_owned());
    }
    file.set(import.settings.iter().map(|(key, value)| (key.as_str(), value.as_str())))?;

    let mut keys: Vec<String> = import.settings.keys().cloned().collect();
    for (name, server) in std::mem::take(&mut import.servers) {
        if listed.contains(&name) && !replaces {
            import.skip(format!("mcp_servers.{name}: you have one of that name; --force replaces it"));
        } else {
            set_mcp_server(runtime, &name, Some(server))?;
            keys.push(format!("mcp_servers.{name}"));
        }
    }
    Ok(keys)
}

/// It does if unsetting the key would change the file.
fn sets_model_id(file: &SettingsFile) -> Result<bool> {
    let unset = IndexMap::from([("model.id".to_owned(), String::new())]);
    Ok(!file.conflicts(&unset)?.is_empty())
}
