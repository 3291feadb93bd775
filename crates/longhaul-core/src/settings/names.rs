//! Which names are those of settings, so that a misspelt one can be told from them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::Value;

use super::Settings;
use super::tree::nested;

/// Below these, users choose the names or write free text.
pub(super) const FREE_SECTIONS: [&str; 5] = ["body", "extra_body", "goal", "hooks", "until"];

static NAMES: LazyLock<BTreeSet<String>> =
    LazyLock::new(|| every_key(&[]).iter().flat_map(|key| key.split('.')).map(str::to_owned).collect());

/// Whether `name` is part of some setting's dotted key.
pub(super) fn is_setting_name(name: &str) -> bool {
    NAMES.contains(name)
}

/// The keys at or below `path`. Serde lists a section's keys when it is given one that it does not know.
pub(super) fn every_key(path: &[&str]) -> Vec<String> {
    if let ["models" | "providers" | "mcp_servers" | "notify"] = path {
        return every_key(&[path[0], "NAME"]);
    }
    let probe = nested(&[path, &["?"]].concat(), Value::Null);
    let refusal = serde_json::from_value::<Settings>(probe.into()).err().map(|error| error.to_string());
    let Some(expected) = refusal.as_deref().and_then(|refusal| refusal.strip_prefix("unknown field `?`")) else {
        return vec![path.join(".")];
    };
    let names = expected.split('`').skip(1).step_by(2).filter(|name| *name != "mcpServers");
    names.flat_map(|name| every_key(&[path, &[name]].concat())).collect()
}
