//! What a hook's reply means, in Longhaul's terms or in Claude Code's. One that is not understood blocks, since it
//! may be a refusal in yet other terms.

use std::mem::discriminant;

use longhaul_core::settings::HookPoint;
use serde_json::Value;

use super::claude_code::Call;

/// The keys that a reply may have, besides those of its input.
const KEYS: [&str; 9] = [
    "block",
    "continue",
    "decision",
    "hookSpecificOutput",
    "reason",
    "stopReason",
    "suppressOutput",
    "systemMessage",
    "terminalSequence",
];
/// The keys that its `hookSpecificOutput` may have.
const SPECIFIC_KEYS: [&str; 9] = [
    "additionalContext",
    "hookEventName",
    "permissionDecision",
    "permissionDecisionReason",
    "sessionTitle",
    "suppressOriginalPrompt",
    "updatedInput",
    "updatedMCPToolOutput",
    "updatedToolOutput",
];

pub(super) fn blocked(point: HookPoint, reason: &str) -> String {
    format!("A {point:?} hook blocked it: {reason}")
}

/// The point's subject as `reply` rewrites it, if it does, or why it blocks. `given` was the hook's input, and `call`
/// the call that it was about.
pub(super) fn read(
    point: HookPoint,
    given: &Value,
    call: Option<&Call>,
    reply: &Value,
) -> Result<Option<Value>, String> {
    if let Some(reason) = refusal(point, reply) {
        return Err(blocked(point, &reason));
    }
    // There is nothing to let through, and such a hook often prints what some web service has answered.
    if point == HookPoint::Notification {
        return Ok(None);
    }

    let failed = |problem: String| format!("A {point:?} hook failed: {problem}");
    if let Some(key) = unknown_key(given, reply) {
        return Err(failed(format!("its reply has `{key}`, which Longhaul does not know")));
    }
    let subject = point.subject();
    let rewritten = new_subject(point, &given[subject], call, reply).map_err(failed)?;
    if let Some(new) = &rewritten
        && discriminant(new) != discriminant(&given[subject])
    {
        return Err(failed(format!("its `{subject}` is not of the kind that it was given")));
    }
    Ok(rewritten)
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The reason that `reply` gives for blocking, if it blocks.
fn refusal(point: HookPoint, reply: &Value) -> Option<String> {
    if !matches!(reply["block"], Value::Null | Value::Bool(false)) {
        return Some(as_text(&reply["block"]));
    }
    // At `Stop`, to block means that the agent goes on, which is the opposite of what this asks for.
    if reply["continue"] == false && point != HookPoint::Stop {
        return Some(as_text(&reply["stopReason"]));
    }

    let specific = &reply["hookSpecificOutput"];
    let decisions = [
        (&reply["decision"], &reply["reason"]),
        (&specific["permissionDecision"], &specific["permissionDecisionReason"]),
    ];
    for (decision, reason) in decisions {
        match as_text(decision).as_str() {
            "" | "allow" | "approve" => {}
            "ask" | "defer" => return Some(format!("it wants the user to decide. {}", as_text(reason))),
            _ => return Some(as_text(reason)),
        }
    }
    None
}

fn unknown_key<'a>(given: &Value, reply: &'a Value) -> Option<&'a str> {
    // A filter such as `sed` prints all that it was given.
    let at_top = keys_of(reply).find(|key| !KEYS.contains(key) && given.get(*key).is_none());
    at_top.or_else(|| keys_of(&reply["hookSpecificOutput"]).find(|key| !SPECIFIC_KEYS.contains(key)))
}

fn keys_of(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str)
}

/// What `reply` puts in place of the `old` subject, if anything.
fn new_subject(point: HookPoint, old: &Value, call: Option<&Call>, reply: &Value) -> Result<Option<Value>, String> {
    let own = &reply[point.subject()];
    if !own.is_null() {
        return Ok(Some(own.clone()));
    }

    let specific = &reply["hookSpecificOutput"];
    if let Some(call) = call
        && point == HookPoint::PreToolUse
        && !specific["updatedInput"].is_null()
    {
        return match call.updated_arguments(old, &specific["updatedInput"]) {
            Some(arguments) => Ok(Some(arguments)),
            None => Err("`updatedInput` cannot be applied to this tool".to_owned()),
        };
    }

    let Some(old) = old.as_str() else { return Ok(None) };
    let output = specific.get("updatedToolOutput").or(specific.get("updatedMCPToolOutput"));
    let mut text = match output {
        Some(output) => as_text(output),
        None => old.to_owned(),
    };
    if let Some(context) = specific["additionalContext"].as_str() {
        text = format!("{text}\n\n{context}");
    }
    if text == old { Ok(None) } else { Ok(Some(Value::String(text))) }
}
