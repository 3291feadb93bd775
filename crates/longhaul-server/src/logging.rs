//! The log of a server or a worker.

use std::io::Write;

/// Writes one line to standard error.
///
/// Control characters become spaces, because a terminal would obey them. A closed standard error is ignored.
pub fn log(text: &str) {
    let line = text.replace(char::is_control, " ");
    let _ = writeln!(std::io::stderr(), "{:.0} {line}", jiff::Timestamp::now());
}
