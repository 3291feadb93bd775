//! Installing and removing skills and systems: from a folder, a zip file, a git repository, or by name from an index.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use longhaul_core::{text, yaml};
use longhaul_tools::{Skill, Skills};
use tempfile::TempDir;

use crate::config::{Config, systems};
use crate::disk::read_text;
use crate::infiagent::find_library;
use crate::{Error, Result};

const MAX_BYTES: u64 = 200 << 20;
const MAX_FILES: usize = 20_000;
/// How far below the top of a source a package is looked for.
const MAX_DEPTH: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Skill,
    System,
}

#[derive(Debug, Clone, Default)]
pub struct Install {
    /// A folder, a file, a git address, or a name in the index.
    pub source: String,
    /// Which of the source's packages, if it has several. `*` is all.
    pub only: Option<String>,
    /// Instead of the `index` setting.
    pub index: Option<String>,
    /// Into the workspace, and not the home.
    pub here: bool,
    pub replace: bool,
}

impl Kind {
    fn noun(self) -> &'static str {
        if self == Self::Skill { "skill" } else { "system" }
    }
}

fn walk(folder: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build()
        .flatten()
}

/// Whether `entry` is a link to anything but a file within `folder`.
fn strays(entry: &ignore::DirEntry, folder: &Path) -> bool {
    let stays =
        || Some(entry.path().canonicalize().ok()?.starts_with(folder.canonicalize().ok()?) && entry.path().is_file());
    entry.depth() > 0 && entry.path_is_symlink() && stays() != Some(true)
}

/// The files below `folder`, relative to it. Links that stray are left out, since they could lead anywhere.
pub(crate) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let ordinary = walk(folder).filter(move |entry| entry.path().is_file() && !strays(entry, folder));
    ordinary.filter_map(move |entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
}

fn too_large() -> io::Error {
    io::Error::other(format!("it has over {MAX_FILES} files or {} MB", MAX_BYTES >> 20))
}

/// Makes `to` a copy of `from`, wholly or not at all. What was there is removed only once the copy is complete.
pub(crate) fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let parent = to.parent().unwrap_or(to);
    std::fs::create_dir_all(parent)?;
    let (staging, mut bytes) = (tempfile::Builder::new().prefix(".new-").tempdir_in(parent)?, 0);
    let staged = staging.path().join("new");
    for (count, file) in Vec::from_iter(files(from).take(MAX_FILES + 1)).iter().enumerate() {
        bytes += from.join(file).metadata()?.len();
        if count >= MAX_FILES || bytes > MAX_BYTES {
            return Err(too_large());
        }
        std::fs::create_dir_all(staged.join(file).parent().unwrap_or(&staged))?;
        std::fs::copy(from.join(file), staged.join(file))?;
    }
    if to.symlink_metadata().is_ok() {
        std::fs::rename(to, staging.path().join("old"))?;
    }
    std::fs::rename(staged, to)
}

fn unzip(archive: &Path, into: &Path) -> io::Result<()> {
    let (mut archive, mut left) = (zip::ZipArchive::new(std::fs::File::open(archive)?)?, MAX_BYTES);
    if archive.len() > MAX_FILES {
        return Err(too_large());
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        // Windows writes names in the local encoding, and with its own separator.
        let name = text::decode(entry.name_raw()).0.replace('\\', "/");
        if name.starts_with('/') || name.contains(':') || name.split('/').any(|part| part == "..") {
            return Err(io::Error::other(format!("its entry {name} leads out of the folder")));
        } else if name.ends_with('/') || entry.is_symlink() || name.starts_with("__MACOSX/") {
            continue;
        }
        let path = into.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(into))?;
        let mut file = std::fs::File::create(&path)?;
        left = left.checked_sub(io::copy(&mut entry.by_ref().take(left + 1), &mut file)?).ok_or_else(too_large)?;
        #[cfg(unix)]
        if entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0) {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    Ok(())
}

fn is_git(source: &str) -> bool {
    source.contains("://") || source.starts_with("git@") || source.ends_with(".git")
}

/// Clones `source` into `scratch`, and returns the folder that it means: the top, or what follows `#` or GitHub's
/// `/tree/BRANCH/`.
fn clone(source: &str, scratch: &Path) -> Result<PathBuf> {
    let (address, inner) = source.split_once('#').unwrap_or((source, ""));
    let (address, branch, inner) = match address.split_once("/tree/").filter(|_| address.starts_with("https://")) {
        Some((address, rest)) => {
            rest.split_once('/').map_or((address, Some(rest), ""), |(branch, inner)| (address, Some(branch), inner))
        }
        None => (address, None, inner),
    };
    let name = address
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', '\\', ':'])
        .next()
        .filter(|name| !name.starts_with('.'));
    let top = scratch.join(name.unwrap_or("repository"));
    let mut git = Command::new("git");
    git.args(["clone", "--quiet", "--depth=1"])
        .args(branch.map(|branch| format!("--branch={branch}")))
        .arg("--")
        .arg(address)
        .arg(&top);
    let output = git.output().map_err(|error| Error::Setup(format!("That needs git, which did not start: {error}")))?;
    if !output.status.success() {
        return Err(Error::Input(format!(
            "The repository could not be cloned: {}",
            text::decode(&output.stderr).0.trim()
        )));
    }
    within(&top, inner)
}

fn within(top: &Path, inner: &str) -> Result<PathBuf> {
    let found = dunce::canonicalize(top.join(inner))
        .ok()
        .zip(dunce::canonicalize(top).ok())
        .filter(|(found, top)| found.starts_with(top));
    found.map(|(found, _)| found).ok_or_else(|| Error::Input(format!("The repository has no {inner}.")))
}

impl Config {
    /// Where packages of this kind are installed: in the home, and in the workspace. For a server's member, whose
    /// commands could put links in the workspace, they are the admin's home and their own.
    pub fn package_folders(&self, kind: Kind) -> [PathBuf; 2] {
        let (name, within) = if kind == Kind::Skill { ("skills", ".agents") } else { ("systems", ".longhaul") };
        let nearer = if self.tenancy.is_some() { self.home.clone() } else { self.workspace.join(within) };
        [self.outermost_home().join(name), nearer.join(name)]
    }

    /// The one of those that is in this user's own home.
    pub fn own_packages(&self, kind: Kind) -> PathBuf {
        self.package_folders(kind)[usize::from(self.tenancy.is_some())].clone()
    }

    /// The workspace's skills hide those in Longhaul's home, and those the ones that other agents share.
    pub fn skills(&self) -> Skills {
        let [home, workspace] = self.package_folders(Kind::Skill);
        let shared = std::env::home_dir().map(|user| user.join(".agents").join("skills"));
        let shared = shared.into_iter().chain(crate::infiagent::skill_folders()).filter(|_| self.tenancy.is_none());
        Skills::find(&Vec::from_iter([workspace, home].into_iter().chain(shared)))
    }

    /// Returns where each package now is. Nothing in a package is run.
    pub fn install(&self, kind: Kind, order: &Install) -> Result<Vec<PathBuf>> {
        let failed = |error: io::Error| Error::Input(format!("{} cannot be installed: {error}.", order.source));
        let (scratch, path, noun) = (TempDir::new().map_err(failed)?, Path::new(&order.source), kind.noun());
        let (mut only, is_zip) =
            (order.only.clone(), path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")));
        let top = if is_zip && path.is_file() {
            let top = scratch.path().join(path.file_stem().unwrap_or_default());
            unzip(path, &top).map(|()| top).map_err(failed)?
        } else if is_git(&order.source) {
            clone(&order.source, scratch.path())?
        } else if path.exists() {
            dunce::canonicalize(path).map_err(failed)?
        } else {
            let (top, is_listed) = self.look_up(order, scratch.path())?;
            only = only.or((!is_listed).then(|| order.source.clone()));
            top
        };

        let mut found = packages_in(kind, &top);
        found.retain(|name, _| only.as_ref().is_none_or(|only| only == "*" || only.eq_ignore_ascii_case(name)));
        if found.is_empty() || (found.len() > 1 && only.is_none()) {
            let names = Vec::from_iter(packages_in(kind, &top).into_keys()).join(", ");
            return Err(Error::Input(match only {
                _ if names.is_empty() && kind == Kind::System && !matches!(find_library(&top), Ok(None)) => format!(
                    "{} holds InfiAgent's agents, which are read in place and not installed. Use them with `longhaul run --system {} TASK`.",
                    order.source,
                    if path.is_dir() { order.source.as_str() } else { "FOLDER" }
                ),
                _ if names.is_empty() => format!("There is no {noun} in {}.", order.source),
                Some(only) => format!("There is no {noun} {only} there. There are: {names}."),
                None => format!("That has several {noun}s. Choose one with --only NAME, or take --all: {names}."),
            }));
        }
        let folder = self.package_folders(kind)[usize::from(order.here)].clone();
        for (name, package) in &found {
            match kind {
                Kind::Skill => Skill::read(package)
                    .map(drop)
                    .map_err(|reason| Error::Input(format!("The skill {name} cannot be used: {reason}.")))?,
                Kind::System => self.sound_system(package)?,
            }
            if let Some(link) = walk(package).find(|entry| strays(entry, package)) {
                let link = link.path().strip_prefix(package).unwrap_or(link.path()).display();
                return Err(Error::Input(format!(
                    "In {name}, {link} is a link to a folder or to something outside. Put a copy in its place."
                )));
            } else if let Some(old) = installed(&folder, name).filter(|_| !order.replace) {
                return Err(Error::Input(format!("{} exists already. --force replaces it.", old.display())));
            }
        }
        let put = |(name, package): (String, PathBuf)| {
            let (old, new) =
                (installed(&folder, &name), folder.join(if package.is_dir() { name } else { name + ".yaml" }));
            if package.is_dir() {
                copy_folder(&package, &new)?;
            } else {
                // Staged, so that a full disk leaves the old file whole.
                std::fs::create_dir_all(&folder)?;
                let staged = tempfile::NamedTempFile::new_in(&folder)?;
                std::fs::write(&staged, std::fs::read(&package)?)?;
                staged.persist(&new)?;
            }
            old.filter(|old| dunce::canonicalize(old).ok() != dunce::canonicalize(&new).ok())
                .map_or(Ok(()), |old| delete(&old))
                .map(|()| new)
        };
        found.into_iter().map(put).collect::<io::Result<_>>().map_err(failed)
    }

    /// The folder in which the index has the name, and whether its `index.yaml` lists that as the name's own.
    fn look_up(&self, order: &Install, scratch: &Path) -> Result<(PathBuf, bool)> {
        let no_index = || {
            Error::Input(format!(
                "{} is no folder, zip file or git address. To install by name, give a git repository with --index or the `index` setting.",
                order.source
            ))
        };
        let top = clone(order.index.as_ref().or(self.settings.index.as_ref()).ok_or_else(no_index)?, scratch)?;
        let listed: BTreeMap<String, String> = match within(&top, "index.yaml") {
            Ok(file) => yaml::parse("the index's index.yaml", &read_text(&file)?)?,
            Err(_) => BTreeMap::new(),
        };
        Ok(match listed.get(&order.source) {
            Some(source) if is_git(source) => (clone(source, &scratch.join(".listed"))?, true),
            Some(inner) => (within(&top, inner)?, true),
            None => (top, false),
        })
    }

    /// Removes the package from the home, or from the workspace. Returns where it was.
    pub fn uninstall(&self, kind: Kind, name: &str, here: bool) -> Result<PathBuf> {
        let folders = self.package_folders(kind);
        let Some(found) = installed(&folders[usize::from(here)], name) else {
            let hint = installed(&folders[usize::from(!here)], name).map(|_| {
                if here { " It is in the home: leave out --here." } else { " It is in the workspace: add --here." }
            });
            return Err(Error::Input(format!(
                "{} has no {} {name}.{}",
                folders[usize::from(here)].display(),
                kind.noun(),
                hint.unwrap_or_default()
            )));
        };
        delete(&found)
            .map_err(|error| Error::Input(format!("Cannot remove {}: {error}", found.display())))
            .map(|()| found)
    }
}

fn delete(path: &Path) -> io::Result<()> {
    if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) }
}

fn installed(folder: &Path, name: &str) -> Option<PathBuf> {
    let is_named = |path: &PathBuf| {
        let own = if path.is_dir() { path.file_name() } else { path.file_stem() };
        own.is_some_and(|own| own.eq_ignore_ascii_case(name)) || Skill::read(path).is_ok_and(|skill| skill.name == name)
    };
    std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).find(is_named)
}

/// The packages at or below `top`, by name: folders, and for systems single files too.
fn packages_in(kind: Kind, top: &Path) -> BTreeMap<String, PathBuf> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![(top.to_owned(), 0)]);
    while let Some((path, depth)) = pending.pop() {
        let own_name = || path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = match kind {
            Kind::Skill => {
                Skill::file_in(&path).map(|_| Skill::read(&path).map_or_else(|_| own_name(), |skill| skill.name))
            }
            Kind::System => systems::name_at(&path),
        };
        if let Some(name) = name {
            found.insert(name, path);
        } else if depth < MAX_DEPTH {
            let entries = std::fs::read_dir(&path).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| {
                entry.file_type().is_ok_and(|kind| !kind.is_symlink())
                    && entry.file_name() != ".git"
                    && entry.file_name() != "node_modules"
            });
            pending.extend(inner.map(|entry| (entry.path(), depth + 1)));
        }
    }
    found
}
