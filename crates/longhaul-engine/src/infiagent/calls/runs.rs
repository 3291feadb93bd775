//! Translates the tools that act on the run, on memory and history, and on other runs.

use longhaul_tools::Failure;
use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras;

/// InfiAgent's experiences are kept as notes in memory, whose names start with this.
const EXPERIENCE_PREFIX: &str = "experience-";
/// How much of its text's hash names a new experience.
const HASH_DIGITS: usize = 8;
/// `search_memory` shows this after the name of one of the user's notes.
const USER_NOTE_SUFFIX: &str = " (the user's)";
/// From the first run to the last.
const ALL_RUNS: [i64; 2] = [1, -1];

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("final_output", finish),
    ("human_in_loop", |call| Ok(("ask_user", json!({"question": call.get("instruction")})))),
    ("load_skill", |call| Ok(("load_skill", json!({"name": call.get("skill_name")})))),
    ("offload_skill", |call| Ok(("unload_skill", json!({"name": call.get("skill_name")})))),
    ("task_history_search", search_history),
    ("write_experience", write_experience),
    ("fresh", reload),
    ("add_message", add_message),
    ("start_background_task", start_task),
    ("task_share_context_path", |call| Ok((extras::SHOW, json!({"workspace": call.given.text("task_id")})))),
    ("list_task_ids", |call| Ok((extras::LIST, json!({"only_running": call.given.is_true("only_running")})))),
];

fn finish(call: &Call<'_>) -> Translation {
    let status = match call.given.text("status") {
        Some("success") => "completed",
        Some("error") => "failed",
        _ => return Err(Failure("Not done: `status` is `success` or `error`.".to_owned())),
    };
    let parts: Vec<&str> =
        ["output", "error_information"].into_iter().filter_map(|name| call.given.text(name)).collect();
    Ok(("finish", json!({"status": status, "result": parts.join("\n\n")})))
}

/// What InfiAgent calls a task's rounds are the workspace's runs.
fn search_history(call: &Call<'_>) -> Translation {
    let query = call.given.text("keyword");
    let given_as_number = call.get("round_range").as_i64().map(|number| number.to_string());
    let range = call.given.text("round_range").or(given_as_number.as_deref());

    let runs = match range {
        Some(range) => {
            let Some(runs) = parse_range(range) else {
                return Err(Failure("Not done: `round_range` is like 4 or 1-3, or -2 for the last two.".to_owned()));
            };
            Some(runs)
        }
        None if query.is_none() => Some(ALL_RUNS),
        None => None,
    };
    Ok(("recall", json!({"query": query, "runs": runs})))
}

/// `4`, `1-3` or `3-`, or `-2` for the last two, as a first and a last round. Those below 0 count from the end.
fn parse_range(range: &str) -> Option<[i64; 2]> {
    let number = |text: &str| text.trim().parse::<u32>().ok().map(i64::from);
    match range.trim().split_once(['-', ':']) {
        None => number(range).map(|only| [only, only]),
        Some(("", count)) => Some([-number(count)?, -1]),
        Some((first, "")) => Some([number(first)?, -1]),
        Some((one_end, other_end)) => {
            let mut ends = [number(one_end)?, number(other_end)?];
            ends.sort_unstable();
            Some(ends)
        }
    }
}

fn write_experience(call: &Call<'_>) -> Translation {
    let prefix = match call.given.text("target_agent_name") {
        Some(agent) => format!("{EXPERIENCE_PREFIX}{agent}-"),
        None => EXPERIENCE_PREFIX.to_owned(),
    };
    let scope = experience_scope(call);

    let (name, content) = match (call.given.text("operation"), experience_name(call), experience_content(call)) {
        (Some("list"), ..) | (None, _, None) => {
            let only = match call.given.text("scope") {
                None | Some("both") => None,
                Some(_) => Some(scope),
            };
            return Ok(("search_memory", json!({"prefix": prefix, "only": only})));
        }
        (Some("append") | None, _, Some(content)) => {
            // It is named by its text, so that saying it twice keeps it once.
            let hash = blake3::hash(content.as_bytes()).to_hex();
            (format!("{prefix}{}", &hash[..HASH_DIGITS]), content)
        }
        (Some("replace"), Some(name), Some(content)) => (name.to_owned(), content),
        (Some("delete"), Some(name), _) => (name.to_owned(), String::new()),
        _ => {
            let needs = "`append` needs `content`, `delete` needs `entry_id`, and `replace` needs both";
            return Err(Failure(format!("Not done: {needs}. An entry's id is its name, as `list` shows it.")));
        }
    };
    Ok(("write_memory", json!({"name": name, "content": content, "scope": scope})))
}

/// The user's notes are seen from every workspace, so `both` needs no second copy.
fn experience_scope(call: &Call<'_>) -> &'static str {
    let names_user_note = call.given.text("entry_id").is_some_and(|id| id.trim().ends_with(USER_NOTE_SUFFIX));
    let is_global = matches!(call.given.text("scope"), Some("global" | "both"));
    if names_user_note || is_global { "user" } else { "workspace" }
}

/// The name of the note that `entry_id` stands for, if that note is an experience.
fn experience_name<'a>(call: &'a Call<'_>) -> Option<&'a str> {
    let id = call.given.text("entry_id")?.trim().trim_end_matches(USER_NOTE_SUFFIX);
    id.rsplit('/').next().filter(|name| name.starts_with(EXPERIENCE_PREFIX))
}

fn experience_content(call: &Call<'_>) -> Option<String> {
    let mut content = call.given.text("content")?.trim().to_owned();
    if let Some(source) = call.given.text("source") {
        content += &format!("\n\nSource: {source}");
    }
    Some(content)
}

fn reload(call: &Call<'_>) -> Translation {
    Ok((extras::RELOAD, json!({"workspace": call.given.text("task_id"), "text": call.given.text("reason")})))
}

fn add_message(call: &Call<'_>) -> Translation {
    let given = &call.given;
    let source = given.text("source").map(|source| format!("\n(Source: {source})")).unwrap_or_default();
    let text = given.text("message").map(|message| format!("{message}{source}"));
    let arguments =
        json!({"workspace": given.text("task_id"), "text": text, "resume": given.is_true("resume_if_needed")});
    Ok((extras::MESSAGE, arguments))
}

fn start_task(call: &Call<'_>) -> Translation {
    let given = &call.given;
    let config_from_text: Option<Value> = given.text("config").and_then(|text| serde_json::from_str(text).ok());
    let arguments = json!({
        "workspace": given.text("task_id"),
        "text": given.text("user_input"),
        "system": given.text("agent_system"),
        "agent": given.text("agent_name"),
        "force": given.is_true("force_new"),
        "config": config_from_text.unwrap_or_else(|| call.get("config")),
    });
    Ok((extras::START, arguments))
}
