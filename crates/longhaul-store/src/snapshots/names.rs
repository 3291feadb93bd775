//! Paths as snapshots store them: text with `/`, in which even a name that is not Unicode loses nothing.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// A byte that is not UTF-8 is stored as the private-use character that lies this far above it.
#[cfg(unix)]
const ESCAPES: u32 = 0x10_FE00;

#[cfg(unix)]
fn escape(byte: u8) -> char {
    char::from_u32(ESCAPES + u32::from(byte)).expect("the whole range is valid")
}

#[cfg(unix)]
fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?).ok()
}

#[cfg(unix)]
pub(super) fn encode(name: &OsStr) -> String {
    let mut text = String::with_capacity(name.len());
    for piece in name.as_encoded_bytes().utf8_chunks() {
        for character in piece.valid().chars() {
            if escaped_byte(character).is_some() {
                text.extend(character.to_string().bytes().map(escape));
            } else {
                text.push(character);
            }
        }
        text.extend(piece.invalid().iter().copied().map(escape));
    }
    text
}

#[cfg(unix)]
pub(super) fn decode(path: &str) -> PathBuf {
    use std::os::unix::ffi::OsStringExt;
    let mut bytes = Vec::with_capacity(path.len());
    for character in path.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    std::ffi::OsString::from_vec(bytes).into()
}

#[cfg(not(unix))]
pub(super) fn encode(name: &OsStr) -> String {
    name.to_string_lossy().into_owned()
}

#[cfg(not(unix))]
pub(super) fn decode(path: &str) -> PathBuf {
    path.split('/').collect()
}

/// `path` is relative to the workspace.
pub(super) fn encode_path(path: &Path) -> String {
    let names: Vec<String> = path.iter().map(encode).collect();
    names.join("/")
}

/// The folders on the way to `path`, outermost first.
pub(super) fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(move |(end, _)| &path[..end])
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn every_name_comes_back_as_it_was() {
        let names: [&[u8]; 3] = [b"caf\xe9.txt", "文件".as_bytes(), "\u{10fee9}".as_bytes()];
        for name in names.map(OsStr::from_bytes) {
            assert_eq!(decode(&encode(name)).as_os_str(), name);
        }
    }
}
