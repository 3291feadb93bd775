//! The artifacts that runs store: how many there may be, and how large.

use longhaul_core::state::AgentTree;

const MAX_ARTIFACTS: usize = 1_000;
const MAX_ARTIFACT_BYTES: usize = 16 << 20;

/// Fails with a sentence on the limits if the run has no room for an artifact of this name and size.
pub(crate) fn check_room(tree: &AgentTree, name: &str, bytes: usize) -> Result<(), String> {
    let saved = &tree.blackboard.artifacts;
    let is_one_too_many = saved.len() >= MAX_ARTIFACTS && !saved.contains_key(name);
    if bytes > MAX_ARTIFACT_BYTES || is_one_too_many {
        return Err(format!("a run has up to {MAX_ARTIFACTS} artifacts of up to {} MB", MAX_ARTIFACT_BYTES >> 20));
    }
    Ok(())
}
