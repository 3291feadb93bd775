//! The protocols that other programs speak to Longhaul over standard input and output.

pub(crate) mod acp;
mod attend;
pub(crate) mod mcp;
pub(crate) mod mla;
