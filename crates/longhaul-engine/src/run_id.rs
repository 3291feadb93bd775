//! Making the id of a new run.

pub(crate) const RUN_ID_DIGITS: usize = 12;

/// An id that no run has yet.
pub fn new_run_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..RUN_ID_DIGITS].to_owned()
}
