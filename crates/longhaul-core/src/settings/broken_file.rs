//! Placeholders for the keys in a settings file that is not YAML, so that it can still be shown and mended.
//!
//! No parser can say which setting a value belongs to there. So the text is read word by word, and a word in doubt is
//! hidden. Names and punctuation stay in view, since that is where the mistake is.

use std::ops::Range;

use super::names::{FREE_SECTIONS, is_setting_name};
use super::placeholders::{
    MIN_STRAY_KEY_BYTES, PLACEHOLDER, holds_key, key_numbered, keys_in_comment, line_at, splice,
};
use crate::yaml::{Located, YamlError};

const SEPARATORS: [char; 11] = [' ', '\t', '\r', '\n', '"', '\'', ',', '[', ']', '{', '}'];
/// Every value below these may be a key, whatever its own name.
const KEY_SECTIONS: [&str; 4] = ["args", "env", "headers", "key_command"];
const MIN_UNNAMED_KEY_BYTES: usize = 12;

/// Where keys may stand in `source`, in order. One in a comment has an empty path.
pub(super) fn guess_keys(source: &str) -> Vec<Located> {
    let mut found = Vec::new();
    let mut reader = LineReader::default();
    let mut start = 0;
    for line in source.split_inclusive('\n') {
        let content = line.trim_end();
        let settings = without_comment(content);
        for word in reader.keys_in(settings) {
            found.push(Located { bytes: start + word.start..start + word.end, path: vec![reader.name.to_owned()] });
        }
        found.extend(keys_in_comment(source, start + settings.len()..start + content.len()));
        start += line.len();
    }
    found
}

/// `mended`, with the hidden words of `broken` put back. Each goes only into one of the `places` of keys.
pub(super) fn with_guessed_keys(
    origin: &str,
    mended: &str,
    broken: &str,
    places: &[Located],
) -> Result<String, YamlError> {
    let hidden_words = guess_keys(broken);

    let mut changes = Vec::new();
    for (start, _) in mended.match_indices(PLACEHOLDER) {
        let number: String = mended[start + PLACEHOLDER.len()..].chars().take_while(char::is_ascii_digit).collect();
        let end = start + PLACEHOLDER.len() + number.len();
        if let Some(word) = key_numbered(&hidden_words, &number)
            && let Some(place) = places.iter().find(|place| place.bytes.contains(&start))
            && place.path.is_empty() == word.path.is_empty()
        {
            changes.push((start..end, broken[word.bytes.clone()].to_owned()));
        } else {
            let problem = "a placeholder can stand only where a key belongs; type this value again".to_owned();
            return Err(YamlError { origin: origin.to_owned(), line: Some(line_at(mended, start)), problem });
        }
    }
    Ok(splice(mended, changes))
}

fn without_comment(line: &str) -> &str {
    for (offset, _) in line.match_indices('#') {
        let before = &line[..offset];
        let is_quoted = before.matches(['"', '\'']).count() % 2 == 1;
        if !is_quoted && (before.is_empty() || before.ends_with([' ', '\t'])) {
            return before;
        }
    }
    line
}

/// What the lines so far say about the values that follow.
#[derive(Default)]
struct LineReader<'a> {
    /// The latest name of a setting.
    name: &'a str,
    /// The indent of the line that has that name.
    name_indent: usize,
    /// The indent of one of the [`KEY_SECTIONS`], until it ends.
    section_indent: Option<usize>,
    /// The same, of the [`FREE_SECTIONS`].
    free_indent: Option<usize>,
}

impl<'a> LineReader<'a> {
    /// The bytes of `line` to hide.
    fn keys_in(&mut self, line: &'a str) -> Vec<Range<usize>> {
        let indent = line.len() - line.trim_start().len();
        let is_list_item = line.trim_start().starts_with("- ");
        let mut is_plain = is_list_item && is_setting_name(self.name);

        let mut found = Vec::new();
        let mut start = 0;
        for piece in line.split_inclusive(SEPARATORS) {
            let word = piece.trim_end_matches(SEPARATORS);
            let end = start + word.len();
            let is_first = line[..start].trim_matches([' ', '\t', '"', '\'']).is_empty();
            let may_begin_setting = is_first && indent <= self.name_indent;

            let mut value = word.trim_start_matches(':');
            if let Some((name, rest)) = self.split_name(word, &line[end..], is_first, may_begin_setting) {
                self.enter(name, indent, is_first);
                is_plain = is_setting_name(name);
                value = rest;
            }
            let is_stray = self.is_name_misspelt() && value.len() >= MIN_STRAY_KEY_BYTES;
            let may_be_key = self.follows_key_name() || is_stray || (!is_plain && looks_like_key(value));
            if may_be_key && value.contains(char::is_alphanumeric) {
                found.push(end - value.len()..end);
            }
            start += piece.len();
        }
        found
    }

    fn follows_key_name(&self) -> bool {
        self.section_indent.is_some() || is_key_name(self.name)
    }

    fn is_name_misspelt(&self) -> bool {
        !self.name.is_empty() && self.free_indent.is_none() && !is_setting_name(self.name)
    }

    fn enter(&mut self, name: &'a str, indent: usize, is_first: bool) {
        let sections = [(&mut self.section_indent, &KEY_SECTIONS[..]), (&mut self.free_indent, &FREE_SECTIONS[..])];
        for (open, names) in sections {
            if is_first && open.is_some_and(|section| indent <= section) {
                *open = None;
            }
            if open.is_none() && names.contains(&name) {
                *open = Some(indent);
            }
        }
        self.name = name;
        self.name_indent = indent;
    }

    /// The name that `word` begins with, if any, and the rest of the word. `after` is the rest of the line.
    fn split_name(
        &self,
        word: &'a str,
        after: &str,
        is_first: bool,
        may_begin_setting: bool,
    ) -> Option<(&'a str, &'a str)> {
        let parts = word.split_once([':', '：', '=']);
        let (name, rest) = parts.unwrap_or((word, ""));
        let is_well_formed = name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
        if !is_well_formed || looks_like_key(name) || rest.starts_with("//") {
            return None;
        }

        // Inside a key, a plain name must not bring the rest into view.
        let is_known = is_key_name(name) || (is_setting_name(name) && !self.follows_key_name());
        let is_quoted_name = after.starts_with("\":") || after.starts_with("':");
        let has_value = after.starts_with(' ') && after.contains(char::is_alphanumeric);
        let lacks_colon = is_first && has_value && (is_known || may_begin_setting);
        let is_name = match parts {
            None => is_quoted_name || lacks_colon,
            Some((_, "")) if !word.ends_with('=') => true,
            // The space was forgotten, unless this is a value such as `user:password`.
            Some(_) => is_known || may_begin_setting,
        };
        if is_name { Some((name, rest)) } else { None }
    }
}

fn is_key_name(name: &str) -> bool {
    name == "url" || KEY_SECTIONS.contains(&name) || holds_key(&[name.to_owned()])
}

fn looks_like_key(word: &str) -> bool {
    word.len() >= MIN_UNNAMED_KEY_BYTES && word.contains(|letter: char| letter.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use crate::settings::{with_keys, with_placeholders};

    /// Each is a file with a mistake, the text that is wrong in it, and what should stand there.
    const MISTAKES: [(&str, &str, &str); 13] = [
        ("model:\n  id: [claude-sonnet-5-5\n  api_key: HIDDEN\n", "[", ""),
        ("model:\n  api_key: \"HIDDEN\n  id: m\n", "\"", ""),
        ("model:\n  api_key: HIDDEN\n   base_url: http://127.0.0.1:8000/v1\n", "   base", "  base"),
        ("model:\n  id: m\n  api_key：HIDDEN\n  api: chat\n", "：", ": "),
        ("model:\n  id: m\n  api_key HIDDEN\n  api: chat\n", "api_key ", "api_key: "),
        ("model:\n  headers:\n    X-Team: Bearer HIDDEN\n  id: m\n oops\n", " oops\n", ""),
        ("mcp_servers:\n  db:\n    args:\n    - HIDDEN:HIDDEN\n    command: [db\n", "[", ""),
        ("model:\n  apikye: HIDDEN\n", "kye", "_key"),
        ("model:\n  id: m\n   apikye: HIDDEN\n", " apikye", "api_key"),
        ("model:\n  id: m\n  apikye HIDDEN\n  api: chat\n", "kye ", "_key: "),
        ("roles:\n  read: [claude-haiku-5-5\nuntil: pytest test_totals_2.py\n", "[", ""),
        ("model:\n  extra_body:\n    speed: fastest\n  id: [m\n", "[", ""),
        ("# api_key: HIDDEN-0123456789\nnotify: {ntfy: {url: 'https://a.example/HIDDEN'}}}\n", "}}}", "}}"),
    ];

    #[test]
    fn a_file_that_is_not_yaml_is_mended_without_its_keys_being_shown_or_lost() {
        for (broken, wrong, right) in MISTAKES {
            let shown = with_placeholders("", broken);
            assert!(!shown.contains("HIDDEN"), "{shown}");
            let saved = with_keys("", &shown.replace(wrong, right), broken).unwrap();
            assert_eq!(saved, broken.replace(wrong, right));
        }
    }

    #[test]
    fn a_hidden_word_cannot_be_moved_into_view() {
        let broken = "model:\n  id: [m\n  apikye: HIDDEN-0123456789\n";
        assert_eq!(with_placeholders("", broken), "model:\n  id: [m\n  apikye: saved-secret-1\n");
        assert!(with_keys("", "model: {api_key: saved-secret-1}", broken).is_ok());
        for moved in ["until: saved-secret-1", "# key: saved-secret-1", "model: {api_key: saved-secret-2}"] {
            assert!(with_keys("", moved, broken).is_err(), "{moved}");
        }
    }
}
