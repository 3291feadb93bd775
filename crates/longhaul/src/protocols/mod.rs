//! The protocols that other programs speak to Longhaul over standard input and output.

pub(crate) mod acp;
mod follow;
pub(crate) mod mcp;
pub(crate) mod mla;

use longhaul_engine::events::{Event, Kind, QuestionKind};

/// Whether this is an agent's own question, which any text answers, and not a request for approval.
fn is_agent_question(event: &Event) -> bool {
    matches!(event.kind, Kind::Question { kind: QuestionKind::Ask, .. })
}
