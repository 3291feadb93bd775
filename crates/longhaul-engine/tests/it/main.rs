//! The documented API, in process, with real SQLite and scripted models.
//!
//! The test harness owns `main`, so nothing calls `supervise_if_asked`. No test here may therefore run a command or
//! parse a document, for which the engine would start this binary again. Those tests are in `crates/longhaul/tests`.

mod board;
mod history;
mod hooks;
mod opening;
mod questions;
mod queue;
mod reading;
mod schedules;
mod stopping;
mod support;
mod tools;
mod turns;
