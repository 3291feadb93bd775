//! Events without their content, so that they are safe to share.

use longhaul_core::public::Event;
use longhaul_core::system::{System, TOOLS};
use serde_json::{Value, json};

/// Only these fields are copied, so a new field stays out of traces until somebody adds it here.
const METADATA: [&str; 13] = [
    "type",
    "run",
    "seq",
    "time",
    "agent",
    "role",
    "kind",
    "ok",
    "answer",
    "status",
    "usage",
    "elapsed_ms",
    "degraded",
];
/// Of these fields, only the length is kept.
const CONTENT: [&str; 3] = ["text", "output", "result"];

pub(super) fn redact(event: &Event, system: &System) -> Value {
    let whole = json!(event);
    let mut kept = json!({});
    for name in METADATA {
        if let Some(value) = whole.get(name) {
            kept[name] = value.clone();
        }
    }

    // A name that the model made up is content, and so is the path of a local model.
    if let Some(tool) = whole["tool"].as_str() {
        let is_known = TOOLS.is_built_in(tool) || system.agents.contains_key(tool);
        let tool = if is_known { tool } else { "unknown" };
        kept["tool"] = json!(tool);
    }
    let is_known_agent = event.agent.as_ref().is_some_and(|name| system.agents.contains_key(name));
    if event.instance.is_some() && !is_known_agent {
        kept["agent"] = json!("helper");
    }
    if let Some(model) = whole["model"].as_str() {
        let model = match model.split_once(':') {
            Some((kind @ ("local" | "script"), _)) => kind,
            _ => model,
        };
        kept["model"] = json!(model);
    }

    if let Some(text) = CONTENT.iter().find_map(|name| whole[name].as_str()) {
        kept["bytes"] = json!(text.len());
    }
    kept
}
