//! What a Longhaul run is, with no clock, disk, socket or async code.
//!
//! A run is a journal of [`event::Record`]s. [`state::RunState`] is the fold over them, [`prompt`] renders the
//! small window that the model sees, and [`decide::next`] says what to do now. People and programs see a run through
//! [`public`] events and [`views`].

pub mod assessment;
pub mod attachments;
pub mod decide;
pub mod event;
pub mod ids;
pub mod message;
pub mod prompt;
pub mod public;
pub mod reply;
pub mod secrets;
pub mod settings;
pub mod state;
pub mod system;
pub mod templates;
pub mod text;
pub mod topology;
pub mod usage;
mod values;
pub mod views;
pub mod yaml;
