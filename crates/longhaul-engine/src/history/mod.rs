//! What a run has done: its artifacts, its receipt, its changes to files, who wrote each line, and taking them back, and erasing it.

pub(crate) mod artifacts;
mod authorship;
pub(crate) mod blame;
pub(crate) mod deletion;
pub(crate) mod files;
pub(crate) mod receipt;
pub(crate) mod rewind;
pub(crate) mod typed;

/// Stands for the id of a call where the `until` command is followed like one.
const UNTIL_CALL: &str = "(until)";
