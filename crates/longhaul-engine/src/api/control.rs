//! Reloading and cancelling a run, whichever process drives it.

use longhaul_core::event::{Event, InboxItem, Status};
use longhaul_core::ids::ROOT;
use longhaul_store::StoreError;

use crate::run::recorder::Recorder;
use crate::services::traces::Exporter;
use crate::{Error, Result, Runtime};

/// How many times a cancellation looks whether the driver has let go; each look takes a fifth of a second.
const CANCEL_LOOKS: u32 = 150;

impl Runtime {
    /// Has the process that drives run `id` read its settings, instructions and system afresh before its next step.
    pub async fn reload(&self, id: &str, flags: &[String]) -> Result<()> {
        let run = self.services.store.find(id).await?;
        if run.status != Status::Running {
            return Err(Error::Conflict(format!(
                "Run {id} is not live. It reads its settings afresh whenever it is continued, and its system with --system."
            )));
        }
        let config = self.config(&run.workspace, flags)?;
        if flags.iter().any(|flag| config.may_hold_key(flag)) {
            return Err(Error::Input(
                "A key cannot be passed to a live run. Put it in a settings file, then reload.".to_owned(),
            ));
        }
        Ok(self.services.store.post(id, &InboxItem::Reload { flags: flags.to_vec(), with_system: true }).await?)
    }

    /// Cancels the run's turn, whichever process drives it, and ends its commands. False if the turn was over.
    pub async fn cancel(&self, id: &str) -> Result<bool> {
        let mut claimed = self.services.store.claim(id).await;
        if matches!(claimed, Err(StoreError::Busy(_))) {
            self.services.store.post(id, &InboxItem::Cancel).await?;
            for _ in 0..CANCEL_LOOKS {
                claimed = self.services.store.claim(id).await;
                if !matches!(claimed, Err(StoreError::Busy(_))) {
                    break;
                }
            }
        }
        let mut recorder = Recorder::unheard(claimed?, self.services.store.load(id).await?.state);
        let status = recorder.state.turn.status;
        if !status.is_final() && status != Status::Cancelled {
            self.services.jobs_of(id).stop_all().await;
            let ending = recorder.state.turn.ending(Status::Cancelled, crate::driver::CANCELLED.to_owned());
            recorder
                .record_all(
                    [Event::Resumed, Event::TurnEnded(ending)].map(|event| (ROOT.to_owned(), event)).into(),
                    None,
                )
                .await?;
            Exporter::flush(&self.services.home, &self.services.store, id, &recorder.state).await;
        }
        recorder.journal.release().await;
        Ok(!status.is_final())
    }
}
