//! Making the id of a new run.

use longhaul_core::ids::RunId;

/// An id that no run has yet.
pub fn new_run_id() -> RunId {
    let (_, random_bits) = uuid::Uuid::new_v4().as_u64_pair();
    RunId::from_number(random_bits)
}
