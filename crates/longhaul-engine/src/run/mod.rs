//! The parts of one run: its checked settings, its hooks, what a person gives it, and the one way that it changes.

pub(crate) mod context;
pub(crate) mod control;
pub(crate) mod drive;
pub(crate) mod hooks;
pub(crate) mod input;
pub(crate) mod recorder;
