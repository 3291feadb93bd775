//! The files in a project that hold keys: `.env` and its kin by their names, and private keys by their content.

use std::collections::HashMap;
use std::fs::{DirEntry, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::lists::LISTS;
use super::masking::{is_login, looks_like_key, mask_key_file, without_logins};

/// How far into a file a private key's header is looked for.
pub(crate) const KEY_SNIFF_BYTES: usize = 4096;
const MAX_KEY_FILE_BYTES: u64 = 64 << 10;
/// Opening every file before every command would cost too much, so only these, and files with none, are looked into.
const KEY_EXTENSIONS: [&str; 13] =
    ["asc", "bak", "cer", "crt", "env", "json", "key", "old", "p8", "pem", "priv", "private", "txt"];
pub(crate) const KEY_FOLDERS: [&str; 3] = [".aws", ".gnupg", ".ssh"];
const EXAMPLES: [&str; 3] = [".env.example", ".env.sample", ".env.template"];

/// Whether a file or a folder holds keys, by its `name` in lower case.
pub(crate) fn is_named_like_keys(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    match name {
        _ if KEY_FOLDERS.contains(&name) => true,
        "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" => true,
        ".envrc" | ".git-credentials" | ".netrc" | ".pgpass" | ".pypirc" => true,
        _ if matches!(extension, "p12" | "pfx" | "ppk" | "jks") => true,
        _ if matches!(extension, "example" | "sample" | "template") => false,
        _ => name == ".env" || name.starts_with(".env."),
    }
}

/// Whether the file at `path`, which begins with `bytes`, holds keys by its content.
pub(crate) fn holds_keys(path: &Path, bytes: &[u8]) -> bool {
    // Most of these hold only ordinary settings.
    let may_have_logins = path.ends_with(".npmrc") || path.extension().is_some_and(|extension| extension == "env");
    holds_private_key(bytes) || (may_have_logins && String::from_utf8_lossy(bytes).lines().any(is_login))
}

/// Whether a line, or a JSON value as in a cloud service account's file, begins a PEM private key.
fn holds_private_key(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(KEY_SNIFF_BYTES)]);
    for (at, opening) in start.match_indices("-----BEGIN ") {
        let before = start[..at].trim_end_matches([' ', '"', ':', '\u{feff}']);
        let is_own_line = (before.is_empty() || before.ends_with('\n')) && !start[..at].ends_with('"');
        let label = start[at + opening.len()..].split('-').next().unwrap_or_default();
        if label.contains("PRIVATE KEY") && (is_own_line || before.ends_with("private_key")) {
            return true;
        }
    }
    false
}

#[derive(Clone)]
pub(crate) struct KeyFile {
    /// Its lines that are not plainly harmless.
    pub(crate) lines: Vec<String>,
    /// Whether one of them looks like a key.
    pub(crate) has_key: bool,
    /// The text in it that must not be printed.
    pub(crate) secrets: Vec<String>,
    /// What commands see in its place.
    pub(crate) masked_text: String,
}

impl KeyFile {
    /// `None` if there is plainly no key in it after all.
    fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let masked = mask_key_file(&text, &examples_beside(path));
        if masked.secrets.is_empty() {
            return None;
        }
        let masked_text = if path.ends_with(".npmrc") { without_logins(&text) } else { masked.text };
        // These hold ordinary settings too. Any other key file holds nothing else.
        let is_env = path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(".env"));
        let has_key = !is_env || masked.lines.iter().any(|line| looks_like_key(line));
        Some(Self { lines: masked.lines, has_key, secrets: masked.secrets, masked_text })
    }
}

/// The text of the files such as `.env.example` in the folder of `path`.
fn examples_beside(path: &Path) -> String {
    let mut text = String::new();
    for name in EXAMPLES {
        let example = path.with_file_name(name);
        if example.is_file() && !example.is_symlink() {
            text.push_str(&std::fs::read_to_string(example).unwrap_or_default());
        }
    }
    text
}

/// Remembers each file that it has looked into, until that changes.
#[derive(Default)]
pub(crate) struct KeyFiles {
    seen: HashMap<PathBuf, (Stamp, Option<KeyFile>)>,
}

/// What tells that a file has changed.
#[derive(PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl KeyFiles {
    /// Whether a folder may hold keys of the user's own.
    pub(crate) fn is_worth_searching(folder: &Path) -> bool {
        !LISTS.not_searched.iter().any(|name| folder.ends_with(name)) && !folder.join("CACHEDIR.TAG").exists()
    }

    /// What is known of `entry`, if it is a file that holds keys.
    pub(crate) fn examine(&mut self, entry: &DirEntry) -> Option<KeyFile> {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_named = is_named_like_keys(&name);
        let extension = Path::new(&name).extension();
        if !is_named && extension.is_some_and(|own| !KEY_EXTENSIONS.iter().any(|listed| own == *listed)) {
            return None;
        }

        let path = entry.path();
        // This follows a link, since a `.env` is often one.
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() || (!is_named && metadata.len() > MAX_KEY_FILE_BYTES) {
            return None;
        }
        let stamp = Stamp { bytes: metadata.len(), modified: metadata.modified().ok() };
        if let Some((known, found)) = self.seen.get(&path)
            && *known == stamp
        {
            return found.clone();
        }

        let mut bytes = Vec::new();
        let file = File::open(&path).ok()?;
        file.take(MAX_KEY_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let found = if is_named || holds_keys(&path, &bytes) { KeyFile::of(&path, &bytes) } else { None };
        self.seen.insert(path, (stamp, found.clone()));
        found
    }
}
