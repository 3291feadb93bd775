//! The terminal: lines that go into its own scrollback, and below them a few rows that are redrawn in place.

use std::io::{self, Write};

use console::{measure_text_width, truncate_str};
use crossterm::cursor::{MoveTo, MoveToColumn, MoveUp};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use crossterm::{execute, queue};

/// What is assumed of a terminal that does not tell its size.
const USUAL_SIZE: Size = Size { columns: 80, rows: 24 };
/// It has no width of its own, but makes the sign before it twice as wide.
const AS_EMOJI: char = '\u{fe0f}';

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Size {
    pub(super) columns: usize,
    pub(super) rows: usize,
}

impl Size {
    pub(super) fn now() -> Self {
        match terminal::size() {
            Ok((columns @ 1.., rows @ 1..)) => Self { columns: columns.into(), rows: rows.into() },
            _ => USUAL_SIZE,
        }
    }
}

/// Rows that are already sanitized, and where the cursor stands among them.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Frame {
    pub(super) rows: Vec<String>,
    pub(super) cursor_row: usize,
    pub(super) cursor_column: usize,
}

impl Frame {
    /// Cuts it so that no row wraps or leaves the screen, since neither could be erased again.
    fn within(mut self, size: Size) -> Self {
        let excess = self.rows.len().saturating_sub(size.rows);
        let from_top = excess.min(self.cursor_row);
        self.rows.drain(..from_top);
        self.rows.truncate(size.rows);
        self.cursor_row -= from_top;

        let width = size.columns - 1;
        for row in &mut self.rows {
            if measure_text_width(row) > width {
                *row = truncate_str(row, width, if width > 0 { "…" } else { "" }).into_owned();
            }
        }
        self.cursor_column = self.cursor_column.min(width);
        self
    }

    /// How far the cursor is below the first row. A terminal that has become narrower has wrapped the rows anew.
    fn rows_above_cursor(&self, columns: usize) -> usize {
        let above = self.rows.iter().take(self.cursor_row).map(|row| wrap(row, columns).len());
        above.sum::<usize>() + self.cursor_column / columns
    }
}

/// `line` without its styles, in rows of at most `columns`. A wide character that does not fit goes to the next whole.
pub(super) fn wrap(line: &str, columns: usize) -> Vec<String> {
    let mut rows = Vec::new();
    let mut row = String::new();
    let mut used = 0;
    for letter in console::strip_ansi_codes(line).chars() {
        let width = if letter == AS_EMOJI { 1 } else { measure_text_width(letter.encode_utf8(&mut [0; 4])) };
        if used + width > columns {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push(letter);
        used += width;
    }
    rows.push(row);
    rows
}

/// The terminal is back to normal once this is dropped.
pub(super) struct Terminal {
    drawn: Frame,
}

impl Terminal {
    pub(super) fn open() -> io::Result<Self> {
        #[cfg(unix)]
        restore_when_terminated()?;
        terminal::enable_raw_mode()?;
        // Windows' console has no such mode. `keyboard.rs` tells a paste there by its speed.
        if cfg!(unix) {
            execute!(io::stdout(), EnableBracketedPaste)?;
        }
        Ok(Self { drawn: Frame::default() })
    }

    /// Adds `lines` to the scrollback, and shows `frame` below them in the place of the last one.
    pub(super) fn draw(&mut self, lines: &[String], frame: Frame) -> io::Result<()> {
        let size = Size::now();
        let frame = frame.within(size);
        if lines.is_empty() && frame == self.drawn {
            return Ok(());
        }

        let mut output = Vec::new();
        queue!(output, BeginSynchronizedUpdate)?;
        move_up(&mut output, self.drawn.rows_above_cursor(size.columns))?;
        // In two parts, since tmux copies the screen to its scrollback when it is erased from the very corner.
        queue!(
            output,
            Clear(ClearType::CurrentLine),
            MoveToColumn(1),
            Clear(ClearType::FromCursorDown),
            MoveToColumn(0)
        )?;
        for line in lines {
            write!(output, "{}\r\n", line.replace('\n', "\r\n"))?;
        }
        write!(output, "{}", frame.rows.join("\r\n"))?;
        move_up(&mut output, frame.rows.len().saturating_sub(frame.cursor_row + 1))?;
        queue!(output, MoveToColumn(frame.cursor_column as u16), EndSynchronizedUpdate)?;

        self.drawn = frame;
        let mut stdout = io::stdout().lock();
        stdout.write_all(&output)?;
        stdout.flush()
    }

    /// Empties the screen, but not the scrollback.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        self.drawn = Frame::default();
        execute!(io::stdout(), Clear(ClearType::All), MoveTo(0, 0))
    }

    pub(super) fn ring_bell() {
        let _ = io::stdout().write_all(b"\x07");
    }
}

/// Terminals take a move by no rows for a move by one.
fn move_up(output: &mut Vec<u8>, rows: usize) -> io::Result<()> {
    if rows > 0 {
        queue!(output, MoveUp(u16::try_from(rows).unwrap_or(u16::MAX)))?;
    }
    Ok(())
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let _ = terminal::disable_raw_mode();
    if cfg!(unix) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
    }
}

/// `SIGTERM` still ends the process at once, but leaves a terminal that the shell can use.
#[cfg(unix)]
fn restore_when_terminated() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let kind = SignalKind::terminate();
    let mut signals = signal(kind)?;
    tokio::spawn(async move {
        if signals.recv().await.is_some() {
            // It stays locked, so that no frame follows.
            let mut stdout = io::stdout().lock();
            let _ = execute!(stdout, MoveToColumn(0), Clear(ClearType::FromCursorDown));
            restore();
            std::process::exit(128 + kind.as_raw_value());
        }
    });
    Ok(())
}
