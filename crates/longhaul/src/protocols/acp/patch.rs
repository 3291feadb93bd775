//! Reads a unified diff back into an old and a new text, which is how an editor wants a change.

pub(super) struct Patch<'a> {
    pub(super) path: &'a str,
    /// `None` for a new file.
    pub(super) old_text: Option<String>,
    pub(super) new_text: String,
}

impl<'a> Patch<'a> {
    /// The texts hold only the lines of the hunks, with `…` between one hunk and the next.
    pub(super) fn parse(diff: &'a str) -> Option<Self> {
        let (header, hunks) = diff.split_once("\n@@")?;
        let path = header.lines().find_map(|line| line.strip_prefix("+++ "))?;
        let old_text = side(hunks, '-');
        Some(Self {
            path: path.strip_prefix("b/").unwrap_or(path),
            old_text: if old_text.is_empty() { None } else { Some(old_text) },
            new_text: side(hunks, '+'),
        })
    }
}

/// The lines that are unchanged or start with `mark`.
fn side(hunks: &str, mark: char) -> String {
    let mut text = String::new();
    // The first line is the rest of the first hunk's header.
    for line in hunks.split_inclusive('\n').skip(1) {
        if line.starts_with("@@") {
            text.push_str("…\n");
        } else if let Some(content) = line.strip_prefix([mark, ' ']) {
            text.push_str(content);
        }
    }
    text
}
