//! Requests that are made on a tool's behalf: reading documents, and describing pictures.

use longhaul_core::event::Event;
use longhaul_core::message::{Message, Prompt, Purpose};
use longhaul_core::templates::template;
use longhaul_model::ModelError;
use longhaul_tools::{Failure, Outcome, save};
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use super::requests::spend;
use super::{Driver, Flow};
use crate::tools::{ModelRequest, Viewing};

/// A document's figures and tables may count for this much more than the estimate.
const DENSE_TEXT: f64 = 1.6;

impl Driver {
    /// The estimated tokens that the reading model can be sent.
    pub(super) fn reading_room(&self) -> u64 {
        let capacity = self.capacity(self.model_for(Purpose::Read).unwrap_or(&self.resources.models.actors[0]));
        capacity.usable(capacity.known_window(self.agent().state), DENSE_TEXT)
    }

    /// Waits for `work`, and makes the requests that it asks for meanwhile.
    pub(super) async fn serve<T>(
        &mut self,
        work: impl Future<Output = T>,
        requests: Option<Receiver<ModelRequest>>,
    ) -> Flow<T> {
        let Some(mut requests) = requests else { return self.wait_or_cancel(work).await };
        let mut work = std::pin::pin!(work);
        loop {
            let next = async {
                tokio::select! {
                    done = &mut work => Ok(done),
                    Some(request) = requests.recv() => Err(request),
                }
            };
            match self.wait_or_cancel(next).await? {
                Ok(done) => return Ok(done),
                Err((prompt, reply)) => drop(reply.send(self.read(&prompt).await?)),
            }
        }
    }

    /// An outage pauses the run, as it does for a step. Trouble with this one text is the tool's to report.
    async fn read(&mut self, prompt: &Prompt) -> Flow<Result<String, Failure>> {
        let hash = blake3::hash(format!("{}{:?}", prompt.system, prompt.messages).as_bytes()).to_hex()[..24].to_owned();
        if let Some(text) = self.agent().state.consulted.get(&hash) {
            return Ok(Ok(text.clone()));
        }
        let mut prompt = prompt.clone();
        self.show_to_hooks(Purpose::Read, &mut prompt).await?;
        loop {
            let model = self.model_for(Purpose::Read).unwrap_or(&self.resources.models.actors[0]).clone();
            match self.complete(&model, Purpose::Read, &prompt, false).await? {
                Ok(completion) => {
                    // How the model counts this text says nothing of how it counts the agent's prompt.
                    let spend = longhaul_core::event::Spend { ratio: None, ..spend(&model, &prompt, &completion).0 };
                    let text = Some(completion.reply.text).filter(|text| !text.trim().is_empty());
                    let text = text.map(|text| text + if completion.flaw.is_some() { " [cut off]" } else { "" });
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
    pub(super) async fn describe_pictures(&mut self, mut outcome: Outcome, viewing: Viewing) -> Flow<Outcome> {
        let (Viewing { question, save_as }, actor) = (viewing, self.model_for(Purpose::Act));
        let actor_sees = actor.is_some_and(|actor| actor.settings.vision == Some(true));
        let viewer = self.resources.models.viewer.as_ref().filter(|_| !actor_sees);
        // Words that are to be saved must be asked for, even of a model that would have seen for itself.
        let Some(viewer) = viewer.or(actor.filter(|_| save_as.is_some())).cloned() else { return Ok(outcome) };
        let asking = if question.is_empty() { question } else { format!(" Above all, answer this: {question}") };
        let (mut words, mut is_whole) = (String::new(), !outcome.pictures.is_empty());
        for (picture, number) in std::mem::take(&mut outcome.pictures).into_iter().zip(1..) {
            let images = vec![self.store_picture(picture).await?];
            let message = Message::User { text: format!("Image {number}.{asking}"), images };
            let prompt =
                Prompt { system: template("vision", &json!({})), messages: vec![message], ..Prompt::default() };
            let description = match self.complete(&viewer, Purpose::Vision, &prompt, false).await? {
                Ok(completion) => {
                    let (spend, _) = spend(&viewer, &prompt, &completion);
                    self.record(Event::Consulted { purpose: Purpose::Vision, spend, answer: None }).await?;
                    completion.reply.text + if completion.flaw.is_some() { " [cut off]" } else { "" }
                }
                Err(error @ ModelError::SafetyStop(_)) => return Err(self.safety_stop(&viewer, &error)),
                Err(error) => {
                    is_whole = false;
                    format!("[it could not be described: {error}]")
                }
            };
            words += &format!("\nImage {number}, as {} describes it:\n{description}\n", viewer.name);
        }
        outcome.text += &words;
        if let Some(path) = save_as {
            let saved = match self.resources.workdir() {
                Ok((workspace, _)) if is_whole => {
                    save(workspace, &path, workspace.mask(words).trim_start().as_bytes(), format!("Saved as {path}."))
                }
                _ => Err(Failure(format!("Nothing was saved as {path}."))),
            };
            let Outcome { text, is_error, effects, .. } = saved.unwrap_or_else(Outcome::from);
            outcome.text += &text;
            outcome.is_error |= is_error;
            outcome.effects.extend(effects);
        }
        Ok(outcome)
    }
}
