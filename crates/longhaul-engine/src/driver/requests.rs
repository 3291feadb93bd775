//! Asks a model, and turns its reply into an event: a step, a plan, a checkpoint, or a reply that cannot be used.

use std::collections::HashSet;

use longhaul_core::event::{Event, Flaw, Spend, Status};
use longhaul_core::message::{Prompt, Purpose, Reply};
use longhaul_core::reply::{is_written_call, without_runtime_notes};
use longhaul_core::settings::Profile;
use longhaul_core::state::Gauge;
use longhaul_model::{Completion, ModelError};
use serde_json::Value;

use super::{Driver, Flow, Halt, estimate};
use crate::services::models;

/// After this many prompts in a row that were refused as too long, the turn pauses.
const MAX_OVERFLOWS: u32 = 12;
/// Below this, fixed overheads swamp the ratio of reported to estimated tokens.
const MIN_TOKENS_TO_GAUGE: u64 = 500;

impl Driver {
    /// `text_only` forbids tool calls in the reply.
    pub(super) async fn request(&mut self, purpose: Purpose, mut prompt: Prompt, text_only: bool) -> Flow {
        self.run_pre_model_hooks(purpose, &mut prompt).await?;

        let model = self.model_or_first(purpose).clone();
        let completion = match self.complete(&model, purpose, &prompt, text_only).await? {
            Ok(completion) => completion,
            Err(ModelError::Overflow { message, limit, counted }) => {
                self.overflows += 1;
                if self.overflows > MAX_OVERFLOWS {
                    let problem = format!("{} refuses every prompt as too long: {message}", model.name);
                    return Err(Halt::End(Status::Paused, problem));
                }
                // With this recorded, the next step makes a shorter prompt.
                let overflowed = self.capacity(&model).overflowed(self.agent().state, prompt.tokens(), limit, counted);
                return Ok(self.record(overflowed).await?);
            }
            // The next step makes the prompt anew.
            Err(ModelError::Adapted(_)) => return Ok(()),
            Err(error) => return Box::pin(self.give_up_on(&model, purpose, error)).await,
        };
        self.overflows = 0;

        let (spend, was_prompt_cut) = measure_spend(&model, &prompt, &completion);
        let event = self.event_for(purpose, &prompt, completion, spend).await?;
        if matches!(event, Event::Checkpointed(_)) {
            // The cache is cold now in any case, which makes it the cheapest time to go back to a better model.
            let failed = std::mem::take(&mut self.shared.failed_models);
            self.shared.models_on_trial = failed.into_keys().collect();
        }
        self.record(event).await?;

        if was_prompt_cut {
            let warning = format!(
                "{} counted far fewer tokens than it was sent, so it is probably cutting the prompt without saying so. \
                 Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set model.context_window \
                 to match.",
                model.name
            );
            self.shared.notice_once(warning).await?;
        }
        Ok(())
    }

    /// The model for `purpose`: its role's own, or else the first of the acting models that has not failed.
    pub(super) fn model_for(&self, purpose: Purpose) -> Option<&Profile> {
        let models = &self.resources.models;
        let own = match purpose {
            Purpose::Act => None,
            Purpose::Read => models.read.as_ref(),
            _ => models.checkpoint.as_ref(),
        };
        self.shared.first_usable(own.into_iter().chain(&models.acting))
    }

    /// The same, or the first acting model if all have failed.
    pub(super) fn model_or_first(&self, purpose: Purpose) -> &Profile {
        self.model_for(purpose).unwrap_or(&self.resources.models.acting[0])
    }

    async fn event_for(
        &mut self,
        purpose: Purpose,
        prompt: &Prompt,
        completion: Completion,
        spend: Spend,
    ) -> Flow<Event> {
        let Completion { mut reply, flaw, .. } = completion;
        remove_runtime_notes(&mut reply, prompt);
        if let Some(flaw) = flaw.or_else(|| flaw_of(&reply, purpose, prompt)) {
            return Ok(Event::Discarded { purpose, flaw, text: reply.text, spend });
        }

        let event = match purpose {
            Purpose::Act => Event::Replied { reply: self.with_unique_ids(reply), spend },
            Purpose::Estimate => match estimate::steps_in(&reply.text) {
                Some(steps) => Event::Estimated { steps, spend },
                None => Event::Discarded { purpose, flaw: Flaw::Empty, text: reply.text, spend },
            },
            Purpose::Report => Event::Reported { text: reply.text, spend },
            Purpose::Plan => Event::Planned { text: reply.text, spend },
            _ => self.checkpoint(reply.text, spend).await?,
        };
        Ok(event)
    }

    /// Some servers send no id, or number each reply's calls from zero. Others refuse a history in which an id repeats.
    fn with_unique_ids(&self, mut reply: Reply) -> Reply {
        let reply_seq = self.shared.state().seq + 1;
        let earlier_calls = self.agent().state.window.steps().flat_map(|step| &step.reply.calls);
        let mut used: HashSet<String> = earlier_calls.map(|call| call.id.clone()).collect();
        for (index, call) in reply.calls.iter_mut().enumerate() {
            let is_unique = !call.id.is_empty() && used.insert(call.id.clone());
            if !is_unique {
                call.id = format!("call_{reply_seq}_{index}");
            }
        }
        reply
    }
}

/// Why a reply that arrived whole cannot be used, if it cannot.
fn flaw_of(reply: &Reply, purpose: Purpose, prompt: &Prompt) -> Option<Flaw> {
    let wants_text = purpose != Purpose::Act;
    if !reply.calls.is_empty() {
        if wants_text { Some(Flaw::NotText) } else { None }
    } else if reply.text.trim().is_empty() {
        Some(Flaw::Empty)
    } else if is_written_call(&reply.text, prompt) {
        // A server that is told to allow no calls may only stop parsing them.
        Some(if wants_text { Flaw::NotText } else { Flaw::CallAsText })
    } else {
        None
    }
}

/// Some models copy the runtime's notes from the prompt into their answer.
fn remove_runtime_notes(reply: &mut Reply, prompt: &Prompt) {
    reply.text = without_runtime_notes(&reply.text, prompt).to_owned();
    for call in reply.calls.iter_mut().filter(|call| call.name == "finish") {
        if let Some(Value::String(result)) = call.arguments.get_mut("result") {
            *result = without_runtime_notes(result, prompt).to_owned();
        }
    }
}

/// What a request used, and whether the server's count is too low to be of the whole prompt.
pub(super) fn measure_spend(model: &Profile, prompt: &Prompt, completion: &Completion) -> (Spend, bool) {
    let estimate = prompt.tokens();
    // Providers count images so differently that such a prompt says nothing about text.
    let has_images = prompt.messages.iter().any(|message| !message.images().is_empty());

    let mut ratio = None;
    let mut was_prompt_cut = false;
    if estimate >= MIN_TOKENS_TO_GAUGE
        && !has_images
        && let Some(reported) = completion.usage
    {
        ratio = Gauge::ratio_of(reported.input_tokens, estimate);
        was_prompt_cut = ratio.is_none();
    }

    let usage = models::usage(model, completion.usage, estimate, &completion.reply);
    (Spend { model: model.name.clone(), usage, ratio }, was_prompt_cut)
}
