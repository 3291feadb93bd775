//! The entries for an InfiAgent library's tools. A translated call may ask for more than Longhaul's own tool does.

mod bounds;
mod extras;
mod tasks;

use longhaul_core::event::Recovery;
use longhaul_core::message::{Arguments, REFLECTION, ToolCall, ToolSpec};
use longhaul_tools::{Failure, Outcome, Workspace};
use serde_json::json;

use super::registry::ToolEntry;
use super::{CallContext, PlannedCall, edit_access};
use crate::infiagent::extras::{LIST, MAKE_FOLDER, MESSAGE, RELOAD, SHOW, START};
use crate::infiagent::{LooseArguments, is_translated, translate};
use crate::run::context::RunContext;

/// Whether calls of `tool` are in InfiAgent's terms. A program's own tool of that name gets them as they are.
pub(super) fn needs_rewriting(run_context: &RunContext, tool: &str) -> bool {
    run_context.setup.system.foreign_tool(tool).is_some() && !run_context.config.extensions.tools.contains_key(tool)
}

/// Whether an agent may have the library's `tool`, or `None` if that is not one of InfiAgent's own.
pub(super) fn offers(run_context: &RunContext, tool: &str) -> Option<bool> {
    if !needs_rewriting(run_context, tool) || !is_translated(tool) {
        return None;
    }
    match translate(tool, &Arguments::default(), &run_context.workspace) {
        Ok((ours, _)) => Some(is_permitted(run_context, &ours)),
        // Its arguments decide what it becomes, so each call is checked instead.
        Err(_) => Some(true),
    }
}

/// Whether `allowed_tools` lets an agent use `tool`, a translation or one of Longhaul's own.
pub(super) fn is_permitted(run_context: &RunContext, tool: &str) -> bool {
    // A tool that only libraries have counts as the most similar one of Longhaul's.
    let counterpart = match tool {
        MAKE_FOLDER => "write_file",
        RELOAD | MESSAGE | START => "create_schedule",
        SHOW | LIST => "list_schedules",
        other => other,
    };
    run_context.permits(counterpart)
}

/// Puts `call` in Longhaul's terms.
pub(super) fn rewrite(call: &mut ToolCall, workspace: &Workspace) -> Result<(), Failure> {
    let (name, mut arguments) = translate(&call.name, &call.arguments, workspace)?;
    if let Some(reflection) = call.arguments.remove(REFLECTION) {
        arguments.insert(REFLECTION.to_owned(), reflection);
    }
    call.name = name;
    call.arguments = arguments;
    Ok(())
}

/// The entry for a rewritten call of the tool `name`. `usual` is Longhaul's entry, or `None` if only libraries have it.
pub(super) fn entry(name: &str, usual: Option<ToolEntry>) -> ToolEntry {
    if let Some(tool) = usual {
        return ToolEntry::from_spec(tool.spec().clone(), move |arguments, call| extras::plan(&tool, arguments, call));
    }
    let spec = ToolSpec { name: name.to_owned(), description: String::new(), parameters: json!({"type": "object"}) };
    if name == MAKE_FOLDER { ToolEntry::from_spec(spec, make_folder) } else { ToolEntry::from_spec(spec, tasks::plan) }
}

fn make_folder(arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let workspace = call.workspace()?.clone();
    let path = LooseArguments(&arguments).text("path").unwrap_or_default().to_owned();
    // A path that is out of bounds is refused here, before the user is asked.
    workspace.has(&path)?;

    let access = edit_access(format!("Make the folder {path}."));
    Ok(PlannedCall::new(access, Recovery::Collect, async move {
        workspace.make_folder(&path)?;
        Ok(Outcome::text(format!("Made {path}.")).into())
    }))
}
