//! The exit codes that `--help` lists.

use std::process::ExitCode;

use longhaul_engine::Status;

/// The work has stopped, and can be resumed.
pub(crate) const STOPPED: u8 = 3;
pub(crate) const CANCELLED: u8 = 130;

pub(crate) fn for_status(status: Status) -> ExitCode {
    match status {
        Status::Completed => ExitCode::SUCCESS,
        Status::Waiting | Status::Paused | Status::BudgetExhausted => ExitCode::from(STOPPED),
        Status::Cancelled => ExitCode::from(CANCELLED),
        _ => ExitCode::FAILURE,
    }
}

pub(crate) fn success_if(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
