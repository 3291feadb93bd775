//! Telling a model why its edit was not made, with the text that it needs to try again.

use std::collections::HashMap;

use longhaul_core::settings::Secret;
use longhaul_core::text;

use super::{Edit, LINES_SHOWN, Problem};
use crate::Context;
use crate::builtin::files::SHORT_FILE_TOKENS;
use crate::builtin::files::encoding::with_endings;

const LINE_CHARACTERS: usize = 200;
/// Kept back for the words before the file's text.
const MESSAGE_TOKENS: u64 = 80;

/// `source` is the file as it stands, without the edits that came before this one in the same call.
pub(in crate::builtin::files) fn explain(problem: Problem, edit: &Edit, source: &str, context: &Context<'_>) -> String {
    // Lines are cut below, and part of a key would not be recognised later.
    let shown = with_endings(&context.workspace.mask(source.to_owned()), false);
    let old = with_endings(&edit.old, false);
    let is_short = text::tokens(&shown) <= SHORT_FILE_TOKENS.min(context.room.saturating_sub(MESSAGE_TOKENS));
    let whole = || format!("The whole file:\n{shown}");
    let lines_to_copy = || if is_short { whole() } else { nearest(&shown, &old) };
    match problem {
        Problem::Empty if context.small_prompt => {
            "`old` is empty. To replace all the text, use write_file. To add to the end, use append_file.".to_owned()
        }
        Problem::Empty => "`old` is empty. To add to the end of a file, use write_file with `append`.".to_owned(),
        Problem::Same => "`old` and `new` are the same. Put the changed text in `new`.".to_owned(),
        Problem::NoChange => "it changes nothing: the file already reads like `new` there.".to_owned(),
        Problem::TooLarge => "it would make the file too large for file tools.".to_owned(),
        Problem::Absent if source.is_empty() => "the file is empty. Use write_file.".to_owned(),
        Problem::Absent if old.contains(Secret::MASK) && shown.contains(&old) => {
            format!("{} stands for a key. Leave it out of `old`.", Secret::MASK)
        }
        Problem::Absent if shown.contains(&old) => "an earlier edit of this call changes the text in `old`.".to_owned(),
        Problem::Absent if context.small_prompt && is_short => {
            format!(
                "`old` is not in the file. Copy it exactly, or write the whole file anew with write_file. {}",
                whole()
            )
        }
        Problem::Absent => format!("`old` is not in the file. {}", lines_to_copy()),
        Problem::UnclearIndentation => format!("`old` is not indented as in the file. {}", lines_to_copy()),
        Problem::Ambiguous { count, lines, is_exact } => {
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
    let offsets: HashMap<&str, usize> = wanted.iter().enumerate().map(|(offset, line)| (*line, offset)).collect();
    // Each line that is also in `old` votes, by its length, for where `old` would start.
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (at, line) in lines.iter().map(|line| line.trim()).enumerate().filter(|(_, line)| !line.is_empty()) {
        if let Some(offset) = offsets.get(line) {
            *votes.entry(at.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    let by_votes = votes.into_iter().max_by_key(|(start, votes)| (*votes, usize::MAX - start)).map(|(start, _)| start);
    let by_likeness = || {
        let short = |line: &str| line.trim().chars().take(LINE_CHARACTERS).collect::<String>();
        let first = short(wanted.iter().find(|line| !line.is_empty())?);
        let likeness = lines.iter().enumerate().map(|(at, line)| (at, strsim::sorensen_dice(&short(line), &first)));
        likeness.filter(|(_, likeness)| *likeness > 0.4).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    };
    let Some(start) = by_votes.or_else(by_likeness) else {
        return format!(
            "No line is like it. Find the place with grep, or with read_file: there are {} lines.",
            lines.len()
        );
    };
    let visible = |(at, line): (usize, &&str)| {
        let line: String = line.chars().take(LINE_CHARACTERS).collect();
        let body = line.trim_matches(' ');
        let before = line.len() - line.trim_start_matches(' ').len();
        let (leading, trailing) = ("·".repeat(before), "·".repeat(line.len() - before - body.len()));
        format!("{}: {leading}{}{trailing}", at + 1, body.replace('\t', "→"))
    };
    let shown: Vec<String> =
        lines.iter().enumerate().skip(start).take(wanted.len().min(LINES_SHOWN)).map(visible).collect();
    format!("The nearest lines (→ is a tab, · a space):\n{}", shown.join("\n"))
}
