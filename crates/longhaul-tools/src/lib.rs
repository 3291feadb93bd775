//! The built-in tools, the workspace that confines them, and the supervisor that lets commands outlive a crash.
//!
//! A tool first *plans*: it checks its arguments, and says what it would do and how to recover if that is
//! interrupted. Only the caller, after approval and journalling, runs the plan.

pub mod arguments;
mod basics;
mod commands;
mod conduct;
mod documents;
mod files;
pub mod mcp;
mod memory;
mod reading;
mod rules;
mod sandbox;
mod skills;
mod tool;
mod web;
mod workspace;
mod worktree;

pub use self::commands::{
    Jobs, Launch, SUPERVISOR_ARGUMENT, Shell, Tether, check, command_environment, quoted, supervise,
};
pub use self::documents::{PARSER_ARGUMENT, document_cache, latex_engine, load_document, parse_on_request};
#[cfg(feature = "fuzzing")]
pub use self::files::fuzz_edit;
pub use self::files::{Entry, Verdict, matching_files, media_type, save, verify};
pub use self::reading::expand_home;
pub use self::rules::{Rules, Standing};
#[cfg(target_os = "linux")]
pub use self::sandbox::confine;
pub use self::sandbox::{CONFINE_ARGUMENT, Sandbox, Seal, guarded_in};
pub use self::skills::{SKILL_FILE, Skill, Skills};
pub use self::tool::{Access, Context, Failure, Outcome, Picture, Plan, Reach, Tool};
pub use self::web::{Browser, fetch_bytes, find_browser, is_listed, is_public};
pub use self::workspace::Workspace;
pub use self::worktree::Worktree;

pub fn built_in() -> Vec<Tool> {
    [
        files::tools(),
        commands::tools(),
        basics::tools(),
        conduct::tools(),
        documents::tools(),
        web::tools(),
        memory::tools(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
