//! What was typed in the chat, kept so that it can be offered again. The file has one entry to a line, oldest first.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

const FILE_NAME: &str = "chat-history.txt";
const MAX_ENTRIES: usize = 2000;
/// Stands for a line break within an entry.
const LINE_BREAK: &str = "<\\n>";

pub struct ChatHistory(pub(super) PathBuf);

impl ChatHistory {
    pub fn of_home(home: &Path) -> Self {
        Self(home.join(FILE_NAME))
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<String> {
        parse(&std::fs::read(&self.0).unwrap_or_default())
    }

    pub fn add(&self, entry: &str) -> io::Result<()> {
        self.change(|entries| {
            if entries.last().is_none_or(|last| last != entry) {
                entries.push(entry.to_owned());
            }
            entries.drain(..entries.len().saturating_sub(MAX_ENTRIES));
        })
    }

    /// Rewrites the file in place, which works on a full disk, and under a lock, since several chats may be open.
    pub(super) fn change(&self, change: impl FnOnce(&mut Vec<String>)) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&self.0)?;
        file.lock()?;
        let mut before = Vec::new();
        file.read_to_end(&mut before)?;
        let mut entries = parse(&before);
        change(&mut entries);

        let after: String = entries.iter().map(|entry| entry.replace('\n', LINE_BREAK) + "\n").collect();
        file.rewind()?;
        file.write_all(after.as_bytes())?;
        file.set_len(after.len() as u64)
    }
}

fn parse(bytes: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(bytes).lines().map(|line| line.replace(LINE_BREAK, "\n")).collect()
}

/// Whether typing `entry` led to the user's `message`. The chat takes a leading `/command` or `@agent` off, and adds
/// paragraphs for a skill, for commands' output and for attachments.
pub(super) fn led_to(entry: &str, message: &str) -> bool {
    let entry = entry.trim();
    if let Some(command) = entry.strip_prefix(['!', '！'])
        && message.contains(&format!("\n$ {}\n", command.trim()))
    {
        return true;
    }
    let begins_with = |words: &str| {
        let rest = message.strip_prefix(words);
        !words.is_empty() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"))
    };
    let after_name = entry.strip_prefix(['/', '／', '@', '＠']).map(|rest| {
        let rest = rest.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        rest.trim_start_matches([' ', ':', ',', '：', '，', '\n'])
    });
    begins_with(entry) || after_name.is_some_and(begins_with)
}
