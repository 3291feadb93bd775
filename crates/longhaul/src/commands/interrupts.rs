//! Ctrl+C during a turn. The first cancels the turn. A second, or one at a question, exits at once. The run can be
//! resumed either way.

use std::sync::Arc;

use anyhow::Result;
use longhaul_engine::Canceller;
use parking_lot::Mutex;

use crate::{exit, view};

pub(super) struct Interrupts {
    /// The turn that the next Ctrl+C cancels. With none, it exits.
    turn: Arc<Mutex<Option<Canceller>>>,
}

impl Interrupts {
    pub(super) fn listen() -> Result<Self> {
        #[cfg(unix)]
        let mut signals = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
        #[cfg(windows)]
        let mut signals = tokio::signal::windows::ctrl_c()?;

        let turn = Arc::new(Mutex::new(None::<Canceller>));
        let shared_turn = Arc::clone(&turn);
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                let Some(canceller) = shared_turn.lock().take() else {
                    view::remark("\nLeft as it is. `longhaul resume` continues the run.");
                    std::process::exit(exit::CANCELLED.into());
                };
                canceller.cancel();
            }
        });
        Ok(Self { turn })
    }

    pub(super) fn cancel_on_next(&self, canceller: Canceller) {
        *self.turn.lock() = Some(canceller);
    }

    pub(super) fn exit_on_next(&self) {
        *self.turn.lock() = None;
    }
}
