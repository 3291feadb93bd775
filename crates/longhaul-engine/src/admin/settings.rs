//! Changing the home's settings and its list of MCP servers.

use indexmap::IndexMap;
use longhaul_core::settings::{McpFile, McpServer};
use serde_json::{Map, Value, json};

use crate::config::settings_file::SettingsFile;
use crate::disk::{read_if_there, write_atomically};
use crate::infiagent::Import;
use crate::{Error, Result, Runtime};

pub(super) const MCP_FILE: &str = "mcp.json";

/// The settings file of the home.
pub fn settings_file(runtime: &Runtime) -> SettingsFile {
    SettingsFile::of_home(&runtime.services.home)
}

/// Adds, replaces or removes a server in the home's `mcp.json`. Returns whether it was there.
pub fn set_mcp_server(runtime: &Runtime, name: &str, server: Option<McpServer>) -> Result<bool> {
    let earlier = change_mcp_servers(runtime, |servers| match server {
        Some(server) => servers.insert(name.to_owned(), without_defaults(&server)),
        None => servers.shift_remove(name),
    })?;
    Ok(earlier.is_some())
}

/// Applies `change` to the servers as they are written in the home's `mcp.json`.
pub(super) fn change_mcp_servers<T>(runtime: &Runtime, change: impl FnOnce(&mut Map<String, Value>) -> T) -> Result<T> {
    let file = runtime.services.home.path.join(MCP_FILE);
    let source = read_if_there(&file)?;
    let source = if source.trim().is_empty() { "{}" } else { &source };
    let Ok(mut document @ Value::Object(_)) = serde_json::from_str(source) else {
        let problem = "has comments or mistakes, and rewriting it would lose them. Edit it by hand";
        return Err(Error::Input(format!("{} {problem}.", file.display())));
    };

    let list = match McpFile::section_of(&document) {
        Some(section) => &mut document[section],
        None => &mut document,
    };
    let mut servers = list.as_object().cloned().unwrap_or_default();
    let outcome = change(&mut servers);
    *list = Value::Object(servers);

    write_atomically(&file, &format!("{document:#}\n"))?;
    Ok(outcome)
}

/// The names of the servers in the home's `mcp.json`.
pub fn listed_mcp_servers(runtime: &Runtime) -> Result<Vec<String>> {
    Ok(read_mcp_file(runtime)?.servers.keys().cloned().collect())
}

pub(super) fn read_mcp_file(runtime: &Runtime) -> Result<McpFile> {
    let source = read_if_there(&runtime.services.home.path.join(MCP_FILE))?;
    Ok(McpFile::parse(&source))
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
