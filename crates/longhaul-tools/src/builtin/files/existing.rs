//! A text file that is about to be changed, and the bytes that its new text becomes.

use std::collections::HashSet;

use encoding_rs::UTF_8;

use super::fingerprint;
use crate::workspace::WorkspacePath;
use crate::workspace::encoding::{TextFormat, decode};
use crate::{Failure, Workspace};

/// How many characters beyond ASCII it takes to tell GBK, Big5 and their like apart.
const ENOUGH_MULTI_BYTE_CHARACTERS: usize = 6;
/// The encodings of one byte a character share many of their letters, so they take more.
const ENOUGH_SINGLE_BYTE_CHARACTERS: usize = 40;
/// The character that stands for stray bytes, which are those that are invalid in the file's encoding.
const STRAY: char = char::REPLACEMENT_CHARACTER;

pub(super) struct ExistingFile {
    pub(super) text: String,
    pub(super) format: TextFormat,
    pub(super) hash: String,
    bytes: Vec<u8>,
}

impl ExistingFile {
    pub(super) fn load(workspace: &Workspace, file: &WorkspacePath) -> Result<Self, Failure> {
        let bytes = workspace.read(file)?;
        // Replacing a file by rename would not notice.
        if workspace.handle().metadata(&file.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Failure(format!("Not done: {} is read-only.", file.name)));
        }
        let (text, format) = decode(file, &bytes)?;
        let text = text.into_owned();
        Ok(Self { text, format, hash: fingerprint::of_bytes(&bytes), bytes })
    }

    pub(super) fn load_if_any(workspace: &Workspace, file: &WorkspacePath) -> Result<Option<Self>, Failure> {
        if !workspace.handle().exists(&file.path) {
            return Ok(None);
        }
        Self::load(workspace, file).map(Some)
    }

    /// Encodes `text`, a changed version of this file. Fails if that would alter bytes outside the change, or if the
    /// bytes of a new character would rest on a weak guess at the encoding.
    pub(super) fn encode_changed(&self, file: &WorkspacePath, text: &str) -> Result<Vec<u8>, Failure> {
        let name = &file.name;
        let encoding = self.format.encoding.name();
        let bytes = if self.format.encode(&self.text).as_ref() == Some(&self.bytes) {
            self.format.encode(text).ok_or_else(|| {
                Failure(format!(
                    "Not done: {name} is in {encoding}, which lacks a character of the new text. Do without it, or \
                     convert the file to UTF-8 first."
                ))
            })?
        } else {
            self.with_stray_bytes(text).ok_or_else(|| {
                Failure(format!(
                    "Not done: {name} has bytes that are not valid {encoding}, which this change would damage. \
                     They are shown as {STRAY}."
                ))
            })?
        };
        if let Some(character) = self.first_guessed_character(text) {
            return Err(Failure(format!(
                "Not done: {name} has bytes that are not valid UTF-8, and shows too little to be sure that it is in \
                 {encoding}, so {character} might be written wrongly. Do without it, or convert the file to UTF-8 \
                 first."
            )));
        }
        Ok(bytes)
    }

    /// If the file shows too little to be sure of its encoding, the first character of `text` that is new to it.
    fn first_guessed_character(&self, text: &str) -> Option<char> {
        // UTF-8 with stray bytes is a guess too: a word in GBK can look like that.
        if self.format.bom || str::from_utf8(&self.bytes).is_ok() {
            return None;
        }
        let present: Vec<char> = self.text.chars().filter(|character| !character.is_ascii()).collect();
        let enough = if self.format.encoding.is_single_byte() {
            ENOUGH_SINGLE_BYTE_CHARACTERS
        } else {
            ENOUGH_MULTI_BYTE_CHARACTERS
        };
        // Signs such as a no-break space are the same in many encodings, and tell nothing.
        if present.iter().filter(|character| character.is_alphabetic()).count() >= enough {
            return None;
        }
        let present: HashSet<char> = present.into_iter().collect();
        text.chars().find(|character| !character.is_ascii() && !present.contains(character))
    }

    /// `text` in UTF-8, with the file's own bytes back in the place of each [`STRAY`], if it is clear which are which.
    fn with_stray_bytes(&self, text: &str) -> Option<Vec<u8>> {
        if self.format.encoding != UTF_8 {
            return None;
        }
        let mut strays: Vec<&[u8]> = Vec::new();
        for chunk in self.bytes.utf8_chunks() {
            strays.extend(chunk.valid().matches(STRAY).map(str::as_bytes));
            if !chunk.invalid().is_empty() {
                strays.push(chunk.invalid());
            }
        }

        let wanted = text.matches(STRAY).count();
        if wanted < strays.len() {
            // Some were edited out. Those that are left must lie before and after all that was changed.
            let before = shared_strays(self.text.chars(), text.chars());
            let after = shared_strays(self.text.chars().rev(), text.chars().rev());
            if before + after != wanted {
                return None;
            }
            strays.drain(before..strays.len() - after);
        }
        if wanted != strays.len() {
            return None;
        }

        // This is the byte order mark, if the file has one.
        let mut bytes = self.format.encode("")?;
        let mut strays = strays.into_iter();
        for piece in text.split(STRAY) {
            bytes.extend_from_slice(piece.as_bytes());
            bytes.extend_from_slice(strays.next().unwrap_or_default());
        }
        Some(bytes)
    }
}

/// How often [`STRAY`] occurs in the common prefix of two texts.
fn shared_strays(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).filter(|(old, _)| *old == STRAY).count()
}
