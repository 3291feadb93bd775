//! `longhaul serve`, over HTTP.

mod accounts;
mod advice;
mod chatgpt;
mod client;
#[cfg(all(target_os = "linux", feature = "system-tests"))]
mod clock;
#[cfg(feature = "system-tests")]
mod cluster;
mod editing;
mod expiry;
mod figures;
mod files;
#[cfg(feature = "system-tests")]
mod installed;
mod key_command;
mod local;
mod models;
#[cfg(feature = "system-tests")]
mod postgres;
mod repeats;
mod runs;
#[cfg(all(target_os = "linux", feature = "system-tests"))]
mod sandbox;
mod separation;
mod settings;
mod usage;
