//! The tools that act on the run, on what outlasts it, and on other tasks.

use longhaul_tools::Failure;
use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras;

/// Starts the names of the notes that are InfiAgent's experiences.
const EXPERIENCE: &str = "experience-";
const OF_USER: &str = " (the user's)";

/// `4`, `1-3` or `3-`, or `-2` for the last two, as a first and a last round. Those below 0 count from the end.
fn rounds(range: &str) -> Option<[i64; 2]> {
    let number = |text: &str| text.trim().parse::<u32>().ok().map(i64::from);
    match range.trim().split_once(['-', ':']) {
        None => number(range).map(|only| [only, only]),
        Some(("", latest)) => Some([-number(latest)?, -1]),
        Some((first, "")) => Some([number(first)?, -1]),
        Some((first, last)) => number(first).zip(number(last)).map(|(first, last)| [first.min(last), first.max(last)]),
    }
}

impl Call<'_> {
    fn conclude(&self) -> Translation {
        let result = ["output", "error_information"].into_iter().filter_map(|name| self.given.text(name));
        let status = match self.given.text("status") {
            Some("success") => "completed",
            Some("error") => "failed",
            _ => return Err(Failure("Not done: `status` is `success` or `error`.".to_owned())),
        };
        Ok(("finish", json!({"status": status, "result": Vec::from_iter(result).join("\n\n")})))
    }

    fn history(&self) -> Translation {
        let range = self.get("round_range").as_i64().map(|only| only.to_string());
        let (query, range) = (self.given.text("keyword"), self.given.text("round_range").or(range.as_deref()));
        let garbled = || Failure("Not done: `round_range` is like 4 or 1-3, or -2 for the last two.".to_owned());
        let runs = range.map(|range| rounds(range).ok_or_else(garbled)).transpose()?;
        let all = query.is_none().then_some([1, -1]);
        Ok(("recall", json!({"query": query, "runs": runs.or(all)})))
    }

    /// Each experience is a note. The user's notes are seen from every workspace, so `both` needs no second copy.
    fn experience(&self) -> Translation {
        let given = &self.given;
        let prefix =
            given.text("target_agent_name").map_or(EXPERIENCE.to_owned(), |agent| format!("{EXPERIENCE}{agent}-"));
        let is_users = given.text("entry_id").is_some_and(|id| id.trim().ends_with(OF_USER));
        let scope =
            if is_users || matches!(given.text("scope"), Some("global" | "both")) { "user" } else { "workspace" };
        let source = given.text("source").map(|source| format!("\n\nSource: {source}")).unwrap_or_default();
        let content = given.text("content").map(|content| format!("{}{source}", content.trim()));
        let id = given.text("entry_id").and_then(|id| id.trim().trim_end_matches(OF_USER).rsplit('/').next());
        let id = id.filter(|id| id.starts_with(EXPERIENCE));
        let only = given.text("scope").filter(|scope| *scope != "both").map(|_| scope);
        let (name, content) = match (given.text("operation"), id, content) {
            (Some("list"), ..) | (None, _, None) => {
                return Ok(("search_memory", json!({"prefix": prefix, "only": only})));
            }
            // Named by its text, so that saying it twice keeps it once.
            (Some("append") | None, _, Some(content)) => {
                (format!("{prefix}{}", &blake3::hash(content.as_bytes()).to_hex()[..8]), content)
            }
            (Some("replace"), Some(id), Some(content)) => (id.to_owned(), content),
            (Some("delete"), Some(id), _) => (id.to_owned(), String::new()),
            _ => {
                let needs = "`append` needs `content`, `delete` needs `entry_id`, and `replace` needs both";
                return Err(Failure(format!("Not done: {needs}. An entry's id is its name, as `list` shows it.")));
            }
        };
        Ok(("write_memory", json!({"name": name, "content": content, "scope": scope})))
    }
}

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("final_output", |call| call.conclude()),
    ("human_in_loop", |call| Ok(("ask_user", json!({"question": call.get("instruction")})))),
    ("load_skill", |call| Ok(("load_skill", json!({"name": call.get("skill_name")})))),
    ("offload_skill", |call| Ok(("unload_skill", json!({"name": call.get("skill_name")})))),
    ("task_history_search", |call| call.history()),
    ("write_experience", |call| call.experience()),
    ("fresh", |call| {
        Ok((extras::RELOAD, json!({"workspace": call.given.text("task_id"), "text": call.given.text("reason")})))
    }),
    ("add_message", |call| {
        let given = &call.given;
        let source = given.text("source").map(|source| format!("\n(Source: {source})")).unwrap_or_default();
        let text = given.text("message").map(|message| format!("{message}{source}"));
        Ok((
            extras::MESSAGE,
            json!({"workspace": given.text("task_id"), "text": text, "resume": given.is("resume_if_needed")}),
        ))
    }),
    ("start_background_task", |call| {
        let given = &call.given;
        let config: Option<Value> = given.text("config").and_then(|text| serde_json::from_str(text).ok());
        let arguments = json!({
            "workspace": given.text("task_id"),
            "text": given.text("user_input"),
            "system": given.text("agent_system"),
            "agent": given.text("agent_name"),
            "force": given.is("force_new"),
            "config": config.unwrap_or_else(|| call.get("config")),
        });
        Ok((extras::START, arguments))
    }),
    ("task_share_context_path", |call| Ok((extras::SHOW, json!({"workspace": call.given.text("task_id")})))),
    ("list_task_ids", |call| Ok((extras::LIST, json!({"only_running": call.given.is("only_running")})))),
];
