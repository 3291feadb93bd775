//! Telling a model why its edit was not made, with the text that it needs to try again.

use std::cmp::Reverse;
use std::collections::HashMap;

use longhaul_core::settings::Secret;
use longhaul_core::text;

use super::{Edit, EditError, LINES_SHOWN};
use crate::Context;
use crate::builtin::files::SHORT_FILE_TOKENS;
use crate::workspace::encoding::with_endings;

const LINE_CHARACTERS: usize = 200;
/// The Sørensen-Dice similarity above which a line is worth showing.
const MIN_SIMILARITY: f64 = 0.4;
/// Kept back for the words before the file's text.
const MESSAGE_TOKENS: u64 = 80;

/// `source` is the file as it stands, without the edits that came before this one in the same call.
pub(in crate::builtin::files) fn explain(
    problem: EditError,
    edit: &Edit,
    source: &str,
    context: &Context<'_>,
) -> String {
    // Keys are masked first, because lines are cut below, and part of a key would not be recognised later.
    let shown = with_endings(&context.workspace.mask(source.to_owned()), false);
    let old = with_endings(&edit.old, false);
    let is_short = text::tokens(&shown) <= SHORT_FILE_TOKENS.min(context.room.saturating_sub(MESSAGE_TOKENS));
    let whole = || format!("The whole file:\n{shown}");
    let lines_to_copy = || if is_short { whole() } else { nearest(&shown, &old) };
    match problem {
        EditError::Empty if context.small_prompt => {
            "`old` is empty. To replace all the text, use write_file. To add to the end, use append_file.".to_owned()
        }
        EditError::Empty => "`old` is empty. To add to the end of a file, use write_file with `append`.".to_owned(),
        EditError::Same => "`old` and `new` are the same. Put the changed text in `new`.".to_owned(),
        EditError::NoChange => "it changes nothing: the file already reads like `new` there.".to_owned(),
        EditError::TooLarge => "it would make the file too large for file tools.".to_owned(),
        EditError::NotFound if source.is_empty() => "the file is empty. Use write_file.".to_owned(),
        EditError::NotFound if old.contains(Secret::MASK) && shown.contains(&old) => {
            format!("{} stands for a key. Leave it out of `old`.", Secret::MASK)
        }
        EditError::NotFound if shown.contains(&old) => {
            "an earlier edit of this call changes the text in `old`.".to_owned()
        }
        EditError::NotFound if context.small_prompt && is_short => {
            format!(
                "`old` is not in the file. Copy it exactly, or write the whole file anew with write_file. {}",
                whole()
            )
        }
        EditError::NotFound => format!("`old` is not in the file. {}", lines_to_copy()),
        EditError::UnclearIndentation => format!("`old` is not indented as in the file. {}", lines_to_copy()),
        EditError::Ambiguous { count, lines, is_exact } => {
            let lines: Vec<String> = lines.iter().map(usize::to_string).collect();
            let advice = if is_exact {
                "To change one, add \"line\" with its number. Only if every one must change, add \"all\": true."
            } else {
                "Add a line next to it."
            };
            let manner = if is_exact { "matches" } else { "loosely matches" };
            let message = format!("`old` {manner} {count} places, at lines {}. {advice}", lines.join(", "));
            if is_short { format!("{message} {}", whole()) } else { message }
        }
    }
}

/// The lines most like `old`, with their white space made visible.
fn nearest(plain: &str, old: &str) -> String {
    let lines: Vec<&str> = plain.lines().collect();
    let wanted: Vec<&str> = old.lines().map(str::trim).collect();
    let Some(start) = start_by_shared_lines(&lines, &wanted).or_else(|| start_by_similarity(&lines, &wanted)) else {
        return format!(
            "No line is like it. Find the place with grep, or with read_file: there are {} lines.",
            lines.len()
        );
    };

    let mut shown = Vec::new();
    for (index, line) in lines.iter().enumerate().skip(start).take(wanted.len().min(LINES_SHOWN)) {
        shown.push(format!("{}: {}", index + 1, with_visible_white_space(line)));
    }
    format!("The nearest lines (→ is a tab, · a space):\n{}", shown.join("\n"))
}

/// Where `wanted` most likely starts in `lines`. Each line that both have votes for a start, weighted by its length.
fn start_by_shared_lines(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let offsets: HashMap<&str, usize> = wanted.iter().enumerate().map(|(offset, line)| (*line, offset)).collect();
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        let line = line.trim();
        if !line.is_empty()
            && let Some(offset) = offsets.get(line)
        {
            *votes.entry(index.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    let (start, _) = votes.into_iter().max_by_key(|(start, votes)| (*votes, Reverse(*start)))?;
    Some(start)
}

/// The line that is most like the first non-empty one of `wanted`, if any is similar enough.
fn start_by_similarity(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let shortened = |line: &str| line.trim().chars().take(LINE_CHARACTERS).collect::<String>();
    let first = shortened(wanted.iter().find(|line| !line.is_empty())?);
    let scores = lines.iter().map(|line| strsim::sorensen_dice(&shortened(line), &first)).enumerate();
    let (start, _) = scores.filter(|(_, score)| *score > MIN_SIMILARITY).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(start)
}

/// The start of `line`, with marks for its tabs and for the spaces at its ends.
fn with_visible_white_space(line: &str) -> String {
    let line: String = line.chars().take(LINE_CHARACTERS).collect();
    let body = line.trim_matches(' ');
    let leading = line.len() - line.trim_start_matches(' ').len();
    let trailing = line.len() - leading - body.len();
    format!("{}{}{}", "·".repeat(leading), body.replace('\t', "→"), "·".repeat(trailing))
}
