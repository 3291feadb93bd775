//! A workspace's files for a person, within the same bounds as for an agent.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::DirEntry;

use super::save;
use crate::workspace::{MAX_FILE_BYTES, WorkspacePath};
use crate::{Failure, Workspace};

/// The numbers that are tried on a name which is taken stay below this.
const NAME_NUMBER_LIMIT: u32 = 1000;

#[derive(Debug, Clone)]
pub struct Entry {
    pub name: String,
    /// From the top of the workspace, with `/` on every platform.
    pub path: String,
    pub is_folder: bool,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
}

impl Workspace {
    /// What file tools may use in the folder at `path`: folders first, then by name.
    pub fn entries(&self, path: &str) -> Result<Vec<Entry>, Failure> {
        let folder = self.target(path)?;
        let children = self.handle().read_dir(&folder.path).map_err(|error| folder.failure(&error))?;
        let mut entries: Vec<Entry> = children.flatten().filter_map(|child| describe(self, &folder, &child)).collect();
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_lowercase()));
        Ok(entries)
    }

    /// The length and the content of a file. One that is too large for file tools is not searched for keys.
    pub fn content(&self, path: &str) -> Result<(u64, Box<dyn Read + Send>), Failure> {
        let target = self.target(path)?;
        let failed = |error: io::Error| target.failure(&error);
        let metadata = self.handle().metadata(&target.path).map_err(failed)?;
        if metadata.is_file() && metadata.len() > MAX_FILE_BYTES {
            let file = self.handle().open(&target.path).map_err(failed)?;
            return Ok((metadata.len(), Box::new(file.take(metadata.len()))));
        }
        let bytes = self.read_bytes(path)?;
        Ok((bytes.len() as u64, Box::new(Cursor::new(bytes))))
    }

    /// Stores a file, and returns its path. Unless it `replaces`, a name that is taken gets a number.
    pub fn receive(&self, path: &str, bytes: &[u8], replaces: bool) -> Result<String, Failure> {
        let no_name = || Failure("Give the file another name.".to_owned());
        let mut name = self.target(path)?.name;
        if name == "." {
            return Err(no_name());
        }
        if !replaces && self.handle().exists(&name) {
            name = free_numbered_name(self, &name).ok_or_else(no_name)?;
        }
        save(self, &name, bytes, String::new())?;
        Ok(name)
    }

    pub fn make_folder(&self, path: &str) -> Result<(), Failure> {
        let target = self.target(path)?;
        self.handle().create_dir_all(&target.path).map_err(|error| target.failure(&error))
    }

    /// Removes a file, a link or an empty folder.
    pub fn discard(&self, path: &str) -> Result<(), Failure> {
        let target = self.entry(path)?;
        let handle = self.handle();
        let is_folder = handle.symlink_metadata(&target.path).is_ok_and(|metadata| metadata.is_dir());
        let removed = if is_folder { handle.remove_dir(&target.path) } else { handle.remove_file(&target.path) };
        removed.map_err(|error| target.failure(&error))
    }
}

/// `None` if this `child` of `folder` is off limits.
fn describe(workspace: &Workspace, folder: &WorkspacePath, child: &DirEntry) -> Option<Entry> {
    let name = child.file_name().to_string_lossy().into_owned();
    let path = if folder.name == "." { name.clone() } else { format!("{}/{name}", folder.name) };
    let target = workspace.target(&path).ok()?;
    // A name that is not Unicode cannot be opened from here, but should not seem to be missing.
    let metadata = workspace.handle().metadata(&target.path).or_else(|_| child.metadata()).ok()?;
    let modified = metadata.modified().ok().map(cap_std::time::SystemTime::into_std);
    Some(Entry { name, path, is_folder: metadata.is_dir(), bytes: metadata.len(), modified })
}

/// For `a.txt`, the first of `a (2).txt`, `a (3).txt` and so on that does not exist.
fn free_numbered_name(workspace: &Workspace, taken: &str) -> Option<String> {
    let extension_length = Path::new(taken).extension().map_or(0, |extension| extension.len() + 1);
    let (stem, extension) = taken.split_at(taken.len() - extension_length);
    let mut names = (2..NAME_NUMBER_LIMIT).map(|number| format!("{stem} ({number}){extension}"));
    names.find(|name| !workspace.handle().exists(name))
}
