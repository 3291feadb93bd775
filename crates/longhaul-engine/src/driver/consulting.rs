//! Requests that are made on a tool's behalf: reading documents, and describing pictures.

use longhaul_core::event::Event;
use longhaul_core::message::{Message, Prompt, Purpose};
use longhaul_core::prompt::template;
use longhaul_model::ModelError;
use longhaul_tools::{Failure, Outcome};
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use super::requests::spend;
use super::{Driver, Flow};
use crate::tools::Inquiry;

/// A document's figures and tables may count for this much more than the estimate.
const DENSE_TEXT: f64 = 1.6;

impl Driver {
    /// The estimated tokens that the reading model can be sent.
    pub(super) fn reading_room(&self) -> u64 {
        let capacity = self.model_for(Purpose::Read).unwrap_or(&self.kit.cast.actors[0]).capacity();
        capacity.usable(capacity.known_window(self.seat().agent), DENSE_TEXT)
    }

    /// Waits for `work`, and makes the requests that it asks for meanwhile.
    pub(super) async fn serve<T>(
        &mut self,
        work: impl Future<Output = T>,
        inquiries: Option<Receiver<Inquiry>>,
    ) -> Flow<T> {
        let Some(mut inquiries) = inquiries else { return self.heed(work).await };
        let mut work = std::pin::pin!(work);
        loop {
            let next = async {
                tokio::select! {
                    done = &mut work => Ok(done),
                    Some(inquiry) = inquiries.recv() => Err(inquiry),
                }
            };
            match self.heed(next).await? {
                Ok(done) => return Ok(done),
                Err((prompt, reply)) => drop(reply.send(self.read(&prompt).await?)),
            }
        }
    }

    /// An outage pauses the run, as it does for a step. Trouble with this one text is the tool's to report.
    async fn read(&mut self, prompt: &Prompt) -> Flow<Result<String, Failure>> {
        let hash = blake3::hash(format!("{}{:?}", prompt.system, prompt.messages).as_bytes()).to_hex()[..24].to_owned();
        if let Some(text) = self.seat().agent.consulted.get(&hash) {
            return Ok(Ok(text.clone()));
        }
        let mut prompt = prompt.clone();
        self.show_to_hooks(Purpose::Read, &mut prompt).await?;
        loop {
            let model = self.model_for(Purpose::Read).unwrap_or(&self.kit.cast.actors[0]).clone();
            match self.complete(&model, Purpose::Read, &prompt, false).await? {
                Ok(completion) => {
                    // How the model counts this text says nothing of how it counts the agent's prompt.
                    let spend = longhaul_core::event::Spend { ratio: None, ..spend(&model, &prompt, &completion).0 };
                    let text = Some(completion.reply.text).filter(|text| !text.trim().is_empty());
                    let text = text.map(|text| text + if completion.cut_off { " [cut off]" } else { "" });
                    self.record(Event::Consulted {
                        purpose: Purpose::Read,
                        spend,
                        answer: text.clone().map(|text| (hash, text)),
                    })
                    .await?;
                    return Ok(text.ok_or_else(|| Failure(format!("{} read it, and answered nothing.", model.name))));
                }
                Err(error @ (ModelError::Overflow { .. } | ModelError::Moderated(_) | ModelError::Script(_))) => {
                    return Ok(Err(Failure(format!("{} could not read it: {error}", model.name))));
                }
                Err(error) => self.give_up_on(&model, Purpose::Read, error).await?,
            }
        }
    }

    /// Has the vision model put pictures into words, unless the acting model is known to see them itself.
    pub(super) async fn describe_pictures(&mut self, mut outcome: Outcome) -> Flow<Outcome> {
        let actor_sees = self.model_for(Purpose::Act).is_some_and(|actor| actor.settings.vision == Some(true));
        let Some(viewer) = self.kit.cast.viewer.clone().filter(|_| !actor_sees) else { return Ok(outcome) };
        for (picture, number) in std::mem::take(&mut outcome.pictures).into_iter().zip(1..) {
            let message =
                Message::User { text: format!("Image {number}."), images: vec![self.store_picture(picture).await?] };
            let prompt =
                Prompt { system: template("vision", &json!({})), messages: vec![message], ..Prompt::default() };
            let description = match self.complete(&viewer, Purpose::Vision, &prompt, false).await? {
                Ok(completion) => {
                    let (spend, _) = spend(&viewer, &prompt, &completion);
                    self.record(Event::Consulted { purpose: Purpose::Vision, spend, answer: None }).await?;
                    completion.reply.text + if completion.cut_off { " [cut off]" } else { "" }
                }
                Err(error) => format!("[it could not be described: {error}]"),
            };
            outcome.text.push_str(&format!("\nImage {number}, as {} describes it:\n{description}\n", viewer.name));
        }
        Ok(outcome)
    }
}
