//! The list of attached files with which a user's message or answer may end. It is part of the text, so that hooks,
//! people and every agent that the text reaches see the same.

const HEADING: &str = "Attached:\n";
const BULLET: &str = "- ";
/// The most that one message can have.
pub const MAX_ATTACHMENTS: usize = 100;

/// `message`, followed by the list of `paths` if there are any.
pub fn append(message: &str, paths: &[String]) -> String {
    if paths.is_empty() {
        return message.to_owned();
    }
    let lines: Vec<String> = paths.iter().map(|path| format!("{BULLET}{path}")).collect();
    let whole = format!("{}\n\n{HEADING}{}", message.trim_end(), lines.join("\n"));
    whole.trim_start().to_owned()
}

/// The paths that [`append`] has added to `message`.
pub(crate) fn listed_in(message: &str) -> Vec<String> {
    split(message).map(|(_, paths)| paths).unwrap_or_default()
}

/// `rewritten`, which a hook has made of `message`. What the hook has added after the list is moved before it.
pub fn keep_list_last(message: &str, rewritten: &str) -> String {
    if split(rewritten).is_none()
        && let Some(added) = rewritten.strip_prefix(message)
        && let Some((words, paths)) = split(message)
    {
        return append(&format!("{words}{}", added.trim_start()), &paths);
    }
    rewritten.to_owned()
}

/// The text before the list, and the list's paths.
fn split(message: &str) -> Option<(&str, Vec<String>)> {
    let (words, list) = message.rsplit_once(HEADING)?;
    if !words.is_empty() && !words.ends_with("\n\n") {
        return None;
    }
    let paths: Option<Vec<String>> = list.lines().map(|line| line.strip_prefix(BULLET).map(str::to_owned)).collect();
    Some((words, paths?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_at_the_very_end_counts() {
        let paths = ["报告 1.md".to_owned(), "src/a.rs".to_owned()];
        for message in ["", "Look.", "Look.\n\nAttached:\n- other"] {
            assert_eq!(listed_in(&append(message, &paths)), paths);
        }
        for message in ["Look.", "Attached:\n- a\nRegards", "Not Attached:\n- a"] {
            assert!(listed_in(message).is_empty(), "{message}");
        }
    }
}
