//! The tools of the program that drives the run.

use longhaul_core::event::Recovery;
use longhaul_core::message::Arguments;
use longhaul_tools::{Access, Failure, Outcome, Reach};
use serde_json::json;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_fit};
use crate::{Tool, ToolCall};

pub(super) fn entry(tool: &Tool) -> ToolEntry {
    let tool = tool.clone();
    ToolEntry::from_spec(tool.spec.clone(), move |arguments, call| plan(tool.clone(), arguments, call))
}

fn plan(tool: Tool, arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    check_fit(&arguments, &tool.spec)?;
    let (reach, recovery) =
        if tool.only_reads { (Reach::Reads, Recovery::Repeat) } else { (Reach::Acts, Recovery::Report) };
    let (subject, preview) = (format!("tool {}", call.tool), format!("Call {}:\n{:#}", call.tool, json!(arguments)));
    let workspace = call.builtin.as_ref().map_err(Clone::clone)?.workspace.root().to_owned();
    let request = ToolCall { arguments, run: call.run.to_owned(), agent: call.agent.name.to_owned(), workspace };
    let access = Access::Outside { subject, preview, reach, is_allowed: !tool.needs_approval };
    Ok(PlannedCall::new(access, recovery, async move {
        tool.function.call(request).await.map(Outcome::text).map(CallResult::from).map_err(Failure)
    }))
}
