//! Everything that is printed. Results go to standard output, and all else to standard error.

pub(crate) mod figures;
mod lines;
mod progress;
mod tree;

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::lines::{Wording, choices, coloured_diff, describe_rewind, transcript_entry, word};
pub(crate) use self::progress::Progress;
pub(crate) use self::tree::system_tree;

/// `text` with whatever could steer a terminal, or disguise a command, written out as an escape.
pub(crate) fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (letter.is_control() && !matches!(letter, '\n' | '\t')) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// Prints a line that is already safe.
pub(crate) fn print_line(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{line}")?)
}

/// Prints text from a model or a tool: made safe for a terminal, and as it is for a pipe or a file.
pub(crate) fn print_text(text: &str) -> Result<()> {
    let text = text.strip_suffix('\n').unwrap_or(text);
    if io::stdout().is_terminal() { print_line(&safe(text)) } else { print_line(text) }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print_line(&serde_json::to_string(value)?)
}

pub(crate) fn print_table(heading: &[&str], rows: Vec<Vec<String>>) -> Result<()> {
    let rows = rows.iter().map(|row| row.iter().map(|cell| safe(cell)).collect());
    let rows: Vec<Vec<String>> =
        std::iter::once(heading.iter().map(|title| style(title).dim().to_string()).collect()).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..heading.len()).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None)).collect();
        print_line(cells.join("  ").trim_end())
    })
}

/// A word to the user that is not a result. It is no matter if nobody is there to read it.
pub(crate) fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", safe(text));
}

pub(crate) fn report(error: &anyhow::Error, as_json: bool) {
    let text = format!("{error:#}");
    let _ = writeln!(io::stderr(), "{} {}", style("error:").for_stderr().red().bold(), safe(&text));
    if as_json {
        let _ = print_json(&json!({"type": "error", "run": null, "time": jiff::Timestamp::now(), "text": text}));
    }
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// `None` at the end of input.
pub(crate) async fn read_line(prompt: &str) -> Option<String> {
    // What was typed before the question appeared must not answer it.
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
    let _ = write!(io::stderr(), "{} ", style(prompt).for_stderr().bold());
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.ok().flatten().and_then(Result::ok);
    if line.is_none() {
        remark("");
    }
    line.map(|line| line.trim().to_owned())
}
