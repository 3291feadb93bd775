//! Finds what builds need where no list could name it.

use std::path::{Path, PathBuf};

use super::{expand_home, resolve};

/// Their links all lead to the system's own folders, and there are thousands.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
/// The keys of git's settings that name a file or a folder which git needs.
const GIT_PATH_KEYS: [&str; 5] = ["path", "excludesfile", "attributesfile", "hookspath", "template"];
const MOST_GIT_FILES: usize = 32;

/// The folders on PATH, the programs that their links lead to, and the installations that these belong to.
pub(super) fn on_path(workspace: &Path) -> Vec<PathBuf> {
    let variable = std::env::var_os("PATH").unwrap_or_default();
    let mut found = Vec::new();
    for folder in std::env::split_paths(&variable) {
        if !folder.is_absolute() || SYSTEM_PROGRAMS.iter().any(|system| folder == Path::new(system)) {
            continue;
        }
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        // A command could have made the links in the workspace.
        let is_trusted = !folder.ancestors().filter_map(resolve).any(|part| part.starts_with(workspace));
        let links = entries.filter(|entry| is_trusted && entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for program in links.filter_map(|link| resolve(link.path())).filter(|target| target.is_file()) {
            found.extend(program.parent().and_then(installation));
            found.push(program);
        }
        found.extend(installation(&folder));
        found.push(folder);
    }
    found
}

/// The folder above a folder of programs, if it holds their libraries. `~/.local` holds much else.
fn installation(programs: &Path) -> Option<PathBuf> {
    let above = programs.parent()?;
    let is_for_programs = ["bin", "sbin", "shims", "condabin", "libexec"].iter().any(|name| programs.ends_with(name));
    let has_libraries = ["lib", "libexec"].iter().any(|name| above.join(name).is_dir());
    (is_for_programs && has_libraries && !above.ends_with(".local")).then(|| above.to_owned())
}

/// The repository that holds the history of a linked worktree.
pub(crate) fn main_repository(worktree: &Path) -> Option<PathBuf> {
    let own = git_folder(worktree)?;
    // A downloaded folder can name any path. Only a real worktree is named in return.
    let named_back = std::fs::read_to_string(own.join("gitdir")).ok()?;
    if resolve(own.join(named_back.trim()))? != worktree.join(".git") || own.starts_with(worktree) {
        return None;
    }
    let worktrees = own.parent().filter(|folder| folder.ends_with("worktrees"))?;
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

/// What the user's git `settings` name: further settings, an ignore file, hooks. Git passes over one that is missing.
pub(super) fn named_by_git(settings: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut found = settings;
    let mut next = 0;
    while next < found.len().min(MOST_GIT_FILES) {
        let file = found[next].clone();
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
            if GIT_PATH_KEYS.iter().any(|listed| key.trim().eq_ignore_ascii_case(listed)) {
                let folder = file.parent().unwrap_or(&file);
                found.push(folder.join(expand_home(value.trim().trim_matches('"'))));
            }
        }
        next += 1;
    }
    found
}
