//! Which of a workspace's own settings apply before the user has trusted it.
//!
//! The table in `keys.rs` says which are harmless. Any other setting is a request, written as `KEY = VALUE`.

use serde_json::{Map, Value};

use super::keys::{self, Proposal};
use super::secrecy::is_kept_from_view;
use crate::secrets::has_password;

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
        requests.push(request(&path.join("."), &value.to_string(), is_written_as_digest(&path)));
        false
    });
}

fn is_harmless(path: &[&str], value: &Value, own: &Value) -> bool {
    if value == own && !own.is_null() {
        return true;
    }
    (keys::rules_for(path).is_harmless)(&Proposal { path, value, own })
}

/// Grants hold requests as text, so a change to this takes back the trust that users have given.
fn is_written_as_digest(path: &[&str]) -> bool {
    // These two hold no key, but are named as if they did, and existing grants have their digests.
    is_kept_from_view(path) || matches!(path, ["shell", "pass_env"] | [.., "first_token_timeout"])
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
    let path: Vec<&str> = key.split('.').collect();
    if !keys::rules_for(&path).is_guard {
        return None;
    }
    Some((path, serde_json::from_str(value).ok()?))
}
