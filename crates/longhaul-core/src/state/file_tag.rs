//! The tags that a file's text stands between when it is no tool's result.

const DIGITS: usize = 8;

/// The tags are named after the text's hash, so that no file can close them and speak as the runtime or the user.
pub(crate) fn file_tag(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..DIGITS].to_owned()
}
