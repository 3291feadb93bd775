//! A text file that is about to be changed, and the bytes that its new text becomes.

use std::collections::HashSet;

use encoding_rs::UTF_8;

use super::encoding::{Form, decode};
use super::fingerprint;
use crate::workspace::WorkspacePath;
use crate::{Failure, Workspace};

/// How many characters beyond ASCII it takes to tell GBK, Big5 and their like apart.
const TELLING_WIDE_CHARACTERS: usize = 6;
/// The encodings of one byte a character share many of their letters, so they take more.
const TELLING_NARROW_CHARACTERS: usize = 40;
/// What bytes that mean nothing in a file's encoding are read as.
const STRAY: char = char::REPLACEMENT_CHARACTER;

pub(super) struct Existing {
    pub(super) text: String,
    pub(super) form: Form,
    pub(super) hash: String,
    bytes: Vec<u8>,
}

impl Existing {
    pub(super) fn load(workspace: &Workspace, place: &WorkspacePath) -> Result<Self, Failure> {
        let bytes = workspace.read(place)?;
        // Replacing a file by rename would not notice.
        if workspace.handle().metadata(&place.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Failure(format!("Not done: {} is read-only.", place.name)));
        }
        let (text, form) = decode(place, &bytes)?;
        let text = text.into_owned();
        Ok(Self { text, form, hash: fingerprint::of_bytes(&bytes), bytes })
    }

    pub(super) fn load_if_any(workspace: &Workspace, place: &WorkspacePath) -> Result<Option<Self>, Failure> {
        if !workspace.handle().exists(&place.path) {
            return Ok(None);
        }
        Self::load(workspace, place).map(Some)
    }

    /// The bytes of `text`, a changed version of this file, if no other byte would change and none is a mere guess.
    pub(super) fn encode_changed(&self, place: &WorkspacePath, text: &str) -> Result<Vec<u8>, Failure> {
        let name = &place.name;
        let encoding = self.form.encoding.name();
        if self.form.encode(&self.text).as_ref() != Some(&self.bytes) {
            return self.with_stray_bytes(text).ok_or_else(|| {
                Failure(format!(
                    "Not done: {name} has bytes that are not valid {encoding}, which this change would damage. \
                     They are shown as {STRAY}."
                ))
            });
        }
        let Some(bytes) = self.form.encode(text) else {
            return Err(Failure(format!(
                "Not done: {name} is in {encoding}, which lacks a character of the new text. Do without it, or \
                 convert the file to UTF-8 first."
            )));
        };
        if let Some(character) = self.first_guessed_character(text) {
            return Err(Failure(format!(
                "Not done: {name} is not in UTF-8, and shows too little to be sure that it is in {encoding}, so \
                 {character} might be written wrongly. Do without it, or convert the file to UTF-8 first."
            )));
        }
        Ok(bytes)
    }

    /// A character of `text` for whose bytes there is only a weak guess at the encoding to go by.
    fn first_guessed_character(&self, text: &str) -> Option<char> {
        if self.form.is_unicode() {
            return None;
        }
        let present: Vec<char> = self.text.chars().filter(|character| !character.is_ascii()).collect();
        let telling =
            if self.form.encoding.is_single_byte() { TELLING_NARROW_CHARACTERS } else { TELLING_WIDE_CHARACTERS };
        // Signs such as a no-break space are the same in many encodings, and tell nothing.
        if present.iter().filter(|character| character.is_alphabetic()).count() >= telling {
            return None;
        }
        let present: HashSet<char> = present.into_iter().collect();
        text.chars().find(|character| !character.is_ascii() && !present.contains(character))
    }

    /// `text` in UTF-8, with the file's own bytes back in the place of each [`STRAY`], if it is clear which are which.
    fn with_stray_bytes(&self, text: &str) -> Option<Vec<u8>> {
        if self.form.encoding != UTF_8 {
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
        let mut bytes = self.form.encode("")?;
        let mut strays = strays.into_iter();
        for piece in text.split(STRAY) {
            bytes.extend_from_slice(piece.as_bytes());
            bytes.extend_from_slice(strays.next().unwrap_or_default());
        }
        Some(bytes)
    }
}

/// How many of the characters that two texts begin with alike are [`STRAY`].
fn shared_strays(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).filter(|(old, _)| *old == STRAY).count()
}
