//! A workspace's files for a person, within the same bounds as for an agent.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::time::SystemTime;

use super::save;
use crate::workspace::MOST_FILE_BYTES;
use crate::{Failure, Workspace};

const MOST_NAMESAKES: u32 = 1000;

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
        let place = self.target(path)?;
        let entry = |entry: io::Result<cap_std::fs::DirEntry>| {
            let entry = entry.ok()?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = if place.name == "." { name.clone() } else { format!("{}/{name}", place.name) };
            let metadata = self.handle().metadata(self.target(&path).ok()?.path);
            // A name that is not Unicode cannot be opened from here, but should not seem to be missing.
            let metadata = metadata.or_else(|_| entry.metadata()).ok()?;
            let modified = metadata.modified().ok().map(cap_std::time::SystemTime::into_std);
            Some(Entry { name, path, is_folder: metadata.is_dir(), bytes: metadata.len(), modified })
        };
        let found = self.handle().read_dir(&place.path).map_err(|error| place.failure(&error))?;
        let mut entries = Vec::from_iter(found.filter_map(entry));
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_lowercase()));
        Ok(entries)
    }

    /// The length and the content of a file. One that is too large for file tools is not searched for keys.
    pub fn content(&self, path: &str) -> Result<(u64, Box<dyn Read + Send>), Failure> {
        let place = self.target(path)?;
        let failed = |error: io::Error| place.failure(&error);
        let metadata = self.handle().metadata(&place.path).map_err(failed)?;
        if metadata.is_file() && metadata.len() > MOST_FILE_BYTES {
            let file = self.handle().open(&place.path).map_err(failed)?;
            return Ok((metadata.len(), Box::new(file.take(metadata.len()))));
        }
        let bytes = self.read_bytes(path)?;
        Ok((bytes.len() as u64, Box::new(Cursor::new(bytes))))
    }

    /// Stores a file, and returns its path. Unless it `replaces`, a name that is taken gets a number.
    pub fn receive(&self, path: &str, bytes: &[u8], replaces: bool) -> Result<String, Failure> {
        let wanted = self.target(path)?.name;
        let extension = Path::new(&wanted).extension().map_or(0, |extension| extension.len() + 1);
        let (stem, extension) = wanted.split_at(wanted.len() - extension);
        let numbered = (2..MOST_NAMESAKES).map(|number| format!("{stem} ({number}){extension}"));
        let free = std::iter::once(wanted.clone()).chain(numbered).find(|name| replaces || !self.handle().exists(name));
        let name = free.filter(|_| wanted != ".").ok_or_else(|| Failure("Give the file another name.".to_owned()))?;
        save(self, &name, bytes, String::new()).map(|_| name)
    }

    pub fn make_folder(&self, path: &str) -> Result<(), Failure> {
        let place = self.target(path)?;
        self.handle().create_dir_all(&place.path).map_err(|error| place.failure(&error))
    }

    /// Removes a file, a link or an empty folder.
    pub fn discard(&self, path: &str) -> Result<(), Failure> {
        let (place, handle) = (self.entry(path)?, self.handle());
        let is_folder = handle.symlink_metadata(&place.path).is_ok_and(|metadata| metadata.is_dir());
        let removed = if is_folder { handle.remove_dir(&place.path) } else { handle.remove_file(&place.path) };
        removed.map_err(|error| place.failure(&error))
    }
}
