//! What a Longhaul run is, with no clock, disk, socket or async code.
//!
//! A run is a journal of [`event::Record`]s. [`state::RunState`] is the fold over them, [`prompt`] renders the
//! small window that the model sees, and [`decide::next`] says what to do now.

pub mod aliases;
pub mod assessment;
pub mod briefing;
mod claims;
mod consent;
pub mod decide;
pub mod delegation;
pub mod event;
pub mod fit;
mod guidance;
pub mod message;
pub mod page;
pub mod prompt;
pub mod public;
mod recallable;
pub mod reply;
pub mod secrets;
pub mod settings;
mod setup;
pub mod state;
pub mod system;
pub mod terms;
pub mod text;
pub mod topology;
pub mod usage;
pub mod views;
pub mod waiting;
pub mod yaml;
