//! A file's extended attributes: on Linux those whose names start with `user.`, on macOS all, and elsewhere none.
//!
//! A snapshot stores all those of a file as one chunk, which has for each attribute its name, a zero byte, the length
//! of its value in four bytes (little-endian), and the value. An attribute that cannot be read or set is skipped.

use std::collections::BTreeMap;

use cap_std::fs::File;

/// Values by their names.
pub type Attributes = BTreeMap<Vec<u8>, Vec<u8>>;

/// The most that is kept of one file's attributes. On macOS, a resource fork can be as large as a file.
const MAX_BYTES: usize = 4 << 20;

/// The file's attributes as a snapshot stores them, which is empty if it has none.
pub(super) fn read(file: &File) -> Vec<u8> {
    let mut names = platform::names(file);
    names.retain(|name| is_kept(name));
    // They are sorted, so that files with the same attributes share a chunk.
    names.sort_unstable();

    let mut stored = Vec::new();
    for name in names {
        let room = MAX_BYTES.saturating_sub(stored.len());
        let Some(value) = platform::get(file, &name, room) else { continue };
        stored.extend_from_slice(&name);
        stored.push(0);
        stored.extend_from_slice(&(value.len() as u32).to_le_bytes());
        stored.extend_from_slice(&value);
    }
    stored
}

/// The attributes in what [`read`] returned.
pub(super) fn parse(mut stored: &[u8]) -> Attributes {
    let mut attributes = Attributes::new();
    while let Some((name, value)) = take_attribute(&mut stored) {
        attributes.insert(name.to_vec(), value.to_vec());
    }
    attributes
}

/// On Linux, this takes the permission to write the file.
pub(super) fn write(file: &File, attributes: &Attributes) {
    for (name, value) in attributes {
        // The snapshot may have been taken on another system.
        if is_kept(name) {
            platform::set(file, name, value);
        }
    }
}

/// Takes the first name and value off `stored`.
fn take_attribute<'a>(stored: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let bytes = *stored;
    let name_end = bytes.iter().position(|byte| *byte == 0)?;
    let (length, rest) = bytes[name_end + 1..].split_first_chunk::<4>()?;
    let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *stored = rest;
    Some((&bytes[..name_end], value))
}

/// Linux's other attributes are the system's own, such as security labels and capabilities.
fn is_kept(name: &[u8]) -> bool {
    cfg!(target_os = "macos") || name.starts_with(b"user.")
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod platform {
    use cap_std::fs::File;
    use rustix::fs::{XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fsetxattr};

    /// For a file without attributes, this is one system call.
    pub(super) fn names(file: &File) -> Vec<Vec<u8>> {
        let size = flistxattr_query(file).unwrap_or(0);
        if size == 0 {
            return Vec::new();
        }
        let mut list = vec![0_u8; size];
        let length = flistxattr(file, list.as_mut_slice()).unwrap_or(0);
        list[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect()
    }

    /// `None` also if the value has more than `most_bytes`.
    pub(super) fn get(file: &File, name: &[u8], most_bytes: usize) -> Option<Vec<u8>> {
        let size = fgetxattr_query(file, name).ok()?;
        if size > most_bytes {
            return None;
        }
        let mut value = vec![0_u8; size];
        let length = fgetxattr(file, name, value.as_mut_slice()).ok()?;
        value.truncate(length);
        Some(value)
    }

    pub(super) fn set(file: &File, name: &[u8], value: &[u8]) {
        let _ = fsetxattr(file, name, value, XattrFlags::empty());
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod platform {
    use cap_std::fs::File;

    pub(super) fn names(_: &File) -> Vec<Vec<u8>> {
        Vec::new()
    }

    pub(super) fn get(_: &File, _: &[u8], _: usize) -> Option<Vec<u8>> {
        None
    }

    pub(super) fn set(_: &File, _: &[u8], _: &[u8]) {}
}
