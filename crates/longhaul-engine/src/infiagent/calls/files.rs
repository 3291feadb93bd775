//! The tools for files.

use serde_json::json;

use super::{Call, Translation, Translator};
use crate::infiagent::extras::{EACH, MAKE_FOLDER, NUMBERED};

const USUAL_MATCHES: u64 = 100;

impl Call<'_> {
    fn read(&self) -> Translation {
        let (first, last) = (self.given.number("start_line"), self.given.number("end_line"));
        let limit = last.map(|last| (last + 1).saturating_sub(first.unwrap_or(1)).max(1));
        let paths = [self.paths("path"), self.paths("file_path")].concat();
        let numbers = (paths.len() == 1 && !self.given.is_not("show_line_numbers")).then_some(true);
        let encoding = self.given.text("encoding");
        Ok((
            "read_file",
            json!({"paths": paths, "offset": first, "limit": limit, "encoding": encoding, NUMBERED: numbers}),
        ))
    }

    fn write(&self) -> Translation {
        let (path, content) = (self.path("path"), self.get("content"));
        let Some(first) = self.given.number("start_line") else {
            return Ok((
                "write_file",
                json!({"path": path, "content": content, "append": self.get("mode") == "append"}),
            ));
        };
        let last = self.given.number("end_line").unwrap_or(first);
        Ok(("write_file", json!({"path": path, "content": content, "line_range": [first, last]})))
    }

    fn relocate(&self) -> Translation {
        let (sources, destination) = (self.paths("source"), self.path("destination").unwrap_or_default());
        let is_folder = sources.len() > 1 || destination.ends_with('/') || self.workspace.entries(&destination).is_ok();
        let one = |from: &String| {
            let name = from.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            json!({"from": from, "to": if is_folder { format!("./{}/{name}", destination.trim_end_matches('/')) } else { destination.clone() }})
        };
        let arguments =
            if let [only] = &sources[..] { one(only) } else { json!({EACH: Vec::from_iter(sources.iter().map(one))}) };
        Ok((if self.given.is("copy") { "copy_file" } else { "move_file" }, arguments))
    }

    fn search(&self) -> Translation {
        let given = &self.given;
        let case = if given.is_not("case_sensitive") { "(?i)" } else { "" };
        let arguments = json!({
            "pattern": format!("{case}{}", given.text("pattern").unwrap_or_default()),
            "path": self.path("search_path"),
            "glob": self.get("file_pattern"),
            "context": given.number("context_lines"),
            "depth": given.is_not("recursive").then_some(1),
            "most": given.number("max_results").unwrap_or(USUAL_MATCHES),
            "unnumbered": given.is_not("show_line_number"),
        });
        Ok(("grep", arguments))
    }
}

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("file_read", |call| call.read()),
    ("file_write", |call| call.write()),
    ("file_move", |call| call.relocate()),
    ("file_delete", |call| Ok(("delete_file", json!({"path": call.path("path")})))),
    ("dir_create", |call| Ok((MAKE_FOLDER, json!({"path": call.path("path")})))),
    ("dir_list", |call| {
        Ok(("list_files", json!({"path": call.path("path"), "glob": call.given.is("recursive").then_some("*")})))
    }),
    ("grep", |call| call.search()),
];
