//! Everything that is printed. Results go to standard output, and all else to standard error.

mod blame;
mod changes;
mod context;
mod events;
pub(crate) mod humanize;
mod progress;
mod receipt;
mod side_answer;
mod tree;

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::blame::describe_blame;
pub(crate) use self::changes::{coloured_diff, describe_rewind, diff_stat};
pub(crate) use self::context::describe_context;
pub(crate) use self::events::{EventFormatter, choices, summarize_arguments, transcript_entry};
pub(crate) use self::progress::Progress;
pub(crate) use self::receipt::{account_of_turn, describe_receipt};
pub(crate) use self::side_answer::side_answer_footer;
pub(crate) use self::tree::system_tree;

/// Escapes the characters that could control a terminal or disguise a command.
pub(crate) fn sanitize(text: &str) -> String {
    let mut sanitized = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        let changes_direction = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let is_control = letter.is_control() && !matches!(letter, '\n' | '\t');
        if changes_direction || is_control {
            sanitized.extend(letter.escape_default());
        } else {
            sanitized.push(letter);
        }
    }
    sanitized
}

/// `text`, sanitized, for one row of a terminal.
pub(crate) fn one_line(text: &str) -> String {
    sanitize(text).replace(['\n', '\t'], " ")
}

/// Each item on a new, indented line, to follow a heading.
pub(crate) fn indented_list(items: &[String]) -> String {
    items.iter().map(|item| format!("\n  {item}")).collect()
}

/// Prints a line that is already sanitized.
pub(crate) fn print_line(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{line}")?)
}

/// Prints text from a model or a tool: sanitized for a terminal, and as it is for a pipe or a file.
pub(crate) fn print_text(text: &str) -> Result<()> {
    let text = text.strip_suffix('\n').unwrap_or(text);
    if io::stdout().is_terminal() { print_line(&sanitize(text)) } else { print_line(text) }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print_line(&serde_json::to_string(value)?)
}

pub(crate) fn print_table(heading: &[&str], rows: Vec<Vec<String>>) -> Result<()> {
    print_line(&table(heading, &rows))
}

/// Sanitized lines, with the columns aligned.
fn table(heading: &[&str], rows: &[Vec<String>]) -> String {
    let titles: Vec<String> = heading.iter().map(|title| style(title).dim().to_string()).collect();
    let mut table = vec![titles];
    for row in rows {
        table.push(row.iter().map(|cell| sanitize(cell)).collect());
    }

    let mut widths = vec![0_usize; heading.len()];
    for row in &table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = measure_text_width(cell).max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in &table {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None)).collect();
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    lines.join("\n")
}

/// Tells the user something that is not a result, on standard error. It does not fail if that is closed.
pub(crate) fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", sanitize(text));
}

pub(crate) fn print_error(error: &anyhow::Error, as_json: bool) {
    let text = format!("{error:#}");
    let _ = writeln!(io::stderr(), "{} {}", style("error:").for_stderr().red().bold(), sanitize(&text));
    if as_json {
        let _ = print_json(&json!({"type": "error", "run": null, "time": jiff::Timestamp::now(), "text": text}));
    }
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Whether there is a terminal at which the user can be asked.
pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// `None` at the end of input.
pub(crate) async fn read_line(prompt: &str) -> Option<String> {
    // What was typed before the question appeared must not answer it.
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
    let _ = write!(io::stderr(), "{} ", style(prompt).for_stderr().bold());

    let read = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    let Ok(Some(Ok(line))) = read else {
        // Ends the prompt's line.
        remark("");
        return None;
    };
    Some(line.trim().to_owned())
}
