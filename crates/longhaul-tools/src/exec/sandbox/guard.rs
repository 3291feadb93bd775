//! The files through which a command could get a program run outside the sandbox, and the undoing of changes to
//! those that cannot be made read-only: git's settings, what does not exist yet, and under Landlock alone, all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A file is set aside and not deleted, because it may have been the user who wrote it meanwhile.
const SET_ASIDE: &str = "blocked-by-longhaul";
/// Stands for the content of a link, whose target could change unseen.
const LINK: &[u8] = b"\0link";

/// The guarded paths of a writable `folder`, whether or not they exist.
pub fn guarded_in(folder: &Path) -> Vec<PathBuf> {
    let git = if folder.ends_with(".git") { folder.to_owned() } else { folder.join(".git") };
    let mut paths = vec![folder.join(".longhaul")];
    // In a linked worktree, `.git` is a file that says where the hooks are.
    if git.is_file() {
        paths.push(git);
        return paths;
    }
    let settings = std::fs::read_to_string(git.join("config")).unwrap_or_default();
    let own_hooks = settings
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case("hookspath"));
    // Husky's `_` folder only calls the hooks beside it.
    paths.extend(
        own_hooks
            .map(|(_, path)| folder.join(path.trim().trim_matches('"').trim_end_matches("/_")))
            .filter(|hooks| hooks != folder),
    );
    let mut pending = vec![git];
    while let Some(git) = pending.pop() {
        let is_repository = git.join("HEAD").is_file() || git.ends_with(".git");
        let inner = if is_repository { vec![git.join("modules"), git.join("worktrees")] } else { vec![git.clone()] };
        let entries = inner.iter().flat_map(std::fs::read_dir).flatten().flatten();
        pending.extend(
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
        paths.extend(
            ["hooks", "config", "config.worktree", "commondir"]
                .iter()
                .filter(|_| is_repository)
                .map(|name| git.join(name)),
        );
    }
    paths
}

/// Everyday git commands write to this file, so it is sifted and not locked.
pub(super) fn is_git_settings(path: &Path) -> bool {
    path.ends_with("config") && path.iter().any(|part| part == ".git")
}

pub(crate) struct Guard {
    paths: Vec<PathBuf>,
    before: BTreeMap<PathBuf, Vec<u8>>,
    /// Where those paths really lay. A link that the command makes must not lead the guard to anybody else's files.
    bounds: Vec<PathBuf>,
}

fn contents(paths: &[PathBuf]) -> BTreeMap<PathBuf, Vec<u8>> {
    let walk = |path: &PathBuf| ignore::WalkBuilder::new(path).standard_filters(false).max_depth(Some(3)).build();
    let is_inert =
        |path: &Path| path.extension().is_some_and(|extension| extension == "sample" || extension == SET_ASIDE);
    let read = |path: PathBuf| {
        Some((
            path.clone(),
            if path.is_symlink() { LINK.to_vec() } else { std::fs::read(path.is_file().then_some(&path)?).ok()? },
        ))
    };
    paths
        .iter()
        .flat_map(walk)
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| !is_inert(path))
        .filter_map(read)
        .collect()
}

impl Guard {
    pub(crate) fn new(paths: &[PathBuf]) -> Self {
        let real_folder = |path: &PathBuf| path.ancestors().skip(1).find_map(|folder| dunce::canonicalize(folder).ok());
        Self {
            before: contents(paths),
            paths: paths.to_owned(),
            bounds: paths.iter().filter_map(real_folder).collect(),
        }
    }

    fn may_change(&self, path: &Path) -> bool {
        let folder = path.parent().and_then(|folder| dunce::canonicalize(folder).ok());
        folder.is_some_and(|folder| self.bounds.iter().any(|bound| folder.starts_with(bound)))
    }

    /// Puts things back, and returns how many files needed it.
    pub(crate) fn enforce(&self) -> usize {
        let (now, mut undone) = (contents(&self.paths), 0);
        for path in now.keys().chain(self.before.keys().filter(|path| !now.contains_key(*path))) {
            let (old, new) = (self.before.get(path), now.get(path));
            let sifted = new
                .filter(|new| is_git_settings(path) && *new != LINK)
                .map(|new| harmless(old.map_or(&[], Vec::as_slice), new));
            let wanted = sifted.or_else(|| old.cloned());
            if old != new && wanted.as_ref() != new && self.may_change(path) {
                let mode = path.metadata().map(|metadata| metadata.permissions());
                let _ = std::fs::rename(path, path.with_added_extension(SET_ASIDE));
                if let Some(bytes) = wanted.filter(|bytes| bytes != LINK) {
                    let _ = std::fs::write(path, bytes).and_then(|()| std::fs::set_permissions(path, mode?));
                }
                undone += 1;
            }
        }
        undone
    }
}

/// Each line of git's settings, with the name of its section.
fn settings_lines(bytes: &[u8]) -> impl Iterator<Item = (String, &[u8])> {
    bytes.split_inclusive(|byte| *byte == b'\n').scan(String::new(), |section, line| {
        if let Some(heading) = String::from_utf8_lossy(line).trim().strip_prefix('[') {
            *section = heading.split([' ', ']', '.']).next().unwrap_or_default().to_lowercase();
        }
        Some((section.clone(), line))
    })
}

/// Git's settings, with only those new lines that are known to run nothing.
fn harmless(old: &[u8], new: &[u8]) -> Vec<u8> {
    let known = Vec::from_iter(settings_lines(old));
    let is_harmless = |entry @ (section, line): &(String, &[u8])| {
        let text = String::from_utf8_lossy(line).trim().to_lowercase();
        let (key, value) = text.split_once('=').unwrap_or((&text, ""));
        let is_heading = text.starts_with('[') && text.find(']') == Some(text.len() - 1) && !text.contains('=');
        let is_listed = |name: String| super::SAFETY.git_settings.contains(&name);
        let is_plain = !value.contains("::") && !value.ends_with('\\') && !key.starts_with('[');
        known.contains(entry)
            || text.is_empty()
            || is_heading
            || (is_plain && (is_listed(section.clone()) || is_listed(format!("{section}.{}", key.trim()))))
    };
    settings_lines(new).filter(is_harmless).flat_map(|(_, line)| line).copied().collect()
}
