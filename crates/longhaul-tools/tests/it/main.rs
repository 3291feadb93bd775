//! The tools that need no process, on real folders. Commands are tested through the binary.

mod addresses;
mod confinement;
mod editing;
mod reading;
mod rules;
mod support;
