//! The files in a project that hold keys: `.env` and its kin by their names, and private keys by their content.

use std::collections::HashMap;
use std::fs::{DirEntry, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use longhaul_core::secrets::is_secret_name;

use super::lists::LISTS;
use super::toolchains::{git_folder, has_password_in_address};

/// How far into a file a private key's header is looked for.
pub(crate) const KEY_SNIFF_BYTES: usize = 4096;
const MOST_KEY_FILE_BYTES: u64 = 64 << 10;
/// Opening every file before every command would cost too much, so only these, and files with none, are looked into.
const KEY_EXTENSIONS: [&str; 11] = ["asc", "bak", "cer", "crt", "json", "key", "p8", "pem", "priv", "private", "txt"];

/// Whether a file or a folder holds keys, by its `name` in lower case.
pub(crate) fn is_named_like_keys(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    match name {
        ".ssh" | ".gnupg" | "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" => true,
        ".envrc" | ".git-credentials" | ".netrc" | ".pgpass" | ".pypirc" => true,
        _ if matches!(extension, "p12" | "pfx" | "ppk" | "jks") => true,
        _ if matches!(extension, "example" | "sample" | "template") => false,
        _ => name == ".env" || name.starts_with(".env."),
    }
}

/// Whether a line, or a JSON value as in a cloud service account's file, begins a PEM private key.
pub(crate) fn holds_private_key(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(KEY_SNIFF_BYTES)]);
    start.match_indices("-----BEGIN ").any(|(at, opening)| {
        let before = start[..at].trim_end_matches([' ', '"', ':', '\u{feff}']);
        let is_own_line = (before.is_empty() || before.ends_with('\n')) && !start[..at].ends_with('"');
        let label = start[at + opening.len()..].split('-').next().unwrap_or_default();
        label.contains("PRIVATE KEY") && (is_own_line || before.ends_with("private_key"))
    })
}

#[derive(Clone)]
pub(crate) struct KeyFile {
    /// Tests read a committed key, and git fails on a tracked file that is covered. So it is only masked.
    pub(crate) is_tracked: bool,
    /// The text in it that must not be printed.
    pub(crate) secrets: Vec<String>,
}

/// Remembers each file that it has looked into, until that changes.
#[derive(Default)]
pub(crate) struct KeyFiles {
    seen: HashMap<PathBuf, (Stamp, Option<KeyFile>)>,
}

type Stamp = (u64, Option<SystemTime>);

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
        // Through a link, since a `.env` is often one.
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() || (!is_named && metadata.len() > MOST_KEY_FILE_BYTES) {
            return None;
        }
        let stamp = (metadata.len(), metadata.modified().ok());
        if let Some((known, found)) = self.seen.get(&path)
            && *known == stamp
        {
            return found.clone();
        }
        let mut bytes = Vec::new();
        File::open(&path).and_then(|file| file.take(MOST_KEY_FILE_BYTES).read_to_end(&mut bytes)).ok()?;
        let found = (is_named || holds_private_key(&bytes))
            .then(|| KeyFile { is_tracked: is_tracked(&path), secrets: secrets_in(&String::from_utf8_lossy(&bytes)) });
        self.seen.insert(path, (stamp, found.clone()));
        found
    }
}

/// Whether git's index lists the file. An entry there is the length of its name, the name, and a zero.
fn is_tracked(file: &Path) -> bool {
    let Some(worktree) = file.ancestors().find(|folder| folder.join(".git").exists()) else { return false };
    let name = file.strip_prefix(worktree).unwrap_or(file).to_string_lossy().replace('\\', "/");
    let entry = [&(name.len() as u16).to_be_bytes(), name.as_bytes(), &[0]].concat();
    let index = git_folder(worktree).map(|folder| folder.join("index")).filter(|index| index.is_file());
    let index = index.and_then(|index| std::fs::read(index).ok()).unwrap_or_default();
    memchr::memmem::find(&index, &entry).is_some()
}

/// The lines of a private key, and the settings that are passwords. A short password is known by its whole line.
fn secrets_in(text: &str) -> Vec<String> {
    let text = text.replace("\\n", "\n");
    let mut secrets = Vec::new();
    let mut is_in_key = false;
    for line in text.lines().map(str::trim) {
        if line.contains("-----BEGIN ") || line.contains("-----END ") {
            is_in_key = line.contains("-----BEGIN ") && line.contains("PRIVATE KEY");
        } else if is_in_key {
            secrets.push(line.to_owned());
        } else if let Some((name, value)) = line.split_once('=') {
            let name = name.trim().trim_start_matches("export ");
            let value = value.trim().trim_matches(['"', '\'']);
            if !value.is_empty() && (is_secret_name(name) || has_password_in_address(value)) {
                secrets.extend([line.to_owned(), value.to_owned()]);
            }
        }
    }
    secrets
}
