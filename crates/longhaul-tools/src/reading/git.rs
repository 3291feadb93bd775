//! Reads git's own files directly. Running git in a folder from someone else could run their programs.

use std::path::{Path, PathBuf};

use super::resolve;

/// The values that a file of git's settings gives to any of `keys`, in whatever section.
pub(crate) fn git_setting_values(file: &Path, keys: &[&str]) -> Vec<String> {
    // Opening a pipe would wait for ever.
    if !file.is_file() {
        return Vec::new();
    }
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut values = Vec::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        if keys.iter().any(|wanted| key.trim().eq_ignore_ascii_case(wanted)) {
            values.push(value.trim().trim_matches('"').to_owned());
        }
    }
    values
}

/// The repository that holds the history of a linked worktree.
pub(crate) fn main_repository(worktree: &Path) -> Option<PathBuf> {
    let own = git_folder(worktree)?;
    // A downloaded folder can name any path. Only a real worktree is named in return.
    let named_back = std::fs::read_to_string(own.join("gitdir")).ok()?;
    if resolve(own.join(named_back.trim()))? != worktree.join(".git") || own.starts_with(worktree) {
        return None;
    }

    let worktrees = own.parent()?;
    if !worktrees.ends_with("worktrees") {
        return None;
    }
    Some(worktrees.parent()?.to_owned())
}

/// Where git keeps the index of `worktree`.
pub(crate) fn git_folder(worktree: &Path) -> Option<PathBuf> {
    let entry = worktree.join(".git");
    if !entry.is_file() {
        return resolve(entry);
    }
    let pointer = std::fs::read_to_string(entry).ok()?;
    resolve(worktree.join(pointer.strip_prefix("gitdir:")?.trim()))
}
