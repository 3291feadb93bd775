//! What is in a workspace, in one line for an agent's first prompt.

use std::collections::{HashMap, HashSet};

use longhaul_core::text;

use super::scan::Scan;
use crate::Workspace;

const MAX_ENTRIES: usize = 2000;

impl Workspace {
    /// The paths of all files, if they fit in `room` tokens; otherwise as much of the top level as does.
    pub fn overview(&self, room: u64) -> String {
        let scan = Scan::run(self, MAX_ENTRIES);
        if scan.is_complete() {
            let files: Vec<String> = scan.files().map(|file| file.label(self)).collect();
            let line = files.join(", ");
            if !line.is_empty() && text::tokens(&line) <= room {
                return line;
            }
        }
        let is_open_ended = scan.unfinished.iter().any(|folder| folder == ".");
        fit(&top_level(self, &scan), is_open_ended, room)
    }
}

/// Folders come first, since each stands for many files.
fn top_level(workspace: &Workspace, scan: &Scan) -> Vec<String> {
    let mut counts: HashMap<&str, u64> = HashMap::new();
    for file in scan.files() {
        *counts.entry(first_part(&file.name)).or_default() += 1;
    }
    let unfinished: HashSet<&str> = scan.unfinished.iter().map(|folder| first_part(folder)).collect();
    let mut folders = Vec::new();
    let mut files = Vec::new();
    for entry in scan.entries.iter().filter(|entry| !entry.name.contains('/')) {
        let label = entry.label(workspace);
        let count = counts.get(entry.name.as_str()).copied().unwrap_or(0);
        if !entry.is_folder {
            files.push(label);
        } else if !unfinished.contains(entry.name.as_str()) {
            folders.push(format!("{label} ({})", text::count(count, "file")));
        } else if count > 0 {
            folders.push(format!("{label} ({count}+ files)"));
        } else {
            folders.push(label);
        }
    }
    folders.extend(files);
    folders
}

fn first_part(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// As many `items` as fit, and the number of the rest. With `is_open_ended`, there are more that were not counted.
fn fit(items: &[String], is_open_ended: bool, room: u64) -> String {
    let whole = items.join(", ");
    if !is_open_ended && text::tokens(&whole) <= room {
        return whole;
    }
    let rest = |count: usize| match count {
        0 => "and more".to_owned(),
        _ if is_open_ended => format!("and {count}+ more"),
        _ => format!("and {count} more"),
    };

    let Some(mut left) = room.checked_sub(text::tokens(&rest(items.len()))) else { return String::new() };
    let mut line = String::new();
    let mut left_out = 0;
    for item in items {
        let piece = format!("{item}, ");
        match left.checked_sub(text::tokens(&piece)) {
            Some(remaining) => {
                left = remaining;
                line.push_str(&piece);
            }
            None => left_out += 1,
        }
    }
    line.push_str(&rest(left_out));
    line
}
