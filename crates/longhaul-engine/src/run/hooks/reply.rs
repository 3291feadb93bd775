//! What a hook's reply means, in Longhaul's terms or in Claude Code's. One that is not understood blocks, since it
//! may be a refusal in yet other terms.

use longhaul_core::settings::HookPoint;
use serde_json::Value;

use super::claude_code::Call;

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

/// The point's subject as `reply` rewrites it, if it does, or why it blocks. The hook was `given` that, about `call`.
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
    let rewritten = rewritten(point, &given[subject], call, reply).map_err(failed)?;
    if rewritten.as_ref().is_some_and(|new| std::mem::discriminant(new) != std::mem::discriminant(&given[subject])) {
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

fn refusal(point: HookPoint, reply: &Value) -> Option<String> {
    if !matches!(reply["block"], Value::Null | Value::Bool(false)) {
        return Some(as_text(&reply["block"]));
    }
    // To block a stop would be to go on.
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
    let keys = |object: &'a Value| object.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str);
    // A filter such as `sed` prints all that it was given.
    let at_top = keys(reply).find(|key| !KEYS.contains(key) && given.get(*key).is_none());
    at_top.or_else(|| keys(&reply["hookSpecificOutput"]).find(|key| !SPECIFIC_KEYS.contains(key)))
}

fn rewritten(point: HookPoint, old: &Value, call: Option<&Call>, reply: &Value) -> Result<Option<Value>, String> {
    let own = &reply[point.subject()];
    if !own.is_null() {
        return Ok(Some(own.clone()));
    }
    let specific = &reply["hookSpecificOutput"];
    if let Some(call) = call
        && point == HookPoint::PreToolUse
        && !specific["updatedInput"].is_null()
    {
        let arguments = call.updated_arguments(old, &specific["updatedInput"]);
        return arguments.map(Some).ok_or_else(|| "`updatedInput` cannot be applied to this tool".to_owned());
    }
    let Some(old) = old.as_str() else { return Ok(None) };
    let output = specific.get("updatedToolOutput").or(specific.get("updatedMCPToolOutput"));
    let mut text = output.map_or_else(|| old.to_owned(), as_text);
    if let Some(context) = specific["additionalContext"].as_str() {
        text = format!("{text}\n\n{context}");
    }
    if text == old { Ok(None) } else { Ok(Some(Value::String(text))) }
}
