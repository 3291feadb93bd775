//! Settings as a journal stores them: only what differs from the defaults.
//!
//! So a new setting appears only in the journals of the runs that use it.

use std::sync::LazyLock;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Settings;

/// Stands for every name that the user can give a server. A model's section leaves out what is not set by itself.
const ANY_NAME: &str = "*";

static DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    let mut settings = Settings::default();
    settings.mcp_servers.entry(ANY_NAME.to_owned()).or_default();
    json!(settings)
});

pub(crate) fn without_defaults<S: Serializer>(settings: &Settings, serializer: S) -> Result<S::Ok, S::Error> {
    let mut tree = json!(settings);
    remove_defaults(&mut tree, &DEFAULTS);
    tree.serialize(serializer)
}

fn remove_defaults(tree: &mut Value, defaults: &Value) {
    let Value::Object(fields) = tree else { return };
    if let Some(for_any_name) = defaults.get(ANY_NAME) {
        for section in fields.values_mut() {
            remove_defaults(section, for_any_name);
        }
        return;
    }
    fields.retain(|name, value| {
        let Some(default) = defaults.get(name) else { return true };
        if !default.is_object() {
            return value != default;
        }
        remove_defaults(value, default);
        *value != json!({})
    });
}
