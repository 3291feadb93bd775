//! Keys and pastes, which are read on a thread of their own.

use std::io::{self, IsTerminal};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::own_command;

/// More keys at once than this were not typed by hand.
const MAX_TYPED_AT_ONCE: usize = 16;
/// How long to wait for keys that have come together. With no time at all, crossterm would not look for any.
const KEY_GAP: Duration = Duration::from_millis(1);
/// How long to wait for the rest of a paste, since a long one comes in pieces.
const PASTE_GAP: Duration = Duration::from_millis(20);
/// Where terminals mark their pastes, two lines at once were more likely typed ahead over a slow connection.
const MIN_PASTE_LINES: usize = if cfg!(windows) { 2 } else { 3 };
/// Even a single line of this length is a paste. The editor would be slow to take it letter by letter.
const MIN_PASTE_BYTES: usize = 1000;
/// How often a quiet terminal is checked for being closed, which crossterm does not report.
const CLOSED_CHECK: Duration = Duration::from_secs(1);

/// The channel closes when the terminal does.
pub(super) fn listen() -> UnboundedReceiver<Event> {
    let (sender, receiver) = unbounded_channel();
    std::thread::spawn(move || {
        while let Ok(burst) = read_burst() {
            let events = as_paste(&burst).map_or(burst, |text| vec![Event::Paste(text)]);
            for event in events {
                if sender.send(event).is_err() {
                    return;
                }
            }
        }
    });
    receiver
}

/// Waits for an event, and takes all that have come with it.
fn read_burst() -> io::Result<Vec<Event>> {
    while !event::poll(CLOSED_CHECK)? {
        if !io::stdin().is_terminal() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }

    let mut burst = Vec::new();
    loop {
        match event::read()? {
            Event::Key(key) if key.is_release() => {}
            Event::Key(key) => burst.push(Event::Key(without_alt_gr(key))),
            other => burst.push(other),
        }
        let patience = if burst.len() > MAX_TYPED_AT_ONCE { PASTE_GAP } else { KEY_GAP };
        if !event::poll(patience)? {
            return Ok(burst);
        }
    }
}

/// Windows reports AltGr, with which many keyboards type `@`, as Ctrl and Alt.
fn without_alt_gr(mut key: KeyEvent) -> KeyEvent {
    let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
    if key.modifiers.contains(alt_gr) && key.code.as_char().is_some_and(|letter| !letter.is_ascii_alphabetic()) {
        key.modifiers.remove(alt_gr);
    }
    key
}

/// The text of `burst`, if it is a paste from a terminal that does not mark one. Each of its lines would otherwise be
/// sent as a message, or run as a command.
fn as_paste(burst: &[Event]) -> Option<String> {
    let text: String = burst.iter().map(typed_letter).collect::<Option<_>>()?;
    let lines: Vec<&str> = text.split(['\r', '\n']).filter(|line| !line.is_empty()).collect();
    let would_run_command = lines.len() > 1 && lines.iter().any(|line| own_command::parse(line).is_some());
    let is_paste = lines.len() >= MIN_PASTE_LINES || text.len() >= MIN_PASTE_BYTES || would_run_command;
    if is_paste { Some(text) } else { None }
}

fn typed_letter(event: &Event) -> Option<char> {
    let key = event.as_key_event()?;
    match (key.code, key.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(letter), KeyModifiers::NONE) => Some(letter),
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => None,
    }
}
