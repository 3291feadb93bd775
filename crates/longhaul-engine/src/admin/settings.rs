//! Changing the home's settings and its list of MCP servers.

use longhaul_core::settings::McpServer;
use serde_json::{Value, json};

use crate::config::settings_file::SettingsFile;
use crate::disk::{read_if_there, write_whole};
use crate::infiagent::Import;
use crate::{Result, Runtime};

/// The settings file of the home.
pub fn settings_file(runtime: &Runtime) -> SettingsFile {
    SettingsFile::of_home(&runtime.services.home)
}

/// Adds, replaces or removes a server in the home's `mcp.json`. Returns whether it was there.
pub fn set_mcp_server(runtime: &Runtime, name: &str, server: Option<McpServer>) -> Result<bool> {
    let (file, mut whole) = (runtime.services.home.path.join("mcp.json"), mcp_file(runtime)?);
    let section =
        if whole.get("servers").is_some() && whole.get("mcpServers").is_none() { "servers" } else { "mcpServers" };
    let mut servers = whole[section].as_object().cloned().unwrap_or_default();
    let was_there = match server {
        Some(server) => servers.insert(name.to_owned(), Value::from_iter(set_fields(&json!(server)))),
        None => servers.shift_remove(name),
    };
    whole[section] = servers.into();
    write_whole(&file, &format!("{whole:#}\n")).map(|()| was_there.is_some())
}

/// The names of the servers in the home's `mcp.json`.
pub fn listed_mcp_servers(runtime: &Runtime) -> Result<Vec<String>> {
    let whole = mcp_file(runtime)?;
    let servers = whole.get("mcpServers").or(whole.get("servers")).and_then(Value::as_object);
    Ok(servers.into_iter().flatten().map(|(name, _)| name.clone()).collect())
}

fn mcp_file(runtime: &Runtime) -> Result<Value> {
    let file = runtime.services.home.path.join("mcp.json");
    let whole: Option<serde_json::Map<_, _>> = longhaul_core::yaml::parse("mcp.json", &read_if_there(&file)?)?;
    Ok(whole.unwrap_or_default().into())
}

fn set_fields(object: &Value) -> impl Iterator<Item = (String, Value)> {
    let is_set = |value: &Value| ![Value::Null, json!(false), json!([]), json!({})].contains(value);
    object.as_object().cloned().into_iter().flatten().filter(move |(_, value)| is_set(value))
}

/// Saves `import` in the home, and returns the keys. A different value that is there stays, unless it `replaces`.
pub fn import(runtime: &Runtime, import: &mut Import, replaces: bool) -> Result<Vec<String>> {
    let file = settings_file(runtime);
    let (kept, listed) = (file.conflicts(&import.settings)?, listed_mcp_servers(runtime)?);
    for key in kept.iter().filter(|_| !replaces) {
        import.settings.shift_remove(key);
        import.skip(format!("{key}: you have set it otherwise; --force replaces it"));
    }
    if import.settings.contains_key("tiers.default")
        && file.conflicts(&[("model.id".to_owned(), String::new())].into())?.len() == 1
    {
        import.skip("tiers.default: your own model.id goes first; remove that to use the imported model".to_owned());
    }
    file.set(import.settings.iter().map(|(key, value)| (key.as_str(), value.as_str())))?;
    let mut keys = Vec::from_iter(import.settings.keys().cloned());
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
