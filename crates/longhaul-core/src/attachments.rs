//! The list of attached files with which a user's message may end. It is part of the message's text, so that hooks,
//! people and every agent that the message reaches see the same.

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
pub fn listed_in(message: &str) -> Vec<String> {
    let Some((before, list)) = message.rsplit_once(HEADING) else { return Vec::new() };
    if !before.is_empty() && !before.ends_with("\n\n") {
        return Vec::new();
    }
    let paths: Option<Vec<String>> = list.lines().map(|line| line.strip_prefix(BULLET).map(str::to_owned)).collect();
    paths.unwrap_or_default()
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
