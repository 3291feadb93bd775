//! Which of a workspace's own settings apply before the user has trusted it.
//!
//! The list is of what is harmless, so a setting that is added later needs trust until it is put here. Any other
//! setting is a request, written as `KEY = VALUE`.

use serde_json::{Map, Value};

use crate::secrets::{has_password, is_secret_name};

/// The keys under `model` that choose no model, no server and no price.
const TUNING: [&str; 7] =
    ["first_token_timeout", "prompt", "request_timeout", "stall_timeout", "temperature", "tool_choice", "tool_mode"];

/// The settings that hold a run back, and yet need trust.
const GUARDS: [&str; 4] = ["hooks", "until", "allowed_tools", "budget"];

/// Removes from `layer` what would choose a model or an address, start a program or widen rights, and returns that as
/// requests. `own` is the user's own settings, with the defaults filled in.
pub(super) fn withhold(layer: &mut Map<String, Value>, own: &Value) -> Vec<String> {
    let mut requests = Vec::new();
    sift(layer, own, &[], &mut requests);
    requests
}

fn sift(fields: &mut Map<String, Value>, own: &Value, above: &[&str], requests: &mut Vec<String>) {
    fields.retain(|key, value| {
        let path = [above, &[key.as_str()]].concat();
        if let Value::Object(inner) = value {
            sift(inner, &own[key], &path, requests);
            return !inner.is_empty();
        }
        if is_harmless(&path, value, &own[key]) {
            return true;
        }
        requests.push(request(&path.join("."), &value.to_string(), names_a_secret(&path)));
        false
    });
}

fn is_harmless(path: &[&str], value: &Value, own: &Value) -> bool {
    if value == own && !own.is_null() {
        return true;
    }
    match path {
        ["context" | "retry" | "give_up" | "hidden" | "reload_every", ..] => true,
        ["rules", "deny"] | ["shell", "timeout" | "background_timeout"] => true,
        // Spending has a limit even where the user has set none.
        ["budget", "cost"] if own.is_null() => is_at_most(value, &super::CostLimit::DEFAULT.get().into()),
        ["budget", "cost"] => own == "unlimited" || is_at_most(value, own),
        ["budget", "requests" | "tokens" | "time"] => own.is_null() || is_at_most(value, own),
        ["approve"] => value == "read-only",
        ["model", key] => TUNING.contains(key),
        _ => false,
    }
}

fn is_at_most(value: &Value, limit: &Value) -> bool {
    match (value.as_f64(), limit.as_f64()) {
        (Some(value), Some(limit)) => value <= limit,
        _ => false,
    }
}

fn names_a_secret(path: &[&str]) -> bool {
    // The name of a server or a model is the file's to choose, and must not hide its command.
    let names = match path {
        ["mcp_servers" | "models" | "providers", _, rest @ ..] => rest,
        _ => path,
    };
    names.iter().any(|name| *name == "headers" || (*name != "key_env" && is_secret_name(name)))
}

/// A secret is shown as its digest, which lets a change be noticed.
fn request(key: &str, value: &str, is_secret: bool) -> String {
    if is_secret {
        let digest = blake3::hash(value.as_bytes()).to_hex();
        return format!("{key} = [secret] #{}", &digest[..12]);
    }
    format!("{key} = {value}")
}

/// The request of a variable in a workspace's `.env`.
pub fn variable_request(name: &str, value: &str, is_key: bool) -> String {
    request(name, value, is_key || has_password(value))
}

/// The dotted key of a request, and its value.
pub fn split_request(request: &str) -> (&str, &str) {
    request.split_once(" = ").unwrap_or((request, ""))
}

/// The path and the value of the setting, if `request` is for one of the guards.
pub(super) fn guard(request: &str) -> Option<(Vec<&str>, Value)> {
    let (key, value) = split_request(request);
    let path = Vec::from_iter(key.split('.'));
    if !GUARDS.contains(&path[0]) {
        return None;
    }
    Some((path, serde_json::from_str(value).ok()?))
}
