//! Running commands: the supervisor, jobs, the sandbox and the command rules. Nothing here knows a tool.

pub(crate) mod commands;
pub(crate) mod rules;
pub(crate) mod sandbox;
