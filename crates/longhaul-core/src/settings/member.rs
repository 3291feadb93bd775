//! The settings of a server's member: what they inherit from the admin, and what they may choose themselves.
//!
//! Both lists are of what is allowed, so a setting that is added later is the admin's alone until it is put here.

use serde_json::Value;

use crate::system::is_name;

/// Whether the admin's value of the dotted `key` holds for members too.
pub(super) fn inherits(key: &str, shares_keys: bool) -> bool {
    let path = Vec::from_iter(key.split('.'));
    let is_secret = |name: &&str| ["api_key", "headers", "extra_body"].contains(name);
    match path[..] {
        _ if !shares_keys && path.iter().any(is_secret) => false,
        ["model" | "models" | "providers" | "tiers" | "roles" | "fallback" | "subagent_model", ..] => true,
        [
            "retry" | "context" | "budget" | "rules" | "snapshots" | "concurrency" | "max_depth" | "allowed_tools",
            ..,
        ] => true,
        ["shell", key] => key != "pass_env",
        ["sandbox", "network" | "readable"] => true,
        ["web", key] => key != "allow_private",
        _ => false,
    }
}

/// Refuses a setting that could start a program, name an address or a file, or get round the member's budget.
pub(super) fn check(key: &str, value: &Value) -> Result<(), String> {
    const TUNING: [&str; 11] = [
        "id",
        "api_key",
        "cache",
        "context_window",
        "max_output",
        "prompt",
        "reasoning_effort",
        "stall_timeout",
        "temperature",
        "tool_mode",
        "vision",
    ];
    let text = value.to_string();
    let is_allowed = match Vec::from_iter(key.split('.'))[..] {
        _ if text.contains("\"local:") || text.contains("\"script:") => false,
        // What these cost is seldom known.
        ["roles", "draw" | "transcribe"] => false,
        ["context" | "give_up" | "tiers" | "roles" | "fallback" | "subagent_model" | "budget", ..] => true,
        ["approve" | "agent"] | ["rules", "allow"] | ["web", "allow" | "api_key"] => true,
        ["rules", "deny"] => !value.is_null(),
        ["system"] => value.is_null() || value.as_str().is_some_and(is_name),
        ["model", key] | ["models", _, key] if TUNING.contains(&key) => true,
        ["providers", _, "api_key"] => true,
        // Taking a model's address away leads only to a preset's.
        ["model", "base_url" | "api" | "headers"] => value.is_null(),
        _ => false,
    };
    if is_allowed { Ok(()) } else { Err(format!("Only the server's admin can set {key} to that.")) }
}
