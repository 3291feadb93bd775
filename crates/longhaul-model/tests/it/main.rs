//! The clients against a provider on loopback.

mod additions;
mod endings;
mod errors;
mod features;
mod images;
mod requests;
mod streams;
mod support;
mod text_mode;
