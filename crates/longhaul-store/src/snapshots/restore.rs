//! Putting versions back. Nothing is replaced or removed that snapshots could not bring back.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};

use super::contents::hash_of;
use super::version::{KIND, Stat};
use super::{Attributes, Snapshots, Version, attributes, names};
use crate::Result;

/// A file is written under this name, and then renamed.
const STAGED: &str = ".longhaul-rewind.tmp";
const OWNER_MAY_CHANGE: u32 = 0o700;

/// What is to become of one path.
#[derive(Debug, Clone)]
pub struct Replacement {
    /// What the latest snapshot has there.
    pub present: Option<Version>,
    pub wanted: Option<Version>,
    /// Written in place of the wanted version's own content.
    pub text: Option<String>,
    /// Set in place of the wanted version's own extended attributes.
    pub attributes: Option<Attributes>,
}

impl Replacement {
    /// Puts `wanted` back just as it was saved.
    pub fn new(present: Option<Version>, wanted: Option<Version>) -> Self {
        Self { present, wanted, text: None, attributes: None }
    }

    pub fn changes_nothing(&self) -> bool {
        self.present == self.wanted && self.text.is_none() && self.attributes.is_none()
    }
}

fn is_folder(version: &Option<Version>) -> bool {
    version.as_ref().is_some_and(Version::is_folder)
}

impl Snapshots {
    /// Makes `replacements` in `folder`. Returns the paths where that failed, each with the reason.
    pub fn restore(
        &self,
        folder: &Path,
        replacements: &BTreeMap<String, Replacement>,
    ) -> Result<BTreeMap<String, String>> {
        let root = super::open_folder(folder)?;
        make_folders_writable(&root, replacements);

        let mut failures = BTreeMap::new();
        // Deepest first, so that a folder is empty when its turn comes.
        for (path, replacement) in replacements.iter().rev() {
            if let Err(error) = clear_path(&root, folder, &names::decode(path), replacement) {
                failures.insert(path.clone(), error.to_string());
            }
        }
        for (path, replacement) in replacements {
            if !failures.contains_key(path)
                && let Err(error) = self.put(&root, folder, &names::decode(path), replacement)?
            {
                failures.insert(path.clone(), error.to_string());
            }
        }

        restore_folder_permissions(&root, replacements);
        Ok(failures)
    }

    /// Gives what is at `path` the new name `aside`. The inner error is of this path alone.
    pub fn move_aside(&self, path: &str, aside: &str) -> Result<io::Result<()>> {
        let root = super::open_folder(&self.root)?;
        let path = names::decode(path);
        let aside = names::decode(aside);
        if root.symlink_metadata(&aside).is_ok() {
            return Ok(Err(io::Error::other("that name is taken")));
        }
        let parents = create_parents(&root, &path).and_then(|()| create_parents(&root, &aside));
        Ok(parents.and_then(|()| root.rename(&path, &root, &aside)))
    }

    /// Puts the wanted version at `path`. The inner error is of this path alone.
    fn put(&self, root: &Dir, folder: &Path, path: &Path, replacement: &Replacement) -> Result<io::Result<()>> {
        let Some(wanted) = &replacement.wanted else { return Ok(Ok(())) };
        if let Err(error) = create_parents(root, path) {
            return Ok(Err(error));
        }
        if wanted.is_folder() {
            return Ok(root.create_dir_all(path));
        }

        let staged = path.with_file_name(STAGED);
        let _ = root.remove_file(&staged);
        let outcome = match self.stage(root, &staged, wanted, replacement) {
            Ok(Ok(())) => Ok(rename_into_place(root, folder, &staged, path, replacement.present.as_ref())),
            failure => failure,
        };
        let _ = root.remove_file(&staged);
        outcome
    }

    /// Writes the wanted version under the temporary name `staged`. The inner error is of this path alone.
    fn stage(&self, root: &Dir, staged: &Path, wanted: &Version, replacement: &Replacement) -> Result<io::Result<()>> {
        if wanted.is_link() {
            let mut target = Vec::new();
            let read = self.copy_content(wanted, &mut target)?;
            return Ok(read.and_then(|()| make_link(root, &String::from_utf8_lossy(&target), staged)));
        }

        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        // Nobody else may read it before it has its own permissions.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = match root.open_with(staged, &options) {
            Ok(file) => file,
            Err(error) => return Ok(Err(error)),
        };
        let written = match &replacement.text {
            Some(text) => file.write_all(text.as_bytes()),
            None => self.copy_content(wanted, &mut file)?,
        };
        // This comes before the permissions, which may make the file read-only.
        match &replacement.attributes {
            Some(merged) => attributes::write(&file, merged),
            None => attributes::write(&file, &self.attributes(wanted)?),
        }
        Ok(written.and_then(|()| set_permissions(root, staged, wanted.permissions())))
    }
}

/// A folder may have been made read-only, and then nothing in it could be replaced.
fn make_folders_writable(root: &Dir, replacements: &BTreeMap<String, Replacement>) {
    for (path, replacement) in replacements {
        if let Some(present) = &replacement.present
            && present.is_folder()
        {
            let _ = set_permissions(root, &names::decode(path), present.permissions() | OWNER_MAY_CHANGE);
        }
    }
}

/// It goes deepest first, since a folder's permissions may keep what is in it out of reach.
fn restore_folder_permissions(root: &Dir, replacements: &BTreeMap<String, Replacement>) {
    for (path, Replacement { present, wanted, .. }) in replacements.iter().rev() {
        let path = names::decode(path);
        if let Some(version) = wanted.as_ref().or(present.as_ref())
            && version.is_folder()
            && root.symlink_metadata(&path).is_ok_and(|found| found.is_dir())
        {
            let _ = set_permissions(root, &path, version.permissions());
        }
    }
}

/// Refuses what cannot be done safely, and removes what the wanted version cannot simply take the place of.
fn clear_path(root: &Dir, folder: &Path, path: &Path, replacement: &Replacement) -> io::Result<()> {
    let Replacement { present, wanted, .. } = replacement;
    if is_folder(present) && is_folder(wanted) {
        return Ok(());
    }
    match wanted {
        Some(wanted) if wanted.is_rebuilt() => return Err(io::Error::other("it is not kept, as its tool rebuilds it")),
        Some(wanted) if !wanted.is_covered() => return Err(io::Error::other("snapshots do not cover it")),
        _ => {}
    }
    let Some(present) = present else { return Ok(()) };
    if present.is_folder() {
        // It stays if it holds what is not the run's, which matters only if a file was to take its place.
        let removed = root.remove_dir(path);
        return if wanted.is_some() { removed } else { Ok(()) };
    }
    if wanted.is_none() || is_folder(wanted) {
        check_unchanged(root, folder, path, Some(present))?;
        root.remove_file(path)?;
    }
    Ok(())
}

fn rename_into_place(
    root: &Dir,
    folder: &Path,
    staged: &Path,
    path: &Path,
    present: Option<&Version>,
) -> io::Result<()> {
    // The check comes as late as it can, since the user may be at work.
    if Stat::at(&folder.join(path))?.is_some() {
        check_unchanged(root, folder, path, present)?;
    }
    root.rename(staged, root, path)
}

/// Makes the folders on the way to `path`. A link among them would lead to a file that no snapshot knows by this name.
fn create_parents(root: &Dir, path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|parent| !parent.as_os_str().is_empty()) else { return Ok(()) };
    if parent.ancestors().any(|above| root.symlink_metadata(above).is_ok_and(|found| found.is_symlink())) {
        return Err(io::Error::other("a link is on the way to it"));
    }
    root.create_dir_all(parent)
}

/// Passes if the file at `path` is `saved`, and so can be brought back.
fn check_unchanged(root: &Dir, folder: &Path, path: &Path, saved: Option<&Version>) -> io::Result<()> {
    let changed = || io::Error::other("it has changed since the rewind began");
    let saved = saved.ok_or_else(changed)?;
    let stat = Stat::at(&folder.join(path))?.ok_or_else(changed)?;
    if !saved.is_covered() {
        return Err(io::Error::other("snapshots do not cover it"));
    }
    if stat.mode & KIND != saved.mode & KIND || stat.is_folder() {
        return Err(changed());
    }
    if stat.stamp() == saved.stamp {
        return Ok(());
    }
    let hash = if stat.is_link() {
        hash_of(names::encode(root.read_link_contents(path)?.as_os_str()).as_bytes())
    } else {
        blake3::Hasher::new().update_reader(root.open(path)?)?.finalize().to_hex().to_string()
    };
    if hash == saved.hash { Ok(()) } else { Err(changed()) }
}

#[cfg(unix)]
fn make_link(root: &Dir, target: &str, path: &Path) -> io::Result<()> {
    root.symlink_contents(names::decode(target), path)
}

#[cfg(windows)]
fn make_link(root: &Dir, target: &str, path: &Path) -> io::Result<()> {
    root.symlink_file(target, path)
}

#[cfg(unix)]
fn set_permissions(root: &Dir, path: &Path, permissions: u32) -> io::Result<()> {
    root.set_permissions(path, cap_std::fs::PermissionsExt::from_mode(permissions))
}

#[cfg(not(unix))]
fn set_permissions(_: &Dir, _: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
