//! The tools of the program that drives the run.

use longhaul_core::event::Recovery;
use longhaul_core::message::Arguments;
use longhaul_tools::{Access, Failure, Outcome, Reach};
use serde_json::json;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_schema};
use crate::{Tool, ToolCall};

pub(super) fn entry(tool: &Tool) -> ToolEntry {
    let tool = tool.clone();
    ToolEntry::from_spec(tool.spec.clone(), move |arguments, call| plan(tool.clone(), arguments, call))
}

fn plan(tool: Tool, arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    check_schema(&arguments, &tool.spec)?;
    let access = Access::Outside {
        subject: format!("tool {}", call.tool),
        preview: format!("Call {}:\n{:#}", call.tool, json!(arguments)),
        reach: if tool.only_reads { Reach::Reads } else { Reach::Acts },
        is_allowed: !tool.needs_approval,
    };
    let recovery = if tool.only_reads { Recovery::Repeat } else { Recovery::Report };

    let request = ToolCall {
        arguments,
        run: call.run.to_string(),
        agent: call.agent.name.to_owned(),
        workspace: call.workspace()?.root().to_owned(),
    };
    Ok(PlannedCall::new(access, recovery, async move {
        let text = tool.function.call(request).await.map_err(Failure)?;
        Ok(CallResult::from(Outcome::text(text)))
    }))
}
