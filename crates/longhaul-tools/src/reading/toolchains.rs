//! Finds what builds need where no list could name it.

use std::path::{Path, PathBuf};

use super::{expand_home, git_setting_values, resolve};

/// Their links all lead to the system's own folders, and there are thousands.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
/// The keys of git's settings that name a file or a folder which git needs.
const GIT_PATH_KEYS: [&str; 5] = ["path", "excludesfile", "attributesfile", "hookspath", "template"];
const MAX_GIT_FILES: usize = 32;

/// The folders on PATH, the programs that their links lead to, and the installations that these belong to.
pub(super) fn on_path(workspace: &Path) -> Vec<PathBuf> {
    let variable = std::env::var_os("PATH").unwrap_or_default();
    let mut found = Vec::new();
    for folder in std::env::split_paths(&variable) {
        if !folder.is_absolute() || SYSTEM_PROGRAMS.iter().any(|system| folder == Path::new(system)) {
            continue;
        }
        // A command could have made the links in the workspace.
        let is_in_workspace = folder.ancestors().filter_map(resolve).any(|part| part.starts_with(workspace));
        if !is_in_workspace {
            for program in linked_programs(&folder) {
                found.extend(program.parent().and_then(installation));
                found.push(program);
            }
        }
        found.extend(installation(&folder));
        found.push(folder);
    }
    found
}

/// The files that the links in `folder` lead to.
fn linked_programs(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.filter_map(|link| resolve(link.path())).filter(|target| target.is_file()).collect()
}

/// The folder above a folder of programs, if it holds their libraries. `~/.local` holds much else.
fn installation(programs: &Path) -> Option<PathBuf> {
    let above = programs.parent()?;
    let is_for_programs = ["bin", "sbin", "shims", "condabin", "libexec"].iter().any(|name| programs.ends_with(name));
    let has_libraries = ["lib", "libexec"].iter().any(|name| above.join(name).is_dir());
    if is_for_programs && has_libraries && !above.ends_with(".local") { Some(above.to_owned()) } else { None }
}

/// What the user's git `settings` name: further settings, an ignore file, hooks. Git passes over one that is missing.
pub(super) fn named_by_git(settings: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut found = settings;
    let mut next = 0;
    while next < found.len().min(MAX_GIT_FILES) {
        let file = found[next].clone();
        let folder = file.parent().unwrap_or(&file);
        for value in git_setting_values(&file, &GIT_PATH_KEYS) {
            found.push(folder.join(expand_home(&value)));
        }
        next += 1;
    }
    found
}
