//! Which of a workspace's own settings apply before the user has trusted it.
//!
//! The list is of what is harmless, so a setting that is added later needs trust until it is put here.

use serde_json::{Map, Value};

const TUNING: [&str; 21] = [
    "id",
    "api",
    "api_key",
    "cache",
    "context_window",
    "dialect",
    "extra_body",
    "first_token_timeout",
    "headers",
    "local",
    "max_output",
    "output_limit",
    "prompt",
    "reasoning",
    "reasoning_effort",
    "request_timeout",
    "stall_timeout",
    "temperature",
    "tool_choice",
    "tool_mode",
    "vision",
];

/// Removes from `layer` what would start a program, widen rights or redirect a key, and returns that as
/// `KEY = VALUE`. `lower` is the user's own settings.
pub(super) fn withhold(layer: &mut Map<String, Value>, lower: &Value) -> Vec<String> {
    fn sift(
        fields: &mut Map<String, Value>,
        lower: &Value,
        path: &[&str],
        has_baggage: bool,
        withheld: &mut Vec<String>,
    ) {
        // An address may come with a key of its own, as long as nothing of the user's would go along.
        let brings_own_key = fields.contains_key("api_key") && !has_baggage;
        fields.retain(|key, value| {
            let path = [path, &[key.as_str()]].concat();
            if let Value::Object(inner) = value {
                sift(inner, &lower[key], &path, has_baggage, withheld);
                return !inner.is_empty();
            }
            let is_safe = is_harmless(&path, value, lower[key].is_null(), brings_own_key);
            // The name of a server or a model is the file's to choose, and must not hide its command.
            let mut names =
                path.iter().skip(if matches!(path[0], "mcp_servers" | "models" | "providers") { 2 } else { 0 });
            let is_secret =
                names.any(|name| *name == "headers" || (*name != "key_env" && crate::secrets::is_secret_name(name)));
            withheld.extend((!is_safe).then(|| {
                // The digest lets a change be noticed.
                let digest = || format!("[secret] #{}", &blake3::hash(value.to_string().as_bytes()).to_hex()[..12]);
                format!("{} = {}", path.join("."), if is_secret { digest() } else { value.to_string() })
            }));
            is_safe
        });
    }
    let mut withheld = Vec::new();
    let has_baggage = super::flatten(lower).keys().any(|key| key.contains(".headers.") || key.contains(".extra_body."));
    sift(layer, lower, &[], has_baggage, &mut withheld);
    withheld
}

fn is_harmless(path: &[&str], value: &Value, is_unset: bool, brings_own_key: bool) -> bool {
    let text = value.to_string();
    if text.contains("\"local:") || text.contains("\"script:") {
        return false;
    }
    match path {
        ["context" | "retry" | "give_up" | "tiers" | "roles" | "fallback" | "hidden" | "reload_every", ..] => true,
        ["rules", "deny"] | ["shell", "timeout" | "background_timeout"] => true,
        ["system" | "agent" | "subagent_model"] => true,
        // Any amount takes the place of the default limit.
        ["budget", "cost"] => is_unset && value.as_f64().is_some_and(|cost| cost <= super::CostLimit::DEFAULT.get()),
        ["budget", _] => is_unset,
        ["approve"] => value == "read-only" || (value == "ask" && is_unset),
        ["model", "base_url"] | ["models", _, "base_url"] => brings_own_key,
        ["model", key, ..] | ["models", _, key, ..] => TUNING.contains(key),
        _ => false,
    }
}
