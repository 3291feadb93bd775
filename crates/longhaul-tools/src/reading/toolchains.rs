//! Finds what builds need where no list could name it.

use std::path::{Path, PathBuf};

use super::resolve;

/// Their links all lead to the system's own folders, and there are thousands.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
const LOGIN_WORDS: [&str; 6] = ["_auth", "authorization", "password", "secret", "token", "npmauth"];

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

/// Whether a toolchain's settings have a password or a token.
pub(super) fn holds_login(file: &Path) -> bool {
    let text = std::fs::read_to_string(file).unwrap_or_default().to_lowercase();
    let is_login = |line: &str| {
        let name = line.split(['=', '>']).next().unwrap_or_default();
        let is_comment = line.starts_with(['#', ';']);
        !is_comment && (LOGIN_WORDS.iter().any(|word| name.contains(word)) || has_password_in_address(line))
    };
    text.lines().map(str::trim).any(is_login)
}

pub(super) fn has_password_in_address(text: &str) -> bool {
    let hosts = text.split("://").skip(1).filter_map(|rest| rest.split('/').next());
    hosts.filter_map(|host| host.rsplit_once('@')).any(|(login, _)| login.contains(':'))
}
