//! Making a folder match a snapshot.

use std::io;
use std::path::Path;

use cap_std::fs::Dir;

use super::scan::{FOLDER, KIND, LINK};
use super::{Listing, Snapshots, Version};
use crate::Result;

impl Version {
    fn is_covered(&self) -> bool {
        !self.hash.starts_with(super::UNCOVERED)
    }

    pub fn is_folder(&self) -> bool {
        self.mode & KIND == FOLDER
    }
}

impl Snapshots {
    /// Turns `folder`, whose snapshot is `present`, into `wanted`. Nothing is touched that `present` could not bring
    /// back. Returns the files that were changed, and those that could not be, each with the reason.
    pub fn restore(&self, folder: &Path, present: &Listing, wanted: &Listing) -> Result<(Vec<String>, Vec<String>)> {
        let (root, mut changed, mut left) = (super::handle(folder)?, Vec::new(), Vec::new());
        let uncovered = || Err(io::Error::other("snapshots do not cover it"));
        // Deepest first, so that a folder is empty when its turn comes.
        for (path, version) in present.iter().rev() {
            if wanted.get(path).is_some_and(|wanted| wanted.mode & KIND == version.mode & KIND) {
                continue;
            } else if version.is_folder() {
                // It stays if it holds ignored files.
                let _ = root.remove_dir(path);
                continue;
            }
            match if version.is_covered() { root.remove_file(path) } else { uncovered() } {
                Ok(()) => changed.push(path.clone()),
                Err(error) => left.push(format!("{path}: {error}")),
            }
        }
        for (path, version) in wanted.iter().filter(|(path, version)| present.get(*path) != Some(version)) {
            let whole = folder.join(path);
            let is_saved = present.get(path).map_or(whole.symlink_metadata().is_err(), Version::is_covered);
            // A link on the way, which no snapshot knows of, could lead out of the workspace.
            let is_direct =
                whole.ancestors().skip(1).take_while(|parent| *parent != folder).all(|parent| !parent.is_symlink());
            let content = self
                .content(version)?
                .filter(|_| is_direct && (is_saved || (version.is_folder() && !whole.is_symlink())));
            match content.map_or_else(uncovered, |content| put(&root, Path::new(path), version, &content)) {
                Ok(()) => changed.extend((!version.is_folder()).then(|| path.clone())),
                Err(error) => left.push(format!("{path}: {error}")),
            }
        }
        changed.sort();
        changed.dedup();
        Ok((changed, left))
    }
}

fn put(root: &Dir, path: &Path, version: &Version, content: &[u8]) -> io::Result<()> {
    if version.is_folder() {
        return root.create_dir_all(path).and_then(|()| set_mode(root, path, version.mode | 0o700));
    }
    let staged = path.with_file_name(".longhaul-rewind.tmp");
    let _ = root.remove_file(&staged);
    if version.mode & KIND == LINK {
        #[cfg(unix)]
        root.symlink_contents(&*String::from_utf8_lossy(content), &staged)?;
        #[cfg(windows)]
        root.symlink_file(&*String::from_utf8_lossy(content), &staged)?;
    } else {
        root.write(&staged, content).and_then(|()| set_mode(root, &staged, version.mode))?;
    }
    root.rename(&staged, root, path).inspect_err(|_| drop(root.remove_file(&staged)))
}

#[cfg(unix)]
fn set_mode(root: &Dir, path: &Path, mode: u32) -> io::Result<()> {
    root.set_permissions(path, cap_std::fs::PermissionsExt::from_mode(mode & !KIND))
}

#[cfg(not(unix))]
fn set_mode(_: &Dir, _: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
