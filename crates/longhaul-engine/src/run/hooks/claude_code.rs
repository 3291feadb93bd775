//! A hook's input in the words of Claude Code, so that a hook which was written for that finds what it looks for.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use longhaul_core::settings::HookPoint;
use longhaul_core::yaml;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const FILE_PATH: &str = "file_path";

/// `data/claude-code-tools.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    tools: BTreeMap<String, Vec<Counterpart>>,
    synonyms: BTreeMap<String, String>,
}

/// A tool of Claude Code's that one of Longhaul's is shown as. The data file explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Counterpart {
    name: String,
    input: BTreeMap<String, String>,
    each: Option<String>,
    #[serde(default)]
    stand_in: bool,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let source = include_str!("../../../data/claude-code-tools.yaml");
    yaml::parse("claude-code-tools.yaml", source).expect("the built-in list is valid")
});

/// The names of Claude Code's tools that a hook can be for.
pub(super) fn tool_names() -> Vec<&'static str> {
    let counterparts = TABLE.tools.values().flatten().map(|counterpart| counterpart.name.as_str());
    counterparts.chain(TABLE.synonyms.keys().map(String::as_str)).collect()
}

/// The name under which calls of Claude Code's tool `name` are shown.
pub(super) fn usual_name(name: &str) -> &str {
    TABLE.synonyms.get(name).map_or(name, String::as_str)
}

/// A call as Claude Code would have made it.
pub(super) struct Call {
    pub(super) name: String,
    pub(super) input: Value,
    /// `None` for a tool that is shown as it is, such as an MCP server's.
    counterpart: Option<&'static Counterpart>,
}

/// The calls that one of Longhaul's amounts to, such as a `Read` for each file. There is at least one.
pub(super) fn calls(point: HookPoint, tool: &str, arguments: &Value, workspace: &Path) -> Vec<Call> {
    let mut calls = Vec::new();
    for counterpart in TABLE.tools.get(tool).into_iter().flatten() {
        if counterpart.stand_in && point != HookPoint::PreToolUse {
            continue;
        }
        for item in counterpart.items(arguments) {
            let input = counterpart.translate(arguments, item, workspace);
            if counterpart.stand_in && input.is_empty() {
                continue;
            }
            let name = counterpart.name.clone();
            calls.push(Call { name, input: Value::Object(input), counterpart: Some(counterpart) });
        }
    }
    if calls.is_empty() {
        calls.push(Call { name: tool.to_owned(), input: arguments.clone(), counterpart: None });
    }
    calls
}

impl Counterpart {
    /// What differs from call to call. Without a list, that is the arguments as a whole.
    fn items<'a>(&self, arguments: &'a Value) -> &'a [Value] {
        match self.each.as_ref().map(|list| &arguments[list]) {
            Some(Value::Array(items)) => items.as_slice(),
            Some(item) => std::slice::from_ref(item),
            None => std::slice::from_ref(arguments),
        }
    }

    /// The input of Claude Code's tool, for one of the call's `items`.
    fn translate(&self, arguments: &Value, item: &Value, workspace: &Path) -> Map<String, Value> {
        let mut input = Map::new();
        for (theirs, ours) in &self.input {
            let is_the_list = self.each.as_ref() == Some(ours);
            let value = if is_the_list { item } else { item.get(ours).unwrap_or(&arguments[ours]) };
            let value = match value {
                Value::Null => continue,
                Value::String(path) if theirs == FILE_PATH => json!(absolute(workspace, path).to_string_lossy()),
                other => other.clone(),
            };
            input.insert(theirs.clone(), value);
        }
        // A hook that guards files may assume that every `Write` has content.
        if self.name == "Write" && !input.is_empty() {
            input.entry("content").or_insert(json!(""));
        }
        input
    }
}

/// Guards compare paths as text, so `docs/../secrets` must not pass for something in `docs`.
fn absolute(workspace: &Path, path: &str) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in workspace.join(longhaul_tools::expand_home(path)).components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole
}

impl Call {
    /// `arguments` with a hook's `updatedInput`, if that can be said in Longhaul's terms.
    pub(super) fn updated_arguments(&self, arguments: &Value, updated: &Value) -> Option<Value> {
        if *updated == self.input {
            return Some(arguments.clone());
        }
        let Some(counterpart) = self.counterpart else { return Some(updated.clone()) };
        if counterpart.stand_in || counterpart.each.is_some() {
            return None;
        }
        let mut arguments = arguments.as_object()?.clone();
        for (theirs, ours) in &counterpart.input {
            if let Some(value) = updated.get(theirs) {
                arguments.insert(ours.clone(), value.clone());
            }
        }
        Some(Value::Object(arguments))
    }
}

/// `input`, with the same facts under Claude Code's names after Longhaul's own.
pub(super) fn with_fields(point: HookPoint, input: &Value, call: Option<&Call>) -> Value {
    let mut both = input.clone();
    both["hook_event_name"] = input["hook"].clone();
    both["session_id"] = input["run"].clone();
    both["cwd"] = input["workspace"].clone();
    match point {
        HookPoint::UserPromptSubmit => both["prompt"] = input["text"].clone(),
        HookPoint::Stop => both["last_assistant_message"] = input["result"].clone(),
        HookPoint::Notification => both["message"] = input["text"].clone(),
        _ => {}
    }
    if let Some(call) = call {
        both["tool_name"] = json!(call.name);
        both["tool_input"] = call.input.clone();
    }
    if point == HookPoint::PostToolUse {
        both["tool_response"] = json!({"success": input["ok"], "stdout": input["output"], "stderr": ""});
    }
    both
}
