//! The tools of the program that drives the run.

use longhaul_core::event::Recovery;
use longhaul_core::message::Arguments;
use longhaul_tools::{Access, Failure, Outcome, Reach};
use serde_json::json;

use super::{Done, Move, Occasion, check_fit};
use crate::ToolCall;

pub(super) fn call(arguments: Arguments, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    let tool = occasion.session.config.extensions.tools[occasion.tool].clone();
    check_fit(&arguments, &tool.spec)?;
    let (reach, recovery) =
        if tool.only_reads { (Reach::Reads, Recovery::Repeat) } else { (Reach::Acts, Recovery::Report) };
    let (subject, preview) =
        (format!("tool {}", occasion.tool), format!("Call {}:\n{:#}", occasion.tool, json!(arguments)));
    let workspace = occasion.context.as_ref().map_err(Clone::clone)?.workspace.root().to_owned();
    let call = ToolCall { arguments, run: occasion.run.to_owned(), agent: occasion.seat.name.to_owned(), workspace };
    let access = Access::Outside { subject, preview, reach, is_allowed: !tool.needs_approval };
    Ok(Move::new(access, recovery, async move {
        tool.function.call(call).await.map(Outcome::text).map(Done::from).map_err(Failure)
    }))
}
