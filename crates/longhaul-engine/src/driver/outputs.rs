//! Turns what a tool or a background job has returned into what the journal stores.

use longhaul_core::event::{Event, Output};
use longhaul_core::message::Image;
use longhaul_core::text;
use longhaul_store::StoreError;
use longhaul_tools::{Outcome, Picture};

use super::Driver;

/// A job's output gets the room of a result in a step with this many calls.
const JOB_ROOM_SHARES: usize = 2;

impl Driver {
    /// Masks known keys, and cuts the text to `room` tokens. What is cut is stored whole, in a blob that is named after
    /// the next record, so that record must carry the output.
    pub(super) async fn mask_and_bound(&mut self, outcome: Outcome, room: u64) -> Result<Output, StoreError> {
        let blob = self.shared.recorder.reserve_seq().await?.to_string();
        let whole = self.resources.run_context.config.secrets.mask(outcome.text);
        let room = outcome.room.unwrap_or(room).min(room);
        let text = text::clip(&whole, room, &blob).into_owned();

        let mut full = None;
        if text != whole {
            self.shared.recorder.journal.put_text(&blob, whole).await?;
            full = Some(blob);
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
        let jobs = self.agent().state.jobs.clone();
        for (id, command) in jobs {
            let Some(mut outcome) = self.shared.jobs.collect(&id).await else { continue };
            self.run_post_job_hooks(&command, &mut outcome).await;
            let room = self.fit().result_room(JOB_ROOM_SHARES);
            let output = self.mask_and_bound(outcome, room).await?;
            self.record(Event::JobEnded { output }).await?;
        }
        Ok(())
    }
}
