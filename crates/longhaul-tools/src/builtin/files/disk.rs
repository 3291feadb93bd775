//! Changes to the disk that happen wholly or not at all.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::fingerprint;

const MAX_ATTEMPTS: u32 = 8;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(10);
const STAGING_HASH_DIGITS: usize = 12;

/// Where `path`'s next content is put together. The name is always the same, so a crash leaves at most one behind,
/// and the repeat after the crash clears it.
fn staging(handle: &Dir, path: &Path) -> io::Result<PathBuf> {
    make_parent(handle, path)?;
    let hash = fingerprint::of_bytes(path.as_os_str().as_encoded_bytes());
    let staged = path.with_file_name(format!(".longhaul-{}.tmp", &hash[..STAGING_HASH_DIGITS]));
    match remove(handle, &staged) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(staged),
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn make_parent(handle: &Dir, path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => handle.create_dir_all(parent),
        _ => Ok(()),
    }
}

/// Has `fill` make something at a staging path, and then puts it at `path`.
pub(super) fn stage(handle: &Dir, path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let staged = staging(handle, path)?;
    let result = fill(&staged).and_then(|()| rename(handle, &staged, path));
    if result.is_err() {
        let _ = remove(handle, &staged);
    }
    result
}

/// Gives `path` new content, keeping its mode, owner and extended attributes.
pub(super) fn replace(handle: &Dir, path: &Path, mut bytes: &[u8]) -> io::Result<()> {
    replace_from(handle, path, &mut bytes)
}

/// Like [`replace`], for content that is read from `source`.
pub(super) fn replace_from(handle: &Dir, path: &Path, source: &mut impl Read) -> io::Result<()> {
    stage(handle, path, |staged| {
        let mut file = handle.open_with(staged, OpenOptions::new().write(true).create_new(true))?;
        if let Ok(old) = handle.metadata(path) {
            keep_owner(&file, &old);
            // Opening a pipe would block. The attributes go before the mode, which may forbid setting them.
            if old.is_file()
                && let Ok(old_file) = handle.open(path)
            {
                keep_attributes(&file, &old_file);
            }
            file.set_permissions(old.permissions())?;
        }
        io::copy(source, &mut file)?;
        file.sync_all()
    })
}

pub(super) fn rename(handle: &Dir, from: &Path, to: &Path) -> io::Result<()> {
    retry_while_held_open(|| handle.rename(from, handle, to))?;
    // Not every platform can sync a folder; where it cannot, the rename is as durable as it gets.
    let _ = handle.open(folder_of(to)).and_then(|folder| folder.sync_all());
    Ok(())
}

pub(super) fn remove(handle: &Dir, path: &Path) -> io::Result<()> {
    let is_folder = handle.symlink_metadata(path)?.is_dir();
    retry_while_held_open(|| if is_folder { handle.remove_dir_all(path) } else { handle.remove_file(path) })
}

/// Repeats `attempt` for a little over a second, as long as it fails because the file is held open.
fn retry_while_held_open(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let mut delay = FIRST_RETRY_DELAY;
    for _ in 1..MAX_ATTEMPTS {
        match attempt() {
            Err(error) if is_held_open(&error) => std::thread::sleep(delay),
            outcome => return outcome,
        }
        delay *= 2;
    }
    attempt()
}

/// On Windows, editors, indexers and virus scanners hold files open for a moment, which blocks a rename.
fn is_held_open(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    let on_windows =
        cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION));
    on_windows || error.kind() == io::ErrorKind::ResourceBusy
}

/// Only root may change a file's owner. For anyone else, this keeps at least the group.
#[cfg(unix)]
fn keep_owner(file: &File, old: &Metadata) {
    use cap_std::fs::MetadataExt;
    use std::os::unix::fs::fchown;
    if fchown(file, Some(old.uid()), Some(old.gid())).is_err() {
        let _ = fchown(file, None, Some(old.gid()));
    }
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &Metadata) {}

/// An attribute that cannot be read or set is skipped, as the system reserves some for itself.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn keep_attributes(file: &File, old: &File) {
    use rustix::fs::{XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fsetxattr};

    /// These vouch for the old content, or grant it privileges.
    const OF_OLD_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];

    let size = flistxattr_query(old).unwrap_or(0);
    if size == 0 {
        return;
    }
    let mut names = vec![0_u8; size];
    let Ok(length) = flistxattr(old, names.as_mut_slice()) else { return };
    names.truncate(length);

    for name in names.split(|byte| *byte == 0) {
        if name.is_empty() || OF_OLD_CONTENT.contains(&name) {
            continue;
        }
        let Ok(size) = fgetxattr_query(old, name) else { continue };
        let mut value = vec![0_u8; size];
        let Ok(length) = fgetxattr(old, name, value.as_mut_slice()) else { continue };
        value.truncate(length);
        let _ = fsetxattr(file, name, &value, XattrFlags::empty());
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn keep_attributes(_: &File, _: &File) {}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    #[test]
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn a_replaced_file_keeps_its_extended_attributes() {
        use rustix::fs::{XattrFlags, getxattr, setxattr};

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes");
        std::fs::write(&path, "old").unwrap();
        let attributes = [("user.rating", "5"), ("user.seen", "")];
        for (name, value) in attributes {
            setxattr(&path, name, value.as_bytes(), XattrFlags::empty()).unwrap();
        }

        let handle = Dir::open_ambient_dir(folder.path(), cap_std::ambient_authority()).unwrap();
        replace(&handle, Path::new("notes"), b"new").unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "new");
        for (name, value) in attributes {
            let mut found = [0_u8; 8];
            let length = getxattr(&path, name, found.as_mut_slice()).unwrap();
            assert_eq!(&found[..length], value.as_bytes());
        }
    }

    #[test]
    fn a_file_held_open_for_a_moment_is_waited_for() {
        let start = Instant::now();
        let held = || {
            if start.elapsed() < Duration::from_millis(200) { Err(io::ErrorKind::ResourceBusy.into()) } else { Ok(()) }
        };
        assert!(retry_while_held_open(held).is_ok());

        let mut attempts = 0;
        let missing = retry_while_held_open(|| {
            attempts += 1;
            Err(io::ErrorKind::NotFound.into())
        });
        assert_eq!(missing.unwrap_err().kind(), io::ErrorKind::NotFound);
        assert_eq!(attempts, 1);
    }
}
