//! The tools that need only the workspace, and not the run.

mod basics;
pub(crate) mod documents;
pub(crate) mod files;
mod memory;
pub(crate) mod shell;
pub(crate) mod tool;
mod turn;
pub(crate) mod web;

use crate::BuiltinTool;

pub fn built_in() -> Vec<BuiltinTool> {
    let groups = [
        files::tools(),
        shell::tools(),
        basics::tools(),
        turn::tools(),
        documents::tools(),
        web::tools(),
        memory::tools(),
    ];
    groups.into_iter().flatten().collect()
}
