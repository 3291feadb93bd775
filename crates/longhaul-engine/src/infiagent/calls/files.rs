//! Translates the tools for files.

use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras::{EACH, MAKE_FOLDER, NUMBERED};

const DEFAULT_MAX_MATCHES: u64 = 100;

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("file_read", read),
    ("file_write", write),
    ("file_move", move_or_copy),
    ("file_delete", |call| Ok(("delete_file", json!({"path": call.path("path")})))),
    ("dir_create", |call| Ok((MAKE_FOLDER, json!({"path": call.path("path")})))),
    ("dir_list", list),
    ("grep", search),
];

fn read(call: &Call<'_>) -> Translation {
    let first = call.given.number("start_line");
    let last = call.given.number("end_line");
    let limit = last.map(|last| (last + 1).saturating_sub(first.unwrap_or(1)).max(1));
    let paths = [call.paths("path"), call.paths("file_path")].concat();

    let mut arguments =
        json!({"paths": paths, "offset": first, "limit": limit, "encoding": call.given.text("encoding")});
    if paths.len() == 1 && !call.given.is_false("show_line_numbers") {
        arguments[NUMBERED] = json!(true);
    }
    Ok(("read_file", arguments))
}

fn write(call: &Call<'_>) -> Translation {
    let mut arguments = json!({"path": call.path("path"), "content": call.get("content")});
    if let Some(first) = call.given.number("start_line") {
        let last = call.given.number("end_line").unwrap_or(first);
        arguments["line_range"] = json!([first, last]);
    } else {
        arguments["append"] = json!(call.given.text("mode") == Some("append"));
    }
    Ok(("write_file", arguments))
}

fn move_or_copy(call: &Call<'_>) -> Translation {
    let tool = if call.given.is_true("copy") { "copy_file" } else { "move_file" };
    let sources = call.paths("source");
    let destination = call.path("destination").unwrap_or_default();
    let is_folder = sources.len() > 1 || destination.ends_with('/') || call.workspace.entries(&destination).is_ok();

    let mut each: Vec<Value> = Vec::new();
    for from in &sources {
        let to = if is_folder { path_within(&destination, from) } else { destination.clone() };
        each.push(json!({"from": from, "to": to}));
    }
    let arguments = if each.len() == 1 { each.remove(0) } else { json!({EACH: each}) };
    Ok((tool, arguments))
}

/// The path that `source` has once it is in `folder`.
fn path_within(folder: &str, source: &str) -> String {
    let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    format!("./{}/{name}", folder.trim_end_matches('/'))
}

fn list(call: &Call<'_>) -> Translation {
    let mut arguments = json!({"path": call.path("path")});
    if call.given.is_true("recursive") {
        arguments["glob"] = json!("*");
    }
    Ok(("list_files", arguments))
}

fn search(call: &Call<'_>) -> Translation {
    let given = &call.given;
    let case = if given.is_false("case_sensitive") { "(?i)" } else { "" };
    let depth = if given.is_false("recursive") { Some(1) } else { None };
    let arguments = json!({
        "pattern": format!("{case}{}", given.text("pattern").unwrap_or_default()),
        "path": call.path("search_path"),
        "glob": call.get("file_pattern"),
        "context": given.number("context_lines"),
        "depth": depth,
        "most": given.number("max_results").unwrap_or(DEFAULT_MAX_MATCHES),
        "unnumbered": given.is_false("show_line_number"),
    });
    Ok(("grep", arguments))
}
