//! From what a tool or a job brought to what the journal stores.

use longhaul_core::event::{Event, Output};
use longhaul_core::message::Image;
use longhaul_core::settings::HookPoint;
use longhaul_core::text;
use longhaul_store::StoreError;
use longhaul_tools::{Outcome, Picture};
use serde_json::json;

use super::Driver;

impl Driver {
    /// Masks known keys, and stores once whatever is too large for the prompt. The next record must carry the output.
    pub(super) async fn bound(&mut self, outcome: Outcome, room: u64) -> Result<Output, StoreError> {
        let seq = self.shared.recorder.reserve_seq().await?.to_string();
        let whole = self.resources.run_context.config.secrets.mask(outcome.text);
        let text = text::clip(&whole, outcome.room.map_or(room, |most| most.min(room)), &seq).into_owned();
        let full = (text != whole).then_some(seq);
        if let Some(blob) = &full {
            self.shared.recorder.journal.put_text(blob, whole).await?;
        }
        let mut images = Vec::new();
        for picture in outcome.pictures {
            images.push(self.store_picture(picture).await?);
        }
        Ok(Output { text, is_error: outcome.is_error, full, images, effects: outcome.effects })
    }

    pub(super) async fn store_picture(&mut self, Picture { media_type, bytes }: Picture) -> Result<Image, StoreError> {
        let blob = blake3::hash(&bytes).to_hex().to_string();
        self.shared.recorder.journal.put_bytes(&blob, bytes).await?;
        Ok(Image { media_type: media_type.to_owned(), blob })
    }

    /// Records the background jobs that have ended.
    pub(super) async fn collect_jobs(&mut self) -> Result<(), StoreError> {
        for (id, command) in self.agent().state.jobs.clone() {
            if let Some(mut outcome) = self.shared.jobs.collect(&id).await {
                self.show_job_to_hooks(&command, &mut outcome).await;
                let output = self.bound(outcome, self.fit().result_room(2)).await?;
                self.record(Event::JobEnded { output }).await?;
            }
        }
        Ok(())
    }

    /// What a background command printed is the late result of its `shell` call.
    async fn show_job_to_hooks(&mut self, command: &str, outcome: &mut Outcome) {
        if !self.resources.run_context.has_hooks(HookPoint::PostToolUse) {
            return;
        }
        let output = self.resources.run_context.config.mask(std::mem::take(&mut outcome.text));
        let arguments = json!({"command": command, "background": true});
        let input = json!({"tool": "shell", "arguments": arguments, "ok": !outcome.is_error, "output": output});
        let hooks = self.hook(HookPoint::PostToolUse, input);
        outcome.text = match hooks.await {
            Ok(output) => output.as_str().unwrap_or_default().to_owned(),
            Err(reason) => format!("A background command has ended, but its result is withheld. {reason}"),
        };
    }
}
